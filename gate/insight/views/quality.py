"""How good a period's records were, from its tallies."""

import functools
import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import UTC, date, datetime, time
from typing import Any

from gate.errors import RulesError
from gate.feel.values import Value, to_text
from gate.insight.store.events import Outcome, TalliedDefect
from gate.insight.views.period import Period, trend
from gate.quality.context import milliseconds
from gate.quality.description import Decision, Entry
from gate.quality.scores import score
from gate.quality.settings import ROUTES
from gate.quality.totals import KindTotals, Totals

Data = dict[str, Any]

ROLL_UPS = ("dimension", "field", "owner", "severity", "tag")
_RECENT_BARS = 3


class Quality:
    def __init__(self, period: Period, today: date) -> None:
        self.period, self._today = period, today
        self.rules = period.store.rules(period.stream)
        description = self.rules.description
        self._entries = {entry.id: entry for entry in description.registry}
        self._decisions = {(each.kind, each.name): each for each in description.decisions}
        self._rows = self._ask(period.bar, period.start)
        self._outcomes = period.store.outcomes(row[0] for row in self._rows)
        self._around: dict[int, dict[object, list[int]]] = {}
        self.kinds = KindTotals()
        self._counts: list[tuple[Outcome, int]] = []
        for profile, of_reading, _, counts in self._rows:
            outcome, count = self._outcomes[profile], sum(counts)
            self._counts.append((outcome, count))
            ids = [(each.id, each.severity, "") for each in outcome.defects]
            self.kinds.of(outcome.kind).count(
                None if of_reading else outcome.route, outcome.results, ids, count
            )
        self.totals: Totals = self.kinds.overall()
        self.judged = self.totals.readings or self.totals.records

    def _ask(self, bar: str, since: int) -> list[tuple[str, bool, list[int], list[int]]]:
        return self.period.store.ask(
            "SELECT profile, of_reading, list(bar), list(n) FROM (SELECT profile, of_reading, "
            f"{bar} AS bar, sum(count) AS n FROM counts WHERE stream = ? AND time >= ? GROUP "
            "BY ALL) "
            "GROUP BY ALL ORDER BY profile, of_reading",
            self.period.stream.number,
            since,
        )

    def _by_bar(
        self, rows: list[tuple[str, bool, list[int], list[int]]], bars: int
    ) -> dict[object, list[int]]:
        """By route, by `(id,)`, and under None all that were judged."""
        series: dict[object, list[int]] = defaultdict(lambda: [0] * bars)
        outcomes = self.period.store.outcomes(row[0] for row in rows)
        has_readings = any(row[1] for row in rows)
        for profile, of_reading, places, counts in rows:
            outcome = outcomes[profile]
            names: list[object] = [(each.id,) for each in outcome.defects]
            names += [outcome.route] * (not of_reading) + [None] * (of_reading == has_readings)
            for line in map(series.__getitem__, names):
                for place, count in zip(places, counts, strict=True):
                    line[place] += count
        return series

    @functools.cached_property
    def _series(self) -> dict[object, list[int]]:
        return self._by_bar(self._rows, self.period.bars)

    @functools.cached_property
    def over_time(self) -> list[Data]:
        period = self.period
        return [
            {
                "from": period.label(period.start + bar * period.step),
                **{route: self._series[route][bar] for route in ROUTES},
            }
            for bar in range(period.bars)
        ]

    @property
    def lately(self) -> Data | None:
        """The routes of the last few bars."""
        bars = self.over_time[-_RECENT_BARS:]
        counts = {route: sum(bar[route] for bar in bars) for route in ROUTES}
        return (
            {"from": bars[0]["from"], "share": counts["use"] / (sum(counts.values()) or 1)}
            if bars
            else None
        )

    @property
    def routes_by_kind(self) -> Data:
        return {kind: totals.routes for kind, totals in sorted(self.kinds.items()) if kind}

    @property
    def scores(self) -> dict[str, Value]:
        found: dict[str, Value] = {}
        for name, formula in self.rules.description.scores.items():
            try:
                found[name] = score(formula, self.totals)
            except RulesError:
                found[name] = None
        return found

    @functools.cached_property
    def decisions(self) -> list[Data]:
        counted = ((kind, name) for kind, totals in self.kinds.items() for name in totals.results)
        return [self._decision(*place) for place in dict.fromkeys([*self._decisions, *counted])]

    def _decision(self, kind: str, name: str) -> Data:
        known = self._decisions.get((kind, name), Decision(name, "other"))
        counts = self.kinds[kind].results.get(name, Counter()) if kind in self.kinds else Counter()
        worst = max(known.ranks.values(), default=0)
        results = [
            {
                "result": result,
                "count": count,
                "share": count / counts.total(),
                "grade": _grade(known.ranks.get(result), worst, bool(known.ranks)),
            }
            for result, count in sorted(
                counts.items(),
                key=lambda each: (known.ranks.get(each[0], worst + 1), -each[1], each[0]),
            )
        ]
        return {
            "name": name,
            "kind": kind,
            "tier": known.tier,
            "requires": known.requires,
            "results": results,
        }

    @functools.cached_property
    def defects(self) -> list[Data]:
        """The most frequent first. The trend is from the period's first half to its second."""
        samples = {
            each.id: (outcome.kind, each) for outcome, _ in self._counts for each in outcome.defects
        }
        half, judged, found = self.period.bars // 2, self._series[None], []
        for identifier, count in self.totals.defects_by_id().items():
            entry, line = self._entry(*samples[identifier]), self._series[(identifier,)]
            halves = (
                (sum(line[part]), sum(judged[part])) for part in (slice(half), slice(half, None))
            )
            found.append(
                {
                    name: getattr(entry, name)
                    for name in ("id", "rule", "severity", "owner", "field", "message")
                }
                | {"count": count, "share": count / (self.judged or 1), "trend": trend(*halves)}
                | {
                    "shares": [
                        round(n / (total or 1), 6) for n, total in zip(line, judged, strict=True)
                    ]
                }
            )
        return sorted(found, key=lambda each: (-each["count"], each["id"]))

    def _entry(self, kind: str, defect: TalliedDefect) -> Entry:
        rule = self._decisions.get((kind, defect.rule or ""))
        return self._entries.get(defect.id) or Entry(
            defect.id, defect.rule or "", defect.severity, field=rule.field if rule else None
        )

    def _groups(self, kind: str, defect: TalliedDefect) -> Iterator[tuple[str, str]]:
        entry, rule = self._entry(kind, defect), self._decisions.get((kind, defect.rule or ""))
        nested = {
            way
            for tag in entry.tags
            for way in itertools.accumulate(tag.split("/"), "{}/{}".format)
        }
        values = (
            rule.dimensions if rule else (),
            [entry.field],
            [entry.owner],
            [defect.severity],
            sorted(nested),
        )
        for by, names in zip(ROLL_UPS, values, strict=True):
            yield from ((by, name or "(none)") for name in names or [None])

    @functools.cached_property
    def roll_ups(self) -> dict[str, list[Data]]:
        """A record counts once in each group, however many of the group's defects it has."""
        defects, records = Counter[tuple[str, str]](), Counter[tuple[str, str]]()
        groups_of = functools.cache(lambda kind, defect: list(self._groups(kind, defect)))
        for outcome, count in self._counts:
            groups = [group for each in outcome.defects for group in groups_of(outcome.kind, each)]
            for group in groups:
                defects[group] += count
            for group in set(groups):
                records[group] += count
        ordered = sorted(
            records,
            key=lambda group: (0 if group[0] == "tag" else -records[group], group[1].split("/")),
        )
        return {
            by: [
                {
                    "name": name,
                    "defects": defects[by, name],
                    "records": records[by, name],
                    "share": records[by, name] / (self.judged or 1),
                }
                for kind, name in ordered
                if kind == by
            ]
            for by in ROLL_UPS
        }

    @functools.cached_property
    def registry(self) -> list[Data]:
        counts, found = self.totals.defects_by_id(), []
        for entry in self._entries.values():
            names = "id", "rule", "field", "stage", "severity", "owner", "message", "notes"
            about = {name: getattr(entry, name) for name in names}
            about |= {"notify": list(entry.notify), "tags": list(entry.tags)}
            found.append(about | {"count": counts.get(entry.id, 0), "fix": self._fix(entry)})
        return found

    def _fix(self, entry: Entry) -> Data | None:
        """Over all that is stored: since the due date against before it, or else by halves."""
        if entry.fix is None:
            return None
        whole = Period.of(self.period.store, self.period.stream, None, self.period.now)
        due = milliseconds(datetime.combine(entry.fix.due, time(), UTC))
        is_within = whole.now and whole.start < due < whole.start + whole.step * (whole.bars - 1)
        turn = due if is_within else whole.start + whole.step * (whole.bars // 2)
        series = self._before_and_after(turn)
        before, after = zip(series[(entry.id,)], series[None], strict=True)
        return {
            "plan": entry.fix.plan,
            "to": entry.fix.to,
            "due": to_text(entry.fix.due),
            "state": "done"
            if entry.fix.done
            else "overdue"
            if self._today > entry.fix.due
            else "planned",
            "trend": trend(before, after),
            "since": whole.label(turn),
            "before": before[0] / (before[1] or 1),
            "after": after[0] / (after[1] or 1),
        }

    def _before_and_after(self, turn: int) -> dict[object, list[int]]:
        if turn not in self._around:
            self._around[turn] = self._by_bar(self._ask(f"(time >= {turn})::INT", 0), 2)
        return self._around[turn]


def _grade(rank: int | None, worst: int, has_scale: bool) -> str:
    if rank is None:
        return "poor" if has_scale else "plain"
    return "good" if rank == 0 else "poor" if rank == worst else "fair"
