"""`gate monitor`: follows event logs into the store, and keeps the behaviour models up to date."""

import contextlib
import itertools
import logging
import threading
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from confluent_kafka import KafkaException, Message, TopicPartition

from gate.errors import GateError
from gate.insight.alarms import CHANGES, Alarms
from gate.insight.models.behaviour import Behaviour, behaviour_of
from gate.insight.store import Store, Stream
from gate.insight.store.intake import Intake
from gate.insight.store.windows import Windows
from gate.stream.batch import Partition, place_of
from gate.stream.clients import REQUEST_SECONDS, Cluster, describe
from gate.stream.scan import Scanner
from gate.stream.topics import Topics

log = logging.getLogger("gate")

GROUP = "gate.monitor"

_BATCH, _BATCH_BYTES, _SLICE = 100_000, 64 * 2**20, 2000
_GATHER_SECONDS, _LOOK_SECONDS, _TIDY_SECONDS = 1.0, 2.0, 600.0


@dataclass(frozen=True)
class Limits:
    retention: int = 7 * 86_400_000
    """In milliseconds."""
    defects: int = 50_000_000
    """For each stream, so that a flood in one environment costs the others nothing."""


@dataclass
class Findings:
    """Replaced whole, so that other threads can read it."""

    behaviours: dict[Stream, Behaviour] = field(default_factory=dict)
    changes: Counter[tuple[Stream, str, str]] = field(default_factory=Counter)
    lag: dict[Partition, int] = field(default_factory=dict)
    is_ready: bool = False
    at: float = field(default_factory=time.monotonic)


class Monitor:
    def __init__(self, cluster: Cluster, logs: Sequence[str], store: Store, limits: Limits) -> None:
        topics = Topics(cluster)
        self._widths = {name: topics.existing(name).partitions for name in logs}
        self._cluster, self._store, self._limits = cluster, store, limits
        if store.ask("FROM origin WHERE cluster != ?", topics.cluster_id):
            raise GateError(
                "the store holds the events of another cluster; give this one its own --store"
            )
        store.writer.execute(
            "INSERT INTO origin SELECT ? WHERE NOT EXISTS (FROM origin)", [topics.cluster_id]
        )
        rows = store.ask("FROM positions")
        self._positions: dict[Partition, int] = {(name, part): at for name, part, at, _ in rows}
        self.skipped = Counter(dict.fromkeys(logs, 0) | {name: count for name, _, _, count in rows})
        self.taken = 0
        self.findings, self.stopping = Findings(), threading.Event()
        self._alarms, self._intake, self._windows = Alarms(store), Intake(store), Windows(store)
        self._followed: set[Partition] = set()
        self._to_reach: dict[Partition, int] | None = None

    def run(self) -> None:
        next_look = next_tidy = 0.0
        with contextlib.closing(Scanner(self._cluster, GROUP)) as scanner:
            self._producer = self._cluster.producer(None)
            while not self.stopping.is_set():
                if (started := time.monotonic()) > next_look:
                    self._look(scanner)
                    # The models must stay a small share of the time.
                    next_look = time.monotonic() + max(
                        _LOOK_SECONDS, 10 * (time.monotonic() - started)
                    )
                    if self.findings.is_ready and started > next_tidy:
                        self._store.tidy(
                            int(time.time() * 1000), self._limits.retention, self._limits.defects
                        )
                        self._intake, self._windows = Intake(self._store), Windows(self._store)
                        next_tidy = started + _TIDY_SECONDS
                self._take(self._gather(scanner))

    def _gather(self, scanner: Scanner) -> list[Any]:
        messages: list[Any] = []
        size, deadline = 0, time.monotonic() + _GATHER_SECONDS
        while len(messages) < _BATCH and size < _BATCH_BYTES and time.monotonic() < deadline:
            messages += (more := scanner.arrived(_SLICE, 0.1))
            size += sum(map(len, more))
            if self.stopping.is_set():
                break
        return messages

    def _take(self, messages: list[Any]) -> None:
        """The positions commit with the events, so that a crash repeats none and loses none."""
        if not messages:
            return
        by_log: dict[str, list[Any]] = {}
        for place, group in itertools.groupby(messages, place_of):
            (own := by_log.setdefault(place[0], [])).extend(group)
            self._positions[place] = own[-1].offset() + 1
        with self._store.transaction():
            for name, own in by_log.items():
                keys, values = list(map(Message.key, own)), list(map(Message.value, own))
                self.skipped[name] += self._intake.take(name, keys, values)
            self._store.writer.execute("DELETE FROM positions")
            rows = [(*place, at, self.skipped[place[0]]) for place, at in self._positions.items()]
            self._store.append("positions", rows)
        self.taken += len(messages)

    def _look(self, scanner: Scanner) -> None:
        try:
            lag, has_caught_up = self._follow(scanner)
        except KafkaException as error:
            log.warning("Waiting for Kafka: %s", describe(error))
            self.findings = Findings(self.findings.behaviours, self.findings.changes)
            return
        found = Findings(lag=lag, is_ready=has_caught_up)
        # Half way through the log, the past would be taken for the present.
        if has_caught_up:
            self._windows.cut()
        for stream in self._store.streams() if has_caught_up else ():
            rules = self._store.rules(stream)
            found.behaviours[stream] = behaviour = behaviour_of(
                self._store, stream, rules.description, int(time.time() * 1000)
            )
            for source, _, accuracy, usual in self._store.ask(CHANGES, stream.number):
                found.changes[stream, source, "down" if accuracy < usual else "up"] += 1
            for event in self._alarms.due(stream, rules, behaviour):
                if not self._write(stream.log, event):
                    break
        self.findings = (
            found
            if has_caught_up
            else Findings(
                self.findings.behaviours, self.findings.changes, lag, self.findings.is_ready
            )
        )

    def _follow(self, scanner: Scanner) -> tuple[dict[Partition, int], bool]:
        """Gives the lag, and whether all has been read that the logs held at the last look."""
        self._widths = {
            name: max(count, scanner.partitions(name)) for name, count in self._widths.items()
        }
        spans = {
            (name, n): scanner.span((name, n))
            for name, count in self._widths.items()
            for n in range(count)
        }
        made_anew = {
            place for place, span in spans.items() if self._positions.get(place, 0) > span.stop
        }
        if made_anew or spans.keys() != self._followed:
            self._positions = {
                place: at for place, at in self._positions.items() if place not in made_anew
            }
            starts = (
                TopicPartition(*place, max(span.start, self._positions.get(place, 0)))
                for place, span in spans.items()
            )
            scanner.follow(list(starts))
            self._followed, self._to_reach = set(spans), None
        read = {
            place: max(span.start, self._positions.get(place, 0), scanner.position(place))
            for place, span in spans.items()
        }
        ends = {place: span.stop for place, span in spans.items()}
        has_caught_up = all(read[place] >= end for place, end in (self._to_reach or ends).items())
        self._to_reach = ends
        return {place: max(0, end - read[place]) for place, end in ends.items()}, has_caught_up

    def _write(self, topic: str, event: bytes) -> bool:
        failures: list[object] = []
        try:
            self._producer.produce(
                topic, event, partition=0, on_delivery=lambda error, _: failures.append(error)
            )
            if self._producer.flush(REQUEST_SECONDS):
                failures.append("the brokers do not answer")
        except KafkaException as error:
            failures.append(describe(error))
        if failure := next(filter(None, failures), None):
            log.warning('An event could not be written to "%s": %s', topic, failure)
        return not failure
