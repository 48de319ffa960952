"""Each shape of input through the library and each command, at one size and at ten times that."""

import argparse
import collections
import itertools
import os
import subprocess
import tempfile
import time
from pathlib import Path

from gate import Gate
from gate.demo import fleet
from loadtest import case_study
from loadtest.shapes import SHAPES
from tests.support.streams import GATE

_MOST_RECORDS, _MOST_BYTES = 50_000, 50 * 2**20


def cost(*arguments):
    """Seconds, and the peak in MB."""
    started = time.perf_counter()
    with subprocess.Popen(
        [*GATE, *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert os.waitstatus_to_exitcode(status) in (0, 1), arguments
    return f"{time.perf_counter() - started:.1f} s, {usage.ru_maxrss // 1024} MB"


def row(pack, records, scratch):
    count = min(_MOST_RECORDS, _MOST_BYTES // len(next(records)))
    files = [scratch / name for name in ("small.jsonl", "large.jsonl")]
    for file, size in zip(files, (count // 10, count), strict=True):
        with file.open("wb") as lines:
            lines.writelines(each + b"\n" for each in itertools.islice(records, size))
    yield f"{count:,}"
    yield subprocess.check_output(
        [*GATE[:2], __spec__.name, pack, "--library", files[1]], text=True
    ).strip()
    for command in (["check", pack], ["check", pack, "--report", scratch / "r.html"], ["profile"]):
        yield " and ".join(cost(*command, file) for file in files)
    model, *_ = pack.glob("*.dmn")
    # History is a pack's, so a model that reads it cannot be evaluated alone.
    yield "" if pack == fleet.PACK else " and ".join(cost("eval", model, file) for file in files)
    yield cost("lint", pack)


def library(pack, file):
    """In a process of its own, since a child's peak memory starts at its parent's."""
    values, started = file.read_bytes().splitlines(), time.perf_counter()
    check, loaded = Gate.load(pack).check, time.perf_counter()
    collections.deque(map(check, values), 0)
    each = (time.perf_counter() - loaded) / len(values) * 1e6
    print(f"{loaded - started:.2f} s | {each:.1f} µs")


def main(case, names):
    print(
        "| Shape | Records | `Gate.load` | `Gate.check` | `check` | `--report` | `profile` | "
        "`eval` | `lint` |"
    )
    print("|---" * 9 + "|")
    for name in names:
        with tempfile.TemporaryDirectory() as scratch:
            cells = row(*SHAPES[name](case, Path(scratch, "pack")), Path(scratch))
            print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    case_study.add_folder_argument(parser)
    parser.add_argument("--only", nargs="+", choices=SHAPES, default=SHAPES)
    parser.add_argument("--library", type=Path, help=argparse.SUPPRESS)
    given = parser.parse_args()
    library(given.folder, given.library) if given.library else main(given.folder, given.only)
