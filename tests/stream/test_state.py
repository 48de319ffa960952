import itertools
import json
import subprocess
import time
from collections import Counter

from gate.demo import fleet
from loadtest.faults import GATE_SETTINGS
from tests.support.models import decision, write_pack
from tests.support.streams import GATE, RunningGate, events, read, send, values

TOP = decision("Top", 'if Rule then "use" else "cleanse"', ["Rule"])
SILENCE = """
[tables.devices]
file = "devices.csv"
key = "id"
columns = { quiet = "days and time duration" }
[silence]
after = "PT2S"
table = "devices"
after_column = "quiet"
expect = true
"""


def pack_of(folder, rule, settings=""):
    return write_pack(folder, decision("Rule", rule), TOP, settings=settings)


def rising(folder, settings="", spelling="x > get or else(previous(x), 0)"):
    return pack_of(folder, spelling, settings)


def keyed(key, *numbers, partition=0):
    return [
        {"key": key, "value": b'{"x": %d}' % number, "partition": partition} for number in numbers
    ]


def numbers(kafka, topic):
    return [json.loads(value)["x"] for value in values(kafka.address, topic)]


def test_run_and_check_agree_on_the_sensors_pack(kafka, name):
    kafka.create(name, 3, {"retention.ms": "-1"})
    readings = list(itertools.islice(fleet.readings(3), 4000))
    send(kafka.address, name, [{"key": key, "value": value} for key, value, _ in readings])
    with RunningGate(kafka.address, fleet.PACK, name) as gate:
        gate.until_committed(len(readings))
        assert "History and uniqueness" not in gate.log
    lines = b"\n".join(value for _, value, _ in readings)
    checked = json.loads(
        subprocess.check_output([*GATE, "check", fleet.PACK, "-", "--json"], input=lines)
    )
    found = events(kafka.address, name, "defect")
    assert checked["defects"] == Counter(event["id"] for event in found)
    assert checked["routes"] == {
        route: len(read(kafka.address, f"{name}.{route}")) for route in checked["routes"]
    }
    mended = [
        each
        for each in read(kafka.address, f"{name}.use")
        if "dq.corrected" in dict(each.headers())
    ]
    assert len(mended) == sum(event["action"] == "corrected" for event in found) > 10
    for message in mended:
        old = json.loads(dict(message.headers())["dq.corrected"])
        assert json.loads(message.value()) | old in (
            json.loads(value) for key, value, _ in readings if value.endswith(b"}")
        )


def test_history_outlives_a_restart_and_a_reload_and_evictions_are_counted(kafka, topic, tmp_path):
    limit = "[history]\nmax_keys = 2"
    send(kafka.address, topic, [*keyed(b"b", 50), *keyed(b"a", 5)])
    with RunningGate(kafka.address, rising(tmp_path, limit), topic) as gate:
        gate.until_committed(2)
        assert gate.stop() == 0
    send(kafka.address, topic, [*keyed(b"c", 1), *keyed(b"a", 4)])
    with RunningGate(kafka.address, tmp_path, topic) as gate:
        gate.until_committed(2)
        assert gate.metric("gate_state_evictions_total", reason="size") == 1
        rising(tmp_path, limit, "get or else(previous(x), 0) < x")
        gate.until(lambda: gate.metric("gate_reloads_total") == 1)
        send(kafka.address, topic, [*keyed(b"a", 3), *keyed(b"b", 2)])
        gate.until_committed(4)
    assert numbers(kafka, f"{topic}.cleanse") == [4, 3]


def test_an_abort_leaves_no_later_record_in_the_history(kafka, topic, tmp_path):
    send(kafka.address, topic, keyed(b"a", 5, 4, 6, 9))
    with RunningGate(kafka.address, rising(tmp_path, '[abort]\non = ["Rule"]'), topic) as gate:
        assert gate.process.wait(40) == 1
    with RunningGate(kafka.address, tmp_path, topic) as gate:
        gate.until_committed(2)
    assert numbers(kafka, f"{topic}.use") == [5, 6, 9]


def test_a_record_that_history_held_stays_held_and_replay_leaves_the_state_alone(
    kafka, topic, tmp_path
):
    send(kafka.address, topic, keyed(b"a", 5, 4))
    with RunningGate(kafka.address, rising(tmp_path), topic) as gate:
        gate.until_committed(2)
    state = values(kafka.address, f"{topic}.state")
    command = [*GATE, "replay", tmp_path, "--input", topic, "--bootstrap", kafka.address, "--json"]
    assert json.loads(subprocess.check_output(command))["held by history"] == 1
    assert numbers(kafka, f"{topic}.use") == [5]
    assert values(kafka.address, f"{topic}.state") == state != []


