"""Which decisions are value rules, dimensions, the assessment and the usability decision."""

from collections.abc import Iterable
from dataclasses import dataclass

from gate.dmn import steps
from gate.dmn.graph import Graph
from gate.dmn.steps import Step
from gate.dmn.table import located
from gate.errors import RulesError, hint
from gate.feel.values import to_literal
from gate.quality.scales import Scale, listed, scale_of
from gate.quality.settings import RuleSettings, Tiers


@dataclass(frozen=True)
class Hierarchy:
    decisions: list[Step]
    """The usability decision and all below it, lowest first."""
    scales: dict[Step, Scale]
    value_rules: list[Step]
    helpers: list[Step]
    dimensions: list[Step]
    assessment: Step | None
    usability: Step

    def tiers(self) -> dict[str, list[Step]]:
        """Lowest first."""
        assessment = [self.assessment] if self.assessment else []
        placed = {
            "helper": self.helpers,
            "value rule": self.value_rules,
            "dimension": self.dimensions,
        }
        top = [] if self.usability in self.value_rules else [self.usability]
        return placed | {"assessment": assessment, "usability": top}

    def unscaled_tables(self) -> list[Step]:
        """They look like value rules and are none, which is easy to miss."""
        covered = {below for rule in self.value_rules for below in steps.below(rule)}
        unscaled = (step for step in self.helpers if step.table and step not in self.scales)
        return [step for step in unscaled if step not in covered]


def decision_named(name: str, decisions: Iterable[Step]) -> Step:
    by_name = {step.name: step for step in decisions}
    if name not in by_name:
        raise RulesError(f'there is no decision named "{name}"{hint(name, by_name)}')
    return by_name[name]


def arrange(graph: Graph, settings: RuleSettings) -> Hierarchy:
    tiers = settings.tiers
    top = _usability(graph, tiers)
    decisions = [*steps.below(top), top]
    with located("[scales]"):
        configured = {
            decision_named(name, graph.decisions): ranks for name, ranks in settings.scales.items()
        }
    scales = {}
    for step in decisions:
        with located(f'[scales] "{step.name}"'):
            if scale := scale_of(step, configured):
                scales[step] = scale
    with located("[tiers]"):
        rules = _value_rules(decisions, scales, tiers)
        named_helpers = {decision_named(name, decisions) for name in tiers.helpers}
        upper = _above(rules, decisions) - named_helpers - {top, *rules}
        assessment = _assessment(top, upper, decisions, tiers)
        dimensions = [step for step in decisions if step in upper and step is not assessment]
        if tiers.dimensions is not None:
            dimensions = [decision_named(name, decisions) for name in tiers.dimensions]
    placed = {*rules, *dimensions, assessment, top}
    helpers = [step for step in decisions if step not in placed]
    in_file = {step: place for place, step in enumerate(graph.decisions)}.__getitem__
    return Hierarchy(
        decisions,
        scales,
        sorted(rules, key=in_file),
        helpers,
        sorted(dimensions, key=in_file),
        assessment,
        top,
    )


def _usability(graph: Graph, tiers: Tiers) -> Step:
    if tiers.usability:
        with located("[tiers] usability"):
            return decision_named(tiers.usability, graph.decisions)
    required: set[Step] = set()
    pending = [each for step in graph.decisions for each in step.requires]
    while pending:
        if (step := pending.pop()) not in required:
            required.add(step)
            pending.extend(step.requires)
    tops = [
        step for step in graph.decisions if step not in required and not step.element.file.prefix
    ]
    if not tops:
        raise RulesError("the model has no decision")
    if len(tops) > 1:
        names = [to_literal(step.name) for step in tops]
        raise RulesError(
            f"the model has several top decisions: {', '.join(names)}. "
            "Connect them in the diagram, "
            f"or name the one that routes by adding\n\n[tiers]\nusability = {names[-1]}"
        )
    return tops[0]


def _above(lower: Iterable[Step], decisions: list[Step]) -> set[Step]:
    reached, above = set(lower), set()
    for step in decisions:
        if not reached.isdisjoint(step.requires):
            reached.add(step)
            above.add(step)
    return above


def _value_rules(decisions: list[Step], scales: dict[Step, Scale], tiers: Tiers) -> list[Step]:
    if tiers.value_rules is None:
        elsewhere = {*tiers.helpers, *(tiers.dimensions or ()), tiers.assessment}
        scaled = [step for step in scales if step.name not in elsewhere]
        above = _above(scaled, decisions)
        return [step for step in scaled if step not in above]
    rules = [decision_named(name, decisions) for name in dict.fromkeys(tiers.value_rules)]
    for rule in rules:
        if rule not in scales:
            raise RulesError(
                f'the value rule "{rule.name}" has no scale; list its results, best first, '
                f"by adding\n\n[scales]\n{to_literal(rule.name)} = [{listed(rule.literals)}]"
            )
    return rules


def _assessment(top: Step, upper: set[Step], decisions: list[Step], tiers: Tiers) -> Step | None:
    if tiers.assessment:
        return decision_named(tiers.assessment, decisions)
    just_below = upper.intersection(top.requires)
    candidate = just_below.pop() if len(just_below) == 1 else None
    return None if candidate is None or candidate.name in (tiers.dimensions or ()) else candidate
