"""Cuts each source's records into windows, and notes those that its model did not predict."""

from collections import deque
from dataclasses import dataclass, field

from gate.insight.models.sources import Window, is_new_change
from gate.insight.store.database import Store
from gate.quality.settings import Models

_EMPTY = Window(0, 0)


@dataclass
class _Series:
    closed: deque[Window] = field(default_factory=deque)
    open: Window = _EMPTY
    number: int = 0
    time: int = 0


class Windows:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._series: dict[tuple[int, str], _Series] = {}
        recent = (
            "QUALIFY row_number() OVER (PARTITION BY stream, source ORDER BY number DESC) <= 1002"
        )
        for stream, source, number, time, *counts, is_closed, _ in store.ask(
            f"FROM windows {recent} ORDER BY number"
        ):
            series = self._series.setdefault((stream, source), _Series())
            series.number, series.time = number + is_closed, time
            if is_closed:
                series.closed.append(Window(*counts))
            else:
                series.open = Window(*counts)

    def cut(self, *, for_good: bool = False) -> None:
        """Only once the log has been read to its end: its partitions arrive one after another.

        `for_good`, as at a file's end, each source's last window closes however small it is.
        """
        store, closed = self._store, []
        if not store.ask("FROM uncut LIMIT 1"):
            return
        settings = {each.number: store.rules(each).description.models for each in store.streams()}
        for stream, source, time, *counts in store.ask_by_name(
            "FROM uncut ORDER BY time, rowid", {}
        ):
            if (series := self._series.get((stream, source))) is None:
                series = self._series[stream, source] = _Series()
            series.time = max(time, series.time)
            if window := _add(series, Window(*counts), settings.get(stream, Models())):
                closed.append((stream, source, series.number - 1, series.time, *window))
        still_open = [
            (*place, each.number, each.time, *each.open, for_good, False)
            for place, each in self._series.items()
            if each.open.records
        ]
        with store.transaction():
            store.writer.execute("DELETE FROM uncut; DELETE FROM windows WHERE NOT is_closed")
            store.append("windows", [*closed, *still_open])


def _add(series: _Series, more: Window, settings: Models) -> tuple[int, int, bool, bool] | None:
    """A tally is never split, so a window may have more records than it needs."""
    window = Window(series.open.records + more.records, series.open.defective + more.defective)
    if window.records < settings.window:
        series.open = window
        return None
    while len(series.closed) > settings.windows:
        series.closed.popleft()
    is_change = is_new_change(window, list(series.closed))
    series.closed.append(window)
    series.open, series.number = _EMPTY, series.number + 1
    return *window, True, is_change
