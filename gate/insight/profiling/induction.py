"""Rules that the data follows: if A is x and B is y, then C is one of a few values."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from gate.feel.values import to_literal
from gate.insight.profiling.fields import FREQUENT, LIST, FieldProfile
from gate.insight.profiling.relations import screened
from gate.insight.profiling.sample import Sample

LEAST_CORRECTNESS = 0.95

_COLUMNS = 14
_LEAST_RECORDS, _LEAST_MASS = 20, 0.01
_LEAST_SHARE, _MOST_VALUES = 0.05, 4
_MOST_PRIOR = 0.8
"""A rule says nothing if its conclusion holds this often anyway."""
_RULES_SHOWN = 20

Condition = tuple[tuple[int, str], ...]


@dataclass(frozen=True)
class InducedRule:
    conditions: list[tuple[FieldProfile, str]]
    target: FieldProfile
    values: list[str]
    covered: int
    """The records that meet the conditions, and have the target."""
    breaking: int
    mass: float
    """The covered records' share of all."""

    @property
    def correctness(self) -> float:
        return 1 - self.breaking / self.covered

    def __str__(self) -> str:
        premise = " and ".join(
            f"{each.field.name} = {to_literal(v)}" for each, v in self.conditions
        )
        return (
            f"if {premise} then {self.target.field.name} is one of "
            f"{', '.join(map(to_literal, self.values))}"
        )

    def breakers(self, sample: Sample, limit: int | None) -> Iterator[tuple[str, dict[str, str]]]:
        covers, breaks, parameters = _in_sql(self.conditions, self.target, self.values)
        return sample.records(f"{breaks} AND {covers}", parameters, limit=limit)


def induce(
    sample: Sample, profiles: Sequence[FieldProfile], target: str | None = None
) -> list[InducedRule]:
    """The best first: those that cover most, and say most."""
    usable = [p for p in profiles if not p.field.is_repeated and p.type != LIST and p.distinct > 1]
    usable = [p for p in usable if p.frequent[0][1] >= _LEAST_RECORDS]
    usable.sort(key=lambda each: (each.field.name != target, each.distinct))
    usable = sorted(usable[:_COLUMNS], key=lambda each: each.field.number)
    columns = list(zip(*screened(sample, [each.field for each in usable]), strict=True))
    candidates = [
        (worth, at, condition, values)
        for at, each in enumerate(usable)
        if each.field.name == target or (target is None and each.distinct <= FREQUENT)
        for worth, condition, values in _candidates(columns, at)
    ]
    rules = []
    for _, at, condition, values in sorted(candidates, key=lambda each: (-each[0], *each[1:]))[
        :_RULES_SHOWN
    ]:
        conditions = [(usable[column], value) for column, value in condition]
        covers, breaks, parameters = _in_sql(conditions, usable[at], values)
        query = f"SELECT count(*) FILTER ({breaks}), count(*) FROM {sample.table} WHERE {covers}"
        ((breaking, covered),) = sample.ask(query, *parameters)
        rules.append(
            InducedRule(conditions, usable[at], values, covered, breaking, covered / sample.rows)
        )
    return [rule for rule in rules if rule.correctness >= LEAST_CORRECTNESS]


def _candidates(
    columns: list[tuple[str | None, ...]], at: int
) -> Iterator[tuple[float, Condition, list[str]]]:
    target, others = columns[at], [each for each in range(len(columns)) if each != at]
    prior = Counter(value for value in target if value is not None)
    least = max(_LEAST_RECORDS, _LEAST_MASS * len(target))
    concluded: dict[Condition, set[str]] = {}
    for chosen in itertools.chain(*(itertools.combinations(others, size) for size in (1, 2))):
        groups: dict[tuple[str, ...], Counter[str]] = defaultdict(Counter)
        for row, count in Counter(
            zip(target, *(columns[each] for each in chosen), strict=True)
        ).items():
            if None not in row:
                groups[row[1:]][row[0]] = count
        for given, counts in groups.items():
            if (covered := counts.total()) < least:
                continue
            values = {v for v, n in counts.most_common(_MOST_VALUES) if n >= _LEAST_SHARE * covered}
            anyway = sum(prior[value] for value in values) / prior.total()
            condition = tuple(zip(chosen, given, strict=True))
            is_new = not any(concluded.get((part,), {None}) <= values for part in condition)
            if (
                sum(counts[v] for v in values) >= LEAST_CORRECTNESS * covered
                and anyway <= _MOST_PRIOR
                and is_new
            ):
                concluded[condition] = values
                yield covered * (1 - anyway) / len(chosen), condition, sorted(values)


def _in_sql(
    conditions: list[tuple[FieldProfile, str]], target: FieldProfile, values: list[str]
) -> tuple[str, str, list[object]]:
    """What it covers, what breaks it, and their parameters."""
    tests = [f"{each.field.column} = ${number}" for number, (each, _) in enumerate(conditions, 2)]
    covers = " AND ".join([*tests, f"{target.field.column} IS NOT NULL"])
    return (
        covers,
        f"NOT list_contains($1, {target.field.column})",
        [values, *(v for _, v in conditions)],
    )
