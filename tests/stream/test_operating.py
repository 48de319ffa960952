import json
import os
import re
import shutil
import signal
import subprocess
from urllib.parse import urlencode

import pytest

from loadtest import faults
from tests.support.kafka import Kafka, free_port
from tests.support.models import level_pack
from tests.support.streams import RunningGate, events, get, levels, send, values


def test_observing_writes_only_events_and_leaves_the_real_group_alone(kafka, topic, pack):
    send(kafka.address, topic, levels(50, 5))
    with RunningGate(kafka.address, pack, topic, "--observe", "--group", "real" + topic) as gate:
        gate.until_committed(2)
        assert gate.stop() == 0
    assert f"{topic}.use" not in kafka.admin.list_topics().topics
    assert {event["mode"] for event in events(kafka.address, topic)} == {"observe"}
    with RunningGate(kafka.address, pack, topic, "--group", "real" + topic) as gate:
        gate.until_committed(2)
    assert values(kafka.address, f"{topic}.use") == levels(50)


def test_two_packs_on_one_input_each_see_everything(kafka, topic, tmp_path):
    send(kafka.address, topic, levels(20, 80))
    for label, low in (("lax", 10), ("strict", 50)):
        pack = level_pack(tmp_path / label, low)
        with RunningGate(kafka.address, pack, topic, "--prefix", "{input}." + label) as gate:
            gate.until_committed(2)
    assert values(kafka.address, f"{topic}.lax.use") == levels(20, 80)
    assert values(kafka.address, f"{topic}.strict.use") == levels(80)


def test_workers_share_one_endpoint_and_a_dead_one_is_replaced(kafka, name, pack):
    kafka.create(name, 4)

    def send_from(first):
        send(
            kafka.address,
            name,
            [{"value": levels(n)[0], "partition": n % 4} for n in range(first, first + 40)],
        )

    quick = ["-X", "session.timeout.ms=2000", "-X", "heartbeat.interval.ms=200"]
    with RunningGate(kafka.address, pack, name, "--workers", "2", *quick) as gate:
        send_from(100)
        gate.until_committed(40)
        os.kill(int(re.search(r"is process (\d+)", gate.log)[1]), signal.SIGKILL)
        send_from(140)
        gate.until_committed(80)
        gate.until(lambda: gate.metric("gate_workers") == 2)
        assert gate.metric("gate_worker_restarts_total") == 1
        assert gate.metric("gate_records_total") == 80
        assert gate.stop() == 0
    assert sorted(values(kafka.address, f"{name}.use")) == levels(*range(100, 180))


def test_a_worker_that_starts_while_the_pack_is_broken_runs_the_last_good_rules(kafka, topic, pack):
    with RunningGate(kafka.address, pack, topic, "--workers", "2", *faults.GATE_SETTINGS) as gate:
        gate.until(lambda: len(events(kafka.address, topic, "started")) == 2)
        level_pack(pack, low=50)
        gate.until(lambda: gate.metric("gate_reloads_total") == 2)
        (pack / "gate.toml").write_text("[[[")
        gate.until(lambda: gate.metric("gate_reload_failures_total") == 2)
        for pid in re.findall(r"is process (\d+)", gate.log):
            os.kill(int(pid), signal.SIGKILL)
        send(kafka.address, topic, levels(20, 60))
        gate.until_committed(2)
        gate.until(lambda: gate.metric("gate_reload_failures_total") == 4)
        assert gate.metric("gate_rules_stale") == 1
        assert gate.stop() == 0
    assert values(kafka.address, f"{topic}.use") == levels(60)


def test_an_output_that_is_deleted_is_made_again(kafka, topic, pack):
    with RunningGate(kafka.address, pack, topic) as gate:
        send(kafka.address, topic, levels(20))
        gate.until_committed(1)
        kafka.admin.delete_topics([f"{topic}.use"])[f"{topic}.use"].result()
        gate.until(lambda: f"{topic}.use" not in kafka.admin.list_topics().topics)
        send(kafka.address, topic, levels(21))
        gate.until_committed(2, seconds=25)  # Sooner than the client gives the topic up.
    assert values(kafka.address, f"{topic}.use") == levels(21)


def config_map(folder, version, low):
    """Kubernetes links each file through `..data`, and swaps that link."""
    level_pack(folder / version, low)
    (folder / "..next").symlink_to(version)
    (folder / "..next").replace(folder / "..data")
    for file in ("gate.toml", "model.dmn"):
        if not (folder / file).exists():
            (folder / file).symlink_to(f"..data/{file}")


def test_rules_reload_when_a_config_map_is_swapped(kafka, topic, tmp_path):
    config_map(tmp_path, "..v1", low=10)
    send(kafka.address, topic, levels(20))
    with RunningGate(kafka.address, tmp_path, topic) as gate:
        gate.until_committed(1)
        config_map(tmp_path, "..v2", low=50)
        shutil.rmtree(tmp_path / "..v1")
        gate.until(lambda: gate.metric("gate_reloads_total") == 1)
        send(kafka.address, topic, levels(21))
        gate.until_committed(2)
    assert values(kafka.address, f"{topic}.use") == levels(20)
    assert values(kafka.address, f"{topic}.cleanse") == levels(21)
    (changed,) = events(kafka.address, topic, "rules-changed")
    assert changed["previous_version"] != changed["pack_version"]


