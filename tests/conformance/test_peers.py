"""The same inputs give the same results as Camunda's and Drools' own engines."""

import json
import subprocess
from decimal import Decimal
from pathlib import Path

from gate import load_model
from gate.dmn import reader
from tests.conformance.inputs import Inputs
from tests.conformance.tck import agree
from tests.support.kafka import class_path

JACKSON = "com.fasterxml.jackson.core:jackson-databind:2.18.2"
ENGINES = {
    "Camunda": "org.camunda.bpm.dmn:camunda-engine-dmn:7.23.0",
    "Drools": "org.kie:kie-dmn-core:10.1.0",
}
DRAWS = 200

# Camunda lets a condition that comes to null match an input that is null, so that a missing clock
# speed is "well formed". Here such a cell does not match, and these files get no null inputs.
CONDITIONS_ON_NULL = ("dmn4dq", "dmn4dq-v7", "russellmcdonell__pyDMNrules__simulation")

NOT_FOR_CAMUNDA_7 = {
    "HBTGmbH__dmn-eval-js__test-collect-drg",  # JavaScript's `.length`
    "adamecr__Common.DMN.Engine__sfeel",  # Its inputs have labels and no expressions.
    "camunda-consulting__camunda-7-code-examples__orderDiscount",  # DMN 1.0
    "camunda__dmn-scala__holidays_output_order",  # OUTPUT ORDER
    "camunda__dmn-scala__adjustments_empty_output_name",  # An output without a name.
}


def models_saved_by(shared, *tools):
    rows = [line.split("\t") for line in (shared / "dmn-files/index.tsv").read_text().splitlines()]
    paths = [
        shared / "dmn-files" / row[0] for row in rows if any(f"[{tool}" in row[4] for tool in tools)
    ]
    return [path for path in paths if not load_model(path).problems]


def answers(engine, paths, nulls):
    """For each file and each of its generated inputs, our results and the engine's."""
    sources = {
        path: Inputs(path, 0 if path.stem in CONDITIONS_ON_NULL else nulls) for path in paths
    }
    cases = [(path, source.draw()) for path, source in sources.items() for _ in range(DRAWS)]
    requests = "".join(
        json.dumps({"file": str(path), "inputs": inputs}) + "\n" for path, inputs in cases
    )
    program = Path(__file__).parent / "peers" / f"{engine}.java"
    command = [
        "java",
        "-Dfile.encoding=UTF-8",
        "-cp",
        class_path(ENGINES[engine], JACKSON),
        program,
    ]
    lines = subprocess.run(
        command, input=requests, stdout=subprocess.PIPE, encoding="utf-8", check=True
    ).stdout
    models = {path: load_model(path) for path in paths}
    for (path, inputs), line in zip(cases, lines.splitlines(), strict=True):
        yield (
            path,
            inputs,
            models[path].evaluate(inputs),
            json.loads(line, parse_float=Decimal, parse_int=Decimal),
        )


def as_rows(result):
    """Camunda gives rows of named outputs, and leaves empty outputs out."""
    rows = result if isinstance(result, list) else [result]
    filled = (
        {k: v for k, v in row.items() if v is not None} if isinstance(row, dict) else row
        for row in rows
    )
    return [row for row in filled if row not in (None, {})]


def test_camunda_agrees(java, shared, servers):
    paths = [
        *models_saved_by(shared, "Camunda"),
        *(shared / "case-study").glob("*.dmn"),
        servers / "servers.dmn",
    ]
    paths = [path for path in paths if path.stem not in NOT_FOR_CAMUNDA_7]
    elements = {path: reader.read(path)[0].elements for path in paths}
    answered, differences = set(), {}
    for path, inputs, ours, theirs in answers("Camunda", paths, nulls=0.08):
        for key, rows in theirs.items():
            element = elements[path][key]
            own = as_rows(ours[element.name])
            if rows and len(element.xml.findall("decisionTable/output")) < 2:
                rows = [value for row in rows for value in row.values()]
            if rows:
                answered.add(path)
            if not agree(own, as_rows(rows)):
                differences.setdefault((path.name, element.name), (inputs, own, rows))
    assert differences == {}
    assert answered == set(paths)


def test_drools_agrees(java, shared, servers):
    paths = [*models_saved_by(shared, "KIE", "Trisotech"), servers / "servers.dmn"]
    answered, differences = set(), {}
    for path, inputs, ours, theirs in answers("Drools", paths, nulls=0.03):
        for name, result in theirs.items():
            if result is not None:
                answered.add(path)
            if not agree(ours[name], result):
                differences.setdefault((path.name, name), (inputs, ours[name], result))
    assert differences == {}
    assert answered == set(paths)
