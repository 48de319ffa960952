"""The cost of a table of equalities and ranges, by its number of rows."""

import random
import tempfile
import time
from pathlib import Path

from gate import load_model
from tests.support.models import decision, table, write_model

INPUTS, ROUNDS = 20_000, 9


def model_and_inputs(folder, rows, policy):
    chance = random.Random(rows)
    cells = [
        [f'"model {n % (rows // 5)}"', f"[{n * 10}..{n * 10 + 10})", f">= {n % 7}", str(n)]
        for n in range(rows)
    ]
    logic = table(["model: string", "reading: number", "age: number"], cells, policy)
    path = write_model(Path(folder, f"{rows}.dmn"), decision("Row", logic))
    started = time.perf_counter()
    model = load_model(path)
    print(f"{policy:6} {rows:6,} rows compile in {time.perf_counter() - started:.2f} s")
    picks = [chance.randrange(rows) for _ in range(INPUTS)]
    inputs = [
        {"model": f"model {n % (rows // 5)}", "reading": n * 10 + chance.randrange(10), "age": 9}
        for n in picks
    ]
    assert [model.decide("Row", each) for each in inputs] == picks
    return model, inputs


def microseconds(model, inputs):
    started = time.perf_counter()
    for each in inputs:
        model.evaluate(each)
    return (time.perf_counter() - started) / len(inputs) * 1e6


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for policy in ("FIRST", "UNIQUE"):
            sizes = {rows: model_and_inputs(folder, rows, policy) for rows in (50, 5000, 20_000)}
            rounds = [
                {rows: microseconds(*each) for rows, each in sizes.items()} for _ in range(ROUNDS)
            ]
            best = {rows: min(each[rows] for each in rounds) for rows in sizes}
            for rows, cost in best.items():
                print(
                    f"{policy:6} {rows:6,} rows  {cost:.2f} µs  {cost / best[50]:.2f} times 50 rows"
                )
