"""What is wrong with single cells."""

from collections.abc import Iterator

from gate.dmn.analysis.grid import Axis, Grid
from gate.dmn.analysis.inputs import Cell, Reader, passes, unwrapped
from gate.dmn.analysis.samples import KINDS_WITH_SAMPLES, points_of, samples
from gate.dmn.conversion import Converted
from gate.feel import nodes
from gate.feel.comparison import DAYS, greater
from gate.feel.values import Kind, Range, Value, kind_of, to_literal
from gate.quality.scales import listed
from gate.steward.lint.findings import Code, Finding
from gate.steward.lint.rows import label_of


def check_cells(
    name: str, grid: Grid, reader: Reader, result_kind: Kind | None
) -> Iterator[Finding]:
    for axis in grid.axes:
        for column in axis.columns:
            verdicts: dict[int, tuple[Code, str] | None] = {}
            for row, cells in enumerate(grid.cells):
                cell = cells[column]
                if cell and id(cell) not in verdicts:
                    faults = (_fault(test, axis, label_of(grid, column)) for test in cell.tests)
                    verdicts[id(cell)] = next(filter(None, faults), None) or _idle(cell)
                if found := verdicts.get(id(cell)):
                    yield Finding(found[0], name, found[1], row + 1)
    for at, output in enumerate(grid.table.outputs):
        allowed = reader.cell(nodes.UnaryTests(output.values))
        for row, each in enumerate(grid.table.rows):
            kind = result_kind if len(grid.table.outputs) == 1 else None
            if found := _output_fault(each.results[at], reader, allowed, kind):
                yield Finding(found[0], name, found[1], row + 1)


def _differ(a: Kind, b: Kind | None) -> bool:
    return b in KINDS_WITH_SAMPLES and a is not b and not (a in DAYS and b in DAYS)


def _fault(test: Value, axis: Axis, label: str) -> tuple[Code, str] | None:
    domain, points, shown = axis.domain, points_of([test]), to_literal(test)
    if not points:
        return None
    kind = kind_of(points[0])
    if _differ(kind, domain.kind):
        return (
            Code.WRONG_TYPE,
            f'The test {shown} is for a {kind}, but "{label}" is a {domain.kind}.',
        )
    if domain.outcomes:
        if any(passes(value, test) for value in axis.values):
            return None
        gives = listed(value for value in axis.values if value is not None)
        return (
            Code.IMPOSSIBLE_RESULT,
            f'"{label}" never gives {shown}. It gives {gives or "only null"}.',
        )
    if domain.allowed:
        listing = [each for cell in domain.allowed for each in cell.tests]
        candidates = (
            each for each in samples(kind, points + points_of(listing)) if passes(each, test)
        )
        if not any(all(cell.accepts(each) for cell in domain.allowed) for each in candidates):
            return (
                Code.NOT_ALLOWED,
                f'{shown} is outside the values of "{label}": {listed(listing)}.',
            )
    return None


def _idle(cell: Cell) -> tuple[Code, str] | None:
    ranges = [test for test in cell.tests if type(test) is Range]
    for span in ranges:
        if greater(span.start, span.end) and not span.operator:
            return (
                Code.IDLE_TEST,
                f"The range {to_literal(span)} is empty. Put its lower end first.",
            )
        for value in (each for each in cell.tests if each is not None and type(each) is not Range):
            if passes(value, span):
                advice = "A comma separates tests, and a number has a decimal point."
                return (
                    Code.IDLE_TEST,
                    f"{to_literal(value)} is within {to_literal(span)} already. {advice}",
                )
    return None


def _output_fault(
    result: nodes.Node, reader: Reader, allowed: Cell | None, kind: Kind | None
) -> tuple[Code, str] | None:
    written, given = reader.constant(unwrapped(result)), reader.constant(result)
    if written is None or written[0] is None:
        return None
    shown = to_literal(written[0])
    if isinstance(result, Converted):
        kind = reader.type_named(result.type).kind
    is_parsed = given and type(written[0]) is str and kind not in (Kind.NUMBER, Kind.BOOLEAN)
    if _differ(kind_of(written[0]), kind) and not (is_parsed and given != written):
        return (
            Code.WRONG_TYPE,
            f"The result {shown} is a {kind_of(written[0])}, but the output is a {kind}.",
        )
    if allowed and not allowed.accepts((given or written)[0]):
        return (
            Code.NOT_ALLOWED,
            f"The result {shown} is not among the output's values: {listed(allowed.tests)}.",
        )
    return None
