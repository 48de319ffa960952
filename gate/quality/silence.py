"""How long a key may send nothing, and which keys are expected."""

from collections.abc import Mapping
from datetime import timedelta

from gate.errors import RulesError, hint
from gate.feel import iso8601
from gate.feel.values import Kind
from gate.quality.settings import Silence
from gate.quality.state.memory import key_bytes
from gate.quality.tables import ReferenceTable


def duration_of(text: str) -> timedelta:
    duration = iso8601.parse_duration(text)
    if not isinstance(duration, timedelta) or duration <= timedelta():
        raise RulesError(f'"{text}" is no length of time in days or less, as "PT15M" and "P7D" are')
    return duration


class SilenceRule:
    def __init__(self, settings: Silence, tables: Mapping[str, ReferenceTable]) -> None:
        self.settings = settings
        self._default = duration_of(settings.after).total_seconds()
        self._shortest, self._summarised = self._default, -1
        self._expected: set[bytes] = set()
        self.table = tables.get(settings.table or "")
        if (settings.table or settings.after_column or settings.expect) and self.table is None:
            raise RulesError(f"table: name one of the [tables]{hint(settings.table or '', tables)}")
        if self.table and (len(self.table.key) > 1 or not self.table.settings.unique):
            raise RulesError(
                f'the table "{self.table.name}" needs one row for each key, in one column'
            )
        column = settings.after_column
        if self.table and column and self.table.settings.columns.get(column) != Kind.DURATION:
            raise RulesError(
                f'after_column: add {column} = "{Kind.DURATION}" to the table\'s columns'
            )

    def seconds(self, key: bytes) -> float:
        column = self.settings.after_column
        row = self.table.one(key.decode(errors="replace")) if self.table and column else None
        own = row and row[column or ""]
        return float(own.total_seconds()) if own and own > timedelta() else self._default

    def shortest(self) -> float:
        return self._summary()[0]

    def expected(self) -> set[bytes]:
        return self._summary()[1]

    def listed_as(self, key: bytes) -> bytes | None:
        """How the table spells this key, if it expects it."""
        if not (self.settings.expect and self.table):
            return None
        row = self.table.one(key.decode(errors="replace"))
        return key_bytes(row[self.table.key[0]]) if row else None

    def _summary(self) -> tuple[float, set[bytes]]:
        if self.table and self._summarised != self.table.version:
            keys = {name for name in map(key_bytes, self.table.keys()) if name}
            self._shortest = min(
                [self._default, *map(self.seconds, keys if self.settings.after_column else ())]
            )
            self._expected, self._summarised = (
                keys if self.settings.expect else set(),
                self.table.version,
            )
        return self._shortest, self._expected
