import json

import pytest

from gate import Gate, RulesError
from tests.support.models import decision, level_pack, table, write_pack

EVENT = '[[events]]\nid = "e"\nrule = "Level"\n'


@pytest.mark.parametrize(
    ("settings", "problem"),
    [
        ("sorce = 'x'", 'no setting "sorce"; did you mean "source"?'),
        ("key = ", "not valid TOML"),
        ("key = 5", "key: Expected `text`"),
        ("key = 'a +'", "key: the expression ends too early"),
        ("dialect = 'drools'", 'use "camunda" or "standard"'),
        (
            "[scales]\nLevl = [1]",
            '[scales]: there is no decision named "Levl"; did you mean "Level"?',
        ),
        ("[scales]\nLevel = ['fine', 'fine']", '[scales] "Level": "fine" is listed twice'),
        ("[scales]\nLevel = [1, 0]", 'they are "fine", "low", "impossible"'),
        ("[scales]\nLevel = [2026-01-01]", "texts, numbers and booleans"),
        ("[routes]\nuse = ['use']\ndiscard = ['use']", '"use" has two routes'),
        ("[routes]\nkeep = ['use']", 'routes: there is no setting "keep"'),
        ("[tiers]\nvalue_rules = ['Route']", '[scales]\n"Route" = ["use", "cleanse", "discard"]'),
        ("[[events]]\nid = 'e'", "[[events]] number 1: add the setting rule"),
        (
            EVENT + "severity = 'fatal'",
            'number 1 severity: "fatal" is not a severity; use "critical" or',
        ),
        (EVENT + "results = ['fine']", 'below the best: "low", "impossible"'),
        (EVENT + EVENT, '[[events]] "e": that id is taken'),
        (EVENT + EVENT.replace('"e"', '"f"'), '"e" covers the same result'),
        (EVENT.replace("Level", "Route"), '"Route" is not a value rule'),
        ("[abort]\non = ['level']", 'did you mean "Level"?'),
        ("[abort]\ndiscard_share = 25", "such as 0.25"),
    ],
)
def test_a_mistake_names_the_file_the_place_and_the_fix(tmp_path, settings, problem):
    with pytest.raises(RulesError) as raised:
        Gate.load(level_pack(tmp_path, settings=settings))
    assert str(raised.value).startswith(f"{tmp_path / 'gate.toml'}: ")
    assert problem in str(raised.value)


@pytest.mark.parametrize(
    "elements",
    [
        [decision("A", '"use"'), decision("B", '"discard"')],
        [decision("A", table(["x"], [["1", '"keep"'], ["2", "x"], ["-", '"use"']]))],
    ],
    ids=["several top decisions", "a result without a route"],
)
def test_the_lines_that_a_message_offers_mend_the_pack(tmp_path, elements):
    with pytest.raises(RulesError) as raised:
        Gate.load(write_pack(tmp_path, *elements))
    lines = str(raised.value).partition("\n\n")[2]
    assert (
        Gate.load(write_pack(tmp_path, *elements, settings=lines)).check({"x": 1}).route
        == "discard"
    )


def test_a_pack_reads_nothing_outside_its_folder(tmp_path):
    (tmp_path / "gate.toml").write_text('model = "../other.dmn"')
    with pytest.raises(RulesError, match="inside the pack's folder"):
        Gate.load(tmp_path)


def test_tiers_are_found_and_can_be_overruled(tmp_path):
    elements = [
        decision("Present", "x != null"),
        decision("Positive", "Present and x > 0", ["Present"]),
        decision("Grade", "if Positive then 10 else 0", ["Positive"]),
        decision("Top", '"use"', ["Grade"]),
    ]

    def header(settings):
        verdict = Gate.load(write_pack(tmp_path, *elements, settings=settings)).check({"x": -1})
        return list(json.loads(verdict.profile.header).values())[:3]

    assert header("") == [0, {"Positive": False}, []]
    assert header("[tiers]\nhelpers = ['Present']") == [0, {}, ["Positive"]]


def test_the_version_follows_the_files(tmp_path):
    first, same, other = (
        Gate.load(level_pack(tmp_path / str(n), low)) for n, low in enumerate((1, 1, 2))
    )
    assert first.version == same.version != other.version
