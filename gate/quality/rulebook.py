"""One model with its scales, routes and event registry. A pack has one for each kind it judges."""

from collections.abc import Iterator
from dataclasses import dataclass

from gate.dmn.graph import Graph
from gate.dmn.steps import Step, closure, fields_of
from gate.dmn.table import located
from gate.errors import RulesError
from gate.quality.hierarchy import Hierarchy, arrange
from gate.quality.registry import Registry
from gate.quality.routing import Routing
from gate.quality.settings import RuleSettings
from gate.quality.state.forms import RECORD_TIME, Needs, remembers


@dataclass(frozen=True)
class Origin:
    """What a profile says of where it comes from."""

    version: str
    kind: str | None = None
    of_reading: bool = False


class Rulebook:
    def __init__(self, settings: RuleSettings, graph: Graph, needs: Needs, origin: Origin) -> None:
        self.settings, self.graph, self.needs, self.origin = settings, graph, needs, origin
        self.hierarchy: Hierarchy = arrange(graph, settings)
        self.routing = Routing(settings.routes, self.hierarchy.usability)
        self.registry = Registry(settings.events, self.hierarchy)
        self.key, self.time, self.source = (
            self._expression(setting, text) if (text := getattr(settings, setting)) else None
            for setting in ("key", "time", "source")
        )
        self.included = {text: self._expression("include", text) for text in self.registry.included}
        self.corrections = {
            event.id: self._expression(f'[[events]] "{event.id}" correct', event.correct or "")
            for event in self.registry.correcting
        }
        """By the id of the defect that each mends."""
        self.kept = [each.step for each in needs.tracks.values()]
        self.kept += [each.step for each in needs.sightings.values()]
        """What each record adds to the state."""
        rules, helpers = self.hierarchy.value_rules, self.hierarchy.helpers
        self.remembering = [
            step
            for step in self.hierarchy.decisions
            if step not in helpers and remembers(step, given=() if step in rules else rules)
        ]
        """The value rules, and the decisions above them, that read the state themselves."""
        if self.kept:
            self._refuse_to_correct_placing()

    @property
    def placing(self) -> list[Step]:
        return [step for step in (self.key, self.time) if step]

    @property
    def steps(self) -> list[Step]:
        """All that judging a record can evaluate."""
        beside = (self.source, *self.included.values(), *self.corrections.values())
        return closure(
            [*self.hierarchy.decisions, *self.placing, *self.kept, *filter(None, beside)]
        )

    def unkeyed_sightings(self) -> Iterator[str]:
        """The decisions that count a value which records of different keys can share."""
        key_fields = set(fields_of(closure([self.key] if self.key else [])))
        for sighting in self.needs.sightings.values():
            if not key_fields <= set(fields_of(closure([sighting.step]))):
                yield sighting.step.name

    def _expression(self, setting: str, text: str) -> Step:
        with located(setting):
            step = self.graph.expression(setting, text)
            if setting in ("key", "time") and (remembers(step) or RECORD_TIME in step.fields):
                raise RulesError("it finds the record's history, so it cannot read that")
            return step

    def _refuse_to_correct_placing(self) -> None:
        for event in self.registry.correcting:
            if event.field in fields_of(closure(self.placing)):
                raise RulesError(
                    f'[[events]] "{event.id}" correct: the key or the time reads "{event.field}", '
                    "and finds the history before any correction; "
                    "tidy the value in that expression instead"
                )
