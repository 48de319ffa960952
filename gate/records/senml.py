"""Resolving a SenML pack, as RFC 8428 describes it."""

from datetime import datetime
from decimal import Decimal
from typing import Any

from gate.feel import numbers
from gate.feel.causes import Cause, null, unfit
from gate.feel.numbers import NUMBER_TYPES
from gate.feel.values import Value
from gate.records.scalars import since_epoch

INDEX = "index"
"""The entry of a resolved record that gives its place in the pack, from 0."""

MAX_NAME = 500
"""Every reading repeats the base name, so a long one would take memory without bound."""

_VERSION = 10
_FIRST_ABSOLUTE_TIME = 2**28
_BASES = frozenset({"bn", "bt", "bu", "bv", "bs", "bver"})
_OTHER_VALUES = frozenset({"vs", "vb", "vd"})


def resolve(pack: Value, now: datetime) -> list[dict[str, Value]] | None:
    """The records in order of time, without those that only set bases.

    A field of the wrong type is left for the rules to find, or is null where it would be a sum.
    """
    if type(pack) is not list:
        return unfit(pack)
    base: dict[str, Any] = {}
    resolved = []
    for index, entry in enumerate(pack):
        if type(entry) is not dict:
            return null(Cause.WRONG_TYPE)
        record = dict(entry)
        for label in entry:
            if label in _BASES:
                base[label] = record.pop(label)
            elif label.endswith("_"):  # The sender forbids reading this without understanding it.
                return null(Cause.BAD_VALUE)
        version = base.get("bver", _VERSION)
        if type(version) is not int or version > _VERSION:
            return null(Cause.BAD_VALUE)
        if record or not entry:
            _apply(base, record, now)
            record[INDEX] = index
            resolved.append(record)
    return sorted(resolved, key=lambda record: record["t"] or 0)


def _apply(base: dict[str, Any], record: dict[str, Value], now: datetime) -> None:
    stem, name = base.get("bn", ""), record.get("n", "")
    is_name = type(stem) is type(name) is str and len(stem) + len(name) <= MAX_NAME
    record["n"] = stem + name if is_name else None
    if "bu" in base:
        record.setdefault("u", base["bu"])
    time = _sum(base.get("bt", 0), record.get("t", 0))
    if time is not None and time < _FIRST_ABSOLUTE_TIME:
        time = _sum(Decimal(since_epoch(now)).scaleb(-9), time)
    record["t"] = time
    if "bv" in base and ("v" in record or _OTHER_VALUES.isdisjoint(record)):
        record["v"] = _sum(base["bv"], record.get("v", 0))
    if "bs" in base:
        record["s"] = _sum(base["bs"], record.get("s", 0))


def _sum(base: Value, own: Value) -> Value:
    are_numbers = type(base) in NUMBER_TYPES and type(own) in NUMBER_TYPES
    return numbers.add(base, own) if are_numbers else None
