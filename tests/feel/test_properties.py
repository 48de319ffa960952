import itertools

import pytest
from hypothesis import given, reject, settings
from hypothesis import strategies as st

from gate import RulesError, feel
from gate.feel.comparison import identity
from gate.feel.functions import BUILTINS
from gate.feel.limits import LIMIT_ERRORS, LimitError, reset_clock
from gate.feel.standalone import compile_text
from gate.feel.values import KINDS, to_json
from tests.support.strategies import EXTREMES, expressions, records

SAMPLES = [
    *EXTREMES,
    *feel.evaluate(
        """[null, true, 0, 2, -1.5, "", "a", "[1..2]", [], [1, 2], ["a", null], {a: 1}, [1..2], < 1,
        @"2026-01-31", @"10:00:00", @"2026-01-31T10:00:00Z",
        @"-999999999-01-01T00:00:00@Asia/Tokyo",
        @"P1D", @"P1M", function(a, b) a]"""
    ),
]


def outcome(compiled, record):
    reset_clock()
    try:
        return identity(compiled(record, None))
    except LIMIT_ERRORS:
        return LimitError


@settings(max_examples=1500)
@given(expressions, st.lists(records, min_size=4, max_size=4))
def test_the_optimiser_changes_no_value_and_no_record_raises(expression, samples):
    try:
        quick, plain = (
            compile_text(expression, as_tests=False, optimise=on) for on in (True, False)
        )
    except RulesError as error:
        assert "pattern" in str(error) or "flags" in str(error)
        reject()
    for record in samples:
        expected = outcome(plain, record)
        # The optimiser may skip an operand that would reach a limit.
        assert expected is LimitError or outcome(quick, record) == expected


@pytest.mark.parametrize("name", BUILTINS)
def test_a_built_in_takes_any_arguments_and_gives_the_kind_that_it_declares(name):
    function = BUILTINS[name]
    declared = {kind for each in function.signatures for kind in each.returns or KINDS.values()}
    for count in (1, 2, 3):
        if any(each.takes(count) for each in function.signatures):
            for arguments in itertools.product(SAMPLES, repeat=count):
                reset_clock()
                result = function(*arguments)
                assert result is None or KINDS[type(result)] in declared
                assert to_json(result)