@pytest.mark.parametrize("workers", [1, 2])
def test_a_broken_pack_leaves_the_old_rules_running(kafka, topic, pack, workers):
    with RunningGate(kafka.address, pack, topic, "--workers", str(workers)) as gate:
        gate.until_ready()
        gate.until(lambda: len(events(kafka.address, topic, "started")) == workers)
        (pack / "model.dmn").write_text("<definitions")
        gate.until(lambda: gate.metric("gate_reload_failures_total") == workers)
        gate.process.send_signal(signal.SIGHUP)
        gate.until(lambda: gate.metric("gate_reload_failures_total") == 2 * workers)
        send(kafka.address, topic, levels(20))
        gate.until_committed(1)
        assert gate.metric("gate_rules_stale") == 1
        level_pack(pack)
        gate.until(lambda: gate.metric("gate_rules_stale") == 0)
    assert "not well-formed XML" in events(kafka.address, topic, "rules-rejected")[0]["message"]


@pytest.mark.parametrize("workers", ["1", "2"])
@pytest.mark.parametrize(
    ("abort", "discarded"),
    [('on = ["Level"]', [-1]), ("discard_share = 0.2\nwindow = 10", [-1, -2, -3])],
)
def test_a_pack_can_stop_the_gate(kafka, topic, tmp_path, abort, discarded, workers):
    pack = level_pack(tmp_path, settings=f"[abort]\n{abort}")
    send(kafka.address, topic, levels(20, -1, -2, -3, 21, -4))
    with RunningGate(kafka.address, pack, topic, "--workers", workers) as gate:
        assert gate.process.wait(40) == 1
        assert f"the pack stopped the gate at offset {len(discarded)}" in gate.log
    assert values(kafka.address, f"{topic}.use") == levels(20)
    assert values(kafka.address, f"{topic}.discard") == levels(*discarded)
    assert events(kafka.address, topic, "defect")[-1]["action"] == "aborted"
    assert [event["offset"] for event in events(kafka.address, topic, "aborted")] == [
        len(discarded)
    ]


def test_a_field_that_no_record_has_is_reported_in_json_logs_and_metrics(kafka, topic, pack):
    send(kafka.address, topic, [b'{"Level": 50, "inner": {"level": 1}}'] * 1000)
    with RunningGate(
        kafka.address, pack, topic, env=os.environ | {"GATE_LOG_FORMAT": "json"}
    ) as gate:
        gate.until(lambda: gate.metric("gate_unseen_field", field="level") == 1)
        assert gate.get("/healthz")[0] == 200
        assert gate.stop() == 0
        lines = [json.loads(line) for line in gate.log.splitlines()]
    assert any(line["level"] == "warning" and '"level"' in line["message"] for line in lines)
    assert len(lines) < 20


def test_prometheus_accepts_and_scrapes_the_metrics(kafka, topic, pack, tmp_path):
    if not (shutil.which("promtool") and shutil.which("prometheus")):
        pytest.skip("needs Prometheus")
    send(kafka.address, topic, levels(50, 5, -1))
    port = free_port()

    def query(expression):
        status, body = get(port, f"/api/v1/query?{urlencode({'query': expression})}")
        return (
            [each["value"][1] for each in json.loads(body)["data"]["result"]]
            if status == 200
            else []
        )

    with RunningGate(kafka.address, pack, topic) as gate:
        gate.until_committed(3)
        subprocess.run(
            ["promtool", "check", "metrics"], input=gate.get("/metrics")[1], text=True, check=True
        )
        job = {
            "job_name": "gate",
            "scrape_interval": "1s",
            "static_configs": [{"targets": [f"127.0.0.1:{gate.port}"]}],
        }
        (tmp_path / "prometheus.yml").write_text(json.dumps({"scrape_configs": [job]}))
        options = [
            f"--config.file={tmp_path}/prometheus.yml",
            f"--storage.tsdb.path={tmp_path}/data",
        ]
        with subprocess.Popen(
            ["prometheus", f"--web.listen-address=127.0.0.1:{port}", *options]
        ) as server:
            try:
                gate.until(lambda: query("sum(gate_records_total)") == ["3"])
                assert query("gate_latency_seconds_count") == ["3"]
                assert query('gate_results_total{decision="Level", result="low"}') == ["1"]
                assert query('gate_defects_total{id="Level", severity="warning"}') == ["2"]
            finally:
                server.kill()


def test_readiness_follows_the_broker_and_liveness_does_not(java, pack):
    with Kafka() as own, RunningGate(own.address, pack, own.create("levels")) as gate:
        gate.until_ready()
        own.signal(signal.SIGTERM)
        own.wait()
        gate.until(lambda: gate.get("/readyz")[0] == 503)
        assert gate.get("/healthz")[0] == 200
        own.start()
        gate.until_ready()
