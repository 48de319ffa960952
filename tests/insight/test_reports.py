import csv
import hashlib
import json
import shutil
from xml.etree import ElementTree

import pytest

from gate import Gate
from gate.demo import fleet
from gate.errors import RulesError
from tests.support.commands import gate
from tests.support.models import level_pack

HOSTILE = "=cmd<script>document.title='run'</script>\x01"
SETTINGS = """
key = "device"
[scores]
Index = 'decimal(100 * (used + results("Level", "low") / 2) / records, 1)'
[[events]]
id = "low"
rule = "Level"
results = ["low"]
field = "level"
owner = "Metering"
tags = ["plant/meter/drift"]
[[events]]
id = "impossible"
rule = "Level"
results = ["impossible"]
field = "level"
severity = "critical"
tags = ["plant/wiring"]
"""


def write(file, levels):
    file.write_text("".join(json.dumps({"level": n, "device": HOSTILE}) + "\n" for n in levels))
    return file


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reports")
    pack = level_pack(folder / "levels", settings=SETTINGS)
    before = write(folder / "before.jsonl", [20, 5, 5, -1] * 100)
    after = write(folder / "after.jsonl", [20, 20, 20, -1] * 100)
    reports = (f"--report={folder}/before.{suffix}" for suffix in ("json", "csv", "xml"))
    assert gate("check", pack, before, *reports)[0] == 0
    reports = (f"--report={folder}/after.{suffix}" for suffix in ("json", "html"))
    assert gate("check", pack, after, *reports, "--baseline", folder / "before.json")[0] == 0
    return folder


def test_a_report_names_its_rules_and_input_and_rolls_defects_up(folder):
    report, source = json.loads((folder / "before.json").read_text()), folder / "before.jsonl"
    assert report["rules"] == Gate.load(folder / "levels").pack.version
    assert report["input"]["sha256"] == hashlib.sha256(source.read_bytes()).hexdigest()
    assert report["routes"] == {"use": 100, "cleanse": 200, "discard": 100}
    assert report["scores"] == {"Index": 50}
    rolled = {
        by: {e["name"]: e["records"] for e in rows} for by, rows in report["roll_ups"].items()
    }
    assert rolled["owner"] == {"Metering": 200, "(none)": 100}
    assert rolled["field"] == {"level": 300}
    assert rolled["severity"] == {"warning": 200, "critical": 100}
    tags = {"plant": 300, "plant/meter": 200, "plant/meter/drift": 200, "plant/wiring": 100}
    assert rolled["tag"] == tags


def test_csv_and_xml_hold_the_same_figures_and_keep_text_as_text(folder):
    with (folder / "before.csv").open(newline="") as file:
        rows = list(csv.reader(file))
    assert ["defects", "low", "count", "200"] in rows
    assert not any(cell.startswith("=") for row in rows for cell in row)
    root = ElementTree.parse(folder / "before.xml").getroot()
    assert root.findtext("defects/item[id='low']/count") == "200"
    assert root.findtext("devices/item/key") == HOSTILE.replace("\x01", "\ufffd")


def test_two_runs_side_by_side(folder):
    baseline = json.loads((folder / "after.json").read_text())["baseline"]
    trends = {e["name"]: e["trend"] for e in baseline["figures"] if e["section"] == "defect"}
    assert trends == {"low": "fell", "impossible": "steady"}
    assert baseline["scores"] == [{"name": "Index", "before": 50, "after": 75}]


def test_the_page_stands_alone_and_prints(folder, browser):
    page, asked = browser.new_page(), []
    page.on("request", lambda request: asked.append(request.url))
    page.goto(url := (folder / "after.html").as_uri())
    assert asked == [url]
    assert page.title() != "run"
    assert "<script>" in page.inner_text("main")
    assert "Beside the baseline" in page.inner_text("main")
    assert page.pdf().startswith(b"%PDF")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--report", "out.pdf"], "ends in one of .html"),
        (["--report", "nowhere/out.html"], "no folder nowhere"),
        (["--report", "out.html", "--baseline", "before.csv"], "no report in JSON"),
    ],
)
def test_a_report_that_cannot_be_made_is_refused(folder, options, cause):
    status, _, errors = gate("check", "levels", "after.jsonl", *options, cwd=folder)
    assert (status, cause in errors) == (2, True)


@pytest.mark.parametrize(
    ("right", "wrong", "cause"),
    [
        ("used +", 'defects("lwo") +', 'no defect "lwo"'),
        ("used +", "use +", 'no count "use"'),
        ('"low") /', '"lower") /', 'no Level result "lower"'),
    ],
)
def test_a_misspelt_score_does_not_load(tmp_path, right, wrong, cause):
    with pytest.raises(RulesError, match=cause):
        Gate.load(level_pack(tmp_path / "p", settings=SETTINGS.replace(right, wrong)))


def test_a_files_last_records_count_and_its_bars_are_even(folder, tmp_path):
    source = write(tmp_path / "tail.jsonl", [20] * 3000 + [5] * 500)
    gate("check", folder / "levels", source, "--report", file := tmp_path / "r.json")
    report = json.loads(file.read_text())
    assert report["models"]["sources"][0]["accuracy"]["latest"] < 0.05
    assert {bar["use"] + bar["cleanse"] for bar in report["over_time"][1:-1]} == {100}


def test_a_report_replaces_neither_a_table_nor_a_baseline_with_nothing(folder, tmp_path):
    pack = shutil.copytree(fleet.PACK, tmp_path / "sensors")
    status, _, errors = gate(
        "check", pack, folder / "after.jsonl", "--report", pack / "devices.csv"
    )
    assert (status, "part of the pack" in errors) == (2, True)
    baseline = shutil.copy(folder / "before.json", tmp_path)
    assert gate("check", pack, write(tmp_path / "empty.jsonl", []), "--report", baseline)[0] == 1
    assert json.loads((tmp_path / "before.json").read_text())["records"] == 400


def test_the_worst_device_is_found_among_many_that_are_nearly_as_bad(folder, tmp_path):
    devices = ["worst"] * 3 + [f"d-{n}" for n in range(5000)] * 2
    lines = (json.dumps({"level": 5, "device": each}) for each in devices)
    (source := tmp_path / "many.jsonl").write_text("\n".join(lines))
    gate("check", folder / "levels", source, "--report", report := tmp_path / "many.json")
    assert json.loads(report.read_text())["devices"][0]["key"] == "worst"
