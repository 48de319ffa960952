"""A target's quality certainty, after Marotta and Ruggia (ICSOFT 2008). Sources are independent."""

import bisect
import functools
import itertools
import operator
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gate.insight.models.distributions import Distribution, Operation
from gate.quality.settings import Target

MAX_CONFIGURATIONS = 50

_SLACK = 1e-9
_MAX_STEPS = 20_000
_MOST_VALUES = 250
_OPERATIONS: dict[str, tuple[Operation, Operation]] = {
    "product": (np.multiply, operator.mul),
    "min": (np.minimum, min),
    "max": (np.maximum, max),
    "mean": (np.add, operator.add),
    "sum": (np.add, operator.add),
}


@dataclass(frozen=True)
class Outlook:
    certainty: float
    """The chance that the target's quality is within its bound."""
    is_met: bool
    statistics: dict[str, float]
    distribution: Distribution
    configurations: list[dict[str, float]]
    """Each is a bound for some sources that is enough, and that cannot be loosened."""
    has_more_configurations: bool
    gains: dict[str, float]
    """What each source would add to the certainty if it were perfect, the most helpful first."""


class Forecast:
    def __init__(self, target: Target, sources: Mapping[str, Distribution]) -> None:
        self._target, self._names = target, target.sources
        self._sign = 1 if target.quality == "accuracy" else -1
        self._combine = target.combine or ("product" if self._sign > 0 else "max")
        self._on_arrays, self._on_numbers = _OPERATIONS[self._combine]
        self._bound = (target.at_least if self._sign > 0 else target.at_most) or 0.0
        self._own = [sources[name] for name in self._names]
        self._total_weight = sum(target.weights.get(name, 1) for name in self._names)
        self._parts = [
            each.mapped(functools.partial(self._part, at)) for at, each in enumerate(self._own)
        ]

    def outlook(self) -> Outlook:
        whole = self._joined(None, self._parts)
        certainty = whole.chance_of(self._accepts)
        least, most = (
            functools.reduce(self._on_numbers, (float(p.values[end]) for p in self._parts))
            for end in (0, -1)
        )
        statistics = {"mean": whole.mean, "mode": whole.mode, "minimum": least, "maximum": most}
        on = self._target.on
        is_met = (
            certainty >= self._target.certainty - _SLACK
            if on == "value"
            else self._accepts(statistics[on])
        )
        improved = [
            (each.chance_of(self._accepts), self._sign * each.mean)
            for each in self._with_one_perfect()
        ]
        ranked = sorted(
            zip(improved, self._names, strict=True),
            key=lambda each: np.round(each[0], 9).tolist(),
            reverse=True,
        )
        gains = {name: max(0.0, better - certainty) for (better, _), name in ranked}
        found = list(itertools.islice(self._configurations(), MAX_CONFIGURATIONS + 1))
        has_more = None in found or len(found) > MAX_CONFIGURATIONS
        listed = [each for each in found if each is not None][:MAX_CONFIGURATIONS]
        return Outlook(certainty, bool(is_met), statistics, whole, listed, has_more, gains)

    def _accepts(self, quality: Any) -> Any:
        return self._sign * (quality - self._bound) >= -_SLACK

    def _part(self, at: int, quality: Any) -> Any:
        """What a source's quality brings to the combination."""
        name = self._names[at]
        share = (
            self._target.weights.get(name, 1) / self._total_weight if self._combine == "mean" else 1
        )
        return (quality + self._target.delays.get(name, 0)) * share

    def _joined(self, start: Distribution | None, parts: Sequence[Distribution]) -> Distribution:
        for part in parts:
            if start is None:
                start = part
            elif self._combine in ("min", "max"):
                start = _extreme(start, part, self._combine)
            else:
                start = start.combined(
                    part
                    if len(start.values) * len(part.values) < 100_000
                    else part.coarse(_MOST_VALUES),
                    self._on_arrays,
                )
        assert start
        return start

    def _with_one_perfect(
        self, others: Distribution | None = None, places: range | None = None
    ) -> Iterator[Distribution]:
        """By halves, so that it takes n log n steps and not n squared."""
        places = range(len(self._parts)) if places is None else places
        if len(places) == 1:
            yield self._joined(
                others, [Distribution.of({self._part(places[0], max(self._sign, 0)): 1})]
            )
            return
        halves = places[: len(places) // 2], places[len(places) // 2 :]
        for own, rest in (halves, halves[::-1]):
            yield from self._with_one_perfect(
                self._joined(others, [self._parts[at] for at in rest]), own
            )

    def _configurations(self) -> Iterator[dict[str, float] | None]:
        """Ends with None if the search gives up."""
        if self._combine not in ("min", "max"):
            yield from self._search()
            return
        bounds = {name: self._bound - self._target.delays.get(name, 0) for name in self._names}
        needs_all = (self._combine == "min") == (self._sign > 0)
        options = [bounds] if needs_all else [{name: bound} for name, bound in bounds.items()]
        yield from (each for each in options if min(each.values()) >= 0)

    def _search(self) -> Iterator[dict[str, float] | None]:
        """Over the values that the sources have, worst first, and only where the rest could do."""
        join, count = self._on_numbers, len(self._parts)
        parts = [each.values.tolist()[:: self._sign] for each in self._parts]
        own = [each.values.tolist()[:: self._sign] for each in self._own]
        neutral = 1.0 if self._combine == "product" else 0.0
        worst, best = (
            [
                functools.reduce(join, (each[end] for each in parts[at:]), neutral)
                for at in range(count + 1)
            ]
            for end in (0, -1)
        )
        pending: list[tuple[float, tuple[int, ...]]] = [(neutral, ())]
        for _ in range(_MAX_STEPS):
            if not pending:
                return
            so_far, chosen = pending.pop()
            at = len(chosen)
            if at == count:
                if self._is_loosest(parts, chosen):
                    yield {name: own[n][chosen[n]] for n, name in enumerate(self._names)}
                continue
            first, last = (
                self._first_to_do(parts[at], join(so_far, rest[at + 1])) for rest in (best, worst)
            )
            places = range(first, min(last + 1, len(parts[at])))
            pending += (
                (join(so_far, parts[at][place]), (*chosen, place)) for place in reversed(places)
            )
        yield None

    def _first_to_do(self, parts: list[float], others: float) -> int:
        return bisect.bisect_left(
            parts, True, key=lambda part: self._accepts(self._on_numbers(others, part))
        )

    def _is_loosest(self, parts: list[list[float]], chosen: tuple[int, ...]) -> bool:
        values = [each[place] for each, place in zip(parts, chosen, strict=True)]
        looser = (
            (*values[:at], parts[at][place - 1], *values[at + 1 :])
            for at, place in enumerate(chosen)
            if place
        )
        return not any(self._accepts(functools.reduce(self._on_numbers, each)) for each in looser)


def _extreme(a: Distribution, b: Distribution, which: str) -> Distribution:
    """The greater of two is at most x when both are, so no pairs are needed."""
    values = np.union1d(a.values, b.values)
    at_most = [
        np.append(0, each.chances.cumsum())[each.values.searchsorted(values, "right")]
        for each in (a, b)
    ]
    both = at_most[0] * at_most[1]
    chances = np.diff(both if which == "max" else at_most[0] + at_most[1] - both, prepend=0)
    return Distribution(values[chances > 1e-15], chances[chances > 1e-15])
