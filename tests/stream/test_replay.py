import json
import signal
import subprocess
import time

import pytest
from confluent_kafka import TopicPartition
from confluent_kafka.admin import OffsetSpec

from tests.support.models import level_pack
from tests.support.streams import GATE, RunningGate, events, eventually, levels, read, send, values

SETTINGS = '[[events]]\nid = "too-low"\nrule = "Level"\nresults = ["low"]'
SECOND = 1_700_000_000


@pytest.fixture
def replay(kafka, name, tmp_path):
    """Holds levels below 10, and gives the command that replays those from 3 up."""
    kafka.create(name, 2, {"retention.ms": "-1"})
    lenient = level_pack(tmp_path / "lenient", low=3)

    def hold(records):
        send(kafka.address, name, records)
        with RunningGate(
            kafka.address, level_pack(tmp_path / "strict", settings=SETTINGS), name
        ) as gate:
            gate.until_committed(len(records))
            assert gate.stop() == 0
        return [*GATE, "replay", lenient, "--input", name, "--bootstrap", kafka.address, "--json"]

    return hold


def outcomes(command, *options):
    printed = subprocess.run(
        [*command, *options], stdout=subprocess.PIPE, check=True, timeout=120
    ).stdout
    return {outcome: count for outcome, count in json.loads(printed).items() if count}


def test_any_mix_of_filters_releases_each_record_once(kafka, name, replay):
    records = [
        {
            "value": value,
            "key": b"k",
            "partition": 1,
            "timestamp": (SECOND + at) * 1000,
            "headers": [("h", b"1")],
        }
        for at, value in enumerate(levels(50, 1, 4, 5, 6, -1))
    ]
    command = replay(records)
    assert outcomes(command, "--dry-run") == {"released": 3, "still unusable": 1}
    assert f"{name}.use.released" not in kafka.admin.list_topics().topics
    assert outcomes(command, "--defect", "other") == {"filtered out": 4}
    window = ["--since", "2023-11-14T22:13:23Z", "--until", "2023-11-14T22:13:24Z"]
    assert outcomes(command, *window) == {"released": 1, "filtered out": 3}
    assert outcomes(command, "--defect", "too-low") == {
        "released": 2,
        "already released": 1,
        "still unusable": 1,
    }
    assert (
        outcomes(command)
        == outcomes(command, "--dry-run")
        == {"already released": 3, "still unusable": 1}
    )
    assert outcomes(command, "--from", "discard") == {"still unusable": 1}

    assert values(kafka.address, f"{name}.use") == levels(50, 5, 4, 6)
    assert len(values(kafka.address, f"{name}.cleanse")) == 4
    released = read(kafka.address, f"{name}.use")[1]
    assert (released.key(), released.partition(), released.timestamp()[1]) == (
        b"k",
        1,
        (SECOND + 3) * 1000,
    )
    kept, quality, source = released.headers()
    assert kept == ("h", b"1") and json.loads(quality[1])["defects"] == []
    assert json.loads(source[1]) == {"topic": name, "partition": 1, "offset": 3}
    tallies = {}
    for tally in events(kafka.address, name, "tally"):
        tallies[tally["mode"], tally["topic"]] = (
            tallies.get((tally["mode"], tally["topic"]), 0) + tally["records"]
        )
    assert tallies == {("run", name): 6, ("replay", f"{name}.cleanse"): 3}


def test_crashes_and_concurrent_runs_release_each_record_once(kafka, name, replay):
    count = 200_000
    command = replay(
        [{"value": b'{"level":5,"n":%d}' % n, "partition": n % 2} for n in range(count)]
    )

    def written():
        asked = {TopicPartition(f"{name}.use", number): OffsetSpec.latest() for number in (0, 1)}
        return sum(answer.result().offset for answer in kafka.admin.list_offsets(asked).values())

    def started_and_writing():
        before, process = (
            written(),
            subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE),
        )
        try:
            eventually(lambda: written() > before + 5000)
        finally:
            process.send_signal(signal.SIGSTOP)
        return process

    started_and_writing().kill()
    frozen = started_and_writing()
    try:
        rivals = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for _ in range(2)]
        time.sleep(1)
    finally:
        frozen.send_signal(signal.SIGCONT)
    for process in (*rivals, frozen):
        assert process.wait(120) in (0, 1)
    assert b"Traceback" not in frozen.stderr.read()
    assert sum(outcomes(command).values()) == count
    assert sorted(json.loads(value)["n"] for value in values(kafka.address, f"{name}.use")) == list(
        range(count)
    )


def test_nothing_is_released_into_a_compacted_topic(kafka, name, pack):
    kafka.create(f"{name}.cleanse")
    kafka.create(f"{name}.use", 1, {"cleanup.policy": "compact"})
    command = [*GATE, "replay", pack, "--input", f"{name}.cleanse", "--bootstrap", kafka.address]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 1 and "newer value" in result.stderr
