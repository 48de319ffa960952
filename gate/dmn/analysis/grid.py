"""A table as boxes over samples of its inputs, and the questions that can be asked of those.

A cell that is beyond analysis may accept anything. Its row is "uncertain": it can fill a gap, but
it is never said to cover, overlap or contradict another.
"""

import functools
import itertools
import math
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from operator import or_

from gate.dmn import hit_policies, index
from gate.dmn.analysis.boxes import Box, Search, meet, members
from gate.dmn.analysis.inputs import Cell, Domain, Outcomes, Reader
from gate.dmn.analysis.samples import KINDS_WITH_SAMPLES, points_of, samples
from gate.dmn.steps import Step
from gate.dmn.table import Table, ranking
from gate.feel.comparison import identity
from gate.feel.values import Kind, Value, kind_of

_BUDGET = 3_000_000


@dataclass
class Axis:
    """One input, which several columns may test."""

    columns: list[int]
    domain: Domain
    values: list[Value]
    rows: list[int]
    """For each value, the rows that may accept it."""
    expected: int
    """The values that the table should have a row for."""
    origins: list[Value]
    """For a decision's results, each as the decision gave it."""


@dataclass(frozen=True)
class Inversion:
    """With all else equal, the better value fires a row whose result is worse."""

    box: Box
    better: int
    worse: int
    row_for_better: int
    row_for_worse: int


class Grid:
    """Raises TooIntricate where a question has used up the table's budget."""

    def __init__(
        self, table: Table, reader: Reader, outcomes_of: Callable[[Step], Outcomes | None]
    ) -> None:
        self.table, self.count = table, len(table.rows)
        self.cells = [[reader.cell(cell) for cell in row.cells] for row in table.rows]
        self.certain = sum(1 << at for at, row in enumerate(self.cells) if None not in row)
        self.results = [self._result(reader, row.results) for row in table.rows]
        """A value for each output, or None where one is computed."""
        defaults = [output.default for output in table.outputs]
        self.has_default = any(defaults)
        self.default = self._result(reader, defaults) if self.has_default else None
        by_input: dict[str, list[int]] = {}
        for at, column in enumerate(table.inputs):
            by_input.setdefault(column.expression.spelling(), []).append(at)
        self.axes = [
            self._axis(columns, reader.domain(table, table.inputs[columns[0]], outcomes_of))
            for columns in by_input.values()
        ]
        masks = [_transposed(axis.rows, self.count) for axis in self.axes]
        self.boxes: list[Box] = list(zip(*masks, strict=True)) if masks else [()] * self.count
        self.everything: Box = tuple((1 << len(axis.values)) - 1 for axis in self.axes)
        self._volumes = [math.prod(map(int.bit_count, box)) for box in self.boxes]
        self._search = Search(_BUDGET)
        self._touching = functools.cache(self._rows_touching)
        self.before = self._precedence(reader)
        """For each row, those that hide it. None where rows do not hide each other."""

    def result_key(self, row: int) -> Hashable:
        result = self.results[row]
        if result is None:
            return tuple(each.spelling() for each in self.table.rows[row].results), None
        return identity(list(result))

    def overlapping(self, box: Box) -> int:
        rows = (1 << self.count) - 1
        for at, values in enumerate(box):
            rows &= self._touching(at, values)
        return rows

    def outside(self, box: Box, rows: int) -> Iterator[Box]:
        """What these rows leave of the box."""
        meeting = sorted(members(rows & self.overlapping(box)), key=self._volumes.__getitem__)
        return self._search.uncovered(box, [self.boxes[row] for row in reversed(meeting)])

    def is_covered(self, box: Box, rows: int) -> bool:
        return next(self.outside(box, rows), None) is None

    def gaps(self, *, by_certain_rows: bool = False) -> Iterator[Box]:
        expected = tuple(axis.expected for axis in self.axes)
        return self.outside(expected, self.certain if by_certain_rows else (1 << self.count) - 1)

    def example(self, box: Box) -> list[Value]:
        """A value for each axis."""
        pairs = zip(self.axes, box, strict=True)
        return [axis.values[next(members(bits & axis.expected or bits))] for axis, bits in pairs]

    def inversions(
        self, at: int, ranks: Sequence[int | None], result_ranks: Sequence[int | None]
    ) -> Iterator[Inversion]:
        """`ranks` are of the axis's values, and `result_ranks` of the rows and then the default."""
        axis, boxes = self.axes[at], [*self.boxes, self.everything]
        usable = self.certain | 1 << self.count
        by_rank: dict[int, int] = {}
        for row, rank in enumerate(result_ranks):
            if rank is not None and usable >> row & 1:
                by_rank[rank] = by_rank.get(rank, 0) | 1 << row
        ranked = [(rank, value) for value, rank in enumerate(ranks) if rank is not None]
        for (high, better), (low, worse) in itertools.combinations(sorted(ranked), 2):
            for_better, for_worse = (axis.rows[each] | 1 << self.count for each in (better, worse))
            for rank, rows in by_rank.items() if high < low and for_better != for_worse else ():
                rivals = for_worse & sum(each for r, each in by_rank.items() if r < rank)
                for row in members(rows & for_better) if rivals else ():
                    free = (*boxes[row][:at], self.everything[at], *boxes[row][at + 1 :])
                    for rival in members(rivals & (self.overlapping(free) | 1 << self.count)):
                        hiding = self._hiding(row) & for_better | self._hiding(rival) & for_worse
                        if box := self._clear_of(meet(free, boxes[rival]), at, hiding):
                            yield Inversion(box, better, worse, row, rival)

    def _clear_of(self, box: Box, at: int, rows: int) -> Box | None:
        """A part of the box that none of the rows holds, whatever they say on that axis."""
        whole = self.everything[at]
        box = (*box[:at], whole, *box[at + 1 :])
        meeting = (self.boxes[row] for row in members(rows & self.overlapping(box)))
        covers = [(*each[:at], whole, *each[at + 1 :]) for each in meeting]
        return next(self._search.uncovered(box, covers), None)

    def _hiding(self, row: int) -> int:
        """The rows whose match keeps this one from giving the table's result."""
        every = (1 << self.count) - 1
        if row == self.count:
            return every
        if self.before:
            return self.before[row]
        if self.table.policy.name == "ANY":
            return every & ~self.alike[self.result_key(row)]
        return every & ~(1 << row)

    @functools.cached_property
    def alike(self) -> dict[Hashable, int]:
        """The rows, by their result."""
        rows: dict[Hashable, int] = {}
        for row in range(self.count):
            key = self.result_key(row)
            rows[key] = rows.get(key, 0) | 1 << row
        return rows

    def _precedence(self, reader: Reader) -> list[int] | None:
        order = list(range(self.count))
        if self.table.policy.picks_one and self.table.policy.ranks and None not in self.results:
            rank, names = ranking(self.table, reader.compiler), [o.name for o in self.table.outputs]
            hits = [
                r[0] if len(r) == 1 else dict(zip(names, r, strict=True)) for r in self.results if r
            ]
            order.sort(key=lambda row: rank(hits[row]))
        elif self.table.policy is not hit_policies.FIRST:
            return None
        earlier = itertools.accumulate((1 << row for row in order), or_, initial=0)
        return [rows for _, rows in sorted(zip(order, earlier, strict=False))]

    def _rows_touching(self, at: int, values: int) -> int:
        chosen = map("1".__eq__, reversed(f"{values:b}"))
        return functools.reduce(or_, itertools.compress(self.axes[at].rows, chosen), 0)

    @staticmethod
    def _result(reader: Reader, outputs: Sequence[Value]) -> tuple[Value, ...] | None:
        found = [reader.constant(each) if each else (None,) for each in outputs]
        return None if None in found else tuple(each[0] for each in found if each)

    def _axis(self, columns: list[int], domain: Domain) -> Axis:
        cells = [[row[at] for row in self.cells] for at in columns]
        accepting = [_acceptor(each) for each in cells]
        distinct = {id(cell): cell for cell in itertools.chain(*cells, domain.allowed) if cell}
        points = points_of(test for cell in distinct.values() for test in cell.tests)
        axis, met = Axis(columns, domain, [], [], 0, []), set()
        for origin, is_expected in _candidates(domain, points):
            value = domain.convert(origin) if domain.outcomes else origin
            is_allowed = value is None or all(cell.accepts(value) for cell in domain.allowed)
            rows = (1 << self.count) - 1
            for accepts in accepting:
                rows &= accepts(value)
            # A list of allowed values that lacks null makes null the sender's fault, and no gap.
            is_due = is_expected and all(cell.accepts(value) for cell in domain.allowed)
            likeness = rows, is_due, identity(origin) if domain.outcomes else None
            if (is_allowed or not domain.is_enforced) and likeness not in met:
                met.add(likeness)
                axis.expected |= is_due << len(axis.values)
                axis.values.append(value)
                axis.origins.append(origin)
                axis.rows.append(rows)
        return axis


