"""How fields stand to each other: keys, two-way counts, and the match between two sources."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from gate.insight.profiling.fields import LIST, NUMBER, FieldProfile
from gate.insight.profiling.sample import Field, Sample

SCREENED_ROWS = 5000
"""Candidates are found on this many rows, and then measured on all."""

_NEARLY = 0.98
_KEY_COLUMNS = 12
_KEYS_SHOWN = 10
_CROSS_CELLS = 10_000


@dataclass(frozen=True)
class Key:
    fields: list[str]
    breaking: int
    """The records that lack a part of it, or share it with another."""


@dataclass(frozen=True)
class Side:
    name: str
    rows: int
    matched: int
    most_for_a_key: int


def screened(sample: Sample, fields: Sequence[Field]) -> list[tuple[str | None, ...]]:
    """The same rows every time, spread over the source."""
    cells = ", ".join(each.column for each in fields)
    return (
        sample.ask(f"SELECT {cells} FROM {sample.table} ORDER BY hash(n) LIMIT {SCREENED_ROWS}")
        if fields
        else []
    )


def candidate_keys(sample: Sample, profiles: Sequence[FieldProfile]) -> list[Key]:
    """Of up to three fields, none of which could be left out. A measurement is no part of one."""
    usable = [
        each
        for each in profiles
        if not each.field.is_repeated
        and each.filled >= _NEARLY * sample.rows
        and each.type != LIST
        and (each.type != NUMBER or each.is_whole)
        and each.distinct > 1
    ]
    usable = sorted(usable, key=lambda each: -each.distinct)[:_KEY_COLUMNS]
    rows = screened(sample, [each.field for each in usable])
    columns, found = list(zip(*rows, strict=True)), dict[frozenset[int], Key]()
    sets = (each for size in (1, 2, 3) for each in itertools.combinations(range(len(usable)), size))
    measured = 0
    for chosen in sets:
        could_be = math.prod(usable[at].distinct for at in chosen) >= _NEARLY * sample.rows
        if not could_be or any(key <= set(chosen) for key in found):
            continue
        if len(set(zip(*(columns[at] for at in chosen), strict=True))) >= _NEARLY * len(rows):
            key = measure_key(
                sample, sorted((usable[at].field for at in chosen), key=lambda f: f.number)
            )
            if key.breaking <= 2 * (1 - _NEARLY) * sample.rows:
                found[frozenset(chosen)] = key
            if len(found) >= _KEYS_SHOWN or (measured := measured + 1) >= 4 * _KEYS_SHOWN:
                break
    return sorted(found.values(), key=lambda key: (key.breaking, len(key.fields)))


def measure_key(sample: Sample, fields: Sequence[Field]) -> Key:
    ((count,),) = sample.ask(
        f"SELECT count(*) FROM {sample.table} WHERE {_breaks_key(sample, fields)}"
    )
    return Key([each.name for each in fields], count)


def key_breakers(
    sample: Sample, fields: Sequence[Field], limit: int | None
) -> Iterator[tuple[str, dict[str, str]]]:
    order = ", ".join(each.column for each in fields)
    return sample.records(_breaks_key(sample, fields), order=f"{order}, n", limit=limit)


def _breaks_key(sample: Sample, fields: Sequence[Field]) -> str:
    cells = ", ".join(each.column for each in fields)
    whole = " AND ".join(f"{each.column} IS NOT NULL" for each in fields)
    alone = f"SELECT min(n) FROM {sample.table} WHERE {whole} GROUP BY {cells} HAVING count(*) = 1"
    return f"n NOT IN ({alone})"


def two_way(sample: Sample, a: Field, b: Field) -> list[tuple[str | None, str | None, int]]:
    """The most frequent pairs first."""
    query = f"SELECT {a.column}, {b.column}, count(*) FROM {sample.table} GROUP BY ALL"
    return sample.ask(f"{query} ORDER BY 3 DESC, 1, 2 LIMIT {_CROSS_CELLS}")


class Match:
    """Keys are compared as text, in which 7.0 is 7. A key with a part missing matches nothing."""

    def __init__(self, left: Sample, right: Sample, pairs: Sequence[tuple[Field, Field]]) -> None:
        self._sides = [(left, [a for a, _ in pairs]), (right, [b for _, b in pairs])]

    def side(self, number: int) -> Side:
        sample, fields = self._sides[number]
        groups = (
            f"SELECT count(*) AS rows FROM {sample.table} WHERE {self._matches(number)} GROUP BY "
            f"{_key(fields)}"
        )
        ((matched, most),) = sample.ask(f"SELECT sum(rows), max(rows) FROM ({groups})")
        return Side(sample.source.name, sample.rows, matched or 0, most or 0)

    def left_over(self, number: int, limit: int | None) -> Iterator[tuple[str, dict[str, str]]]:
        return self._sides[number][0].records(f"NOT ({self._matches(number)})", limit=limit)

    def _matches(self, number: int) -> str:
        (_, own), (other, theirs) = self._sides[number], self._sides[1 - number]
        return f"coalesce({_key(own)} IN (SELECT {_key(theirs)} FROM {other.table}), false)"


def _key(fields: Sequence[Field]) -> str:
    parts = (rf"regexp_replace(trim({each.column}), '^(-?\d+)\.0*$', '\1')" for each in fields)
    return "(" + " || chr(31) || ".join(parts) + ")"
