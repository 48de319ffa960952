"""What the gate says about a record."""

from dataclasses import dataclass, field
from typing import Any, NoReturn

from gate.feel.values import Value
from gate.quality.settings import Route, Severity, Stage

OFF_SCALE = "off scale"
"""Stands for a result that could be a record's own text, wherever results are counted or sent."""


class Results(dict[str, Value]):
    """Read-only, because records with the same profile share one verdict."""

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise TypeError("a verdict's results cannot be changed; copy them with dict()")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[type, tuple[dict[str, Value]]]:
        return Results, (dict(self),)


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


@dataclass(frozen=True, slots=True, eq=False)
class Profile:
    """All that follows from one combination of results. It holds nothing of any record."""

    route: Route
    results: Results
    defects: tuple[Defect, ...]
    header: bytes
    """The value of `dq.quality`."""


@dataclass(frozen=True, slots=True)
class Verdict:
    route: Route
    results: Results
    defects: tuple[Defect, ...]
    profile: Profile = field(repr=False, compare=False)


@dataclass(slots=True)
class Subject:
    """The little of a record that its events and tallies may hold."""

    key: Value
    source: Value
    included: dict[str, Value]
