"""The monitor beside the worker that writes its log, and its pages on ten million events."""

import argparse
import itertools
import random
import statistics
import sys
import tempfile
import time
from pathlib import Path

from confluent_kafka import TopicPartition
from confluent_kafka.admin import OffsetSpec

from gate import Gate
from gate.insight.models.distributions import Distribution
from gate.insight.models.targets import Forecast
from gate.quality.settings import Target
from loadtest import case_study
from loadtest.run_speed import PARTITIONS, TOPIC, fill, records_per_second
from tests.support.kafka import Kafka
from tests.support.streams import GATE, RunningMonitor


def twenty_sources():
    """The slowest way to combine them, in seconds."""
    dice, seconds = random.Random(1), []
    models = {
        f"s{n}": Distribution.observed(round(dice.uniform(0.9, 1), 3) for _ in range(100))
        for n in range(20)
    }
    for combine, bound in (("product", 0.36), ("mean", 0.95), ("min", 0.9), ("max", 0.99)):
        started = time.perf_counter()
        Forecast(Target("t", tuple(models), combine=combine, at_least=bound), models).outlook()
        seconds.append(time.perf_counter() - started)
    return max(seconds)


def log_length(kafka):
    ends = {TopicPartition("big.events", n): OffsetSpec.latest() for n in range(PARTITIONS)}
    return sum(each.result().offset for each in kafka.admin.list_offsets(ends).values())


def page_seconds(monitor):
    worst = monitor.report()["defects"][0]["id"]
    errors = f"/errors?id={worst}"
    lists = errors, f"{errors}&sort=key", f"{errors}&page=100", "/errors?key=7", "/errors"
    crosses = f"{errors}&down=source&across=result", "/errors?down=key&across=id"
    others = "/", "/hierarchy", "/defects", "/devices", "/models", "/registry", "/history"
    record = f"/record?topic={TOPIC}&partition=0&offset="
    record += str(next(n for n in itertools.count(1000) if monitor.page(f"{record}{n}")[0] == 200))
    for path in (*others, *lists, *crosses, record):
        times = []
        for _ in range(3):
            started = time.perf_counter()
            assert monitor.page(path)[0] == 200, path
            times.append(time.perf_counter() - started)
        yield path, statistics.median(times)


def main(folder, count, store):
    print(f"A target of 20 sources: {(modelling := twenty_sources()):.2f} s")
    with Kafka() as kafka:
        # With every record defective, a worker writes events at its fastest.
        check = Gate.load(folder).check
        defective = [each for each in case_study.records(folder, 500) if check(each).defects]
        fill(kafka, itertools.islice(itertools.cycle(defective), count), keys=100_000)
        where = "--input", TOPIC, "--bootstrap", kafka.address, "--prefix", "big"
        rate = records_per_second(kafka, [*GATE, "run", folder, *where], "big", count, keep=True)
        written = rate * log_length(kafka) / count
        with RunningMonitor(kafka.address, "big", store) as monitor:
            started = time.monotonic()
            while monitor.get("/readyz")[0] != 200:
                assert monitor.process.poll() is None, monitor.log
                time.sleep(0.5)
            events = monitor.metric("gate_monitor_events_total")
            read = events / (time.monotonic() - started)
            print(f"{events:,.0f} events: written at {written:,.0f} a second, read at {read:,.0f}")
            assert monitor.report()["records"] == count
            pages = dict(page_seconds(monitor))
            for path, seconds in pages.items():
                print(f"  {seconds:5.2f} s  {path}")
            status = Path(f"/proc/{monitor.process.pid}/status").read_text()
            peak = int(status.partition("VmHWM:")[2].split()[0]) // 1024
            size = sum(file.stat().st_size for file in store.iterdir()) // 2**20
            print(f"The monitor's peak is {peak} MB, and its store {size} MB")
    return read >= written and max(modelling, *pages.values()) < 1


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    case_study.add_folder_argument(parser)
    parser.add_argument("--records", type=int, default=9_500_000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(not main(arguments.folder, arguments.records, Path(scratch)))
