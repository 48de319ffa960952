"""The named columns of a CSV or JSON file."""

import csv
import itertools
from collections.abc import Iterator, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any

import msgspec

from gate.errors import RulesError, hint
from gate.records.json import DECODE_ERRORS

Rows = Iterator[tuple[str, dict[str, Any]]]

_SEPARATORS = ",;\t|"
_LINES_ABOVE_HEADER = 20


def read_rows(path: Path, columns: Sequence[str]) -> Rows:
    """Each row's place and its fields. CSV gives text, and None for an empty cell."""
    try:
        yield from (_json_rows if path.suffix.lower() in (".json", ".jsonl") else _csv_rows)(
            path, columns
        )
    except OSError as error:
        raise RulesError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise RulesError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except csv.Error as error:
        raise RulesError(f"{path}: a cell's quotes do not close where it ends ({error})") from None
    except DECODE_ERRORS as error:
        raise RulesError(f"{path}: {error}") from None


def _json_rows(path: Path, columns: Sequence[str]) -> Rows:
    text = path.read_text("utf-8-sig")
    if text.lstrip().startswith("["):
        rows = msgspec.json.Decoder(list[dict[str, Any]], float_hook=Decimal).decode(text)
    else:
        rows = msgspec.json.Decoder(dict[str, Any], float_hook=Decimal).decode_lines(text)
    present = {name for row in rows for name in row}
    for column in columns if rows else ():
        if column not in present:
            raise RulesError(f'{path}: no row has "{column}"{hint(column, sorted(present))}')
    return ((f"row {number}", row) for number, row in enumerate(rows, 1))


def _csv_rows(path: Path, columns: Sequence[str]) -> Rows:
    with path.open(encoding="utf-8-sig", newline="") as file:
        top = list(itertools.islice(file, _LINES_ABOVE_HEADER))
        line, separator, header = _header(top, columns)
        if missing := [column for column in columns if _plain(column) not in header]:
            raise RulesError(
                f'{path}: there is no column "{missing[0]}"{hint(missing[0], filter(None, header))}'
            )
        if repeated := [column for column in columns if header.count(_plain(column)) > 1]:
            raise RulesError(f'{path}: two columns are called "{repeated[0]}"; remove one')
        places = [header.index(_plain(column)) for column in columns]
        reader = csv.reader(
            itertools.chain(top[line:], file),
            delimiter=separator,
            skipinitialspace=separator != "\t",
            strict=True,
        )
        for cells in reader:
            cells = [cell.strip() for cell in cells]
            if any(cells[len(header) :]):
                raise RulesError(
                    f"{path}, line {line + reader.line_num}: it has more cells than the header"
                )
            if any(cells):
                cells += [""] * (len(header) - len(cells))
                fields = {
                    column: cells[at] or None for column, at in zip(columns, places, strict=True)
                }
                yield f"line {line + reader.line_num}", fields


def _header(top: list[str], columns: Sequence[str]) -> tuple[int, str, list[str]]:
    """The header is the first line that names the most wanted columns, with any separator."""
    wanted = set(map(_plain, columns))
    candidates = (
        (
            number,
            separator,
            list(
                map(
                    _plain, next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
                )
            ),
        )
        for number, line in enumerate(top, 1)
        for separator in _SEPARATORS
    )
    return max(candidates, key=lambda each: len(wanted.intersection(each[2])), default=(0, ",", []))


def _plain(name: str) -> str:
    return "_".join(name.casefold().split())
