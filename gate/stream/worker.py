"""A worker's life: connect, work, change rules, say what happened, and reconnect when in doubt."""

import contextlib
import ctypes
import gc
import logging
import threading
import time

from confluent_kafka import KafkaException

from gate.errors import GateError
from gate.quality import Gate
from gate.quality.totals import KindTotals
from gate.stream.announcements import Announcements
from gate.stream.batch import MAX_BATCH, BatchLimit
from gate.stream.clients import describe
from gate.stream.delivery import RolledBack
from gate.stream.link import Link
from gate.stream.pipeline import Pipeline
from gate.stream.rules import FileWatch, Load, Rules
from gate.stream.settings import RunSettings
from gate.stream.status import SharedStatus

_WAIT_SECONDS = 0.1
_CHORE_SECONDS = 0.5
_RETRY_SECONDS = 0.5

log = logging.getLogger("gate")


class Worker:
    def __init__(self, settings: RunSettings, gate: Gate, reload: Load | None, name: str) -> None:
        """`name` is unique among live workers. One that replaces a dead worker takes its name."""
        self.status = SharedStatus()
        self.stopping = threading.Event()
        self.halted = ctypes.c_bool()
        """Shared by the workers, and set before leaving for a reason that stops them all."""
        self.reload_requested = False
        self._settings, self._reload, self._name = settings, reload, name
        self._watch = FileWatch(gate.pack)
        self._limit = BatchLimit()
        rules = Rules(gate, settings)
        self._announcements = Announcements(settings, name, rules.events)
        self._announce = self._announcements.add
        self._use(rules)

    def run(self) -> None:
        """Until `stopping` is set. Raises GateError where going on would lose a record."""
        # A batch makes tens of thousands of short-lived objects, none of them in a cycle.
        gc.set_threshold(20 * MAX_BATCH)
        while not self.stopping.is_set():
            try:
                with contextlib.closing(Link(self._settings, self._name)) as link:
                    self._work_and_sign_off(link)
            except KafkaException as error:
                log.warning("Waiting for Kafka, to connect anew: %s", describe(error))
                with self.status as status:
                    status.is_ready, status.last_turn = False, time.monotonic()
                    status.counts.happenings["rollbacks"] += 1
                self._limit.shrink_below(self._limit.records)
                self.stopping.wait(_RETRY_SECONDS)
        self.rules.close()

    def _work_and_sign_off(self, link: Link) -> None:
        try:
            link.open()
            self._work(link)
        except GateError as error:
            self.halted.value = True
            self._announcements.add_stop(error)
            with contextlib.suppress(KafkaException, GateError):
                if link.is_open:
                    self._publish(link, link.reader.lag(committed_only=True), is_ready=False)
                    self._send_announcements(link)
            raise
        self._announcements.add_stop(None)
        self._send_announcements(link)

    def _work(self, link: Link) -> None:
        while not self.stopping.is_set():
            rules = self.rules
            pipeline = Pipeline(
                self._settings, link, rules, self.status, self._limit, lambda: self.halted.value
            )
            while self.rules is rules and not self.stopping.is_set():
                self._send_announcements(link)
                is_ready = link.check()
                pipeline.between_batches(is_ready)
                self._publish(link, link.reader.lag(), is_ready and not pipeline.awaits_registry)
                until, batch = time.monotonic() + _CHORE_SECONDS, None
                while batch or not self._has_chores(until):
                    if batch := batch or pipeline.read(_WAIT_SECONDS):
                        batch = pipeline.commit(batch, may_read_ahead=not self._has_chores(until))
                if self._reload and (self._watch.has_changed() or self.reload_requested):
                    self.reload_requested = False
                    self._try_new_rules(self._reload)

    def _has_chores(self, until: float) -> bool:
        if self.halted.value:
            self.stopping.set()
        return self.stopping.is_set() or self.reload_requested or time.monotonic() > until

    def _publish(self, link: Link, lag: dict[tuple[str, int], int], is_ready: bool) -> None:
        with self.status as status:
            status.lag, status.is_ready, status.last_turn = lag, is_ready, time.monotonic()
            status.unseen_fields = self.rules.unseen.suspects
            status.state_entries = (
                sum(len(each.memory) for each in link.states.held.values()) if link.states else 0
            )

    def _try_new_rules(self, load: Load) -> None:
        old = self.rules
        try:
            gate = load()
            rules = old if gate.version == old.gate.version else Rules(gate, self._settings)
        except (GateError, OSError) as error:
            message = f"The pack does not load, so version {old.gate.version} stays in use: {error}"
            log.error("%s", message)
            self._announce("rules-rejected", "critical", message)
            with self.status as status:
                status.rules_are_stale = True
                status.counts.happenings["reload_failures"] += 1
            return
        with self.status as status:
            status.rules_are_stale = False
            status.counts.happenings["reloads"] += rules is not old
        if rules is not old:
            old.close()
            self._use(rules)
            message = f"The rules changed from version {old.gate.version} to {gate.version}."
            log.info("%s", message)
            self._announce("rules-changed", "info", message, previous_version=old.gate.version)

    def _use(self, rules: Rules) -> None:
        self.rules, self._announcements.events = rules, rules.events
        self._watch.files = rules.gate.pack.files
        with self.status as status:
            status.rules = {(rules.gate.name, rules.gate.version)}
            for topic in self._settings.inputs:
                totals = status.counts.totals.setdefault(topic, KindTotals())
                for kind in rules.gate.pack.kinds:
                    # At zero from the start, or Prometheus would see no rise at the first.
                    events = kind.settings.events
                    zeros = {(each.id, each.severity, ",".join(each.notify)): 0 for each in events}
                    totals.of(kind.name).defects.update(zeros)

    def _send_announcements(self, link: Link) -> None:
        try:
            self._announcements.send(link.sender)
        except RolledBack as failure:
            log.warning("An event could not be written: %s", failure)
            link.is_healthy = False
