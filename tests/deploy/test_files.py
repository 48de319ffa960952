"""What can be told of the deployment's files without running them."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from deploy.grafana.generate import dashboards

ROOT = Path(__file__).parents[2]
MANIFESTS = sorted(map(str, ROOT.glob("deploy/kubernetes/*.yml")))


@pytest.mark.parametrize(
    "command",
    [
        ["check-jsonschema", "--builtin-schema", "vendor.compose-spec", "docker-compose.yml"],
        ["kubernetes-validate", "--strict", *MANIFESTS],
        ["hadolint", "deploy/Dockerfile"],
        ["promtool", "check", "config", "deploy/prometheus/prometheus.yml"],
        ["promtool", "test", "rules", "tests/deploy/alerts.yml"],
        ["amtool", "check-config", "deploy/alertmanager/alertmanager.yml"],
    ],
    ids=lambda command: " ".join(command[:2]),
)
def test_the_validators_pass(command):
    tool = shutil.which(command[0], path=Path(sys.executable).parent) or shutil.which(command[0])
    if tool is None:
        pytest.skip(f"needs {command[0]}")
    result = subprocess.run([tool, *command[1:]], cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def test_compose_publishes_only_on_loopback_and_the_image_is_not_root():
    services = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"].values()
    assert {port.split(":")[0] for each in services for port in each.get("ports", ())} == {
        "127.0.0.1"
    }
    assert "\nUSER 10001\n" in (ROOT / "deploy/Dockerfile").read_text().rpartition("\nFROM ")[2]


def test_the_dashboards_are_current():
    for path, text in dashboards().items():
        assert path.read_text("utf-8") == text, "run `make docs`"
