"""Judges held or discarded records again, and releases those that are now usable.

Each release is noted in a compacted topic, in the transaction that writes the record. All replays
into one `use` topic share a transactional id, so starting one fences the one before, and only then
are the notes read. No record is therefore released twice.
"""

import contextlib
import dataclasses
import functools
import math
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import msgspec
from confluent_kafka import KafkaError, KafkaException

from gate.errors import GateError, UsageError
from gate.feel.values import to_json
from gate.quality import Gate
from gate.stream import events
from gate.stream.batch import Run, runs_of
from gate.stream.clients import describe, kafka_error
from gate.stream.delivery import RolledBack, Sender
from gate.stream.rules import follow_tables
from gate.stream.scan import Scanner
from gate.stream.settings import RunSettings
from gate.stream.topics import Topics, batch_size_for
from gate.stream.writer import QUALITY_HEADER, SOURCE_HEADER, Produce, Writer

RELEASED, ALREADY_RELEASED, STILL_UNUSABLE = "released", "already released", "still unusable"
HELD_BY_HISTORY, FILTERED_OUT, FOREIGN = "held by history", "filtered out", "not from this input"
OUTCOMES = (RELEASED, ALREADY_RELEASED, STILL_UNUSABLE, HELD_BY_HISTORY, FILTERED_OUT, FOREIGN)
NOTE_VERSION = 1

_FENCED = (KafkaError._FENCED, KafkaError.PRODUCER_FENCED, KafkaError.INVALID_PRODUCER_EPOCH)


class _Source(msgspec.Struct):
    topic: str
    partition: int
    offset: int


class _Quality(msgspec.Struct):
    defects: list[str]
    history: bool = False


@dataclass(frozen=True)
class Selection:
    route: str
    since: int | None = None
    until: int | None = None
    defects: frozenset[str] = frozenset()

    def __post_init__(self) -> None:
        if self.since is not None and self.until is not None and self.since >= self.until:
            raise UsageError("--since must be earlier than --until")

    def takes(self, timestamp: int, defects: list[str]) -> bool:
        is_early = self.since is not None and timestamp < self.since
        is_late = self.until is not None and timestamp >= self.until
        return not (is_early or is_late or (self.defects and self.defects.isdisjoint(defects)))


