from datetime import UTC, date, datetime
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gate import load_model
from gate.dmn.table import INDEX_FROM_ROWS
from gate.feel.causes import Cause
from gate.feel.comparison import identity
from tests.support import strategies
from tests.support.models import CAMUNDA, decision, input_data, table, write_model

ROWS = [["> 0", "2"], ["> 5", "1"], ["> 8", "2"]]
POLICIES = ["FIRST", "UNIQUE", "ANY", "PRIORITY", "COLLECT", "RULE ORDER", "OUTPUT ORDER"]


@pytest.fixture
def model_of(tmp_path):
    def build(*elements, extra="", **options):
        model = load_model(write_model(tmp_path / "model.dmn", *elements, extra=extra), **options)
        assert model.problems == []
        return model

    return build


@pytest.mark.parametrize(
    ("policy", "aggregation", "none", "one", "three"),
    [
        ("FIRST", None, None, 2, 2),
        ("UNIQUE", None, None, 2, None),
        ("ANY", None, None, 2, None),
        ("PRIORITY", None, None, 2, 1),
        ("RULE ORDER", None, [], [2], [2, 1, 2]),
        ("OUTPUT ORDER", None, [], [2], [1, 2, 2]),
        ("COLLECT", None, [], [2], [2, 1, 2]),
        ("COLLECT", "SUM", None, 2, 5),
        ("COLLECT", "MIN", None, 2, 1),
        ("COLLECT", "MAX", None, 2, 2),
        ("COLLECT", "COUNT", 0, 1, 2),
    ],
)
def test_hit_policies(model_of, policy, aggregation, none, one, three):
    model = model_of(
        decision("D", table(["x"], ROWS, policy, values="1, 2", aggregation=aggregation))
    )
    assert [model.decide("D", {"x": x}) for x in (0, 1, 9)] == [none, one, three]


@pytest.mark.parametrize("policy", ["UNIQUE", "ANY"])
def test_a_broken_policy_gives_null_with_a_cause(model_of, policy):
    model = model_of(decision("D", table(["x"], ROWS, policy)), decision("Above", "D + 1", ["D"]))
    assert model.causes({"x": 9}) == {"D": Cause.CONFLICT, "Above": Cause.CONFLICT}
    assert model.causes({"x": 0})["D"] is Cause.NO_MATCH


@pytest.mark.parametrize("policy", ["PRIORITY", "FIRST", "UNIQUE"])
def test_no_match_gives_the_default(model_of, policy):
    model = model_of(decision("D", table(["x"], ROWS, policy, values="1, 2", default="7")))
    assert model.decide("D", {"x": 0}) == 7


@pytest.mark.parametrize(
    ("type_ref", "field", "expected"),
    [
        ("number", " 12 ", 12),
        ("number", "1e2", 100),
        *[("number", text, None) for text in ("12 kg", "1,5", "NaN", "1_0", "٣", "", True)],
        ("boolean", "TRUE", True),
        ("boolean", "yes", None),
        ("date", "2026-01-31", date(2026, 1, 31)),
        ("date", "01/02/2026", None),
        ("date and time", "2026-01-31 11:00+0100", datetime(2026, 1, 31, 10, tzinfo=UTC)),
        ("string", 1.5, "1.5"),
        ("string", Decimal("1.50"), "1.50"),
        ("string", True, "true"),
        ("string", [1, 2], None),
    ],
)
def test_a_declared_input_takes_text_that_plainly_is_one(model_of, type_ref, field, expected):
    model = model_of(input_data("x", type_ref), decision("D", "x"))
    assert identity(model.decide("D", {"x": field})) == identity(expected)
    assert bool(model.causes({"x": field})) is (expected is None)


def test_text_that_is_no_number_stays_visible_to_a_string_column(model_of):
    logic = table(["x: number", "x: string"], [["null", '"n/a"', "1"], ["-", "-", "2"]])
    assert model_of(input_data("x", "number"), decision("D", logic)).decide("D", {"x": "n/a"}) == 1


