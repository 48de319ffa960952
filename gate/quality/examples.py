"""A pack's example records, with what should become of each."""

from datetime import datetime
from pathlib import Path
from typing import Any

import msgspec

from gate.quality.settings import Route, read_toml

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


def read_examples(path: Path) -> list[Example]:
    """In order, which matters to history. The file's `time` stands for those that have none."""
    file = read_toml(path, _File, {"": _File, "examples": Example})
    return [msgspec.structs.replace(each, time=each.time or file.time) for each in file.examples]
