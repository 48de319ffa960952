"""The `gate` command."""

import os
import sys

import typer

from gate.cli import check, demo, evaluate, explain, lint, profile, replay, run
from gate.errors import GateError

app = typer.Typer(
    help="A data-quality gate for Kafka, driven by DMN decision tables.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(demo.demo)
app.command()(run.run)
app.command()(replay.replay)
app.command()(profile.profile)
app.command()(profile.init)
app.command()(check.check)
app.command()(explain.explain)
app.command()(explain.diff)
app.command()(lint.test)
app.command()(lint.lint)
app.command("eval")(evaluate.evaluate)
app.command()(evaluate.code)


def main() -> None:
    try:
        app(prog_name="gate")
    except GateError as error:
        print(f"gate: {error}", file=sys.stderr)
        sys.exit(error.exit_status)
    except BrokenPipeError:
        # As in `gate eval ... | head`. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
