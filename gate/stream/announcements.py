"""What a worker says about itself on the event log."""

import time

from gate.quality.settings import Severity
from gate.stream.delivery import RolledBack, Sender
from gate.stream.events import EventFormat
from gate.stream.settings import RunSettings
from gate.stream.writer import Produce

_DESCRIBE_SECONDS = 3600
"""The log must describe the rules even after retention has taken the start."""


class Announcements:
    """They wait until they have been written."""

    def __init__(self, settings: RunSettings, worker: str, events: EventFormat) -> None:
        self.events = events
        self._settings, self._worker = settings, worker
        self._waiting: list[bytes] = []
        self._described_at = time.monotonic()
        self.add("started", "info", "The gate started.", delivery=settings.delivery.value)

    def add(self, kind: str, severity: Severity, message: str, **details: object) -> None:
        text = self._settings.cluster.redact(message)[:4000]
        about: dict[str, object] = {"worker": self._worker, "inputs": list(self._settings.inputs)}
        if kind in ("started", "running", "rules-changed"):
            about["rules"] = self.events.description
            self._described_at = time.monotonic()
        self._waiting.append(self.events.process(kind, severity, text, **about, **details))

    def add_stop(self, cause: BaseException | None) -> None:
        if cause is None:
            self.add("stopped", "info", "The gate stopped.")
        else:
            self.add("stopped", "critical", f"The gate stopped: {cause}")

    def send(self, sender: Sender) -> None:
        """Raises RolledBack if it is worth trying again."""
        if time.monotonic() - self._described_at > _DESCRIBE_SECONDS:
            self.add("running", "info", "The gate is running.")
        topics = {self._settings.outputs(topic).events for topic in self._settings.inputs}

        def write(produce: Produce) -> None:
            for event in self._waiting:
                for topic in topics:
                    produce(topic, event, None, 0)

        try:
            if self._waiting:
                sender.commit(write)
                self._waiting.clear()
        except RolledBack as failure:
            failure.raise_if_lasting(topics)
            raise
