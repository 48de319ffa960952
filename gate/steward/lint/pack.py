"""Runs every check on every model of a pack, also of one that does not load."""

import contextlib
from collections.abc import Iterator, Mapping
from pathlib import Path

from gate.dmn.analysis.grid import Grid
from gate.dmn.analysis.inputs import Outcomes, Reader
from gate.dmn.graph import Graph
from gate.dmn.steps import Step, below, fields_of
from gate.dmn.table import Table
from gate.errors import RulesError
from gate.feel.functions import custom
from gate.feel.values import Kind, Value
from gate.quality.examples import examples_beside
from gate.quality.hierarchy import Hierarchy, arrange
from gate.quality.pack import assemble, draft_pack
from gate.quality.paths import MESSAGE
from gate.quality.registry import Registry
from gate.quality.routing import Routing
from gate.quality.rulebook import Rulebook
from gate.quality.settings import ROUTES, KindSettings
from gate.steward.lint.cells import check_cells
from gate.steward.lint.findings import Code, Finding
from gate.steward.lint.monotony import Rank, check_monotony
from gate.steward.lint.names import check_names
from gate.steward.lint.rows import RowCheck
from gate.steward.trials import TableName, own_tables, run_examples


def lint(path: Path, functions: custom.CustomFunctions | None = None) -> list[Finding]:
    """Raises RulesError only if the settings or a model cannot be read at all."""
    draft = draft_pack(path, custom.adapt(functions))
    is_lone = draft.files[0].suffix != ".toml"
    graphs = {kind: compiled[0] for kind, compiled in draft.kinds.items() if compiled}
    findings = [
        Finding(Code.DOES_NOT_LOAD, problem.name, problem.message)
        for graph in graphs.values()
        for problem in graph.problems
    ]
    books: dict[Graph, Rulebook] = {}
    reached: Mapping[TableName, set[int]] = {}
    try:
        books = {} if findings else {book.graph: book for book in assemble(draft).books}
        if books and examples_beside(draft.files[0]):
            reached = run_examples(path, functions).reached
    except RulesError as error:
        code = Code.NOT_A_PACK if is_lone else Code.DOES_NOT_LOAD
        findings.append(Finding(code, None, str(error).removeprefix(f"{draft.place}: ")))
    for kind, graph in graphs.items():
        model = _ModelCheck(graph, kind, reached)
        findings += model.tables()
        findings += model.hierarchy(books.get(graph), is_lone)
    return list({(f.code, f.decision, f.row, f.message): f for f in findings}.values())


