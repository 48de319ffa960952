"""Consumed messages, by partition and in columns, so that most work is a `map` in C."""

import itertools
import math
import random
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from operator import itemgetter
from typing import Any

from confluent_kafka import Message

from gate.quality import Gate, Verdict
from gate.quality.abort import AbortWatch
from gate.quality.state.memory import Memory
from gate.quality.verdict import Subject

Partition = tuple[str, int]
Headers = list[tuple[str, Any]] | None

_COLUMNS = ("offsets", "keys", "values", "timestamps", "headers", "verdicts", "subjects")
_SLICE = 64
_JUDGING_SECONDS = 1.0

MAX_BATCH = 25_000
_FIRST_BATCH = 1000
_BATCH_MEMORY = 100 * 10**6
# Bytes of memory, as measured on a backlog. Every byte of a record is also held three times.
_PER_RECORD, _PER_HEADER, _PER_EVENT = 1500, 700, 2000
_WEIGHED = 100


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
    has_readings: bool = False

    @property
    def place(self) -> Partition:
        return self.topic, self.partition

    def where(self, at: int) -> str:
        return f'offset {self.offsets[at]} of "{self.topic}" partition {self.partition}'

    def only(self, positions: Collection[int]) -> "Run":
        def pick(column: list[Any]) -> Any:
            return [column[at] for at in positions] if column else []

        return replace(self, **{name: pick(getattr(self, name)) for name in _COLUMNS})

    def memory_for(self, at: int) -> int:
        """Roughly what this record takes until it is committed."""
        headers = [value for _, value in self.headers[at] or ()]
        size = sum(map(len, filter(None, (self.keys[at], self.values[at], *headers))))
        events = len(self.verdicts[at].defects)
        return _PER_RECORD + 3 * size + _PER_HEADER * len(headers) + _PER_EVENT * events

    def keep_first(self, count: int) -> None:
        for name in _COLUMNS:
            del getattr(self, name)[count:]

    def judge(self, gate: Gate, memory: Memory | None, deadline: float) -> None:
        """Judge the records, or as many as there is time for: a worker must keep polling."""
        judge: Any = gate.check if gate.is_bare else gate.inspector(memory)
        if gate.reads_context:
            times = (stamp if stamp >= 0 else None for stamp in self.timestamps)
            answers = map(
                judge, self.values, self.keys, self.headers, times, itertools.repeat(self.topic)
            )
        else:
            answers = map(judge, self.values)
        found: list[Any] = list(answers) if deadline == math.inf else []
        while len(found) < len(self.values) and (not found or time.monotonic() < deadline):
            found += itertools.islice(answers, min(_SLICE, len(found) + 1))
        self.verdicts = found if gate.is_bare else list(map(itemgetter(0), found))
        self.subjects = list(map(itemgetter(1), found)) if gate.has_subject else []
        self.has_readings = gate.has_readings
        self.keep_first(len(found))


class Batch:
    """What one commit holds."""

    def __init__(self, messages: list[Message], *, one_topic: bool) -> None:
        self.read_at = time.monotonic()
        self.runs = runs_of(messages, one_topic=one_topic)
        self.starts = {run.place: run.offsets[0] for run in self.runs}
        self.abort_reason: str | None = None
        self.is_full = False
        self._read_up_to = self.ends

    @property
    def ends(self) -> dict[Partition, int]:
        return {run.place: run.offsets[-1] + 1 for run in self.runs}

    @property
    def size(self) -> int:
        return sum(len(run.offsets) for run in self.runs)

    @property
    def left_over(self) -> dict[Partition, int]:
        """Where to read again, for each partition that was cut short."""
        resume = self.starts | self.ends
        return {place: at for place, at in resume.items() if at < self._read_up_to[place]}

    def judge(self, judge_run: Callable[[Run, float], None]) -> None:
        deadline = time.monotonic() + _JUDGING_SECONDS
        for count, run in enumerate(self.runs, 1):
            judge_run(run, deadline)
            if time.monotonic() > deadline:
                del self.runs[count:]

    def end_at_abort(self, watch: AbortWatch) -> None:
        for count, run in enumerate(self.runs, 1):
            if cause := watch.first_cause(run.verdicts):
                run.keep_first(cause[0] + 1)
                self.abort_reason = cause[1]
                del self.runs[count:]


class BatchLimit:
    """Large batches spread the cost of a commit, as far as memory allows.

    Smaller ones get past a slow broker, and close in on a record that is refused.
    """

    records = _FIRST_BATCH

    def grow_after(self, batch: Batch) -> None:
        """The next records are taken to be like these."""
        if batch.is_full or batch.size >= _FIRST_BATCH:
            runs = random.choices(batch.runs, [len(run.offsets) for run in batch.runs], k=_WEIGHED)
            weight = sum(run.memory_for(random.randrange(len(run.offsets))) for run in runs)
            fitting = _BATCH_MEMORY * _WEIGHED // weight
            self.records = max(1, min(MAX_BATCH, fitting, self.records * 4))

    def shrink_below(self, records: int) -> None:
        self.records = max(1, records // 8)


def runs_of(messages: list[Message], *, one_topic: bool) -> list[Run]:
    by_partition: dict[Any, list[Message]] = {}
    for place, group in itertools.groupby(messages, Message.partition if one_topic else place_of):
        by_partition.setdefault(place, []).extend(group)
    return [_run(group) for group in by_partition.values()]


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
