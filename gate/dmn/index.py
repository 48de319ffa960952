"""Finds the rows of a large table without trying each.

Each column maps a value to the set of rows that accept it, held as the bits of an integer, so
that the rows which all columns accept are one `&` for each column away.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from typing import Any

from gate.feel.comparison import DAYS, identity, order_keys
from gate.feel.values import KINDS, Kind, Range, Value

Cell = tuple[Value, ...]
"""Values and ranges, any of which a subject may satisfy. An empty cell accepts everything."""

_BLOCK_ROWS = 8192
"""Sets of bits grow with the square of the rows, so a longer table is indexed in blocks."""

_COMPOUND = (Kind.LIST, Kind.CONTEXT, Kind.RANGE, Kind.FUNCTION)


def holds(test: Value) -> bool:
    """Whether the index can stand in for this test."""
    if type(test) is not Range:
        return KINDS[type(test)] not in _COMPOUND
    if test.operator:
        return test.operator not in ("=", "!=") and _position(_any_end(test)) is not None
    return order_keys(test.start, test.end) is not None


class Index:
    def __init__(self, rows: Sequence[Sequence[Cell | None]]) -> None:
        """A cell that is None is left for the caller to check."""
        self._blocks = []
        for start in range(0, len(rows), _BLOCK_ROWS):
            block = rows[start : start + _BLOCK_ROWS]
            # The first row takes the highest bit, which `bit_length` finds at once.
            columns = [Column(cells[::-1]).accepting for cells in zip(*block, strict=True)]
            self._blocks.append((start + len(block), (1 << len(block)) - 1, columns))

    def hits(
        self, subjects: Sequence[Value], hit_of: Callable[[int], Any], only_first: bool
    ) -> list[Any]:
        """What `hit_of` gives for each row that may match, in the table's order."""
        found = []
        for end, rows, columns in self._blocks:
            for accepting, subject in zip(columns, subjects, strict=True):
                rows &= accepting(subject)
            while rows:
                length = rows.bit_length()
                if hit := hit_of(end - length):
                    found.append(hit)
                    if only_first:
                        return found
                rows ^= 1 << (length - 1)
        return found


class Column:
    def __init__(self, cells: Sequence[Cell | None]) -> None:
        self._always = sum(1 << bit for bit, cell in enumerate(cells) if not cell)
        self._equal: dict[Hashable, int] = {}
        ranges: dict[Hashable, list[tuple[int, Range]]] = defaultdict(list)
        for bit, cell in enumerate(cells):
            for test in cell or ():
                if type(test) is Range:
                    ranges[_line_of(_any_end(test))].append((bit, test))
                else:
                    key = identity(test)
                    self._equal[key] = self._equal.get(key, self._always) | 1 << bit
        self._lines = {line: _segments(spans, self._always) for line, spans in ranges.items()}

    def accepting(self, subject: Value) -> int:
        kind = KINDS[type(subject)]
        if kind is Kind.STRING or kind is Kind.NUMBER:
            equal, line, position = self._equal.get(subject), self._lines.get(kind), subject
        elif kind in _COMPOUND:
            return self._always
        else:
            equal, line = self._equal.get(identity(subject)), self._lines.get(_line_of(subject))
            position = line and _position(subject)
        if line is None:
            return equal or self._always
        points, segments = line
        at = bisect_left(points, position)
        within = segments[2 * at + (at < len(points) and points[at] == position)]
        return within | equal if equal else within


def _segments(spans: list[tuple[int, Range]], always: int) -> tuple[list[Any], list[int]]:
    """The ranges' ends in order, and the rows that accept each end and each gap around one."""
    ends = (end for _, span in spans for end in (span.start, span.end) if end is not None)
    points = sorted(set(map(_position, ends)))
    slot = {point: 2 * at + 1 for at, point in enumerate(points)}
    count = 2 * len(points) + 1
    changes: list[list[tuple[int, int]]] = [[] for _ in range(count + 1)]
    for bit, span in spans:
        first = 0 if span.start is None else slot[_position(span.start)] + (not span.start_included)
        past = count if span.end is None else slot[_position(span.end)] + span.end_included
        if first < past:
            changes[first].append((bit, 1))
            changes[past].append((bit, -1))
    segments, rows = [], always
    open_ranges: dict[int, int] = defaultdict(int)  # A cell's ranges may overlap.
    for here in changes[:count]:
        for bit, change in here:
            open_ranges[bit] += change
            rows = rows | 1 << bit if open_ranges[bit] else rows & ~(1 << bit)
        segments.append(rows)
    return points, segments


def _any_end(span: Range) -> Value:
    return span.end if span.start is None else span.start


def _position(value: Value) -> Any:
    keys = order_keys(value, value)
    return None if keys is None else keys[0]


def _line_of(value: Value) -> Hashable:
    """Values are ordered against each other when they share this."""
    kind = KINDS[type(value)]
    return Kind.MOMENT if kind in DAYS else kind
