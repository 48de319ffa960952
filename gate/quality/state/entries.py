"""A key's history as JSON: `{"time": ms, "<track>": [oldest, ..., latest]}`.

A track is named after a digest of its expression, so it outlives any change of rules that leaves
the expression alone. One that the rules no longer read is dropped when its key is next written.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

import msgspec

from gate.dmn.steps import Step
from gate.feel import iso8601
from gate.feel.values import KINDS, Kind, Value, to_text

MAX_VALUE_BYTES = 1000
"""A larger value is remembered as null, so that no record can make its key's entry unwritable."""

MAX_ENTRY_BYTES = 256_000
"""Past this, a key's longest track loses its older half."""

_AS_JSON = frozenset({Kind.NULL, Kind.BOOLEAN, Kind.NUMBER, Kind.STRING})
_encode = msgspec.json.Encoder(decimal_format="number").encode


@dataclass
class Track:
    name: str
    step: Step
    only_used: bool
    length: int = 1

    @property
    def is_tagged(self) -> bool:
        """Whether its values must go through `thaw`."""
        return self.step.result.kind not in (*_AS_JSON, Kind.MOMENT)


def freeze(value: Value) -> Value:
    """JSON's scalars stand for themselves, and a list is a list. The rest is tagged."""
    kind = KINDS[type(value)]
    if kind in _AS_JSON:
        return value
    if kind is Kind.LIST:
        return list(map(freeze, value))
    if kind is Kind.CONTEXT:
        return {"context": {key: freeze(item) for key, item in value.items()}}
    return None if kind in (Kind.RANGE, Kind.FUNCTION) else {"@": to_text(value)}


def thaw(frozen: Value) -> Value:
    if type(frozen) is list:
        return list(map(thaw, frozen))
    if type(frozen) is not dict:
        return frozen
    if "@" in frozen:
        return iso8601.parse_any(frozen["@"])
    return {key: thaw(item) for key, item in frozen["context"].items()}


def _fits(frozen: Value) -> bool:
    try:
        return len(_encode(frozen)) <= MAX_VALUE_BYTES
    except (ValueError, RecursionError):
        return False


def _freeze_any(value: Value) -> Value:
    try:
        frozen = freeze(value)
    except RecursionError:
        return None
    return frozen if _fits(frozen) else None


def _freeze_moment(moment: datetime | None) -> datetime | None:
    """RFC 3339 has whole minutes of offset, microseconds, and years of four digits."""
    if moment is None or (type(moment) is datetime and moment.tzinfo in (UTC, None)):
        return moment
    offset = moment.utcoffset()
    if getattr(moment, "cycles", 0) or (offset and offset.seconds % 60):
        return None
    return datetime.combine(moment.date(), moment.timetz())


Upkeep = tuple[str, int, bool, Callable[[Value], Value] | None]
"""A track's name, where to cut it, whether it takes only used records, and how it keeps a value."""


class EntryFormat:
    def __init__(self, tracks: Iterable[Track]) -> None:
        """Several kinds of message can share a track. The longest has the say."""
        fields: list[Any] = [("time", int, 0)]
        self.upkeep: dict[str, Upkeep] = {}
        for track in {t.name: t for t in sorted(tracks, key=lambda t: t.length)}.values():
            is_moment = track.step.result.kind is Kind.MOMENT
            fields.append((track.name, list[datetime | None] if is_moment else list, []))
            convert = _freeze_moment if is_moment else _freeze_any if track.is_tagged else None
            self.upkeep[track.name] = track.name, -track.length, track.only_used, convert
        self.empty: Callable[[], Any] = msgspec.defstruct("History", fields, gc=False)
        self.decode: Callable[[bytes], Any] = msgspec.json.Decoder(
            self.empty, float_hook=Decimal
        ).decode

    def advanced(
        self, entry: Any, time: int, tracks: Sequence[Upkeep], values: Sequence[Value], used: bool
    ) -> bytes:
        entry.time = time
        for (name, keep, only_used, convert), value in zip(tracks, values, strict=False):
            if used or not only_used:
                kept = getattr(entry, name)
                kept.append(convert(value) if convert else value)
                del kept[:keep]
        try:
            encoded = _encode(entry)
        except ValueError:  # Python's own values can hold half a character, or 5,000 digits.
            return self._trimmed(entry)
        return encoded if len(encoded) <= MAX_VALUE_BYTES else self._trimmed(entry)

    def _trimmed(self, entry: Any) -> bytes:
        tracks = [kept for name in self.upkeep if (kept := getattr(entry, name))]
        for kept in tracks:
            kept[-1] = kept[-1] if _fits(kept[-1]) else None
        while len(encoded := _encode(entry)) > MAX_ENTRY_BYTES:
            longest = max(tracks, key=lambda kept: len(_encode(kept)))
            del longest[: len(longest) // 2 + 1]
        return encoded
