"""What is wrong with a table's rows, taken together."""

import itertools
from collections.abc import Collection, Iterator

from gate.dmn.analysis.boxes import Box, TooIntricate, meet, members
from gate.dmn.analysis.grid import Grid
from gate.dmn.analysis.inputs import Outcomes
from gate.feel.comparison import identity
from gate.feel.values import Value, to_literal
from gate.steward.lint.findings import Code, Finding

_GAPS_SHOWN = 3
_AGGREGATES_TO_NULL = ("COLLECT SUM", "COLLECT MIN", "COLLECT MAX")


def label_of(grid: Grid, column: int) -> str:
    return grid.table.inputs[column].label


def example_of(grid: Grid, box: Box) -> dict[str, Value]:
    labels = (label_of(grid, axis.columns[0]) for axis in grid.axes)
    return dict(zip(labels, grid.example(box), strict=True))


def spelled(example: dict[str, Value]) -> str:
    shown = (f"{name} is {to_literal(value)}" for name, value in example.items())
    return " and ".join(shown).replace("\0", "\\u0000") or "any record comes"


def rows_named(rows: int) -> str:
    numbers = [str(row + 1) for row in itertools.islice(members(rows), 6)]
    more = rows.bit_count() - len(numbers)
    return f"row{'s' * (len(numbers) > 1)} {', '.join(numbers)}" + f" and {more} more" * (more > 0)


