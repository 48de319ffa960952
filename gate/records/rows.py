"""The named columns of a small file, as a reference table needs them."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from gate.errors import RulesError, UsageError, hint
from gate.feel.values import Kind, from_python
from gate.records.faults import Fault
from gate.records.json import decode_object
from gate.records.sources import FileSettings, FileSource, Wanted


def read_rows(
    path: Path, columns: Mapping[str, Kind], settings: FileSettings
) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each row's place and its fields. The cells of a CSV file are trimmed."""
    source, present = FileSource(path, FileSettings(), settings), set[str]()
    try:
        for chunk in source.chunks(Wanted(list(columns), columns, takes_all=False)):
            for place, value in zip(chunk.places, chunk.values, strict=True):
                row = decode_object(value) if isinstance(value, bytes) else value
                if isinstance(row, Fault):
                    raise RulesError(f"{path}, {source.unit} {place}: {row.explanation}")
                if source.is_text:
                    row = {name: (cell and cell.strip()) or None for name, cell in row.items()}
                present.update(row)
                yield f"{source.unit} {place}", row if source.is_text else from_python(row)
    except UsageError as error:
        raise RulesError(str(error)) from None
    for column in columns if present else ():
        if column not in present:
            raise RulesError(f'{path}: no row has "{column}"{hint(column, sorted(present))}')
