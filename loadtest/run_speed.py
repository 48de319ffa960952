"""Times a pipeline on Apache Kafka, alone or beside a loop that judges nothing."""

import contextlib
import itertools
import math
import os
import pickle
import re
import signal
import statistics
import subprocess
import sys
import time
import uuid
from pathlib import Path
from typing import NamedTuple

from confluent_kafka import Consumer, TopicPartition

from gate.stream.batch import Run
from gate.stream.events import ACTIONS, EventFormat
from gate.stream.reader import committed
from gate.stream.settings import Outputs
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


class Pace(NamedTuple):
    per_second: float
    per_cpu_second: float
    megabytes: float
    ends: list[int]
    """The committed offset of each partition."""


def create_outputs(kafka, prefix, partitions=PARTITIONS):
    for role in Outputs._fields:
        kafka.create(f"{prefix}.{role}", partitions, {"retention.ms": "-1"})
    kafka.create(f"{prefix}.state", partitions, {"cleanup.policy": "compact"})


def forget(kafka, prefix):
    written = [name for name in kafka.admin.list_topics().topics if prefix in name]
    for deleted in kafka.admin.delete_topics(written).values():
        deleted.result()


def cpu_seconds(process):
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def peak_megabytes(process):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s+(\d+)", status)[1]) * 1024 / 1e6


def pace(kafka, command, prefix, count, warm_up=0, seconds=math.inf, stops=False):
    """By the group's offsets, from one commit to another, so start-up is left out.

    With `stops` the pipeline ends in good order, and leaves no transaction open.
    """
    numbers = kafka.admin.list_topics(TOPIC).topics[TOPIC].partitions
    create_outputs(kafka, prefix, len(numbers))
    config = {
        "bootstrap.servers": kafka.address,
        "group.id": f"gate.{prefix}",
        "isolation.level": "read_uncommitted",
    }
    partitions = [TopicPartition(TOPIC, number) for number in sorted(numbers)]
    commits, done, began, heard = [], 0, None, time.monotonic()
    with (
        contextlib.closing(Consumer(config)) as watcher,
        subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process,
    ):
        try:
            while done < count and not (commits and heard - commits[0][1] > seconds):
                assert process.poll() is None, "it ended by itself"
                assert time.monotonic() < heard + 90, "it commits nothing"
                time.sleep(0.025)
                ends = [max(0, each.offset) for each in committed(watcher, partitions)]
                if (now := sum(ends)) > done:
                    done, heard = now, time.monotonic()
                    began = began or heard
                    commits += [(done, heard, cpu_seconds(process))] * (heard >= began + warm_up)
            megabytes = peak_megabytes(process)
        finally:
            process.send_signal(signal.SIGTERM if stops else signal.SIGKILL)
    assert len(commits) > 1, "the records ran out before it was warm; give it more"
    records, wall, cpu = (last - first for first, last in zip(commits[0], commits[-1], strict=True))
    return Pace(records / wall, records / cpu, megabytes, ends)


def records_per_second(kafka, command, prefix, count, keep=False):
    rate = pace(kafka, command, prefix, count).per_second
    if not keep:
        forget(kafka, prefix)
    return rate
