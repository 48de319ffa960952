"""The consuming side: batches, ownership of partitions, and positions."""

import contextlib
import logging
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from confluent_kafka import Consumer, KafkaError, KafkaException, Message, TopicPartition

from gate.errors import GateError
from gate.stream.batch import Partition, Run, place_of
from gate.stream.clients import REQUEST_SECONDS, Cluster, describe
from gate.stream.settings import RunSettings, parse_time
from gate.stream.topics import Topic

log = logging.getLogger("gate")

MAX_BATCH_BYTES = 16 * 2**20
_SLICE = 2500

_FORBIDDEN = (KafkaError.TOPIC_AUTHORIZATION_FAILED, KafkaError.GROUP_AUTHORIZATION_FAILED)
_NO_COORDINATOR = (
    KafkaError.NOT_COORDINATOR,
    KafkaError.COORDINATOR_NOT_AVAILABLE,
    KafkaError.COORDINATOR_LOAD_IN_PROGRESS,
)
_UNREADABLE = (KafkaError._BAD_MSG, KafkaError._BAD_COMPRESSION, KafkaError._NOT_IMPLEMENTED)


class Reader:
    """Rebalances happen inside `poll`, where `before_revoke` holds one up until a commit ends."""

    def __init__(
        self,
        cluster: Cluster,
        group: str,
        topics: Sequence[str],
        on_error: Callable[[KafkaError], None],
        before_revoke: Callable[[list[Partition]], None],
    ) -> None:
        self.consumer = cluster.consumer(group, error_cb=on_error)
        self.positions: dict[Partition, int | None] = {}
        """For each partition that is ours, the offset after the last that was committed."""
        self.has_joined = False
        self._rewound: set[Partition] = set()
        """After a seek, the client's own position is not to be trusted until it has read again."""
        self._before_revoke = before_revoke
        self._revoked: set[Partition] = set()
        self.consumer.subscribe(
            list(topics), on_assign=self._assigned, on_revoke=self._gone, on_lost=self._gone
        )

    def poll(self, limit: int, wait: float) -> list[Message]:
        self._revoked.clear()
        # `consume` waits until its batch is full, so wait for one, and then take what is there.
        messages = self.consumer.consume(1, wait)
        size, more = sum(map(len, messages)), messages
        while more and len(messages) < limit and size < MAX_BATCH_BYTES:
            # As many as would fill the batch, if they are the size of those so far.
            fitting = (MAX_BATCH_BYTES - size) * len(messages) // max(size, 1) + 1
            wanted = min(limit - len(messages), fitting, _SLICE)
            messages += (more := self.consumer.consume(wanted, 0))
            size += sum(map(len, more))
            more = more if len(more) == wanted else []
        if any(map(Message.error, messages)):
            messages = [message for message in messages if not _is_error(message)]
        if self._rewound:
            self._rewound -= set(map(place_of, messages))
        if self._revoked:
            if not self._revoked.isdisjoint(self.positions):
                reason = "a partition was taken and given back within one batch"
                raise KafkaException(KafkaError(KafkaError._STATE, reason))
            messages = [message for message in messages if place_of(message) not in self._revoked]
        return messages

    def advance(self, positions: Mapping[Partition, int]) -> None:
        self.positions |= {place: at for place, at in positions.items() if place in self.positions}

    def go_back(self, offsets: Mapping[Partition, int]) -> None:
        for place in offsets.keys() & self.positions.keys():
            self.consumer.seek(TopicPartition(*place, offsets[place]))
            self._rewound.add(place)

    def missed_before(self, run: Run) -> int:
        """How many offsets retention deleted between our position and this run."""
        expected = self.positions.get(run.place)
        if expected is None or run.offsets[0] <= expected:
            return 0
        # Compaction and transactions also leave gaps, but do not move the start of the log.
        start, _ = self.consumer.get_watermark_offsets(TopicPartition(*run.place), cached=True)
        return max(0, min(start, run.offsets[0]) - expected)

    def lag(self, *, committed_only: bool = False) -> dict[Partition, int]:
        lags = {}
        for place, read in self._read_up_to().items():
            start, end = self.consumer.get_watermark_offsets(TopicPartition(*place), cached=True)
            if end >= 0:
                lags[place] = max(
                    0, end - max(start, self.positions[place] or 0, 0 if committed_only else read)
                )
        return lags

    def read_past_commit(self) -> dict[Partition, int]:
        """Between batches, whatever was read and not committed is markers and aborted records."""
        read = self._read_up_to().items()
        return {
            place: at
            for place, at in read
            if place not in self._rewound and at > (self.positions[place] or 0)
        }

    def resting_positions(self) -> dict[Partition, int]:
        return {place: at or self._watermarks(place)[0] for place, at in self.positions.items()}

    def short_of(self, ends: Mapping[Partition, int]) -> set[Partition]:
        """The partitions that the group, in whichever worker, has yet to commit up to there."""
        others = [TopicPartition(*place) for place in ends if place not in self.positions]
        reached = {
            (each.topic, each.partition): each.offset for each in committed(self.consumer, others)
        }
        return {
            place
            for place, end in ends.items()
            if max(0, (reached | self.positions)[place] or 0) < end
        }

    def _watermarks(self, place: Partition) -> tuple[int, int]:
        return self.consumer.get_watermark_offsets(TopicPartition(*place), REQUEST_SECONDS)

    def _read_up_to(self) -> dict[Partition, int]:
        found = self.consumer.position([TopicPartition(*place) for place in self.positions])
        return {(each.topic, each.partition): each.offset for each in found}

    def _assigned(self, consumer: Consumer, partitions: list[TopicPartition]) -> None:
        self.has_joined = True
        for found in committed(consumer, partitions):
            self.positions[found.topic, found.partition] = (
                found.offset if found.offset >= 0 else None
            )

    def _gone(self, _: Consumer, partitions: list[TopicPartition]) -> None:
        self._before_revoke([(each.topic, each.partition) for each in partitions])
        for each in partitions:
            self._revoked.add((each.topic, each.partition))
            self.positions.pop((each.topic, each.partition), None)


