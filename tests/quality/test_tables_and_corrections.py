import json

import pytest

from gate import Gate, RulesError
from tests.support.models import decision, write_pack

TABLE = '[tables.parts]\nfile = "parts.csv"\nkey = "id"\ncolumns = { weight = "number" }\n'
TOP = decision("Top", 'if Rule then "use" else "cleanse"', ["Rule"])


def with_table(folder, content, rule='lookup("parts", id).weight = weight', settings=TABLE):
    (folder / ("parts.json" if "json" in settings else "parts.csv")).write_bytes(content)
    return Gate.load(write_pack(folder, decision("Rule", rule), TOP, settings=settings))


@pytest.mark.parametrize(
    "content",
    [
        b"id,weight\n7,1.5\n",
        b'\xef\xbb\xbfID ; Weight ;note\r\n\r\n;;\r\n 7 ;1.5;"a;b"\r\n',
        b"Parts, as of March\n\nnote\tweight\tid\n\t1.50\t7",
        b'[{"id": 7, "weight": "1.5"}]',
        b'{"id": "7", "weight": 1.5}\n{"id": 8}\n',
    ],
)
def test_a_table_as_people_save_it_gives_the_same_match(tmp_path, content):
    settings = TABLE.replace("csv", "json") if content[:1] in b"[{" else TABLE
    gate = with_table(tmp_path, content, settings=settings)
    records = (
        {"id": 7, "weight": 1.5},
        {"id": "7", "weight": 1.5},
        {"id": 7, "weight": 2},
        {"id": [7], "weight": 1.5},
    )
    assert [gate.check(each).route for each in records] == ["use", "use", "cleanse", "cleanse"]


def test_a_rule_can_count_the_rows_that_match_a_compound_key(tmp_path):
    settings = TABLE.replace('"id"', '["id", "size"]').replace("weight", "size") + "unique = false"
    gate = with_table(
        tmp_path,
        b"id,size\na,1\na,1.0\na,2\n",
        'count(lookup all("parts", id, size)) = n',
        settings,
    )
    assert all(
        gate.check({"id": "a", "size": size, "n": n}).route == "use"
        for size, n in ((1, 2), (2, 1), (3, 0))
    )


@pytest.mark.parametrize(
    ("content", "change", "problem"),
    [
        (b"id,wieght\n7,1\n", {}, 'no column "weight"; did you mean "wieght"'),
        (b"id,weight\n7,1\n8,1\n7,2\n", {}, "line 4: the key 7 is there twice"),
        (b"id;weight\n7;heavy\n", {}, 'line 2: its "weight" is not a number'),
        (b"id,weight\n7,1,5\n", {}, "line 2: The row's cells do not fit"),
        (b"id,weight\n,1\n", {}, 'its "id" is empty'),
        (b"id,weight\n\xe9,1\n", {}, "save it as UTF-8"),
        (b"id,weight\n", {"rule": 'lookup("part", id) = null'}, 'did you mean "parts"'),
        (b"id,weight\n", {"rule": 'lookup("parts", id).wait = 1'}, 'no column "wait"'),
        (b"id,weight\n", {"rule": 'lookup("parts", id, 2) = null'}, "looked up by id"),
        (b"id,weight\n", {"settings": TABLE + "unique = false"}, "use lookup all"),
        (b"", {"settings": TABLE.replace("file", "topic")}, "only the service reads its topic"),
        (b"", {"settings": TABLE.replace("parts.csv", "../parts.csv")}, "inside the pack's folder"),
    ],
)
def test_a_mistake_in_a_table_is_named(tmp_path, content, change, problem):
    with pytest.raises(RulesError, match=problem):
        with_table(tmp_path, content, **change)


def correcting(folder, rule, field, correction, more=""):
    entry = f"{more}\n[[events]]\nid = 'mend'\nrule = 'Rule'\n"
    entry += f"field = '{field}'\ncorrect = '{correction}'"
    return Gate.load(write_pack(folder, decision("Rule", rule), TOP, settings=entry))


def test_a_correction_changes_its_field_and_keeps_every_other_digit(tmp_path):
    gate = correcting(tmp_path, 'a.unit = "kPa"', "a.unit", "trim(a.unit)")
    verdict = gate.check(
        b'{"sim":89014103211118510720,"a":{"x":1.10,"unit":" kPa"},"e":[1E3,"\\u00e9"]}'
    )
    assert (verdict.route, verdict.results["Rule"]) == ("use", True)
    assert (
        verdict.correction.value
        == b'{"sim":89014103211118510720,"a":{"x":1.10,"unit":"kPa"},"e":[1E3,"\\u00e9"]}'
    )
    assert json.loads(verdict.correction.old_values) == {"a.unit": " kPa"}
    assert [(each.id, each.corrected) for each in verdict.defects] == [("mend", True)]


@pytest.mark.parametrize(
    "record", [{"a": {"unit": " bar"}}, {"a": {}}, {"a": "text"}, {"a": [{"unit": " kPa"}]}]
)
def test_a_record_that_a_correction_does_not_mend_is_held_as_it_came(tmp_path, record):
    verdict = correcting(tmp_path, '(a.unit = "kPa") = true', "a.unit", "trim(a.unit)").check(
        record
    )
    assert (verdict.route, verdict.correction, verdict.defects[0].corrected) == (
        "cleanse",
        None,
        False,
    )


@pytest.mark.parametrize(
    ("field", "problem"), [("id", "before any correction"), ("xx", 'did you mean "x"')]
)
def test_a_correction_that_cannot_work_is_refused(tmp_path, field, problem):
    with pytest.raises(RulesError, match=problem):
        correcting(tmp_path, "previous(x) != id + x", field, "1", more="key = 'id'")


def test_a_default_fills_in_a_missing_nested_field(tmp_path):
    verdict = correcting(tmp_path, "a.b != null", "a.b", "0.5").check({"c": 1})
    assert json.loads(verdict.correction.value) == {"c": 1, "a": {"b": 0.5}}


def test_the_second_judgement_sees_the_same_history_which_advances_once(tmp_path):
    rule = "x != null and count(recent(x, 9)) = n and previous(x) = before"
    gate = correcting(tmp_path, rule, "x", "last used(x) + 1", more="key = '1'")
    records = {"x": 5, "n": 0}, {"n": 1, "before": 5}, {"x": 7, "n": 2, "before": 6}
    assert [gate.check(each).route for each in records] == ["use"] * 3
