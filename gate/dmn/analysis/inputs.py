"""What a table's input can be: its type, its allowed values, or the results of a decision."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass

from gate.dmn import reader
from gate.dmn.conversion import Converted
from gate.dmn.dialect import read_integer
from gate.dmn.graph import Graph
from gate.dmn.steps import Step
from gate.dmn.table import Input, Table, is_literal
from gate.dmn.visibility import Visible
from gate.errors import RulesError
from gate.feel import nodes
from gate.feel.comparison import equal, satisfies
from gate.feel.compiler import Compiler
from gate.feel.parser import parse_tests
from gate.feel.scope import Scope
from gate.feel.types import ANY, Type
from gate.feel.values import Kind, Range, Value


@dataclass(frozen=True)
class Cell:
    """A cell whose tests are all constants."""

    tests: tuple[Value, ...]
    negated: bool = False

    def accepts(self, value: Value) -> bool:
        answers = [passes(value, test) for test in self.tests]
        if self.negated:
            return all(answer is False for answer in answers)
        return not answers or True in answers


def passes(value: Value, test: Value) -> bool | None:
    return satisfies(value, test) if type(test) is Range else equal(value, test)


@dataclass(frozen=True)
class Outcomes:
    """Every result of a decision."""

    values: list[Value]
    may_fail: bool
    """Whether it can also give null, through a fault that is its own to report."""


@dataclass(frozen=True)
class Domain:
    kind: Kind | None = None
    is_whole: bool = False
    is_nullable: bool = True
    allowed: tuple[Cell, ...] = ()
    is_enforced: bool = False
    """Whether a value that is not allowed never reaches the rows."""
    source: Step | None = None
    outcomes: Outcomes | None = None
    convert: Callable[[Value], Value] = lambda value: value


class Reader:
    """Reads one step's expressions without changing what the step is noted to read."""

    def __init__(self, graph: Graph, step: Step) -> None:
        self._graph, self._step = graph, step
        self._scratch = dataclasses.replace(step, needs={}, fields={})
        self._visible = Visible(self._scratch, graph.shared)
        self.compiler = Compiler(graph.program, self._visible)
        self._cells: dict[int, tuple[nodes.UnaryTests, Cell | None]] = {}

    def cell(self, tests: nodes.UnaryTests) -> Cell | None:
        """None if it is beyond analysis."""
        if id(tests) not in self._cells:
            codes = [
                self.compiler.fold(each)
                for each in tests.tests
                if is_literal(each) or _is_sum(each)
            ]
            values = tuple(code.constant for code in codes if code.is_constant)
            found = Cell(values, tests.negated) if len(values) == len(tests.tests) else None
            self._cells[id(tests)] = tests, found
        return self._cells[id(tests)][1]

    def constant(self, node: nodes.Node) -> tuple[Value] | None:
        if not is_literal(unwrapped(node)):
            return None
        code = self.compiler.fold(node)
        return (code.constant,) if code.is_constant else None

    def domain(
        self, table: Table, column: Input, outcomes_of: Callable[[Step], Outcomes | None]
    ) -> Domain:
        expression, declared, converter = column.expression, ANY, None
        if isinstance(expression, Converted):
            declared = self.type_named(expression.type)
            converter = table.dialect.converter(expression.type.name, declared.kind)
        own = self.cell(column.allowed) if column.allowed.tests else None
        domain = Domain(
            kind=converter[1] if converter else declared.kind,
            is_whole=bool(converter and converter[0] is read_integer),
            allowed=(*filter(None, [own]), *self._constraints(declared)),
            is_enforced=own is not None and table.dialect.checks_input_values,
        )
        # Deeper within an expression, a name could be a local one.
        if table is not self._step.table:
            return domain
        code, inner = self.compiler.value(expression, Scope()), unwrapped(expression)
        of_input = self.input_type(inner) or ANY
        source = self._step_named(inner)
        source = source if source and source.is_decision else None
        outcomes = outcomes_of(source) if source else None
        if outcomes is None and code.outcomes:
            outcomes = Outcomes([each for each in code.outcomes if each is not None], True)
        # A column that asks for text sees a field as it was sent.
        is_typed = domain.kind in (None, of_input.kind)
        return dataclasses.replace(
            domain,
            kind=code.kind or domain.kind or (None if converter else of_input.kind),
            is_nullable=code.nullable,
            allowed=(*domain.allowed, *self._constraints(of_input if is_typed else ANY)),
            source=source,
            outcomes=outcomes,
            convert=converter[0] if converter and table.dialect.converts else domain.convert,
        )

    def input_type(self, node: nodes.Node) -> Type | None:
        """Of an input, or of a component of one."""
        if isinstance(node, nodes.Path):
            holder = self.input_type(node.source)
            return (holder.entries or {}).get(node.name) if holder else None
        step = self._step_named(node)
        if step is None or step.element.kind != reader.INPUT or not step.element.type_ref:
            return None
        return self._graph.shared.types.named(step.element.file, step.element.type_ref)

    def own_type(self) -> Type:
        element = self._step.element
        return self._graph.shared.types.named(element.file, element.type_ref or "Any") or ANY

    def _step_named(self, node: nodes.Node) -> Step | None:
        code = self._visible.declared(node.name) if isinstance(node, nodes.Name) else None
        variable = getattr(code and code.tree, "id", None)
        return next((each for each in self._scratch.needs if each.variable == variable), None)

    def type_named(self, name: nodes.TypeName) -> Type:
        try:
            return self.compiler.type(name)
        except RulesError:
            return ANY

    def _constraints(self, declared: Type) -> list[Cell]:
        return list(filter(None, (self.cell(parse_tests(text)) for text in declared.constraints)))


def _is_sum(test: nodes.Node) -> bool:
    """Arithmetic on literals, which is also what a date without its quotes is."""
    plain = (
        nodes.Literal | nodes.Arithmetic | nodes.Negative | nodes.UnaryComparison | nodes.Interval
    )
    return all(isinstance(part, plain) for part in test.walk())


def unwrapped(node: nodes.Node) -> nodes.Node:
    """Without its declared type."""
    while isinstance(node, Converted | nodes.Typed):
        node = node.value
    return node