class RowCheck:
    def __init__(self, name: str, grid: Grid, reached: Collection[int]) -> None:
        """`reached` are the rows that the pack's examples fire, which settles that they can."""
        self._name, self._grid, self._reached = name, grid, reached
        self._policy = grid.table.policy
        self.dead = 0
        self._open: list[str] = []
        self.findings: list[Finding] = []
        try:
            for check in (self._dead_rows, self._overlaps, self._gaps, self._mergeable):
                self.findings += check()
            self.findings += self._unanalysed()
            self._is_decided = True
        except TooIntricate:
            self._is_decided = False
            message = "The rows overlap in too many ways to search them all, so more may be wrong."
            self.findings.append(Finding(Code.NOT_ANALYSED, name, message))

    def outcomes(self) -> Outcomes | None:
        """None unless every result is written out."""
        grid = self._grid
        if not self._policy.picks_one or len(grid.table.outputs) > 1:
            return None
        results = [result for row, result in enumerate(grid.results) if not self.dead >> row & 1]
        try:
            is_total = self._is_decided and grid.is_covered(grid.everything, grid.certain)
        except TooIntricate:
            is_total = False
        results += [grid.default] * (grid.has_default and not is_total)
        if None in results:
            return None
        values = {identity(result[0]): result[0] for result in results if result}
        may_clash = not grid.before and any(
            grid.overlapping(box).bit_count() > 1 for box in grid.boxes
        )
        is_guarded = any(axis.domain.is_enforced for axis in grid.axes)
        may_fail = may_clash or is_guarded or not (is_total or grid.has_default)
        return Outcomes(list(values.values()), may_fail)

    def _finding(
        self, code: Code, row: int | None, message: str, box: Box | None = None
    ) -> Finding:
        example = None if box is None else example_of(self._grid, box)
        text = message.replace("{example}", spelled(example or {}))
        return Finding(code, self._name, text, None if row is None else row + 1, example)

    def _dead_rows(self) -> Iterator[Finding]:
        grid, first_with = self._grid, dict[object, int]()
        for row, box in enumerate(grid.boxes):
            is_certain = grid.certain >> row & 1
            twin = first_with.setdefault((box, grid.result_key(row)), row) if is_certain else row
            hiding = grid.before[row] & grid.overlapping(box) if grid.before else 0
            if not all(box):
                self.dead |= 1 << row
                column = label_of(grid, grid.axes[box.index(0)].columns[0])
                message = (
                    f'The row never fires: no value of "{column}" matches it. Mend or remove it.'
                )
                yield self._finding(Code.NEVER_FIRES, row, message)
            elif twin != row and self._policy.picks_one:
                self.dead |= bool(grid.before) << row
                message = (
                    f"The row repeats row {twin + 1}{', so it never fires' * bool(grid.before)}. "
                    "Remove it."
                )
                yield self._finding(Code.DUPLICATE, row, message)
            elif hiding & grid.certain and grid.is_covered(box, hiding & grid.certain):
                self.dead |= 1 << row
                yield self._finding(Code.NEVER_FIRES, row, self._hidden(hiding & grid.certain), box)
            elif row not in self._reached and (
                not is_certain or (hiding & ~grid.certain and grid.is_covered(box, hiding))
            ):
                self._open.append(f"whether row {row + 1} can fire")

    def _hidden(self, hiding: int) -> str:
        grid, live = self._grid, hiding & ~self.dead or hiding
        message = (
            f"The row never fires: all that it matches goes to {rows_named(live)}, as when "
            "{example}."
        )
        for cell in (cell for row in members(live) for cell in grid.cells[row] if cell):
            operators = {getattr(test, "operator", None) or " " for test in cell.tests}
            if not cell.negated and {"<", ">"} <= {each[0] for each in operators}:
                return f'{message} A comma means "or"; for "and", write a range such as [1..5).'
        return f"{message} Move it up, or remove it."

    def _overlaps(self) -> Iterator[Finding]:
        grid = self._grid
        if self._policy.name not in ("UNIQUE", "ANY"):
            return
        for row, box in enumerate(grid.boxes):
            earlier = grid.overlapping(box) & ((1 << row) - 1)
            alike = grid.alike[grid.result_key(row)]
            clashing = earlier if self._policy.name == "UNIQUE" else earlier & ~alike
            is_computed = self._policy.name == "ANY" and None in grid.results
            sure = clashing & grid.certain if grid.certain >> row & 1 and not is_computed else 0
            if clashing & ~sure:
                self._open.append(f"whether row {row + 1} overlaps {rows_named(clashing & ~sure)}")
            distinct = sum(
                1 << other for other in members(sure & alike) if grid.boxes[other] != box
            )
            for code, rows, how in (
                (Code.CONFLICT, sure & ~alike, ", with another result"),
                (Code.OVERLAP, distinct, ""),
            ):
                if rows:
                    message = (
                        f"The row overlaps {rows_named(rows)}{how}, so the table gives null when "
                        "{example}. Narrow one of them."
                    )
                    yield self._finding(
                        code, row, message, meet(box, grid.boxes[next(members(rows))])
                    )

    def _gaps(self) -> Iterator[Finding]:
        grid = self._grid
        if grid.has_default or not (
            self._policy.picks_one or self._policy.name in _AGGREGATES_TO_NULL
        ):
            return
        gaps = list(itertools.islice(grid.gaps(), _GAPS_SHOWN))
        for gap in sorted(gaps, key=lambda box: grid.example(box).count(None)):
            message = (
                "No row matches when {example}, so the table gives null. Add a row, or a default."
            )
            yield self._finding(Code.GAP, None, message, gap)
        has_uncertain = grid.certain.bit_count() < grid.count
        if not gaps and has_uncertain and next(grid.gaps(by_certain_rows=True), None) is not None:
            self._open.insert(0, "whether every input has a row")

    def _mergeable(self) -> Iterator[Finding]:
        grid = self._grid
        last_like: dict[object, int] = {}
        for row in members(grid.certain & ~self.dead) if self._policy.picks_one else ():
            box, result = grid.boxes[row], grid.result_key(row)
            # Merged, the row moves up, past these.
            passed = grid.overlapping(box) & ~grid.alike[result] & ((1 << row) - 1)
            found = None
            for at, axis in enumerate(grid.axes):
                likeness = result, at, box[:at], box[at + 1 :]
                other, last_like[likeness] = last_like.get(likeness), row
                if other is None or grid.boxes[other] == box or len(axis.columns) > 1:
                    continue
                cells = [grid.cells[each][axis.columns[0]] for each in (other, row)]
                can_be_listed = all(cell and cell.tests and not cell.negated for cell in cells)
                if can_be_listed and not (grid.before and passed >> other):
                    found = other, label_of(grid, axis.columns[0])
            if found:
                message = (
                    f'The row differs from row {found[0] + 1} only in "{found[1]}". One row could '
                    "list both tests."
                )
                yield self._finding(Code.MERGEABLE, row, message)

    def _unanalysed(self) -> Iterator[Finding]:
        grid = self._grid
        opaque = [(row, cells.index(None)) for row, cells in enumerate(grid.cells) if None in cells]
        if self._open and opaque:
            (row, column), more = opaque[0], len(opaque) - 1
            others = f", as are cells in {more} more row{'s' * (more > 1)}" * bool(more)
            message = (
                f'The cell for "{label_of(grid, column)}" is beyond analysis{others}, so '
                "nothing is "
                f"claimed about {', or '.join(self._open[:3])}."
            )
            yield self._finding(Code.NOT_ANALYSED, row, message)
