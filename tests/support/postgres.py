"""A PostgreSQL server on loopback, for as long as it is needed."""

import contextlib
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import psycopg

from tests.support.kafka import free_port
from tests.support.streams import eventually


def programs():
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None
    )
    return found and Path(found).resolve().parent


@contextlib.contextmanager
def postgres():
    """Gives its URL."""
    as_user = {"user": "nobody"} if os.geteuid() == 0 else {}  # It refuses to run as root.
    with tempfile.TemporaryDirectory() as folder:
        if as_user:
            shutil.chown(folder, "nobody")
        port, quiet = free_port(), {"stdout": subprocess.DEVNULL, "cwd": folder, **as_user}
        subprocess.run(
            [programs() / "initdb", "-U", "gate", "-A", "trust", "-N", "-E", "UTF8", "data"],
            check=True,
            **quiet,
        )
        command = [
            programs() / "postgres",
            "-D",
            "data",
            "-h",
            "127.0.0.1",
            "-p",
            str(port),
            "-k",
            "",
        ]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL, **quiet) as server:
            url = f"postgresql://gate:hunter2@127.0.0.1:{port}/postgres"

            def answers():
                with contextlib.suppress(psycopg.OperationalError), psycopg.connect(url):
                    return True

            try:
                eventually(answers)
                yield url
            finally:
                server.send_signal(signal.SIGINT)
