"""A stretch of one stream's events, cut into the bars of a chart."""

import math
from dataclasses import dataclass
from typing import Self

from gate.insight.store import Store, Stream
from gate.quality.context import moment

SPANS = {"15m": 900, "1h": 3600, "24h": 86_400, "7d": 604_800, "all": None}
"""In seconds."""

BARS = 60
_STEPS = (1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21_600, 43_200, 86_400)
_ROUND_PLACES = [digit * 10**power for power in range(1, 18) for digit in (1, 2, 5)]
_SURE = 3.0
_NOTABLE = 0.1


@dataclass(frozen=True)
class Period:
    store: Store
    stream: Stream
    start: int
    step: int
    bars: int
    now: int | None
    """None for a report, whose times are places in its source."""
    since: int
    """The span's own start. A defect can be stamped just before the first tally."""

    @classmethod
    def of(cls, store: Store, stream: Stream, span: int | None, now: int | None) -> Self:
        """It is no wider than its events."""
        since = (now - span * 1000) // 60_000 * 60_000 if now and span else 0
        query = "SELECT min(time), max(time) FROM counts WHERE stream = ? AND time >= ?"
        ((first, last),) = store.ask(query, stream.number, since)
        if first is None:
            return cls(store, stream, since, 1, 0, now, since)
        width = (last - first) // BARS + 1
        # Past an hour the store keeps minutes.
        least = max(width, 60_000 if now and first < now - 3_600_000 else 0)
        steps = [each * 1000 for each in _STEPS] if now else _ROUND_PLACES
        step = next((each for each in steps if each >= (least if now else last / BARS)), width)
        start = max(since, first // step * step)
        return cls(store, stream, start, step, (last - start) // step + 1, now, since)

    @property
    def bar(self) -> str:
        """SQL for the bar that a row's time is in."""
        return f"least(greatest(time - {self.start}, 0) // {self.step}, {max(0, self.bars - 1)})"

    def label(self, time: int) -> str:
        return f"{moment(time):%Y-%m-%d %H:%M:%S}" if self.now else f"{time:,}"

    def filled(self, by_bar: dict[int, int]) -> list[int]:
        return [by_bar.get(bar, 0) for bar in range(self.bars)]


def trend(before: tuple[int, int], after: tuple[int, int]) -> str:
    """Each is a count and its total. A change must be both notable and beyond chance."""
    if not before[1] or not after[1]:
        return "unknown"
    old, new = before[0] / before[1], after[0] / after[1]
    pooled = min(1.0, (before[0] + after[0]) / (before[1] + after[1]))
    chance = math.sqrt(pooled * (1 - pooled) * (1 / before[1] + 1 / after[1]))
    if abs(new - old) <= max(_SURE * chance, _NOTABLE * old):
        return "steady"
    return "rose" if new > old else "fell"