def test_camunda_files_mean_what_they_mean_there(model_of):
    lower = table(
        ["x: integer"],
        [["cellInput > 1", '"5"', "true"], ["", "0", "false"]],
        outputs=["n: double", "big"],
    )
    upper = table(["n", "big"], [["y > n", "true", '"condition"'], ["-", "false", '"literal"']])
    elements = (
        decision("Lower", lower),
        decision("Middle", "1", ["Lower"]),
        decision("Upper", upper, ["Middle"]),
    )
    model = model_of(*elements, extra=CAMUNDA)
    assert model.evaluate({"x": "2", "y": 6}) == {
        "Lower": {"n": 5, "big": True},
        "Middle": 1,
        "Upper": "condition",
    }
    assert model.decide("Upper", {"x": 1, "y": 6}) == "literal"
    assert (
        model_of(*elements, extra=CAMUNDA, dialect="standard").decide("Upper", {"x": 2, "y": 6})
        is None
    )


def test_a_table_of_many_thousand_rows_finds_each(model_of):
    rows = [[f"[{n}..{n + 1})", f'"k{n % 7}"', str(n)] for n in range(9000)]
    model = model_of(decision("D", table(["x", "k"], rows, "UNIQUE")))
    for n in (0, 1, 8191, 8192, 8999):
        assert model.decide("D", {"x": n + 0.5, "k": f"k{n % 7}"}) == n
        assert model.decide("D", {"x": n, "k": "other"}) is None


@pytest.mark.parametrize(
    ("column", "cell", "n", "cause"),
    [("n: number", "> 0", "abc", "bad-value"), ("1 / n", "> 0", 0, "arithmetic")],
)
def test_a_null_output_keeps_the_cause_of_an_input_in_an_earlier_row(
    model_of, column, cell, n, cause
):
    rows = [['"x"', cell, '"p"'], ["-", "-", "null"]]
    model = model_of(decision("D", table(["k", column], rows)))
    assert model.causes({"k": "y", "n": n})["D"].code == cause


def agree(folder, logic, extra, samples):
    path = write_model(folder / "model.dmn", decision("D", logic), extra=extra)
    quick, plain = load_model(path), load_model(path, optimise=False)
    assert quick.problems == plain.problems == []
    for record in samples:
        assert identity(quick.decide("D", record)) == identity(plain.decide("D", record)), (
            quick.code
        )


@settings(max_examples=250)
@given(
    st.lists(st.tuples(strategies.cells, strategies.cells), min_size=1, max_size=4),
    st.sampled_from(["", ": number", ": string", ": boolean", ": date"]),
    st.sampled_from(POLICIES),
    st.sampled_from(["", CAMUNDA]),
    st.lists(strategies.records, min_size=8, max_size=8),
)
def test_the_optimiser_changes_no_table(tmp_path, cells, type_ref, policy, extra, samples):
    rows = [[*row, str(number % 3)] for number, row in enumerate(cells)]
    agree(tmp_path, table([f"a{type_ref}", "b"], rows, policy, values="2, 0, 1"), extra, samples)


@settings(max_examples=60)
@given(
    st.lists(strategies.literal_cells, min_size=12, max_size=12),
    st.sampled_from(["", ": number", ": date", ": date and time"]),
    st.sampled_from(["FIRST", "COLLECT"]),
    st.sampled_from(["", CAMUNDA]),
)
def test_the_index_changes_no_table(tmp_path, cells, type_ref, policy, extra):
    rows = [
        [cells[n % 12], cells[n * 5 % 11], "c" if n == 3 else str(n)]
        for n in range(INDEX_FROM_ROWS)
    ]
    values = [None, True, -1, 0, 0.5, 1, 1.5, 2, [1], *strategies.TEXTS]
    samples = [{"a": a, "b": b} for a in values for b in values[::2]]
    agree(tmp_path, table([f"a{type_ref}", "b"], rows, policy), extra, samples)
