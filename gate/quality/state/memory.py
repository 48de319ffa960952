"""The state of one partition, and one record's view of it."""

import hashlib
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any, NamedTuple

import msgspec

from gate.feel.causes import Cause, null
from gate.feel.limits import LIMIT_ERRORS
from gate.feel.temporal import instant_of
from gate.feel.values import Value, to_text
from gate.quality.context import milliseconds
from gate.quality.state.entries import EntryFormat, Upkeep
from gate.quality.state.forms import Needs
from gate.quality.state.store import Store

FORMAT = b"1"
"""The version that starts every key of the state topic. A letter for the kind of entry follows."""

HISTORY_KEYS, SEEN_KEYS, SILENT_KEYS = (FORMAT + kind for kind in (b"h:", b"s:", b"q:"))
MAX_SIGHTINGS = 1000
_SIGHTINGS_ALWAYS_KEPT = 8
_MAX_KEY_BYTES = 200


class _Sightings(msgspec.Struct, gc=False):
    time: int
    times: list[int]
    by: int | None = None


_decode_sightings = msgspec.json.Decoder(_Sightings).decode


def key_bytes(key: Value) -> bytes | None:
    """The same for 7, 7.0 and "7". A long key is digested, and one with a null part is none."""
    try:
        if type(key) is bytes or key is None:
            encoded = key or b""
        else:
            encoded = (key if type(key) is str else _spelled(key)).encode(errors="surrogatepass")
    except (_NullPart, *LIMIT_ERRORS):
        return None
    return (
        hashlib.sha256(encoded).hexdigest().encode()
        if len(encoded) > _MAX_KEY_BYTES
        else encoded or None
    )


class _NullPart(Exception):
    pass


def _spelled(part: Value) -> str:
    """Neither the order of a context's entries nor the zone of an instant makes a difference."""
    if part is None:
        raise _NullPart
    if type(part) is list:
        texts = [each if type(each) is str else _spelled(each) for each in part]
        return f"[{','.join([f'{len(each)}:{each}' for each in texts])}]"
    if type(part) is dict:
        return _spelled([[name, part[name]] for name in sorted(part)])
    return str(instant_of(part)) if isinstance(part, datetime) else to_text(part)


class Share(NamedTuple):
    """What the records of one kind add to the state."""

    tracks: Sequence[Upkeep]
    sightings: Sequence[tuple[str, int]]


class Layout:
    """What a pack keeps, and for how long."""

    def __init__(
        self, needs: Sequence[Needs], max_keys: int, max_age: int, *, by_key: bool
    ) -> None:
        self.format = EntryFormat(track for each in needs for track in each.tracks.values())
        sightings = (sighting for each in needs for sighting in each.sightings.values())
        self.spans = {each.name: each.span for each in sorted(sightings, key=lambda s: s.span)}
        self.max_keys, self.max_age, self.by_key = max_keys, max_age, by_key

    def share_of(self, needs: Needs) -> Share:
        tracks = [self.format.upkeep[name] for name in needs.tracks]
        return Share(tracks, [(name, self.spans[name]) for name in needs.sightings])


