"""The part of each event that the store reads, within limits. A message that fits none is foreign.

`gate.stream.event_types` has the events whole, as they are written.
"""

from datetime import datetime
from decimal import Decimal
from time import time_ns
from typing import Annotated, Any, Literal

import msgspec

from gate.quality.context import milliseconds, moment
from gate.quality.settings import Route, Severity

Name = Annotated[str, msgspec.Meta(max_length=500)]
Count = Annotated[int, msgspec.Meta(ge=0, le=10**12)]


class Head(msgspec.Struct, gc=False, kw_only=True):
    version: Literal[1]
    type: Name
    environment: Name
    group: Name
    time: datetime
    mode: Name = "run"
    pack: Name = ""
    pack_version: Name = ""

    @property
    def milliseconds(self) -> int:
        """A wrong clock's future would outlast every retention, and hide what came after."""
        return min(milliseconds(moment(self.time)), time_ns() // 1_000_000)


class TalliedDefect(msgspec.Struct, frozen=True):
    id: Name
    severity: Severity
    rule: str | None = None


class Outcome(msgspec.Struct, kw_only=True):
    """What the records of one profile have in common."""

    route: Route
    results: dict[str, Any] = {}
    defects: tuple[TalliedDefect, ...] = ()
    kind: Name = ""

    @property
    def is_defective(self) -> bool:
        return any(each.severity != "info" for each in self.defects)


class Row(msgspec.Struct, gc=False, kw_only=True):
    """The results stay unread, unless the profile is new."""

    source: str
    count: Count
    profile: Name = ""
    route: Route
    results: msgspec.Raw = msgspec.Raw(b"{}")
    defects: msgspec.Raw = msgspec.Raw(b"[]")
    kind: Name = ""


class Tally(Head, kw_only=True):
    counts: list[Row]
    readings: list[Row] = []
    first_offset: Annotated[int, msgspec.Meta(ge=0, lt=2**62)] = 0


class Happening(Head, kw_only=True):
    severity: Severity
    message: str
    rules: msgspec.Raw = msgspec.Raw(b"null")
    key: str | None = None
    source: str | None = None
    target: str | None = None
    since: datetime | None = None


read_outcome = msgspec.json.Decoder(Outcome, float_hook=Decimal).decode
