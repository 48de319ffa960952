"""Running `gate` as its users do."""

import json
import subprocess

from tests.support.streams import GATE


def gate(*arguments, stdin=b"", cwd=None):
    """The status, the output and the errors."""
    command = [*GATE, *map(str, arguments)]
    result = subprocess.run(command, input=stdin, capture_output=True, timeout=120, cwd=cwd)
    assert b"Traceback" not in result.stderr, result.stderr.decode()
    return result.returncode, result.stdout.decode(), result.stderr.decode()


def gate_json(*arguments, stdin=b"", status=0):
    result = gate(*arguments, "--json", stdin=stdin)
    assert result[0] == status, result[2]
    return json.loads(result[1])
