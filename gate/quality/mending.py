"""Writing corrected values back into a message, in its own format and at their own places."""

import contextlib
from collections.abc import Callable, Mapping
from typing import Any

from gate.feel.comparison import equal
from gate.feel.limits import LIMIT_ERRORS
from gate.feel.numbers import NUMBER_TYPES
from gate.feel.values import Value, from_python, to_json
from gate.quality.verdict import Correction
from gate.records.faults import DoesNotFit, Fault
from gate.records.json import as_written
from gate.records.scalars import as_floats
from gate.records.shapes import Place, at, place_of, with_value
from gate.records.wire import Wire

Changes = dict[Place, Value]

_UNWRITABLE = (DoesNotFit, ValueError, ArithmeticError, *LIMIT_ERRORS)


def with_fields(record: Value, fields: Mapping[str, Value]) -> tuple[Value, dict[str, Place]]:
    """A changed copy, and each field's place. One whose way leads through no object is left."""
    places: dict[str, Place] = {}
    for field, new in fields.items():
        with contextlib.suppress(DoesNotFit):
            record = with_value(record, place := place_of(record, field), new)
            places[field] = place
    return record, places


class Mender:
    def __init__(self, wire: Wire) -> None:
        """The wire decodes whole values."""
        self._wire = wire

    def mend_flat(
        self, record: Any, fields: dict[str, Value]
    ) -> tuple[bytes, Correction, set[str]] | None:
        """For a record that is a whole JSON value."""
        try:
            value = encoded(record)
            whole = self._wire.decode(value)
            places = with_fields(whole, fields)[1]
            changes = {place: fields[field] for field, place in places.items()}
            mended = self._wire.changed(value, changes)
        except _UNWRITABLE:
            return None
        return (mended, Correction(mended, _old(whole, changes)), set(places)) if places else None

    def write(
        self,
        message: Any,
        frame: bytes,
        changes: Changes,
        origins: Callable[[Place], list[Place]],
        part_of: Callable[[Value], Value],
    ) -> tuple[Value, Correction] | None:
        """Gives the part as it reads afterwards. `changes` are by their places in that part.

        A part can have several origins, so each is tried until the change shows in the part.
        """
        try:
            value = frame + encoded(message)
        except _UNWRITABLE:
            return None
        original = self._wire.decode(value)
        candidates = {place: _nearest(origins(place), original) for place in changes}
        if not candidates or not all(candidates.values()):
            return None
        for turn in range(max(map(len, candidates.values()))):
            moved = {each[turn % len(each)]: changes[place] for place, each in candidates.items()}
            with contextlib.suppress(*_UNWRITABLE):
                mended = self._wire.changed(value, moved)
                whole = self._wire.decode(mended)
                part = None if type(whole) is Fault else part_of(whole)
                if all(_is_same(at(part, place), new) for place, new in changes.items()):
                    return part, Correction(mended[len(frame) :], _old(original, moved))
        return None


def _nearest(places: list[Place], whole: Value) -> list[Place]:
    """Those that need the fewest new objects, or a correction could invent an envelope."""
    lacking = [sum(at(whole, place[:end]) is None for end in range(len(place))) for place in places]
    return [place for place, count in zip(places, lacking, strict=True) if count == min(lacking)]


def encoded(record: Any) -> bytes:
    if isinstance(record, str):
        return record.encode(errors="surrogatepass")
    is_binary = isinstance(record, bytes | bytearray | memoryview)
    return bytes(memoryview(record)) if is_binary else to_json(from_python(record))


def _old(whole: Value, changes: Changes) -> bytes:
    names = (to_json(".".join(map(str, place))) for place in changes)
    values = (as_written(at(whole, place)) for place in changes)
    return b"{%b}" % b",".join(map(b"%b:%b".__mod__, zip(names, values, strict=True)))


def _is_same(read: Value, new: Value) -> bool:
    """A float holds only the nearest number, and JSON holds a date as text."""
    if type(read) in NUMBER_TYPES and type(new) in NUMBER_TYPES:
        return read in (new, *as_floats(new))
    return equal(read, new) is True or to_json(read) == to_json(new)
