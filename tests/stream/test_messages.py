import json
import subprocess
from collections import Counter

import pytest

from gate.quality.examples import EXAMPLES_FILE, read_examples
from gate.quality.settings import ROUTES
from tests.conftest import ROOT
from tests.records.test_formats import avro, record_of
from tests.support import formats
from tests.support.models import decision, write_pack
from tests.support.registry import Registry
from tests.support.streams import GATE, RunningGate, events, read, send, values


def by_offset(address, topic):
    """Each record's route, message and quality header, in the input's order."""
    found = {}
    for route in ROUTES:
        for message in read(address, f"{topic}.{route}"):
            quality, source = (json.loads(value) for _, value in message.headers()[:2])
            found[source["offset"]] = route, message, quality
    return [found[offset] for offset in sorted(found)]


def test_the_same_records_get_the_same_results_in_every_format(kafka, name, tmp_path):
    topic, count = kafka.create(name, 1), len(formats.READINGS)
    with Registry() as registry:
        encoders = [formats.encoder(style, registry, topic, tmp_path) for style in formats.FORMATS]
        sent = [encode(record) for encode in encoders for record in formats.READINGS]
        send(kafka.address, topic, [*sent, b"\0\0\0\7\7x", sent[count][:-1]])
        registry.credentials = "gate:hunter2"
        options = "--schema-registry", registry.url, "-X", "basic.auth.user.info=gate:hunter2"
        with RunningGate(kafka.address, formats.readings_pack(tmp_path), topic, *options) as gate:
            gate.until_committed(len(sent) + 2)
    routed = by_offset(kafka.address, topic)
    assert [route for route, *_ in routed] == formats.ROUTES * 4 + ["discard"] * 2
    assert [each[2] for each in routed[:-2]] == [each[2] for each in routed[:count]] * 4
    for value, (_, message, quality) in zip(sent, routed, strict=False):
        assert (message.value() == value) == ("site" not in quality["defects"])
    causes = [each["cause"] for each in events(kafka.address, topic, "defect")[-2:]]
    assert causes == ["unknown-schema", "schema-mismatch"]


def test_a_registry_in_trouble_pauses_the_gate_and_spoils_no_history(kafka, name, tmp_path):
    topic = kafka.create(name, 1)
    rising = decision("Route", 'if x <= previous(x) then "discard" else "use"')
    pack = write_pack(tmp_path, rising, settings='key = "1"')
    with Registry() as registry:
        old, new = record_of(x="int"), record_of(y="string", x="double")
        send(kafka.address, topic, [avro(registry, old, {"x": 1})])
        with RunningGate(kafka.address, pack, topic, "--schema-registry", registry.url) as gate:
            gate.until_committed(1)
            registry.status = 401
            later = [avro(registry, old, {"x": 2}), avro(registry, new, {"y": "", "x": 2.5})]
            send(kafka.address, topic, later, **{"linger.ms": 500})
            gate.until(
                lambda: gate.metric("gate_registry_unavailable") and gate.get("/readyz")[0] == 503
            )
            assert "check its credentials" in gate.log
            registry.status = None
            gate.until_committed(3)
            gate.until_ready()
            assert gate.metric("gate_registry_unavailable") == 0
    assert [route for route, *_ in by_offset(kafka.address, topic)] == ["use"] * 3


def test_a_gate_left_on_json_logs_the_setting_to_change(kafka, topic, pack):
    send(kafka.address, topic, [b"\0\0\0\0\1\2"])
    with RunningGate(kafka.address, pack, topic) as gate:
        gate.until(lambda: "--schema-registry" in gate.log)
    assert values(kafka.address, f"{topic}.discard") == [b"\0\0\0\0\1\2"]


def test_a_reference_topic_may_have_envelopes_and_schemas(kafka, name, tmp_path):
    topic = kafka.create(name, 1)
    sites = kafka.create(f"{name}-sites", 1, {"cleanup.policy": "compact"})
    known = decision("Route", 'if lookup("sites", site) != null then "use" else "cleanse"')
    table = f'[tables.sites]\ntopic = "{sites}"\nkey = "id"\nrecord = "after"'
    pack, change = (
        write_pack(tmp_path, known, settings=table),
        record_of("C", after=["null", record_of(id="int")]),
    )
    with Registry() as registry:
        rows = [
            (record_of(id="int"), 1, {"id": 1}),
            (record_of(id="int"), 2, {"id": 2}),
            (record_of(id="long"), 2, None),
        ]
        changes = [
            {
                "key": avro(registry, key, {"id": n}, f"{sites}-key"),
                "value": avro(registry, change, {"after": row}),
            }
            for key, n, row in rows
        ]
        send(kafka.address, sites, changes)
        send(kafka.address, topic, [b'{"site": 1}', b'{"site": 2}'])
        registry.status = 503
        with RunningGate(kafka.address, pack, topic, "--schema-registry", registry.url) as gate:
            gate.until(lambda: gate.metric("gate_registry_unavailable"))
            registry.status = None
            gate.until_committed(2)
    assert [route for route, *_ in by_offset(kafka.address, topic)] == ["use", "cleanse"]


def test_change_events_are_not_replayed_over_later_ones(kafka, name):
    command = [
        *GATE,
        "replay",
        ROOT / "rules/debezium",
        "--input",
        name,
        "--bootstrap",
        kafka.address,
    ]
    result = subprocess.run(command, text=True, capture_output=True)
    assert result.returncode == 1 and "replay = false" in result.stderr


@pytest.mark.parametrize("shipped", ["things-stack", "senml", "debezium"])
def test_a_shipped_pack_routes_its_examples_in_the_service_and_from_a_file(kafka, name, shipped):
    pack, topic = ROOT / "rules" / shipped, kafka.create(name, 1, {"retention.ms": "-1"})
    examples = read_examples(pack / EXAMPLES_FILE)
    stamp = int(examples[0].time.timestamp() * 1000)
    send(kafka.address, topic, [{"value": each.record, "timestamp": stamp} for each in examples])
    command = [*GATE, "check", pack, "-", "--json", "--now", examples[0].time.isoformat()]
    lines = "\n".join(each.record for each in examples)
    report = json.loads(subprocess.run(command, input=lines, text=True, capture_output=True).stdout)
    with RunningGate(kafka.address, pack, topic) as gate:
        gate.until_committed(len(examples))
        for kind, totals in report.get("kinds", {}).items():
            assert gate.metric("gate_records_total", kind=kind) == totals["records"] > 0
        assert gate.metric("gate_readings_total") == report.get("readings", 0)
    routed = [(route, quality["defects"]) for route, _, quality in by_offset(kafka.address, topic)]
    assert routed == [(each.route, each.defects) for each in examples]
    assert Counter(report["routes"]) == Counter(each.route for each in examples)
    defects, tallies = events(kafka.address, topic, "defect"), events(kafka.address, topic, "tally")
    assert Counter(each["id"] for each in defects) == report["defects"]
    rows = [row for each in tallies for row in (*each["counts"], *each.get("readings", ()))]
    assert sum(row["count"] * len(row["defects"]) for row in rows) == len(defects)
    assert {row["kind"] for row in rows if "kind" in row} == set(report.get("kinds", ()))
    if shipped == "senml":
        impossible = next(each for each in defects if each["id"] == "value-impossible")
        assert (impossible["reading"], impossible["key"][0][-9:]) == (1, ":humidity")
