"""Feeds numbered records to two gates on Apache Kafka, breaks things, and audits the outputs."""

import argparse
import contextlib
import itertools
import random
import signal
import sys
import tempfile
import threading
import time
from pathlib import Path

from confluent_kafka import Consumer, Producer, TopicPartition
from confluent_kafka.admin import NewPartitions

from loadtest import audit
from loadtest.scenarios import SCENARIOS
from tests.support.kafka import Kafka
from tests.support.streams import RunningGate, eventually

# Short time-outs let a run hold many faults. The protocol is the same as with the defaults.
SESSION_SECONDS = 2
BROKER_SETTINGS = {
    "group.min.session.timeout.ms": 1000,
    "transaction.abort.timed.out.transaction.cleanup.interval.ms": 500,
}
GATE_SETTINGS = [
    *("-X", f"session.timeout.ms={SESSION_SECONDS * 1000}", "-X", "heartbeat.interval.ms=200"),
    *("-X", "transaction.timeout.ms=3000", "-X", "topic.metadata.refresh.interval.ms=1000"),
]
PACE = 5000
"""Records a second between faults. A burst before each fault keeps the gates busy through it."""


class Feed(threading.Thread):
    def __init__(self, address, topic, scenario):
        super().__init__(daemon=True)
        self.partitions, self.sent, self.owed = 4, 0, 0
        self.finished = threading.Event()
        self._topic, self._records = topic, scenario.records()
        config = {"enable.idempotence": True, "message.timeout.ms": 0, "compression.type": "lz4"}
        config |= {"queue.buffering.max.messages": 0, "topic.metadata.refresh.interval.ms": 500}
        self._producer = Producer({"bootstrap.servers": address, "log_level": 0} | config)

    def run(self):
        while not self.finished.wait(0.02) or self.sent < self.owed:
            count = min(20_000, max(PACE // 50, self.owed - self.sent))
            for key, value, timestamp, number in itertools.islice(self._records, count):
                self._producer.produce(
                    self._topic, value, key, number % self.partitions, timestamp=timestamp
                )
            self.sent += count
            self._producer.poll(0)
        self._producer.flush(120)


class Harness:
    def __init__(self, kafka, scenario, topic, delivery, seed, outage):
        self.kafka, self.topic, self.outage = (
            kafka,
            kafka.create(topic, 4, {"retention.ms": "-1"}),
            outage,
        )
        self.chance = random.Random(seed)
        self.feed = Feed(kafka.address, topic, scenario)
        self.stack = contextlib.ExitStack()
        self._arguments = (
            kafka.address,
            scenario.pack,
            topic,
            "--delivery",
            delivery,
            *GATE_SETTINGS,
        )
        self.gates = []

    def join(self):
        self.gates.append(self.stack.enter_context(RunningGate(*self._arguments)))

    def busy_gate(self, burst):
        """A gate that has just committed and has more to do, at a random point of its batch."""
        for gate in self.gates:  # One that starts while the broker is down ends, by design.
            gate.until(lambda gate=gate: gate.get("/healthz")[0] == 200)
        gate = self.chance.choice(self.gates)
        before = gate.metric("gate_commits_total")
        gate.until(lambda: gate.metric("gate_commits_total") > before, 120 + self.outage)
        self.feed.owed = self.feed.sent + burst
        time.sleep(self.chance.uniform(0.1, 0.4))
        return gate

    def kill(self, gate):
        gate.process.kill()
        self.gates.remove(gate)
        self.join()

    def leave(self, gate):
        assert gate.stop() == 0, gate.log
        self.gates.remove(gate)
        self.join()

    def freeze(self, gate):
        gate.process.send_signal(signal.SIGSTOP)
        time.sleep(SESSION_SECONDS * self.chance.uniform(1.2, 3))
        gate.process.send_signal(signal.SIGCONT)

    def restart_broker(self, _):
        # A lone Kafka 4.3.1 that ends a transaction while it is fenced, as it is when it stops or
        # recovers from kill -9, skips the markers, and no client can then read past them. So the
        # gates wait, in mid-transaction, while it stops.
        self._signal_gates(signal.SIGSTOP)
        time.sleep(0.3)
        self.kafka.signal(signal.SIGTERM)
        self.kafka.wait()
        self._signal_gates(signal.SIGCONT)
        self.kafka.start()

    def _signal_gates(self, number):
        for gate in self.gates:
            gate.process.send_signal(number)

    def cut_off_broker(self, _):
        self.kafka.signal(signal.SIGSTOP)
        time.sleep(self.outage)
        self.kafka.signal(signal.SIGCONT)

    def add_partition(self, _):
        wanted = NewPartitions(self.topic, self.feed.partitions + 1)
        self.kafka.admin.create_partitions([wanted])[self.topic].result()
        time.sleep(1.5)  # Until the feed's client knows of it.
        self.feed.partitions += 1

    def is_drained(self, watcher):
        for gate in self.gates:
            assert gate.process.poll() is None, gate.log
        partitions = [TopicPartition(self.topic, number) for number in range(self.feed.partitions)]
        ends = [watcher.get_watermark_offsets(each, 30)[1] for each in partitions]
        return [max(0, each.offset) for each in watcher.committed(partitions, 30)] == ends


OTHER_FAULTS = ("leave", "freeze", "add_partition", "restart_broker", "cut_off_broker")


def run(
    kafka,
    faults,
    records,
    *,
    scenario="numbers",
    topic="input",
    delivery="exactly-once",
    seed=1,
    outage=60,
):
    """Apply the faults, each the name of a method of Harness, in a seeded order."""
    with tempfile.TemporaryDirectory() as folder:
        records_fed = SCENARIOS[scenario](Path(folder))
        harness = Harness(kafka, records_fed, topic, delivery, seed, outage)
        with harness.stack:
            harness.stack.callback(harness.feed.finished.set)
            harness.feed.start()
            harness.join()
            harness.join()
            for count, fault in enumerate(harness.chance.sample(faults, len(faults)), 1):
                getattr(harness, fault)(harness.busy_gate(burst=records // len(faults)))
                print(f"{count}: {fault} after {harness.feed.sent:,} records", flush=True)
            harness.feed.owed = records
            harness.feed.finished.set()
            harness.feed.join()
            config = {
                "bootstrap.servers": kafka.address,
                "group.id": f"gate.{topic}",
                "log_level": 0,
            }
            with contextlib.closing(Consumer(config)) as watcher:
                eventually(lambda: harness.is_drained(watcher), 300)
            assert [gate.stop() for gate in harness.gates] == [0, 0]
        findings = audit.audit(kafka.address, topic, records_fed)
    assert findings.records == harness.feed.sent, "the feed itself lost records"
    return findings


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=10_000_000, help="at least this many")
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument(
        "--others", type=int, default=10, help=f"faults taken in turn from {OTHER_FAULTS}"
    )
    parser.add_argument(
        "--outage", type=float, default=60, help="seconds that the broker is cut off"
    )
    parser.add_argument(
        "--delivery", choices=("exactly-once", "at-least-once"), default="exactly-once"
    )
    parser.add_argument("--scenario", choices=SCENARIOS, default="numbers")
    parser.add_argument("--seed", type=int, default=1)
    given = parser.parse_args()
    plan = ["kill"] * given.kills + list(
        itertools.islice(itertools.cycle(OTHER_FAULTS), given.others)
    )
    with Kafka(settings=BROKER_SETTINGS) as broker:
        found = run(
            broker,
            plan,
            given.records,
            scenario=given.scenario,
            delivery=given.delivery,
            seed=given.seed,
            outage=given.outage,
        )
    print(
        f"{found.records:,} records, {len(plan)} faults:",
        dict(found.faults) or "nothing lost or repeated",
    )
    sys.exit(bool(found.faults))
