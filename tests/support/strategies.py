"""Generated JSON values, FEEL expressions and cells."""

from decimal import Decimal

from hypothesis import strategies as st

from gate.feel.functions import BUILTINS

FIELDS = ("a", "b", "c")
TEXTS = [
    "",
    " ",
    "a",
    "b",
    "1",
    "1.0",
    "true",
    "(",
    "2026-01-31",
    "10:00:00",
    "2026-01-31T10:00:00Z",
    "P1D",
    "P1M",
]
EXTREMES = [
    10**40,
    -(10**4000),
    Decimal("1e999999999"),
    Decimal("1e-999999999"),
    Decimal("-0.0"),
    Decimal("0e999999999"),
]

scalars = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(-2, 3),
    st.sampled_from([Decimal("1.0"), Decimal("0.5"), Decimal("-1.5"), *EXTREMES]),
    st.sampled_from(TEXTS),
    st.text(max_size=4),
)
json_values = st.recursive(
    scalars,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(FIELDS), inner),
    max_leaves=4,
)
records = st.dictionaries(st.sampled_from(FIELDS), json_values)

numbers = st.sampled_from(["0", "1", "2", "-1", "0.5", "1.0"])
temporals = st.sampled_from(
    [
        *(f'@"{text}"' for text in TEXTS[-5:]),
        '@"-999999999-01-01T00:00:00+14:00"',
        '@"9999-12-31T23:00:00@Asia/Tokyo"',
        '@"P999999999D"',
    ]
)
literals = (
    numbers
    | temporals
    | st.sampled_from(["null", "true", "false", *(f'"{each}"' for each in TEXTS)])
)
comparisons = st.sampled_from(["=", "!=", "<", "<=", ">", ">="])


def filled(template, *parts):
    return st.builds(template.format, *parts)


def tests_of(operand):
    interval = filled("{}{}..{}{}", st.sampled_from("[("), operand, operand, st.sampled_from("])"))
    return operand | interval | filled("{} {}", comparisons, operand)


def _calls(inner):
    def call(name):
        counts = [
            n for n in range(1, 5) if any(each.takes(n) for each in BUILTINS[name].signatures)
        ]
        arguments = st.lists(inner, min_size=min(counts), max_size=max(counts))
        return arguments.map(lambda each: f"{name}({', '.join(each)})")

    return st.sampled_from(sorted(BUILTINS)).flatmap(call)


def _compound(inner):
    return st.one_of(
        filled(
            "({} {} {})", inner, st.sampled_from(["+", "-", "*", "/", "**", "and", "or"]), inner
        ),
        filled("({} {} {})", inner, comparisons, inner),
        filled("(if {} {} {} then {} else {})", inner, comparisons, inner, inner, inner),
        filled("(if {} then {} else {})", inner, inner, inner),
        filled("({} in ({}, {}))", inner, tests_of(inner), tests_of(inner)),
        filled("(if {} in ({}) then 1 else 2)", inner, tests_of(inner)),
        filled("({} between {} and {})", inner, inner, inner),
        filled("(-{})", inner),
        filled("(if number({}) {} number({}) then 1 else 2)", inner, comparisons, inner),
        filled("(if string({}) in (string({})) then 1 else 2)", inner, inner),
        filled("{{f: function(a: number, b) {}, r: f({}, {})}}.r", inner, inner, inner),
        filled("[{}, {}]", inner, inner),
        filled("({})[{}]", inner, inner),
        filled("({}).{}", inner, st.sampled_from(["a", "year", "days", "time offset", "start"])),
        filled("{{a: {}, b: {}}}.b", inner, inner),
        filled("(for a in {} return {})", inner, inner),
        filled("(some b in {}..{} satisfies {})", inner, inner, inner),
        _calls(inner),
        _calls(inner),
    )


expressions = st.recursive(st.sampled_from(FIELDS) | literals, _compound, max_leaves=6)


def cells_of(test):
    several = st.lists(test, min_size=1, max_size=3).map(", ".join)
    return st.one_of(st.just("-"), several, several, filled("not({})", several))


cells = cells_of(
    tests_of(numbers)
    | tests_of(literals)
    | tests_of(st.sampled_from(FIELDS))
    | filled("? {} {}", comparisons, literals)
    | filled("a {} {}", comparisons, literals)
)
literal_cells = cells_of(tests_of(numbers) | tests_of(literals))
