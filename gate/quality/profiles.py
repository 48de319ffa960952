"""From the decisions' results to a route, defects and a header."""

import dataclasses
from collections.abc import Mapping

from gate.dmn.steps import Step
from gate.feel.causes import Cause
from gate.feel.values import Value, to_json, to_literal
from gate.quality import registry
from gate.quality.pack import Pack
from gate.quality.settings import Route
from gate.quality.verdict import OFF_SCALE, Defect, Profile, Results, Verdict, read_only
from gate.records.json import Fault

BY_HISTORY = "history"
"""In the header of a record that a rule which remembers has held. A replay leaves it held."""


class OffScale:
    """Marks a result that no profile may hold."""


def profile_of(pack: Pack, results: Mapping[Step, Value]) -> Profile:
    """A result is a value, the `Cause` of a null, or `OffScale`."""
    hierarchy, found = pack.hierarchy, []
    shown = {step: _shown(result) for step, result in results.items()}
    for rule in hierarchy.value_rules:
        if isinstance(results[rule], Cause):
            found.append(pack.registry.null_defect(rule, results[rule]))
        elif defect := pack.registry.defect(rule, shown[rule]):
            found.append(defect)
    for step, result in results.items():
        if result is Cause.LIMIT and not any(defect.id == registry.LIMIT for defect in found):
            message = f'The decision "{step.name}" gave null: {result.explanation}.'
            found.append(Defect(registry.LIMIT, message, step.name, None, result.code, "critical"))
    route, defects = _route(pack, results[hierarchy.usability], found)
    summary = {
        "assessment": shown[hierarchy.assessment or hierarchy.usability],
        "dimensions": {step.name: shown[step] for step in hierarchy.dimensions},
    }
    blamed = {defect.rule for defect in found}
    if route != "use" and any(
        step.name in blamed or step not in hierarchy.value_rules for step in pack.remembering
    ):
        summary[BY_HISTORY] = True
    named = Results({step.name: shown[step] for step in pack.graph.decisions if step in shown})
    return _profile(pack, route, named, defects, summary)


def unplaced(pack: Pack, judged: Profile, lacks_key: bool) -> Profile:
    """For a record that has no place in history, so that its rules saw none."""
    if lacks_key:
        defect = Defect(registry.NO_KEY, "The record has no key.", severity="critical")
    else:
        defect = Defect(registry.NO_TIME, "The record has no usable time.", severity="critical")
    route = "cleanse" if judged.route == "use" else judged.route
    return _profile(pack, route, judged.results, (defect, *judged.defects), judged.summary)


def corrected(pack: Pack, first: Profile, second: Profile, applied: frozenset[str]) -> Profile:
    mended = (
        dataclasses.replace(each, corrected=True) for each in first.defects if each.id in applied
    )
    return _profile(pack, "use", second.results, (*mended, *second.defects), second.summary)


def undecodable(pack: Pack, fault: Fault) -> Verdict:
    defect = Defect(registry.UNDECODABLE, fault.explanation, cause=fault.code, severity="critical")
    return _without_results(pack, "discard", (defect,))


def tombstone(pack: Pack) -> Verdict:
    return _without_results(pack, "use", ())


def shared_verdict(profile: Profile) -> Verdict:
    return Verdict(profile.route, read_only(profile.results), profile.defects, profile)


def _route(pack: Pack, usability: Value, found: list[Defect]) -> tuple[Route, tuple[Defect, ...]]:
    top, result = pack.hierarchy.usability.name, _shown(usability)
    defects = registry.reported(found)
    route = None if usability is OffScale else pack.routing.route(result)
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


def _without_results(pack: Pack, route: Route, defects: tuple[Defect, ...]) -> Verdict:
    summary: dict[str, Value] = {"assessment": None, "dimensions": {}}
    return shared_verdict(_profile(pack, route, Results(), defects, summary))


def _profile(
    pack: Pack,
    route: Route,
    results: Results,
    defects: tuple[Defect, ...],
    summary: dict[str, Value],
) -> Profile:
    ids = list(dict.fromkeys(defect.id for defect in defects))
    header = to_json({**summary, "defects": ids, "rules": pack.version})
    return Profile(route, results, defects, header, summary)
