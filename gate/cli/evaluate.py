"""`gate eval` and `gate code`"""

import sys
from pathlib import Path
from typing import Annotated

import typer

from gate.cli.options import FunctionModules, PackPath, functions_in, load_gate
from gate.dmn import load_model
from gate.errors import RulesError
from gate.feel.values import to_json
from gate.records.faults import Fault
from gate.records.json import decode_object
from gate.records.lines import read_lines


def evaluate(
    path: Annotated[Path, typer.Argument(metavar="MODEL.dmn")],
    file: Annotated[Path, typer.Argument(help="JSON Lines; - is standard input.")] = Path("-"),
    decision: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only this decision.")
    ] = None,
    why: Annotated[
        bool, typer.Option("--why", help="Say on standard error why results are null.")
    ] = False,
    functions: FunctionModules = None,
) -> None:
    """Evaluate a DMN model: for each JSON line in, one line with every decision's result."""
    model = load_model(path, functions=functions_in(functions))
    if model.problems:
        raise RulesError("\n".join(map(str, model.problems)))
    failed = False
    for number, line in read_lines(file):
        inputs = decode_object(line)
        results = None
        if isinstance(inputs, Fault):
            print(f"gate: {file}, line {number}: {inputs.explanation}", file=sys.stderr)
            failed = True
        else:
            results = (
                {decision: model.decide(decision, inputs)} if decision else model.evaluate(inputs)
            )
            for name, cause in model.causes(inputs).items() if why else ():
                print(f'line {number}: "{name}" is null: {cause.explanation}', file=sys.stderr)
        sys.stdout.buffer.write(to_json(results) + b"\n")
        if str(file) == "-":
            sys.stdout.flush()  # Whoever feeds us may wait for the answer.
    raise typer.Exit(int(failed))


def code(pack: PackPath, functions: FunctionModules = None) -> None:
    """Print the Python that a pack compiles to."""
    print(load_gate(pack, functions).code)
