"""Every event's fields. `gate schema events` prints them, with these docstrings, for subscribers.

Defects and tallies are too many to build one by one, so `events.py` joins theirs from parts.
"""

from typing import Annotated, Any, Final, Literal

from msgspec import UNSET, Meta, Struct, UnsetType

from gate.quality.description import Description
from gate.quality.settings import Route, Severity, Stage

VERSION: Final = 1

Time = Annotated[str, Meta(extra_json_schema={"format": "date-time"})]
Milliseconds = Annotated[int, Meta(description="A Kafka timestamp: milliseconds since 1970.")]


class _Event(Struct, kw_only=True, tag_field="type"):
    version: Literal[1]
    pack: str
    pack_version: str
    group: str
    environment: str
    mode: Literal["run", "observe", "replay", "check", "monitor"]
    time: Time


class _Notice(_Event, kw_only=True):
    severity: Severity
    message: str


class _AtRecord(_Notice, kw_only=True):
    topic: str
    partition: int
    offset: int


class Defect(_AtRecord, kw_only=True, tag="defect"):
    """One reported defect of a record."""

    id: str
    rule: str | None
    result: Any
    cause: str | None
    action: Literal["passed", "corrected", "held", "rejected", "aborted"]
    notify: list[str]
    owner: str | None
    field: str | None
    stage: Stage | None
    profile: str
    timestamp: Milliseconds
    kind: str | UnsetType = UNSET
    reading: int | UnsetType = UNSET
    key: Any = UNSET
    source: str | UnsetType | None = UNSET
    fields: dict[str, Any] | UnsetType = UNSET


class TalliedDefect(Struct, kw_only=True):
    id: str
    rule: str | None
    severity: Severity
    cause: str | UnsetType = UNSET


class TallyRow(Struct, kw_only=True):
    """The records of one source that have the same results."""

    source: str
    count: int
    profile: str
    route: Route
    results: dict[str, Any]
    defects: list[TalliedDefect]
    kind: str | UnsetType = UNSET


class Tally(_Event, kw_only=True, tag="tally"):
    """Counts a range of one partition's offsets."""

    topic: str
    partition: int
    first_offset: int
    last_offset: int
    earliest_timestamp: Milliseconds
    latest_timestamp: Milliseconds
    records: int
    counts: list[TallyRow]
    readings: list[TallyRow] | UnsetType = UNSET


class _OfWorker(_Notice, kw_only=True):
    worker: str
    inputs: list[str]


class _Describing(_OfWorker, kw_only=True):
    rules: Description | None


class Started(_Describing, kw_only=True, tag="started"):
    """A worker started."""

    delivery: Literal["exactly-once", "at-least-once"]


class Running(_Describing, tag="running"):
    """Describes the rules again, each hour."""


class RulesChanged(_Describing, kw_only=True, tag="rules-changed"):
    """A reload worked."""

    previous_version: str


class RulesRejected(_OfWorker, tag="rules-rejected"):
    """A reload failed, and the old rules go on."""


class Stopped(_OfWorker, tag="stopped"):
    """A worker stopped. It is critical after a failure."""


class Aborted(_AtRecord, tag="aborted"):
    """The pack stopped the gate at this record."""


class Altered(_AtRecord, kw_only=True, tag="altered"):
    """A part of the record could not be kept."""

    part: Literal["headers", "timestamp"]


class Missed(_AtRecord, kw_only=True, tag="missed"):
    """Retention deleted so many offsets before this record, unread."""

    count: int


class _OfKey(_Notice, kw_only=True):
    topic: str
    key: str
    notify: list[str]


class Silent(_OfKey, kw_only=True, tag="silent"):
    """A key has sent nothing for too long."""

    ever_heard: bool


class Returned(_OfKey, tag="returned"):
    """A silent key sends again."""


class _OfSource(_Notice, kw_only=True):
    source: str
    since: Time


class SourceChanged(_OfSource, tag="source-changed"):
    """The model of a source did not predict its accuracy."""


class SourceStale(_OfSource, tag="source-stale"):
    """The model of a source did not predict its silence."""


class _OfTarget(_Notice, kw_only=True):
    target: str
    notify: list[str]
    improve: str


class CertaintyLost(_OfTarget, tag="certainty-lost"):
    """A target stopped meeting its requirement."""


class CertaintyRegained(_OfTarget, tag="certainty-regained"):
    """A target meets its requirement again."""


Event = (
    Defect
    | Tally
    | (Started | Running | RulesChanged | RulesRejected | Stopped)
    | (Aborted | Altered | Missed | Silent | Returned)
    | (SourceChanged | SourceStale | CertaintyLost | CertaintyRegained)
)

NOTICES: dict[str, Any] = {
    each.__struct_config__.tag: each for each in Event.__args__ if each not in (Defect, Tally)
}
