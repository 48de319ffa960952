"""A pack, a file of records, and the gate's verdicts on them."""

import argparse
import itertools
import json
from pathlib import Path

from gate import Gate, UsageError
from gate.feel.values import to_json
from gate.quality.mending import encoded
from gate.quality.registry import UNDECODABLE
from gate.records.sources import FileSettings, FileSource
from gate.steward.judging import wanted_by
from gate.stream.events import ACTIONS, EventFormat

_MOST_LINES = 1_000_000
CHECKED = 2000
"""So many records' results are compared, before a peer is timed."""


def add_arguments(parser):
    parser.add_argument("pack", type=Path)
    parser.add_argument("records", type=Path, help="any file that `gate check` reads")


def positive(text):
    if not text.isdigit() or not int(text):
        raise argparse.ArgumentTypeError("give a whole number from 1 up")
    return int(text)


def _as_json(gate, file):
    source = FileSource(file, FileSettings(), gate.pack.settings.files)
    for chunk in source.chunks(wanted_by(gate, takes_all=True)):
        for place, value in zip(chunk.places, chunk.values, strict=True):
            for defect in gate.check(value).defects:
                if defect.id == UNDECODABLE:
                    raise UsageError(f"{file}, {source.unit} {place}: {defect.message}")
            # The engines read one record from each line.
            yield encoded(value).strip().replace(b"\r", b" ").replace(b"\n", b" ")


class Workload:
    def __init__(self, pack, records, by_hand=None):
        self.pack, self.by_hand, self.gate = pack, by_hand, Gate.load(pack)
        self.lines = list(itertools.islice(_as_json(Gate.load(pack), records), _MOST_LINES))
        if not self.lines:
            raise UsageError(f"{records}: it holds no records")
        self.verdicts = list(map(Gate.load(pack).check, self.lines))
        self.decisions = list(max((each.results for each in self.verdicts), key=len))

    @property
    def model(self):
        return next(file for file in self.gate.pack.files if file.suffix == ".dmn")

    def value(self, line, number):
        """Each has an id of its own, so that no whole record repeats."""
        text = self.lines[line % len(self.lines)]
        return b'{"_n":%d,%b' % (number, text[1:]) if text.startswith(b'{"') else text

    def values(self, count):
        return [self.value(n, n) for n in range(count)]

    def results(self, count):
        verdicts = itertools.islice(itertools.cycle(self.verdicts), count)
        return [json.loads(to_json(list(map(v.results.get, self.decisions)))) for v in verdicts]

    def answers(self):
        """For each line, what the gate writes. A peer looks that up by its own results."""
        events, known = EventFormat(self.gate, "gate.bench", "default", "run"), {}
        for line, verdict, results in zip(
            self.lines, self.verdicts, self.results(len(self.lines)), strict=True
        ):
            profile, action = verdict.profile, ACTIONS[verdict.route]
            if profile not in known:
                starts = (events.defect_start(d, action, profile) for d in verdict.defects)
                known[profile] = {
                    "results": results,
                    "example": line.decode(errors="replace"),
                    "route": verdict.route,
                    "header": profile.header.decode(),
                    "events": [start.decode() for start in starts],
                }
            yield known[profile]
