"""FEEL's kinds of value, and their passage from and to Python, text and JSON."""

import math
import uuid
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import StrEnum
from typing import Any, TypeAlias

import msgspec

from gate.feel import iso8601, numbers, temporal
from gate.feel.causes import Cause, null
from gate.feel.limits import MAX_ITEMS, MAX_NESTING, LimitError, check_text
from gate.feel.temporal import Months

Value: TypeAlias = Any


class Kind(StrEnum):
    NULL = "null"
    BOOLEAN = "boolean"
    NUMBER = "number"
    STRING = "string"
    DATE = "date"
    TIME = "time"
    MOMENT = "date and time"
    DURATION = "days and time duration"
    MONTHS = "years and months duration"
    LIST = "list"
    CONTEXT = "context"
    RANGE = "range"
    FUNCTION = "function"


@dataclass(frozen=True, slots=True)
class Range:
    """An interval, or with an `operator`, a comparison such as `< 10` used as a value."""

    start: Value
    end: Value
    start_included: bool
    end_included: bool
    operator: str | None = None


@dataclass(frozen=True, slots=True, eq=False)
class Function:
    """A function as a value. `call` takes the positional and the named arguments."""

    call: Callable[[tuple[Value, ...], Mapping[str, Value]], Value]
    body: Callable[..., Value] | None = None
    """Takes arguments that are known to fit, in order."""
    for_missing_field: bool = False
    """In `f(count)`, `count` is the built-in if `f` wants a function, and else a missing field."""


KINDS: dict[type, Kind] = {
    type(None): Kind.NULL,
    bool: Kind.BOOLEAN,
    int: Kind.NUMBER,
    Decimal: Kind.NUMBER,
    str: Kind.STRING,
    date: Kind.DATE,
    temporal.WideDate: Kind.DATE,
    time: Kind.TIME,
    temporal.WideTime: Kind.TIME,
    datetime: Kind.MOMENT,
    temporal.WideDateTime: Kind.MOMENT,
    timedelta: Kind.DURATION,
    temporal.WideDuration: Kind.DURATION,
    Months: Kind.MONTHS,
    list: Kind.LIST,
    dict: Kind.CONTEXT,
    Range: Kind.RANGE,
    Function: Kind.FUNCTION,
}

_READY = frozenset(KINDS) - {list, dict, Decimal}
_TEXT: dict[Kind, Callable[[Any], str]] = {
    Kind.NULL: lambda _: "null",
    Kind.BOOLEAN: lambda truth: "true" if truth else "false",
    Kind.NUMBER: numbers.to_text,
    Kind.STRING: str,
    Kind.DATE: iso8601.date_text,
    Kind.TIME: iso8601.time_text,
    Kind.MOMENT: iso8601.moment_text,
    Kind.DURATION: iso8601.duration_text,
    Kind.MONTHS: iso8601.months_text,
    Kind.FUNCTION: lambda _: "function",
}
_AS_JSON = frozenset({type(None), bool, str})
_JSON = msgspec.json.Encoder()


def kind_of(value: Value) -> Kind:
    return KINDS[type(value)]


def types_of(*kinds: Kind) -> frozenset[type]:
    return frozenset(python for python, kind in KINDS.items() if kind in kinds)


def from_python(value: object, depth: int = 0) -> Value:
    """A copy in FEEL's terms. A float means the digits that it prints; NaN is null."""
    if type(value) in _READY:
        return value
    if isinstance(value, float):
        return Decimal(float.__repr__(value)) if math.isfinite(value) else None
    if isinstance(value, Decimal):
        return Decimal(value) if value.is_finite() else None
    if depth >= MAX_NESTING:
        return None
    if isinstance(value, Mapping):
        return {str(key): from_python(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return [from_python(item, depth + 1) for item in value]
    return _from_subclass(value)


def copied(value: Value) -> Value:
    """A result to hand out. One list can be in it many times over, so past a limit it is null."""
    left = 2 * MAX_ITEMS

    def copy(part: Value, depth: int) -> Value:
        nonlocal left
        if type(part) is not list and type(part) is not dict:
            return part
        if (left := left - len(part)) < 0 or depth >= MAX_NESTING:
            raise LimitError
        if isinstance(part, list):
            return [copy(item, depth + 1) for item in part]
        return {key: copy(item, depth + 1) for key, item in part.items()}

    try:
        return copy(value, 0) if type(value) is list or type(value) is dict else value
    except LimitError:
        return null(Cause.LIMIT)


def _from_subclass(value: object) -> Value:
    """Enums, and the scalars of libraries such as pandas, stand for their plain value."""
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, datetime):
        return datetime.combine(value.date(), value.timetz())
    if hasattr(value, "__index__"):
        return int(value.__index__())
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return str(value) if isinstance(value, uuid.UUID) else null(Cause.WRONG_TYPE)


def to_text(value: Value) -> str:
    """What `string()` gives."""
    plain = _TEXT.get(kind_of(value))
    if plain is not None:
        return plain(value)
    if type(value) is Range:
        return _range_text(value)
    if type(value) is list:
        return f"[{_joined(map(to_literal, value))}]"
    return f"{{{_joined(f'{key}: {to_literal(item)}' for key, item in value.items())}}}"


def to_literal(value: Value) -> str:
    """Like `to_text`, with quotes around a string."""
    if type(value) is str:
        return '"' + value.replace("\\", "\\\\").replace('"', '\\"') + '"'
    return to_text(value)


def to_json(value: Value) -> bytes:
    """Numbers keep their digits; dates, durations and ranges become their text."""
    return _JSON.encode(_jsonable(value, 0))


def _jsonable(value: Value, depth: int) -> object:
    if type(value) in _AS_JSON or (type(value) is int and value.bit_length() < 64):
        return value
    kind = kind_of(value)
    if kind is Kind.NUMBER:
        return msgspec.Raw(numbers.to_text(value).encode())
    if depth > MAX_NESTING:
        raise LimitError
    if kind is Kind.LIST:
        return [_jsonable(item, depth + 1) for item in value]
    if kind is Kind.CONTEXT:
        return {
            key: item if type(item) in _AS_JSON else _jsonable(item, depth + 1)
            for key, item in value.items()
        }
    return to_text(value)


def _range_text(span: Range) -> str:
    if span.operator:
        return f"{span.operator} {to_literal(span.end if span.start is None else span.start)}"
    opening, closing = "(["[span.start_included], ")]"[span.end_included]
    return f"{opening}{to_literal(span.start)}..{to_literal(span.end)}{closing}"


def _joined(parts: Any) -> str:
    kept, length = [], 0
    for part in parts:
        length += len(part) + 2
        check_text(length)
        kept.append(part)
    return ", ".join(kept)
