"""Several workers, each a process, that look like one from outside."""

import contextlib
import ctypes
import dataclasses
import logging
import multiprocessing
import signal
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess

from gate.errors import GateError
from gate.stream.status import Counts, Status, combined
from gate.stream.worker import Worker

_REPORT_SECONDS = 0.25
_RESTART_SECONDS = 1.0
_STOP_SECONDS = 60.0

log = logging.getLogger("gate")

Files = dict[str, bytes]
MakeWorker = Callable[[str, Files], Worker]
"""Is pickled, and called in the new process with the worker's name and the last good pack."""


@dataclass
class _Slot:
    name: str
    process: BaseProcess | None = None
    pipe: Connection | None = None
    status: Status = field(default_factory=lambda: Status(workers=0))
    not_before: float = 0.0


class Supervisor:
    def __init__(self, make_worker: MakeWorker, names: list[str], pack: Files) -> None:
        self._pack = pack
        self.stopping = threading.Event()
        self.reload_requested = False
        self._make_worker = make_worker
        self._slots = [_Slot(name) for name in names]
        self._past = Counts()
        # Without a lock, which a killed worker could take to its grave.
        self._halted = multiprocessing.RawValue(ctypes.c_bool)
        self._lock = threading.Lock()
        self._failure: GateError | None = None

    def snapshot(self) -> Status:
        with self._lock:
            return combined(self._past, (slot.status for slot in self._slots))

    def run(self) -> None:
        """A worker that dies is replaced. One that stops for a reason stops them all."""
        while not self.stopping.is_set():
            for slot in self._slots:
                if slot.process is None and time.monotonic() >= slot.not_before:
                    self._start(slot)
            if self.reload_requested:
                self.reload_requested = False
                self._tell_all("reload")
            self._listen()
        self._tell_all("stop")
        deadline = time.monotonic() + _STOP_SECONDS
        while running := [slot.process for slot in self._slots if slot.process]:
            for process in running if time.monotonic() > deadline else ():
                process.kill()
            self._listen()
        if self._failure:
            raise self._failure

    def _start(self, slot: _Slot) -> None:
        # Spawned, since the Kafka client's threads do not survive a fork.
        context = multiprocessing.get_context("spawn")
        slot.pipe, theirs = context.Pipe()
        process = context.Process(
            target=_serve, args=(self._make_worker, slot.name, self._pack, theirs, self._halted)
        )
        process.start()
        theirs.close()
        slot.process = process
        log.info("Worker %s is process %d", slot.name, process.pid)

    def _tell_all(self, order: str) -> None:
        for slot in self._slots:
            with contextlib.suppress(OSError):
                if slot.pipe:
                    slot.pipe.send(order)

    def _listen(self) -> None:
        slots = {slot.pipe: slot for slot in self._slots if slot.pipe}
        for pipe in wait(list(slots), _REPORT_SECONDS):
            assert isinstance(pipe, Connection)
            try:
                news = pipe.recv()
            except (EOFError, OSError):
                self._bury(slots[pipe])
                continue
            if isinstance(news, Status):
                slots[pipe].status = news
            elif isinstance(news, dict):
                self._pack = news
            else:
                self._failure = self._failure or news
                self.stopping.set()

    def _bury(self, slot: _Slot) -> None:
        assert slot.process and slot.pipe
        slot.process.join()
        slot.pipe.close()
        with self._lock:
            if not (self.stopping.is_set() or self._halted.value):
                log.error(
                    "Worker %s ended with status %s, and starts again",
                    slot.name,
                    slot.process.exitcode,
                )
                self._past.happenings["worker_restarts"] += 1
            self._past.add(slot.status.counts)
            slot.process = slot.pipe = None
            # Its lag and its last turn stand until a successor reports, so a crash loop shows.
            slot.status = dataclasses.replace(
                slot.status, counts=Counts(), workers=0, is_ready=False, state_entries=0
            )
        slot.not_before = time.monotonic() + _RESTART_SECONDS


def _serve(
    make_worker: MakeWorker, name: str, pack: Files, pipe: Connection, halted: ctypes.c_bool
) -> None:
    # A terminal or a service manager signals the whole group. The supervisor decides what follows.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    ending: list[object] = []
    try:
        worker = make_worker(name, pack)
        worker.halted = halted
        finished = threading.Event()
        liaison = threading.Thread(target=_liaise, args=(worker, pipe, finished), daemon=True)
        liaison.start()
        try:
            worker.run()
        finally:
            finished.set()
            liaison.join()
            ending.append(worker.status.snapshot())
    except GateError as error:
        ending.append(error)
    with contextlib.suppress(OSError):
        for news in ending:
            pipe.send(news)


def _liaise(worker: Worker, pipe: Connection, finished: threading.Event) -> None:
    try:
        version = worker.rules.gate.version
        while not finished.is_set():
            if (gate := worker.rules.gate).version != version:
                version = gate.version
                pipe.send(gate.pack.contents)
            pipe.send(worker.status.snapshot())
            if pipe.poll(_REPORT_SECONDS):
                if pipe.recv() == "reload":
                    worker.reload_requested = True
                else:
                    worker.stopping.set()
    except (EOFError, OSError):
        worker.stopping.set()  # The supervisor is gone.
