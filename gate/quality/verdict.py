"""What the gate says about a record."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

import msgspec

from gate.feel.values import Value
from gate.quality.settings import Route, Severity, Stage

if TYPE_CHECKING:
    from gate.dmn.steps import Step
    from gate.dmn.tracing import Note
    from gate.quality.rulebook import Rulebook

OFF_SCALE = "off scale"
"""Stands for a result that could be a record's own text, wherever results are counted or sent."""


class Trace(NamedTuple):
    book: "Rulebook"
    record: Any
    notes: "dict[Step, Note]"


class Results(dict[str, Value]):
    """Read-only, because records with the same profile share one verdict."""

    trace: Trace | None = None
    """Only from a gate that was loaded with a tracer."""

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise TypeError("a verdict's results cannot be changed; copy them with dict()")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[type, tuple[dict[str, Value]]]:
        return Results, (dict(self),)


class _Items(list[Value]):
    __setitem__ = __delitem__ = __iadd__ = append = extend = insert = Results._refuse
    clear = pop = remove = reverse = sort = Results._refuse

    def __reduce__(self) -> tuple[type, tuple[list[Value]]]:
        return _Items, (list(self),)


def read_only(value: Value) -> Value:
    if isinstance(value, dict):
        return Results({name: read_only(item) for name, item in value.items()})
    return _Items(map(read_only, value)) if isinstance(value, list) else value


@dataclass(frozen=True, slots=True)
class Defect:
    id: str
    message: str
    rule: str | None = None
    result: Value = None
    cause: str | None = None
    """The code of the reason why the rule gave null, or the record could not be read."""
    severity: Severity = "warning"
    field: str | None = None
    stage: Stage | None = None
    owner: str | None = None
    notify: tuple[str, ...] = ()
    include: tuple[str, ...] = ()
    """The fields that its event quotes."""
    corrected: bool = False
    reading: int | None = None
    """In a message of several readings, the index of this one, from 0."""


@dataclass(frozen=True, slots=True, eq=False)
class Profile:
    """All that follows from one combination of results. It holds nothing of any record."""

    route: Route
    results: Results
    defects: tuple[Defect, ...]
    header: bytes
    """The value of `dq.quality`."""
    summary: dict[str, Value]
    """The header, before the defects and the version."""
    kind: str | None = None
    of_reading: bool = False
    """Its route is then not counted, since the message is routed as a whole."""


@dataclass(frozen=True, slots=True)
class Correction:
    value: bytes
    """The corrected record."""
    old_values: bytes
    """A JSON object of what the corrected fields held, which is the value of `dq.corrected`."""


@dataclass(frozen=True, slots=True)
class Verdict:
    route: Route
    results: Results
    defects: tuple[Defect, ...]
    profile: Profile = field(repr=False, compare=False)
    correction: Correction | None = None
    readings: "dict[int, Verdict] | None" = field(default=None, repr=False)
    """By index, where the pack judges each reading of a message."""

    @property
    def kind(self) -> str | None:
        return self.profile.kind


class Subject(msgspec.Struct, gc=False):
    """The little of a record that its events and tallies may hold."""

    key: Value
    source: str | None
    included: dict[str, Value]
    recollection: Any = None
    kept: tuple[Value, ...] = ()
    """The values that the record adds to its partition's state."""
    uncorrected: Verdict | None = None
    readings: "dict[int, Subject] | None" = None


def each_record(subjects: Iterable[Subject]) -> Iterator[Subject]:
    """A message of several readings gives those."""
    for subject in subjects:
        yield from subject.readings.values() if subject.readings else (subject,)
