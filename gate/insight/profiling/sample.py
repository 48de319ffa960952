"""A source as a table of text on disk, with a column for each field, nested ones too.

Columns are numbered, so that no field's name is ever a part of a query.
"""

import contextlib
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path
from typing import IO, Any

import msgspec

from gate.errors import UsageError, hint
from gate.feel.values import Value, from_python, to_text
from gate.records import duck
from gate.records.faults import Fault
from gate.records.sources import Source, Wanted
from gate.records.wire import Schemas, Wire

MAX_FIELDS = 500
EACH = "[]"
"""In a path, stands for each item of a list."""

_MAX_DEPTH = 20
_BROKEN_NAMED = 5
_encode = msgspec.json.Encoder().encode


@dataclass
class Field:
    path: tuple[str, ...]
    number: int
    native: Counter[type] = field(default_factory=Counter)
    """How often the source itself gave a number, a boolean or a list."""

    @property
    def name(self) -> str:
        return ".".join(self.path).replace(f".{EACH}", EACH)

    @property
    def is_repeated(self) -> bool:
        return EACH in self.path

    @property
    def column(self) -> str:
        return f"c{self.number}"


@contextlib.contextmanager
def workspace() -> Iterator[tuple[duck.Database, Path]]:
    with (
        tempfile.TemporaryDirectory(prefix="gate-profile-") as folder,
        duck.connect(Path(folder, "profile.db"), memory_limit="1GB") as database,
    ):
        yield database, Path(folder)


class Sample:
    """Its table has `n`, `part` and `place`, and each field that is not within a list."""

    def __init__(
        self, space: tuple[duck.Database, Path], table: str, source: Source, schemas: Schemas | None
    ) -> None:
        self.database, self.table, self.source, self.rows = space[0], table, source, 0
        self.unreadable = 0
        self._fields: dict[tuple[str, ...], Field] = {}
        self._longest, self._items = 0, Counter[tuple[str, ...]]()
        rows_file, items_file = space[1] / f"{table}.rows", space[1] / f"{table}.items"
        with rows_file.open("wb") as rows, items_file.open("wb") as items:
            self._spool(Wire(None, schemas).decode, rows, items)
        if not self.rows:
            raise UsageError(
                "\n".join([f"{source.name} has no record that can be read", *source.notes])
            )
        self.fields = list(self._fields.values())
        self.columns = [each for each in self.fields if not each.is_repeated]
        cells = "".join(f", r[{each.number + 4}] AS {each.column}" for each in self.columns)
        self._load(
            table, f"r[1]::BIGINT AS n, r[2]::INT AS part, r[3]::BIGINT AS place{cells}", rows_file
        )
        self._load(f"{table}_items", "r[1]::INT AS number, r[2] AS value", items_file)

    def ask(self, query: str, *parameters: object) -> list[tuple[Any, ...]]:
        return self.database.execute(query, parameters).fetchall()

    def values_of(self, each: Field) -> str:
        """A query with the one column `value`."""
        if each.is_repeated:
            return f"SELECT value FROM {self.table}_items WHERE number = {each.number}"
        return f"SELECT {each.column} AS value FROM {self.table}"

    def holders_of(self, each: Field) -> int:
        """How many records, or items of its list, could have the field."""
        end = max((at for at, name in enumerate(each.path) if name == EACH), default=None)
        return self.rows if end is None else self._items[each.path[:end]]

    def column_named(self, name: str) -> Field:
        by_name = {each.name: each for each in self.columns}
        if name not in by_name:
            raise UsageError(f'{self.source.name} has no field "{name}"{hint(name, by_name)}')
        return by_name[name]

    def records(
        self,
        condition: str,
        parameters: Sequence[object] = (),
        order: str = "n",
        limit: int | None = None,
    ) -> Iterator[tuple[str, dict[str, str]]]:
        """Where each is, and its fields that are filled."""
        cells = "".join(f", {each.column}" for each in self.columns)
        query = f"SELECT part, place{cells} FROM {self.table} WHERE {condition} ORDER BY {order}"
        found = self.database.cursor().execute(query + f" LIMIT {limit}" * bool(limit), parameters)
        while rows := found.fetchmany(1000):
            for part, place, *values in rows:
                named = zip(self.columns, values, strict=True)
                yield self.source.where(part, place), {f.name: v for f, v in named if v is not None}

    def _load(self, table: str, columns: str, file: Path) -> None:
        self.ask(
            f"CREATE TABLE {table} AS SELECT {columns} FROM read_json(?, records = false, "
            "format = 'newline_delimited', columns = {r: 'VARCHAR[]'}, maximum_object_size = ?)",
            str(file),
            2**20 + self._longest,
        )
        file.unlink()

    def _spool(self, decode: Callable[[bytes], Value], rows: IO[bytes], items: IO[bytes]) -> None:
        for chunk in self.source.chunks(Wanted()):
            for place, value in zip(chunk.places, chunk.values, strict=True):
                record = decode(value) if type(value) is bytes else value
                if type(record) is dict or type(record) is list:
                    self.rows += 1
                    cells: list[Any] = [self.rows, chunk.partition, place]
                    if self.source.is_text and self._fields:
                        cells += record.values()  # type: ignore[union-attr]
                    else:
                        cells += [None] * len(self._fields)
                        self._flatten(record, (), cells, items)
                    self._longest = max(self._longest, rows.write(_encode(cells) + b"\n"))
                elif record is not None:
                    self._note_unreadable(record, self.source.where(chunk.partition, place))

    def _note_unreadable(self, record: Value, where: str) -> None:
        self.unreadable += 1
        if self.unreadable <= _BROKEN_NAMED:
            fault = record if type(record) is Fault else Fault.NOT_AN_OBJECT
            self.source.notes.append(f"{self.source.name}, {where}: {fault.explanation}")

    def _flatten(
        self, value: Any, path: tuple[str, ...], cells: list[Any], items: IO[bytes]
    ) -> None:
        kind = type(value)
        if kind is dict and len(path) < _MAX_DEPTH:
            for name, entry in value.items():
                self._flatten(entry, (*path, str(name)), cells, items)
            return
        found = self._fields.get(path) or self._new_field(path, cells)
        if kind is list and len(path) < _MAX_DEPTH:
            for item in value:
                self._flatten(item, (*path, EACH), cells, items)
            self._items[path] += len(value)
            value = f"list of {len(value)}"
        elif kind is not str and value is not None:
            value = from_python(value)
            kind = Decimal if type(value) is int else type(value)
            value = None if value is None else str(value) if kind is Decimal else to_text(value)
        if found is None:
            return
        if kind is not str:
            found.native[kind] += 1
        if found.is_repeated:
            self._longest = max(self._longest, items.write(_encode([found.number, value]) + b"\n"))
        else:
            cells[found.number + 3] = value

    def _new_field(self, path: tuple[str, ...], cells: list[Any]) -> Field | None:
        if not path:
            return None
        if len(self._fields) >= MAX_FIELDS and not self.source.is_text:
            note = f"{self.source.name}: only its first {MAX_FIELDS} fields are profiled"
            self.source.notes += [note] * (note not in self.source.notes)
            return None
        cells.append(None)
        return self._fields.setdefault(path, Field(path, len(self._fields)))
