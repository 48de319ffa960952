"""`gate run` beside other pipelines on Apache Kafka, all writing the same records and events."""

import itertools
import json
import pickle
import sys
import uuid

from gate.stream.batch import Run
from gate.stream.events import EventFormat
from gate.stream.settings import Outputs
from loadtest import engines
from loadtest.peers import installing, models
from loadtest.run_speed import PARTITIONS, TOPIC, forget, pace
from loadtest.table import Row, Unavailable
from tests.support.streams import GATE, send, stream

EXACTLY, AT_LEAST = "exactly-once", "at-least-once"
PEERS = (
    ("the loop", EXACTLY, 0.7),
    ("the loop", AT_LEAST, 0.7),
    ("the gate", AT_LEAST, 0.9),
    ("Quix Streams", EXACTLY, 3),
    ("Kafka Streams", EXACTLY, 5),
    ("Faust", AT_LEAST, 20),
)
_SECONDS, _JVM_WARM_UP_SECONDS, _COMPARED = 4, 25, 1500


def _gist(event):
    return [event[name] for name in ("id", "rule", "result", "action", "message", "profile")]


def _written(messages):
    for each in messages:
        if headers := dict(each.headers() or ()):
            offset = json.loads(headers["dq.source"])["offset"]
            yield offset, each.key(), each.value(), headers["dq.quality"]
        elif (event := json.loads(each.value()))["type"] == "defect":
            yield event["offset"], each.key(), _gist(event)


class Pipelines:
    def __init__(self, kafka, work, scratch, jvm_engine):
        self._kafka, self._work, self._scratch, self._jvm = kafka, work, scratch, jvm_engine
        self._answers = answers = list(work.answers())
        (scratch / "answers.json").write_text(json.dumps([*{id(a): a for a in answers}.values()]))
        sample = [
            (a["route"], a["header"].encode(), [start.encode() for start in a["events"]])
            for a in answers
        ]
        numbers = list(range(len(verdicts := work.verdicts[:500])))
        run = Run(TOPIC, 0, numbers, [], [], numbers, [], set(), verdicts)
        tally = next(EventFormat(work.gate, "gate.bench", "default", "run").tallies(run))
        (scratch / "answers.pickle").write_bytes(pickle.dumps((sample, tally, None, None)))

    def fill(self, count):
        """An offset tells which line a record is, which is all that the loop knows."""
        self._count = count
        self._kafka.create(TOPIC, PARTITIONS)
        records = (
            {"value": self._work.value(n // PARTITIONS, n), "key": b"%d" % n}
            | {"partition": n % PARTITIONS}
            for n in range(count)
        )
        send(self._kafka.address, TOPIC, records)

    def command(self, name, delivery, topic, prefix):
        work, scratch, where = self._work, self._scratch, (self._kafka.address, topic, prefix)
        if name == "the gate":
            options = zip(("--bootstrap", "--input", "--prefix"), where, strict=True)
            return [*GATE, "run", work.pack, *itertools.chain(*options), "--delivery", delivery]
        if name == "the loop":
            answers = scratch / "answers.pickle"
            return [sys.executable, "-m", "loadtest.plain_loop", *where, delivery, answers]
        where += (scratch / "answers.json",)
        if name == "Kafka Streams":
            if not self._jvm:
                raise Unavailable("no JVM engine gives the gate's results")
            java = installing.java_with(self._jvm, "Streams", scratch)
            return [*java, *where, *engines.java_arguments(self._jvm, work, scratch)]
        engines.hand_written(work)
        module = "faust" if name == "Faust" else "quix"
        python = installing.python_with(getattr(installing, module.upper()))
        return [python, "-m", f"loadtest.peers.{module}_pipeline", *where, work.by_hand, work.pack]

    def run(self, name, delivery, warm_up=0.5):
        prefix = f"run-{uuid.uuid4().hex[:8]}"
        warm_up = _JVM_WARM_UP_SECONDS if name == "Kafka Streams" else warm_up
        command = self.command(name, delivery, TOPIC, prefix)
        try:
            found = pace(self._kafka, command, prefix, self._count, warm_up, _SECONDS)
            for partition, end in enumerate(found.ends):
                self._check(prefix, partition, min(end, _COMPARED))
            return found
        finally:
            forget(self._kafka, prefix)

    def _check(self, prefix, partition, end):
        """For the offsets before `end`, each output has the gate's messages, once and in order."""
        due = {role: [] for role in Outputs._fields}
        for offset, answer in zip(range(end), itertools.cycle(self._answers)):
            key = b"%d" % (number := offset * PARTITIONS + partition)
            value, header = self._work.value(offset, number), answer["header"].encode()
            due[answer["route"]].append((offset, key, value, header))
            due["events"] += [(offset, key, _gist(json.loads(e + "}"))) for e in answer["events"]]
        for role, wanted in due.items():
            written = _written(stream(self._kafka.address, f"{prefix}.{role}", [partition]))
            first = itertools.takewhile(lambda each: each[0] < end, written)
            assert list(first) == wanted, f"it writes other messages to {role}"

    def compare(self, rounds):
        self.run("the gate", EXACTLY)  # It warms the broker.
        for name, delivery, goal in PEERS:
            label = f"{name} with {self._jvm}" if name == "Kafka Streams" and self._jvm else name
            own = EXACTLY if name == "the gate" else delivery
            rates = Row(f"{label}, {delivery}", "records a second", goal)
            costs = Row("the same", "records a CPU-second")
            for _ in range(rounds):
                with rates.attempt(models.Untranslatable, *[AssertionError] * (name != "the gate")):
                    theirs = self.run(name, delivery)
                if rates.note:
                    break
                ours = self.run("the gate", own)
                rates.pairs.append((ours.per_second, theirs.per_second))
                costs.pairs.append((ours.per_cpu_second, theirs.per_cpu_second))
            yield from (rates, costs) if rates.pairs else (rates,)
