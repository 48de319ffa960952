"""Runs the case study through `gate run` on Apache Kafka, and checks all that comes out."""

import argparse
import json
import subprocess
from collections import Counter, defaultdict

import orjson

from loadtest import case_study
from tests.support.kafka import Kafka
from tests.support.streams import GATE, RunningGate, send, stream

PARTITIONS = 4
ROUTE_OF = {"use": "use", "do not use": "discard"}


def verify(kafka, folder, count, topic="servers"):
    """Gives the routes' counts, once outputs, events, metrics and `gate check` all agree."""
    values = list(case_study.records(folder, count))
    expected = (folder / "dmn4dq-v7.expected.jsonl").read_text().splitlines()
    routes = [ROUTE_OF[json.loads(line)["BRDUD"]] for line in expected]
    kafka.create(topic, PARTITIONS)
    send(
        kafka.address,
        topic,
        ({"value": v, "key": b"%d" % n, "partition": n % PARTITIONS} for n, v in enumerate(values)),
    )
    with RunningGate(kafka.address, folder, topic) as gate:
        gate.until_committed(count, 60 + count / 5000)
        from_metrics = _from_metrics(gate)
        assert gate.stop() == 0

    for route in ("use", "cleanse", "discard"):
        arrived = defaultdict(list)
        for message in stream(kafka.address, f"{topic}.{route}"):
            assert message.value() == values[int(message.key())]
            arrived[message.partition()].append(int(message.key()))
        for partition in range(PARTITIONS):
            due = [
                n for n in range(partition, count, PARTITIONS) if routes[n % len(routes)] == route
            ]
            assert arrived[partition] == due, f"{route} partition {partition} differs"

    checked = subprocess.run(
        [*GATE, "check", folder, "-", "--json"],
        input=b"\n".join(values),
        capture_output=True,
        check=True,
    )
    from_check = json.loads(checked.stdout)
    from_tallies, defect_events = _from_events(stream(kafka.address, f"{topic}.events"))
    assert from_check == from_metrics == from_tallies
    assert defect_events == from_check["defects"]
    return from_check["routes"]


def _totals():
    routes = dict.fromkeys(("use", "cleanse", "discard"), 0)
    return {"records": 0, "routes": routes, "results": defaultdict(Counter), "defects": Counter()}


def _from_metrics(gate):
    totals = _totals()
    for sample in gate.samples("gate_records_total"):
        totals["records"] += sample.value
        totals["routes"][sample.labels["route"]] += sample.value
    for sample in gate.samples("gate_results_total"):
        totals["results"][sample.labels["decision"]][sample.labels["result"]] += sample.value
    for sample in gate.samples("gate_defects_total"):
        totals["defects"][sample.labels["id"]] += sample.value
    return totals


def _from_events(messages):
    totals, defects = _totals(), Counter()
    for event in (orjson.loads(message.value()) for message in messages):
        if event["type"] == "defect":
            defects[event["id"]] += 1
        for row in event.get("counts", ()):
            totals["records"] += row["count"]
            totals["routes"][row["route"]] += row["count"]
            for decision, result in row["results"].items():
                totals["results"][decision][json.dumps(result).strip('"')] += row["count"]
            for defect in row["defects"]:
                totals["defects"][defect["id"]] += row["count"]
    return totals, defects


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    case_study.add_folder_argument(parser)
    parser.add_argument("--records", type=int, default=1_000_000)
    arguments = parser.parse_args()
    with Kafka() as kafka:
        print("Everything agrees:", verify(kafka, arguments.folder, arguments.records))
