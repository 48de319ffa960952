"""`gate run` on Apache Kafka, beside a loop that writes the same messages and judges nothing."""

import argparse
import contextlib
import pickle
import statistics
import subprocess
import sys
import tempfile
import time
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


def fill(kafka, folder, count):
    """Whole samples go to each partition in turn, so that an offset tells which record it is."""
    kafka.create(TOPIC, PARTITIONS)
    numbered = enumerate(case_study.records(folder, count))
    send(
        kafka.address,
        TOPIC,
        (
            {"value": v, "key": b"%d" % n, "partition": n // SAMPLE % PARTITIONS}
            for n, v in numbered
        ),
    )


def save_answers(folder, path):
    gate = Gate.load(folder)
    events = EventFormat(gate, f"gate.{TOPIC}", "default", "run")
    verdicts = list(map(gate.check, case_study.records(folder, SAMPLE)))
    sample = [
        (v.route, v.profile.header, [events.defect_start(d, ACTIONS[v.route]) for d in v.defects])
        for v in verdicts
    ]
    numbers = list(range(SAMPLE))
    (tally,) = events.tallies(Run(TOPIC, 0, numbers, [], [], numbers, [], set(), verdicts))
    path.write_bytes(pickle.dumps((sample, tally)))


def records_per_second(kafka, command, prefix, count, keep=False):
    """By the group's offsets, from the first commit to the last, so start-up is left out."""
    for role in Outputs._fields:
        kafka.create(f"{prefix}.{role}", PARTITIONS, {"retention.ms": "-1"})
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
        fill(kafka, folder, count)
        save_answers(folder, answers := Path(scratch, "answers"))
        rates = {}
        for turn in range(rounds + 1):
            for delivery in ("exactly-once", "at-least-once"):
                for name in ("gate", "loop"):
                    prefix = f"{name}-{delivery}-{turn}"
                    options = [
                        "--input",
                        TOPIC,
                        "--bootstrap",
                        kafka.address,
                        "--prefix",
                        prefix,
                        "--delivery",
                        delivery,
                    ]
                    command = [*GATE, "run", folder, *options]
                    if name == "loop":
                        command = [
                            sys.executable,
                            "-m",
                            "loadtest.plain_loop",
                            kafka.address,
                            TOPIC,
                            prefix,
                            delivery,
                            answers,
                        ]
                    rate = records_per_second(kafka, command, prefix, count)
                    print(f"{prefix:24} {rate:9,.0f} a second", "" if turn else "(warm-up)")
                    if turn:
                        rates.setdefault((name, delivery), []).append(rate)
    median = {key: statistics.median(found) for key, found in rates.items()}
    for delivery in ("exactly-once", "at-least-once"):
        ours, plain = median["gate", delivery], median["loop", delivery]
        print(f"{delivery}: gate {ours:,.0f}, loop {plain:,.0f}, ratio {ours / plain:.0%}")
    share = median["gate", "exactly-once"] / median["gate", "at-least-once"]
    print(f"exactly-once against at-least-once: {share:.0%}")
    return all(rate >= GOAL * median["loop", delivery] for (_, delivery), rate in median.items())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    case_study.add_folder_argument(parser)
    parser.add_argument("--records", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    sys.exit(not main(arguments.folder, arguments.records, arguments.rounds))
