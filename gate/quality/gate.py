"""The gate as a library: a pack, ready to judge records."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Protocol, Self, TypeVar

from gate.feel.functions import custom
from gate.quality.context import Headers, Text, Time
from gate.quality.judge import Judge
from gate.quality.pack import Pack, load_pack
from gate.quality.verdict import Subject, Verdict

Answer_co = TypeVar("Answer_co", covariant=True)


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

    This is the generated function itself, since a method around it would cost a twentieth more.
    """

    inspect: Judging[tuple[Verdict, Subject]]
    """As `check`, with the pack's key, its source and the fields that its events include."""

    def __init__(self, pack: Pack) -> None:
        judge = Judge(pack)
        self.pack = pack
        self.name, self.version = pack.name, pack.version
        self.fields = judge.fields
        self.reads_context, self.has_subject = judge.reads_context, judge.has_subject
        self.check, self.inspect = judge.check, judge.inspect

    @classmethod
    def load(
        cls,
        path: str | os.PathLike[str],
        *,
        functions: custom.CustomFunctions | None = None,
        optimise: bool = True,
    ) -> Self:
        """Compile a pack's folder or a lone `.dmn` file. Raises RulesError for any mistake."""
        return cls(load_pack(Path(path), custom.adapt(functions), optimise))

    @property
    def code(self) -> str:
        """The generated Python, to read."""
        return self.pack.graph.program.text()
