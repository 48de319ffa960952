"""`gate lint` and `gate test`"""

import json
from typing import Annotated

import typer

from gate.cli.options import FunctionModules, PackPath, functions_in
from gate.cli.sources import AsJson


def lint(pack: PackPath, as_json: AsJson = False, functions: FunctionModules = None) -> None:
    """Find mistakes in the rules. Exits with 1 for an error or a warning."""
    from gate.steward import lint as linter

    findings = linter.lint(pack, functions_in(functions))
    if as_json:
        print(json.dumps([finding.as_json() for finding in findings]))
    for finding in [] if as_json else findings:
        row = f", row {finding.row}" if finding.row else ""
        place = f'"{finding.decision}"{row}' if finding.decision else str(pack)
        print(f"{finding.code.level} {finding.code.label}: {place}: {finding.message}")
    if not as_json:
        print(f"{len(findings) or 'No'} finding{'s' * (len(findings) != 1)}.")
    if any(finding.code is linter.Code.DOES_NOT_LOAD for finding in findings):
        raise typer.Exit(2)
    raise typer.Exit(any(finding.code.level != "info" for finding in findings))


def test(
    pack: PackPath,
    every_row: Annotated[
        bool, typer.Option("--every-row", help="Fail if a row is not reached.")
    ] = False,
    as_json: AsJson = False,
    functions: FunctionModules = None,
) -> None:
    """Run the pack's examples, and list the rows that none of them reaches."""
    from gate.steward.trials import run_examples

    trial = run_examples(pack, functions_in(functions))
    unreached = [{"decision": name, "rows": rows} for name, rows in trial.unreached()]
    if as_json:
        print(
            json.dumps(
                {"examples": trial.examples, "failures": trial.failures, "unreached": unreached}
            )
        )
    else:
        for failure in trial.failures:
            print(f"Failed: {failure}")
        for name, rows in trial.unreached():
            print(f'Not reached: "{name}", row{"s" * (len(rows) > 1)} {", ".join(map(str, rows))}')
        reached, rows_in_all = sum(map(len, trial.reached.values())), sum(trial.sizes.values())
        outcome = (
            f"{len(trial.failures)} expectations fail" if trial.failures else "all as expected"
        )
        print(f"{trial.examples} examples, {outcome}. They reach {reached} of {rows_in_all} rows.")
    raise typer.Exit(bool(trial.failures or not trial.examples or (every_row and unreached)))
