"""Reads a partition up to an offset, outside any group and without committing."""

import time
from collections.abc import Iterator
from typing import Any

from confluent_kafka import KafkaError, KafkaException, TopicPartition

from gate.stream.batch import Partition
from gate.stream.clients import REQUEST_SECONDS, Cluster
from gate.stream.reader import offsets_at

_BATCH = 5000
_SILENCE_SECONDS = 60.0


class Scanner:
    def __init__(self, cluster: Cluster, group: str) -> None:
        """The client insists on a group's name, but never joins it."""
        self._consumer = cluster.consumer(
            group, **{"enable.partition.eof": True, "fetch.wait.max.ms": 10}
        )

    def close(self) -> None:
        self._consumer.close()

    def span(self, place: Partition, since: int | None = None) -> range:
        """The offsets that are committed now, from the first with a time of `since` or later."""
        partition = TopicPartition(*place)
        start, end = self._consumer.get_watermark_offsets(partition, REQUEST_SECONDS)
        return range(
            start if since is None else offsets_at(self._consumer, [partition], since)[0].offset,
            end,
        )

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
