"""Writes the reference pages that come from the code's own declarations. `make docs` runs it."""

import re
from pathlib import Path

import typer

from gate import cli
from gate.feel.causes import Cause
from gate.feel.functions import BUILTINS, MODULES
from gate.feel.values import Kind
from gate.insight.metrics import METRICS as MONITOR_METRICS
from gate.steward.lint import Code
from gate.stream import metrics

FOLDER = Path(__file__).parent
NEWEST_PYTHON = "3.15"
_PLAIN = str.maketrans({"[": "(", "]": ")", "<": "&lt;"})
NOTICE = "<!-- Made by `make docs`. Change the declarations in the code, not this page. -->"


def table(headings, rows):
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join(
        "| " + " | ".join(c.replace("|", "\\|") for c in line) + " |" for line in lines
    )


def form(name, signature):
    def parameter(each):
        kinds = " or ".join(kind for kind in Kind if kind in (each.kinds or set()) - {Kind.NULL})
        return each.name + "?" * each.optional + (f": {kinds}" if kinds else "")

    return f"`{name}({', '.join(map(parameter, signature.parameters))}{'…' * signature.variadic})`"


def function_rows(module):
    for name, function in BUILTINS.items():
        if function.signatures[0].body.__module__ != module.__name__:
            continue
        rows = []
        for signature in function.signatures:
            if signature.body.__doc__:
                example = "`{}` gives `{}`".format(*signature.example)
                rows.append([form(name, signature), signature.body.__doc__, example])
                rows[-1][0] += "" if function.standard else " †"
            else:
                rows[-1][0] += f"<br>{form(name, signature)}"
        yield from rows


def feel_page():
    sections = [
        f"## {module.__doc__}\n\n{table(['Function', 'Gives', 'Example'], function_rows(module))}"
        for module in MODULES
    ]
    causes = table(["Cause", "Meaning"], [[f"`{each.code}`", each.explanation] for each in Cause])
    return f"""# FEEL functions

{NOTICE}

The gate runs all of FEEL in DMN 1.5, with a few [departures](conformance.md) from the standard.
`?` marks an optional parameter, and † a function that is Camunda's and not the standard's. An
argument of the wrong kind gives null.
`now()` and `today()` give the [message's time](packs.md#what-rules-can-read). A pack also has
[history and look-ups](state.md).

{(chr(10) * 2).join(sections)}

## Why a result is null

{causes}
"""


def metrics_page():
    rows, of_monitor = (
        [[f"`{each.name}`", ", ".join(each.labels), each.help] for each in declared]
        for declared in (metrics.METRICS, MONITOR_METRICS)
    )
    rows.append([f"`{metrics.LATENCY}`", "", f"{metrics.LATENCY_HELP} A histogram."])
    return f"""# Metrics

{NOTICE}

`gate run` serves these at `/metrics`, for all of its workers together. Records are counted after
their commit. The counts start at zero with the process, and one that is killed can take its last
batches' counts with it; for exact totals, add up the [tallies](events.md#tallies).

`kind` is empty unless the pack [lists kinds](messages.md#kinds). No label holds a record's text.
A result that is not one of the rules' own counts as `off scale`,
and past 200 results of one decision the rest count as `other`.

{table(["Metric", "Labels", "Meaning"], rows)}

## The monitor

[`gate monitor`](console.md) serves these on port 9465. A `source` label is the value of the pack's
`source`, for at most 200 of each gate and those that a target names.

{table(["Metric", "Labels", "Meaning"], of_monitor)}
"""


def lint_page():
    rows = [[f"`{each.label}`", each.level, each.meaning] for each in Code]
    return f"""# Lint

{NOTICE}

```sh
gate lint rules/servers
```

It exits with 1 for an error or a warning, and with 2 if the pack does not load. `--json` prints a
list of `{{code, level, decision, row, message}}`, with rows counted from 1.

{table(["Code", "Level", "Meaning"], rows)}

## What it can see

- A cell of constants is analysed exactly: values, comparisons, ranges, `null` and `not(...)`, of
  any simple type. Text is open-ended unless its values are listed, and any field can be null.
- A column that reads another decision has just the results that it can give.
- Columns count as independent, unless their expressions are the same. So a gap or an overlap
  between two that are computed from one field may be one that no record reaches.
- A cell with a name or a call, such as `matches(?, "...")`, is beyond analysis. Its row may fill a
  gap, but is never said to overlap or hide another. `not-analysed` names the questions that stay
  open. Whether a row can fire is settled once an [example](bench.md#examples) fires it.
- Monotonicity goes by the [scales](packs.md#scales), and for the top decision by the routes. A
  formula over other decisions is run on up to 50,000 combinations of their results.
- Names are checked against the model's inputs. If it declares none, only a near miss of a required
  decision is reported.
- Imported knowledge models are left out. Lint their own file.
"""


def command_section(name, command):
    context = typer.Context(command)
    records = filter(None, (each.get_help_record(context) for each in command.params))
    rows = [[f"`{form}`", " ".join(text.translate(_PLAIN).split())] for form, text in records]
    usage = re.sub("[{}]", "", " ".join([name, *command.collect_usage_pieces(context)[1:]]))
    return f"## gate {usage}\n\n{command.help}\n\n{table(['Argument or option', 'Meaning'], rows)}"


def commands_page():
    commands = typer.main.get_command(cli.application(list(cli.COMMANDS))).commands
    sections = (chr(10) * 2).join(command_section(*each) for each in commands.items())
    return f"""# Commands

{NOTICE}

A command exits with 0 for success, 1 for findings or a failed run, and 2 for wrong usage or rules
that do not load. An option beats its variable.

## Installing

The gate runs on Python 3.11 to {NEWEST_PYTHON}. In its source folder:

```sh
pip install ".[registry]"
gate --version
gate --install-completion    # for the shell that you are in
```

| Extra | Adds |
|---|---|
| `registry` | [Avro, Protobuf and JSON Schema](messages.md#avro-protobuf-and-json-schema) |
| `postgres` | PostgreSQL as a [source](sources.md) |
| `msk` | [Amazon MSK's IAM](operations.md#security) |
| `faust`, `spark` | The [fronts](integrations.md) |

{sections}
"""


def pages():
    return {
        FOLDER / "commands.md": commands_page(),
        FOLDER / "feel.md": feel_page(),
        FOLDER / "metrics.md": metrics_page(),
        FOLDER / "lint.md": lint_page(),
    }


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
