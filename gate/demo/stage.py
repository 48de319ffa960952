"""Runs the demo's three parties, and keeps the feed from outrunning the other two."""

import contextlib
import itertools
import threading
import time
from collections import Counter
from collections.abc import Iterator
from typing import Self

from confluent_kafka import OFFSET_BEGINNING, Producer, TopicPartition

from gate.demo.fleet import Reading
from gate.errors import GateError
from gate.insight.console.pages import Console
from gate.insight.console.records import Records
from gate.insight.console.server import Access, serving_console
from gate.insight.monitor import Limits, Monitor
from gate.insight.store import Store
from gate.quality import Gate
from gate.stream.clients import REQUEST_SECONDS, Cluster
from gate.stream.settings import Delivery, RunSettings
from gate.stream.worker import Worker

TOPIC = "demo"

# The embedded broker keeps 5 MiB of a partition and silently drops what is older, so no more than
# this many records are ever on their way.
_MAX_UNREAD = 4000
_MAX_DEFECTS = 1_000_000
_PATIENCE_SECONDS = 30.0
_QUICK = {"group.protocol": "consumer", "fetch.wait.max.ms": "5", "log_level": "3"}


class EmbeddedBroker:
    """librdkafka's own, on loopback. It lives as long as this object."""

    def __init__(self) -> None:
        self._host = Producer({"test.mock.num.brokers": 1, "log_level": 3})
        (broker,) = self._host.list_topics(timeout=REQUEST_SECONDS).brokers.values()
        self.address = f"{broker.host}:{broker.port}"

    def create(self, topic: str) -> int:
        """Gives the number of partitions, which cannot be chosen."""
        return len(self._host.list_topics(topic, timeout=REQUEST_SECONDS).topics[topic].partitions)


class Stage:
    def __init__(self, gate: Gate, feed: Iterator[Reading]) -> None:
        self.broker = EmbeddedBroker()
        cluster = Cluster(self.broker.address, _QUICK)
        settings = RunSettings(
            cluster, (TOPIC,), delivery=Delivery.AT_LEAST_ONCE, environment="demo"
        )
        self.outputs = settings.outputs(TOPIC)
        self.sent = 0
        self.received: Counter[str | None] = Counter()
        self._feed = feed
        widths = {
            topic: self.broker.create(topic)
            for topic in (TOPIC, *settings.written(TOPIC, gate.pack).values())
        }
        self._producer = cluster.producer(None)
        self._subscriber = cluster.consumer("demo-subscriber")
        self._subscriber.assign(
            [
                TopicPartition(t, number, OFFSET_BEGINNING)
                for t in self.outputs
                for number in range(widths[t])
            ]
        )
        self.worker = Worker(settings, gate, None, "demo")
        self._cluster, self._running = cluster, contextlib.ExitStack()
        self._last_arrival = time.monotonic()

    def __enter__(self) -> Self:
        self._running.callback(self._subscriber.close)
        store = self._running.enter_context(Store())
        monitor = Monitor(self._cluster, [self.outputs.events], store, Limits(defects=_MAX_DEFECTS))
        console = Console(store, Records(self._cluster, None), lambda: monitor.findings.behaviours)
        self.console = self._running.enter_context(serving_console(Access(), console.answer))
        for job in (monitor, self.worker):
            (thread := threading.Thread(target=job.run, daemon=True)).start()
            self._running.callback(thread.join, _PATIENCE_SECONDS)
            self._running.callback(job.stopping.set)
        return self

    def __exit__(self, *_: object) -> None:
        self._running.close()

    @property
    def delivered(self) -> int:
        return self.received.total() - self.received[self.outputs.events]

    def advance(self, due: int) -> None:
        """Send records until `due` have been sent, if there is room, and read what has come out."""
        count = max(0, min(due, self.delivered + _MAX_UNREAD) - self.sent)
        for key, value, timestamp in itertools.islice(self._feed, count):
            self._producer.produce(TOPIC, value, key, timestamp=timestamp)
        self.sent += count
        self._producer.poll(0)
        messages = self._subscriber.consume(2 * _MAX_UNREAD, 0.01)
        self.received.update(message.topic() for message in messages if not message.error())
        if messages or self.delivered >= self.sent:
            self._last_arrival = time.monotonic()
        elif time.monotonic() - self._last_arrival > _PATIENCE_SECONDS:
            raise GateError(f"{self.sent - self.delivered} records went in and never came out")
