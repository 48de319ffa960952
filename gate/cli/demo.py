"""`gate demo`"""

import contextlib
import math
import time
from typing import TYPE_CHECKING, Annotated

import typer

from gate.quality import Gate

if TYPE_CHECKING:
    from rich.console import RenderableType

    from gate.demo.stage import Stage

_REDRAW_SECONDS = 0.25


def demo(
    seconds: Annotated[float, typer.Option(min=0, help="How long the feed runs.")] = 10,
    rate: Annotated[int, typer.Option(min=1, help="Records a second, at most.")] = 5000,
    keep_running: Annotated[
        bool, typer.Option("--keep-running", help="Go on until Ctrl-C.")
    ] = False,
    seed: Annotated[int, typer.Option(help="Picks the simulated records.")] = 1,
) -> None:
    """Watch the gate judge a simulated fleet of sensors, on an embedded broker."""
    from rich.live import Live

    from gate.demo import fleet
    from gate.demo.stage import TOPIC, Stage

    with Stage(Gate.load(fleet.PACK), fleet.readings(seed)) as stage:
        print(f"Broker: {stage.broker.address}, for any Kafka client")
        print(f"Topics: {TOPIC} -> {', '.join(stage.outputs)}", flush=True)
        with Live(auto_refresh=False) as live:
            started = drawn = time.monotonic()
            with contextlib.suppress(KeyboardInterrupt):
                while (elapsed := time.monotonic() - started) < (
                    math.inf if keep_running else seconds
                ):
                    stage.advance(int(elapsed * rate))
                    if time.monotonic() - drawn > _REDRAW_SECONDS:
                        drawn = time.monotonic()
                        live.update(_view(stage, elapsed), refresh=True)
            while (
                stage.worker.status.snapshot().counts.overall().records < stage.sent
                or stage.delivered < stage.sent
            ):
                stage.advance(stage.sent)
            live.update(_view(stage, time.monotonic() - started))
    print(f"\nSent {stage.sent:,} records. A subscriber got {stage.delivered:,} of them.")


def _view(stage: "Stage", elapsed: float) -> "RenderableType":
    from rich.console import Group

    from gate.cli.tables import defects_table, routes_table

    counts = stage.worker.status.snapshot().counts
    totals, slowest = counts.overall(), counts.latency_within(0.99)
    latency = f"; 99% committed within {slowest * 1000:g} ms of being read" if slowest else ""
    pace = f"  {totals.records / max(elapsed, 0.001):,.0f} records a second{latency}"
    return Group(routes_table(totals), defects_table(totals, limit=8), pace)
