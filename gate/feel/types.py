"""Declared types: whether a value is one, and how a value or a record's field becomes one."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from typing import Self

from gate.feel import iso8601, numbers, temporal
from gate.feel.causes import Cause, null
from gate.feel.values import Kind, Value, kind_of, to_text


@dataclass(slots=True, eq=False)
class Type:
    """Without a kind, anything. Mutable, because a named type may contain itself."""

    kind: Kind | None = None
    item: Self | None = None
    entries: dict[str, Self] | None = None
    allows: Callable[[Value], bool | None] | None = None
    constraints: tuple[str, ...] = ()
    """The unary tests that `allows` runs."""

    @property
    def is_plain(self) -> bool:
        return self.item is None and self.entries is None and self.allows is None


ANY = Type()
NAMED_TYPES: dict[str, Type] = {"Any": ANY} | {kind.value: Type(kind) for kind in Kind}
NAMED_TYPES["Null"] = NAMED_TYPES.pop("null")

_LOOSE_CLOCK = re.compile(
    r"(\d\d:\d\d)(:\d\d(?:\.\d+)?)? ?(?:(Z|UTC)|([-+]\d\d):?(\d\d)?)?", re.ASCII | re.IGNORECASE
)


def instance_of(value: Value, declared: Type) -> bool:
    if value is None:
        return declared.kind is Kind.NULL
    return _conforms(value, declared, check_allowed=False)


def coerce(value: Value, declared: Type) -> Value:
    """The value if it has the type, put in or taken out of a list of one if that helps."""
    if _conforms(value, declared):
        return value
    if declared.kind is Kind.LIST and _conforms([value], declared):
        return [value]
    if type(value) is list and len(value) == 1 and _conforms(value[0], declared):
        return value[0]
    if declared.kind is Kind.MOMENT and kind_of(value) is Kind.DATE:
        return coerce(temporal.start_of_day(value), declared)
    has_shape = _conforms(value, declared, check_allowed=False)
    return null(Cause.NOT_ALLOWED if has_shape else Cause.WRONG_TYPE)


def read(field: Value, declared: Type) -> Value:
    """A record's field as its declared type. A part that does not fit is null; the rest stays."""
    if field is None:
        return None
    if declared.kind in READERS:
        return coerce(READERS[declared.kind](field), declared)
    if declared.entries is not None and type(field) is dict:
        entries = declared.entries.items()
        field = field | {name: read(field.get(name), entry) for name, entry in entries}
    elif declared.item is not None and declared.kind is Kind.LIST:
        field = [read(item, declared.item) for item in (field if type(field) is list else [field])]
    else:
        return coerce(field, declared)
    # Its parts fit now, and checking them again at every level would be quadratic.
    return field if declared.allows is None or declared.allows(field) else null(Cause.NOT_ALLOWED)


def _conforms(value: Value, declared: Type, check_allowed: bool = True) -> bool:
    if value is None:
        return True
    if declared.kind is not None and kind_of(value) is not declared.kind:
        return False
    if declared.item is not None:
        items = value if declared.kind is Kind.LIST else (value.start, value.end)
        if not all(_conforms(item, declared.item, check_allowed) for item in items):
            return False
    for name, entry in (declared.entries or {}).items():
        if name not in value or not _conforms(value[name], entry, check_allowed):
            return False
    return not check_allowed or declared.allows is None or declared.allows(value) is True


def read_string(field: Value) -> Value:
    if field is None or type(field) is str:
        return field
    if kind_of(field) in (Kind.LIST, Kind.CONTEXT):
        return null(Cause.WRONG_TYPE)
    if type(field) is Decimal and abs(field.adjusted()) < numbers.PRECISION:
        return f"{field:f}"  # As it was written: 1.50 keeps its zero.
    return to_text(field)


def read_number(field: Value) -> Value:
    if type(field) is str:
        return numbers.parse(field.strip())
    if field is None or type(field) in numbers.NUMBER_TYPES:
        return field
    return null(Cause.WRONG_TYPE)


def _reader(kind: Kind, parse: Callable[[str], Value]) -> Callable[[Value], Value]:
    def read_field(field: Value) -> Value:
        value = parse(field.strip()) if type(field) is str else field
        return value if value is None or kind_of(value) is kind else null(Cause.WRONG_TYPE)

    read_field.__name__ = f"read_{kind.name.lower()}"
    return read_field


def _parse_boolean(text: str) -> bool | None:
    word = text.lower()
    return word == "true" if word in ("true", "false") else null(Cause.BAD_VALUE)


def _strict_clock(text: str) -> str:
    """Common spellings of a time, such as `10:30` and `10:30:00+0100`, as FEEL's own."""
    match = _LOOSE_CLOCK.fullmatch(text)
    if match is None:
        return text
    offset = f"{match[4]}:{match[5] or '00'}" if match[4] else ""
    return f"{match[1]}{match[2] or ':00'}{'Z' if match[3] else offset}"


def _parse_moment(text: str) -> Value:
    moment = iso8601.parse_moment(text)
    if moment is None and text[10:11] in ("T", "t", " "):
        return iso8601.parse_moment(f"{text[:10]}T{_strict_clock(text[11:])}")
    return moment


READERS: dict[Kind | None, Callable[[Value], Value]] = {
    Kind.STRING: read_string,
    Kind.NUMBER: read_number,
    Kind.BOOLEAN: _reader(Kind.BOOLEAN, _parse_boolean),
    Kind.DATE: _reader(Kind.DATE, iso8601.parse_date),
    Kind.TIME: _reader(Kind.TIME, lambda text: iso8601.parse_time(_strict_clock(text))),
    Kind.MOMENT: _reader(Kind.MOMENT, _parse_moment),
    Kind.DURATION: _reader(Kind.DURATION, iso8601.parse_duration),
    Kind.MONTHS: _reader(Kind.MONTHS, iso8601.parse_duration),
}
