"""The state of one partition, and one record's view of it."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import msgspec

from gate.feel.causes import Cause, null
from gate.feel.limits import LIMIT_ERRORS
from gate.feel.types import read_string
from gate.feel.values import Value, to_json
from gate.quality.context import milliseconds
from gate.quality.state.entries import EntryFormat
from gate.quality.state.forms import Needs
from gate.quality.state.store import Store

FORMAT = b"1"
"""The version that starts every key of the state topic. A letter for the kind of entry follows."""

HISTORY_KEYS, SEEN_KEYS, SILENT_KEYS = (FORMAT + kind for kind in (b"h:", b"s:", b"q:"))
MAX_SIGHTINGS = 1000
_MAX_KEY_BYTES = 200


class _Sightings(msgspec.Struct, gc=False):
    time: int
    times: list[int]


_decode_sightings = msgspec.json.Decoder(_Sightings).decode


def key_bytes(key: Value) -> bytes | None:
    """The same for 7 and "7", as JSON and CSV write it. A long key becomes its digest."""
    if type(key) is str:
        encoded = key.encode(errors="surrogatepass")
    elif type(key) is bytes or key is None:
        encoded = key or b""
    elif type(key) is list and None in key:
        return None
    else:
        try:
            encoded = to_json(key) if type(key) in (list, dict) else read_string(key).encode()
        except LIMIT_ERRORS:
            return None
    return (
        hashlib.sha256(encoded).hexdigest().encode()
        if len(encoded) > _MAX_KEY_BYTES
        else encoded or None
    )


class Layout:
    """What a pack keeps, and for how long."""

    def __init__(self, needs: Needs, max_keys: int, max_age: int, *, by_key: bool) -> None:
        self.format = EntryFormat(list(needs.tracks.values()))
        self.track_count = len(needs.tracks)
        self.sightings = list(needs.sightings.values())
        self.max_keys, self.max_age, self.by_key = max_keys, max_age, by_key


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
        self._seen.max_age = max((each.span for each in layout.sightings), default=0)

    def __len__(self) -> int:
        return len(self._history) + len(self._seen)

    @property
    def history(self) -> Store:
        return self._history

    @property
    def uncommitted(self) -> int:
        return len(self._history.changed) + len(self._seen.changed)

    def recall(self, key: Value, moment: datetime | None) -> "Recollection":
        layout, name = self._layout, key_bytes(key)
        if moment is None or (name is None and layout.by_key):
            return Recollection(self._seen, name, None, layout.format.empty(), None)
        time, stored = milliseconds(moment), name and self._history.get(name)
        if not stored:
            return Recollection(self._seen, name, time, layout.format.empty(), None)
        entry = layout.format.decode(stored)
        last = entry.time
        # Decided here, so that a verdict does not depend on whether a sweep has come by.
        return Recollection(
            self._seen,
            name,
            time,
            layout.format.empty() if time - last > layout.max_age else entry,
            last,
        )

    def advance(self, recollection: "Recollection", values: Sequence[Value], *, used: bool) -> None:
        """`values` has one for each track, and then one for each sighting."""
        layout, key, time, last = (
            self._layout,
            recollection.key,
            recollection.time,
            recollection.last_time,
        )
        assert time is not None
        if layout.by_key and key:
            entry = layout.format.advanced(recollection.entry, time, values, used=used)
            self._history.put(key, entry, is_new=last is None)
            stride = layout.max_age // 16 + 1
            if last is None or last // stride != time // stride:
                self._history.expire(time)
        for sighting, value in zip(layout.sightings, values[layout.track_count :], strict=True):
            if seen_key := _seen_key(sighting.name, value):
                stored = self._seen.get(seen_key)
                earlier = _decode_sightings(stored).times if stored else []
                # Measured from the one before, so that a wild clock does not wipe the rest.
                times = [each for each in earlier if each >= min(time, earlier[-1]) - sighting.span]
                entry = msgspec.json.encode(_Sightings(time, [*times, time][-MAX_SIGHTINGS:]))
                self._seen.put(seen_key, entry, is_new=stored is None)
                self._seen.expire(time)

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


@dataclass(slots=True)
class Recollection:
    seen: Store
    key: bytes | None
    time: int | None
    """None if the record has no place in history, for want of a key or a time."""
    entry: Any
    last_time: int | None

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
    """A date and time is taken at UTC, so that one instant is one value."""
    parts = value if type(value) is list else [value]
    plain = [
        milliseconds(part) if isinstance(part, datetime) and part.tzinfo else part for part in parts
    ]
    key = key_bytes(plain)
    return key and name.encode() + key
