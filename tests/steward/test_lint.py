import itertools
import random
from decimal import Decimal

import pytest

from gate import load_model
from gate.steward.lint import Code, lint
from gate.steward.trials import run_examples
from tests.conftest import ROOT
from tests.support.commands import gate, gate_json
from tests.support.models import decision, input_data, level_pack, table, write_model, write_pack

SHIPPED = sorted(each.name for each in (ROOT / "rules").iterdir())
USE = '"use"'


def found(path, ignored=(Code.NOT_A_PACK,)):
    return [(f.code.label, f.decision, f.row) for f in lint(path) if f.code not in ignored]


def of_table(folder, inputs, rows, *others, **more):
    model = write_model(folder / "m.dmn", *others, decision("T", table(inputs, rows, **more)))
    return [(code, row) for code, _, row in found(model)]


@pytest.mark.parametrize("name", SHIPPED)
def test_a_shipped_pack_is_clean_and_its_examples_reach_every_row(name):
    assert lint(ROOT / "rules" / name) == []
    trial = run_examples(ROOT / "rules" / name)
    assert (trial.failures, list(trial.unreached())) == ([], []) and trial.examples > 5


@pytest.mark.parametrize(
    ("model", "dead"),
    [
        ("dmn4dq-v7.dmn", {("BRDV13", 2), ("BRDUD", 3)}),
        ("dmn4dq.dmn", {("BR13", 2), ("BR01", 4), ("Accuracy", 5)}),
    ],
)
def test_the_authors_mistakes_are_found(shared, model, dead):
    findings = gate_json("lint", shared / "case-study" / model, status=1)
    assert {(f["decision"], f["row"]) for f in findings if f["code"] == "never-fires"} == dead
    assert all(list(f) == ["code", "level", "decision", "row", "message"] for f in findings)
    assert any('A comma means "or"' in f["message"] for f in findings)


@pytest.mark.parametrize(
    ("inputs", "rows", "more", "expected"),
    [
        (["x: number"], [["< 0", "1"], [">= 0", "2"]], {}, [("gap", None)]),
        (["x: number"], [["< 0", "1"], [">= 0", "2"]], {"default": "3"}, []),
        (["x: string"], [['"a", null', "1"], ['not("a", "b")', "2"]], {}, [("gap", None)]),
        (
            ["x: number"],
            [["<= 1, null", "1"], [">= 1", "2"]],
            {"policy": "UNIQUE"},
            [("conflict", 2)],
        ),
        (
            ["x: number"],
            [["<= 1, null", "1"], [">= 1", "1"]],
            {"policy": "UNIQUE"},
            [("overlap", 2), ("mergeable", 2)],
        ),
        (["x: number"], [["1", "1"], ["1", "1"], ["-", "2"]], {}, [("duplicate", 2)]),
        (
            ["x: number"],
            [["1", "1"], ["> 0", "2"], ["-1", "1"], ["-", "3"]],
            {},
            [("mergeable", 3)],
        ),
        (["x: number"], [['"1"', "1"], ["-", "2"]], {}, [("wrong-type", 1), ("never-fires", 1)]),
        (["x: number"], [["1", '"b"'], ["-", '"a"']], {"values": '"a"'}, [("not-allowed", 1)]),
        (["x: number"], [["1", "fine"], ["-", '"bad"']], {}, [("undeclared-name", None)]),
        (
            ["x: number", "x: number"],
            [["> 5", "< 3", "1"], ["-", "-", "2"]],
            {},
            [("never-fires", 1)],
        ),
        (
            ["x: date"],
            [['< @"2026-01-02", null', "1"], ['> @"2026-01-01"', "2"]],
            {"policy": "UNIQUE"},
            [],
        ),
        (["x: string"], [['matches(?, "a")', "1"], ['"b"', "2"]], {}, [("not-analysed", 1)]),
        (["x: string"], [["-", "1"], ['matches(?, "a")', "2"]], {}, [("never-fires", 2)]),
        (["x: number"], [["null, [31..0]", "1"], ["-", "2"]], {}, [("idle-test", 1)]),
        (["x: number"], [["< 31,5", "1"], ["-", "2"]], {}, [("idle-test", 1)]),
        (
            ["x: date"],
            [["> 2026-10-10", "1"], ["-", "2"]],
            {},
            [("wrong-type", 1), ("never-fires", 1)],
        ),
        (["abs(x, 1)"], [["-", "1"]], {}, [("bad-call", None)]),
    ],
)
def test_a_mistake_in_a_table_is_found(tmp_path, inputs, rows, more, expected):
    assert of_table(tmp_path, inputs, rows, **more) == expected


def test_a_types_allowed_values_bound_the_gaps_and_the_cells(tmp_path):
    state = (
        '<itemDefinition name="State"><typeRef>string</typeRef><allowedValues><text>"on", '
        '"off"</text></allowedValues></itemDefinition>'
    )
    rows = [['"on"', "1"], ['"off"', "2"], ['"of"', "3"]]
    assert of_table(tmp_path, ["x: State"], rows, state) == [("not-allowed", 3)]


def test_mistakes_between_decisions_are_found(tmp_path):
    rule = table(
        ["x: number", "y"],
        [["> 0", "-", '"fine"'], ["-", "-", '"low"'], ["1", "-", '"odd"']],
        values='"fine", "low", "odd"',
    )
    top = table(["Rule"], [['"fien"', USE], ['"low"', USE], ["-", '"discard"']])
    elements = (
        input_data("x"),
        decision("Rule", rule),
        decision("Spare", "1"),
        decision("Top", top, ["Rule"]),
    )
    entry = '[tiers]\nusability = "Top"\n[[events]]\nid = "odd"\nrule = "Rule"\nresults = ["odd"]'
    assert found(write_pack(tmp_path, *elements, settings=entry)) == [
        ("undeclared-name", "Rule", None),
        ("missing-requirement", "Rule", None),
        ("never-fires", "Rule", 3),
        ("impossible-result", "Top", 1),
        ("never-fires", "Top", 1),
        ("not-monotone", "Top", 2),
        ("unused-decision", "Spare", None),
        ("unmatched-entry", "Rule", None),
    ]


