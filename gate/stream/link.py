"""A worker's connection to Kafka. An error that leaves its state in doubt ends it."""

import contextlib
import functools
import threading
from collections.abc import Iterable, Mapping

from confluent_kafka import KafkaError, KafkaException

from gate.errors import GateError, UsageError
from gate.quality.pack import Pack
from gate.stream.batch import Partition
from gate.stream.clients import REQUEST_SECONDS, describe, kafka_error
from gate.stream.delivery import Sender
from gate.stream.membership import Membership
from gate.stream.reader import Reader
from gate.stream.scan import Scanner
from gate.stream.settings import Delivery, RunSettings
from gate.stream.state import States
from gate.stream.topics import Topic, Topics, Unreachable, batch_size_for

_FORBIDDEN = (
    KafkaError.TRANSACTIONAL_ID_AUTHORIZATION_FAILED,
    KafkaError.CLUSTER_AUTHORIZATION_FAILED,
)


class Link:
    def __init__(self, settings: RunSettings, worker: str) -> None:
        self.is_healthy, self.is_open = True, False
        self.states: States | None = None
        self.widths: dict[str, int] = {}
        self.written: list[str] = []
        self._settings = settings
        self._pack: Pack | None = None
        self._membership: Membership | None = None
        self._opened = contextlib.ExitStack()
        is_transactional = settings.delivery is Delivery.EXACTLY_ONCE
        self._transactional_id = f"{settings.group_id}.{worker}" if is_transactional else None

    def open(self) -> None:
        settings = self._settings
        outputs = self._prepare_topics()
        # A broker that made a deleted output anew would give it settings that lose records.
        defaults = batch_size_for(outputs) | {"allow.auto.create.topics": not outputs}
        self.sender = Sender(settings.cluster, self._transactional_id, defaults, self._note_error)
        self._opened.callback(self.sender.close)
        self._start_sender()
        self.reader = Reader(
            settings.cluster, settings.group_id, settings.inputs, self._note_error, self._let_go
        )
        self._opened.callback(self.reader.consumer.close)
        self.sender.learn(self.written)
        if outputs:  # The embedded broker cannot describe a group.
            self._membership = Membership(settings.cluster, settings.group_id)
        self.is_open = True

    def close(self) -> None:
        """A consumer that is stuck in a rebalance may never finish closing, and is left behind."""

        def close_all() -> None:
            with contextlib.suppress(KafkaException):
                self._opened.close()

        closing = threading.Thread(target=close_all, daemon=True)
        closing.start()
        closing.join(REQUEST_SECONDS)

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

    def make_room(self, places: Iterable[Partition]) -> None:
        """When an input gains partitions, so do its outputs."""
        if any(partition >= self.widths[topic] for topic, partition in places):
            self._prepare_topics()
            self.sender.learn(self.written)

    def has_lost_an_output(self) -> bool:
        """The client takes a deleted topic for one that is still being made, for half a minute."""
        with contextlib.suppress(KafkaException):
            for name in self.written:
                error = self.sender.producer.list_topics(name, timeout=1).topics[name].error
                if error and error.code() == KafkaError.UNKNOWN_TOPIC_OR_PART:
                    return True
        return False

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

    def _start_sender(self) -> None:
        try:
            self.sender.start()
        except KafkaException as error:
            code = (cause := kafka_error(error)) and cause.code()
            if code in _FORBIDDEN:
                raise GateError(
                    f"cannot start a transaction ({describe(error)}): allow the gate to Write to "
                    f'the transactional ids that start with "{self._settings.group_id}."'
                ) from None
            if code == KafkaError.INVALID_TRANSACTION_TIMEOUT:
                raise UsageError(
                    "transaction.timeout.ms is longer than the brokers allow"
                ) from None
            raise

    def _prepare_topics(self) -> list[Topic]:
        outputs, self.written = [], []
        try:
            topics = Topics(self._settings.cluster)
            for name in self._settings.inputs:
                source, wanted = topics.existing(name), self._settings.written(name, self._pack)
                outputs += topics.ensure(source, wanted)
                self.written += wanted.values()
                self.widths[name] = source.partitions
        except Unreachable as error:
            raise KafkaException(KafkaError(KafkaError._TRANSPORT, str(error))) from None
        return outputs

    def _let_go(self, places: list[Partition]) -> None:
        self.sender.wait()
        if self.states:
            self.states.drop(places)

    def _note_error(self, error: KafkaError) -> None:
        if error.code() == KafkaError._ALL_BROKERS_DOWN:
            self.is_healthy = False
