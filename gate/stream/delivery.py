"""Writing a batch and committing its offsets, together or in that order."""

import threading
import time
from collections.abc import Callable, Collection, Iterable, Mapping
from concurrent.futures import Future, wait
from typing import Any

from confluent_kafka import Consumer, KafkaError, KafkaException, Message, TopicPartition

from gate.errors import GateError
from gate.stream.batch import Partition
from gate.stream.clients import REQUEST_SECONDS, Cluster, Config, describe, kafka_error
from gate.stream.writer import Produce

REFUSALS = {
    KafkaError.MSG_SIZE_TOO_LARGE: "raise the topic's max.message.bytes, or the client's own limit",
    KafkaError.RECORD_LIST_TOO_LARGE: "raise the topic's segment.bytes",
    KafkaError.INVALID_TIMESTAMP: (
        "raise the topic's message.timestamp.before.max.ms and message.timestamp.after.max.ms"
    ),
    KafkaError.INVALID_RECORD: "set the topic's cleanup.policy to delete",
    KafkaError.TOPIC_AUTHORIZATION_FAILED: "allow the gate to Write to the topic",
    KafkaError._QUEUE_FULL: "raise the client's queue.buffering.max.kbytes",
}
"""Errors that trying again will not cure, and what will."""

_FLUSH_SECONDS = 0.5
_HANG_SECONDS = 2 * REQUEST_SECONDS
_NO_SUCH_PLACE = (
    KafkaError.UNKNOWN_TOPIC_OR_PART,
    KafkaError._UNKNOWN_TOPIC,
    KafkaError._UNKNOWN_PARTITION,
    KafkaError.UNKNOWN_TOPIC_ID,
)


class RolledBack(Exception):
    """The batch is not committed, and the clients are fit to try it again."""

    def __init__(self, error: KafkaError, topic: str | None) -> None:
        super().__init__(error.str())
        self._topic = topic
        self.remedy = REFUSALS.get(error.code())
        self.is_expelled = error.code() == KafkaError.UNKNOWN_MEMBER_ID
        self.timed_out = error.code() in (KafkaError._TIMED_OUT, KafkaError._MSG_TIMED_OUT)
        self.lacks_topic = error.code() in _NO_SUCH_PLACE

    def topic_among(self, candidates: Iterable[str]) -> str | None:
        """A transaction's error has the topic only in its text, before the partition."""
        return self._topic or next((each for each in candidates if f" {each} [" in str(self)), None)

    def raise_if_lasting(self, written: Collection[str]) -> None:
        if self.remedy:
            topic = self.topic_among(written) or '" or "'.join(sorted(written))
            raise GateError(f'cannot write to "{topic}" ({self}): {self.remedy}') from None


class _Hung(KafkaException):
    pass


class _Errand:
    """A transaction's call, in a thread that can be left behind.

    When a coordinator's broker leaves the cluster, librdkafka can ignore the call's time-out and
    wait for ever. The next producer with the same transactional id fences what is left.
    """

    def __init__(self, call: Callable[[], object]) -> None:
        self._outcome: Future[object] = Future()
        self._deadline = time.monotonic() + _HANG_SECONDS
        threading.Thread(target=self._run, args=(call,), daemon=True).start()

    def wait(self) -> None:
        wait([self._outcome], max(0, self._deadline - time.monotonic()))

    def finish(self) -> None:
        self.wait()
        if not self._outcome.done():
            reason = "the client hangs in a transaction"
            raise _Hung(KafkaError(KafkaError._TIMED_OUT, reason, fatal=True))
        self._outcome.result()

    def _run(self, call: Callable[[], object]) -> None:
        try:
            self._outcome.set_result(call())
        except Exception as error:
            self._outcome.set_exception(error)


