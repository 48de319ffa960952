"""`gate run` on Apache Kafka, beside a loop that writes the same messages and judges nothing."""

import argparse
import contextlib
import itertools
import pickle
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path

from confluent_kafka import Consumer, TopicPartition

from gate import Gate
from gate.stream.batch import Run
from gate.stream.events import ACTIONS, EventFormat
from gate.stream.reader import committed
from gate.stream.settings import Outputs
from loadtest import case_study
from tests.support.kafka import Kafka
from tests.support.streams import GATE, send

TOPIC, PARTITIONS, SAMPLE = "servers", 4, 500
GOAL = 0.7


def fill(kafka, values, keys):
    """Whole samples go to each partition in turn, so that an offset tells which record it is."""
    kafka.create(TOPIC, PARTITIONS)
    records = (
        {"value": value, "key": b"%d" % (n % keys), "partition": n // SAMPLE % PARTITIONS}
        for n, value in enumerate(values)
    )
    send(kafka.address, TOPIC, records)


def save_answers(path, gate, values, make_decoder=None):
    """What the gate writes for the second sample, by when any history has begun."""
    events, memory = EventFormat(gate, f"gate.{TOPIC}", "default", "run"), gate.new_memory()
    judged = list(map(gate.inspector(memory), itertools.islice(values, 2 * SAMPLE)))
    verdicts = [verdict for verdict, _ in judged[SAMPLE:]]
    sample = [
        (
            v.route,
            v.profile.header,
            [events.defect_start(d, ACTIONS[v.route], v.profile) for d in v.defects],
        )
        for v in verdicts
    ]
    numbers = list(range(SAMPLE))
    (tally,) = events.tallies(Run(TOPIC, 0, numbers, [], [], numbers, [], set(), verdicts))
    entry = memory and next(memory.changes())[1]
    path.write_bytes(pickle.dumps((sample, tally, entry, make_decoder)))


def beside_the_loop(kafka, pack, answers, count, rounds, delivery="exactly-once", options=()):
    """The median rates of the gate and of the loop, after one run of each that warms the broker."""
    rates = {"gate": [], "loop": []}
    for turn, name in itertools.product(range(rounds + 1), rates):
        prefix = f"{name}-{uuid.uuid4().hex[:8]}"
        where = "--input", TOPIC, "--bootstrap", kafka.address, "--prefix", prefix
        command = [*GATE, "run", pack, *where, "--delivery", delivery, *options]
        if name == "loop":
            arguments = kafka.address, TOPIC, prefix, delivery, answers
            command = [sys.executable, "-m", "loadtest.plain_loop", *arguments]
        rate = records_per_second(kafka, command, prefix, count)
        print(f"  {name} {rate:9,.0f} a second", "" if turn else "(warm-up)", flush=True)
        rates[name] += [rate] * bool(turn)
    return [statistics.median(each) for each in rates.values()]


def records_per_second(kafka, command, prefix, count, keep=False):
    """By the group's offsets, from the first commit to the last, so start-up is left out."""
    for role in Outputs._fields:
        kafka.create(f"{prefix}.{role}", PARTITIONS, {"retention.ms": "-1"})
    kafka.create(f"{prefix}.state", PARTITIONS, {"cleanup.policy": "compact"})
    config = {
        "bootstrap.servers": kafka.address,
        "group.id": f"gate.{prefix}",
        "isolation.level": "read_uncommitted",
    }
    partitions = [TopicPartition(TOPIC, number) for number in range(PARTITIONS)]
    first, done, deadline = None, 0, time.monotonic() + 60 + count / 2000
    with (
        contextlib.closing(Consumer(config)) as watcher,
        subprocess.Popen(command, stderr=subprocess.DEVNULL) as process,
    ):
        try:
            while done < count:
                assert process.poll() is None and time.monotonic() < deadline, "it did not finish"
                time.sleep(0.025)
                done = sum(max(0, each.offset) for each in committed(watcher, partitions))
                first = first or (done and (time.monotonic(), done))
            rate = (done - first[1]) / (time.monotonic() - first[0])
        finally:
            process.kill()
    if not keep:
        written = [name for name in kafka.admin.list_topics().topics if prefix in name]
        for deleted in kafka.admin.delete_topics(written).values():
            deleted.result()
    return rate


def main(folder, count, rounds):
    with Kafka() as kafka, tempfile.TemporaryDirectory() as scratch:
        fill(kafka, case_study.records(folder, count), keys=count)
        answers, rates = Path(scratch, "answers"), {}
        save_answers(answers, Gate.load(folder), case_study.records(folder, count))
        for delivery in ("exactly-once", "at-least-once"):
            ours, plain = rates[delivery] = beside_the_loop(
                kafka, folder, answers, count, rounds, delivery
            )
            print(f"{delivery}: gate {ours:,.0f}, loop {plain:,.0f}, ratio {ours / plain:.0%}")
    share = rates["exactly-once"][0] / rates["at-least-once"][0]
    print(f"exactly-once against at-least-once: {share:.0%}")
    return all(ours >= GOAL * plain for ours, plain in rates.values())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    case_study.add_folder_argument(parser)
    parser.add_argument("--records", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    sys.exit(not main(arguments.folder, arguments.records, arguments.rounds))
