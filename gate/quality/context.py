"""What rules see of the message around a record: `kafka` and `now()`."""

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime, timedelta
from typing import TypeAlias

from gate.feel.values import Value, from_python

OWN_HEADERS = "dq."
_EPOCH = datetime.fromtimestamp(0, UTC)

Text: TypeAlias = bytes | str | None
Headers: TypeAlias = Mapping[str, Text] | Iterable[tuple[str, Text]] | None
Time: TypeAlias = datetime | int | float | None


def moment(time: Time) -> datetime:
    """A number is milliseconds since 1970, as in Kafka. Without a time, it is now."""
    if time is None:
        return datetime.now(UTC)
    if isinstance(time, datetime):
        plain: datetime = from_python(time)
        return plain if plain.tzinfo else plain.replace(tzinfo=UTC)
    try:
        return _EPOCH + timedelta(milliseconds=time)
    except OverflowError:
        return (datetime.max if time > 0 else datetime.min).replace(tzinfo=UTC)


def kafka(key: Text, headers: Headers, time: Time, topic: str | None) -> dict[str, Value]:
    pairs = headers.items() if isinstance(headers, Mapping) else headers or ()
    return {
        "key": text(key),
        "headers": {name: text(value) for name, value in pairs if not name.startswith(OWN_HEADERS)},
        "topic": topic,
        "timestamp": moment(time),
    }


def text(value: Text) -> Value:
    return (
        value.decode(errors="backslashreplace") if isinstance(value, bytes) else from_python(value)
    )
