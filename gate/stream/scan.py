"""Reads a partition up to an offset, or follows it, outside any group."""

import time
from collections.abc import Iterator
from typing import Any

from confluent_kafka import Consumer, KafkaError, KafkaException, TopicPartition

from gate.stream.batch import Partition
from gate.stream.clients import REQUEST_SECONDS, Cluster

_BATCH = 5000
_SILENCE_SECONDS = 60.0


class Scanner:
    def __init__(self, cluster: Cluster, group: str) -> None:
        """The client insists on a group's name, but never joins it."""
        self._cluster, self._group = cluster, group
        self._consumer = cluster.consumer(
            group, **{"enable.partition.eof": True, "fetch.wait.max.ms": 20}
        )
        self._peeker: Consumer | None = None

    def close(self) -> None:
        self._consumer.close()
        if self._peeker:
            self._peeker.close()

    def span(self, place: Partition, *, with_open_transactions: bool = False) -> range:
        """The partition's offsets. To read up to an open transaction is to wait for its end."""
        asker = self._consumer
        if with_open_transactions:
            peeking = {"isolation.level": "read_uncommitted"}
            asker = self._peeker = self._peeker or self._cluster.consumer(self._group, **peeking)
        try:
            return range(*asker.get_watermark_offsets(TopicPartition(*place), REQUEST_SECONDS))
        except KafkaException:
            asker.list_topics(place[0], timeout=REQUEST_SECONDS)  # The partition may be new.
            return range(*asker.get_watermark_offsets(TopicPartition(*place), REQUEST_SECONDS))

    def partitions(self, topic: str) -> int:
        try:
            return len(self._consumer.list_topics(topic, timeout=1).topics[topic].partitions)
        except KafkaException:
            return 0

    def follow(self, positions: list[TopicPartition]) -> None:
        self._consumer.assign(positions)

    def position(self, place: Partition) -> int:
        """Of a followed partition. Unlike its last message's offset, it passes markers."""
        return self._consumer.position([TopicPartition(*place)])[0].offset

    def arrived(self, limit: int, wait: float = 0) -> list[Any]:
        """What has come on the followed partitions. Also renews the clients' tokens."""
        if self._peeker:
            self._peeker.poll(0)
        return [each for each in self._consumer.consume(limit, wait) if not each.error()]

    def batches(self, place: Partition, span: range) -> Iterator[list[Any]]:
        if not span:
            return
        self._consumer.assign([TopicPartition(*place, span.start)])
        heard, ended = time.monotonic(), False
        while not ended:
            messages: list[Any] = self._consumer.consume(_BATCH, 0.02)
            if messages:
                heard = time.monotonic()
            elif time.monotonic() - heard > _SILENCE_SECONDS:
                raise KafkaException(KafkaError(KafkaError._TIMED_OUT, "the brokers do not answer"))
            for message in messages:
                if message.error() and message.error().code() != KafkaError._PARTITION_EOF:
                    raise KafkaException(message.error())
                # The last offsets may be markers, which only the notice of the end passes.
                ended |= message.offset() >= span.stop
            if wanted := [
                each for each in messages if not each.error() and each.offset() < span.stop
            ]:
                yield wanted
        self._consumer.unassign()
