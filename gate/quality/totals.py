"""Counting profiles gives every figure that the gate reports."""

from collections import Counter, defaultdict
from collections.abc import Mapping

from gate.feel.values import to_text
from gate.quality.settings import ROUTES, Route, Severity
from gate.quality.verdict import Profile

MAX_RESULTS = 200
"""Distinct results counted for one decision. A weighted score can have very many."""

OTHER = "other"


class Totals:
    def __init__(self) -> None:
        self.routes: dict[Route, int] = dict.fromkeys(ROUTES, 0)
        self.results: dict[str, Counter[str]] = defaultdict(Counter)
        self.defects: Counter[tuple[str, Severity]] = Counter()

    @property
    def records(self) -> int:
        return sum(self.routes.values())

    def add(self, counts: Mapping[Profile, int]) -> None:
        for profile, count in counts.items():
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

    def defects_by_id(self) -> dict[str, int]:
        by_id: Counter[str] = Counter()
        for (identifier, _), count in self.defects.items():
            by_id[identifier] += count
        return dict(by_id.most_common())

    def as_json(self) -> dict[str, object]:
        return {
            "records": self.records,
            "routes": self.routes,
            "results": {name: dict(counts.most_common()) for name, counts in self.results.items()},
            "defects": self.defects_by_id(),
        }
