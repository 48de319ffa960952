"""The event registry: which defect a value rule's result is, and which defects are reported."""

import dataclasses
from collections.abc import Hashable, Sequence

import msgspec

from gate.dmn import steps
from gate.dmn.steps import Step
from gate.dmn.table import located
from gate.errors import RulesError, hint
from gate.feel.causes import Cause
from gate.feel.comparison import identity
from gate.feel.values import Value, to_literal
from gate.quality.hierarchy import Hierarchy, decision_named
from gate.quality.scales import is_plain, listed
from gate.quality.settings import STAGES, Event
from gate.quality.verdict import Defect

OWN_PREFIX = "gate."
NULL_RESULT = f"{OWN_PREFIX}null-result"
LIMIT = f"{OWN_PREFIX}limit"
UNDECODABLE = f"{OWN_PREFIX}undecodable"
NO_ROUTE = f"{OWN_PREFIX}no-route"
NOT_USABLE = f"{OWN_PREFIX}not-usable"
NO_KEY = f"{OWN_PREFIX}no-key"
NO_TIME = f"{OWN_PREFIX}no-time"
NO_KIND = f"{OWN_PREFIX}no-kind"
NO_RECORD = f"{OWN_PREFIX}no-record"
NO_READINGS = f"{OWN_PREFIX}no-readings"
TOO_MANY_READINGS = f"{OWN_PREFIX}too-many-readings"
OWN_IDS = (
    *(NULL_RESULT, LIMIT, UNDECODABLE, NO_ROUTE, NOT_USABLE, NO_KEY, NO_TIME),
    *(NO_KIND, NO_RECORD, NO_READINGS, TOO_MANY_READINGS),
)

_EVERY_RESULT = object()


class Registry:
    def __init__(self, events: Sequence[Event], hierarchy: Hierarchy) -> None:
        self._hierarchy = hierarchy
        self._known: dict[tuple[Step, Hashable], Defect] = {}
        self._entries: dict[Step, dict[Hashable, Event]] = {
            rule: {} for rule in hierarchy.value_rules
        }
        self.included = list(dict.fromkeys(name for event in events for name in event.include))
        self.correcting: list[Event] = []
        """The entries that have a correction, each with its field."""
        ids: set[str] = set()
        for event in events:
            with located(f'[[events]] "{event.id}"'):
                if event.id in ids or event.id.startswith(OWN_PREFIX):
                    raise RulesError("that id is taken; choose another")
                ids.add(event.id)
                self._register(event)
        unregistered = [
            rule.name for rule, found in self._entries.items() if _EVERY_RESULT not in found
        ]
        self.ids = [*sorted(ids), *unregistered]
        """Every id that a defect can have, but for the gate's own."""

    def defect(self, rule: Step, result: Value) -> Defect | None:
        """Profiles share those for the results of a scale, which are few."""
        rank = self._hierarchy.scales[rule].rank(result)
        if rank is None:
            return self._new_defect(rule, result)
        if rank and (rule, identity(result)) not in self._known:
            self._known[rule, identity(result)] = self._new_defect(rule, result)
        return self._known[rule, identity(result)] if rank else None

    def _new_defect(self, rule: Step, result: Value) -> Defect:
        entries = self._entries[rule]
        event = (
            entries.get(identity(result))
            or entries.get(_EVERY_RESULT)
            or Event(rule.name, rule.name)
        )
        message = event.message or f'The rule "{rule.name}" gave {to_literal(result)}.'
        return _defect(event, rule, message, result)

    def field_of(self, rule: Step) -> str | None:
        named = (event.field for event in self._entries.get(rule, {}).values() if event.field)
        return next(named, _only_field(rule)) if rule in self._entries else None

    def null_defect(self, rule: Step, cause: Cause) -> Defect:
        """It has the people, the field and the stage of the rule's other defects."""
        event = next(iter(self._entries[rule].values()), Event(rule.name, rule.name))
        defect = _defect(
            event, rule, f'The rule "{rule.name}" gave null: {cause.explanation}.', None
        )
        if cause is Cause.LIMIT:
            return dataclasses.replace(
                defect, id=LIMIT, cause=cause.code, severity="critical", stage=None
            )
        return dataclasses.replace(defect, id=NULL_RESULT, cause=cause.code, severity="warning")

    def _register(self, event: Event) -> None:
        rule = decision_named(event.rule, self._hierarchy.decisions)
        if rule not in self._entries:
            lacks = (
                "give it a scale under [scales]"
                if rule not in self._hierarchy.scales
                else "list it in [tiers] value_rules"
            )
            raise RulesError(f'"{rule.name}" is not a value rule, so it has no defects; {lacks}')
        field = event.field or _only_field(rule)
        if (event.stage or event.correct) and not field:
            raise RulesError('a stage or a correction belongs to one field; add field = "..."')
        if event.correct:
            read = _fields_read(rule)
            if read and not {field, (field or "").partition(".")[0]} & set(read):
                raise RulesError(f'the rule does not read "{field}"{hint(field or "", read)}')
            self.correcting.append(msgspec.structs.replace(event, field=field))
        scale = self._hierarchy.scales[rule]
        defective = [each for each in (*scale.members, *rule.literals) if scale.rank(each) != 0]
        for result in event.results or ():
            if not is_plain(result) or identity(result) not in map(identity, defective):
                shown = to_literal(result) if is_plain(result) else result
                raise RulesError(
                    f"{shown} is not among the rule's results below the best: {listed(defective)}"
                )
        for key in map(identity, event.results) if event.results else [_EVERY_RESULT]:
            other = self._entries[rule].setdefault(key, event)
            if other is not event:
                raise RulesError(
                    f'"{other.id}" covers the same result; give each its own results = [...]'
                )


def reported(defects: Sequence[Defect]) -> tuple[Defect, ...]:
    """Of the staged defects on one field, only those of the earliest stage."""
    earliest: dict[str | None, int] = {}
    for defect in defects:
        if defect.stage:
            place = STAGES.index(defect.stage)
            earliest[defect.field] = min(place, earliest.get(defect.field, place))
    return tuple(d for d in defects if not d.stage or STAGES.index(d.stage) == earliest[d.field])


def _defect(event: Event, rule: Step, message: str, result: Value) -> Defect:
    return Defect(
        event.id,
        message,
        rule.name,
        result,
        severity=event.severity,
        field=event.field or _only_field(rule),
        stage=event.stage,
        owner=event.owner,
        notify=event.notify,
        include=event.include,
    )


def _fields_read(rule: Step) -> list[str]:
    return [name for name in steps.fields_of(steps.closure([rule])) if not name.endswith("()")]


def _only_field(rule: Step) -> str | None:
    fields = _fields_read(rule)
    return fields[0] if len(fields) == 1 else None
