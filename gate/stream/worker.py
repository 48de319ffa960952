"""The loop: read a batch, judge it, write it, commit it, count it."""

import contextlib
import ctypes
import gc
import logging
import threading
import time
from collections import Counter
from concurrent.futures import Future
from operator import attrgetter

from confluent_kafka import KafkaException

from gate.errors import GateError, RulesError
from gate.quality import Gate
from gate.quality.settings import Severity
from gate.quality.totals import Totals
from gate.stream.batch import Batch, Partition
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
    def __init__(self, settings: RunSettings, gate: Gate, reload: Load | None, name: str) -> None:
        """`name` is unique among live workers. One that replaces a dead worker takes its name."""
        self.status = SharedStatus()
        self.stopping = threading.Event()
        self.halted = ctypes.c_bool()
        """Set before leaving the group for a reason that must stop the others too, who share it."""
        self.reload_requested = False
        self._settings, self._reload, self._name = settings, reload, name
        self._watch = FileWatch(gate.pack.files)
        self._limit = MAX_BATCH
        self._announcements: list[bytes] = []
        self._use(gate)
        self._announce("started", "info", "The gate started.", delivery=settings.delivery.value)

    def run(self) -> None:
        """Until `stopping` is set. Raises GateError where going on would lose a record."""
        # A batch makes tens of thousands of short-lived objects, none of them in a cycle.
        gc.set_threshold(20 * MAX_BATCH)
        while not self.stopping.is_set():
            try:
                with contextlib.closing(Link(self._settings, self._name)) as link:
                    self._work(link)
            except KafkaException as error:
                log.warning("Reconnecting to Kafka: %s", describe(error))
                with self.status as status:
                    status.is_ready, status.last_turn = False, time.monotonic()
                    status.counts.happenings["rollbacks"] += 1
                self.stopping.wait(_RETRY_SECONDS)

    def _work(self, link: Link) -> None:
        link.open()
        try:
            while not self.stopping.is_set():
                self._chores(link)
                until, batch = time.monotonic() + _CHORE_SECONDS, None
                while batch or not (self._is_wanted_elsewhere or time.monotonic() > until):
                    if batch := batch or self._read(link, _WAIT_SECONDS):
                        may_read_ahead = time.monotonic() < until and not self._is_wanted_elsewhere
                        batch = self._commit(link, batch, may_read_ahead)
        except GateError as error:
            self.halted.value = True
            if isinstance(error, Aborted):
                raise
            self._announce("stopped", "critical", f"The gate stopped: {error}")
            with contextlib.suppress(KafkaException, GateError):
                self._send_announcements(link)
            raise
        self._announce("stopped", "info", "The gate stopped.")
        self._send_announcements(link)

    @property
    def _is_wanted_elsewhere(self) -> bool:
        return self.stopping.is_set() or self.reload_requested

    def _read(self, link: Link, wait: float) -> Batch | None:
        messages = link.reader.poll(self._limit, wait)
        if self.halted.value:
            self.stopping.set()
        if not messages or self.halted.value:
            return None
        batch = Batch(messages, one_topic=len(self._settings.inputs) == 1)
        batch.judge(self._rules.gate)
        return batch

    def _commit(self, link: Link, batch: Batch, may_read_ahead: bool) -> Batch | None:
        """On a backlog, gives the next batch, which is read while this one's commit is awaited."""
        link.make_room(batch.starts)
        rules, watch = self._rules, self._rules.abort
        if watch.is_needed and not self._settings.observe:
            batch.end_at_abort(watch := watch.copy())
        missed = {run.place: link.reader.missed_before(run) for run in batch.runs}
        link.reader.go_back(batch.left_over)
        ahead: Future[Batch | None] = Future()

        def write(produce: Produce) -> None:
            for run in batch.runs:
                reason = batch.abort_reason if run is batch.runs[-1] else None
                rules.writers[run.topic].write(
                    run, produce, missed=missed[run.place], abort_reason=reason
                )

        def read_ahead() -> None:
            try:
                ahead.set_result(self._read(link, 0))
            except Exception as error:
                ahead.set_exception(error)

        is_backlog = may_read_ahead and batch.size == MAX_BATCH and not batch.abort_reason
        try:
            link.sender.commit(
                write, link.reader.consumer, batch.ends, read_ahead if is_backlog else None
            )
        except RolledBack as failure:
            following = ahead.result() if ahead.done() else None
            link.reader.go_back((following.starts if following else {}) | batch.starts)
            self._after_failure(link, failure, batch)
            return None
        link.committed(batch.ends)
        rules.abort = watch
        self._count(batch, missed)
        if batch.abort_reason:
            raise Aborted(
                f"the pack stopped the gate at {batch.runs[-1].where(-1)}: {batch.abort_reason}"
            )
        self._limit = min(MAX_BATCH, self._limit * 2)
        return ahead.result() if ahead.done() else None

    def _after_failure(self, link: Link, failure: RolledBack, batch: Batch) -> None:
        """Smaller batches get past a slow broker, and close in on a record that is refused."""
        if failure.remedy and batch.size == 1:
            (run,) = batch.runs
            outputs = self._settings.outputs(run.topic)
            topic = failure.topic_among(outputs) or getattr(outputs, run.verdicts[0].route)
            raise GateError(
                f'the record at {run.where(0)} cannot be written to "{topic}" ({failure}). '
                f"It is not committed: {failure.remedy}, and start the gate again"
            )
        log.warning("A batch was rolled back, and will be read again: %s", failure)
        self._limit = max(1, batch.size // 8)
        link.is_healthy = False
        with self.status as status:
            status.counts.happenings["rollbacks"] += 1

    def _count(self, batch: Batch, missed: dict[Partition, int]) -> None:
        with self.status as status:
            counts = status.counts
            counts.happenings["commits"] += 1
            counts.add_latency(time.monotonic() - batch.read_at, batch.size)
            for run in batch.runs:
                counts.totals[run.topic].add(Counter(map(attrgetter("profile"), run.verdicts)))
                counts.missed[run.topic] += missed[run.place]
        for run in batch.runs:
            self._rules.unseen.look_at(run.values)
            if missed[run.place]:
                log.error("Retention deleted %d records before %s", missed[run.place], run.where(0))

    def _chores(self, link: Link) -> None:
        if self._reload and (self._watch.has_changed() or self.reload_requested):
            self._try_new_rules(self._reload)
        self.reload_requested = False
        self._send_announcements(link)
        lag, is_ready = link.reader.lag(), link.check()
        with self.status as status:
            status.lag, status.is_ready, status.last_turn = lag, is_ready, time.monotonic()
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
                topic = failure.topic_among(topics) or min(topics)
                raise GateError(
                    f'cannot write to "{topic}" ({failure}): {failure.remedy}'
                ) from None
            log.warning("An event could not be written, and will be tried again: %s", failure)
            link.is_healthy = False
