"""A worker's memory on long backlogs, and how soon a killed worker's partitions flow again."""

import argparse
import random
import tempfile
import time
from pathlib import Path

from confluent_kafka import Consumer, TopicPartition

from loadtest import case_study, faults
from loadtest.run_speed import peak_megabytes
from loadtest.scenarios import Numbers
from tests.support.kafka import Kafka
from tests.support.models import level_pack
from tests.support.streams import RunningGate, send


def memory(kafka, pack, topic, records, count):
    """The peak of resident memory, after a tenth of the backlog and after all of it."""
    kafka.create(topic, 4)
    unbounded = {"message.max.bytes": 2**20, "queue.buffering.max.kbytes": 2**22}
    send(kafka.address, topic, records, **unbounded)
    with RunningGate(kafka.address, pack, topic) as gate:
        for done in (count // 10, count):
            gate.until_committed(done, 600)
            print(
                f"{topic}: {peak_megabytes(gate.process):.0f} MB after {done:,} records", flush=True
            )
        assert peak_megabytes(gate.process) < 250
    for deleted in kafka.admin.delete_topics([topic, f"{topic}.use", f"{topic}.events"]).values():
        deleted.result()


def large_records(count, noise):
    for number in range(count):
        yield {"value": b'{"level":50,"noise":"%b"}' % noise, "partition": number % 4}


def recovery(kafka, pack, topic):
    """Seconds from kill -9, in mid-stream, until a reader has new records on every partition."""
    feed = faults.Feed(kafka.address, kafka.create(topic, 4), Numbers(pack))
    with (
        RunningGate(kafka.address, pack, topic) as victim,
        RunningGate(kafka.address, pack, topic) as heir,
    ):
        feed.start()
        try:
            victim.until_committed(20_000)
            heir.until_committed(20_000)
            reader = Consumer(
                {"bootstrap.servers": kafka.address, "group.id": "reader", "fetch.wait.max.ms": 10}
            )
            reader.assign([TopicPartition(f"{topic}.use", number) for number in range(4)])
            reader.poll(1)
            victim.process.kill()
            killed, stalled = time.time(), set(range(4))
            while stalled and time.time() - killed < 60:
                fresh = (
                    m for m in reader.consume(10_000, 0.05) if m.timestamp()[1] > killed * 1000
                )
                stalled -= {message.partition() for message in fresh}
            print(f"{topic}: every partition flows {time.time() - killed:.1f} s after the kill")
            reader.close()
            assert not stalled and time.time() - killed < 20
        finally:
            feed.finished.set()
            feed.join()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    case_study.add_folder_argument(parser)
    folder = parser.parse_args().folder
    with Kafka() as broker, tempfile.TemporaryDirectory() as scratch:
        levels = level_pack(Path(scratch))
        memory(broker, folder, "case-study", case_study.records(folder, 3_000_000), 3_000_000)
        noise = random.Random(1).randbytes(499_000).hex().encode()
        memory(broker, levels, "one-megabyte", large_records(1500, noise), 1500)
        memory(broker, levels, "compressible", large_records(1500, b"0" * len(noise)), 1500)
        for attempt in range(3):
            recovery(broker, levels, f"recovery-{attempt}")