class Sender:
    """A KafkaException from here leaves the outcome open: start over with new clients."""

    def __init__(
        self,
        cluster: Cluster,
        transactional_id: str | None,
        defaults: Config,
        on_error: Callable[[KafkaError], None] | None = None,
    ) -> None:
        self._is_transactional = transactional_id is not None
        self._failures: list[tuple[KafkaError, str | None]] = []
        self._confirming: _Errand | None = None
        callbacks: Config = {"error_cb": on_error} if on_error else {}
        if not self._is_transactional:
            # A report costs a call for each message. A transaction fails by itself without one.
            callbacks["on_delivery"] = self._note_failure
        self.producer = cluster.producer(transactional_id, defaults, **callbacks)
        limits = ("queue.buffering.max.messages", "queue.buffering.max.kbytes")
        may_fill = any(cluster.sets(limit, "producer") for limit in limits)
        self._produce: Produce = self._produce_patiently if may_fill else self.producer.produce

    def start(self) -> None:
        """Settles whatever an earlier worker with this transactional id left open."""
        if self._is_transactional:
            _Errand(lambda: self.producer.init_transactions(REQUEST_SECONDS)).finish()

    def learn(self, topics: Iterable[str]) -> None:
        """Left alone, the client takes up to a second to ask about a topic that is new to it."""
        for topic in topics:
            self.producer.list_topics(topic, timeout=REQUEST_SECONDS)

    def commit(
        self,
        write: Callable[[Produce], object],
        consumer: Consumer | None = None,
        positions: Mapping[Partition, int] | None = None,
        meanwhile: Callable[[], None] | None = None,
    ) -> None:
        """`meanwhile` runs while a transaction is awaited. It must not raise."""
        offsets = [TopicPartition(*place, offset) for place, offset in (positions or {}).items()]
        self._failures.clear()
        try:
            if not self._is_transactional:
                write(self._produce)
                self._flush_then_commit(offsets, consumer)
                return
            self.producer.begin_transaction()
            # Its generation fences a worker that has lost these partitions.
            group = consumer and consumer.consumer_group_metadata()
            # An error raised here does not fail the transaction, so nothing may swallow it.
            write(self._produce)
            self._confirming = _Errand(lambda: self._commit_transaction(offsets, group))
            if meanwhile:
                meanwhile()
            self._confirming.finish()
        except KafkaException as failure:
            self._roll_back(failure)

    def wait(self) -> None:
        """Until no commit is under way, whatever its outcome."""
        if self._confirming:
            self._confirming.wait()

    def close(self) -> None:
        self.producer.purge()

    def _commit_transaction(self, offsets: list[TopicPartition], group: object) -> None:
        deadline = time.monotonic() + REQUEST_SECONDS
        while offsets:
            self.producer.send_offsets_to_transaction(offsets, group, REQUEST_SECONDS)
            # Behind a refused record the rest wait for their time-out. Asking again fails at once.
            if not self.producer.flush(_FLUSH_SECONDS) or time.monotonic() > deadline:
                break
        self.producer.commit_transaction(REQUEST_SECONDS)

    def _flush_then_commit(self, offsets: list[TopicPartition], consumer: Consumer | None) -> None:
        self._flush()
        if self._failures:
            raise KafkaException(self._failures[0][0])
        # A crash here repeats the batch, and loses nothing.
        if consumer and offsets:
            consumer.commit(offsets=offsets, asynchronous=False)

    def _roll_back(self, failure: KafkaException) -> None:
        error = kafka_error(failure)
        if error is None or error.fatal() or (self._is_transactional and error.retriable()):
            raise failure
        if self._is_transactional:
            try:
                _Errand(lambda: self.producer.abort_transaction(REQUEST_SECONDS)).finish()
            except KafkaException as second:
                # A broker will not abort what it refused to begin, and the refusal is the news.
                if error.code() not in REFUSALS or isinstance(second, _Hung):
                    raise
        else:
            self._flush()
        refusals = (each for each in self._failures if each[0].code() in REFUSALS)
        raise RolledBack(*next(refusals, (error, None))) from None

    def _flush(self) -> None:
        if self.producer.flush(3 * REQUEST_SECONDS):
            raise KafkaException(
                KafkaError(KafkaError._TIMED_OUT, "the brokers do not answer", fatal=True)
            )

    def _note_failure(self, error: KafkaError | None, message: Message) -> None:
        if error is not None:
            self._failures.append((error, message.topic()))

    def _produce_patiently(self, topic: str, *arguments: Any) -> None:
        deadline = time.monotonic() + REQUEST_SECONDS
        while True:
            was_empty = len(self.producer) == 0
            try:
                return self.producer.produce(topic, *arguments)
            except BufferError as error:
                if was_empty or time.monotonic() > deadline:
                    code = KafkaError._QUEUE_FULL if was_empty else KafkaError._MSG_TIMED_OUT
                    raise KafkaException(KafkaError(code, describe(error))) from None
                self.producer.flush(0.1)
