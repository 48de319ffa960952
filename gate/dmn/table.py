"""Compiling a decision table."""

import ast
import contextlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from gate.dmn import hit_policies, index
from gate.dmn.dialect import Dialect
from gate.dmn.hit_policies import HitPolicy, Rank
from gate.errors import RulesError
from gate.feel import conditions, nodes
from gate.feel.causes import Cause
from gate.feel.comparison import satisfies
from gate.feel.compiler import Compiler, Extension
from gate.feel.nodes import Node
from gate.feel.program import Code, closure, every, name, one_of
from gate.feel.scope import Scope
from gate.feel.values import Kind, Value

INDEX_FROM_ROWS = 32

Hit = tuple[Value]
"""A row's output, boxed so that a null or false output still counts as a match."""


@contextlib.contextmanager
def located(place: str) -> Iterator[None]:
    try:
        yield
    except RulesError as error:
        raise RulesError(f"{place}: {error}") from None


@dataclass(frozen=True)
class Input(Node):
    place: str
    expression: Node
    variable: str | None
    allowed: nodes.UnaryTests

    @property
    def label(self) -> str:
        return self.place.removeprefix('input "').removesuffix('"')


@dataclass(frozen=True)
class Output(Node):
    name: str
    values: tuple[Node, ...]
    default: Node | None


@dataclass(frozen=True)
class Row(Node):
    cells: tuple[nodes.UnaryTests, ...]
    results: tuple[Node, ...]


@dataclass(frozen=True)
class Table(Extension):
    policy: HitPolicy
    inputs: tuple[Input, ...]
    outputs: tuple[Output, ...]
    rows: tuple[Row, ...]
    dialect: Dialect

    def compile(self, compiler: Compiler, scope: Scope) -> Code:
        return _TableCompiler(self, compiler, scope).compile()

    def declared_values(self, compiler: Compiler) -> list[list[Value]]:
        """For each output, the values that its column lists."""
        columns = []
        for output in self.outputs:
            with located(f'the values of output "{output.name}"'):
                codes = [compiler.fold(value) for value in output.values]
            columns.append([code.constant for code in codes if code.is_constant])
        return columns


