"""`Gate.check` beside orjson with the same rules written by hand."""

import argparse
import collections
import statistics
import sys
import time
from pathlib import Path

from gate import Gate
from loadtest import case_study, servers

ROUNDS, RECORDS_PER_ROUND = 21, 20_000
GOALS = {True: 1.5, False: 0.8}
"""By whether values repeat."""


def seconds(judge, values):
    started = time.perf_counter()
    collections.deque(map(judge, values), maxlen=0)
    return time.perf_counter() - started


def compare(folder, pack, rules, repeats):
    gate, by_hand = Gate.load(pack), rules.hand_written(pack)
    values = list(case_study.records(folder, ROUNDS * RECORDS_PER_ROUND, repeats))
    ours, theirs = [], []
    for start in range(0, len(values), RECORDS_PER_ROUND):
        fresh = values[start : start + RECORDS_PER_ROUND]
        turns = [(ours, gate.check), (theirs, by_hand)]
        for times, judge in turns[:: -1 if len(ours) % 2 else 1]:
            times.append(seconds(judge, fresh) / len(fresh) * 1e6)
    for value in values:
        verdict, (route, rules, *upper) = gate.check(value), by_hand(value)
        assert (verdict.route, list(verdict.results.values())[:-1]) == (route, [*rules, *upper]), (
            value
        )
    ratio = statistics.median(hand / own for own, hand in zip(ours, theirs, strict=True))
    own, hand = statistics.median(ours), statistics.median(theirs)
    label = "case-study records" if repeats else "no value repeats"
    print(
        f"{pack.name:10}  {label:18}  gate {own:.2f} µs  by hand {hand:.2f} µs  ratio {ratio:.2f}"
    )
    return ratio >= GOALS[repeats]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    case_study.add_folder_argument(parser)
    case = parser.parse_args().folder
    packs = (case, case_study), (Path("rules/servers"), servers)
    met = [compare(case, *pack, repeats) for pack in packs for repeats in GOALS]
    sys.exit(not all(met))
