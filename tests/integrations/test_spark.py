import re
import subprocess
import sys
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path

import pytest

import gate
from gate.integrations.spark import judge
from loadtest import spark_speed
from tests.support.commands import gate_json
from tests.support.models import decision, level_pack, table, write_pack

ROOT = Path(__file__).parents[2]
TOP = decision("Route", table(["Fine"], [["true", '"use"'], ["-", '"cleanse"']]), ["Fine"])


@pytest.fixture(scope="module")
def spark(java):
    with spark_speed.local_spark() as session:
        yield session


def test_the_case_study_at_the_papers_size_has_the_counts_of_gate_check(spark, shared, tmp_path):
    case = shared / "case-study"
    file = spark_speed.write_rows(case, tmp_path / "servers.csv")
    expected = gate_json("check", case, file)
    assert expected["records"] == 1_048_571
    assert spark_speed.counts(judge(spark_speed.read(spark, file), case), expected) == expected


def test_the_frame_comes_back_whole_with_typed_columns(spark, servers):
    frame = spark.read.csv(str(ROOT / "examples/servers.csv"), header=True, inferSchema=True)
    judged = judge(frame.toDF(*map(str.lower, frame.columns)), servers, prefix="dq_")
    assert [row[:7] for row in judged.collect()] == list(map(tuple, frame.collect()))
    types = dict(judged.dtypes)
    wanted = {"Accuracy": "bigint", "MemoryFormat": "boolean", "defects": "array<string>"}
    assert {name: types[f"dq_{name}"] for name in wanted} == wanted
    row = judged.where("memory = '16GB'").first()
    assert (row.dq_route, row.dq_Accuracy, row.dq_defects) == ("cleanse", 50, ["memory-format"])


def test_sparks_types_mean_what_their_json_would(spark, tmp_path):
    rule = """single = 21.3 and exact = 0.10 and day = @"2026-03-01" and inner.sizes[2] = 0.1
        and tags.a = 1 and string(at) = "2026-03-01T08:00:00Z" and now() - at = @"PT1H" """
    pack = write_pack(tmp_path, decision("Fine", rule), TOP)
    schema = (
        "single float, exact decimal(5, 2), day date, inner struct<sizes: array<float>, "
        "double: int>, "
        "tags map<string, int>, at timestamp"
    )
    at = datetime(2026, 3, 1, 8, tzinfo=UTC)
    rows = [(21.3, Decimal("0.10"), date(2026, 3, 1), ([1.0, 0.1], 2), {"a": 1}, at), (None,) * 6]
    spark.conf.set("spark.sql.session.timeZone", "Asia/Tokyo")
    judged = judge(spark.createDataFrame(rows, schema), pack, now=at.replace(hour=9)).collect()
    spark.conf.unset("spark.sql.session.timeZone")
    assert [(row.Route_result, row.route) for row in judged] == [("use",) * 2, ("cleanse",) * 2]


def test_columns_that_the_rules_do_not_read_are_left_alone(spark, tmp_path):
    pack = write_pack(tmp_path, decision("Fine", "place.site = 7"), TOP)
    odd = "1 as `a.b`", "2 as `x``y`", "3 as k", "4 as k", "parse_json('5') as v"
    frame = spark.range(1).selectExpr("7 as `place.site`", *odd, "interval 1 year as z")
    judged = judge(frame, pack)
    assert judged.schema.fields[:7] == frame.schema.fields
    row = judged.drop("z").first()
    assert (row[:5], row.route) == ((7, 1, 2, 3, 4), "use")


def test_a_cell_that_python_cannot_hold_costs_only_its_row(spark, tmp_path):
    pack = write_pack(tmp_path, decision("Fine", "name != null and day instance of date"), TOP)
    name = "if(id = 1, cast(x'ff' as string), 'a') as name"
    day = "if(id = 2, date'+12026-03-01', date'2026-03-01') as day"
    judged = judge(spark.range(0, 3, 1, 1).selectExpr(name, day), pack)
    assert [row.defects for row in judged.select("defects").collect()] == [
        [],
        ["gate.undecodable"],
        ["Fine"],
    ]


def test_a_corrected_row_has_its_new_value(spark, tmp_path):
    settings = '[[events]]\nid = "high"\nrule = "Fine"\nfield = "n"\ncorrect = "n / 10"'
    pack = write_pack(tmp_path, decision("Fine", "n < 100"), TOP, settings=settings)
    frame = spark.createDataFrame([(5.0,), (215.0,), (5000.0,)], "n double").coalesce(1)
    assert [(r.n, r.route, r.corrected) for r in judge(frame, pack).collect()] == [
        (5.0, "use", None),
        (21.5, "use", '{"n":215}'),
        (5000.0, "cleanse", None),
    ]
    with pytest.raises(Exception, match=r'correction of "n" does not fit.*int32.*21.5'):
        judge(spark.createDataFrame([(215,)], "n int"), pack).collect()
    write_pack(tmp_path, decision("Fine", "m.n < 9"), TOP, settings=settings.replace('"n', '"m.n'))
    with pytest.raises(gate.RulesError, match=r'corrects "m\.n" inside a column'):
        judge(spark.sql("select named_struct('n', 1) as m"), pack)


def test_a_worker_compiles_the_pack_once_for_all_its_tasks(spark, tmp_path):
    log = tmp_path / "compiled"

    def note(_):
        with log.open("a") as file:
            return file.write("x")

    pack = write_pack(tmp_path / "p", decision("Fine", "id >= note(0)"), TOP)
    judged = judge(spark.range(0, 90, 1, 30), pack, functions={"note": gate.pure(note)})
    on_the_driver = len(log.read_text())
    assert judged.where("route = 'use'").count() == 89
    assert 1 <= len(log.read_text()) / on_the_driver - 1 <= 4


def test_mistakes_are_named_before_any_task_runs(spark, pack):
    with pytest.raises(gate.RulesError, match=r'"sensors" reads history in .*"Spike".* Spark'):
        judge(spark.range(1), ROOT / "rules/sensors")
    with pytest.raises(gate.UsageError, match='no column "level"; did you mean "levels"'):
        judge(spark.range(1).toDF("levels"), pack)
    with pytest.raises(gate.UsageError, match='the variant in the column "level"'):
        judge(spark.sql("select array(parse_json('3')) as level"), pack, prefix="dq_")
    with pytest.raises(gate.UsageError, match="now is a datetime, and not a str"):
        judge(spark.range(1).toDF("level"), pack, now="2026-01-01")
    with pytest.raises(gate.UsageError, match='column "Level" already; give a prefix'):
        judge(spark.range(1).toDF("level"), pack)


def test_a_files_spelling_is_not_ignored_in_silence(spark, tmp_path):
    pack = level_pack(tmp_path, settings='[files]\ndecimal = ","')
    with pytest.warns(UserWarning, match="have Spark convert level"):
        judge(spark.sql("select '1,5' as level"), pack, prefix="dq_")


def test_the_example_counts_its_rows(java):
    command = [sys.executable, "examples/spark_job.py", "rules/servers", "examples/servers.csv"]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=120)
    assert re.search(r"use\| +suitable\| +2\|", result.stdout), result.stdout + result.stderr
