"""Checks the four topics that a gate wrote against its input."""

import itertools
from array import array
from collections import Counter, defaultdict
from dataclasses import dataclass, field

import orjson

from tests.support.streams import stream

ROUTES = ("use", "cleanse", "discard")


@dataclass
class Findings:
    records: int = 0
    faults: Counter = field(default_factory=Counter)
    """By kind, such as "records lost". A kind that did not occur is absent."""

    def compare(self, what, due, arrived):
        """Both map a place to fingerprints in order. One that was changed is lost, and not due."""
        for place in due.keys() | arrived.keys():
            if due[place] == arrived[place]:
                continue
            position = {fingerprint: at for at, fingerprint in enumerate(due[place])}
            first_times = list(dict.fromkeys(arrived[place]))
            positions = [position[each] for each in first_times if each in position]
            self.faults += {
                f"{what} lost": len(position) - len(positions),
                f"{what} repeated": len(arrived[place]) - len(first_times),
                f"{what} not due": len(first_times) - len(positions),
                f"{what} out of order": sum(a > b for a, b in itertools.pairwise(positions)),
            }


def _fingerprints():
    return defaultdict(lambda: array("q"))


def audit(address, topic, scenario):
    findings, records, events, counts = Findings(), _fingerprints(), _fingerprints(), Counter()
    for message in stream(address, topic):
        route, value, defects = scenario.expected(message)
        partition, offset = message.partition(), message.offset()
        whole = offset, message.key(), value, message.timestamp(), *dict(defects)
        records[route, partition].append(hash(whole))
        events[partition].extend(hash((offset, *defect)) for defect in dict.fromkeys(defects))
        counts[route, partition] += 1
    findings.records = counts.total()

    arrived = _fingerprints()
    for route in ROUTES:
        for message in stream(address, f"{topic}.{route}"):
            quality, source, *_ = (orjson.loads(value) for _, value in message.headers())
            whole = (
                source["offset"],
                message.key(),
                message.value(),
                message.timestamp(),
                *quality["defects"],
            )
            arrived[route, message.partition()].append(hash(whole))
    findings.compare("records", records, arrived)

    reported, tallied, tallied_up_to = _fingerprints(), Counter(), Counter()
    for message in stream(address, f"{topic}.events"):
        event = orjson.loads(message.value())
        if event["type"] == "defect":
            reported[event["partition"]].append(
                hash((event["offset"], event["id"], event.get("reading")))
            )
        elif event["type"] == "tally":
            partition, step = (
                event["partition"],
                event["first_offset"] - tallied_up_to[event["partition"]],
            )
            findings.faults += {"ranges lost": step > 0, "ranges repeated": step < 0}
            tallied_up_to[partition] = max(tallied_up_to[partition], event["last_offset"] + 1)
            for row in event["counts"]:
                tallied[row["route"], partition] += row["count"]
    findings.compare("events", events, reported)
    findings.faults += {
        "counts lost": (counts - tallied).total(),
        "counts repeated": (tallied - counts).total(),
    }
    return findings