def committed(consumer: Consumer, partitions: list[TopicPartition]) -> list[TopicPartition]:
    """Waits for a crashed worker's open transaction, and for a coordinator that is starting."""
    deadline = time.monotonic() + REQUEST_SECONDS
    while True:
        try:
            found = consumer.committed(partitions, 3 * REQUEST_SECONDS) if partitions else []
            if errors := [each.error for each in found if each.error]:
                raise KafkaException(errors[0])
            return found
        except KafkaException as error:
            if error.args[0].code() == KafkaError._TIMED_OUT:
                log.warning("The group's offsets are not to be had: is a transaction hanging?")
            if error.args[0].code() not in _NO_COORDINATOR or time.monotonic() > deadline:
                raise
            time.sleep(0.1)


def place_new_group(settings: RunSettings, inputs: Iterable[Topic]) -> None:
    """Commit where `--start` says, for each input that the group has never read.

    Done once and for all partitions, so that a restart or a new partition skips nothing.
    """
    consumer = settings.cluster.consumer(settings.group_id)
    try:
        for topic in inputs:
            partitions = [TopicPartition(topic.name, number) for number in range(topic.partitions)]
            if any(each.offset >= 0 for each in committed(consumer, partitions)):
                log.info('The group goes on where it stopped in "%s"', topic.name)
                continue
            log.info('The group is new to "%s", and starts at: %s', topic.name, settings.start)
            if settings.start != "beginning":
                start = None if settings.start == "end" else parse_time(settings.start, "--start")
                consumer.commit(offsets=offsets_at(consumer, partitions, start), asynchronous=False)
            elif not settings.observe:
                _warn_of_used_output(consumer, settings.outputs(topic.name).use)
    except KafkaException as error:
        raise GateError(
            f'cannot place the group "{settings.group_id}": {describe(error)}'
        ) from None
    finally:
        consumer.close()


def _warn_of_used_output(consumer: Consumer, topic: str) -> None:
    with contextlib.suppress(KafkaException):
        if consumer.get_watermark_offsets(TopicPartition(topic, 0), 1)[1] > 0:
            log.warning(
                '"%s" holds records already; if another group wrote them, they will repeat', topic
            )


def offsets_at(
    consumer: Consumer, partitions: list[TopicPartition], timestamp: int | None
) -> list[TopicPartition]:
    """The first offset at or after a time, or else the end."""
    found = []
    for each in partitions:
        offset = consumer.get_watermark_offsets(each, REQUEST_SECONDS)[1]
        if timestamp is not None:
            wanted = [TopicPartition(each.topic, each.partition, timestamp)]
            at_time = consumer.offsets_for_times(wanted, REQUEST_SECONDS)[0].offset
            offset = at_time if at_time >= 0 else offset
        found.append(TopicPartition(each.topic, each.partition, offset))
    return found


def _is_error(message: Any) -> bool:
    error = message.error()
    if error is None:
        return False
    if error.code() in _FORBIDDEN or error.code() in _UNREADABLE:
        # The client would skip a batch that it cannot read, and we may lose nothing.
        raise GateError(f"cannot read {message.topic() or 'the input'}: {error.str()}")
    if error.fatal() or error.code() == KafkaError._FATAL:
        raise KafkaException(error)
    if error.code() != KafkaError._PARTITION_EOF:
        log.warning("Kafka reports: %s", error.str())
    return True
