"""The gate and its peers in turn on the same records. `make bench` runs it."""

import argparse
import contextlib
import statistics
import subprocess
import tempfile
import uuid
from pathlib import Path

from gate.errors import GateError
from gate.stream.clients import Cluster
from loadtest import arrivals, engines, workload
from loadtest.peers.installing import ENGINES
from loadtest.pipelines import AT_LEAST, EXACTLY, Pipelines
from loadtest.run_speed import PARTITIONS, create_outputs, forget
from loadtest.table import HEADINGS, Row
from tests.support.kafka import Kafka

PARTS = ("engines", "pipelines", "latency")
_RATE, _SECONDS = 10_000, 10


def latency(kafka, pipelines, work, rounds):
    def measure(name, delivery):
        topic = kafka.create(f"paced-{uuid.uuid4().hex[:8]}", PARTITIONS)
        create_outputs(kafka, topic)
        command = pipelines.command(name, delivery, topic, topic)
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
            try:
                load = topic, topic, PARTITIONS, _RATE, _SECONDS
                return arrivals.offer(Cluster(kafka.address), work, *load).milliseconds
            finally:
                process.kill()
                forget(kafka, topic)

    for delivery in (EXACTLY, AT_LEAST):
        runs = [
            [measure(name, delivery) for name in ("the gate", "the loop")] for _ in range(rounds)
        ]
        for share in arrivals.QUANTILES:
            pairs = [(ours[share], theirs[share]) for ours, theirs in runs]
            goal = 0.67 if share == 0.99 else None
            yield Row(f"the loop, {delivery}", f"p{share * 100:g} in ms", goal, True, pairs)


def rows(given, work, scratch):
    jvm = {}
    if "engines" in given.only:
        for row in engines.compare(work, scratch, given.rounds):
            if row.peer in ENGINES and row.pairs and not row.note:
                jvm[row.peer] = statistics.median(row.ratios)
            yield row
    fastest = min(jvm, key=jvm.get, default=None if "engines" in given.only else "Drools")
    with Kafka() if {"pipelines", "latency"} & {*given.only} else contextlib.nullcontext() as kafka:
        pipelines = Pipelines(kafka, work, scratch, fastest)
        if "pipelines" in given.only:
            pipelines.fill(given.count)
            yield from pipelines.compare(given.rounds)
        if "latency" in given.only:
            yield from latency(kafka, pipelines, work, given.rounds)


def main(given):
    work = workload.Workload(given.pack, given.records, given.by_hand)
    misses = empty = 0
    print(HEADINGS)
    with tempfile.TemporaryDirectory() as scratch:
        for row in rows(given, work, Path(scratch)):
            print(row, flush=True)
            misses += row.misses
            empty += not row.pairs
    print(
        f"\nA ratio over 1 favours the gate. Goals missed, in bold: {misses}. Not measured: "
        f"{empty}."
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    workload.add_arguments(parser)
    parser.add_argument(
        "--by-hand",
        metavar="MODULE:FUNCTION",
        help="given the pack's path, makes a function from bytes to a tuple of route and results",
    )
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument(
        "--rounds", type=workload.positive, default=3, help="pairs of runs; default: 3"
    )
    parser.add_argument(
        "--count",
        type=workload.positive,
        default=1_500_000,
        help="records on the input topic; default: 1500000",
    )
    try:
        main(parser.parse_args())
    except (GateError, OSError, AssertionError) as error:
        parser.exit(2, f"{error}\n")