def test_partitioning_that_defeats_uniqueness_is_pointed_out(kafka, name, tmp_path):
    pack = pack_of(tmp_path, 'times seen(x, @"PT1H") = 0 and previous(x) != 0', 'key = "id"')
    kafka.create(name, 2)
    send(
        kafka.address,
        name,
        [{"key": b"%d" % n, "value": b'{"id": 1, "x": 1}', "partition": n} for n in (0, 1)],
    )
    with RunningGate(kafka.address, pack, name) as gate:
        gate.until(lambda: "one key's records arrive on several" in gate.log)
        assert 'times seen() in "Rule" counts within a partition' in gate.log


def test_a_reference_topic_is_read_to_its_end_and_then_followed(kafka, topic, tmp_path):
    parts = kafka.create(f"{topic}-parts", 2, {"cleanup.policy": "compact"})
    send(
        kafka.address,
        parts,
        [
            {"key": b"1", "value": b"broken"},
            *({"key": b"%d" % n, "value": b'{"id": %d}' % n} for n in range(20_000)),
        ],
    )
    pack = pack_of(
        tmp_path, 'lookup("parts", x) != null', f'[tables.parts]\ntopic = "{parts}"\nkey = "id"'
    )
    send(kafka.address, topic, keyed(b"a", 19_999, 1, 20_000))
    with RunningGate(kafka.address, pack, topic) as gate:
        gate.until_committed(3)
        send(
            kafka.address,
            parts,
            [{"key": b"1", "value": None}, {"key": b"new", "value": b'{"id": 20000}'}],
        )
        time.sleep(2)
        send(kafka.address, topic, keyed(b"a", 1, 20_000))
        gate.until_committed(5)
    assert numbers(kafka, f"{topic}.use") == [19_999, 1, 20_000]
    send(kafka.address, parts, [{"key": b"twin", "value": b'{"id": 7}'}])
    with RunningGate(kafka.address, pack, topic) as gate:
        assert gate.process.wait(30) == 2
        assert f'"{parts}", Kafka key' in gate.log and "the key 7 is there twice" in gate.log


def test_silence_is_reported_once_and_so_is_the_return(kafka, name, tmp_path):
    (tmp_path / "devices.csv").write_text("id,quiet\nbrief,\npatient,PT1H\nmute,\n")
    pack = pack_of(tmp_path, "x > 0", SILENCE)
    kafka.create(name, 2)
    send(
        kafka.address,
        name,
        [*keyed(b"brief", 1, partition=1), *keyed(b"patient", 1), *keyed(b"unlisted", 1)],
    )

    def reports():
        found = (
            each for each in events(kafka.address, name) if each["type"] in ("silent", "returned")
        )
        return sorted((each["type"], each["key"], each.get("ever_heard")) for each in found)

    silent = [("silent", "brief", True), ("silent", "mute", False), ("silent", "unlisted", True)]
    with RunningGate(kafka.address, pack, name, "--workers", "2", *GATE_SETTINGS) as gate:
        gate.until_committed(3)
        gate.until(lambda: len(reports()) >= 3)
        assert gate.stop() == 0
    with RunningGate(kafka.address, pack, name) as gate:
        gate.until_ready()
        time.sleep(4)
        assert reports() == silent
        send(
            kafka.address, name, [*keyed(b"brief", 1, partition=1), *keyed(b"mute", 1, partition=1)]
        )
        gate.until(
            lambda: reports()[:2] == [("returned", "brief", None), ("returned", "mute", None)]
        )


def test_neither_a_restart_nor_a_backlog_is_silence(kafka, topic, tmp_path):
    pack = pack_of(tmp_path, "count(for i in 1..x return i) > 0", '[silence]\nafter = "PT1.5S"')
    send(kafka.address, topic, keyed(b"rare", 1))
    with RunningGate(kafka.address, pack, topic) as gate:
        gate.until_committed(1)
        assert gate.stop() == 0
    time.sleep(2)
    send(kafka.address, topic, [*keyed(b"busy", *[30_000] * 400), *keyed(b"rare", 1)])
    with RunningGate(kafka.address, pack, topic) as gate:
        gate.until_committed(401, 120)
        assert gate.stop() == 0
    kinds = [each["type"] for each in events(kafka.address, topic)]
    assert "returned" not in kinds and kinds.count("tally") > 3
