import json

import pytest

from gate import Gate, RulesError, UsageError, load_model
from gate.demo import fleet
from gate.dmn import reader
from tests.support.models import decision, input_data, literal, table, write_model

REFUSED_FILES = {
    "homestead-exemption": "is missing",
    "Engine__diagram": "javascript",
    "KiePMMLScoreCard": "PMML",
    "prefixed-namespace": "no logic",
    "consultantAssignment": "javascript",
    "variableContextWithInputVariable": "juel",
    "Test.JUEL": "JUEL",
    "dates_1": "JUEL",
    "risk_rating_spec_example": "JUEL",
    "Example_credit_decision": 'no function named "notContainsAny"',
    "NPEValidation2": 'no function named "areElementsOf"',
    "camunda-dmn-1.1-example": "Groovy",
    "toolbox__income": "is missing",
}


@pytest.mark.parametrize("model", ["dmn4dq", "dmn4dq-v7"])
@pytest.mark.parametrize("optimise", [True, False])
def test_the_case_study_gives_every_expected_result(shared, model, optimise):
    folder = shared / "case-study"
    loaded = load_model(folder / f"{model}.dmn", optimise=optimise)
    records = map(json.loads, (folder / "aws-mini.jsonl").read_text().splitlines())
    expected = [
        json.loads(line) for line in (folder / f"{model}.expected.jsonl").read_text().splitlines()
    ]
    assert [{"id": record["_c0"], **loaded.evaluate(record)} for record in records] == expected


def test_each_tools_file_loads_or_is_refused_with_its_cause(shared):
    paths = sorted((shared / "dmn-files").glob("*.dmn"))
    assert len(paths) == 39
    for path in paths:
        model = load_model(path)
        assert model.evaluate({}).keys() == set(model.decisions) != set()
        causes = "\n".join(problem.message for problem in model.problems)
        expected = next(
            (cause for name, cause in REFUSED_FILES.items() if path.stem.endswith(name)), None
        )
        assert expected in causes if expected else not causes, path.name


def test_dmn_1_0_is_read(shared):
    model = load_model(next((shared / "dmn-files").glob("*orderDiscount.dmn")))
    discounts = [model.evaluate({"order": {"amount": amount}}) for amount in (1, 500, 2500, 5000)]
    assert [next(iter(each.values())) for each in discounts] == [0, 2, 5, 8]


def test_a_broken_decision_is_listed_and_gives_null_and_no_pack_loads_with_it(tmp_path):
    broken = table(["x"], [["1", "1"], ["> > 2", "2"]])
    path = write_model(tmp_path / "m.dmn", decision("Bad", broken), decision("Good", "x"))
    model = load_model(path)
    assert model.evaluate({"x": 1}) == {"Bad": None, "Good": 1}
    assert str(*model.problems).startswith(f'{path}: decision "Bad": row 2, input "x": ')
    with pytest.raises(RulesError, match="row 2"):
        Gate.load(path)
    with pytest.raises(UsageError, match='did you mean "Good"'):
        model.decide("good", {})


@pytest.mark.parametrize(
    ("elements", "problem"),
    [
        ([decision("A", "B", ["B"]), decision("B", "A", ["A"])], 'a cycle: "A" -> "B" -> "A"'),
        ([decision("A", "1", ["A"])], 'a cycle: "A" -> "A"'),
        ([decision("A", "1", ["Gone"])], '"#_Gone", which is not in the model'),
        ([decision("A", "1"), decision("B", "A")], 'reads "A" without requiring it'),
        ([decision("A", table(["x"], [["> 1 and < 5", "1"]]))], "use a range"),
        ([decision("A", table(["x"], [['"a" or "b"', "1"]]))], "use commas"),
        ([decision("A", table(["x"], [["not null", "1"]]))], "write `not(null)`"),
        ([decision("A", "")], "no logic"),
        ([decision("A", literal("x", expressionLanguage="python"))], "written in python"),
        ([decision("A", "${x > 1}")], "looks like JUEL"),
        ([decision("A", "1", type_ref="tNothing")], 'no type named "tNothing"'),
        ([decision("A", table(["x"], [["1"]]))], "one cell for each column"),
        ([decision("A", table(["x"], [], "BEST"))], "not a hit policy"),
        ([decision("A", "<list>" * 2000 + "</list>" * 2000)], "nests more than"),
    ],
)
def test_a_problem_names_its_cause(tmp_path, elements, problem):
    assert problem in load_model(write_model(tmp_path / "m.dmn", *elements)).problems[0].message


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        ('<!DOCTYPE d [<!ENTITY a SYSTEM "other.txt">]><d>&a;</d>', "entities are not resolved"),
        (
            '<!DOCTYPE d [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]><d>&b;</d>',
            "entities are not resolved",
        ),
        ("<definitions", "not well-formed"),
        ("", "not well-formed"),
        ("<process/>", "not a DMN model"),
    ],
)
def test_a_file_that_is_no_model_is_refused(tmp_path, content, problem):
    (tmp_path / "m.dmn").write_text(content)
    with pytest.raises(RulesError, match=problem):
        load_model(tmp_path / "m.dmn")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_byte_order_mark_changes_nothing(tmp_path, encoding):
    path = write_model(tmp_path / "m.dmn", decision("Größe", '"é"'))
    path.write_text(path.read_text("utf-8"), encoding)
    assert load_model(path).evaluate({}) == {"Größe": "é"}


def test_imports_come_from_the_models_folder_only(tmp_path):
    (tmp_path / "pack").mkdir()
    link = '<import name="lib" namespace="urn:lib" locationURI="../lib.dmn"/>'
    main = write_model(
        tmp_path / "pack/m.dmn", link, decision("A", "lib.Twice + 1", ["urn:lib#_Twice"])
    )
    library = write_model(
        tmp_path / "lib.dmn", input_data("x"), decision("Twice", "x * 2"), namespace="urn:lib"
    )
    assert 'the import "lib" is missing' in load_model(main).problems[0].message
    library.rename(tmp_path / "pack/lib.dmn")
    assert load_model(main).evaluate({"x": 2}) == {"A": 5, "lib.Twice": 4}
    assert load_model(main).decide("A", {"lib": {"x": 3}}) == 7
    write_model(tmp_path / "pack/backup.dmn", decision("Twice", "0"), namespace="urn:lib")
    with pytest.raises(RulesError, match=r"backup.dmn or .*lib.dmn"):
        load_model(main)


def test_a_library_without_decisions_is_not_taken_for_camundas():
    assert reader.read(fleet.PACK / "qartod.dmn")[0].dialect.name == "standard"


def test_decide_evaluates_only_what_is_required(tmp_path):
    calls = []
    path = write_model(tmp_path / "m.dmn", decision("A", "note(1)"), decision("B", "note(2)"))
    load_model(path, functions={"note": calls.append}).decide("B", {})
    assert calls == [2]


def test_the_generated_code_is_the_same_every_time(servers):
    assert Gate.load(servers).code == Gate.load(servers).code
