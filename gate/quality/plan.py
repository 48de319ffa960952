"""Which results are taken from each record, and which follow from those.

The measured results, as the digits of one number, are a record's profile. The derived ones are
worked out once for each profile.
"""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass

from gate.dmn import steps
from gate.dmn.steps import Step
from gate.feel.causes import Cause
from gate.feel.comparison import identity
from gate.feel.values import Kind, Value
from gate.quality.context import KAFKA
from gate.quality.paths import MESSAGE
from gate.quality.rulebook import Rulebook
from gate.quality.scales import is_plain
from gate.quality.state.forms import RECORD_TIME, STATE_FIELDS

CONTEXT_FIELDS = (KAFKA, MESSAGE, steps.NOW, RECORD_TIME, *STATE_FIELDS)
"""Names that the gate supplies, from the message around the record and from its state."""

MAX_HELPER_RESULTS = 32
"""A helper with more possible results would multiply the profiles, so it is not reported."""


@dataclass(frozen=True)
class Digit:
    step: Step
    results: list[Value]
    """Its values, and then the causes of its nulls."""
    weight: int

    def codes(self) -> dict[Hashable, int]:
        """Never 0, so that a cached code is true."""
        keys = (each if isinstance(each, Cause) else identity(each) for each in self.results)
        return {key: place * self.weight for place, key in enumerate(keys, 1)}

    def code_of(self, result: Value) -> int | None:
        return self.codes().get(identity(result))

    def read(self, profile: int) -> Value:
        return self.results[profile // self.weight % (len(self.results) + 1) - 1]


class Plan:
    def __init__(self, book: Rulebook) -> None:
        self._book = book
        self.digits: dict[Step, Digit] = {}
        self.derived: list[Step] = []
        self.unbounded: list[Step] = []
        """Upper decisions that read the record and can give anything, so no digit holds them."""
        self.known: dict[Step, set[Hashable]] = {}
        """The results that are the rules' own, and so may be counted and sent."""
        hierarchy, weight = book.hierarchy, 1
        rules, helpers = set(hierarchy.value_rules), set(hierarchy.helpers)
        for step in hierarchy.decisions:
            values = self._values(step)
            follows = step not in rules and _is_fixed(
                steps.closure([step], {*self.digits, *self.derived})
            )
            if follows:
                self.derived.append(step)
            elif step in helpers and not (_outcomes(step) and len(values) <= MAX_HELPER_RESULTS):
                continue
            elif values:
                self.digits[step] = Digit(step, [*values, *Cause], weight)
                weight *= len(values) + len(Cause) + 1
            else:
                self.unbounded.append(step)
            self.known[step] = set(map(identity, values))

    def groups(self) -> list[tuple[list[Digit], list[str] | None]]:
        """The digits by the fields that decide them. None: more than fields do, so never cache."""
        grouped: dict[frozenset[str] | None, list[Digit]] = {}
        for step, digit in self.digits.items():
            needed = steps.closure([step])
            fields = frozenset(steps.fields_of(needed))
            cacheable = all(each.pure for each in needed) and fields.isdisjoint(CONTEXT_FIELDS)
            grouped.setdefault(fields if cacheable else None, []).append(digit)
        return [(digits, sorted(fields) if fields else None) for fields, digits in grouped.items()]

    def _values(self, step: Step) -> list[Value]:
        scale = self._book.hierarchy.scales.get(step)
        values = [*(scale.members if scale else ()), *_outcomes(step)]
        if step is self._book.hierarchy.usability:
            values += self._book.routing.results
        return list({identity(value): value for value in values if is_plain(value)}.values())


def _outcomes(step: Step) -> list[Value]:
    if step.result.kind is Kind.BOOLEAN:
        return [True, False]
    return step.literals if step.result.outcomes else []


def _is_fixed(needed: Iterable[Step]) -> bool:
    return all(step.pure and not step.fields for step in needed)
