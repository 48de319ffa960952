"""`gate lint` on tables of 1,000 rows, of several shapes."""

import itertools
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.support.models import decision, table, write_model
from tests.support.streams import GATE

ROWS, GOAL_SECONDS = 1000, 5


def shapes(chance):
    def span(width):
        return f"[{(low := chance.randrange(10_000))}..{low + chance.randrange(1, width)}]"

    def scattered(columns, width, any_share):
        rows = [
            [
                *("-" if chance.random() < any_share else span(width) for _ in range(columns)),
                f"{n % 7}",
            ]
            for n in range(ROWS)
        ]
        return [f"x{n}: number" for n in range(columns)], rows

    cube = itertools.product(range(10), repeat=3)
    tiles = [[f"[{a}..{a + 1})", f"[{b}..{b + 1})", f'"v{c}"', f"{a + b + c}"] for a, b, c in cube]
    yield "tiles", ["a: number", "b: number", "c: string"], tiles, "UNIQUE"
    yield "a list", ["a: string"], [[f'"v{n}", "w{n}"', f"{n}"] for n in range(ROWS)], "UNIQUE"
    yield (
        "exclusions",
        ["a: string", "b"],
        [[f'not("v{n}")', f"{n}", "1"] for n in range(ROWS)],
        "FIRST",
    )
    yield "small boxes", *scattered(5, 500, 0.1), "FIRST"
    yield "large boxes", *scattered(4, 8000, 0.1), "FIRST"
    yield "large boxes that clash", *scattered(8, 8000, 0.3), "UNIQUE"


def main():
    slowest = 0
    with tempfile.TemporaryDirectory() as scratch:
        for name, inputs, rows, policy in shapes(random.Random(1)):
            model = write_model(Path(scratch, "m.dmn"), decision("T", table(inputs, rows, policy)))
            started = time.perf_counter()
            report = subprocess.run([*GATE, "lint", model], capture_output=True, text=True).stdout
            slowest = max(slowest, seconds := time.perf_counter() - started)
            state = "gave up" if "not-analysed" in report else "decided"
            print(f"{name:24} {seconds:4.1f} s, {state}, {report.splitlines()[-1]}")
    return slowest < GOAL_SECONDS


if __name__ == "__main__":
    sys.exit(not main())
