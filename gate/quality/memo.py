"""A cache from field values to what the rules on those fields give."""

from collections.abc import Callable
from typing import Any

MAX_BYTES = 2**20
_MAX_KEY_BYTES = 2048
_MISSES_BEFORE_TRIAL = 8192
_WEIGHT_OF_THE_UNKEPT = 32
"""A field of numbers never hits, so its trial comes sooner."""
_TRIAL_LOOKUPS = 1024
_WORTHWHILE_HITS = _TRIAL_LOOKUPS // 3
_ENTRY_BYTES = 100

Lookup = Callable[[Any], int | None]


class Memo:
    """Generated code runs `look_up(key) or memo.miss(key)`, so a hit is one `dict.get`.

    Only text and null are kept: numbers seldom repeat, and as keys `true` and `1` are the same.
    Hits are not counted. After many misses a short trial counts them, and if they are few,
    `look_up` becomes the rules themselves.
    """

    def __init__(
        self, compute: Callable[[Any], int], set_look_up: Callable[[Lookup], None]
    ) -> None:
        self._compute = compute
        self._set_look_up = set_look_up
        self._codes: dict[Any, int] = {}
        self._bytes = self._misses = self._trial_lookups = self._trial_hits = 0
        set_look_up(self._codes.get)

    def miss(self, key: Any) -> int:
        code = self._compute(key)
        size = _size(key)
        if size <= _MAX_KEY_BYTES and self._bytes + size <= MAX_BYTES:
            self._codes[key] = code
            self._bytes += size
        self._misses += 1 if size <= _MAX_KEY_BYTES else _WEIGHT_OF_THE_UNKEPT
        if self._misses >= _MISSES_BEFORE_TRIAL:
            self._set_look_up(self._on_trial)
        return code

    def _on_trial(self, key: Any) -> int | None:
        code = self._codes.get(key)
        self._trial_lookups += 1
        self._trial_hits += code is not None
        if self._trial_lookups >= _TRIAL_LOOKUPS:
            # Emptied either way, so that it follows values that drift.
            self._codes.clear()
            is_worthwhile = self._trial_hits >= _WORTHWHILE_HITS
            self._bytes = self._misses = self._trial_lookups = self._trial_hits = 0
            self._set_look_up(self._codes.get if is_worthwhile else self._compute)
        return code


def _size(key: Any) -> int:
    size = _ENTRY_BYTES
    for part in key if type(key) is tuple else (key,):
        if type(part) is not str and part is not None:
            return MAX_BYTES
        size += part.__sizeof__()
    return size
