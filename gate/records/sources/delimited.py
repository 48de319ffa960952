"""CSV and its relatives, as people save them. Cells are text, and an empty one is null."""

import csv
import functools
import io
import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import IO, Any

import msgspec

from gate.errors import UsageError
from gate.records.faults import Fault
from gate.records.sources.base import Chunk, Columns, FileSettings, Source, Wanted
from gate.records.sources.layout import LINES_LOOKED_AT, Layout, layout_of
from gate.records.sources.spelling import Speller

Reopen = Callable[[], AbstractContextManager[IO[str]]]
Block = tuple[Sequence[int], Callable[[int], list[str]], dict[int, str]]
"""The line numbers of whole rows, their cells by column, and the text of each broken line."""

MAX_LINES_IN_A_ROW = 100

_BLOCK = 2**16
_LONE_RETURN = re.compile("\r(?!\n)")

csv.field_size_limit(2**26)


def chunks(
    source: Source, settings: FileSettings, file: IO[str], again: Reopen | None, wanted: Wanted
) -> Iterator[Chunk]:
    top = list(itertools.islice(file, LINES_LOOKED_AT))
    if not "".join(top).strip():
        raise UsageError(f"{source.name} is empty, and has not even a header")
    layout = layout_of(source, top, settings, wanted.fields)
    columns = Columns(source.name, layout.header, wanted)

    def from_the_start(indexes: Sequence[int]) -> Iterator[list[str]]:
        assert again
        with again() as same:
            start = list(itertools.islice(same, LINES_LOOKED_AT))[layout.header_line :]
            for block in _blocks(same, "".join(start), layout):
                column = block()[1]
                yield [cell for at in indexes for cell in column(at)]

    speller = Speller(
        source,
        msgspec.structs.replace(settings, separator=layout.separator),
        columns.paths,
        wanted.kinds,
        from_the_start if again else None,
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


def _blocks(file: IO[str], text: str, layout: Layout) -> Iterator[Callable[[], Block]]:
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


def _between_quotes(text: str, layout: Layout) -> list[str] | None:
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


def _split(text: str, parts: list[str], places: range, layout: Layout) -> Block:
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


def _has_oddity(column: Callable[[int], list[str]], layout: Layout) -> bool:
    """A row that is empty, or that repeats the header as joined files do."""
    if layout.header[0] and layout.header[0] in column(0):
        return True
    blank: Iterable[int] = range(len(column(0)))
    for cells in map(column, range(len(layout.header))):
        if all(map(str.strip, cells)):
            return False
        blank = [row for row in blank if not cells[row].strip()]
    return bool(blank)


def _one_by_one(lines: list[str], first: int, layout: Layout, has_ended: bool) -> tuple[int, Block]:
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
            if taken > 2 and all(
                x.count(layout.separator) == width - 1 for x in lines[at : at + taken]
            ):
                layout.doubt(
                    f"lines {first + at} to {first + at + taken - 1} look like rows, but "
                    "quotes make them one"
                )
        else:
            # Only this line, since a stray quote would otherwise swallow the good ones after it.
            broken[first + at], taken, reader = lines[at].rstrip("\r\n"), 1, None
        at += taken
    return at, (places, lambda column: [row[column] for row in rows], broken)
