"""JSON values, of which only some fields are wanted."""

import codecs
import decimal
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from typing import Any, TypedDict

import msgspec

from gate.feel.values import Value, to_json
from gate.records.faults import DoesNotFit, Fault
from gate.records.shapes import Place, Shape

DECODE_ERRORS = (msgspec.DecodeError, UnicodeDecodeError, RecursionError, decimal.InvalidOperation)

_ANY_VALUE = msgspec.json.Decoder(float_hook=Decimal)
_SYNTAX_ONLY = msgspec.json.Decoder(msgspec.Raw)
_ENTRIES = msgspec.json.Decoder(dict[str, msgspec.Raw])
_ITEMS = msgspec.json.Decoder(list[msgspec.Raw])


class FieldDecoder:
    """`decode` gives an object with one attribute for each field, and skips the other fields.

    It checks the whole value's syntax, but not that what it skips is UTF-8.
    """

    def __init__(self, fields: Sequence[str]) -> None:
        self.attributes = {field: f"field_{number}" for number, field in enumerate(fields)}
        slots = [(attribute, Any, None) for attribute in self.attributes.values()]
        names = {attribute: field for field, attribute in self.attributes.items()}
        self.decode: Callable[[bytes], Any]
        if any(char in '"\\' or char < " " for field in fields for char in field):
            # msgspec cannot pick a field whose name JSON has to escape.
            record = msgspec.defstruct("Record", slots)
            whole = msgspec.json.Decoder(dict, float_hook=Decimal)
            self.decode = lambda value: record(*map(whole.decode(value).get, fields))
        else:
            record = msgspec.defstruct("Record", slots, rename=names, gc=False)
            self.decode = msgspec.json.Decoder(record, float_hook=Decimal).decode


class JsonCodec:
    """Gives dicts that may lack what the shape does not want."""

    def __init__(self, shape: Shape) -> None:
        self._decode = msgspec.json.Decoder(_type_of(shape), float_hook=Decimal).decode

    def decode(self, value: bytes, start: int = 0) -> Value:
        value = value[start:]
        try:
            try:
                decoded = self._decode(value)
            except msgspec.ValidationError:  # A number stands where an object was expected.
                return _ANY_VALUE.decode(value)
            if not value.isascii():
                value.decode()
        except DECODE_ERRORS:
            return fault_of(value, wants_object=False)
        return decoded

    def changed(self, value: bytes, start: int, changes: Mapping[Place, Value]) -> bytes:
        """All that is not on the way to a change keeps its bytes."""
        try:
            return value[:start] + _changed(value[start:], changes)
        except (*DECODE_ERRORS, IndexError, ValueError):
            raise DoesNotFit from None


def _type_of(shape: Shape) -> Any:
    if shape is None:
        return Any
    entries = {name: _type_of(inner) for name, inner in shape.items()}
    part: Any = TypedDict("Part", entries, total=False)  # type: ignore[misc]
    return part | list[part | None] | str | int | bool | None


def _changed(value: bytes, changes: Mapping[Place, Value]) -> bytes:
    if () in changes:
        return to_json(changes[()])
    branches: dict[Any, dict[Place, Value]] = {}
    for place, new in changes.items():
        branches.setdefault(place[0], {})[place[1:]] = new
    parts: Any
    if all(isinstance(step, int) for step in branches):
        parts = _ITEMS.decode(value)
    else:
        parts = dict.fromkeys(branches, b"null") if value == b"null" else _ENTRIES.decode(value)
    for step, inner in branches.items():
        old = parts.get(step, b"null") if isinstance(parts, dict) else parts[step]
        parts[step] = msgspec.Raw(_changed(bytes(old), inner))
    return msgspec.json.encode(parts)


def decode_object(value: bytes) -> dict[str, Any] | Fault:
    try:
        decoded = _ANY_VALUE.decode(value)
    except DECODE_ERRORS:
        return fault_of(value)
    return decoded if isinstance(decoded, dict) else Fault.NOT_AN_OBJECT


def fault_of(value: bytes, wants_object: bool = True) -> Fault:
    """What is wrong with a value that did not decode."""
    if not value.strip():
        return Fault.EMPTY
    if value.startswith(codecs.BOM_UTF8):
        return Fault.BYTE_ORDER_MARK
    if value[0] == 0 and len(value) >= 5:
        return Fault.FRAMED
    try:
        value.decode()
        _SYNTAX_ONLY.decode(value)
        if wants_object and not value.lstrip().startswith(b"{"):
            return Fault.NOT_AN_OBJECT
        _ANY_VALUE.decode(value)
    except UnicodeDecodeError:
        return Fault.NOT_UTF8
    except (msgspec.ValidationError, decimal.InvalidOperation):
        return Fault.HUGE_NUMBER
    except msgspec.DecodeError:
        return Fault.NOT_JSON
    except RecursionError:
        pass
    return Fault.TOO_DEEP


def as_written(value: Value) -> bytes:
    """JSON in which a number keeps its trailing zeros."""
    return str(value).encode() if type(value) is Decimal else to_json(value)
