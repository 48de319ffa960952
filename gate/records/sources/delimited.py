"""CSV and its relatives, as people save them. Cells are text, and an empty one is null."""

import csv
import functools
import io
import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from operator import itemgetter
from typing import IO, Any

from gate.errors import UsageError
from gate.records.faults import Fault
from gate.records.sources.base import Chunk, Columns, FileSettings, Source, Wanted, plain_name
from gate.records.sources.spelling import Speller

Reopen = Callable[[], AbstractContextManager[IO[str]]]
Block = tuple[Sequence[int], Callable[[int], list[str]], dict[int, str]]
"""The line numbers of whole rows, their cells by column, and the text of each broken line."""

MAX_LINES_IN_A_ROW = 100

_SEPARATORS = ",;\t|"
_LINES_LOOKED_AT = 50
_BLOCK = 2**16
_LONE_RETURN = re.compile("\r(?!\n)")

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

    def from_the_start(indexes: Sequence[int]) -> Iterator[list[str]]:
        assert again
        with again() as same:
            start = list(itertools.islice(same, _LINES_LOOKED_AT))[layout.header_line :]
            for block in _blocks(same, "".join(start), layout):
                column = block()[1]
                yield [cell for at in indexes for cell in column(at)]

    speller = Speller(
        source, settings, columns.paths, wanted.kinds, from_the_start if again else None
    )
    blocks = _blocks(file, "".join(top[layout.header_line :]), layout)
    for block in itertools.compress(blocks, wanted.turns()):
        places, column, broken = block()
        cells = {at: column(at) for at in columns.paths}
        speller.respell(cells, places)
        nulled = (
            [cell or None for cell in each] if "" in each else each for each in cells.values()
        )
        values: list[Any] = list(
            map(columns.record, zip(*nulled, strict=True) if cells else [()] * len(places))
        )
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
    last = [line for line in lines.values() if line[0] != "#"][-5:]
    is_single = (
        bool(last)
        and all(line[0] == "'" and line.count("'") > 1 for line in last)
        and '"' not in "".join(top)
    )
    # As in "a, b, c". Otherwise a cell's spaces are its own.
    is_spaced = bool(last) and all(
        0 < line.count(f"{separator} ") >= line.count(separator) - 1 for line in last
    )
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


def _blocks(file: IO[str], text: str, layout: _Layout) -> Iterator[Callable[[], Block]]:
    """Each is split when it is called, so that a reader can skip those of other shares."""
    number, has_ended = layout.header_line + 1, False
    while text or not has_ended:
        text += (more := file.read(_BLOCK) + file.readline())
        has_ended = not more
        if parts := _between_quotes(text, layout):
            count = text.count("\n")
            yield functools.partial(_split, text, parts, range(number, number + count), layout)
            number, text = number + count, ""
        else:
            lines = io.StringIO(text, newline="").readlines()
            used, block = _one_by_one(lines, number, layout, has_ended)
            yield functools.partial(tuple, block)  # type: ignore[misc]
            number, text = number + used, "".join(lines[used:])


def _between_quotes(text: str, layout: _Layout) -> list[str] | None:
    """Text outside and inside quotes in turn, if each line is a row and quotes hold whole cells."""
    has_lone_returns = "\r" in text and _LONE_RETURN.search(text)
    if layout.skips_spaces or not text.endswith("\n") or has_lone_returns or "\0" in text:
        return None
    parts = f"\n{text}".split(layout.quote)
    bounds = itertools.repeat((layout.separator, "\n", "\r"))
    opens, closes = (
        map(str.endswith, parts[:-1:2], bounds),
        map(str.startswith, parts[2::2], bounds),
    )
    return parts if all(opens) and all(closes) and "\n" not in "".join(parts[1::2]) else None


def _split(text: str, parts: list[str], places: range, layout: _Layout) -> Block:
    """One split of the whole block is about twice as fast as `csv`."""
    separator, stride = layout.separator, len(layout.header) + 1
    if len(parts) > 1:
        parts[1::2] = layout.quote.join(parts[1::2]).replace(separator, "\0").split(layout.quote)
    bare = "".join(parts).replace("\r", "")
    cells = bare.replace("\n", f"{separator}\n{separator}").split(separator)

    def column(at: int) -> list[str]:
        found = cells[2 + at : -1 : stride]
        joined = "\n".join(found) if len(parts) > 1 else ""
        return joined.replace("\0", separator).split("\n") if "\0" in joined else found

    is_even = len(cells) == len(places) * stride + 3 and set(cells[1::stride]) == {"\n"}
    if is_even and not _has_oddity(column, layout):
        return places, column, {}
    return _one_by_one(io.StringIO(text, newline="").readlines(), places.start, layout, True)[1]


def _has_oddity(column: Callable[[int], list[str]], layout: _Layout) -> bool:
    """A row that is empty, or that repeats the header as joined files do."""
    if layout.header[0] and layout.header[0] in column(0):
        return True
    blank: Iterable[int] = range(len(column(0)))
    for cells in map(column, range(len(layout.header))):
        if all(map(str.strip, cells)):
            return False
        blank = [row for row in blank if not cells[row].strip()]
    return bool(blank)


def _one_by_one(
    lines: list[str], first: int, layout: _Layout, has_ended: bool
) -> tuple[int, Block]:
    """Stops where a row's quotes could close in lines that have not been read."""
    places, rows, broken = [], [], {}
    at, width = 0, len(layout.header)
    end, reader, start = len(lines) - (0 if has_ended else MAX_LINES_IN_A_ROW), None, 0

    def is_within_the_row(line: int) -> bool:
        return line < at + MAX_LINES_IN_A_ROW

    while at < end:
        if reader is None:
            numbers = itertools.takewhile(is_within_the_row, range(at, len(lines)))
            reader, start = layout.reader(map(lines.__getitem__, numbers)), at
        try:
            cells = next(reader)
        except csv.Error:
            cells = None
        taken = start + reader.line_num - at
        if cells is not None and (not "".join(cells).strip() or cells[:width] == layout.header):
            pass
        elif cells and len(cells) >= width and not "".join(cells[width:]).strip():
            places.append(first + at)
            rows.append(cells[:width])
        else:
            # Only this line, since a stray quote would otherwise swallow the good ones after it.
            broken[first + at], taken, reader = lines[at].rstrip("\r\n"), 1, None
        at += taken
    return at, (places, lambda column: [row[column] for row in rows], broken)
