"""What a table gives, from the outputs of the rows that match."""

from collections.abc import Callable
from dataclasses import dataclass

from gate.errors import RulesError
from gate.feel.causes import Cause, null
from gate.feel.comparison import equal
from gate.feel.functions import lists
from gate.feel.values import Value

Rank = Callable[[Value], tuple[int, ...]]


@dataclass(frozen=True)
class HitPolicy:
    name: str
    combine: Callable[[list[Value], Rank], Value]
    """Takes at least one hit."""
    picks_one: bool = False
    ranks: bool = False
    """Whether the order of the declared output values is a priority."""
    gives_list: bool = False


def _unique(hits: list[Value], _: Rank) -> Value:
    return hits[0] if len(hits) == 1 else null(Cause.CONFLICT)


def _any(hits: list[Value], _: Rank) -> Value:
    return hits[0] if all(equal(hit, hits[0]) for hit in hits) else null(Cause.CONFLICT)


FIRST = HitPolicy("FIRST", lambda hits, _: hits[0], picks_one=True)
COUNT = HitPolicy("COLLECT COUNT", lambda hits, _: len(hits))
COUNT_DISTINCT = HitPolicy("COLLECT COUNT", lambda hits, _: len(lists.distinct_values(hits)))

_POLICIES = {
    policy.name: policy
    for policy in (
        FIRST,
        COUNT,
        HitPolicy("UNIQUE", _unique, picks_one=True),
        HitPolicy("ANY", _any, picks_one=True),
        HitPolicy("PRIORITY", lambda hits, rank: min(hits, key=rank), picks_one=True, ranks=True),
        HitPolicy(
            "OUTPUT ORDER", lambda hits, rank: sorted(hits, key=rank), ranks=True, gives_list=True
        ),
        HitPolicy("RULE ORDER", lambda hits, _: hits, gives_list=True),
        HitPolicy("COLLECT", lambda hits, _: hits, gives_list=True),
        HitPolicy("COLLECT SUM", lambda hits, _: lists.total(hits)),
        HitPolicy("COLLECT MIN", lambda hits, _: lists.minimum(hits)),
        HitPolicy("COLLECT MAX", lambda hits, _: lists.maximum(hits)),
    )
}


def named(policy: str | None, aggregation: str | None, outputs: int) -> HitPolicy:
    name = (policy or "UNIQUE").upper().replace("_", " ")
    if name == "COLLECT" and aggregation:
        name = f"COLLECT {aggregation.upper()}"
        if outputs > 1:
            raise RulesError(f"{name} needs a table with one output column")
    if name not in _POLICIES:
        raise RulesError(f'"{name}" is not a hit policy; there are {", ".join(sorted(_POLICIES))}')
    return _POLICIES[name]
