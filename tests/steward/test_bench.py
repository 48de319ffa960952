import json
import shutil

import duckdb
import pytest

from gate import Gate
from gate.records.sources import FileSettings, FileSource
from gate.steward.checking import Check
from tests.conftest import ROOT
from tests.support.commands import gate, gate_json
from tests.support.models import decision, level_pack, table, write_pack
from tests.support.streams import levels, send


def lines(path):
    return path.read_text().splitlines()


def test_csv_and_parquet_give_every_result_that_json_lines_gives(shared, tmp_path):
    case = shared / "case-study"
    duckdb.read_csv(str(case / "aws-mini.csv"), all_varchar=True).write_parquet(
        str(tmp_path / "a.parquet")
    )
    expected = [json.loads(line) for line in lines(case / "dmn4dq-v7.expected.jsonl")]
    for file in (case / "aws-mini.jsonl", case / "aws-mini.csv", tmp_path / "a.parquet"):
        results = []
        job = Check(Gate.load(case), FileSource(file, FileSettings()))
        job.run([lambda run, _, results=results: results.extend(v.results for v in run.verdicts)])
        assert results == [{k: v for k, v in each.items() if k != "id"} for each in expected]


def test_a_large_file_is_shared_between_processes_and_counted_once(pack, tmp_path):
    (tmp_path / "a.csv").write_text("level,filler\n" + f"50,{'x' * 400}\n5,y\n" * 30_000 + "cut\n")
    status, output, errors = gate("check", pack, tmp_path / "a.csv", "--json")
    assert json.loads(output)["routes"] == {"use": 30_000, "cleanse": 30_000, "discard": 1}
    assert status == 0 and errors.count("line 60002") == 1


def test_check_writes_routes_and_events_and_holds_a_threshold(pack, tmp_path):
    content = b"Level;note\n50;=1+1\n2,5;x\nbroken\n"
    status, output, errors = gate(
        "check", pack, "-", "--out", tmp_path / "o", "--min-use", "50%", stdin=content
    )
    assert status == 1 and "1 of 3 records are usable" in errors and "would recover" in output
    assert lines(tmp_path / "o/use.jsonl") == ['{"level":"50","note":"=1+1"}']
    assert lines(tmp_path / "o/discard.jsonl") == ["broken"]
    events = list(map(json.loads, lines(tmp_path / "o/events.jsonl")))
    assert [(each["id"], each["offset"]) for each in events[:2]] == [
        ("Level", 3),
        ("gate.undecodable", 4),
    ]
    assert gate("check", pack, "-", "--max-discard", "0.4", stdin=content)[0] == 0


def test_check_says_when_a_column_needs_a_type(tmp_path):
    pack = write_pack(tmp_path, decision("Top", 'if level > 5 then "use" else "cleanse"'))
    assert 'compare "level" with a number' in gate("check", pack, "-", stdin=b"level\n7\n")[2]


def test_a_topic_is_read_without_a_commit(kafka, topic, pack):
    send(kafka.address, topic, [*levels(50, 5), None])
    for _ in range(2):
        assert gate_json("check", pack, f"kafka://{kafka.address}/{topic}")["routes"]["use"] == 2
    said = gate_json("explain", pack, f"kafka:{topic}", "--bootstrap", kafka.address)
    assert (said["place"], said["route"]) == ("partition 0, offset 1", "cleanse")
    assert not any(
        topic in each.group_id for each in kafka.admin.list_consumer_groups().result().valid
    )