def _candidates(domain: Domain, points: list[Value]) -> Iterator[tuple[Value, bool]]:
    """Each value that the input can have, and whether the table should expect it."""
    if domain.outcomes:
        yield from ((value, True) for value in domain.outcomes.values)
        yield from [(None, False)] * domain.outcomes.may_fail
        return
    own = [domain.kind] if domain.kind in KINDS_WITH_SAMPLES else []
    kinds = own or list(dict.fromkeys(map(kind_of, points)))
    for kind in kinds:
        yield from ((value, True) for value in samples(kind, points, whole=domain.is_whole))
    if not own:
        for kind in [Kind.MOMENT] * (Kind.DATE in kinds):
            yield from ((value, False) for value in samples(kind, points))
        yield ({} if kinds else "other"), not kinds
    if domain.is_nullable:
        yield None, True


def _acceptor(cells: list[Cell | None]) -> Callable[[Value], int]:
    """The index finds most rows at once, and the rest are tried by their distinct cells."""
    rest: dict[int, tuple[Cell, int]] = {}
    indexed: list[index.Cell | None] = []
    for row, cell in enumerate(cells):
        if cell and (cell.negated or not all(map(index.holds, cell.tests))):
            rest[id(cell)] = cell, rest.get(id(cell), (cell, 0))[1] | 1 << row
        indexed.append(cell.tests if cell and id(cell) not in rest else None)
    quick = index.Column(indexed).accepting

    def accepting(value: Value) -> int:
        return quick(value) & ~sum(rows for cell, rows in rest.values() if not cell.accepts(value))

    return accepting


def _transposed(sets: list[int], width: int) -> list[int]:
    """From rows by value to values by row."""
    if not sets or not width:
        return [0] * width
    lines = [f"{bits:0{width}b}" for bits in reversed(sets)]
    return [int("".join(column), 2) for column in zip(*lines, strict=True)][::-1]
