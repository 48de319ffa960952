"""A worker's connection to Kafka. An error that leaves its state in doubt ends it."""

import contextlib
from collections.abc import Iterable, Mapping

from confluent_kafka import KafkaError, KafkaException

from gate.errors import GateError
from gate.stream.batch import Partition
from gate.stream.clients import describe, kafka_error
from gate.stream.delivery import Sender
from gate.stream.reader import Reader
from gate.stream.settings import Delivery, RunSettings
from gate.stream.topics import Topic, Topics, Unreachable, batch_size_for

_FORBIDDEN = (
    KafkaError.TRANSACTIONAL_ID_AUTHORIZATION_FAILED,
    KafkaError.CLUSTER_AUTHORIZATION_FAILED,
)


class Link:
    def __init__(self, settings: RunSettings, worker: str) -> None:
        self.is_healthy = True
        self._settings = settings
        self._widths: dict[str, int] = {}
        self._opened = contextlib.ExitStack()
        is_transactional = settings.delivery is Delivery.EXACTLY_ONCE
        self._transactional_id = f"{settings.group_id}.{worker}" if is_transactional else None

    def open(self) -> None:
        settings = self._settings
        defaults = batch_size_for(self._prepare_topics())
        self.sender = Sender(settings.cluster, self._transactional_id, defaults, self._note_error)
        self._opened.callback(self.sender.close)
        try:
            self.sender.start()
        except KafkaException as error:
            if (cause := kafka_error(error)) and cause.code() in _FORBIDDEN:
                raise GateError(
                    f"cannot start a transaction ({describe(error)}): allow the gate to Write to "
                    f'the transactional ids that start with "{settings.group_id}."'
                ) from None
            raise
        self.reader = Reader(
            settings.cluster, settings.group_id, settings.inputs, self._note_error, self.sender.wait
        )
        self._opened.callback(self.reader.consumer.close)
        self._learn_outputs()

    def close(self) -> None:
        with contextlib.suppress(KafkaException):
            self._opened.close()

    def make_room(self, places: Iterable[Partition]) -> None:
        """When an input gains partitions, so do its outputs."""
        if any(partition >= self._widths[topic] for topic, partition in places):
            self._prepare_topics()
            self._learn_outputs()

    def committed(self, positions: Mapping[Partition, int]) -> None:
        self.reader.advance(positions)
        self.is_healthy = True

    def check(self) -> bool:
        """Whether records can flow. Also serves the producer's callbacks, which renew its token."""
        self.sender.producer.poll(0)
        if not self.is_healthy:
            with contextlib.suppress(KafkaException):
                self.reader.consumer.list_topics(self._settings.inputs[0], timeout=0.2)
                self.is_healthy = not any(self.reader.lag().values())
        return self.is_healthy and self.reader.has_joined

    def _prepare_topics(self) -> list[Topic]:
        outputs = []
        try:
            topics = Topics(self._settings.cluster)
            for name in self._settings.inputs:
                source = topics.existing(name)
                outputs += topics.ensure(source, self._settings.written(name))
                self._widths[name] = source.partitions
        except Unreachable as error:
            raise KafkaException(KafkaError(KafkaError._TRANSPORT, str(error))) from None
        return outputs

    def _learn_outputs(self) -> None:
        for name in self._settings.inputs:
            self.sender.learn(self._settings.written(name).values())

    def _note_error(self, error: KafkaError) -> None:
        if error.code() == KafkaError._ALL_BROKERS_DOWN:
            self.is_healthy = False
