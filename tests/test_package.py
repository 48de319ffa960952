"""The package as it is installed. GATE_TEST_PYTHONS lists further interpreters to try."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PYTHONS = [sys.executable, *os.environ.get("GATE_TEST_PYTHONS", "").split()]


@pytest.fixture
def run(tmp_path):
    (tmp_path / "elsewhere").mkdir()
    clean = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}

    def run(*command, status=0, **env):
        result = subprocess.run(
            list(map(str, command)),
            cwd=tmp_path / "elsewhere",
            env=clean | env,
            capture_output=True,
            text=True,
            timeout=600,
        )
        assert result.returncode == status, result.stderr[-3000:]
        return result.stdout + result.stderr

    return run


@pytest.mark.parametrize("python", PYTHONS)
def test_a_wheel_and_a_git_url_each_give_a_gate_that_works_elsewhere(python, run, tmp_path):
    source, programs = tmp_path / "source", tmp_path / "venv/bin"
    built = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "dist")
    shutil.copytree(ROOT, source, symlinks=True, ignore=built)
    git = "git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@example.com"
    for command in (["init"], ["add", "."], ["commit", "-m", "All"]):
        run(*git, *command)
    run(python, "-m", "venv", programs.parent)
    pip, gate = programs / "pip", programs / "gate"
    run(pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, source)
    for number, origin in enumerate([*tmp_path.glob("gate-*.whl"), f"git+{source.as_uri()}"]):
        run(pip, "install", "--no-compile", origin)
        assert "Sent " in run(gate, "demo", "--seconds", 1)
        run(gate, "init", f"mine{number}", "--from", ROOT / "examples/servers.csv")
        run(gate, "check", f"mine{number}", ROOT / "examples/servers.csv", "--report", "r.html")
        assert run(gate, "--version").startswith("gate 0.")
        completion = {"_GATE_COMPLETE": "complete_bash", "COMP_WORDS": "gate run --deli"}
        assert run(gate, COMP_CWORD="2", **completion).strip() == "--delivery"
        files = run(pip, "show", "--files", "gate")
        assert "gate/py.typed" in files and "LICENSE" in files
        for extra in ("faust", "spark"):
            missing = run(programs / "python", "-c", f"import gate.integrations.{extra}", status=1)
            assert f'pip install ".[{extra}]"' in missing
        run(pip, "uninstall", "--yes", "gate")
    assert number == 1