def test_a_weighted_score_is_checked_for_monotony_too(tmp_path):
    rules = [decision(name, f"{name.lower()} = 1", type_ref="boolean") for name in "AB"]
    score = decision("Score", "(if A then 60 else 0) - (if B then 40 else 0)", "AB")
    top = decision("Top", table(["Score"], [["> 50", USE], ["-", '"cleanse"']]), ["Score"])
    (finding,) = lint(write_pack(tmp_path, *rules, score, top))
    assert (finding.code, finding.example) == (Code.NOT_MONOTONE, {"A": True, "B": True})


def test_a_pack_that_does_not_load_is_still_linted(tmp_path):
    pack = level_pack(tmp_path, low=0, settings='[[events]]\nid = "a"\nrule = "Levle"')
    status, output, _ = gate("lint", pack)
    assert (
        status == 2 and 'did you mean "Level"' in output and 'never-fires: "Level", row 2' in output
    )


NUMBERS = [None, *(Decimal(n) / 2 for n in range(-2, 12))]
DOMAINS = {"number": NUMBERS, "string": [None, "a", "b", "c", "z"], "boolean": [None, True, False]}


def random_cell(chance, kind):
    def test():
        low, high = sorted(chance.sample(range(5), 2))
        options = {
            "number": [
                f"{low}",
                f"< {low}",
                f">= {high}",
                f"!= {low}",
                f"[{low}..{high})",
                f"({low}..{high}]",
            ],
            "string": ['"a"', '"b"', '"c"'],
            "boolean": ["true", "false"],
        }[kind]
        return chance.choice([*options, "null"])

    tests = ", ".join(test() for _ in range(chance.choice((1, 1, 2))))
    return chance.choice([tests, tests, tests, "-", f"not({tests})"])


@pytest.mark.parametrize("seed", range(60))
def test_it_agrees_with_trying_every_input(tmp_path, seed):
    chance, policy = random.Random(seed), ("FIRST", "UNIQUE", "ANY")[seed % 3]
    kinds = {name: chance.choice(list(DOMAINS)) for name in "abc"[: chance.randint(1, 3)]}
    inputs = [f"{name}: {kind}" for name, kind in kinds.items()]
    cells = [
        [random_cell(chance, kind) for kind in kinds.values()] for _ in range(chance.randint(1, 9))
    ]
    results = [chance.choice("123") for _ in cells]
    numbered = table(inputs, [[*row, str(n)] for n, row in enumerate(cells, 1)], "RULE ORDER")
    model = load_model(
        write_model(tmp_path / "all.dmn", decision("Hits", numbered)), optimise=False
    )
    every = itertools.product(*(DOMAINS[kind] for kind in kinds.values()))
    hits = [model.decide("Hits", dict(zip(kinds, values, strict=True))) for values in every]
    rows = [[*row, result] for row, result in zip(cells, results, strict=True)]
    findings = lint(write_model(tmp_path / "m.dmn", decision("T", table(inputs, rows, policy))))

    def rows_with(*codes):
        return {each.row for each in findings if each.code in codes}

    assert bool(rows_with(Code.GAP)) == ([] in hits)
    fired = {row for each in hits for row in (each[:1] if policy == "FIRST" else each)}
    dead = rows_with(Code.NEVER_FIRES, *[Code.DUPLICATE] * (policy == "FIRST"))
    assert dead == set(range(1, len(rows) + 1)) - fired
    pairs = (
        {pair for each in hits for pair in itertools.combinations(each, 2)}
        if policy != "FIRST"
        else ()
    )
    assert rows_with(Code.CONFLICT) == {b for a, b in pairs if results[a - 1] != results[b - 1]}
    if policy == "UNIQUE":
        assert rows_with(Code.CONFLICT, Code.OVERLAP, Code.DUPLICATE) == {b for _, b in pairs}
    for each in findings:
        if each.code in (Code.GAP, Code.OVERLAP, Code.CONFLICT):
            matched = model.decide("Hits", each.example)
            assert matched == [] if each.code is Code.GAP else each.row in matched[1:]


@pytest.mark.parametrize("seed", range(30))
def test_monotony_agrees_with_trying_every_input(tmp_path, seed):
    chance, policy = random.Random(seed), ("FIRST", "FIRST", "UNIQUE")[seed % 3]
    passing = [["3", "3"], ["2", "2"], ["-", "1"]]
    rules = [decision(name, table([name.lower()], passing, values="3, 2, 1")) for name in "AB"]
    options, routes = ["-", "3", ">= 2", "2", "1", "<= 2"], ["use", "cleanse", "discard"]
    rows = [
        [*chance.choices(options, k=2), f'"{chance.choice(routes)}"']
        for _ in range(chance.randint(2, 4))
    ]
    pack = write_pack(
        tmp_path, *rules, decision("Top", table("AB", rows, policy, default='"discard"'), "AB")
    )
    model = load_model(pack / "model.dmn")
    given = {(a, b): model.decide("Top", {"a": a, "b": b}) for a in (1, 2, 3) for b in (1, 2, 3)}
    is_broken = any(
        given[better] and given[worse] and routes.index(given[better]) > routes.index(given[worse])
        for worse, better in itertools.combinations(given, 2)
        if worse[0] == better[0] or worse[1] == better[1]
    )
    assert any(each.code is Code.NOT_MONOTONE for each in lint(pack)) == is_broken
