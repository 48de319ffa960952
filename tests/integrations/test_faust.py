import itertools
import json
import os
import sys
from collections import Counter
from pathlib import Path

import faust
import pytest
from confluent_kafka import Consumer, TopicPartition

from gate import RulesError, UsageError
from gate.integrations.faust import add_gate
from tests.support.models import level_pack
from tests.support.streams import Running, RunningGate, events, levels, read, send, values

ROOT = Path(__file__).parents[2]
QUICK_TO_REJOIN = """
import os, faust
from gate.integrations.faust import add_gate

address, pack, topic = (os.environ[f"GATE_{name}"] for name in ("BOOTSTRAP", "PACK", "INPUT"))
app = faust.App(
    f"catalogue-{topic}", broker=f"kafka://{address}", topic_disable_leader=True,
    broker_session_timeout=3, broker_heartbeat_interval=0.3, broker_commit_interval=0.1,
)
add_gate(app, pack, topic)
app.main()
"""


@pytest.fixture
def worker(kafka, tmp_path):
    def start(pack, topic, app=None):
        if app is None:
            (app := tmp_path / "app.py").write_text(QUICK_TO_REJOIN)
        where = {"GATE_BOOTSTRAP": kafka.address, "GATE_PACK": str(pack), "GATE_INPUT": topic}
        options = "--datadir", tmp_path / "data", "worker", "--without-web", "--loglevel", "warn"
        return Running([sys.executable, app, *options], None, os.environ | where)

    return start


def committed(kafka, topic, partitions):
    consumer = Consumer({"bootstrap.servers": kafka.address, "group.id": f"catalogue-{topic}"})
    found = consumer.committed([TopicPartition(topic, n) for n in range(partitions)], 30)
    consumer.close()
    return sum(max(0, each.offset) for each in found)


def written(kafka, prefix):
    records = [
        (route, m.partition(), m.key(), m.value(), m.timestamp(), m.headers())
        for route in ("use", "cleanse", "discard")
        for m in sorted(read(kafka.address, f"{prefix}.{route}"), key=lambda m: m.partition())
    ]
    defects = [each | {"time": 0, "group": 0} for each in events(kafka.address, prefix, "defect")]
    tallied = Counter()
    for tally in events(kafka.address, prefix, "tally"):
        for row in tally["counts"]:
            tallied[row["profile"], row["route"], tally["partition"]] += row["count"]
    return records, sorted(defects, key=lambda each: (each["partition"], each["offset"])), tallied


def test_the_example_writes_what_gate_run_writes(kafka, name, shared, servers, worker):
    lines = (shared / "case-study/aws-mini.jsonl").read_bytes().splitlines()
    lines += [None, None, b"", b"not JSON", b"\xff\xfe", b"[1]"]
    headers = itertools.cycle([None, [("trace", b"1"), ("trace", None)], [("dq.quality", b"{}")]])
    records = [
        {"value": line, "key": b"%d" % n if n % 2 else None, "headers": next(headers)}
        | {"partition": n % 3, "timestamp": 1_772_352_000_001 + 7 * n}
        for n, line in enumerate(lines)
    ]
    send(kafka.address, kafka.create(name, 3, {"retention.ms": "-1"}), records)
    with (
        worker(servers, name, ROOT / "examples/faust_app.py") as app,
        RunningGate(kafka.address, servers, name, "--prefix", f"{name}-run") as gate,
    ):
        gate.until_committed(len(records))
        app.until(lambda: committed(kafka, name, 3) == len(records), 60)
        assert app.stop() == 0
    found = written(kafka, name)
    assert len(found[0]) == len(records) == found[2].total() and found[1]
    assert found == written(kafka, f"{name}-run")
    started, *_, stopped = (e for e in events(kafka.address, name) if "worker" in e)
    assert (started["delivery"], stopped["type"]) == ("at-least-once", "stopped")
    assert started["rules"]["decisions"]


def test_a_killed_worker_and_a_second_one_lose_nothing(kafka, name, pack, worker):
    count = 60_000
    records = ({"value": b'{"level": %d}' % (10 + n), "partition": n % 4} for n in range(count))
    send(kafka.address, kafka.create(name, 4), records)
    with worker(pack, name) as victim:
        victim.until(lambda: committed(kafka, name, 4))
    assert committed(kafka, name, 4) < count
    with worker(pack, name) as first, worker(pack, name):
        first.until(lambda: committed(kafka, name, 4) == count, 90)
    arrived = {json.loads(value)["level"] for value in values(kafka.address, f"{name}.use")}
    assert arrived == set(range(10, 10 + count))


def test_a_record_that_an_output_refuses_ends_the_worker_uncommitted(kafka, topic, pack, worker):
    kafka.create(f"{topic}.use", 1, {"max.message.bytes": "2000"})
    large = json.dumps({"level": 50, "noise": os.urandom(9000).hex()}).encode()
    send(kafka.address, topic, [large, *levels(50)])
    with worker(pack, topic) as app:
        assert app.process.wait(60) != 0
        assert f'cannot write to "{topic}.use"' in app.log and "max.message.bytes" in app.log
    assert committed(kafka, topic, 1) == 0
    assert [each["severity"] for each in events(kafka.address, topic, "stopped")] == ["critical"]


@pytest.mark.parametrize("serializer", ["json", "raw"])
def test_another_agent_on_the_input_costs_no_record(
    kafka, topic, pack, worker, tmp_path, serializer
):
    neighbour = f"""
@app.agent(app.topic(topic, value_serializer="{serializer}"))
async def mine(stream):
    async for _ in stream:
        pass
"""
    (file := tmp_path / "both.py").write_text(
        QUICK_TO_REJOIN.replace("app.main()", neighbour + "app.main()")
    )
    send(kafka.address, topic, [*levels(50), b"not JSON", *levels(51)])
    with worker(pack, topic, file) as app:
        if serializer == "raw":
            app.until(lambda: committed(kafka, topic, 1) == 3)
            assert values(kafka.address, f"{topic}.use") == levels(50, 51)
        else:
            assert app.process.wait(60) != 0 and f'mine decodes "{topic}"' in app.log
            assert committed(kafka, topic, 1) == 0


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ("[abort]\ndiscard_share = 0.5", r"\[abort\]"),
        ('[silence]\nafter = "PT5M"', r"\[silence\]"),
        ('[tables.sites]\ntopic = "sites"\nkey = "id"', r"\[tables.sites\]"),
    ],
)
def test_what_only_gate_run_does_is_refused_by_name(tmp_path, settings, named):
    with pytest.raises(RulesError, match=f"{named}.*Faust"):
        add_gate(faust.App("a"), level_pack(tmp_path / "p", settings=settings), "levels")


def test_history_is_refused_by_the_decisions_that_read_it():
    with pytest.raises(RulesError, match=r'"sensors" reads history in .*"Spike"'):
        add_gate(faust.App("a"), ROOT / "rules/sensors", "readings")


def test_the_apps_credentials_are_not_left_out_in_silence(pack):
    app = faust.App("a", broker_credentials=faust.SASLCredentials(username="a", password="b"))
    with pytest.raises(UsageError, match="client_settings"):
        add_gate(app, pack, "levels")
