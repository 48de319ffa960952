"""One source's behaviour: its accuracy by window, its freshness, and changes in either."""

import itertools
import math
import statistics
from collections.abc import Sequence
from typing import NamedTuple

from gate.insight.models.distributions import MAX_UNITS, Distribution

LEAST_WINDOWS = 5
"""Before so many, nothing is predicted."""

_FAR = 4.2
"""In standard deviations. A steady source gets this far in about 3 of 100,000 windows."""
_NEAR = 3.0
_MAD_TO_DEVIATION = 1.4826
_UNLIKELY_SILENCE = 1e-6


class Window(NamedTuple):
    records: int
    defective: int

    @property
    def accuracy(self) -> float:
        return 1 - self.defective / self.records

    @property
    def steadied(self) -> float:
        """Anscombe's transform, under which chance alone has the variance 1 / records."""
        return 2 * math.asin(math.sqrt((self.defective + 0.375) / (self.records + 0.75)))


def is_predicted(window: Window, earlier: Sequence[Window]) -> bool:
    """It is if it lies near the usual level, or near a level that the source has had repeatedly."""
    if len(earlier) < LEAST_WINDOWS:
        return True
    levels, level = [each.steadied for each in earlier], window.steadied
    usual = statistics.median(levels)
    spread = _MAD_TO_DEVIATION * statistics.median(abs(each - usual) for each in levels)
    typical = statistics.median(each.records for each in earlier)
    # The last term is for the doubt in a median of few.
    variance = max(1 / window.records, spread**2) + 2 * max(1 / typical, spread**2) / len(earlier)
    if abs(level - usual) <= _FAR * math.sqrt(variance):
        return True
    near = _NEAR * math.sqrt(1 / window.records + 1 / typical)
    alike = sum(abs(each - level) <= near and abs(each - usual) > near for each in levels)
    return alike >= 2


def is_new_change(window: Window, earlier: Sequence[Window]) -> bool:
    """A change that lasts is one change."""
    if is_predicted(window, earlier):
        return False
    *before, last = earlier
    chance = math.sqrt(1 / window.records + 1 / last.records)
    return abs(window.steadied - last.steadied) > _FAR * chance or is_predicted(last, before)


def accuracy_of(windows: Sequence[Window]) -> Distribution:
    return Distribution.observed(round(each.accuracy, 3) for each in windows)


class Freshness(NamedTuple):
    """In whole units since the source's last record."""

    now: int
    rate: float
    """Records in a unit."""
    observed: Distribution
    is_predicted: bool

    @property
    def poisson(self) -> Distribution:
        return Distribution.poisson_freshness(self.rate)


def freshness_of(updates: Sequence[tuple[int, int]], present: int) -> Freshness:
    """`updates` are the units that had records, rising, with how many. The present one is open."""
    units = [unit for unit, _ in updates]
    last = max(present - 1, units[-1])
    gaps = [min(MAX_UNITS, b - a) for a, b in itertools.pairwise([*units, last + 1])]
    records, now = sum(count for _, count in updates), last - units[-1]
    rate_while_sending = records / (units[-1] - units[0] + 1)
    is_unlikely = math.exp(-rate_while_sending * now) < _UNLIKELY_SILENCE
    is_unheard_of = len(units) >= LEAST_WINDOWS and now > 2 * max(gaps[:-1])
    observed = Distribution.observed(age for gap in gaps for age in range(gap))
    return Freshness(
        now, records / (last - units[0] + 1), observed, not (is_unlikely and is_unheard_of)
    )
