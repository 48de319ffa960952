"""The case study at the paper's size on local Spark, beside `gate check` and Spark alone."""

import argparse
import csv
import itertools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from pyspark.sql import SparkSession

from gate.feel.values import to_text
from gate.integrations.spark import judge
from loadtest import case_study
from tests.support.streams import GATE

ROWS = 1_048_571


def local_spark():
    os.environ |= {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
    settings = {"spark.ui.enabled": "false", "spark.ui.showConsoleProgress": "false"}
    settings |= {"spark.sql.shuffle.partitions": "2"}
    return SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()


def write_rows(case, file):
    with (case / "aws-mini.csv").open(newline="") as sample, file.open("w", newline="") as output:
        header, *rows = csv.reader(sample)
        numbered = ([n, *row[1:]] for n, row in zip(range(ROWS), itertools.cycle(rows)))
        csv.writer(output).writerows(itertools.chain([header], numbered))
    return file


def read(spark, file):
    return spark.read.csv(str(file), header=True, escape='"')


def counts(judged, like):
    """As `gate check --json` gives them."""
    routes, defects = Counter(dict.fromkeys(like["routes"], 0)), Counter()
    results = {name: Counter() for name in like["results"]}
    columns = [f"`{name}`" for name in results]
    for route, ids, *found, count in judged.groupBy("route", "defects", *columns).count().collect():
        routes[route] += count
        defects.update(dict.fromkeys(ids, count))
        for seen, result in zip(results.values(), found, strict=True):
            seen[to_text(result)] += count
    return {"records": routes.total(), "routes": routes, "results": results, "defects": defects}


def timed(job):
    started = time.perf_counter()
    job()
    return time.perf_counter() - started


def main(case):
    with tempfile.TemporaryDirectory() as scratch, local_spark() as spark:
        file = write_rows(case, Path(scratch, "servers.csv"))
        check = [*GATE, "check", case, file, "--json"]
        expected, frame = json.loads(subprocess.check_output(check)), read(spark, file)
        assert counts(judge(frame, case), expected) == expected
        jobs = {
            "judge, and count the routes": lambda: (
                judge(frame, case).groupBy("route").count().collect()
            ),
            "only read, and count the locations": lambda: (
                frame.groupBy("Location").count().collect()
            ),
            "gate check": lambda: subprocess.check_output(check),
        }
        for name, job in jobs.items():
            print(f"{name}: {statistics.median(timed(job) for _ in range(3)):.1f} s", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    case_study.add_folder_argument(parser)
    main(parser.parse_args().folder)
