"""Judging a whole source: its counts, its best fixes, and its records by route."""

import base64
import contextlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import IO, Any

import msgspec

from gate.errors import UsageError
from gate.quality import Gate
from gate.quality.mending import encoded
from gate.quality.registry import UNDECODABLE
from gate.quality.settling import MAX_PROFILES
from gate.quality.totals import KindTotals, count_profiles
from gate.quality.verdict import Profile
from gate.records.faults import Fault
from gate.records.sources import Chunk, Source
from gate.steward.judging import SourceJudge, untyped_numbers, wanted_by
from gate.steward.repair import FixCounts
from gate.stream.batch import Run
from gate.stream.events import EventFormat
from gate.stream.settings import Outputs
from gate.stream.writer import Writer

Listener = Callable[[Run, Chunk], None]

_PLACES_NAMED = 20


class Check:
    def __init__(self, gate: Gate, source: Source, now: int | None = None) -> None:
        self.gate, self.source = gate, source
        self.totals, self.fixes = KindTotals(), FixCounts(gate.pack)
        self.warnings = gate.pack.warnings()
        self._judge, self._unreadable = SourceJudge(gate, source, now), 0

    def run(self, listeners: Sequence[Listener] = (), *, takes_all: bool = False) -> None:
        gate, counts, unseen = self.gate, Counter[Profile](), self.gate.watch_fields()
        is_table = False
        for chunk in self.source.chunks(wanted_by(gate, takes_all=takes_all)):
            run = self._judge.judge(chunk)
            counts.update(found := count_profiles(run.verdicts, run.has_readings))
            is_table = isinstance(chunk.values[0], dict | Fault)
            if not is_table:
                unseen.look_at(chunk.values)
            if self._unreadable <= _PLACES_NAMED and any(map(_is_undecodable, found)):
                self._name_unreadable(run)
            for listener in listeners:
                listener(run, chunk)
            if len(counts) > MAX_PROFILES:
                self._count(counts)
        self._count(counts)
        overall = self.totals.overall()
        for field in unseen.names if overall.records and not is_table else ():
            self.warnings.append(f'the rules read the field "{field}", which no record has')
        for field in untyped_numbers(gate) if self.source.is_text else ():
            self.warnings.append(
                f'the rules compare "{field}" with a number, but in this file it is text; '
                "declare its type as number in the model"
            )

    def _count(self, counts: Counter[Profile]) -> None:
        self.totals.add(counts)
        self.fixes.add(counts)
        counts.clear()

    def _name_unreadable(self, run: Run) -> None:
        for place, verdict in zip(run.offsets, run.verdicts, strict=True):
            if _is_undecodable(verdict.profile):
                self._unreadable += 1
                where = f"{self.source.name}, {self.source.where(run.partition, place)}"
                if self._unreadable > _PLACES_NAMED:
                    self.warnings.append(
                        f"{where}: so is this, and more may be; --out lists them all"
                    )
                    return
                self.warnings.append(f"{where}: {verdict.defects[0].message}")


def _is_undecodable(profile: Profile) -> bool:
    return any(defect.id == UNDECODABLE for defect in profile.defects)


def event_writer(gate: Gate, *, forwards: bool) -> Writer:
    """Its outputs are named for their roles."""
    events = EventFormat(gate, "check", "default", "check")
    return Writer(Outputs(*Outputs._fields), events, forwards=forwards)


@contextlib.contextmanager
def writing_to(folder: Path, gate: Gate) -> Iterator[Listener]:
    """JSON Lines for each route and for the events. They replace older files only once whole."""
    writer = event_writer(gate, forwards=True)
    parts = {role: folder / f".{role}.jsonl.part" for role in Outputs._fields}
    try:
        with contextlib.ExitStack() as stack:
            folder.mkdir(parents=True, exist_ok=True)
            files: dict[str, IO[bytes]] = {
                r: stack.enter_context(p.open("wb")) for r, p in parts.items()
            }

            def produce(role: str, value: Any, *_: object) -> None:
                files[role].write(_as_line(value) + b"\n")

            def write(run: Run, chunk: Chunk) -> None:
                for at, place in enumerate(run.offsets) if chunk.broken else ():
                    if place in chunk.broken:
                        run.values[at] = chunk.broken[place].encode()
                writer.write(run, produce)

            yield write
        for role, part in parts.items():
            part.replace(folder / f"{role}.jsonl")
    except OSError as error:
        raise UsageError(f"{error.filename or folder}: {error.strerror}") from None
    finally:
        for part in parts.values():
            with contextlib.suppress(OSError):
                part.unlink()


def _as_line(value: Any) -> bytes:
    """What no line can hold, such as Avro, goes as base64."""
    line = b"null" if value is None else encoded(value).rstrip(b"\r\n")
    if b"\n" not in line and not line.startswith((b"\0", b"\1")):
        return line
    try:
        return msgspec.json.format(line, indent=-1)
    except (msgspec.DecodeError, RecursionError):
        return b'{"base64":"%b"}' % base64.b64encode(value)
