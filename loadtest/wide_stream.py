"""`gate run` and `gate replay` on each shape of input, and on other shapes of topic and network."""

import argparse
import itertools
import json
import subprocess
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from loadtest import case_study, distance
from loadtest.run_speed import PARTITIONS, TOPIC, forget, pace
from loadtest.shapes import SHAPES, of_rules
from tests.support.streams import GATE, send

_MOST_RECORDS, _MOST_BYTES, _SECONDS, _ROUND_TRIP = 600_000, 300 * 2**20, 4, 0.02


def _case_study(case, _):
    return case, case_study.records(case, _MOST_RECORDS)


class Trial(NamedTuple):
    shape: object = _case_study
    partitions: int = PARTITIONS
    headers: int = 0
    is_far: bool = False


TRIALS = {
    "case-study": Trial(),
    "one-partition": Trial(partitions=1),
    "100-partitions": Trial(partitions=100),
    "30-headers": Trial(headers=30),
    "20-ms-away": Trial(is_far=True),
} | {name: Trial(shape) for name, shape in SHAPES.items()}


def fill(kafka, trial, values):
    first = next(values)
    count = min(_MOST_RECORDS, _MOST_BYTES // (len(first) + 40 * trial.headers))
    headers = [(f"header-{n}", b"value of %d" % n) for n in range(trial.headers)]
    kafka.create(TOPIC, trial.partitions, {"retention.ms": "-1"})
    records = (
        {"value": value, "key": b"%d" % n, "headers": headers, "partition": n % trial.partitions}
        for n, value in zip(range(count), itertools.chain([first], values), strict=False)
    )
    send(kafka.address, TOPIC, records, **{"queue.buffering.max.kbytes": 2**22})
    return count


def row(kafka, address, trial, case, scratch):
    pack, values = trial.shape(case, scratch / "pack")
    count, where = fill(kafka, trial, values), ["--input", TOPIC, "--bootstrap", address]
    where += ["--prefix", prefix := f"{TOPIC}-{scratch.name}"]
    found = pace(kafka, [*GATE, "run", pack, *where], prefix, count, seconds=_SECONDS, stops=True)
    yield from (f"{found.per_second:,.0f}", f"{found.megabytes:.0f} MB")
    lenient, started = of_rules(scratch / "lenient", [("1", "1")]), time.perf_counter()
    replay = [*GATE, "replay", lenient, *where, "--from", "discard", "--json"]
    outcomes = json.loads(subprocess.check_output(replay, stderr=subprocess.DEVNULL))
    yield f"{sum(outcomes.values()):,} in {time.perf_counter() - started:.1f} s"
    forget(kafka, TOPIC)


def main(case, names):
    print("| Input | `run`, records a second | Peak | `replay` |\n" + "|---" * 4 + "|")
    with distance.kafka_near_and_far(_ROUND_TRIP) as (kafka, far):
        for turn, name in enumerate([names[0], *names]):
            with tempfile.TemporaryDirectory() as scratch:
                address = far if TRIALS[name].is_far else kafka.address
                cells = list(row(kafka, address, TRIALS[name], case, Path(scratch)))
            if turn:  # The first warms the broker.
                print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    case_study.add_folder_argument(parser)
    parser.add_argument("--only", nargs="+", choices=TRIALS, default=list(TRIALS))
    given = parser.parse_args()
    main(given.folder, given.only)
