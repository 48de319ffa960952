"""The commands of the compose file and the manifests, run outside containers, on loopback."""

import contextlib
import itertools
import json
import os
import re
import shutil
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import urlencode

import pytest
import yaml

from tests.support.kafka import free_port
from tests.support.streams import GATE, Running, eventually, get, send

ROOT = Path(__file__).parents[2]
SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
TOKEN = "a-token-of-some-length"
SIGNED_IN = {"Authorization": f"Bearer {TOKEN}"}


class Host(contextlib.ExitStack):
    """Stands in for the containers' network and file systems."""

    def __init__(self, kafka, topic, folder):
        super().__init__()
        self.ports = {port: free_port() for port in (8464, 9090, 9093, 9464, 9465)}
        self._places = {
            r"kafka:1?9092": kafka.address,
            r"0\.0\.0\.0|(?:gate|monitor|alertmanager)(?=:\d{4})": "127.0.0.1",
            r"\breadings\b": topic,
            r"\$\{GATE_CONSOLE_TOKEN.*": TOKEN,
            r"/etc/gate/pack": ROOT / "rules/sensors",
            r"/etc(?=/)|/var/lib/gate": folder,
            r"(?<==)/(?:prometheus|alertmanager)$": folder / "data",
            **{rf"\b{port}\b": own for port, own in self.ports.items()},
        }

    def translate(self, text):
        places = list(self._places.values())
        anywhere = "|".join(f"({pattern})" for pattern in self._places)
        return re.sub(anywhere, lambda found: str(places[found.lastindex - 1]), text)

    def start(self, program, arguments, variables, port=None):
        env = os.environ | {name: self.translate(value) for name, value in variables.items()}
        command = [*program, *map(self.translate, arguments)]
        return self.enter_context(Running(command, self.ports.get(port), env))

    def compose(self, name, port=None, program=GATE):
        service = SERVICES[name]
        return self.start(program, service["command"], service.get("environment", {}), port)

    def watcher(self, name, program, port):
        listen = f"--web.listen-address=127.0.0.1:{self.ports[port]}"
        running = self.compose(name, port, [program, listen])
        running.until(lambda: running.get("/-/ready")[0] == 200)
        return running


@contextlib.contextmanager
def webhook():
    received = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/", received
        finally:
            server.shutdown()


def configure(host, folder, url):
    """The shipped settings, with shorter waits and a webhook for each receiver."""
    for name in ("prometheus", "alertmanager"):
        file = shutil.copytree(ROOT / "deploy" / name, folder / name) / f"{name}.yml"
        text = re.sub(r"(_interval|_wait): [13]0s", r"\1: 1s", host.translate(file.read_text()))
        settings = yaml.safe_load(text)
        for receiver in settings.get("receivers", ()):
            receiver["webhook_configs"] = [{"url": url}]
        assert set(re.findall(r'"(\S+):\d+"', text)) <= {"127.0.0.1"}
        file.write_text(yaml.safe_dump(settings))


def dashboard_queries():
    for file in ROOT.glob("deploy/grafana/dashboards/*.json"):
        board = json.loads(file.read_text())
        for target in (each for panel in board["panels"] for each in panel["targets"]):
            yield re.sub(r"\$\w+", ".*", target["expr"].replace("$__rate_interval", "1m"))
        for variable in board["templating"]["list"]:
            if asked := re.fullmatch(r"label_values\((\w+), (\w+)\)", variable["query"]):
                yield f'{asked[1]}{{{asked[2]}!=""}}'


def has_data(prometheus, query):
    status, text = prometheus.get(f"/api/v1/query?{urlencode({'query': query})}")
    assert status == 200, query
    return any(each["value"][1] != "NaN" for each in json.loads(text)["data"]["result"])


def test_the_compose_file_from_devices_to_a_notification(kafka, name, tmp_path):
    if not (shutil.which("prometheus") and shutil.which("prometheus-alertmanager")):
        pytest.skip("needs Debian's prometheus and prometheus-alertmanager")
    with webhook() as (url, received), Host(kafka, name, tmp_path) as host:
        configure(host, tmp_path, url)
        alertmanager = host.watcher("alertmanager", "prometheus-alertmanager", 9093)
        prometheus = host.watcher("prometheus", "prometheus", 9090)
        devices = host.compose("devices")
        devices.until(lambda: name in kafka.admin.list_topics(timeout=10).topics)
        (gate := host.compose("gate", 9464)).until(lambda: gate.metric("gate_records_total"))
        assert devices.stop() == 0
        host.compose("monitor", 9465).until_ready()
        prometheus.until(lambda: has_data(prometheus, "gate_records_total"))

        sites = itertools.cycle(["harbour", "airfield", "orchard"])
        burst = (json.dumps({"device_id": f"x-{n}", "site": next(sites)}) for n in range(10_000))
        send(kafka.address, name, burst)
        missing = 'sum(gate_defects_total{id="temperature-missing"}) >= 10000'
        prometheus.until(lambda: has_data(prometheus, missing))
        queries = list(dashboard_queries())
        assert len(queries) > 25
        with contextlib.suppress(AssertionError):
            eventually(lambda: all(has_data(prometheus, query) for query in queries))
        assert [query for query in queries if not has_data(prometheus, query)] == []

        def about_the_burst():
            return [each for each in received if "temperature-missing" in json.dumps(each)]

        alertmanager.until(about_the_burst)
        time.sleep(3)  # Three more evaluations, none of which may notify again.
        (notification,) = about_the_burst()
        assert notification["receiver"] == "field-service"
        assert notification["groupLabels"] == {
            "alertname": "GateCriticalDefect",
            "notify": "field-service",
        }
        assert notification["commonLabels"]["severity"] == "critical"
        assert "temperature-missing" in get(host.ports[8464], "/", **SIGNED_IN)[1]


def test_the_manifests_start_a_gate_and_a_monitor_that_pass_their_probes(kafka, topic, tmp_path):
    files = ROOT.glob("deploy/kubernetes/*.yml")
    objects = {
        each["kind"]: each for file in files for each in yaml.safe_load_all(file.read_text())
    }
    variables = objects["ConfigMap"]["data"] | {"GATE_CONSOLE_TOKEN": TOKEN}
    send(kafka.address, topic, [b"{}"])
    with Host(kafka, topic, tmp_path) as host:
        for kind in ("Deployment", "StatefulSet"):
            (container,) = objects[kind]["spec"]["template"]["spec"]["containers"]
            ports = {each["name"]: each["containerPort"] for each in container["ports"]}
            running = host.start(GATE, container["args"], variables, ports["metrics"])
            for probe in ("startupProbe", "readinessProbe", "livenessProbe"):
                asked = container[probe]["httpGet"]
                port, path = host.ports[ports[asked["port"]]], asked["path"]
                running.until(lambda port=port, path=path: get(port, path)[0] == 200)
        console, name = host.ports[ports["console"]], objects["Service"]["metadata"]["name"]
        eventually(lambda: "production" in get(console, "/", Host=name, **SIGNED_IN)[1])
