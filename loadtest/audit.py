"""Numbered records, and an audit of the four topics that a gate made of them."""

import itertools
from array import array
from collections import Counter, defaultdict
from dataclasses import dataclass, field

import orjson

from tests.support.streams import stream

ROUTES = ("use", "cleanse", "discard")
_LEVELS = (50, 20, 5, 70, 11, -1, 30)


def record(number):
    return b'{"n":%d,"level":%d}' % (number, _LEVELS[number % len(_LEVELS)])


def route_of(number):
    level = _LEVELS[number % len(_LEVELS)]
    return "use" if level >= 10 else "cleanse" if level >= 0 else "discard"


@dataclass
class Findings:
    records: int = 0
    faults: Counter = field(default_factory=Counter)
    """By kind, such as "records lost". A kind that did not occur is absent."""

    def compare(self, what, due, arrived):
        """Both are increasing numbers, for one partition, unless something went wrong."""
        if due == arrived:
            return
        first_times = list(dict.fromkeys(arrived))
        self.faults += {
            f"{what} lost": len(set(due) - set(arrived)),
            f"{what} repeated": len(arrived) - len(first_times),
            f"{what} not due": len(set(arrived) - set(due)),
            f"{what} out of order": sum(a > b for a, b in itertools.pairwise(first_times)),
        }


def audit(address, topic):
    findings = Findings()
    due, offsets = defaultdict(lambda: array("q")), defaultdict(lambda: array("q"))
    for message in stream(address, topic):
        number, partition = int(message.key()), message.partition()
        due[route_of(number), partition].append(number)
        if route_of(number) != "use":
            offsets[partition].append(message.offset())
        findings.records += 1

    arrived = defaultdict(lambda: array("q"))
    for route in ROUTES:
        for message in stream(address, f"{topic}.{route}"):
            number = int(message.key())
            arrived[route, message.partition()].append(number)
            if message.value() != record(number):
                findings.faults["records changed"] += 1
    for place in due.keys() | arrived.keys():
        findings.compare("records", due[place], arrived[place])

    reported, tallied = defaultdict(lambda: array("q")), Counter()
    for message in stream(address, f"{topic}.events"):
        event = orjson.loads(message.value())
        if event["type"] == "defect":
            reported[event["partition"]].append(event["offset"])
        for row in event.get("counts", ()):
            tallied[row["route"], event["partition"]] += row["count"]
    for partition in offsets.keys() | reported.keys():
        findings.compare("events", offsets[partition], reported[partition])
    true_counts = Counter({place: len(numbers) for place, numbers in due.items()})
    findings.faults += {
        "counts lost": (true_counts - tallied).total(),
        "counts repeated": (tallied - true_counts).total(),
    }
    return findings
