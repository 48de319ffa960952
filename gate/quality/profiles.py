"""From the decisions' results to a route, defects and a header."""

import dataclasses
from collections.abc import Iterable, Mapping

from gate.dmn.steps import Step
from gate.feel.causes import Cause
from gate.feel.values import Value, to_json, to_literal
from gate.quality import registry
from gate.quality.rulebook import Origin, Rulebook
from gate.quality.settings import Route
from gate.quality.verdict import OFF_SCALE, Defect, Profile, Results, Verdict, read_only
from gate.records.faults import Fault

BY_HISTORY = "history"
"""In the header of a record that a rule which remembers has held. A replay leaves it held."""


class OffScale:
    """Marks a result that no profile may hold."""


def profile_of(book: Rulebook, results: Mapping[Step, Value]) -> Profile:
    """A result is a value, the `Cause` of a null, or `OffScale`."""
    hierarchy, found = book.hierarchy, []
    shown = {step: _shown(result) for step, result in results.items()}
    for rule in hierarchy.value_rules:
        if isinstance(results[rule], Cause):
            found.append(book.registry.null_defect(rule, results[rule]))
        elif defect := book.registry.defect(rule, shown[rule]):
            found.append(defect)
    for step, result in results.items():
        if result is Cause.LIMIT and not any(defect.id == registry.LIMIT for defect in found):
            message = f'The decision "{step.name}" gave null: {result.explanation}.'
            found.append(Defect(registry.LIMIT, message, step.name, None, result.code, "critical"))
    route, defects = _route(book, results[hierarchy.usability], found)
    summary = {
        "assessment": shown[hierarchy.assessment or hierarchy.usability],
        "dimensions": {step.name: shown[step] for step in hierarchy.dimensions},
    }
    blamed = {defect.rule for defect in found}
    if route != "use" and any(
        step.name in blamed or step not in hierarchy.value_rules for step in book.remembering
    ):
        summary[BY_HISTORY] = True
    named = Results({step.name: shown[step] for step in book.graph.decisions if step in shown})
    return _profile(book.origin, route, named, defects, summary)


def unplaced(origin: Origin, judged: Profile, lacks_key: bool) -> Profile:
    """For a record that has no place in history, so that its rules saw none."""
    if lacks_key:
        defect = Defect(registry.NO_KEY, "The record has no key.", severity="critical")
    else:
        defect = Defect(registry.NO_TIME, "The record has no usable time.", severity="critical")
    route = "cleanse" if judged.route == "use" else judged.route
    return _profile(origin, route, judged.results, (defect, *judged.defects), judged.summary)


def corrected(origin: Origin, first: Profile, second: Profile, applied: frozenset[str]) -> Profile:
    mended = (
        dataclasses.replace(each, corrected=True) for each in first.defects if each.id in applied
    )
    return _profile(origin, "use", second.results, (*mended, *second.defects), second.summary)


def of_readings(origin: Origin, worst: Profile, ids: tuple[str, ...], by_history: bool) -> Profile:
    """A message's results and defects are counted in the profiles of its readings."""
    summary = worst.summary | ({BY_HISTORY: True} if by_history else {})
    return Profile(worst.route, Results(), (), _header(origin, summary, ids), summary, origin.kind)


def undecodable(origin: Origin, fault: Fault, part: str = "value") -> Verdict:
    message = fault.explanation if part == "value" else f"In the {part}: {fault.explanation}"
    defect = Defect(registry.UNDECODABLE, message, cause=fault.code, severity="critical")
    return _unjudged(origin, "cleanse" if fault is Fault.UNUSABLE_SCHEMA else "discard", defect)


def unjudged(origin: Origin) -> Verdict:
    return _unjudged(origin, "use")


def no_kind(origin: Origin) -> Verdict:
    message = "The message is of none of the pack's kinds."
    return _unjudged(origin, "cleanse", Defect(registry.NO_KIND, message))


def past_limit(origin: Origin) -> Verdict:
    message = "The message reached a limit of time, size or nesting before it was judged."
    defect = Defect(registry.LIMIT, message, cause=Cause.LIMIT.code, severity="critical")
    return _unjudged(origin, "cleanse", defect)


def no_record(origin: Origin) -> Verdict:
    message = "The message has no object where the pack looks for its record."
    if origin.of_reading:
        message = "The reading is not an object."
    return _unjudged(origin, "cleanse", Defect(registry.NO_RECORD, message))


def no_readings(origin: Origin, limit: int | None) -> Verdict:
    """`limit` is the one that was passed, 0 for an empty list, or None for what is no list."""
    if limit:
        defect = Defect(registry.TOO_MANY_READINGS, f"The message has over {limit} readings.")
    elif limit == 0:
        defect = Defect(registry.NO_READINGS, "The list of readings is empty.", cause="empty")
    else:
        message = "The message has no list of readings, or is SenML of an unknown version or field."
        defect = Defect(registry.NO_READINGS, message, cause="no-list")
    return _unjudged(origin, "cleanse", defect)


def shared_verdict(profile: Profile) -> Verdict:
    return Verdict(profile.route, read_only(profile.results), profile.defects, profile)


def _route(
    book: Rulebook, usability: Value, found: list[Defect]
) -> tuple[Route, tuple[Defect, ...]]:
    top, result = book.hierarchy.usability.name, _shown(usability)
    defects = registry.reported(found)
    route = None if usability is OffScale else book.routing.route(result)
    if route is None:
        cause = usability.code if isinstance(usability, Cause) else None
        gave = f"null: {usability.explanation}" if cause else "a result that no route names"
        unnamed = Defect(
            registry.NO_ROUTE, f'The decision "{top}" gave {gave}.', top, result, cause, "critical"
        )
        return "discard", (*defects, unnamed)
    if route == "use" and any(defect.cause for defect in found):
        return "cleanse", defects
    if route != "use" and not defects:
        message = (
            f'The decision "{top}" gave {to_literal(result)}, though no value rule found a defect.'
        )
        return route, (Defect(registry.NOT_USABLE, message, top, result),)
    return route, defects


def _shown(result: Value) -> Value:
    return OFF_SCALE if result is OffScale else None if isinstance(result, Cause) else result


def _unjudged(origin: Origin, route: Route, *defects: Defect) -> Verdict:
    summary: dict[str, Value] = {"assessment": None, "dimensions": {}}
    return shared_verdict(_profile(origin, route, Results(), defects, summary))


def _profile(
    origin: Origin,
    route: Route,
    results: Results,
    defects: tuple[Defect, ...],
    summary: dict[str, Value],
) -> Profile:
    header = _header(origin, summary, dict.fromkeys(defect.id for defect in defects))
    return Profile(route, results, defects, header, summary, origin.kind, origin.of_reading)


def _header(origin: Origin, summary: dict[str, Value], ids: Iterable[str]) -> bytes:
    kind = {"kind": origin.kind} if origin.kind else {}
    return to_json({**kind, **summary, "defects": list(ids), "rules": origin.version})
