"""Cuts each source's records into windows, and notes those that its model did not predict."""

from collections import deque
from dataclasses import dataclass, field

from gate.insight.models.sources import Window, is_predicted
from gate.insight.store.database import Store
from gate.quality.settings import Models

_MOST_WINDOWS = 1000
_EMPTY = Window(0, 0)


@dataclass
class _Series:
    closed: deque[Window] = field(default_factory=lambda: deque(maxlen=_MOST_WINDOWS))
    open: Window = _EMPTY
    number: int = 0
    time: int = 0
    is_changing: bool = False


class Windows:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.settings: dict[int, Models] = {}
        self._series: dict[tuple[int, str], _Series] = {}
        self._closed: list[tuple[object, ...]] = []
        self._is_dirty = False
        recent = "QUALIFY row_number() OVER (PARTITION BY stream, source ORDER BY number DESC) <= ?"
        for stream, source, number, time, *counts, is_closed, is_change in store.ask(
            f"FROM windows {recent} ORDER BY number", _MOST_WINDOWS
        ):
            series = self._series.setdefault((stream, source), _Series())
            series.number, series.time = number + is_closed, time
            if is_closed:
                series.closed.append(Window(*counts))
                series.is_changing = is_change
            else:
                series.open = Window(*counts)

    def add(self, stream: int, source: str, time: int, records: int, defective: int) -> None:
        """A tally is never split, so a window may have more records than it needs."""
        series, settings = self._series.get((stream, source)), self.settings.get(stream, Models())
        if series is None:
            series = self._series[stream, source] = _Series()
        window = series.open = Window(
            series.open.records + records, series.open.defective + defective
        )
        series.time, self._is_dirty = max(time, series.time), True
        if window.records >= settings.window:
            is_odd = not is_predicted(window, list(series.closed)[-settings.windows :])
            # A change that lasts is one change.
            self._closed.append(
                (
                    stream,
                    source,
                    series.number,
                    series.time,
                    *window,
                    True,
                    is_odd and not series.is_changing,
                )
            )
            series.closed.append(window)
            series.open, series.number, series.is_changing = Window(0, 0), series.number + 1, is_odd

    def flush(self) -> None:
        if self._is_dirty:
            still_open = [
                (*place, each.number, each.time, *each.open, False, False)
                for place, each in self._series.items()
                if each.open.records
            ]
            self._store.writer.execute("DELETE FROM windows WHERE NOT is_closed")
            self._store.append("windows", [*self._closed, *still_open])
            self._closed, self._is_dirty = [], False
