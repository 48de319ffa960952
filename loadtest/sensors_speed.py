"""`gate run` on the sensors pack beside Quix Streams, and the cost of a million devices."""

import argparse
import itertools
import re
import shutil
import statistics
import sys
import tempfile
import time
import zlib
from pathlib import Path

from gate.demo import fleet
from loadtest.peers.installing import QUIX, python_with
from loadtest.run_speed import PARTITIONS, TOPIC, peak_megabytes, records_per_second
from tests.support.kafka import Kafka
from tests.support.streams import GATE, RunningGate, send, stream

GOAL = 3


def fill(kafka, folder, devices, count):
    """A copy of the pack with a registry of that many devices, and their readings."""
    pack = shutil.copytree(fleet.PACK, Path(folder, "sensors"))
    registry = [(f"t-{number:07}", f"site-{number % 50}") for number in range(devices)]
    rows = "".join(f"{device},{site},-55,125,PT1H\n" for device, site in registry)
    (pack / "devices.csv").write_text(f"device_id,site,lowest,highest,longest_gap\n{rows}")
    kafka.create(TOPIC, PARTITIONS, {"retention.ms": "-1"})
    readings = itertools.islice(fleet.readings(1, registry), count)
    records = (
        {"key": k, "value": v, "timestamp": t, "partition": zlib.crc32(k) % PARTITIONS}
        for k, v, t in readings
    )
    send(kafka.address, TOPIC, records)
    return pack


def compare(devices, count, rounds):
    with Kafka() as kafka, tempfile.TemporaryDirectory() as folder:
        pack, routed = fill(kafka, folder, devices, count), {}
        rates = {"gate": [], "quix": [], "loop": []}
        quix = python_with(QUIX), Path(__file__).with_name("quix_sensors.py")
        for turn, name in itertools.product(range(rounds), rates):
            prefix = f"{name}-{turn}"
            where = kafka.address, TOPIC, prefix
            options = "--bootstrap", kafka.address, "--input", TOPIC, "--prefix", prefix
            command = {
                "gate": [*GATE, "run", pack, *options],
                "quix": [*quix, *where, pack / "devices.csv", folder],
                "loop": [sys.executable, "-m", "loadtest.state_loop", *where],
            }[name]
            rates[name].append(records_per_second(kafka, command, prefix, count, keep=turn == 0))
            print(f"{prefix}: {rates[name][-1]:,.0f} records a second", flush=True)
        for name, route in itertools.product(("gate", "quix"), ("cleanse", "discard")):
            held = stream(kafka.address, f"{name}-0.{route}")
            routed[name, route] = sorted(
                (each.key(), each.timestamp(), each.value()) for each in held
            )
    for route in ("cleanse", "discard"):
        assert routed["gate", route] == routed["quix", route] != [], f"the two differ on {route}"
    ours, theirs, ceiling = map(statistics.median, rates.values())
    print(f"a loop that judges nothing {ceiling:,.0f}, {ceiling / theirs:.2f} times Quix Streams")
    print(f"gate {ours:,.0f}, Quix Streams {theirs:,.0f}, ratio {ours / theirs:.2f}")
    assert ours >= GOAL * theirs, f"the goal is {GOAL} times"


def million(readings_each):
    count = 1_000_000 * readings_each
    with Kafka() as kafka, tempfile.TemporaryDirectory() as folder:
        pack = fill(kafka, folder, 1_000_000, count)
        with RunningGate(kafka.address, pack, TOPIC) as gate:
            gate.until_committed(count, 3600)
            print(
                f"{gate.metric('gate_state_entries'):,.0f} keys in "
                f"{peak_megabytes(gate.process):.0f} MB"
            )
            assert peak_megabytes(gate.process) < 1500
            assert gate.stop() == 0
        started = time.monotonic()
        with RunningGate(kafka.address, pack, TOPIC) as gate:
            gate.until(lambda: gate.metric("gate_state_entries") >= 1_000_000, 600)
            restoring = sum(map(float, re.findall(r"Restored .* in ([\d.]+) s", gate.log)))
            print(
                f"back after {time.monotonic() - started:.0f} s, {restoring:.0f} s of it restoring"
            )
            print(f"in {peak_megabytes(gate.process):.0f} MB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--million", action="store_true", help="measure memory and restoring instead"
    )
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    million(readings_each=9) if arguments.million else compare(100_000, 1_000_000, arguments.rounds)
