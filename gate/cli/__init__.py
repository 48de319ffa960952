"""The `gate` command."""

import gc
import importlib
import os
import sys
from typing import Annotated

import typer

from gate.errors import GateError

COMMANDS = {
    "demo": ("demo.demo", "Watch the gate judge a simulated fleet of sensors."),
    "run": ("run.run", "Judge a topic's records, and route each to use, cleanse or discard."),
    "replay": ("replay.replay", "Judge held records again, and release what now passes."),
    "monitor": ("monitor.monitor", "Serve the console and the behaviour models."),
    "profile": ("profile.profile", "Show a source's fields, keys and regularities."),
    "init": ("profile.init", "Write a first pack, drawn from a sample of the data."),
    "check": ("check.check", "Judge a file, a query or a topic, and write nothing to Kafka."),
    "explain": ("explain.explain", "Say why one record gets its verdict."),
    "diff": ("explain.diff", "Show which records a change of rules would move, and why."),
    "test": ("lint.test", "Run the pack's examples, and list the rows that they miss."),
    "lint": ("lint.lint", "Find mistakes in the rules."),
    "eval": ("evaluate.evaluate", "Evaluate any DMN model on each record of a source."),
    "simulate": ("demo.simulate", "Send the demo's readings to a topic, in real time."),
    "code": ("evaluate.code", "Print the Python that a pack compiles to."),
    "schema": ("schema.schema", "Print the JSON Schema of the events, or of gate.toml."),
}
"""Each with its function in this package. Only the one that is called is imported."""


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        print(f"gate {version('gate')}")
        raise typer.Exit


def _common(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """A data-quality gate for Kafka, driven by DMN decision tables."""


def application(called: list[str]) -> typer.Typer:
    app = typer.Typer(
        callback=_common,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    for name, (place, summary) in COMMANDS.items():
        module, _, function = place.partition(".")
        command = (
            getattr(importlib.import_module(f"gate.cli.{module}"), function)
            if name in called
            else _common
        )
        app.command(name, short_help=summary)(command)
    return app


def main() -> None:
    gc.disable()  # Importing makes many objects and no garbage.
    is_completing = "_GATE_COMPLETE" in os.environ
    app = application(list(COMMANDS) if is_completing else sys.argv[1:3])
    gc.freeze()
    gc.enable()
    # A batch makes tens of thousands of short-lived objects, none of them in a cycle.
    gc.set_threshold(200_000)
    try:
        app(prog_name="gate")
    except GateError as error:
        print(f"gate: {error}", file=sys.stderr)
        sys.exit(error.exit_status)
    except BrokenPipeError:
        # As in `gate eval ... | head`. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
