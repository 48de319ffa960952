"""Judging a whole source: its counts, its best fixes, and its records by route."""

import base64
import contextlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO, Any

import msgspec

from gate.errors import UsageError
from gate.quality import Gate
from gate.quality.mending import encoded
from gate.quality.registry import UNDECODABLE
from gate.quality.totals import KindTotals, count_profiles
from gate.quality.verdict import Profile
from gate.records.faults import Fault
from gate.records.sources import Chunk, Source, Wanted
from gate.steward.judging import SourceJudge, untyped_numbers, wanted_by
from gate.steward.repair import FixCounts
from gate.steward.sharing import in_shares, shares_possible
from gate.stream.batch import Run
from gate.stream.events import EventFormat
from gate.stream.settings import Outputs
from gate.stream.writer import Writer

Listener = Callable[[Run, Chunk], None]

_PLACES_NAMED = 20


@dataclass
class _Share:
    totals: KindTotals = field(default_factory=KindTotals)
    recovered: Counter[str] = field(default_factory=Counter)
    unreadable: list[tuple[int, int, str]] = field(default_factory=list)
    unseen: set[str] | None = None
    notes: list[str] = field(default_factory=list)


class Check:
    def __init__(self, gate: Gate, source: Source, now: int | None = None) -> None:
        self.gate, self.source, self._now = gate, source, now
        self.totals = KindTotals()
        self.recovered = Counter[str]()
        """How many records each single repair would bring to use."""
        self.warnings = gate.pack.warnings()

    def run(self, listeners: Sequence[Listener] = (), *, takes_all: bool = False) -> None:
        gate, source = self.gate, self.source
        is_in_order = bool(listeners or gate.pack.layout)
        count = shares_possible() if source.is_large and not is_in_order else 1
        wanted = wanted_by(gate, takes_all=takes_all)
        shares = in_shares(
            lambda n: self._judge(replace(wanted, share=(n, count)), listeners), count
        )
        for share in shares:
            self.totals.merge(share.totals)
            self.recovered += share.recovered
        source.notes = list(dict.fromkeys(note for share in shares for note in share.notes))
        unreadable = sorted(each for share in shares for each in share.unreadable)
        for partition, place, message in unreadable[:_PLACES_NAMED]:
            self.warnings.append(f"{source.name}, {source.where(partition, place)}: {message}")
        if len(unreadable) > _PLACES_NAMED:
            self.warnings.append("more records cannot be read; --out lists them all in its events")
        unseen = [share.unseen for share in shares if share.unseen is not None]
        for name in sorted(set.intersection(*unseen)) if unseen else ():
            self.warnings.append(f'the rules read the field "{name}", which no record has')
        for name in untyped_numbers(gate) if source.is_text else ():
            self.warnings.append(
                f'the rules compare "{name}" with a number, but in this file it is text; '
                "declare its type as number in the model"
            )

    def _judge(self, wanted: Wanted, listeners: Sequence[Listener]) -> _Share:
        share, counts, unseen = _Share(), Counter[Profile](), self.gate.watch_fields()
        judge, fixes = SourceJudge(self.gate, self.source, self._now), FixCounts(self.gate.pack)
        room = event_format(self.gate).room
        if wanted.share[0]:
            self.source.on_progress = lambda done, total: None
        for chunk in self.source.chunks(wanted):
            run = judge.judge(chunk)
            counts.update(found := count_profiles(run.verdicts, run.has_readings))
            if not isinstance(chunk.values[0], dict | Fault):  # A table has all of its columns.
                unseen.look_at(chunk.values)
                share.unseen = set(unseen.names)
            if len(share.unreadable) <= _PLACES_NAMED and any(map(_is_undecodable, found)):
                share.unreadable += (
                    (run.partition, place, verdict.defects[0].message)
                    for place, verdict in zip(run.offsets, run.verdicts, strict=True)
                    if _is_undecodable(verdict.profile)
                )
            for listener in listeners:
                listener(run, chunk)
            if len(counts) > room:
                share.totals.add(counts)
                share.recovered += fixes.of(counts)
                counts.clear()
        share.totals.add(counts)
        share.recovered += fixes.of(counts)
        share.notes = self.source.notes
        return share


def _is_undecodable(profile: Profile) -> bool:
    return any(defect.id == UNDECODABLE for defect in profile.defects)


def event_format(gate: Gate) -> EventFormat:
    return EventFormat(gate, "check", "default", "check")


@contextlib.contextmanager
def writing_to(folder: Path, gate: Gate) -> Iterator[Listener]:
    """JSON Lines for each route and for the events. They replace older files only once whole."""
    writer = Writer(Outputs(*Outputs._fields), event_format(gate), forwards=True)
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
