"""What rules see of the message around a record: `kafka`, `now()` and `record time()`."""

import ast
import contextlib
from collections.abc import Iterable, Mapping
from datetime import UTC, date, datetime, timedelta
from typing import TypeAlias

from gate.dmn.steps import NOW
from gate.feel import temporal
from gate.feel.iso8601 import parse_moment
from gate.feel.numbers import NUMBER_TYPES
from gate.feel.program import Program
from gate.feel.types import READERS, read_number
from gate.feel.values import Kind, Value, from_python, kind_of
from gate.quality.paths import MESSAGE

KAFKA = "kafka"
OWN_HEADERS = "dq."
_EPOCH = datetime.fromtimestamp(0, UTC)
_MILLISECOND = timedelta(milliseconds=1)
_SECOND = timedelta(seconds=1)
_LAST_MILLISECOND = 10**14

Text: TypeAlias = bytes | str | None
Headers: TypeAlias = Mapping[str, Text] | Iterable[tuple[str, Text]] | None
Time: TypeAlias = datetime | int | float | None


def moment(time: Time) -> datetime:
    """A number is milliseconds since 1970, as in Kafka. Without a time, it is now."""
    if type(time) is int and 0 <= time < _LAST_MILLISECOND:
        return _EPOCH + _MILLISECOND * time
    if time is None:
        return datetime.now(UTC)
    if isinstance(time, datetime):
        plain: datetime = from_python(time)
        return plain if plain.tzinfo else plain.replace(tzinfo=UTC)
    if not isinstance(time, int | float):
        raise TypeError("time is a datetime, or milliseconds since 1970")
    try:
        return _EPOCH + _MILLISECOND * time
    except OverflowError:
        return (datetime.max if time > 0 else datetime.min).replace(tzinfo=UTC)


def record_time(value: Value) -> datetime | None:
    """In UTC. A number, or text that is one, counts from 1970 in the unit its size suggests."""
    if type(value) is int and 0 <= value < 10**11:
        return _EPOCH + _SECOND * value
    if type(value) is str:
        quick = parse_moment(value, keeps_nanos=False)
        value = quick or READERS[Kind.MOMENT](value) or _other_spelling(value)
    if type(value) is datetime and value.tzinfo is UTC:
        return value
    try:
        if type(value) is datetime:
            return value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC)
        if type(value) in NUMBER_TYPES and 0 <= value < 10**20:
            per_second = next(unit for unit in (1, 10**3, 10**6, 10**9) if value < unit * 10**11)
            return _EPOCH + timedelta(microseconds=int(value * 10**6 // per_second))
    except OverflowError:
        return None
    if kind_of(value) is Kind.DATE:
        return record_time(temporal.start_of_day(value)) if type(value) is date else None
    if kind_of(value) is Kind.MOMENT and 1 <= temporal.year_of(value) <= 9999:
        return record_time(datetime.combine(value.date(), value.timetz()))
    return None


def _other_spelling(text: str) -> Value:
    """ISO 8601 without separators, or a number. Eight digits are a date, not a day in 1970."""
    if len(text) == 8 or not text.replace(".", "").isdigit():
        with contextlib.suppress(ValueError):
            return datetime.fromisoformat(text)
    return read_number(text)


def milliseconds(time: datetime) -> int:
    return (time - _EPOCH) // _MILLISECOND


def reading(program: Program, field: str, variable: ast.expr) -> list[ast.stmt]:
    """Code that takes a supplied name from a generated function's arguments; none for a field."""
    if field == NOW:
        return program.statements("v = f(time)", v=variable, f=moment)
    if field == KAFKA:
        return program.statements("v = f(key, headers, time, topic)", v=variable, f=kafka)
    return program.statements("v = whole", v=variable) if field == MESSAGE else []


def kafka(key: Value, headers: Headers, time: Time, topic: str | None) -> dict[str, Value]:
    pairs = headers.items() if isinstance(headers, Mapping) else headers or ()
    return {
        "key": from_python(key),
        "headers": {
            name: from_python(value) for name, value in pairs if not name.startswith(OWN_HEADERS)
        },
        "topic": topic,
        "timestamp": moment(time),
    }