def test_the_best_fix_is_the_one_that_alone_recovers_most(tmp_path, servers):
    good = {
        "Location": "US East (N. Virginia)",
        "ClockSpeed": "2.5 GHz",
        "Memory": "16 GiB",
        "Storage": "x",
    }
    good |= {"InstanceFamily": "General purpose", "OperatingSystem": "Linux", "PricePerUnit": 1}
    changes = (
        [{"Memory": "16GB"}] * 2
        + [{"ClockSpeed": None}]
        + [{"ClockSpeed": None, "PricePerUnit": -1}] * 5
    )
    (tmp_path / "a.jsonl").write_text("\n".join(json.dumps(good | each) for each in changes))
    job = Check(Gate.load(servers), FileSource(tmp_path / "a.jsonl", FileSettings()))
    job.run()
    assert job.recovered == {"memory-format": 2, "clock-speed-missing": 1}
    (record,) = gate_json("explain", servers, tmp_path / "a.jsonl", "--at", 4)["records"]
    assert record["repair"] == ["clock-speed-missing", "price-unrealistic"]


def test_explain_gives_the_rows_and_the_reason_for_each_null(tmp_path):
    rule = table(["Half"], [["> 1", "true"], ["<= 1", "false"]])
    top = table(["Rule"], [["true", '"use"'], ["-", '"cleanse"']])
    pack = write_pack(
        tmp_path,
        decision("Half", "n / 2"),
        decision("Rule", rule, ["Half"]),
        decision("Top", top, ["Rule"]),
    )
    status, output, _ = gate("explain", pack, stdin=b'{"n": 4}\n{"m": "\\u001b[2J"}')
    assert status == 0 and "line 2 goes to cleanse" in output
    assert (
        'the field "n" is missing' in output
        and 'no row of the table matches: "Half" is null' in output
    )
    assert "<- row 2 (any other)" in output and "repair: gate.null-result" in output


def test_explain_judges_the_earlier_records_for_their_history():
    pack = ROOT / "rules/senml"
    (record,) = gate_json("explain", pack, pack / "examples.toml", "--defect", "reading-repeated")[
        "records"
    ]
    assert (record["reading"], record["repair"]) == (0, ["reading-repeated"])


def test_diff_names_the_records_that_move_and_the_rule_that_moves_them(tmp_path):
    old, new = level_pack(tmp_path / "old"), level_pack(tmp_path / "new", low=20)
    content = b"\n".join(levels(50, 15, 5, 12))
    move = {"from": "use", "to": "cleanse", "rules": ['Level: "fine" → "low"'], "records": 2}
    assert gate_json("diff", old, new, "-", stdin=content, status=1) == {
        "records": 4,
        "moved": 2,
        "moves": [move | {"places": ["line 2", "line 4"]}],
    }
    assert gate("diff", old, old, "-", stdin=content)[0] == 0


@pytest.mark.parametrize(("route", "status"), [("use", 0), ("discard", 1)])
def test_examples_are_held_to_what_they_expect(pack, route, status):
    example = (
        f'[[examples]]\nrecord = \'{{"level": 50}}\'\nroute = "{route}"\nresults = '
        '{Level = "fine"}'
    )
    (pack / "examples.toml").write_text(example)
    report = gate_json("test", pack, status=status)
    assert len(report["failures"]) == status
    assert report["unreached"] == [
        {"decision": "Level", "rows": [2, 3]},
        {"decision": "Route", "rows": [2, 3]},
    ]
    assert gate("test", pack, "--every-row")[0] == 1


def test_an_induced_rule_can_be_added_to_a_pack_that_a_modeler_saved(shared, tmp_path):
    pack = shutil.copytree(shared / "case-study", tmp_path / "p", copy_function=shutil.copyfile)
    source, before = pack / "aws-mini.csv", gate_json("check", pack, pack / "aws-mini.csv")
    rules = gate_json("profile", source)["rules"]
    number, rule = next((n, each) for n, each in enumerate(rules, 1) if each["breaking"])
    assert gate("profile", source, "--rule", number, "--add-to", pack)[0] == 0
    after = gate_json("check", pack, source)
    assert after["routes"] == before["routes"]
    assert [n for name, n in after["defects"].items() if name not in before["defects"]] == [
        rule["breaking"]
    ]
    assert "already" in gate("profile", source, "--rule", number, "--add-to", pack)[2]
