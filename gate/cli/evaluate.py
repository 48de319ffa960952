"""`gate eval` and `gate code`"""

import sys
from pathlib import Path
from typing import Annotated

import typer

from gate.cli.options import FunctionModules, PackPath, functions_in, load_gate
from gate.cli.sources import SourceName, SourceOptions, warn, with_source_options
from gate.dmn import load_model
from gate.errors import RulesError
from gate.feel.values import to_json
from gate.records.faults import Fault
from gate.records.sources import Wanted
from gate.records.wire import Wire


@with_source_options
def evaluate(
    path: Annotated[Path, typer.Argument(metavar="MODEL.dmn")],
    name: SourceName = "-",
    decision: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only this decision.")
    ] = None,
    why: Annotated[
        bool, typer.Option("--why", help="Say on standard error why results are null.")
    ] = False,
    functions: FunctionModules = None,
    *,
    options: SourceOptions,
) -> None:
    """Evaluate a DMN model: for each record in, one JSON line with every decision's result."""
    model = load_model(path, functions=functions_in(functions))
    if model.problems:
        raise RulesError("\n".join(map(str, model.problems)))
    source, failed = options.open(name), False
    decode = Wire(None, options.schemas(name)).decode
    for chunk in source.chunks(Wanted()):
        lines = []
        for place, value in zip(chunk.places, chunk.values, strict=True):
            inputs, results = decode(value) if isinstance(value, bytes) else value, None
            if isinstance(inputs, dict):
                results = (
                    {decision: model.decide(decision, inputs)}
                    if decision
                    else model.evaluate(inputs)
                )
                for each, cause in model.causes(inputs).items() if why else ():
                    where = source.where(chunk.partition, place)
                    print(f'{where}: "{each}" is null: {cause.explanation}', file=sys.stderr)
            else:
                fault = inputs if isinstance(inputs, Fault) else Fault.NOT_AN_OBJECT
                warn(f"{source.name}, {source.where(chunk.partition, place)}: {fault.explanation}")
                failed = True
            lines.append(to_json(results) + b"\n")
        sys.stdout.buffer.write(b"".join(lines))
        sys.stdout.flush()  # Whoever feeds us may wait for the answer.
    warn(*source.notes)
    raise typer.Exit(int(failed))


def code(pack: PackPath, functions: FunctionModules = None) -> None:
    """Print the Python that a pack compiles to."""
    print(load_gate(pack, functions).code)
