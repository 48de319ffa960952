"""Reference tables, and the FEEL functions that look a record up in one."""

from collections.abc import Hashable, Mapping, Sequence
from pathlib import Path

from gate.errors import RulesError, hint
from gate.feel import nodes
from gate.feel.causes import Cause, null
from gate.feel.compiler import Compiler
from gate.feel.numbers import NUMBER_TYPES
from gate.feel.program import Code, context_maker
from gate.feel.scope import Form, Scope
from gate.feel.types import READERS, read_string
from gate.feel.values import Kind, Value, to_text
from gate.quality.intake import Intake
from gate.quality.settings import TableSettings
from gate.records.rows import read_rows
from gate.records.sources import FileSettings

Row = tuple[Value, ...]

_MAX_SHARED_VALUES = 10_000
_EXAMPLES: dict[str, str] = {
    Kind.STRING: "text",
    Kind.NUMBER: "-1234.5",
    Kind.BOOLEAN: "true",
    Kind.DATE: "2026-03-31",
    Kind.TIME: "08:30:00",
    Kind.MOMENT: "2026-03-31T08:30:00Z",
    Kind.DURATION: "PT15M",
    Kind.MONTHS: "P1Y6M",
}


class ReferenceTable:
    """Keys are compared as text, unless their column declares a type."""

    def __init__(self, name: str, settings: TableSettings, intake: Intake) -> None:
        """The intake finds a row in a message of the table's topic."""
        self.name, self.settings, self.intake = name, settings, intake
        self.key = (settings.key,) if isinstance(settings.key, str) else tuple(settings.key)
        if not self.key or not (settings.file or settings.topic):
            raise RulesError('give the table a key, and a file = "..." or a topic = "..."')
        declared = dict.fromkeys(self.key, "string") | settings.columns
        for column, kind in declared.items():
            if kind not in READERS:
                raise RulesError(
                    f'the column "{column}" has no type "{kind}"{hint(kind, map(str, READERS))}'
                )
        self.columns = list(declared)
        self._kinds = {column: Kind(kind) for column, kind in declared.items()}
        self._readers = [READERS[kind] for kind in self._kinds.values()]
        for at in range(len(self.key)):
            if self._readers[at] is read_string:
                self._readers[at] = _key_text
        self._is_by_text = len(self.key) == 1 and self._readers[0] is _key_text
        self._as_context = context_maker(self.columns)  # Rows are tuples, to save memory.
        self._rows: dict[Hashable, Row | list[Row]] = {}
        self._shared: dict[tuple[int, Value], Value] = {}
        self.version = 0
        """Goes up with every change."""

    def load(self, path: Path, settings: FileSettings) -> None:
        for place, fields in read_rows(path, self._kinds, settings):
            try:
                self.add(self.row_from(fields))
            except RulesError as error:
                raise RulesError(f"{path}, {place}: {error}") from None

    def row_from(self, fields: Mapping[str, Value]) -> Row:
        row = []
        for at, (column, read) in enumerate(zip(self.columns, self._readers, strict=True)):
            field = fields.get(column)
            # Most columns hold few distinct values, which a million rows can share.
            is_shared = type(field) is str and at >= len(self.key)
            value = self._shared.get((at, field)) if is_shared else None
            if (
                value is None
                and (value := read(field)) is not None
                and is_shared
                and len(self._shared) < _MAX_SHARED_VALUES
            ):
                self._shared[at, field] = value
            if value is None and (field is not None or at < len(self.key)):
                raise RulesError(self._complaint(column, field))
            row.append(value)
        return tuple(row)

    def add(self, row: Row) -> None:
        """Raises if the key should be unique and is not. The row is added all the same."""
        key = self._key_of(row)
        found = self._rows.get(key)
        self.version += 1
        if isinstance(found, list):
            found.append(row)
        else:
            self._rows[key] = [found, row] if found else row
        if found and self.settings.unique:
            shown = ", ".join(map(read_string, row[: len(self.key)]))
            raise RulesError(f"the key {shown} is there twice; remove one, or set unique = false")

    def remove(self, row: Row) -> None:
        key = self._key_of(row)
        rest = [each for each in self._matching(key) if each is not row]
        if rest:
            self._rows[key] = rest
        else:
            del self._rows[key]
        self.version += 1

    def clear(self) -> None:
        self._rows.clear()
        self.version += 1

    def keys(self) -> list[Hashable]:
        return list(self._rows)

    def all(self, *key: Value) -> list[dict[str, Value]]:
        return list(map(self._as_context, self._matching(self._wanted(key))))

    def one(self, *key: Value) -> dict[str, Value] | None:
        is_plain = self._is_by_text and type(key[0]) is str
        found = self._rows.get(key[0] if is_plain else self._wanted(key))
        if type(found) is tuple:
            return self._as_context(found)
        if found is None or len(found) > 1:
            return null(Cause.MISSING if found is None else Cause.CONFLICT)
        return self.all(*key)[0]

    def _complaint(self, column: str, field: Value) -> str:
        if field is None:
            return f'its "{column}" is empty'
        kind = self.settings.columns.get(column, "string")
        return f'its "{column}" is not a {kind}: write {to_text(field)[:30]} like {_EXAMPLES[kind]}'

    def _wanted(self, key: Sequence[Value]) -> Hashable:
        if len(key) == 1:
            return self._readers[0](key[0])  # type: ignore[no-any-return]
        return tuple(read(part) for read, part in zip(self._readers, key, strict=False))

    def _key_of(self, row: Row) -> Hashable:
        return row[0] if len(self.key) == 1 else row[: len(self.key)]

    def _matching(self, key: Hashable) -> list[Row]:
        found = self._rows.get(key)
        return found if isinstance(found, list) else [found] if found else []


def _key_text(field: Value) -> Value:
    """7.0 finds the row for 7."""
    if type(field) is str:
        return field
    return to_text(field) if type(field) in NUMBER_TYPES else read_string(field)


def lookup_forms(tables: Mapping[str, ReferenceTable]) -> dict[str, Form]:
    def form(function: str, gives: Kind) -> Form:
        def compile_call(compiler: Compiler, call: nodes.Call, scope: Scope) -> Code:
            name = compiler.fold(call.positional[0]).constant if call.positional else None
            if type(name) is not str:
                raise RulesError(f'the function is written {function}("table", key)')
            if name not in tables:
                raise RulesError(f"gate.toml has no [tables.{name}]{hint(name, tables)}")
            table, key = tables[name], [compiler.value(each, scope) for each in call.positional[1:]]
            if len(key) != len(table.key):
                raise RulesError(
                    f'the table "{name}" is looked up by {", ".join(table.key)}, each an argument'
                )
            if gives is Kind.CONTEXT and not table.settings.unique:
                raise RulesError(f'the table "{name}" may have several matches; use lookup all()')
            compiler.pure = False
            tree = compiler.program.call(table.one if gives is Kind.CONTEXT else table.all, *key)
            entries = {c: Kind(table.settings.columns.get(c, "string")) for c in table.columns}
            return Code(tree, gives, entries=entries if gives is Kind.CONTEXT else None)

        return compile_call

    return {"lookup": form("lookup", Kind.CONTEXT), "lookup all": form("lookup all", Kind.LIST)}
