"""`gate schema`"""

from enum import StrEnum
from typing import Annotated, Any

import msgspec
import typer

from gate.quality.settings import Settings
from gate.stream.event_types import Event

_DIALECT = "https://json-schema.org/draft/2020-12/schema"
_SHARE = {"type": "number", "minimum": 0, "exclusiveMaximum": 1}


class Subject(StrEnum):
    EVENTS = "events"
    PACK = "pack"


def schema_text(subject: Subject) -> str:
    title, shape = ("An event", Event) if subject is Subject.EVENTS else ("gate.toml", Settings)
    found: dict[str, Any] = {"$schema": _DIALECT, "title": title} | msgspec.json.schema(shape)
    if subject is Subject.PACK:  # msgspec has a decimal as text, and TOML has it as a number.
        found["$defs"]["Abort"]["properties"]["discard_share"] = _SHARE
    return msgspec.json.format(msgspec.json.encode(found)).decode() + "\n"


def schema(subject: Annotated[Subject, typer.Argument(metavar="events|pack")]) -> None:
    """Print the JSON Schema of the event log's messages, or of a pack's gate.toml."""
    print(schema_text(subject), end="")
