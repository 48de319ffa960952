import json
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path

import pytest

import gate
from gate import feel
from gate.feel.comparison import equal
from gate.feel.functions import BUILTINS
from gate.feel.limits import LIMIT_ERRORS, reset_clock
from gate.feel.standalone import compile_text
from gate.feel.values import to_literal

LINES = (Path(__file__).parent / "expressions.txt").read_text("utf-8").splitlines()
CASES = [line.split(" ==> ") for line in LINES if line and not line.startswith("#")]
EXAMPLES = [signature.example for each in BUILTINS.values() for signature in each.signatures]


@pytest.mark.parametrize(("expression", "expected"), CASES)
def test_an_expression_has_its_value(expression, expected):
    assert to_literal(feel.evaluate(expression)) == expected
    reset_clock()
    try:
        unoptimised = compile_text(expression, as_tests=False, optimise=False)({}, None)
    except LIMIT_ERRORS:
        unoptimised = None
    assert to_literal(unoptimised) == expected


@pytest.mark.parametrize(("expression", "expected"), EXAMPLES)
def test_the_example_of_a_built_in_holds(expression, expected):
    assert feel.evaluate(expression) is not None
    assert equal(feel.evaluate(expression), feel.evaluate(expected))


@pytest.mark.parametrize(
    ("tests", "value", "expected"),
    [
        ("[1..5], null", 3, True),
        ("[1..5], null", None, True),
        ("[1..5], null", 6, False),
        ("[1..5]", "3", None),
        ('not("N/A", null)', "ES", True),
        ('not("N/A", null)', None, False),
        ('not("N/A")', None, True),
        ("not(< 5)", None, False),
        *[(test, None, False) for test in (">= 0", "< 0", "? >= 18", "[1..5]", "0", '""', "false")],
        *[("-", value, True) for value in (None, [], "x")],
        ("!= 5", None, True),
        ("1", True, None),
        ("true", 1, None),
        ("[1, 2]", 2, True),
        ("< limit", 4, True),
        ('starts with(?, "a"), "b"', "ax", True),
        ("0.3", 0.3, True),
    ],
)
def test_unary_tests(tests, value, expected):
    assert feel.test(tests, value, {"limit": 5}) is expected


def test_the_cases_that_other_engines_got_wrong(shared):
    for case in json.loads((shared / "cases.json").read_text()):
        if "tests" in case:
            assert feel.test(case["tests"], case["input"], {}) is case["matches"], case
        else:
            assert feel.evaluate(case["expression"], case["context"]) is case["expected"], case


def test_python_values_go_in_and_come_out():
    context = {"cost in EUR": 0.1, "day": date(2026, 1, 1), "pair": (1, float("nan"))}
    assert feel.evaluate("cost in EUR * 3", context) == Decimal("0.3")
    assert feel.evaluate('day + @"P1D"', context) == date(2026, 1, 2)
    assert feel.evaluate("pair", context) == [1, None]
    assert abs((feel.evaluate("now()") - datetime.now(UTC)).total_seconds()) < 60


def test_a_result_can_be_changed_without_changing_the_next():
    feel.evaluate("[1, 2]").append(3)
    assert feel.evaluate("[1, 2]") == [1, 2]


@pytest.mark.parametrize(
    ("expression", "problem"),
    [
        ("1 +", "ends too early"),
        ("a == 1", "`==` is no operator"),
        ("a <> 1", "`<>` is no operator"),
        ("'text'", "straight double quotes"),
        ('"open', "no closing quote"),
        ("uper case(a)", 'no function named "uper case"'),
        ("a instance of numbr", 'no type named "numbr"'),
        ('matches(a, "[a")', "without its ]"),
        ("1, 2", "square brackets"),
        ("-" * 5000 + "1", "nests more than 100"),
        ("[" * 5000 + "]" * 5000, "nests more than 100"),
    ],
    ids=lambda value: value[:20],
)
def test_a_mistake_is_named(expression, problem):
    with pytest.raises(gate.RulesError, match=problem):
        feel.evaluate(expression)


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        (" or ".join(f"x = {n}" for n in range(5000)), True),
        (" + ".join(["x"] * 5000), 5000 * 4999),
        ("".join(f"if x = {n} then {n} else " for n in range(5000)) + "null", 4999),
        (f"x in ({', '.join(map(str, range(5000)))})", True),
        ("(" * 5000 + "x" + ")" * 5000, 4999),
    ],
    ids=["or", "sum", "else if", "in", "parentheses"],
)
def test_long_chains_compile(expression, expected):
    assert feel.evaluate(expression, {"x": 4999}) == expected


def test_functions_that_call_each_other_twice_over_reach_a_limit():
    chain = ", ".join(f"f{n + 1}: function(x) f{n}(x) + f{n}(x)" for n in range(40))
    assert feel.evaluate(f"{{f0: function(x) x, {chain}}}.f40(y)", {"y": 1}) is None


def test_a_custom_function_gets_feel_values_and_cannot_break_the_evaluation():
    functions = {"half of": lambda number: float(number) / 2, "drain": lambda items: items.clear()}
    assert feel.evaluate("half of(number: 0.5)", functions=functions) == Decimal("0.25")
    assert feel.evaluate('half of("x")', functions=functions) is None
    assert feel.evaluate("[drain(xs), xs]", {"xs": [1]}, functions=functions) == [None, [1]]
    with pytest.raises(gate.UsageError, match="built-in"):
        feel.evaluate("1", functions={"count": len})
