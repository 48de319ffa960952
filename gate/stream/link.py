"""A worker's connection to Kafka. An error that leaves its state in doubt ends it."""

import contextlib
import functools
from collections.abc import Mapping

from confluent_kafka import KafkaException

from gate.quality.pack import Pack
from gate.stream.batch import Partition
from gate.stream.membership import Membership
from gate.stream.outlet import Outlet
from gate.stream.reader import Reader
from gate.stream.scan import Scanner
from gate.stream.settings import RunSettings
from gate.stream.state import States


class Link(Outlet):
    def __init__(self, settings: RunSettings, worker: str) -> None:
        super().__init__(settings, worker)
        self.is_open = False
        self.states: States | None = None
        self._membership: Membership | None = None

    def open(self) -> None:
        super().open()
        settings = self._settings
        self.reader = Reader(
            settings.cluster, settings.group_id, settings.inputs, self._note_error, self._let_go
        )
        self._opened.callback(self.reader.consumer.close)
        if not self._is_embedded:  # It cannot describe a group.
            self._membership = Membership(settings.cluster, settings.group_id)
        self.is_open = True

    @functools.cached_property
    def scanner(self) -> Scanner:
        scanner = Scanner(self._settings.cluster, self._settings.group_id)
        self._opened.callback(scanner.close)
        return scanner

    def adopt(self, pack: Pack) -> None:
        """Make ready for these rules, keeping the state that they go on to use."""
        self._pack = pack
        if pack.layout is None:
            self.states = None
            return
        self._prepare_topics()
        self.sender.learn(self.written)
        self.states = self.states or States(self._settings, self.scanner, pack.layout)
        self.states.adopt(pack.layout)

    def committed(self, positions: Mapping[Partition, int]) -> None:
        self.reader.advance(positions)
        self.is_healthy = True

    def check(self) -> bool:
        """Whether records can flow. Also serves the callbacks that renew the clients' tokens."""
        self.sender.producer.poll(0)
        if self._membership:
            self._membership.check(self.reader.consumer.memberid(), self.reader.positions)
        if self.states:
            self.scanner.arrived(1)
        if not self.is_healthy:
            with contextlib.suppress(KafkaException):
                self.reader.consumer.list_topics(self._settings.inputs[0], timeout=0.2)
                self.is_healthy = not any(self.reader.lag().values())
        return self.is_healthy and self.reader.has_joined

    def _let_go(self, places: list[Partition]) -> None:
        self.sender.wait()
        if self.states:
            self.states.drop(places)
