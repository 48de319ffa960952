"""JSON objects, of which only some fields are wanted."""

import codecs
import decimal
from collections.abc import Callable, Sequence
from decimal import Decimal
from enum import Enum
from typing import Any

import msgspec

DECODE_ERRORS = (msgspec.DecodeError, UnicodeDecodeError, RecursionError, decimal.InvalidOperation)

_ANY_VALUE = msgspec.json.Decoder(float_hook=Decimal)
_SYNTAX_ONLY = msgspec.json.Decoder(msgspec.Raw)


class Fault(Enum):
    """Why a value is not a record. It never quotes the value."""

    EMPTY = "empty", "The value is empty."
    NOT_UTF8 = "not-utf-8", "The value is not UTF-8 text."
    NOT_JSON = "not-json", "The value is not valid JSON."
    BYTE_ORDER_MARK = (
        "byte-order-mark",
        "The value starts with a byte-order mark, which JSON forbids.",
    )
    NOT_AN_OBJECT = "not-an-object", "The value is JSON, but not an object."
    TOO_DEEP = "too-deep", "The value nests too deeply to be read."
    HUGE_NUMBER = "huge-number", "The value has a number with too many digits to be read."

    def __init__(self, code: str, explanation: str) -> None:
        self.code = code
        self.explanation = explanation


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


def decode_object(value: bytes) -> dict[str, Any] | Fault:
    try:
        decoded = _ANY_VALUE.decode(value)
    except DECODE_ERRORS:
        return fault_of(value)
    return decoded if isinstance(decoded, dict) else Fault.NOT_AN_OBJECT


def fault_of(value: bytes) -> Fault:
    """What is wrong with a value that did not decode."""
    if not value.strip():
        return Fault.EMPTY
    if value.startswith(codecs.BOM_UTF8):
        return Fault.BYTE_ORDER_MARK
    try:
        value.decode()
        _SYNTAX_ONLY.decode(value)
        if not value.lstrip().startswith(b"{"):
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


_SHALLOW = msgspec.json.Decoder(dict[str, msgspec.Raw])


def with_field(value: bytes, path: Sequence[str], new: bytes) -> tuple[bytes, bytes] | None:
    """The object with one field set to some JSON, and the field's old JSON.

    Other fields keep their bytes. None if the path leads through something that is no object.
    """
    try:
        fields = {} if value == b"null" else _SHALLOW.decode(value)
    except DECODE_ERRORS:
        return None
    # A name that holds a dot is taken whole, if the object has it.
    name, rest = (".".join(path), ()) if ".".join(path) in fields else (path[0], path[1:])
    old = bytes(fields.get(name, b"null"))
    if rest:
        inner = with_field(old, rest, new)
        if inner is None:
            return None
        new, old = inner
    fields[name] = msgspec.Raw(new)
    return msgspec.json.encode(fields), old
