"""The loop: read a batch, judge it, write it, commit it, count it."""

import contextlib
import logging
import threading
import time
from collections import Counter
from collections.abc import Callable
from operator import attrgetter

from confluent_kafka import KafkaException, Message

from gate.errors import GateError, RulesError
from gate.quality import Gate
from gate.quality.settings import Severity
from gate.quality.totals import Totals
from gate.stream import batch
from gate.stream.batch import Run
from gate.stream.clients import describe
from gate.stream.delivery import RolledBack
from gate.stream.link import Link
from gate.stream.rules import FileWatch, Load, Rules
from gate.stream.settings import RunSettings
from gate.stream.status import SharedStatus
from gate.stream.writer import Produce

MAX_BATCH = 10_000
_WAIT_SECONDS = 0.1
_CHORE_SECONDS = 0.5
_RETRY_SECONDS = 0.5

log = logging.getLogger("gate")


class Aborted(GateError):
    """The pack asked the gate to stop."""


class Worker:
    def __init__(
        self,
        settings: RunSettings,
        gate: Gate,
        reload: Load | None,
        name: str,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        """`name` is unique among live workers. One that replaces a dead worker takes its name."""
        self.status = SharedStatus()
        self.stopping = threading.Event()
        self.reload_requested = False
        self._settings, self._reload, self._name, self._clock = settings, reload, name, clock
        self._watch = FileWatch(gate.pack.files)
        self._limit = MAX_BATCH
        self._announcements: list[bytes] = []
        self._use(gate)
        self._announce("started", "info", "The gate started.", delivery=settings.delivery.value)

    def run(self) -> None:
        """Until `stopping` is set. Raises GateError where going on would lose a record."""
        while not self.stopping.is_set():
            try:
                with contextlib.closing(Link(self._settings, self._name)) as link:
                    self._work(link)
            except KafkaException as error:
                log.warning("Reconnecting to Kafka: %s", describe(error))
                with self.status as status:
                    status.is_ready, status.last_turn = False, self._clock()
                    status.counts.happenings["rollbacks"] += 1
                self.stopping.wait(_RETRY_SECONDS)

    def _work(self, link: Link) -> None:
        link.open()
        next_chores = 0.0
        try:
            while not self.stopping.is_set():
                if self._clock() >= next_chores or self.reload_requested:
                    self._chores(link)
                    next_chores = self._clock() + _CHORE_SECONDS
                if messages := link.reader.poll(self._limit, _WAIT_SECONDS):
                    self._process(link, messages)
        except Aborted:
            raise
        except GateError as error:
            self._announce("stopped", "critical", f"The gate stopped: {error}")
            with contextlib.suppress(KafkaException, GateError):
                self._send_announcements(link)
            raise
        self._announce("stopped", "info", "The gate stopped.")
        self._send_announcements(link)

    def _process(self, link: Link, messages: list[Message]) -> None:
        started, rules = self._clock(), self._rules
        runs = batch.runs_of(messages, one_topic=len(self._settings.inputs) == 1)
        messages.clear()  # The runs have copies, and a batch can be large.
        spans = {run.place: (run.offsets[0], run.offsets[-1] + 1) for run in runs}
        link.make_room(spans)
        runs = list(batch.judge_in_time(runs, rules.gate))
        watch, abort_reason = rules.abort, None
        if watch.is_needed and not self._settings.observe:
            watch = watch.copy()
            for count, run in enumerate(runs, 1):
                if cause := watch.first_cause(run.verdicts):
                    run.keep_first(cause[0] + 1)
                    runs, abort_reason = runs[:count], cause[1]
                    break
        missed = [link.reader.missed_before(run) for run in runs]
        positions = {run.place: run.offsets[-1] + 1 for run in runs}

        def write(produce: Produce) -> None:
            for run, gap in zip(runs, missed, strict=True):
                aborts = abort_reason if run is runs[-1] else None
                rules.writers[run.topic].write(run, produce, missed=gap, abort_reason=aborts)

        try:
            link.sender.commit(write, link.reader.consumer, positions)
        except RolledBack as failure:
            link.reader.go_back((place, first) for place, (first, _) in spans.items())
            self._after_failure(link, failure, runs)
            return
        link.committed(positions)
        rules.abort = watch
        self._count(runs, missed, self._clock() - started)
        if abort_reason:
            raise Aborted(f"the pack stopped the gate at {_where(runs[-1], -1)}: {abort_reason}")
        left = ((place, positions.get(place, first), end) for place, (first, end) in spans.items())
        link.reader.go_back((place, offset) for place, offset, end in left if offset < end)
        self._limit = min(MAX_BATCH, self._limit * 2)

    def _after_failure(self, link: Link, failure: RolledBack, runs: list[Run]) -> None:
        """Smaller batches get past a slow broker, and close in on a record that is refused."""
        records = sum(len(run.offsets) for run in runs)
        if failure.remedy and records == 1:
            topic = failure.topic or getattr(
                self._settings.outputs(runs[0].topic), runs[0].verdicts[0].route
            )
            raise GateError(
                f'the record at {_where(runs[0], 0)} cannot be written to "{topic}" ({failure}). '
                f"It is not committed: {failure.remedy}, and start the gate again"
            )
        log.warning("A batch was rolled back, and will be read again: %s", failure)
        self._limit = max(1, records // 8)
        link.is_healthy = False
        with self.status as status:
            status.counts.happenings["rollbacks"] += 1

    def _count(self, runs: list[Run], missed: list[int], seconds: float) -> None:
        with self.status as status:
            counts = status.counts
            counts.happenings["commits"] += 1
            for run, gap in zip(runs, missed, strict=True):
                counts.totals[run.topic].add(Counter(map(attrgetter("profile"), run.verdicts)))
                counts.add_latency(seconds, len(run.verdicts))
                counts.missed[run.topic] += gap
        for run, gap in zip(runs, missed, strict=True):
            self._rules.unseen.look_at(run.values)
            if gap:
                log.error("Retention deleted %d records before %s", gap, _where(run, 0))

    def _chores(self, link: Link) -> None:
        if self._reload and (self._watch.has_changed() or self.reload_requested):
            self._try_new_rules(self._reload)
        self.reload_requested = False
        self._send_announcements(link)
        lag, is_ready = link.reader.lag(), link.check()
        with self.status as status:
            status.lag, status.is_ready, status.last_turn = lag, is_ready, self._clock()
            status.unseen_fields = self._rules.unseen.suspects

    def _try_new_rules(self, load: Load) -> None:
        old = self._rules.gate.version
        try:
            gate = load()
        except (RulesError, OSError) as error:
            message = f"The pack does not load, so version {old} stays in use: {error}"
            log.error("%s", message)
            self._announce("rules-rejected", "critical", message)
            with self.status as status:
                status.rules_are_stale = True
                status.counts.happenings["reload_failures"] += 1
            return
        with self.status as status:
            status.rules_are_stale = False
            status.counts.happenings["reloads"] += gate.version != old
        if gate.version != old:
            self._use(gate)
            message = f"The rules changed from version {old} to {gate.version}."
            log.info("%s", message)
            self._announce("rules-changed", "info", message, previous_version=old)

    def _use(self, gate: Gate) -> None:
        self._rules = Rules(gate, self._settings)
        self._watch.files = gate.pack.files
        with self.status as status:
            status.rules = {(gate.name, gate.version)}
            for topic in self._settings.inputs:
                status.counts.totals.setdefault(topic, Totals())

    def _announce(self, kind: str, severity: Severity, message: str, **details: object) -> None:
        text = self._settings.cluster.redact(message)[:4000]
        inputs = list(self._settings.inputs)
        event = self._rules.events.process(
            kind, severity, text, worker=self._name, inputs=inputs, **details
        )
        self._announcements.append(event)

    def _send_announcements(self, link: Link) -> None:
        topics = {self._settings.outputs(topic).events for topic in self._settings.inputs}

        def write(produce: Produce) -> None:
            for event in self._announcements:
                for topic in topics:
                    produce(topic, event, None, 0)

        try:
            if self._announcements:
                link.sender.commit(write)
                self._announcements.clear()
        except RolledBack as failure:
            if failure.remedy:
                topic = failure.topic or min(topics)
                raise GateError(
                    f'cannot write to "{topic}" ({failure}): {failure.remedy}'
                ) from None
            log.warning("An event could not be written, and will be tried again: %s", failure)
            link.is_healthy = False


def _where(run: Run, position: int) -> str:
    return f'offset {run.offsets[position]} of "{run.topic}" partition {run.partition}'
