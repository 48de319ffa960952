"""JSON Lines, from a file or standard input."""

import codecs
import contextlib
import sys
from collections.abc import Iterator
from pathlib import Path

from gate.errors import UsageError

_WIDE_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


def read_lines(path: Path) -> Iterator[tuple[int, bytes]]:
    """Each line that is not blank, with its number. `-` is standard input."""
    try:
        with (
            contextlib.nullcontext(sys.stdin.buffer)
            if str(path) == "-"
            else path.open("rb") as file
        ):
            for number, line in enumerate(file, 1):
                if number == 1:
                    line = _first(line, path)
                if line and not line.isspace():
                    yield number, line
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}") from None


def _first(line: bytes, path: Path) -> bytes:
    if line.startswith(_WIDE_MARKS):
        raise UsageError(f"{path} is UTF-16 text; save it as UTF-8")
    line = line.removeprefix(codecs.BOM_UTF8)
    if b"}\r{" in line:
        raise UsageError(f"{path} ends its lines with CR alone; save it with LF or CRLF")
    return line
