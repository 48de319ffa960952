"""The benchmarks' own checks. No test here depends on how fast anything is."""

import pickle
import subprocess
import sys
import time

import pytest
from confluent_kafka.admin import AdminClient

from loadtest import distance, engines
from loadtest.pipelines import EXACTLY, Pipelines
from loadtest.run_speed import TOPIC, forget
from loadtest.table import Row, Unavailable
from loadtest.workload import Workload
from tests.support.streams import levels


def test_a_ratio_over_one_favours_the_gate_and_a_missed_goal_is_bold():
    times = Row("a peer", "µs", 3, less_is_better=True, pairs=[(1, 2), (2, 5), (1, 9)])
    assert str(times) == "| a peer | µs | 1 | 5 | **2.5** | 2 to 9 | 3 |  |"
    assert not Row("a peer", "a second", 3, pairs=[(9, 3)]).misses
    with times.attempt():
        raise Unavailable("it is not to be had")
    assert str(times) == "| a peer | µs |  |  |  |  | 3 | it is not to be had |"


def test_rules_by_hand_are_timed_only_if_they_agree_with_the_pack(shared, servers):
    case = shared / "case-study"
    for pack, module, other in ((case, "case_study", servers), (servers, "servers", case)):
        work = Workload(pack, case / "aws-mini.jsonl", f"loadtest.{module}:hand_written")
        assert engines.hand_written(work)(work.lines[0])[0] == work.verdicts[0].route
        work.verdicts = Workload(other, case / "aws-mini.jsonl").verdicts
        with pytest.raises(Unavailable, match="disagree"):
            engines.hand_written(work)


@pytest.fixture
def records(tmp_path):
    (file := tmp_path / "levels.jsonl").write_bytes(b"\n".join(levels(*range(-20, 130))))
    return file


def test_a_pipeline_that_writes_other_messages_is_not_timed(kafka, pack, records, tmp_path):
    pipelines = Pipelines(kafka, Workload(pack, records), tmp_path, None)
    pipelines.fill(100_000)
    try:
        assert pipelines.run("the loop", EXACTLY, warm_up=0).per_second > 0
        sample, *rest = pickle.loads((file := tmp_path / "answers.pickle").read_bytes())
        file.write_bytes(pickle.dumps((sample[::-1], *rest)))
        with pytest.raises(AssertionError, match="other messages"):
            pipelines.run("the loop", EXACTLY, warm_up=0)
    finally:
        forget(kafka, TOPIC)


def test_sizing_reports_latency_and_lag_and_leaves_no_topic(kafka, pack, records):
    options = "--rate", "200", "--seconds", "1", "--bootstrap", kafka.address
    command = [sys.executable, "-m", "loadtest.size", pack, records, *options]
    result = subprocess.run(command, capture_output=True, text=True, timeout=100)
    assert "Latency: p50 " in result.stdout and "Lag: at most " in result.stdout, result.stderr
    assert result.returncode == ("It keeps up." not in result.stdout)
    assert not [name for name in kafka.admin.list_topics().topics if name.startswith("gate-size")]


def test_the_far_address_stays_far_after_the_first_answer(java):
    with distance.kafka_near_and_far(0.2) as (_, far):
        admin = AdminClient({"bootstrap.servers": far})
        (broker,) = admin.list_topics(timeout=20).brokers.values()
        started = time.monotonic()
        admin.list_topics(timeout=20)
        assert time.monotonic() - started >= 0.2
        assert f"{broker.host}:{broker.port}" == far
