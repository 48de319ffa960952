"""Counting profiles gives every figure that the gate reports."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from operator import attrgetter

from gate.feel.values import to_text
from gate.quality.settings import ROUTES, Route, Severity
from gate.quality.verdict import Profile, Verdict

MAX_RESULTS = 200
"""Distinct results counted for one decision. A weighted score can have very many."""

OTHER = "other"

_PROFILE = attrgetter("profile")


class Totals:
    def __init__(self) -> None:
        self.routes: dict[Route, int] = dict.fromkeys(ROUTES, 0)
        self.readings = 0
        self.results: dict[str, Counter[str]] = defaultdict(Counter)
        self.defects: Counter[tuple[str, Severity]] = Counter()

    @property
    def records(self) -> int:
        return sum(self.routes.values())

    def add(self, counts: Mapping[Profile, int]) -> None:
        for profile, count in counts.items():
            if profile.of_reading:
                self.readings += count
            else:
                self.routes[profile.route] += count
            for decision, result in profile.results.items():
                seen, label = self.results[decision], to_text(result)
                seen[label if label in seen or len(seen) < MAX_RESULTS else OTHER] += count
            for defect in profile.defects:
                self.defects[defect.id, defect.severity] += count

    def merge(self, other: "Totals") -> None:
        for route, count in other.routes.items():
            self.routes[route] += count
        for decision, results in other.results.items():
            self.results[decision] += results
        self.defects += other.defects
        self.readings += other.readings

    def defects_by_id(self) -> dict[str, int]:
        by_id: Counter[str] = Counter()
        for (identifier, _), count in self.defects.items():
            by_id[identifier] += count
        return dict(by_id.most_common())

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
