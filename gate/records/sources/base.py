"""What every source takes and gives."""

import itertools
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal

import msgspec

from gate.errors import UsageError, hint
from gate.feel.program import context_maker
from gate.feel.values import Kind
from gate.records.scalars import from_single

Format = Literal["jsonl", "json", "csv", "tsv", "parquet"]
DateOrder = Literal["dmy", "mdy", "ymd"]

CHUNK_ROWS = 2000


class FileSettings(msgspec.Struct, forbid_unknown_fields=True, frozen=True):
    """Settles what a file leaves open. None leaves it to the file."""

    format: Format | None = None
    encoding: str | None = None
    separator: str | None = None
    decimal: Literal[".", ","] | None = None
    date_order: DateOrder | None = None

    def over(self, other: "FileSettings") -> "FileSettings":
        own = {name: value for name, value in msgspec.structs.asdict(self).items() if value}
        return msgspec.structs.replace(other, **own)


@dataclass(frozen=True)
class Wanted:
    fields: Sequence[str] = ()
    """A table must have these columns, however its header spells them."""
    kinds: Mapping[str, Kind] | None = None
    """The declared types, by dotted path. With None, a table's columns are taken as they look."""
    takes_all: bool = True
    """Whether the other columns are wanted too."""
    arrays_are_records: bool = False
    share: tuple[int, int] = 0, 1
    """Which of how many readers this is. Only a source that `is_large` is asked to heed it."""

    def turns(self) -> Iterator[bool]:
        """For each block in turn, whether it is this reader's."""
        return itertools.cycle(number == self.share[0] for number in range(self.share[1]))


@dataclass
class Chunk:
    """Each value is JSON bytes, a dict, a `Fault`, or None for a tombstone."""

    places: Sequence[int]
    values: list[Any]
    broken: dict[int, str] = field(default_factory=dict)
    """The text of each row that is a `Fault`, by its place."""
    partition: int = 0
    keys: list[Any] | None = None
    headers: list[Any] | None = None
    times: list[int] | None = None


class Source:
    name: str
    """Fit to print: it holds no password."""
    unit = "row"
    """What a place counts."""
    is_text = False
    """Whether every value is text, whatever it looks like."""
    digest: str | None = None
    """SHA-256 of the input, if it was asked for and all has been read."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.notes: list[str] = []
        self.defaults = FileSettings()
        """For what neither an option nor the file itself settles."""
        self.settled = FileSettings()
        """What a later file of the same kind should be read with."""
        self.on_progress: Callable[[int, int | None], object] = lambda done, total: None

    @property
    def can_be_read_again(self) -> bool:
        return False

    @property
    def is_large(self) -> bool:
        """Whether several processes should each read it, and judge a share."""
        return False

    def chunks(self, wanted: Wanted) -> Iterator[Chunk]:
        raise NotImplementedError

    def where(self, partition: int, place: int) -> str:
        return f"{self.unit} {place}"


def in_plain_terms(value: Any, are_singles: bool = False) -> Any:
    """A database's value as JSON would have it: times in UTC, and a float in its own digits."""
    if isinstance(value, datetime) and value.tzinfo:
        return value.astimezone(UTC)
    if isinstance(value, dict):
        return {key: in_plain_terms(entry, are_singles) for key, entry in value.items()}
    if isinstance(value, list):
        return [in_plain_terms(item, are_singles) for item in value]
    return from_single(value) if are_singles and isinstance(value, float) else value


def plain_name(name: str) -> str:
    composed = unicodedata.normalize("NFC", name)
    return "".join(composed.casefold().replace("_", " ").replace("-", " ").split())


class Columns:
    """Which of a table's columns become which fields."""

    def __init__(self, source: str, header: Sequence[str], wanted: Wanted) -> None:
        self._source = source
        self._header = [
            " ".join(name.split()) or f"column {at}" for at, name in enumerate(header, 1)
        ]
        self.paths: dict[int, str] = {}
        """By the column's index. A field that the rules read as an object has a dot."""
        self._nested: set[str] = set()
        for name in wanted.fields:
            self._find(name)
        for at, name in enumerate(self._header if wanted.takes_all else ()):
            if at not in self.paths:
                self.paths[at] = f"{name} ({at + 1})" if name in self.paths.values() else name
        self.paths = dict(sorted(self.paths.items()))
        self._flat = context_maker(list(self.paths.values()))
        self.record: Callable[[Sequence[Any]], dict[str, Any]] = (
            self._with_objects if self._nested else self._flat
        )
        """From the cells of the columns in `paths`."""

    def _find(self, name: str) -> None:
        numbered = list(enumerate(self._header))
        found = [at for at, each in numbered if each == " ".join(name.split())] or [
            at for at, each in numbered if plain_name(each) == plain_name(name)
        ]
        if len(found) > 1:
            raise UsageError(f'{self._source}: two columns are called "{name}"; remove one')
        parts = {
            at: f"{name}.{each.partition('.')[2]}"
            for at, each in numbered
            if "." in each and plain_name(each.partition(".")[0]) == plain_name(name)
        }
        if not found and not parts:
            advice = hint(name, self._header)
            raise UsageError(f'{self._source}: there is no column "{name}"{advice}')
        self.paths |= {found[0]: name} if found else parts
        self._nested.update(() if found else parts.values())

    def _with_objects(self, cells: Sequence[Any]) -> dict[str, Any]:
        record = self._flat(cells)
        for path in sorted(self._nested, key=len):
            *way, last = path.split(".")
            holder = record
            for name in way:
                if not isinstance(holder.get(name), dict):
                    holder[name] = {}
                holder = holder[name]
            holder[last] = record.pop(path)
        return record
