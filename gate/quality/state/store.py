"""Entries in the order of their last use, with changes held back until they are committed.

What is evicted follows from the sequence of writes alone, and never from where the commits fell.
"""

import itertools
from collections import Counter, OrderedDict
from collections.abc import Iterator

import msgspec

_WITNESSES = 32


class Stamped(msgspec.Struct, gc=False):
    """Every entry is a JSON object with its record's time, in milliseconds."""

    time: int
    by: int | None = None
    """A checksum of the record's key, where that is not the entry's own."""


_stamp = msgspec.json.Decoder(Stamped).decode


def _median(entries: list[Stamped]) -> int:
    return sorted(each.time for each in entries)[(len(entries) - 1) // 2]


class Store:
    def __init__(self, max_entries: int, max_age: int) -> None:
        self.max_entries, self.max_age = max_entries, max_age
        self.committed: OrderedDict[bytes, bytes] = OrderedDict()
        self.roll_back()

    def __len__(self) -> int:
        return self._size

    def get(self, key: bytes) -> bytes | None:
        return self.changed.get(key) or (None if key in self.evicted else self.committed.get(key))

    def put(self, key: bytes, entry: bytes, *, is_new: bool) -> None:
        self.changed[key] = entry
        self.changed.move_to_end(key)
        if is_new:
            self.evicted.discard(key)
            self._size += 1
            while self._size > self.max_entries:
                self._evict(self._oldest()[0], "size")

    def stamp_for(self, time: int, last: int | None) -> int:
        """The time for an entry. A clock that fell far back must not make a live one look old."""
        if last is None:
            last = _stamp(next(self._newest())).time if self._size else time
        return time if time >= last - self.max_age else max(time, _median(self._witnesses()))

    def expire(self, time: int) -> None:
        """Evict what is too old, if a record of this time suggests that something may be.

        The present is the median time of the latest entries, so one wild clock cannot move it.
        """
        # The margin makes each sweep worth its cost.
        if abs(time - _stamp(self._oldest()[1]).time) <= self.max_age + self.max_age // 8:
            return
        witnesses = self._witnesses()
        present, passed = _median(witnesses), 0
        voices = {each.by for each in witnesses if each.time >= present - self.max_age // 2}
        while passed < min(_WITNESSES, self._size):
            key, entry = self._oldest()
            oldest = _stamp(entry)
            if abs(present - oldest.time) <= self.max_age:
                return
            # One key can make many entries, and its word alone holds only against its own.
            if present > oldest.time and (len(voices) > 1 or voices <= {None, oldest.by}):
                self._evict(key, "age")
            else:
                self.put(key, entry, is_new=False)  # Out of the way of those behind it.
                passed += 1

    def load(self, key: bytes, entry: bytes | None) -> None:
        """Apply a change that was committed earlier. Call `roll_back` after the last."""
        self.committed.pop(key, None)
        if entry is not None:
            self.committed[key] = entry

    def commit(self) -> None:
        committed = self.committed
        for key in self.evicted:
            committed.pop(key, None)
        for key, entry in self.changed.items():
            committed[key] = entry
            committed.move_to_end(key)
        self.roll_back()

    def roll_back(self) -> None:
        self.changed: OrderedDict[bytes, bytes] = OrderedDict()
        self.evicted: set[bytes] = set()
        self.evictions: Counter[str] = Counter()
        self._size = len(self.committed)
        self._untouched = iter(self.committed)
        self._head = next(self._untouched, None)

    def _witnesses(self) -> list[Stamped]:
        return list(map(_stamp, itertools.islice(self._newest(), _WITNESSES)))

    def _is_untouched(self, key: bytes) -> bool:
        return key not in self.changed and key not in self.evicted

    def _oldest(self) -> tuple[bytes, bytes]:
        while self._head is not None and not self._is_untouched(self._head):
            self._head = next(self._untouched, None)
        if self._head is None:
            return next(iter(self.changed.items()))
        return self._head, self.committed[self._head]

    def _newest(self) -> Iterator[bytes]:
        yield from reversed(self.changed.values())
        yield from (
            entry for key, entry in reversed(self.committed.items()) if self._is_untouched(key)
        )

    def _evict(self, key: bytes, reason: str) -> None:
        self.changed.pop(key, None)
        self.evicted.add(key)
        self.evictions[reason] += 1
        self._size -= 1
