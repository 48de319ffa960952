"""Which parts of a nested value are wanted, and places within one."""

from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

from gate.records.faults import DoesNotFit

Shape: TypeAlias = "dict[str, Shape] | None"
"""The wanted entries of an object, or of each object in a list. None wants the whole."""

Place: TypeAlias = tuple[str | int, ...]

PRESENCE = ""
"""Ends a path that only asks whether something is there."""


def shape_of(paths: Iterable[Sequence[str]]) -> Shape:
    branches: dict[str, list[Sequence[str]]] = {}
    for path in paths:
        if not path:
            return None
        branches.setdefault(path[0], []).append(path[1:])
    return {name: shape_of(rests) for name, rests in branches.items()}


def wanted(shape: Shape, name: str) -> bool:
    return shape is None or name in shape


def below(shape: Shape, name: str) -> Shape:
    return None if shape is None else shape[name]


def at(value: Any, place: Place) -> Any:
    for step in place:
        if isinstance(value, dict):
            value = value.get(step)
        else:
            is_there = isinstance(value, list) and isinstance(step, int) and step < len(value)
            value = value[step] if is_there else None
    return value


def place_of(record: Any, field: str) -> tuple[str, ...]:
    """A dot leads into an object, unless the object has the name with its dots."""
    name, dot, rest = field.partition(".")
    if not dot or (isinstance(record, dict) and field in record):
        return (field,)
    return (name, *place_of(at(record, (name,)), rest))


def with_value(record: Any, place: Place, new: Any) -> Any:
    """A copy, which shares all that is not on the way to the place."""
    if not place:
        return new
    if record is not None and not isinstance(record, dict):
        raise DoesNotFit
    record = record or {}
    return {**record, place[0]: with_value(record.get(place[0]), place[1:], new)}
