"""The models of one stream's sources and targets, from what the store holds."""

import itertools
from dataclasses import dataclass
from operator import itemgetter

from gate.insight.models.distributions import Distribution
from gate.insight.models.sources import Freshness, Window, accuracy_of, freshness_of
from gate.insight.models.targets import Forecast, Outlook
from gate.insight.store import Store, Stream
from gate.quality.description import Description
from gate.quality.settings import Target

UNITS_OBSERVED = 1000


@dataclass(frozen=True)
class SourceModel:
    name: str
    windows: list[Window]
    freshness: Freshness | None
    last_heard: int | None

    @property
    def accuracy(self) -> Distribution | None:
        return accuracy_of(self.windows) if self.windows else None

    def distribution_for(self, target: Target) -> Distribution | None:
        if target.quality == "accuracy" or self.freshness is None:
            return self.accuracy if target.quality == "accuracy" else None
        return self.freshness.poisson if target.model == "poisson" else self.freshness.observed


@dataclass(frozen=True)
class TargetModel:
    settings: Target
    outlook: Outlook | None
    unknown: list[str]
    """The sources that have shown too little for there to be an outlook."""


@dataclass(frozen=True)
class Behaviour:
    sources: list[SourceModel]
    targets: list[TargetModel]
    unit_seconds: int


def behaviour_of(store: Store, stream: Stream, rules: Description, now: int | None) -> Behaviour:
    """Without a `now`, as for a file, there is no freshness."""
    windows = _by_source(
        store.ask(
            "SELECT source, records, defective FROM windows WHERE stream = ? AND is_closed "
            "QUALIFY row_number() OVER (PARTITION BY source ORDER BY number DESC) <= ? "
            "ORDER BY source, number",
            stream.number,
            rules.models.windows,
        )
    )
    unit = rules.models.unit_seconds * 1000
    # Past an hour the store keeps minutes, in which a finer unit would seem to have gaps.
    span = UNITS_OBSERVED if unit % 60_000 == 0 else min(UNITS_OBSERVED, 3_600_000 // unit)
    updates = _by_source(
        store.ask(
            "SELECT source, time // $2 AS unit, sum(count) FROM counts "
            "WHERE stream = $1 AND NOT of_reading AND time <= $3 GROUP BY source, unit "
            "QUALIFY unit > max(unit) OVER (PARTITION BY source) - $4 "
            "ORDER BY source, unit",
            *(stream.number, unit, -1 if now is None else now, span),
        )
    )
    sources = {
        name: SourceModel(
            name,
            [Window(*each) for each in windows.get(name, ())],
            freshness_of(updates[name], now // unit) if now and name in updates else None,
            updates[name][-1][0] * unit if name in updates else None,
        )
        for name in sorted({*windows, *updates})
    }
    ((first,),) = store.ask("SELECT min(time) FROM counts WHERE stream = ?", stream.number)
    watched = (now - first) // unit if now and first else 0
    targets = [_target(each, sources, watched) for each in rules.targets]
    return Behaviour(list(sources.values()), targets, rules.models.unit_seconds)


def _by_source(rows: list[tuple[str, int, int]]) -> dict[str, list[tuple[int, int]]]:
    return {name: [row[1:] for row in own] for name, own in itertools.groupby(rows, itemgetter(0))}


def _target(target: Target, sources: dict[str, SourceModel], watched: int) -> TargetModel:
    """A source that was not heard in the `watched` units is at least that old."""
    found = {
        name: sources[name].distribution_for(target) for name in target.sources if name in sources
    }
    known = {name: each for name, each in found.items() if each}
    if target.at_most is not None and watched > target.at_most:
        known = dict.fromkeys(target.sources, Distribution.of({watched: 1})) | known
    unknown = [name for name in target.sources if name not in known]
    return TargetModel(target, None if unknown else Forecast(target, known).outlook(), unknown)