class _TableCompiler:
    def __init__(self, table: Table, compiler: Compiler, scope: Scope) -> None:
        self._table, self._compiler, self._scope = table, compiler, scope
        self._py = compiler.program.expression
        self._pending: dict[int, ast.expr] = {}
        """The assignments of the inputs that have not been placed yet, by column."""
        self._deferred: dict[int, ast.expr] = {}
        """Those that go with the one cell that tests them."""
        self._subjects = [self._subject(at, column) for at, column in enumerate(table.inputs)]
        self._policy = table.policy
        if table.policy is hit_policies.COUNT and table.dialect.counts_distinct:
            self._policy = hit_policies.COUNT_DISTINCT

    def compile(self) -> Code:
        compiler, rows = self._compiler, self._table.rows
        results = []
        for number, row in enumerate(rows, 1):
            with located(f"row {number}, output"):
                results.append(self._noted(self._result(row.results), number - 1))
        if compiler.optimise and len(rows) >= INDEX_FROM_ROWS:
            code = self._from_hits(self._indexed_hits(results), results)
        else:
            columns = range(len(self._subjects))
            if self._policy is hit_policies.FIRST and compiler.optimise:
                self._defer_inputs(results)
            matches = [self._matches(at, columns) for at in range(len(rows))]
            if self._policy is hit_policies.FIRST:
                matches = [self._with_inputs(*pair) for pair in zip(rows, matches, strict=True)]
                code = compiler.choose(list(zip(matches, results, strict=True)), self._default())
            else:
                hits = [self._hit(*pair) for pair in zip(matches, results, strict=True)]
                code = self._from_hits(self._py("(hits,)", hits=hits), results)
        return compiler.after(list(self._pending.values()), self._guarded(code))

    def _noted(self, result: Code, row: int) -> Code:
        tracer = getattr(self._compiler.surroundings, "tracer", None)
        if tracer is None:
            return result
        note = self._compiler.program.call(tracer.on_row, self._table, row)
        return self._compiler.after([note], result)

    def _subject(self, at: int, column: Input) -> Code:
        with located(column.place):
            code = self._compiler.value(column.expression, self._scope)
        first, later = self._compiler.program.share(code)
        if first is not later:
            self._pending[at] = first.tree
        return later

    def _defer_inputs(self, results: list[Code]) -> None:
        # A null output takes its cause from the inputs before it, so then none may be skipped.
        if any(each.nullable for each in results) or any(o.default for o in self._table.outputs):
            return
        for at in list(self._pending):
            testing = sum(bool(row.cells[at].tests) for row in self._table.rows)
            if testing == 1 and not self._table.inputs[at].allowed.tests:
                self._deferred[at] = self._pending.pop(at)

    def _with_inputs(self, row: Row, matches: ast.expr) -> ast.expr:
        """Rows are tried in order, so an input can wait for the first that tests it."""
        for at, cell in reversed(list(enumerate(row.cells if self._compiler.optimise else ()))):
            if cell.tests and at in self._pending and not self._table.inputs[at].allowed.tests:
                matches = self._compiler.program.starting_with(self._pending.pop(at), matches)
        return matches

    def _guarded(self, code: Code) -> Code:
        if not self._table.dialect.checks_input_values:
            return code
        refusals = []
        for column, subject in zip(self._table.inputs, self._subjects, strict=True):
            if column.allowed.tests:
                allowed = conditions.passes(self._compiler, column.allowed, subject, self._scope)
                is_null = conditions.is_exactly(self._compiler, subject, None)
                refused = self._py("not (a or b)", a=is_null, b=allowed)
                refusals.append((refused, self._compiler.null(Cause.NOT_ALLOWED)))
        return self._compiler.choose(refusals, code)

    def _matches(self, row: int, columns: Iterable[int]) -> ast.expr:
        cells = self._table.rows[row].cells
        checks = []

        def has_call(at: int) -> bool:
            is_deferred = at in self._deferred
            return _has_call(cells[at]) or (
                is_deferred and _has_call(self._table.inputs[at].expression)
            )

        # Plain comparisons go first, since they often spare the calls.
        for at in sorted(columns, key=has_call):
            column, subject = self._table.inputs[at], self._subjects[at]
            scope = self._scope.within({column.variable: subject} if column.variable else {})
            with located(f"row {row + 1}, {column.place}"):
                check = conditions.passes(self._compiler, cells[at], subject, scope)
            if cells[at].tests and at in self._deferred:
                check = self._compiler.program.starting_with(self._deferred[at], check)
            checks.append(check)
        return every(checks)

    def _result(self, results: Sequence[Node | None]) -> Code:
        codes = [self._compiler.value(each or nodes.Literal(None), self._scope) for each in results]
        names = [output.name for output in self._table.outputs]
        return (
            codes[0]
            if len(codes) == 1
            else self._compiler.context(dict(zip(names, codes, strict=True)))
        )

    def _default(self) -> Code:
        defaults = [output.default for output in self._table.outputs]
        if any(defaults):
            return self._result(defaults)
        if self._policy.gives_list:
            return self._compiler.list([])
        if self._table.policy is hit_policies.COUNT:
            return self._compiler.program.constant(0)
        return self._compiler.null(Cause.NO_MATCH)

    def _hit(self, matches: ast.expr, result: Code) -> ast.expr:
        return every([matches, self._py("(result,)", result=result)])

    def _from_hits(self, hits: ast.expr, results: list[Code]) -> Code:
        program, default = self._compiler.program, self._default()
        first, later = program.share(Code(program.call(matching, hits)))
        rank = ranking(self._table, self._compiler) if self._policy.ranks else None
        combined = program.call(self._policy.combine, later, rank)
        tree = self._py("a if hits else b", a=combined, hits=first, b=default)
        if self._policy.picks_one:
            return one_of(tree, [*results, default, program.constant(None)])
        is_list = self._policy.gives_list and default.kind is Kind.LIST
        return Code(tree, Kind.LIST if is_list else None, nullable=not is_list or default.nullable)

    def _indexed_hits(self, results: list[Code]) -> ast.expr:
        """The index narrows the rows, and code settles the cells that it cannot hold."""
        cells = [[self._constants(cell) for cell in row.cells] for row in self._table.rows]
        remaining = [
            self._matches(at, [column for column, cell in enumerate(row) if cell is None])
            for at, row in enumerate(cells)
        ]
        program = self._compiler.program
        settled = all(None not in row for row in cells)
        if settled and all(result.is_constant for result in results):
            hit_of = program.refer(tuple((each.constant,) for each in results).__getitem__, "rows")
        else:
            hits = [self._hit(*pair) for pair in zip(remaining, results, strict=True)]
            row = program.fresh("row")
            hit_of = closure([row], self._by_number(name(row), hits, 0))
        subjects = self._py("(subjects,)", subjects=self._subjects)
        only_first = self._policy is hit_policies.FIRST
        return program.call(index.Index(cells).hits, subjects, hit_of, only_first)

    def _constants(self, cell: nodes.UnaryTests) -> index.Cell | None:
        if cell.negated or not all(map(is_literal, cell.tests)):
            return None
        values = [self._compiler.value(test, Scope()) for test in cell.tests]
        is_indexable = all(each.is_constant and index.holds(each.constant) for each in values)
        return tuple(each.constant for each in values) if is_indexable else None

    def _by_number(self, row: ast.expr, hits: list[ast.expr], start: int) -> ast.expr:
        if len(hits) == 1:
            return hits[0]
        half = len(hits) // 2
        low = self._by_number(row, hits[:half], start)
        high = self._by_number(row, hits[half:], start + half)
        return self._py("a if row < n else b", a=low, b=high, row=row, n=start + half)


def matching(hits: Iterable[Hit | bool]) -> list[Value]:
    return [hit[0] for hit in hits if hit]  # type: ignore[index]


def _has_call(cell: Node) -> bool:
    return any(isinstance(part, nodes.Call) for part in cell.walk())


def is_literal(test: Node) -> bool:
    """Whether it is made of literals alone, so that it means the same in every dialect."""
    match test:
        case nodes.Call(nodes.Name("date" | "time" | "date and time" | "duration"), (argument,)):
            return isinstance(argument, nodes.Literal)
        case nodes.Interval(start, end):
            return is_literal(start) and is_literal(end)
        case nodes.UnaryComparison(_, operand) | nodes.Negative(operand):
            return is_literal(operand)
    return isinstance(test, nodes.Literal)


def ranking(table: Table, compiler: Compiler) -> Rank:
    columns = list(zip(table.outputs, table.declared_values(compiler), strict=True))

    def place(value: Value, declared: list[Value]) -> int:
        return next(
            (at for at, each in enumerate(declared) if satisfies(value, each)), len(declared)
        )

    def rank(hit: Value) -> tuple[int, ...]:
        if len(columns) == 1:
            return (place(hit, columns[0][1]),)
        return tuple(place(hit[output.name], declared) for output, declared in columns)

    return rank