class Replay:
    def __init__(
        self, settings: RunSettings, gate: Gate, selection: Selection, *, dry_run: bool
    ) -> None:
        (self._input,) = settings.inputs
        self._settings, self._gate, self._selection, self._dry_run = (
            settings,
            gate,
            selection,
            dry_run,
        )
        self._outputs = settings.outputs(self._input)
        self.topic: str = getattr(self._outputs, selection.route)
        self._notes = f"{self._outputs.use}.released"
        self._events = events.EventFormat(gate, settings.group_id, settings.environment, "replay")
        self._writer = Writer(self._outputs, self._events, forwards=True)
        self.outcomes: Counter[str] = Counter()

    def run(self, report: Callable[[int, int], object]) -> None:
        """`report` is told how many offsets are done, and of how many."""
        try:
            with contextlib.closing(
                Scanner(self._settings.cluster, self._settings.group_id)
            ) as scanner:
                self._replay(scanner, report)
        except (KafkaException, RolledBack) as error:
            cause = kafka_error(error)
            if cause and cause.code() in _FENCED:
                raise GateError(
                    f'a later replay into "{self._outputs.use}" has taken over'
                ) from None
            advice = getattr(error, "remedy", None) or "run it again to go on"
            raise GateError(f"the replay stopped ({describe(error)}); {advice}") from None

    def _replay(self, scanner: Scanner, report: Callable[[int, int], object]) -> None:
        topics = Topics(self._settings.cluster)
        if not self._gate.pack.settings.replay and not self._dry_run:
            raise GateError(
                "the pack says replay = false, since an old record would undo the later ones of "
                "its key. Have the source send those keys again instead"
            )
        if topics.is_embedded and not self._dry_run:
            raise GateError("a replay needs transactions, which the embedded broker lacks")
        if (
            not self._dry_run
            and topics.has(self._outputs.use)
            and topics.existing(self._outputs.use).is_compacted
        ):
            raise GateError(
                f'"{self._outputs.use}" is compacted, so an old record would replace a newer '
                "value, or undo its deletion. Send the records through the input again instead"
            )
        for table in follow_tables(self._gate, self._settings):
            with contextlib.closing(table):
                table.follow()
        held = topics.existing(self.topic)
        spans = [scanner.span((self.topic, n)) for n in range(held.partitions)]
        sender = None
        if not self._dry_run:
            source = topics.existing(self._input) if topics.has(self._input) else held
            wanted = {
                "use": self._outputs.use,
                "events": self._outputs.events,
                "released": self._notes,
            }
            outputs = topics.ensure(dataclasses.replace(source, partitions=held.partitions), wanted)
            sender = Sender(
                self._settings.cluster, f"gate.{self._outputs.use}.replay", batch_size_for(outputs)
            )
            sender.start()
            sender.learn(wanted.values())
        noted = topics.existing(self._notes).partitions if topics.has(self._notes) else 0
        done, total = 0, sum(map(len, spans))
        for partition, span in enumerate(spans):
            released: set[bytes] = set()
            if span and partition < noted:
                notes = self._notes, partition
                released = {
                    note.key()
                    for each in scanner.batches(notes, scanner.span(notes))
                    for note in each
                }
            for messages in scanner.batches((self.topic, partition), span):
                self._release(messages, released, sender)
                report(done + messages[-1].offset() + 1 - span.start, total)
            report(done := done + len(span), total)

    def _release(self, messages: list[Any], released: set[bytes], sender: Sender | None) -> None:
        (run,) = runs_of(messages, one_topic=True)
        outcomes: Counter[str] = Counter()
        origins: dict[int, int] = {}
        for at, (headers, timestamp) in enumerate(zip(run.headers, run.timestamps, strict=True)):
            try:
                own = dict(headers or ())
                source = msgspec.json.decode(own[SOURCE_HEADER], type=_Source)
                quality = msgspec.json.decode(own[QUALITY_HEADER], type=_Quality)
            except (KeyError, TypeError, msgspec.DecodeError):
                source = None
            if source is None or (source.topic, source.partition) != (self._input, run.partition):
                outcomes[FOREIGN] += 1
            elif not self._selection.takes(timestamp, quality.defects):
                outcomes[FILTERED_OUT] += 1
            elif quality.history:
                outcomes[HELD_BY_HISTORY] += 1
            else:
                origins[at] = source.offset

        # The rules, the headers and the events all see the record where it first was.
        run = run.only(origins)
        original = dataclasses.replace(run, topic=self._input, offsets=list(origins.values()))
        if self._gate.schemas:
            self._gate.schemas.forget_misses()
        original.judge(self._gate, self._gate.new_memory(advances=False), math.inf)
        usable: dict[int, bytes] = {}
        for at, verdict in enumerate(original.verdicts):
            # With the timestamp, since a topic that is deleted and made again reuses its offsets.
            parts = self._input, run.partition, original.offsets[at], run.timestamps[at]
            note = "/".join(map(str, parts)).encode()
            outcome = (
                ALREADY_RELEASED
                if note in released
                else RELEASED
                if verdict.route == "use"
                else STILL_UNUSABLE
            )
            outcomes[outcome] += 1
            if outcome == RELEASED:
                released.add(note)
                usable[at] = note
        if sender and usable:
            counted = dataclasses.replace(original, topic=run.topic, offsets=run.offsets)
            sender.commit(
                functools.partial(
                    self._write, original.only(usable), counted.only(usable), usable.values()
                )
            )
        self.outcomes += outcomes

    def _write(self, original: Run, counted: Run, notes: Iterable[bytes], produce: Produce) -> None:
        self._writer.write_records(original, produce)
        value = to_json(
            {"version": NOTE_VERSION, "rules": self._gate.version, "time": events.now()}
        )
        for note in notes:
            produce(self._notes, value, note, original.partition)
        for tally in self._events.tallies(counted):
            produce(self._outputs.events, tally, None, original.partition)
