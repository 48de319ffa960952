"""Runs the DMN conformance suite (github.com/dmn-tck/tck) through the gate's own compiler.

Usage: python -m tests.conformance.tck PATH_TO_A_CHECKOUT
"""

import sys
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from xml.etree import ElementTree

from gate.dmn import load_model
from gate.feel import iso8601
from gate.feel.comparison import equal
from gate.feel.values import to_literal

XSI = "{http://www.w3.org/2001/XMLSchema-instance}"
TOLERANCE = Decimal("1e-8")
PARSERS = {
    "string": str,
    "boolean": lambda text: text.strip() == "true",
    "date": iso8601.parse_date,
    "time": iso8601.parse_time,
    "dateTime": iso8601.parse_moment,
    "duration": iso8601.parse_duration,
    **dict.fromkeys(("decimal", "double", "integer", "int", "long"), Decimal),
}


@dataclass(frozen=True)
class Outcome:
    case: str
    failure: str | None


def run_suite(root, optimise=True):
    for path in sorted(Path(root).rglob("compliance-level-*/*/*-test-*.xml")):
        cases = ElementTree.parse(path).getroot()
        model = load_model(path.parent / cases.findtext("{*}modelName").strip(), optimise=optimise)
        for case in cases.iterfind("{*}testCase"):
            yield Outcome(f"{path.stem}/{case.get('id')}", failure_of(model, case))


def failure_of(model, case):
    inputs = {node.get("name"): value_of(node) for node in case.iterfind("{*}inputNode")}
    results = case.findall("{*}resultNode")
    for node in results:
        name = node.get("name")
        actual = model.decide(case.get("invocableName") or name, inputs)
        if case.get("invocableName") and len(results) > 1 and actual is not None:
            actual = actual.get(name)
        expected = value_of(node.find("{*}expected"))
        problems = [problem.message for problem in model.problems if problem.name == name]
        # A decision that we refuse gives null, which proves nothing unless an error is expected.
        if problems and (expected is not None or "external" in problems[0]):
            return problems[0]
        if not agree(actual, expected):
            return f"{name} gives {to_literal(actual)}, not {to_literal(expected)}"
    return None


def value_of(node):
    if node is None or node.get(f"{XSI}nil") == "true":
        return None
    if (items := node.find("{*}list")) is not None:
        return None if items.get(f"{XSI}nil") == "true" else [value_of(item) for item in items]
    if components := node.findall("{*}component"):
        return {component.get("name"): value_of(component) for component in components}
    value = node.find("{*}value")
    if value is None:
        return {}
    if value.get(f"{XSI}nil") == "true":
        return None
    return PARSERS[value.get(f"{XSI}type", "string").rpartition(":")[2]](value.text or "")


def agree(actual, expected):
    if isinstance(expected, list):
        same_length = isinstance(actual, list) and len(actual) == len(expected)
        return same_length and all(map(agree, actual, expected))
    if isinstance(expected, dict):
        same_keys = isinstance(actual, dict) and actual.keys() == expected.keys()
        return same_keys and all(agree(actual[key], expected[key]) for key in expected)
    if isinstance(expected, Decimal):
        return type(actual) in (int, Decimal) and abs(actual - expected) < TOLERANCE
    return equal(actual, expected) is True


if __name__ == "__main__":
    outcomes = list(run_suite(sys.argv[1]))
    failures = [outcome for outcome in outcomes if outcome.failure]
    for outcome in failures:
        print(f"{outcome.case}: {outcome.failure}")
    print(f"{len(outcomes) - len(failures)} of {len(outcomes)} cases pass")
