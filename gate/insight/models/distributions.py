"""Distributions of a quality, and how those of independent sources combine."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

Numbers = np.ndarray[Any, np.dtype[np.float64]]
Operation = Callable[[Any, Any], Any]

MAX_UNITS = 2000
"""A freshness past this counts as this."""

_DIGITS, _SAME = 12, 1e-10
_EXACT_PAIRS, _EXACT_VALUES = 100_000, 20_000
_BINS = 2048


@dataclass(frozen=True)
class Distribution:
    values: Numbers
    """Rising."""
    chances: Numbers
    is_exact: bool = True

    @classmethod
    def of(cls, chances: Mapping[float, float]) -> Self:
        values = sorted(value for value in chances if chances[value] > 0)
        weights = np.array([chances[value] for value in values], dtype=float)
        return cls(np.array(values, dtype=float), weights / weights.sum())

    @classmethod
    def observed(cls, values: Iterable[float]) -> Self:
        return cls.of(Counter(values))

    @classmethod
    def poisson_freshness(cls, rate: float) -> Self:
        """Whole units since the last update, with updates at this rate in a unit."""
        count = min(MAX_UNITS, math.ceil(30 / rate)) if rate > 0 else MAX_UNITS
        older = [math.exp(-rate * units) for units in range(count + 1)]
        return cls.of(
            {units: older[units] - older[units + 1] for units in range(count)} | {count: older[-1]}
        )

    @property
    def mean(self) -> float:
        return float(self.values @ self.chances)

    @property
    def mode(self) -> float:
        return float(self.values[self.chances.round(_DIGITS).argmax()])

    def chance_of(self, holds: Callable[[Any], Any]) -> float:
        return min(1.0, float(self.chances[holds(self.values)].sum()))

    def mapped(self, change: Callable[[Numbers], Numbers]) -> "Distribution":
        return Distribution(change(self.values), self.chances, self.is_exact)

    def combined(self, other: "Distribution", operation: Operation) -> "Distribution":
        """Past a limit, close values merge into their mean, so the work never multiplies."""
        values = operation(self.values[:, None], other.values).ravel()
        chances = np.outer(self.chances, other.chances).ravel()
        if self.is_exact and other.is_exact and len(values) <= _EXACT_PAIRS:
            distinct, places = np.unique(values.round(_DIGITS), return_inverse=True)
            # Sums of thirds can round to neighbours, which are one value.
            is_new = np.diff(distinct, prepend=-np.inf) > _SAME
            if is_new.sum() <= _EXACT_VALUES:
                merged = np.bincount((is_new.cumsum() - 1)[places], chances)
                return Distribution(distinct[is_new], merged)  # type: ignore[arg-type]
        return _binned(values, chances, _BINS)

    def coarse(self, most: int) -> "Distribution":
        return self if len(self.values) <= most else _binned(self.values, self.chances, most)

    def pairs(self) -> list[tuple[float, float]]:
        return list(zip(self.values.tolist(), self.chances.tolist(), strict=True))


def _binned(values: Numbers, chances: Numbers, bins: int) -> Distribution:
    low, span = values.min(), np.ptp(values) or 1
    places = ((values - low) * ((bins - 1) / span)).astype(np.intp)
    totals, sums = np.bincount(places, chances), np.bincount(places, chances * values)
    kept = totals > 1e-300
    return Distribution(sums[kept] / totals[kept], totals[kept], is_exact=False)  # type: ignore[arg-type]
