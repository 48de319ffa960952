"""Judges and writes records that somebody else reads, and whose offsets they commit."""

import contextlib
import logging
import math
import uuid
from collections.abc import Sequence

from confluent_kafka import KafkaException

from gate.errors import GateError, RegistryUnavailable
from gate.quality import Gate
from gate.stream.announcements import Announcements
from gate.stream.batch import Run
from gate.stream.clients import describe
from gate.stream.delivery import RolledBack
from gate.stream.outlet import Outlet
from gate.stream.rules import Rules
from gate.stream.settings import RunSettings
from gate.stream.topics import Topics
from gate.stream.writer import Produce

log = logging.getLogger("gate")


class Relay:
    """For a pack that remembers nothing. Its methods block, and are for one thread."""

    def __init__(self, settings: RunSettings, gate: Gate) -> None:
        self._settings, self._rules = settings, Rules(gate, settings)
        self._name = uuid.uuid4().hex[:12]
        self._announcements = Announcements(settings, self._name, self._rules.events)
        self._outlet: Outlet | None = None

    def start(self) -> None:
        """Fails by name on a cluster or a topic that will not do."""
        Topics(self._settings.cluster).existing(self._settings.inputs[0])
        self.pass_on([])

    def pass_on(self, runs: Sequence[Run]) -> bool:
        """Whether the brokers have every message. If not, call it again with the same runs."""
        gate = self._rules.gate

        def write(produce: Produce) -> None:
            for run in runs:
                self._rules.writers[run.topic].write(run, produce)

        try:
            if gate.schemas:
                gate.schemas.forget_misses()
            for run in runs:
                run.judge(gate, None, math.inf)
            if self._outlet is None:
                self._outlet = Outlet(self._settings, self._name)
                self._outlet.open()
            self._outlet.make_room(run.place for run in runs)
            self._announcements.send(self._outlet.sender)
            self._outlet.sender.commit(write)
        except (KafkaException, RolledBack, RegistryUnavailable) as error:
            if isinstance(error, RolledBack) and self._outlet:
                error.raise_if_lasting(self._outlet.written)
            log.warning("The gate waits, and loses nothing: %s", describe(error))
            self._close()
            return False
        return True

    def stop(self, cause: BaseException | None) -> None:
        self._announcements.add_stop(cause)
        with contextlib.suppress(KafkaException, RolledBack, GateError):
            if self._outlet:
                self._announcements.send(self._outlet.sender)
        self._close()

    def _close(self) -> None:
        if self._outlet:
            self._outlet.close()
        self._outlet = None
