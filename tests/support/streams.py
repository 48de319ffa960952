"""Feeding topics, reading them back, and running `gate run` as its users do."""

import contextlib
import functools
import json
import signal
import subprocess
import sys
import tempfile
import time
import urllib.error
import urllib.request
from pathlib import Path

import jsonschema_rs
import msgspec
from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, Producer, TopicPartition
from prometheus_client.parser import text_string_to_metric_families

from gate.cli.schema import Subject, schema_text
from gate.stream.event_types import Event
from tests.support.kafka import free_port

GATE = [sys.executable, "-m", "gate"]
_LOOPBACK = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def eventually(condition, seconds=40):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return result


def send(address, topic, records, **config):
    """A record is a value, or the keyword arguments of `produce`."""
    failures = []
    defaults = {"enable.idempotence": True, "compression.type": "lz4", "log_level": 3}
    reports = {
        "delivery.report.only.error": True,
        "on_delivery": lambda error, _: failures.append(error),
    }
    producer = Producer({"bootstrap.servers": address} | defaults | reports | config)
    producer.list_topics(topic, timeout=10)
    for count, record in enumerate(records, 1):
        producer.produce(topic, **(record if isinstance(record, dict) else {"value": record}))
        if count % 20_000 == 0:
            producer.flush()
    assert producer.flush(60) == 0
    assert not failures, failures[0]


def stream(address, topic, partitions=None):
    """Every committed message that the topic, or some of its partitions, holds now."""
    config = {"group.id": "reader", "enable.partition.eof": True, "enable.auto.commit": False}
    config |= {"fetch.wait.max.ms": 10, "fetch.queue.backoff.ms": 5, "log_level": 3}
    with contextlib.closing(Consumer({"bootstrap.servers": address} | config)) as consumer:
        unfinished = set(
            partitions or consumer.list_topics(topic, timeout=30).topics[topic].partitions
        )
        consumer.assign([TopicPartition(topic, number, OFFSET_BEGINNING) for number in unfinished])
        deadline = time.monotonic() + 60
        while unfinished:
            assert time.monotonic() < deadline, f"{topic} does not end"
            for message in consumer.consume(5000, 0.02):
                deadline = time.monotonic() + 60
                if message.error() is None:
                    yield message
                elif message.error().code() == KafkaError._PARTITION_EOF:
                    unfinished.discard(message.partition())


def read(address, topic):
    return list(stream(address, topic))


def values(address, topic):
    return [message.value() for message in stream(address, topic)]


@functools.cache
def _event_schema():
    return jsonschema_rs.validator_for(json.loads(schema_text(Subject.EVENTS)))


def events(address, prefix, kind=None):
    """Each must have just the fields that the published schema gives its type."""
    found = list(map(json.loads, values(address, f"{prefix}.events")))
    for event in found:
        typed = msgspec.to_builtins(msgspec.convert(event, Event))
        assert json.loads(json.dumps(typed)) == event
        _event_schema().validate(event)
    return [event for event in found if kind in (None, event["type"])]


def levels(*numbers):
    return [b'{"level": %d}' % number for number in numbers]


def get(port, path, **headers):
    """The status and the body, or 0 while nothing listens."""
    request = urllib.request.Request(f"http://127.0.0.1:{port}{path}", headers=headers)
    try:
        with _LOOPBACK.open(request, timeout=30) as response:
            return response.status, response.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, ""
    except OSError:
        return 0, ""


class Running(contextlib.AbstractContextManager):
    """A server, whose metrics and health are on `port`."""

    def __init__(self, command, port, env=None):
        self.port = port
        self._log = tempfile.NamedTemporaryFile(prefix="gate-log-")  # noqa: SIM115
        command = list(map(str, command))
        self.process = subprocess.Popen(command, stdout=self._log, stderr=self._log, env=env)

    def __exit__(self, failure, *_):
        self.process.kill()
        self.process.wait()
        if failure:
            print(self.log)
        self._log.close()

    @property
    def log(self):
        return Path(self._log.name).read_text()

    def get(self, path):
        return get(self.port, path)

    def samples(self, name):
        families = text_string_to_metric_families(self.get("/metrics")[1])
        return [sample for family in families for sample in family.samples if sample.name == name]

    def metric(self, name, **labels):
        return sum(
            each.value for each in self.samples(name) if labels.items() <= each.labels.items()
        )

    def until(self, condition, seconds=40):
        def holds():
            assert self.process.poll() is None, f"it ended:\n{self.log}"
            return condition()

        return eventually(holds, seconds)

    def until_ready(self):
        self.until(lambda: self.get("/readyz")[0] == 200)

    def stop(self):
        self.process.send_signal(signal.SIGTERM)
        return self.process.wait(60)


class RunningGate(Running):
    def __init__(self, address, pack, topic, *options, env=None):
        port = free_port()
        where = ["--input", topic, "--bootstrap", address, "--metrics-port", port]
        super().__init__([*GATE, "run", pack, *where, *options], port, env)

    def until_committed(self, records, seconds=40):
        self.until(lambda: self.metric("gate_records_total") >= records, seconds)


class RunningMonitor(Running):
    def __init__(self, address, topic, store, *options, env=None):
        port, self.console = free_port(), free_port()
        where = ["--input", topic, "--bootstrap", address, "--store", store]
        ports = ["--metrics-port", port, "--console-port", self.console]
        super().__init__([*GATE, "monitor", *where, *ports, *options], port, env)

    def page(self, path, **headers):
        return get(self.console, path, **headers)

    def report(self, query=""):
        """Empty until there are events."""
        status, text = self.page(f"/report.json?span=all&{query}")
        return json.loads(text) if status == 200 and text.startswith("{") else {}

    def until_counted(self, records, query="", seconds=40):
        self.until(lambda: self.report(query).get("records", 0) >= records, seconds)
        return self.report(query)
