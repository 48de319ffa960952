"""Runs each page's commands as they are written, beside the files and topics that they name."""

import itertools
import os
import re
import shlex
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from gate.demo import fleet
from tests.support.kafka import Kafka, free_port
from tests.support.models import decision, write_model
from tests.support.registry import Registry
from tests.support.streams import Running, send

ROOT = Path(__file__).parent.parent
NOT_HERE = {
    r"make |\. \.venv|pip install|.*--install-completion": "they set up the machine",
    r"docker |kubectl |export GATE_CONSOLE_TOKEN": "they need containers",
    r".*(loadtest\.|conformance\.tck|examples/\w+\.py|postgresql://)": "they have their own tests",
}
SERVERS = re.compile(r"gate (run|monitor) ")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def commands(page):
    lines = "".join(blocks(page, "sh")).splitlines()
    return [line for line in lines if line and not re.match("|".join(NOT_HERE), line)]


PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.fixture
def desk(tmp_path):
    for folder in ("rules", "examples"):
        (tmp_path / folder).symlink_to(ROOT / folder)
    readings = [value for _, value, _ in itertools.islice(fleet.readings(1), 400)]
    (tmp_path / "march.jsonl").write_bytes(b"\n".join(readings[:200]))
    (tmp_path / "april.jsonl").write_bytes(b"\n".join(readings[200:]))
    rows = [(f"t-{n % 5}", 20 + n % 7) for n in range(40)]
    (tmp_path / "readings.csv").write_text("id,level\n" + "".join(f"{a},{b}\n" for a, b in rows))
    with closing(sqlite3.connect(tmp_path / "plant.db")) as database, database:
        database.execute("create table readings (id text, level int)")
        database.executemany("insert into readings values (?, ?)", rows)
    logic = decision("Approval", 'if Age >= 18 then "yes" else "no"')
    write_model(tmp_path / "loan.dmn", logic)
    return tmp_path


@pytest.fixture(scope="module")
def addresses(java):
    """What stands in for each address in the docs."""
    with Kafka() as kafka, Registry() as registry:
        for topic in ("servers", "readings", "customers"):
            send(kafka.address, kafka.create(topic), [b'{"id": "t-1", "level": 21}'])
        kafka.create("readings.events")
        yield {
            "kafka:9092": kafka.address,
            "https://registry:8081": registry.url,
            "0.0.0.0": "127.0.0.1",
        }


@pytest.mark.parametrize("page", list(filter(commands, PAGES)), ids=lambda page: page.name)
def test_each_quick_command_runs(page, desk, addresses):
    port, path = free_port(), f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    env = os.environ | {"PATH": path, "GATE_BOOTSTRAP": addresses["kafka:9092"]}
    env |= {"GATE_METRICS_PORT": str(port), "GATE_CONSOLE_PORT": str(free_port())}
    env |= {"GATE_CONSOLE_TOKEN": "a-token-of-the-docs-test"}
    lines = commands(page)
    for pack in ("mine", "mine-as-it-was"):  # The page may take them as given.
        if any(f" {pack} " in line for line in lines) and f"init {pack} " not in "".join(lines):
            lines.insert(0, f"gate init {pack} --from readings.csv")
    for line in lines:
        for written, here in addresses.items():
            line = line.replace(written, here)
        if SERVERS.match(line):
            with Running(["env", "-C", desk, *shlex.split(line, True)], port, env) as server:
                server.until_ready()
                assert server.stop() == 0, line
        else:
            result = subprocess.run(["bash", "-ec", line], cwd=desk, env=env, capture_output=True)
            assert result.returncode == 0, f"{line}\n{result.stderr.decode()}"


def test_the_librarys_examples_run_and_give_what_their_comments_say(desk, monkeypatch):
    monkeypatch.chdir(desk)
    names, checked = {}, 0
    for line in "".join(blocks(ROOT / "docs/library.md", "python")).splitlines():
        code, _, comment = line.partition("  # ")
        exec(code, names)
        if re.fullmatch(r'"[^"]*"|\d+|True', comment):
            assert eval(code, names) == eval(comment)
            checked += 1
    assert checked >= 4
