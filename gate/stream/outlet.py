"""The writing half of a connection to Kafka: the output topics, and a sender for them."""

import contextlib
import threading
from collections.abc import Iterable

from confluent_kafka import KafkaError, KafkaException

from gate.errors import GateError, UsageError
from gate.quality.pack import Pack
from gate.stream.batch import Partition
from gate.stream.clients import REQUEST_SECONDS, describe, kafka_error
from gate.stream.delivery import Sender
from gate.stream.settings import Delivery, RunSettings
from gate.stream.topics import Topic, Topics, Unreachable, batch_size_for

_FORBIDDEN = (
    KafkaError.TRANSACTIONAL_ID_AUTHORIZATION_FAILED,
    KafkaError.CLUSTER_AUTHORIZATION_FAILED,
)


class Outlet:
    def __init__(self, settings: RunSettings, worker: str) -> None:
        self.is_healthy = True
        self.widths: dict[str, int] = {}
        self.written: list[str] = []
        self._settings = settings
        self._pack: Pack | None = None
        """One that remembers has further topics."""
        self._opened = contextlib.ExitStack()
        is_transactional = settings.delivery is Delivery.EXACTLY_ONCE
        self._transactional_id = f"{settings.group_id}.{worker}" if is_transactional else None

    def open(self) -> None:
        outputs = self._prepare_topics()
        self._is_embedded = not outputs
        # A broker that made a deleted output anew would give it settings that lose records.
        defaults = batch_size_for(outputs) | {"allow.auto.create.topics": self._is_embedded}
        cluster = self._settings.cluster
        self.sender = Sender(cluster, self._transactional_id, defaults, self._note_error)
        self._opened.callback(self.sender.close)
        self._start_sender()
        self.sender.learn(self.written)

    def close(self) -> None:
        """A client that is stuck may never finish closing, and is left behind."""

        def close_all() -> None:
            with contextlib.suppress(KafkaException):
                self._opened.close()

        closing = threading.Thread(target=close_all, daemon=True)
        closing.start()
        closing.join(REQUEST_SECONDS)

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

    def _note_error(self, error: KafkaError) -> None:
        if error.code() == KafkaError._ALL_BROKERS_DOWN:
            self.is_healthy = False
