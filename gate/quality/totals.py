"""Counting profiles gives every figure that the gate reports."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from operator import attrgetter

from gate.feel.values import Value, to_text
from gate.quality.settings import ROUTES, Route, Severity
from gate.quality.verdict import Profile, Verdict

MAX_RESULTS = 200
"""Distinct results counted for one decision. A weighted score can have very many."""

OTHER = "other"

DefectLabel = tuple[str, Severity, str]
"""Its id, its severity and those to notify."""

_PROFILE = attrgetter("profile")


class Totals:
    def __init__(self) -> None:
        self.routes: dict[Route, int] = dict.fromkeys(ROUTES, 0)
        self.readings = 0
        self.results: dict[str, Counter[str]] = defaultdict(Counter)
        self.defects: Counter[DefectLabel] = Counter()

    @property
    def records(self) -> int:
        return sum(self.routes.values())

    def add(self, counts: Mapping[Profile, int]) -> None:
        for profile, count in counts.items():
            defects = ((each.id, each.severity, ",".join(each.notify)) for each in profile.defects)
            self.count(
                None if profile.of_reading else profile.route, profile.results, defects, count
            )

    def count(
        self,
        route: Route | None,
        results: Mapping[str, Value],
        defects: Iterable[DefectLabel],
        times: int,
    ) -> None:
        """A reading has no route of its own."""
        if route:
            self.routes[route] += times
        else:
            self.readings += times
        for decision, result in results.items():
            seen, label = self.results[decision], to_text(result)
            seen[label if label in seen or len(seen) < MAX_RESULTS else OTHER] += times
        for defect in defects:
            self.defects[defect] += times

    def merge(self, other: "Totals") -> None:
        for route, count in other.routes.items():
            self.routes[route] += count
        for decision, results in other.results.items():
            self.results[decision] += results
        self.defects.update(other.defects)
        self.readings += other.readings

    def defects_by_id(self) -> dict[str, int]:
        by_id: Counter[str] = Counter()
        for (identifier, *_), count in self.defects.items():
            by_id[identifier] += count
        return dict((+by_id).most_common())

    def as_json(self) -> dict[str, object]:
        return {
            "records": self.records,
            **({"readings": self.readings} if self.readings else {}),
            "routes": self.routes,
            "results": {name: dict(counts.most_common()) for name, counts in self.results.items()},
            "defects": self.defects_by_id(),
        }


class KindTotals(dict[str, Totals]):
    """By the kind of message. Those that have none are under the empty name."""

    def add(self, counts: Mapping[Profile, int]) -> None:
        for profile, count in counts.items():
            self.of(profile.kind).add({profile: count})

    def merge(self, other: "KindTotals") -> None:
        for kind, totals in other.items():
            self.of(kind).merge(totals)

    def of(self, kind: str | None) -> Totals:
        if (kind := kind or "") not in self:
            self[kind] = Totals()
        return self[kind]

    def overall(self) -> Totals:
        overall = Totals()
        for totals in self.values():
            overall.merge(totals)
        return overall

    def as_json(self) -> dict[str, object]:
        kinds = {kind: totals.as_json() for kind, totals in self.items() if kind}
        return self.overall().as_json() | ({"kinds": kinds} if kinds else {})


def count_profiles(verdicts: Sequence[Verdict], has_readings: bool) -> Counter[Profile]:
    counts = Counter(map(_PROFILE, verdicts))
    for verdict in verdicts if has_readings else ():
        counts.update(map(_PROFILE, (verdict.readings or {}).values()))
    return counts
