"""A record of what each step gave and which rows fired, from the same generated code."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from gate.feel.causes import Cause
from gate.feel.values import Value

if TYPE_CHECKING:
    from gate.dmn.steps import Step, Why
    from gate.dmn.table import Table


@dataclass(frozen=True)
class Note:
    value: Value
    cause: Cause | None
    rows: list[tuple[Table, int]]
    """Counted from 0, in its own table and in any that it called."""


class Tracer:
    """For one thread, and for code that is not optimised, since caches skip steps."""

    def __init__(self) -> None:
        self._notes: dict[Step, Note] = {}
        self._rows: list[tuple[Table, int]] = []

    def on_row(self, table: Table, row: int) -> None:
        self._rows.append((table, row))

    def on_step(self, step: Step, value: Value, why: Why) -> None:
        self._notes[step] = Note(value, (why or {}).get(step), self._rows)
        self._rows = []

    def take(self) -> dict[Step, Note]:
        notes, self._notes, self._rows = self._notes, {}, []
        return notes
