"""The gate as a library: a pack, ready to judge records."""

import functools
import os
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Protocol, Self, TypeVar

from gate.dmn.tracing import Tracer
from gate.errors import RulesError
from gate.feel.functions import custom
from gate.quality.context import Headers, Text, Time
from gate.quality.judge import Judge
from gate.quality.keeper import Keeper
from gate.quality.mending import Mender
from gate.quality.messages import Messages
from gate.quality.pack import Pack, assemble, draft_pack
from gate.quality.state.memory import Memory
from gate.quality.unseen import UnseenFields, UnseenInMessages
from gate.quality.verdict import Subject, Verdict
from gate.records.wire import Schemas, Wire

Answer_co = TypeVar("Answer_co", covariant=True)

_CHANGES_HELD_BACK = 1024


class Judging(Protocol[Answer_co]):
    def __call__(
        self,
        value: bytes | str | Mapping[str, object] | list[Any] | None,
        key: Text = None,
        headers: Headers = None,
        time: Time = None,
        topic: str | None = None,
    ) -> Answer_co: ...


class Gate:
    """Safe to share between threads."""

    check: Judging[Verdict]
    """Judge one record: bytes, text, a dict, or None for a tombstone. Bad data never raises.

    In a pack that remembers, each call advances this gate's history. For flat JSON and rules
    that do not, this is the generated function itself, without the cost of a method around it.
    """

    def __init__(self, pack: Pack, schemas: Schemas | None = None) -> None:
        self.pack, self.schemas = pack, schemas
        self.name, self.version = pack.name, pack.version
        self.has_readings = any(book.origin.of_reading for book in pack.books)
        self._memory, self._lock = self.new_memory(), threading.Lock()
        self._messages = None if pack.is_flat and not schemas else Messages(pack, schemas)
        self.check = self._check_and_keep if pack.layout else self._check
        if self._messages:
            self._judges = self._messages.judges
        else:
            self._prepare_flat(pack)
        self.fields = list(dict.fromkeys(name for each in self._judges for name in each.fields))
        self.has_subject = self.has_readings or any(each.has_subject for each in self._judges)
        self.reads_context = (
            schemas is not None
            or pack.intake.reads_context
            or any(each.reads_context for each in self._judges)
        )

    def _prepare_flat(self, pack: Pack) -> None:
        (book,) = pack.books
        judge = Judge(book, places=pack.silence is not None)
        self._judges = [judge]
        self._keeper = Keeper(book, judge, pack.layout) if pack.layout or book.corrections else None
        self._mend = Mender(Wire(None, None)).mend_flat
        if not self._keeper:
            self.check = judge.check

    @classmethod
    def load(
        cls,
        path: str | os.PathLike[str],
        *,
        functions: custom.CustomFunctions | None = None,
        schemas: Schemas | None = None,
        optimise: bool = True,
        follows_topics: bool = False,
        tracer: Tracer | None = None,
    ) -> Self:
        """Compile a pack's folder or a lone `.dmn` file. Raises RulesError for any mistake."""
        pack = assemble(draft_pack(Path(path), custom.adapt(functions), optimise, tracer))
        for table in pack.tables.values():
            if not (table.settings.file or follows_topics):
                raise RulesError(
                    f"{pack.files[0]}: [tables.{table.name}]: only the service reads its topic; "
                    'add a file = "..." to stand in for it here'
                )
        return cls(pack, schemas)

    @property
    def code(self) -> str:
        """The generated Python, to read."""
        models = [book.graph.program.text() for book in self.pack.books]
        return "\n\n".join([self.pack.intake.code, *models] if self._messages else models)

    def new_memory(self, *, advances: bool = True) -> Memory | None:
        """Empty state for one partition, or None if the pack remembers nothing."""
        return Memory(self.pack.layout, advances=advances) if self.pack.layout else None

    def inspector(self, memory: Memory | None) -> Judging[tuple[Verdict, Subject]]:
        """Like `check`, but against this state, and giving what events may say of the record."""
        if self._messages:
            return functools.partial(self._messages.inspect, memory)
        if self._keeper:
            return functools.partial(self._keeper.inspect, memory, self._mend)
        return self._judges[0].inspect  # type: ignore[no-any-return]

    @property
    def is_bare(self) -> bool:
        """Whether `check` is quicker than an inspector, and as good."""
        return not (self._messages or self.has_subject)

    def watch_fields(self) -> UnseenFields:
        if self._messages:
            return UnseenInMessages(self._messages.unseen_fields)
        return UnseenFields(self.fields)

    @functools.cached_property
    def _own_inspector(self) -> Judging[tuple[Verdict, Subject]]:
        return self.inspector(self._memory)

    def _check(self, *arguments: Any, **named: Any) -> Verdict:
        return self._own_inspector(*arguments, **named)[0]

    def _check_and_keep(self, *arguments: Any, **named: Any) -> Verdict:
        with self._lock:
            verdict = self._own_inspector(*arguments, **named)[0]
            if self._memory is not None and self._memory.uncommitted >= _CHANGES_HELD_BACK:
                self._memory.commit()
        return verdict
