"""zen-engine with a precompiled graph. Takes GRAPH DECISIONS RECORDS; see engines.py."""

import itertools
import json
import sys
import time
from pathlib import Path

import zen


def main(graph, decisions, records):
    content = zen.ZenDecisionContent(Path(graph).read_text())
    evaluate, names = zen.ZenEngine().create_decision(content).evaluate, json.loads(decisions)
    values = Path(records).read_text().splitlines()
    for value in values[: int(input())]:
        print(json.dumps(list(map(evaluate(value)["result"].get, names))), flush=True)
    turns = itertools.cycle(values)
    for seconds in sys.stdin:
        started, count = time.perf_counter(), 0
        while (elapsed := time.perf_counter() - started) < float(seconds):
            evaluate(next(turns))
            count += 1
        print(elapsed / count * 1e6, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