class Memory:
    def __init__(self, layout: Layout, *, advances: bool = True) -> None:
        """One that does not advance shows every record an empty history, as a replay needs."""
        self.advances = advances
        self._history, self._seen = Store(0, 0), Store(0, 0)
        self._stores = {HISTORY_KEYS: self._history, SEEN_KEYS: self._seen}
        self.adopt(layout)

    def adopt(self, layout: Layout) -> None:
        """Go on under other rules."""
        self._layout = layout
        self._history.max_entries = self._seen.max_entries = layout.max_keys
        self._history.max_age = layout.max_age
        self._seen.max_age = max(layout.spans.values(), default=0)

    def __len__(self) -> int:
        return len(self._history) + len(self._seen)

    @property
    def history(self) -> Store:
        return self._history

    @property
    def uncommitted(self) -> int:
        return len(self._history.changed) + len(self._seen.changed)

    def recall(self, key: Value, moment: datetime | None) -> "Recollection":
        is_plain = type(key) is str and 0 < len(key) <= _MAX_KEY_BYTES and key.isascii()
        layout, name = self._layout, key.encode() if is_plain else key_bytes(key)
        if moment is None or (name is None and layout.by_key):
            return Recollection(self._seen, name, None, layout.format.empty(), None)
        time, stored = milliseconds(moment), name and self._history.get(name)
        if not stored:
            return Recollection(self._seen, name, time, layout.format.empty(), None)
        entry = layout.format.decode(stored)
        return Recollection(self._seen, name, time, entry, entry.time, stored)

    def advance(
        self, recollection: "Recollection", share: Share, values: Sequence[Value], used: bool
    ) -> None:
        """`values` has one for each track, and then one for each sighting."""
        layout, key, time, last = (
            self._layout,
            recollection.key,
            recollection.time,
            recollection.last_time,
        )
        assert time is not None
        if layout.by_key and key:
            is_later = last is not None and time >= last
            stamp = time if is_later else self._history.stamp_for(time, last)
            entry = layout.format.advanced(recollection.entry, stamp, share.tracks, values, used)
            self._history.put(key, entry, is_new=last is None)
            stride = layout.max_age // 16 + 1
            if last is None or last // stride != stamp // stride:
                self._history.expire(stamp)
        if share.sightings:
            seen = zip(share.sightings, values[len(share.tracks) :], strict=True)
            for (name, span), value in seen:
                if seen_key := _seen_key(name, value):
                    self._note_sighting(seen_key, time, span, key)

    def retell(
        self, records: Sequence[tuple["Recollection", Sequence[Value]]], share: Share
    ) -> None:
        """Puts these latest records into history again, as they came and as not used."""
        form, entries = self._layout.format, dict[bytes, bytes | None]()
        for recollection, values in records:
            key = recollection.key
            if key and recollection.time is not None and (current := self._history.get(key)):
                before = entries.get(key, recollection.stored)
                entry = form.decode(before) if before else form.empty()
                entries[key] = form.advanced(
                    entry, form.decode(current).time, share.tracks, values, False
                )
        for key, told in entries.items():
            self._history.put(key, told or b"", is_new=False)

    def _note_sighting(self, seen_key: bytes, time: int, span: int, key: bytes | None) -> None:
        stored = self._seen.get(seen_key)
        earlier = _decode_sightings(stored) if stored else None
        times = [*earlier.times, time] if earlier else [time]
        if len(times) > _SIGHTINGS_ALWAYS_KEPT:
            # From the earliest of the latest few, so that a wild clock does not wipe the rest.
            since = min(times[-_SIGHTINGS_ALWAYS_KEPT:]) - span
            times = [each for each in times[-MAX_SIGHTINGS:] if each >= since]
        stamp = self._seen.stamp_for(time, earlier.time if earlier else None)
        entry = _Sightings(stamp, times, zlib.crc32(key) if key else None)
        self._seen.put(seen_key, msgspec.json.encode(entry), is_new=stored is None)
        self._seen.expire(stamp)

    def changes(self) -> Iterator[tuple[bytes, bytes | None]]:
        """Since the last commit, in an order from which `load` rebuilds the order of use."""
        for prefix, store in self._stores.items():
            yield from ((prefix + key, None) for key in store.evicted)
            yield from zip(map(prefix.__add__, store.changed), store.changed.values(), strict=True)

    def load(self, key: bytes, entry: bytes | None) -> None:
        """Call `roll_back` after the last."""
        self._stores[key[:3]].load(key[3:], entry)

    def commit(self) -> Counter[str]:
        """Gives the number of evictions, by reason."""
        evictions = self._history.evictions + self._seen.evictions
        for store in self._stores.values():
            store.commit()
        return evictions

    def roll_back(self) -> None:
        for store in self._stores.values():
            store.roll_back()


class Recollection(msgspec.Struct, gc=False):
    seen: Store
    key: bytes | None
    time: int | None
    """None if the record has no place in history, for want of a key or a time."""
    entry: Any
    last_time: int | None
    stored: bytes | None = None

    def times_seen(self, name: str, value: Value, span: int) -> int | None:
        key, time = _seen_key(name, value), self.time
        if key is None or time is None:
            return null(Cause.MISSING)
        stored = self.seen.get(key)
        return (
            sum(abs(time - each) <= span for each in _decode_sightings(stored).times)
            if stored
            else 0
        )


def _seen_key(name: str, value: Value) -> bytes | None:
    key = key_bytes([value])
    return key and name.encode() + key
