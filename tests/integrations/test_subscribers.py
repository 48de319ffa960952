import json
import sys
import tomllib
from pathlib import Path

import jsonschema_rs
import pytest
from confluent_kafka import Producer

from tests.support.commands import gate
from tests.support.streams import Running, RunningGate, send

ROOT = Path(__file__).parents[2]


def validator(subject):
    return jsonschema_rs.validator_for(json.loads(gate("schema", subject)[1]))


def test_the_schema_of_a_pack_takes_the_shipped_ones_and_finds_mistakes():
    schema, files = validator("pack"), list(ROOT.glob("rules/*/gate.toml"))
    assert len(files) >= 5
    for file in files:
        schema.validate(json.loads(json.dumps(tomllib.loads(file.read_text()), default=str)))
    assert schema.is_valid({"model": "a.dmn", "abort": {"discard_share": 0.5}})
    assert not schema.is_valid({"modle": "a.dmn"})
    assert not schema.is_valid({"events": [{"id": "a", "rule": "A", "severity": "fatal"}]})


def test_the_schema_of_the_events_leaves_room_for_new_fields_and_none_for_wrong_ones(
    pack, tmp_path
):
    gate("check", pack, "-", "--out", tmp_path / "out", stdin=b'{"level": 1}\nbroken')
    schema, lines = validator("events"), (tmp_path / "out/events.jsonl").read_text().splitlines()
    assert len(lines) >= 2
    for event in map(json.loads, lines):
        schema.validate(event | {"later": 1})
        with pytest.raises(jsonschema_rs.ValidationError):
            schema.validate(event | {"partition": "0"})


def test_the_example_takes_only_committed_records_of_the_best_assessment(kafka, topic, servers):
    best = {"Location": "EU (Paris)", "ClockSpeed": "3 GHz", "Memory": "8 GiB", "PricePerUnit": 1}
    best |= {"InstanceFamily": "General purpose", "OperatingSystem": "Linux"}
    records = [json.dumps(best | other) for other in ({}, {"OperatingSystem": "RHEL"}, {"last": 1})]
    kafka.create(f"{topic}.use")
    aborting = Producer({"bootstrap.servers": kafka.address, "transactional.id": topic})
    aborting.init_transactions(30)
    aborting.begin_transaction()
    aborting.produce(f"{topic}.use", "aborted", headers={"dq.quality": '{"assessment":"suitable"}'})
    aborting.flush()
    aborting.abort_transaction(30)
    send(kafka.address, topic, [None, *records])
    command = [sys.executable, ROOT / "examples/subscriber.py", f"{topic}.use", "suitable"]
    with (
        RunningGate(kafka.address, servers, topic) as running,
        Running([*command, "--bootstrap", kafka.address], None) as subscriber,
    ):
        subscriber.until(lambda: "last" in subscriber.log)
        running.until(lambda: running.metric("gate_records_total", route="use") == 4)
        assert subscriber.stop() == 0
        assert subscriber.log.splitlines() == [records[0], records[2]]
