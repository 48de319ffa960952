"""JSON Lines, a JSON array, or one document after another, each in constant memory."""

import codecs
import io
import json
import re
from collections.abc import Iterator
from typing import IO, Any

from gate.errors import UsageError
from gate.records.sources.base import CHUNK_ROWS, Chunk

MAX_RECORD_BYTES = 64 * 2**20

_BLOCK = 2**18
_BETWEEN = re.compile(r"[\s,]*").match
# Only the ends of values are wanted here, so numbers are left as they are.
_SCAN = json.JSONDecoder(parse_float=len, parse_int=len).raw_decode


def is_in_lines(start: str, arrays_are_records: bool, is_named_so: bool) -> bool:
    """From the first part of the text. A first line may be broken, and the rest be lines."""
    first, *others = [line for line in start.splitlines() if line.strip()] or [""]
    if is_named_so and any(line.startswith("{") and line.rstrip().endswith("}") for line in others):
        return True
    if first.strip() in ("{", "[", "[{") or (others and others[0][:1].isspace()):
        return is_named_so and first.rstrip().endswith("}")
    if first.startswith("["):
        return arrays_are_records != first.startswith("[[") or (is_named_so and bool(others))
    return True


def lines(name: str, file: IO[Any], turns: Iterator[bool]) -> Iterator[Chunk]:
    number = 1
    while block := getattr(file, "read1", file.read)(_BLOCK):
        block += (rest := block[:0] if block[-1:] == b"\n" else file.readline(MAX_RECORD_BYTES))
        if len(rest) == MAX_RECORD_BYTES:
            raise UsageError(f"{name}: a line has over {MAX_RECORD_BYTES >> 20} MiB")
        if isinstance(block, str):
            block = block.encode()
        if number == 1:
            block = block.removeprefix(codecs.BOM_UTF8)
        end = b"\n" if b"\n" in block else b"\r"
        if not next(turns):
            number += block.count(end)
            continue
        values = io.BytesIO(block).readlines() if end == b"\n" else block.split(end)
        if not values[-1]:
            values.pop()
        chunk = Chunk(range(number, number + len(values)), values)
        number += len(values)
        if not all(values) or any(map(bytes.isspace, values)):
            kept = [pair for pair in zip(chunk.places, values, strict=True) if pair[1].strip()]
            chunk = Chunk([place for place, _ in kept], [value for _, value in kept])
        if chunk.values:
            yield chunk


def documents(name: str, file: IO[str], arrays_are_records: bool) -> Iterator[Chunk]:
    places: list[int] = []
    values: list[bytes] = []
    size = 0
    for line, text in _values(name, file, arrays_are_records):
        places.append(line)
        values.append(text.encode())
        if len(values) >= CHUNK_ROWS or (size := size + len(text)) > 4 * _BLOCK:
            yield Chunk(places, values)
            places, values, size = [], [], 0
    if values:
        yield Chunk(places, values)


def _values(name: str, file: IO[str], arrays_are_records: bool) -> Iterator[tuple[int, str]]:
    text, at, line, is_within, has_ended = "", 0, 1, False, False
    while True:
        start = _BETWEEN(text, at).end()  # type: ignore[union-attr]
        line, at = line + text.count("\n", at, start), start
        mark = text[at : at + 1]
        if not has_ended and len(text) - at < _BLOCK:
            more = file.read(_BLOCK * 2)
            text, at, has_ended = text[at:] + more, 0, not more
        elif not mark:
            if is_within:
                raise UsageError(f"{name}, line {line}: the array does not close; is it cut short?")
            return
        elif mark == "]" and is_within:
            at, is_within = at + 1, False
        elif mark == "[" and not is_within and _holds_records(text, at, arrays_are_records):
            at, is_within = at + 1, True
        else:
            try:
                end = _SCAN(text, at)[1]
            except (ValueError, RecursionError) as error:
                if not has_ended and len(text) < MAX_RECORD_BYTES and _may_go_on(error, text):
                    more = file.read(len(text))
                    text, at, has_ended = text[at:] + more, 0, not more
                    continue
                line += text.count("\n", at, getattr(error, "pos", at))
                cause = getattr(error, "msg", "it nests too deeply")
                raise UsageError(
                    f"{name}, line {line}: not valid JSON ({cause}), so the records after it "
                    "cannot be found; in JSON Lines, a broken line spoils only itself"
                ) from None
            yield line, text[at:end]
            line, at = line + text.count("\n", at, end), end


def _holds_records(text: str, at: int, arrays_are_records: bool) -> bool:
    return not arrays_are_records or text[at + 1 : at + 200].lstrip().startswith("[")


def _may_go_on(error: Exception, text: str) -> bool:
    """Whether the value may only be longer than what has been read."""
    return isinstance(error, json.JSONDecodeError) and (
        error.pos > len(text) - 20 or error.msg.startswith("Unterminated")
    )
