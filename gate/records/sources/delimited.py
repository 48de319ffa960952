"""CSV and its relatives, as people save them. Cells are text, and an empty one is null."""

import csv
import itertools
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from operator import itemgetter
from typing import IO, Any

from gate.errors import UsageError
from gate.records.faults import Fault
from gate.records.sources.base import Chunk, Columns, FileSettings, Source, Wanted, plain_name
from gate.records.sources.spelling import Speller

Reopen = Callable[[], AbstractContextManager[IO[str]]]
Block = tuple[Sequence[int], list[list[str]], dict[int, str]]
"""Whole rows with their line numbers, and the text of each broken line."""

MAX_LINES_IN_A_ROW = 100

_SEPARATORS = ",;\t|"
_LINES_LOOKED_AT = 50
_BLOCK = 2**18

csv.field_size_limit(2**26)


@dataclass(frozen=True)
class _Layout:
    separator: str
    quote: str
    skips_spaces: bool
    header_line: int = 0
    header: Sequence[str] = ()

    def reader(self, lines: Any) -> Any:
        style = {"delimiter": self.separator, "quotechar": self.quote}
        return csv.reader(lines, skipinitialspace=self.skips_spaces, strict=True, **style)  # type: ignore[arg-type]

    def cells(self, line: str) -> list[str]:
        try:
            return next(self.reader([line]), [])
        except csv.Error:
            return []


def chunks(
    source: Source, settings: FileSettings, file: IO[str], again: Reopen | None, wanted: Wanted
) -> Iterator[Chunk]:
    top = list(itertools.islice(file, _LINES_LOOKED_AT))
    if not "".join(top).strip():
        raise UsageError(f"{source.name} is empty, and has not even a header")
    layout = _layout_of(source.name, top, settings, wanted.fields)
    columns = Columns(source.name, layout.header, wanted)

    def rest_of_column(at: int) -> Iterator[Sequence[str]]:
        if again:
            with again() as same:
                start = list(itertools.islice(same, _LINES_LOOKED_AT))[layout.header_line :]
                yield from (
                    [row[at] for row in rows] for _, rows, _ in _blocks(same, start, layout)
                )

    speller = Speller(source, settings, columns.paths, wanted.kinds, rest_of_column)
    for places, rows, broken in _blocks(file, top[layout.header_line :], layout):
        cells = {at: list(map(itemgetter(at), rows)) for at in columns.paths}
        speller.respell(cells, places)
        nulled = (
            [cell or None for cell in each] if "" in each else each for each in cells.values()
        )
        values: list[Any] = list(map(columns.record, zip(*nulled, strict=True) if cells else rows))
        if broken:
            by_place = dict(zip(places, values, strict=True)) | dict.fromkeys(
                broken, Fault.BROKEN_ROW
            )
            places = sorted(by_place)
            values = [by_place[place] for place in places]
        if values:
            yield Chunk(places, values, broken)


def _layout_of(name: str, top: list[str], settings: FileSettings, fields: Sequence[str]) -> _Layout:
    given = {"tab": "\t", "\\t": "\t"}.get(settings.separator or "", settings.separator)
    if given and (len(given) > 1 or given in '"\r\n'):
        raise UsageError('--separator takes one character, or "tab"')
    separators = given or ("\t" if settings.format == "tsv" else _SEPARATORS)
    names = set(map(plain_name, fields))
    candidates = (_with_header(top, separator, names) for separator in separators)
    layout = max(candidates, key=itemgetter(0))[1]
    if not layout.header:
        raise UsageError(f"{name}: no header in the first {_LINES_LOOKED_AT} lines")
    return layout


def _with_header(top: list[str], separator: str, names: set[str]) -> tuple[Any, _Layout]:
    """The best header under this separator, and how well the lines bear it out."""
    lines = {number: line for number, line in enumerate(top, 1) if line.strip(f"{separator} \r\n")}
    last = list(lines.values())[-5:]
    is_single = all(line[0] == "'" and line.count("'") > 1 for line in last) and '"' not in "".join(
        top
    )
    # As in "a, b, c". Otherwise a cell's spaces are its own.
    is_spaced = all(0 < line.count(f"{separator} ") >= line.count(separator) - 1 for line in last)
    style = _Layout(separator, "'" if is_single else '"', is_spaced and separator not in "\t ")
    rows = {number: style.cells(line) for number, line in lines.items()}
    width, agreeing = (
        Counter(map(len, reversed(rows.values()))).most_common(1)[0] if rows else (0, 0)
    )

    def merit(number: int) -> tuple[int, bool, int]:
        filled = [plain_name(cell) for cell in rows[number] if cell.strip()]
        is_whole = len(rows[number]) >= width - 1 and len(filled) > width / 2
        # A remark can have as many cells as the header, but the line after it has no numbers.
        after = next((cells for at, cells in rows.items() if at > number), ["0"])
        is_followed_by_names = not any(cell.lstrip(" -")[:1].isdigit() for cell in after)
        is_remark = lines[number][0] == "#" and (is_followed_by_names or len(rows[number]) != width)
        named = len(
            names.intersection(name for cell in filled for name in (cell, cell.split(".")[0]))
        )
        return named, is_whole and not is_remark, -number

    best = max(rows, key=merit, default=0)
    header = rows.get(best, [])
    while len(header) > width and not header[-1].strip():
        header.pop()
    score = (
        merit(best)[0] if best else 0,
        len(header) == width > 1,
        width > 1 and agreeing,
        -best,
        width,
    )
    return score, _Layout(separator, style.quote, style.skips_spaces, best, header)


def _blocks(file: IO[str], lines: list[str], layout: _Layout) -> Iterator[Block]:
    number, width, has_ended = layout.header_line + 1, len(layout.header), False
    block: Block
    while lines or not has_ended:
        lines += (more := file.readlines(_BLOCK))
        has_ended = not more
        try:
            rows = list(layout.reader(lines))
        except csv.Error:
            rows = []
        if (
            len(rows) == len(lines)
            and set(map(len, rows)) == {width}
            and not _has_oddity(rows, layout)
        ):
            used, block = len(lines), (range(number, number + len(lines)), rows, {})
        else:
            used, block = _one_by_one(lines, number, layout, has_ended)
        yield block
        number, lines = number + used, lines[used:]


def _has_oddity(rows: list[list[str]], layout: _Layout) -> bool:
    """A row that is empty, or that repeats the header as joined files do."""
    firsts = set(map(itemgetter(0), rows))
    may_be_empty = any(map(str.isspace, firsts)) or "" in firsts
    return layout.header[0] in firsts or (
        may_be_empty and not all(map(str.strip, map("".join, rows)))
    )


def _one_by_one(
    lines: list[str], first: int, layout: _Layout, has_ended: bool
) -> tuple[int, Block]:
    """Stops where a row's quotes could close in lines that have not been read."""
    places, rows, broken = [], [], {}
    at, width = 0, len(layout.header)
    while at < len(lines) - (0 if has_ended else MAX_LINES_IN_A_ROW):
        reader = layout.reader(lines[at : at + MAX_LINES_IN_A_ROW])
        try:
            cells = next(reader)
        except csv.Error:
            cells = None
        taken = reader.line_num
        if cells is not None and (not "".join(cells).strip() or cells[:width] == layout.header):
            pass
        elif cells and len(cells) >= width and not "".join(cells[width:]).strip():
            places.append(first + at)
            rows.append(cells[:width])
        else:
            # Only this line, since a stray quote would otherwise swallow the good ones after it.
            broken[first + at], taken = lines[at].rstrip("\r\n"), 1
        at += taken
    return at, (places, rows, broken)