class _ModelCheck:
    def __init__(
        self, graph: Graph, settings: KindSettings, reached: Mapping[TableName, set[int]]
    ) -> None:
        self._graph, self._settings, self._reached = graph, settings, reached
        self._outcomes: dict[Step, Outcomes | None] = {}
        self._grids: dict[Step, Grid] = {}
        self._tables: dict[Step, list[tuple[TableName, Table]]] = {}
        for name, step, table in own_tables(graph):
            self._tables.setdefault(step, []).append((name, table))

    def tables(self) -> Iterator[Finding]:
        broken = {problem.name for problem in self._graph.problems}
        found: dict[Step, list[Finding]] = {}
        for step in self._graph.steps.values():  # Lowest first, for the results of those below.
            if (
                step.logic
                and step.element.name not in broken
                and (step.is_decision or step in self._tables)
            ):
                found[step] = list(self._step(step))
        for step in dict.fromkeys([*self._graph.decisions, *found]):
            yield from sorted(found.get(step, ()), key=lambda each: each.row or 0)

    def hierarchy(self, book: Rulebook | None, is_lone: bool) -> Iterator[Finding]:
        try:
            hierarchy = book.hierarchy if book else arrange(self._graph, self._settings)
        except RulesError:
            yield from self._beside_the_top()
            return
        ranks: dict[Step, Rank] = {step: scale.rank for step, scale in hierarchy.scales.items()}
        with contextlib.suppress(RulesError):
            route = Routing(self._settings.routes, hierarchy.usability).route
            order: dict[Value, int] = {name: at for at, name in enumerate(ROUTES)}
            ranks[hierarchy.usability] = lambda result: order.get(route(result))
        for step in ranks if not self._graph.problems else ():
            yield from check_monotony(
                self._graph, step, self._grids.get(step), ranks, self._outcomes_of
            )
        yield from self._unused(hierarchy)
        yield from self._entries(hierarchy)
        for step in [] if is_lone else hierarchy.unscaled_tables():
            message = "It has no scale, so it finds no defects. List its output values, best first."
            yield Finding(Code.NO_SCALE, step.name, message)

    def _step(self, step: Step) -> Iterator[Finding]:
        reader = Reader(self._graph, step)
        if step.is_decision:
            yield from check_names(step, reader)
        for name, table in self._tables.get(step, ()):
            grid = Grid(table, reader, self._outcomes_of)
            rows, kind = RowCheck(step.name, grid, self._reached.get(name, ())), None
            if table is step.table:
                self._grids[step], self._outcomes[step] = grid, rows.outcomes()
                kind = reader.own_type().kind if table.policy.picks_one else None
            yield from check_cells(step.name, grid, reader, kind)
            yield from rows.findings

    def _outcomes_of(self, step: Step) -> Outcomes | None:
        if found := self._outcomes.get(step):
            return found
        if step.result.outcomes and step.result.kind is not Kind.NULL:
            return Outcomes(step.literals, may_fail=step.result.nullable)
        if step.result.kind is Kind.BOOLEAN:
            return Outcomes([True, False, *[None] * step.result.nullable], may_fail=False)
        return None

    def _beside_the_top(self) -> Iterator[Finding]:
        """Without a hierarchy, the decision that rests on the most others is taken for the top."""
        decisions = self._graph.decisions
        required = {each for step in self._graph.steps.values() for each in step.requires}
        tops = sorted(
            (s for s in decisions if s not in required), key=lambda s: (len(below(s)), s.order)
        )
        for step in tops[:-1]:
            yield Finding(
                Code.UNUSED_DECISION,
                step.name,
                "No decision requires it. Connect it, or remove it.",
            )

    def _unused(self, hierarchy: Hierarchy) -> Iterator[Finding]:
        read = {need for step in self._graph.steps.values() for need in step.needs}
        for step in self._graph.decisions:
            if step.element.file.prefix or self._graph.problems:
                continue
            if step not in hierarchy.decisions:
                message = (
                    f'"{hierarchy.usability.name}" does not rest on it. Connect it, or remove it.'
                )
                yield Finding(Code.UNUSED_DECISION, step.name, message)
            elif step not in {*read, *hierarchy.value_rules, hierarchy.usability}:
                message = "It is required, but no decision reads it. Use it, or remove it."
                yield Finding(Code.UNUSED_DECISION, step.name, message)

    def _has_field(self, name: str) -> bool:
        read, settings = fields_of(self._graph.steps.values()), self._settings
        is_placing = any(
            name in text for text in (settings.key, settings.time, settings.source) if text
        )
        return (
            is_placing or MESSAGE in read or any(f"{name}.".startswith(f"{each}.") for each in read)
        )

    def _entries(self, hierarchy: Hierarchy) -> Iterator[Finding]:
        rules = {rule.name: rule for rule in hierarchy.value_rules}
        for event in self._settings.events if not self._graph.problems else ():
            try:
                registry = Registry([event], hierarchy)
            except RulesError as error:
                yield Finding(Code.UNMATCHED_ENTRY, event.rule, str(error))
                continue
            if event.field and not self._has_field(event.field):
                message = (
                    f'The entry "{event.id}" is for the field "{event.field}", which nothing reads.'
                )
                yield Finding(Code.UNMATCHED_ENTRY, event.rule, message)
            taken = [
                r for e in self._settings.events if e.rule == event.rule for r in e.results or ()
            ]
            outcomes = self._outcomes_of(rules[event.rule])
            results = [
                r for r in (outcomes.values if outcomes else ()) if event.results or r not in taken
            ]
            defects = (
                registry.defect(rules[event.rule], each) for each in results if each is not None
            )
            if outcomes and not any(defect and defect.id == event.id for defect in defects):
                message = (
                    f'The rule never gives a result for the entry "{event.id}". Mend one of them.'
                )
                yield Finding(Code.UNMATCHED_ENTRY, event.rule, message)
