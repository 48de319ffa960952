"""Consumed messages, by partition and in columns, so that most work is a `map` in C."""

import itertools
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from operator import itemgetter
from typing import Any

from confluent_kafka import Message

from gate.quality import Gate, Verdict
from gate.quality.verdict import Subject

Partition = tuple[str, int]
Headers = list[tuple[str, Any]] | None

_SLICE = 64
_JUDGING_SECONDS = 1.0


@dataclass
class Run:
    """Consecutive records of one partition."""

    topic: str
    partition: int
    offsets: list[int]
    keys: list[Any]
    values: list[Any]
    timestamps: list[int]
    headers: list[Headers]
    lost_headers: set[int]
    """The offsets of the records whose headers the client cannot read."""
    verdicts: list[Verdict] = field(default_factory=list)
    subjects: list[Subject] = field(default_factory=list)
    """Empty unless the pack has a key, a source or fields to include."""

    @property
    def place(self) -> Partition:
        return self.topic, self.partition

    def keep_first(self, count: int) -> None:
        columns: tuple[list[Any], ...] = (
            self.offsets,
            self.keys,
            self.values,
            self.timestamps,
            self.headers,
        )
        for column in (*columns, self.verdicts, self.subjects):
            del column[count:]

    def judge(self, gate: Gate, deadline: float) -> None:
        """Judge the records, or as many as there is time for: a worker must keep polling."""
        judge: Any = gate.inspect if gate.has_subject else gate.check
        if gate.reads_context:
            times = (stamp if stamp >= 0 else None for stamp in self.timestamps)
            answers = map(
                judge, self.values, self.keys, self.headers, times, itertools.repeat(self.topic)
            )
        else:
            answers = map(judge, self.values)
        found: list[Any] = []
        while len(found) < len(self.values) and (not found or time.monotonic() < deadline):
            found += itertools.islice(answers, _SLICE)
        if gate.has_subject:
            self.verdicts, self.subjects = (
                list(map(itemgetter(0), found)),
                list(map(itemgetter(1), found)),
            )
        else:
            self.verdicts = found
        self.keep_first(len(found))


def runs_of(messages: list[Message], *, one_topic: bool) -> list[Run]:
    by_partition: dict[Any, list[Message]] = {}
    for place, group in itertools.groupby(messages, Message.partition if one_topic else place_of):
        by_partition.setdefault(place, []).extend(group)
    return [_run(group) for group in by_partition.values()]


def judge_in_time(runs: list[Run], gate: Gate) -> Iterator[Run]:
    deadline = time.monotonic() + _JUDGING_SECONDS
    for run in runs:
        run.judge(gate, deadline)
        yield run
        if time.monotonic() > deadline:
            return


def place_of(message: Any) -> Partition:
    return message.topic(), message.partition()


def _run(messages: list[Message]) -> Run:
    offsets: list[Any] = list(map(Message.offset, messages))
    headers: list[Any] = []
    lost, unread = set(), iter(messages)
    while len(headers) < len(messages):
        try:
            headers.extend(map(Message.headers, unread))
        except (SystemError, UnicodeDecodeError):
            # A header's name is not UTF-8. Asking this message again could crash the process.
            lost.add(offsets[len(headers)])
            headers.append(None)
    return Run(
        *place_of(messages[0]),
        offsets,
        list(map(Message.key, messages)),
        list(map(Message.value, messages)),
        list(map(itemgetter(1), map(Message.timestamp, messages))),
        headers,
        lost,
    )
