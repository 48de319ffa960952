"""`gate check` on a million records in each kind of file, beside `Gate.check` alone."""

import argparse
import collections
import csv
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import duckdb
import orjson

from gate import Gate
from loadtest import case_study
from tests.support.streams import GATE


def write_files(folder, scratch, count):
    with (folder / "aws-mini.csv").open() as sample:
        columns = next(csv.reader(sample))
    files = {name: Path(scratch, f"records.{name}") for name in ("jsonl", "csv", "parquet")}
    with files["jsonl"].open("wb") as lines, files["csv"].open("w", newline="") as table:
        rows = csv.DictWriter(table, columns)
        rows.writeheader()
        for record in case_study.records(folder, count):
            lines.write(record + b"\n")
            rows.writerow(orjson.loads(record))
    duckdb.read_csv(str(files["csv"]), all_varchar=True).write_parquet(str(files["parquet"]))
    return files


def timed(work):
    started = time.perf_counter()
    return work(), time.perf_counter() - started


def main(folder, count, rounds):
    with tempfile.TemporaryDirectory() as scratch:
        files, times, reports = write_files(folder, scratch, count), {}, set()
        check, values = Gate.load(folder).check, files["jsonl"].read_bytes().splitlines()
        for _ in range(rounds):
            alone = timed(lambda: collections.deque(map(check, values), 0))[1]
            times.setdefault("Gate.check", []).append(alone)
            for name, file in files.items():
                command = [*GATE, "check", folder, file, "--json"]
                report, seconds = timed(lambda command=command: subprocess.check_output(command))
                times.setdefault(name, []).append(seconds)
                reports.add(orjson.dumps(orjson.loads(report), option=orjson.OPT_SORT_KEYS))
    assert len(reports) == 1, "the formats give different counts"
    alone, lines, table, parquet = (statistics.median(each) for each in times.values())
    print(
        f"Gate.check {alone:.2f} s; the whole command on JSON Lines {lines:.2f} s, "
        f"{alone / lines:.0%}"
    )
    print(
        f"CSV {table:.2f} s, {table / lines:.2f} times; Parquet {parquet:.2f} s, "
        f"{parquet / lines:.2f} times"
    )
    return alone / lines >= 0.7 and max(table, parquet) <= 2 * lines


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    case_study.add_folder_argument(parser)
    parser.add_argument("--records", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, default=5)
    given = parser.parse_args()
    sys.exit(not main(given.folder, given.records, given.rounds))
