"""A decision's results, from best to worst."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any

from gate.dmn.steps import Step
from gate.errors import RulesError
from gate.feel.comparison import identity
from gate.feel.values import KINDS, Kind, Value, to_literal

_PLAIN = (Kind.STRING, Kind.NUMBER, Kind.BOOLEAN)


def is_plain(value: object) -> bool:
    return KINDS.get(type(value)) in _PLAIN and value == value  # TOML can spell NaN.


def listed(results: Iterable[Value]) -> str:
    return ", ".join(dict.fromkeys(map(to_literal, results)))


class Scale:
    def __init__(self, ranks: Iterable[Any]) -> None:
        """A rank is a result, or a list of results that are equally good."""
        self.members: list[Value] = []
        self._ranks: dict[Hashable, int] = {}
        for rank, results in enumerate(ranks):
            for result in results if isinstance(results, list) else [results]:
                if not is_plain(result):
                    raise RulesError("a scale holds texts, numbers and booleans, best first")
                if identity(result) in self._ranks:
                    raise RulesError(f"{to_literal(result)} is listed twice; remove one")
                self._ranks[identity(result)] = rank
                self.members.append(result)

    def rank(self, result: Value) -> int | None:
        """0 is the best, and None is off the scale."""
        return self._ranks.get(identity(result))


def scale_of(step: Step, configured: Mapping[Step, list[Any]]) -> Scale | None:
    if step in configured:
        return _checked(Scale(configured[step]), step)
    table, values = step.table, step.output_values
    if table and len(table.outputs) == 1 and table.policy.picks_one and not table.policy.ranks:
        members = {identity(value): value for value in values if value is not None}
        if members and all(map(is_plain, members.values())):
            return Scale(members.values())
    return Scale([True, False]) if step.result.kind is Kind.BOOLEAN else None


def _checked(scale: Scale, step: Step) -> Scale:
    if not scale.members:
        raise RulesError("the scale is empty; list the results, best first")
    if step.result.outcomes and all(scale.rank(result) != 0 for result in step.literals):
        raise RulesError(
            f"the decision never gives its best result; they are {listed(step.literals)}"
        )
    return scale
