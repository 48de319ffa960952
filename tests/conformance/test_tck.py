import pytest

from tests.conformance.tck import run_suite

CALLS_JAVA = "0076-feel-external-java-"


@pytest.mark.parametrize("optimise", [True, False])
def test_every_case_passes_but_those_that_call_java(shared, optimise):
    outcomes = list(run_suite(shared / "tck", optimise))
    misses = [each for each in outcomes if each.failure]
    assert [each for each in misses if not each.case.startswith(CALLS_JAVA)] == []
    assert (len(outcomes), len(misses)) == (3391, 18)
