"""What a record can count on, on both kinds of broker."""

import json

from tests.support.models import decision, level_pack, write_pack
from tests.support.streams import RunningGate, events, levels, read, send, values


def test_each_record_lands_on_one_route_with_all_that_it_had(any_broker, name, pack):
    headers = [("trace", b"\xff1"), ("empty", None), ("dq.quality", b"forged"), ("trace", b"2")]
    sent = {"use": b'{ "level":10.00 }', "cleanse": b'{"level": "5"}', "discard": b'{"level": -1}'}
    parts = {"key": b"\x00k", "partition": 2, "timestamp": 1_700_000_000_123, "headers": headers}
    send(any_broker, name, [{"value": value, **parts} for value in sent.values()])
    with RunningGate(any_broker, pack, name) as gate:
        gate.until_committed(3)
        version = gate.samples("gate_rules_info")[0].labels["version"]
        assert gate.stop() == 0
    for offset, (route, value) in enumerate(sent.items()):
        (message,) = read(any_broker, f"{name}.{route}")
        assert (message.value(), message.key(), message.partition()) == (value, b"\x00k", 2)
        assert message.timestamp()[1] == 1_700_000_000_123
        *kept, (quality_name, quality), (source_name, source) = message.headers()
        assert kept == [("trace", b"\xff1"), ("empty", None), ("trace", b"2")]
        assert (quality_name, source_name) == ("dq.quality", "dq.source")
        assert json.loads(source) == {"topic": name, "partition": 2, "offset": offset}
        defects = [] if route == "use" else ["Level"]
        assert json.loads(quality) == {
            "assessment": route,
            "dimensions": {},
            "defects": defects,
            "rules": version,
        }


def test_bad_values_are_discarded_as_they_came_and_the_loop_goes_on(any_broker, name, pack):
    bad = {
        b'{"level": 1': "not-json",
        b'{"level": 50, "note": "\xff"}': "not-utf-8",
        b"": "empty",
        b"[50]": "not-an-object",
        b'{"level": [50]}': None,
    }
    records = [*bad, None, *levels(50)]
    send(any_broker, name, [{"value": value, "key": b"k", "partition": 0} for value in records])
    with RunningGate(any_broker, pack, name) as gate:
        gate.until_committed(len(records))
    assert values(any_broker, f"{name}.discard") == list(bad)
    assert values(any_broker, f"{name}.use") == [None, *levels(50)]
    found = [(e["offset"], e["cause"], e["action"]) for e in events(any_broker, name, "defect")]
    assert found == [(offset, cause, "rejected") for offset, cause in enumerate(bad.values())]


def test_events_locate_the_record_and_quote_only_what_the_pack_asks_for(any_broker, name, tmp_path):
    settings = """
        key = "device"
        source = "site.name"
        [[events]]
        id = "100% low"
        rule = "Level"
        severity = "critical"
        owner = "Plant"
        notify = ["ops"]
        message = "Too %d low."
        include = ["level", "note"]
    """
    record = {
        "device": "d1",
        "site": {"name": "north"},
        "level": 3,
        "note": "x" * 5000,
        "pin": "s3cret",
    }
    send(
        any_broker,
        name,
        [{"value": json.dumps(record), "key": b"k", "partition": 1, "timestamp": 9}],
    )
    pack = level_pack(tmp_path / "levels", settings=settings)
    with RunningGate(any_broker, pack, name, "--environment", "test") as gate:
        gate.until_committed(1)
        assert gate.stop() == 0
    messages = {
        json.loads(each.value())["type"]: each for each in read(any_broker, f"{name}.events")
    }
    assert messages.keys() == {"started", "defect", "tally", "stopped"}
    assert not any(b"s3cret" in message.value() for message in messages.values())
    assert messages["defect"].key() == b"k"
    defect, tally = (json.loads(messages[kind].value()) for kind in ("defect", "tally"))
    assert defect.pop("time") and defect.pop("pack_version")
    assert defect.pop("profile") == tally["counts"][0].pop("profile")
    assert defect == {
        "version": 1,
        "type": "defect",
        "pack": "levels",
        "group": f"gate.{name}",
        "environment": "test",
        "mode": "run",
        "id": "100% low",
        "rule": "Level",
        "result": "low",
        "cause": None,
        "severity": "critical",
        "action": "held",
        "notify": ["ops"],
        "owner": "Plant",
        "message": "Too %d low.",
        "field": "level",
        "stage": None,
        "key": "d1",
        "source": "north",
        "fields": {"level": 3, "note": "x" * 160 + "…"},
        "topic": name,
        "partition": 1,
        "offset": 0,
        "timestamp": 9,
    }
    assert (tally["partition"], tally["first_offset"], tally["last_offset"]) == (1, 0, 0)
    assert tally["counts"] == [
        {
            "source": "north",
            "count": 1,
            "route": "cleanse",
            "results": {"Level": "low", "Route": "cleanse"},
            "defects": [{"id": "100% low", "rule": "Level", "severity": "critical"}],
        }
    ]


def test_rules_see_the_message_and_its_time_as_now(any_broker, name, tmp_path):
    rule = f"""kafka.key = "k" and kafka.headers.unit = "C" and kafka.topic = "{name}"
        and now() = @"2001-09-09T01:46:40Z" and kafka.timestamp = now()"""
    pack = write_pack(tmp_path, decision("Route", f'if {rule} then "use" else "discard"'))
    record = {"value": b"{}", "key": b"k", "headers": [("unit", b"C")], "timestamp": 10**12}
    send(any_broker, name, [record, record | {"timestamp": 10**12 + 1}])
    with RunningGate(any_broker, pack, name) as gate:
        gate.until_committed(2)
        assert gate.metric("gate_records_total", route="use") == 1


def test_a_restart_goes_on_where_the_gate_stopped(any_broker, name, pack):
    for level in (20, 30):
        send(any_broker, name, [{"value": levels(level)[0], "partition": 0}])
        with RunningGate(any_broker, pack, name, "-X", "group.protocol=consumer") as gate:
            gate.until_committed(1)
            assert gate.stop() == 0
    assert values(any_broker, f"{name}.use") == levels(20, 30)
