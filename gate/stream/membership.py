"""Checks the consumer's idea of its partitions against the broker's.

After a rebalance that meets a timed-out session, librdkafka can stay outside its group, or never
take up the partitions that it was given, and it reports no error.
"""

import time
from collections.abc import Collection
from concurrent.futures import Future
from typing import Any

from confluent_kafka import ConsumerGroupState, KafkaError, KafkaException

from gate.stream.batch import Partition
from gate.stream.clients import REQUEST_SECONDS, Cluster

_CHECK_SECONDS = 3.0
_DISAGREEMENTS = 4
"""In a row. Fewer can be a rebalance that is under way."""

_BETWEEN_GENERATIONS = (
    ConsumerGroupState.PREPARING_REBALANCING,
    ConsumerGroupState.COMPLETING_REBALANCING,
    ConsumerGroupState.UNKNOWN,
)


class Membership:
    def __init__(self, cluster: Cluster, group: str) -> None:
        self._admin, self._group = cluster.admin(log_level=0), group
        self._answer: Future[Any] | None = None
        self._next_check = time.monotonic() + _CHECK_SECONDS
        self._disagreements = 0

    def check(self, member: str | None, held: Collection[Partition]) -> None:
        """Never waits. Raises KafkaException when the consumer must be replaced."""
        self._admin.poll(0)
        if self._answer is None and time.monotonic() >= self._next_check:
            asked = self._admin.describe_consumer_groups(
                [self._group], request_timeout=REQUEST_SECONDS
            )
            self._answer = asked[self._group]
        if self._answer is None or not self._answer.done():
            return
        answer, self._answer = self._answer, None
        self._next_check = time.monotonic() + _CHECK_SECONDS
        if answer.exception() or answer.result().state in _BETWEEN_GENERATIONS:
            return
        given = [
            {(each.topic, each.partition) for each in found.assignment.topic_partitions}
            for found in answer.result().members
            if found.member_id == member
        ]
        self._disagreements = 0 if given == [set(held)] else self._disagreements + 1
        if self._disagreements >= _DISAGREEMENTS:
            reason = "the consumer and its group disagree about its partitions"
            raise KafkaException(KafkaError(KafkaError._STATE, reason))
