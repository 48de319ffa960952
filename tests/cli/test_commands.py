import json
import re

import pytest

from tests.support.commands import gate
from tests.support.models import decision, write_model


@pytest.mark.parametrize(
    "content",
    [
        b'{"level": 50}\n{"level": 5}\n{"level\n',
        b'\xef\xbb\xbf{"level": 50}\r\n{"level": 5}\r\n{"level\r\n\r\n  ',
    ],
)
def test_check_counts_every_line(pack, content):
    status, output, errors = gate("check", pack, "-", "--json", stdin=content)
    assert (status, errors) == (0, "gate: standard input, line 3: The value is not valid JSON.\n")
    assert json.loads(output) == {
        "records": 3,
        "routes": {"use": 1, "cleanse": 1, "discard": 1},
        "results": {"Level": {"fine": 1, "low": 1}, "Route": {"use": 1, "cleanse": 1}},
        "defects": {"Level": 1, "gate.undecodable": 1},
    }


def test_check_prints_tables_and_points_out_a_field_that_is_never_there(pack):
    status, output, errors = gate("check", pack, "-", stdin=b'{"Level": 50}')
    assert status == 0
    assert re.search(r"discard +1 +100.0%", output)
    assert 'the field "level", which no record has' in errors


def test_what_does_not_exist_is_named(pack, tmp_path):
    assert gate("check", pack, tmp_path / "none.jsonl")[::2] == (
        2,
        f"gate: {tmp_path}/none.jsonl: No such file or directory\n",
    )
    assert gate("check", tmp_path / "none", "-")[0] == 2
    assert gate("eval", tmp_path / "none.dmn")[0] == 2


def test_eval_gives_a_line_for_each_line(tmp_path):
    model = write_model(
        tmp_path / "m.dmn", decision("Next", "n + 1"), decision("Day", '@"2026-01-01"')
    )
    lines = b'{"n": 89014103211118510720}\nbroken\n{"n": "x"}\n'
    status, output, errors = gate("eval", model, "--why", stdin=lines)
    assert output.splitlines() == [
        '{"Next":89014103211118510721,"Day":"2026-01-01"}',
        "null",
        '{"Next":null,"Day":"2026-01-01"}',
    ]
    assert status == 1 and "line 2: The value is not valid JSON" in errors
    assert 'line 3: "Next" is null: a value has the wrong type' in errors


def test_custom_functions_come_only_from_the_command_line(tmp_path):
    model = write_model(tmp_path / "m.dmn", decision("D", "digit sum(n)"))
    (tmp_path / "extra.py").write_text("def digit_sum(n):\n    return sum(map(int, str(n)))\n")
    assert (
        gate("eval", model, "--functions", tmp_path / "extra.py", stdin=b'{"n": 129}')[1]
        == '{"D":12}\n'
    )
    status, _, errors = gate("eval", model)
    assert status == 2 and 'decision "D": there is no function named "digit sum"' in errors


def test_the_demo_outruns_the_embedded_brokers_cap_and_loses_nothing():
    status, output, _ = gate("demo", "--seconds", 8, "--rate", 1_000_000)
    sent, received = re.search(r"Sent ([\d,]+) records. A subscriber got ([\d,]+)", output).groups()
    assert status == 0 and sent == received != "0"
    assert re.search(rf"all +{sent} ", output) and "Broker: 127.0.0.1:" in output
