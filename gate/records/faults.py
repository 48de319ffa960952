"""Why bytes are not a record."""

from enum import Enum


class Fault(Enum):
    """It never quotes the value."""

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
    FRAMED = (
        "registry-framed",
        "The value is in a schema registry's wire format; to read it, set --schema-registry.",
    )
    UNKNOWN_SCHEMA = "unknown-schema", "The schema registry does not know the record's schema id."
    SCHEMA_MISMATCH = "schema-mismatch", "The record's bytes do not fit its schema."
    UNUSABLE_SCHEMA = "unusable-schema", "The record's schema cannot be used; the log says why."
    BROKEN_ROW = "broken-row", "The row's cells do not fit the header, or its quotes do not close."

    def __init__(self, code: str, explanation: str) -> None:
        self.code = code
        self.explanation = explanation


class DoesNotFit(Exception):
    """A corrected value cannot be written at that place, or under the record's schema."""


class UnusableSchema(Exception):
    """The registry gave a schema that cannot be compiled. That is not the record's fault."""
