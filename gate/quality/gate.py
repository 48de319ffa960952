"""The gate as a library: a pack, ready to judge records."""

import functools
import os
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Protocol, Self, TypeVar

from gate.errors import RulesError
from gate.feel.functions import custom
from gate.quality.context import Headers, Text, Time
from gate.quality.judge import Judge
from gate.quality.keeper import Keeper
from gate.quality.pack import Pack, load_pack
from gate.quality.state.memory import Memory
from gate.quality.verdict import Subject, Verdict

Answer_co = TypeVar("Answer_co", covariant=True)

_CHANGES_HELD_BACK = 1024


class Judging(Protocol[Answer_co]):
    def __call__(
        self,
        value: bytes | str | Mapping[str, object] | None,
        key: Text = None,
        headers: Headers = None,
        time: Time = None,
        topic: str | None = None,
    ) -> Answer_co: ...


class Gate:
    """Safe to share between threads."""

    check: Judging[Verdict]
    """Judge one record: JSON, a dict, or None for a tombstone. Bad data never raises.

    In a pack that remembers, each call advances this gate's history. Otherwise this is the
    generated function itself, without the cost of a method around it.
    """

    def __init__(self, pack: Pack) -> None:
        judge = Judge(pack)
        self.pack = pack
        self.name, self.version = pack.name, pack.version
        self.fields = judge.fields
        self.reads_context, self.has_subject = judge.reads_context, judge.has_subject
        self._judge = judge
        self._keeper = Keeper(pack, judge) if pack.layout or pack.corrections else None
        self._memory, self._lock = self.new_memory(), threading.Lock()
        self.check = self._check_and_keep if self._keeper else judge.check

    def new_memory(self, *, advances: bool = True) -> Memory | None:
        """Empty state for one partition, or None if the pack remembers nothing."""
        return Memory(self.pack.layout, advances=advances) if self.pack.layout else None

    def inspector(self, memory: Memory | None) -> Judging[tuple[Verdict, Subject]]:
        """Like `check`, but against this state, and giving what events may say of the record."""
        if self._keeper:
            return functools.partial(self._keeper.inspect, memory)
        return self._judge.inspect  # type: ignore[no-any-return]

    def _check_and_keep(self, *arguments: Any, **named: Any) -> Verdict:
        assert self._keeper
        with self._lock:
            verdict = self._keeper.inspect(self._memory, *arguments, **named)[0]
            if self._memory is not None and self._memory.uncommitted >= _CHANGES_HELD_BACK:
                self._memory.commit()
        return verdict

    @classmethod
    def load(
        cls,
        path: str | os.PathLike[str],
        *,
        functions: custom.CustomFunctions | None = None,
        optimise: bool = True,
        follows_topics: bool = False,
    ) -> Self:
        """Compile a pack's folder or a lone `.dmn` file. Raises RulesError for any mistake."""
        pack = load_pack(Path(path), custom.adapt(functions), optimise)
        for table in pack.tables.values():
            if not (table.settings.file or follows_topics):
                raise RulesError(
                    f"{pack.files[0]}: [tables.{table.name}]: only the service reads its topic; "
                    'add a file = "..." to stand in for it here'
                )
        return cls(pack)

    @property
    def code(self) -> str:
        """The generated Python, to read."""
        return self.pack.graph.program.text()
