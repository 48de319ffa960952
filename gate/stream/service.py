"""`gate run`: check the cluster, start the workers, serve their metrics, and stop on a signal."""

import contextlib
import dataclasses
import logging
import signal
import threading
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from gate.errors import RulesError
from gate.quality import Gate
from gate.quality.pack import unpacked
from gate.stream import endpoint
from gate.stream.metrics import StatusCollector
from gate.stream.progress import REPORT_SECONDS, Progress
from gate.stream.reader import place_new_group
from gate.stream.settings import Delivery, RunSettings
from gate.stream.supervisor import Supervisor
from gate.stream.topics import Topics
from gate.stream.worker import Worker

log = logging.getLogger("gate")


@dataclass(frozen=True)
class Service:
    """Can be pickled, to make a worker in another process."""

    settings: RunSettings
    pack: Path
    load: Callable[[Path], Gate]
    start_logging: Callable[[], None]
    workers: int = 1
    metrics_host: str = "127.0.0.1"
    metrics_port: int | None = None

    def make_worker(self, name: str, last_good: dict[str, bytes]) -> Worker:
        self.start_logging()
        return Worker(self.settings, self._current_or(last_good), self._load, name)

    def _load(self) -> Gate:
        return self.load(self.pack)

    def _current_or(self, last_good: dict[str, bytes]) -> Gate:
        """A worker that starts while the pack is broken takes the rules that the others run."""
        with contextlib.suppress(RulesError):
            return self._load()
        home = self.pack if self.pack.is_dir() else self.pack.parent
        with unpacked(home.resolve().name, last_good) as copy:
            gate = self.load(copy)
        gate.pack.files[:] = [home / file for file in last_good]
        return gate

    def run(self) -> None:
        signal.signal(signal.SIGHUP, signal.SIG_IGN)  # Until there are rules to reload.
        gate = self._load()
        service = dataclasses.replace(self, settings=prepare(self.settings, gate))
        # Random, so that gates on any number of machines never share a transactional id.
        names = [f"{uuid.uuid4().hex[:12]}-{number}" for number in range(1, self.workers + 1)]
        runner: Worker | Supervisor
        if self.workers == 1:
            runner = Worker(service.settings, gate, self._load, names[0])
            read_status = runner.status.snapshot
        else:
            runner = Supervisor(service.make_worker, names, gate.pack.contents)
            read_status = runner.snapshot
        stop_on_signal(runner.stopping)
        signal.signal(signal.SIGHUP, lambda *_: setattr(runner, "reload_requested", True))

        def is_well(must_be_ready: bool) -> bool:
            status = read_status()
            return status.is_alive and (status.is_ready or not must_be_ready)

        with endpoint.serving(
            self.metrics_host, self.metrics_port, StatusCollector(read_status), is_well
        ):
            _log_start(gate, service.settings)
            progress, finished = Progress(read_status, time.monotonic()), threading.Event()
            threading.Thread(target=_report, args=(progress, finished), daemon=True).start()
            try:
                runner.run()
            finally:
                finished.set()
                progress.report(time.monotonic())
        log.info("Stopped")


def prepare(settings: RunSettings, gate: Gate) -> RunSettings:
    """Fails early, and by name, on a cluster or a topic that will not do."""
    topics = Topics(settings.cluster)
    inputs = [topics.existing(name) for name in settings.inputs]
    for source in inputs:
        topics.ensure(source, settings.written(source.name, gate.pack))
    place_new_group(settings, inputs)
    if any(source.partitions > 1 for source in inputs):
        for decision in (name for book in gate.pack.books for name in book.unkeyed_sightings()):
            log.warning(
                'times seen() in "%s" counts within a partition, and its value does not include '
                "the pack's key, so repeats on other partitions are missed",
                decision,
            )
    if topics.is_embedded and settings.delivery is Delivery.EXACTLY_ONCE:
        log.warning("The embedded broker has no real transactions, so delivery is at least once")
        return dataclasses.replace(settings, delivery=Delivery.AT_LEAST_ONCE)
    return settings


def stop_on_signal(stopping: threading.Event) -> None:
    def stop(number: int, _: object) -> None:
        signal.signal(number, signal.SIG_DFL)  # A second one ends the gate at once, which is safe.
        # From a thread, since the interrupted code may hold the event's lock.
        threading.Thread(target=stopping.set).start()

    signal.signal(signal.SIGTERM, stop)
    signal.signal(signal.SIGINT, stop)


def _report(progress: Progress, finished: threading.Event) -> None:
    while not finished.wait(REPORT_SECONDS):
        progress.report(time.monotonic())


def _log_start(gate: Gate, settings: RunSettings) -> None:
    log.info(
        'Pack "%s", version %s; group "%s"; %s',
        gate.name,
        gate.version,
        settings.group_id,
        settings.delivery,
    )
    for warning in gate.pack.warnings():
        log.warning("%s", warning)
    for topic in settings.inputs:
        log.info(
            "Reading %s, writing %s", topic, ", ".join(settings.written(topic, gate.pack).values())
        )
