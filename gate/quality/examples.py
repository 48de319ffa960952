"""A pack's example records, with what should become of each."""

import hashlib
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

import msgspec

from gate.quality.context import milliseconds, moment
from gate.quality.settings import Route
from gate.quality.toml import read_toml
from gate.records.sources import Chunk, Source, Wanted

EXAMPLES_FILE = "examples.toml"


class Example(msgspec.Struct, forbid_unknown_fields=True, frozen=True):
    record: str
    route: Route
    about: str = ""
    defects: list[str] | None = None
    results: dict[str, Any] = {}
    key: str | None = None
    headers: dict[str, str] | None = None
    time: datetime | None = None


class _File(msgspec.Struct, forbid_unknown_fields=True):
    examples: list[Example] = []
    time: datetime | None = None


def examples_beside(settings_file: Path) -> Path | None:
    file = settings_file.with_name(EXAMPLES_FILE)
    return file if settings_file.suffix == ".toml" and file.is_file() else None


class ExampleSource(Source):
    unit = "example"

    def chunks(self, wanted: Wanted) -> Iterator[Chunk]:
        if examples := read_examples(Path(self.name)):
            yield Chunk(
                range(1, len(examples) + 1),
                [each.record.encode() for each in examples],
                keys=[each.key for each in examples],
                headers=[list((each.headers or {}).items()) for each in examples],
                times=[milliseconds(moment(each.time)) for each in examples],
            )
        self.digest = hashlib.sha256(Path(self.name).read_bytes()).hexdigest()


def read_examples(path: Path) -> list[Example]:
    """In order, which matters to history. The file's `time` stands for those that have none."""
    file = read_toml(path, _File)
    return [msgspec.structs.replace(each, time=each.time or file.time) for each in file.examples]
