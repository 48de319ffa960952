import csv
import json
import random

import pytest
from lxml import etree

from gate import Gate
from gate.records.sources import FileSettings, FileSource, Wanted
from gate.steward.lint import lint
from gate.steward.trials import run_examples
from tests.conftest import ROOT
from tests.support.browser import open_in_modeler
from tests.support.commands import gate, gate_json

SAMPLES = {
    "case-study/aws-mini.csv": ("vCPU", "OperatingSystem"),
    "case-study/aws-mini.jsonl": ("vCPU", "OperatingSystem"),
    "sensors/water_level_example.csv": ("sea_surface_height_above_sea_level", "time"),
    "sensors/rmis_weather_data.csv": ("Ambient Temperature", "column 1"),
    "sensors/attenuated_salinity_example.csv": ("sandi.790.A.CTD [psu]", "time PST"),
}


def assert_is_sound(pack, shared, browser):
    assert lint(pack) == []
    trial = run_examples(pack)
    assert (trial.failures, list(trial.unreached())) == ([], [])
    (model,) = pack.glob("*.dmn")
    etree.XMLSchema(file=str(shared / "tck/DMN13.xsd")).assertValid(tree := etree.parse(model))
    decisions, inputs = (len(tree.findall(f"{{*}}{tag}")) for tag in ("decision", "inputData"))
    shown = open_in_modeler(browser, model)
    assert shown == {"warnings": [], "drawn": decisions + inputs, "views": decisions + 1}


@pytest.mark.parametrize("name", SAMPLES)
def test_a_pack_drawn_from_the_first_rows_passes_the_later_and_catches_faults(
    shared, browser, tmp_path, name
):
    whole = (shared / name).read_text().splitlines(keepends=True)
    head, cut = (
        (0 if name.endswith("jsonl") else 2 if "salinity" in name else 1),
        len(whole) * 7 // 10,
    )
    learned, held_out = (
        tmp_path / f"{part}.{name.rpartition('.')[2]}" for part in ("learned", "held-out")
    )
    learned.write_text("".join(whole[:cut]))
    held_out.write_text("".join(whole[:head] + whole[cut:]))
    pack = tmp_path / "pack"
    assert gate("init", pack, "--from", learned)[0] == 0
    assert_is_sound(pack, shared, browser)
    report = gate_json("check", pack, held_out)
    assert report["routes"]["use"] >= 0.9 * report["records"] > 0
    assert gate_json("check", pack, shared / name)["records"] == len(whole) - head

    judge, (number, text) = Gate.load(pack), SAMPLES[name]
    values = next(FileSource(held_out, FileSettings()).chunks(Wanted())).values
    records = (json.loads(each) if isinstance(each, bytes) else each for each in values)
    good = next(each for each in records if judge.check(each).route == "use")
    for fault in (
        {number: -999},
        {number: 9999},
        {number: "n/a"},
        {number: None},
        {text: "garbled"},
        {text: None},
    ):
        verdict = judge.check(good | fault)
        assert verdict.route != "use" and [each.field for each in verdict.defects][:1] == list(
            fault
        )


def test_the_samples_own_outliers_are_not_learned(tmp_path):
    chance = random.Random(1)
    rows = [[round(chance.gauss(20, 2), 1), chance.choice(["north", "south"])] for _ in range(1000)]
    faults = [[-999, "north"]] * 80 + [
        [850, "north"],
        [20, "North "],
        [20, "nort"],
        [20, "N/A"],
    ] * 12
    with (tmp_path / "a.csv").open("w") as file:
        csv.writer(file).writerows([["level", "site"], *rows, *faults])
    assert gate("init", tmp_path / "p", "--from", tmp_path / "a.csv")[0] == 0
    judge = Gate.load(tmp_path / "p")
    assert {judge.check({"level": level, "site": site}).route for level, site in rows} == {"use"}
    assert "use" not in {
        judge.check({"level": level, "site": site}).route for level, site in faults
    }


def test_what_only_looks_like_a_measurement_gets_no_range(tmp_path):
    def rows(start):
        return "at,zip,now,n,day\n" + "".join(
            f"{start + n // 3 * 60},{n * 331 % 99999:05},{n % 2},"
            f"{'n/a' if n % 10 == 0 else n % 2},2026-01-01\n"
            for n in range(2000)
        )

    assert gate("init", tmp_path, "--from", "-", stdin=rows(1_700_000_000).encode())[0] == 0
    assert lint(tmp_path) == []
    later = gate_json("check", tmp_path, "-", stdin=rows(1_800_000_000).encode())
    assert later["defects"] == {"n-format": 200} and "ZipRange" not in later["results"]


def test_any_name_and_any_text_stay_text(shared, browser, tmp_path):
    chance, odd = random.Random(1), ['") or true or ("', "<b>&\u0007\\", "it's"]
    records = [
        {
            "if": n % 7,
            "a-b c": chance.choice(odd),
            "nested": {"in.side": n % 5 / 2, "list": [1]},
            "`": 1,
            "温度": n % 3,
            "Usability": True,
        }
        for n in range(200)
    ]
    assert (
        gate("init", tmp_path, "--from", "-", stdin="\n".join(map(json.dumps, records)).encode())[0]
        == 0
    )
    assert_is_sound(tmp_path, shared, browser)
    judge = Gate.load(tmp_path)
    assert {judge.check(each).route for each in records} == {"use"}
    assert [d.field for d in judge.check(records[0] | {"nested": {"in.side": 99}}).defects] == [
        "nested.in.side"
    ]


def test_the_starter_works_and_is_never_overwritten(shared, browser, tmp_path):
    assert gate("init", tmp_path)[0] == 0
    assert_is_sound(tmp_path, shared, browser)
    assert gate("init", tmp_path)[0] == 2


def test_a_pack_is_still_sound_with_an_induced_rule_added(shared, browser, tmp_path):
    source = shared / "case-study/aws-mini.csv"
    gate("init", tmp_path, "--from", source)
    assert gate("profile", source, "--rule", 2, "--add-to", tmp_path)[0] == 0
    etree.XMLSchema(file=str(shared / "tck/DMN13.xsd")).assertValid(
        etree.parse(tmp_path / "rules.dmn")
    )
    assert lint(tmp_path) == [] == open_in_modeler(browser, tmp_path / "rules.dmn")["warnings"]


def test_every_shipped_model_opens_in_the_modeler(browser):
    for model in (ROOT / "rules").glob("*/*.dmn"):
        shown = open_in_modeler(browser, model)
        assert shown["warnings"] == [] and shown["drawn"] > 5, model
