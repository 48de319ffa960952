"""How a CSV file separates and quotes its cells, and which of its lines is the header."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from gate.errors import UsageError
from gate.records.sources.base import FileSettings, Source, plain_name

LINES_LOOKED_AT = 50

_SEPARATORS = ",;\t|"
_MOST_DOUBTS = 5
_IS_DATA = re.compile(r"\s*[-+]?\d[\d\s.,:/TZ+-]*").fullmatch


@dataclass(frozen=True)
class Layout:
    source: Source
    separator: str
    quote: str
    skips_spaces: bool
    header_line: int = 0
    """The header's last."""
    header: Sequence[str] = ()

    def reader(self, lines: Any) -> Any:
        style = {"delimiter": self.separator, "quotechar": self.quote}
        return csv.reader(lines, skipinitialspace=self.skips_spaces, strict=True, **style)  # type: ignore[arg-type]

    def doubt(self, message: str) -> None:
        notes, note = self.source.notes, f"{self.source.name}: {message}"
        if len(notes) < _MOST_DOUBTS and note not in notes:
            notes.append(note)


class _Row(NamedTuple):
    last_line: int
    cells: list[str]
    is_marked: bool
    """Whether it starts with #."""

    @property
    def has_data(self) -> bool:
        return any(map(_IS_DATA, self.cells))


def layout_of(
    source: Source, top: list[str], settings: FileSettings, fields: Sequence[str]
) -> Layout:
    given = {"tab": "\t", "\\t": "\t"}.get(settings.separator or "", settings.separator)
    if given and (len(given) > 1 or given in '"\r\n'):
        raise UsageError('--separator takes one character, or "tab"')
    separators = given or ("\t" if settings.format == "tsv" else _SEPARATORS)
    candidates = (_with_header(_style(source, top, each), top, set(fields)) for each in separators)
    layout = max(candidates, key=lambda each: each[0])[1]
    if not layout.header:
        raise UsageError(f"{source.name}: no header in the first {LINES_LOOKED_AT} lines")
    if all(map(_IS_DATA, layout.header)):
        layout.doubt(f"line {layout.header_line} is taken for the header, though it has no names")
    return layout


def _style(source: Source, top: list[str], separator: str) -> Layout:
    last = [line for line in top if line.strip(f"{separator} \r\n") and line[0] != "#"][-5:] or [
        " "
    ]
    is_single = '"' not in "".join(top) and all(
        line[0] == "'" and line.count("'") > 1 for line in last
    )
    # As in "a, b, c". Otherwise a cell's spaces are its own.
    is_spaced = all(0 < line.count(f"{separator} ") >= line.count(separator) - 1 for line in last)
    return Layout(
        source, separator, "'" if is_single else '"', is_spaced and separator not in "\t "
    )


def _rows(style: Layout, lines: list[str]) -> Iterator[_Row]:
    at = 0
    while at < len(lines):
        reader, is_marked = style.reader(lines[at:]), lines[at].startswith("#")
        try:
            cells, at = next(reader), at + reader.line_num
        except csv.Error:
            cells, at = [lines[at]], at + 1
        if "".join(cells).strip():
            yield _Row(at, cells, is_marked)


def _with_header(style: Layout, top: list[str], fields: set[str]) -> tuple[tuple[int, ...], Layout]:
    """The best header in this style, and how well the lines bear it out."""
    rows, plain_fields = list(_rows(style, top)), set(map(plain_name, fields))
    if not rows:
        return (), style
    ((width, agreeing),) = Counter(len(row.cells) for row in reversed(rows)).most_common(1)
    first_data = next(
        (at for at, row in enumerate(rows) if row.has_data and len(row.cells) == width), len(rows)
    )

    def merit(at: int) -> tuple[int, ...]:
        cells = rows[at].cells
        names = {name.strip() for cell in cells for name in (cell, cell.partition(".")[0])}
        filled = 1 + sum(bool(cell.strip()) for cell in cells[1:])  # An index column has no name.
        is_remark = rows[at].is_marked and (at + 1 < first_data or len(cells) != width)
        is_whole = len(cells) >= width - 1 and filled > width / 2 and not is_remark
        named = len(plain_fields & set(map(plain_name, names))), len(fields & names)
        return *named, is_whole, min(filled, width) * (at < first_data), -at

    best = max(range(len(rows)), key=merit)
    header = rows[best].cells
    while len(header) > width and not header[-1].strip():
        header.pop()
    score = merit(best)[0], len(header) == width > 1, width > 1 and agreeing, -best, width
    return score, replace(style, header_line=rows[best].last_line, header=header)
