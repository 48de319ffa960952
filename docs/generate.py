"""Writes the reference pages that come from the code's own declarations. `make docs` runs it."""

from pathlib import Path

from gate.feel.causes import Cause
from gate.feel.functions import BUILTINS, MODULES
from gate.feel.values import Kind
from gate.stream import metrics

FOLDER = Path(__file__).parent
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

The gate runs all of FEEL in DMN 1.5. [Models](models.md) says where it departs from the standard.
`?` marks an optional parameter, and † a function that is Camunda's and not the standard's. An
argument of the wrong kind gives null.
`now()` and `today()` give the [message's time](packs.md#what-rules-can-read). A pack also has
[history and look-ups](state.md).

{(chr(10) * 2).join(sections)}

## Why a result is null

{causes}
"""


def metrics_page():
    rows = [[f"`{each.name}`", ", ".join(each.labels), each.help] for each in metrics.METRICS]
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
"""


def pages():
    return {FOLDER / "feel.md": feel_page(), FOLDER / "metrics.md": metrics_page()}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
