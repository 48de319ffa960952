"""`gate demo`"""

import math
import threading
import time
from typing import TYPE_CHECKING, Annotated

import typer

from gate.cli import connection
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
    from gate.stream.service import stop_on_signal

    length = math.inf if keep_running else seconds
    stop_on_signal(stopping := threading.Event())
    with Stage(Gate.load(fleet.PACK), fleet.readings(seed)) as stage:
        ending = "" if keep_running else ", until the feed ends; --keep-running keeps it"
        print(f"Console: {stage.console}/{ending}")
        print(f"Broker: {stage.broker.address}, for any Kafka client")
        print(f"Topics: {TOPIC} -> {', '.join(stage.outputs)}", flush=True)
        with Live(auto_refresh=False) as live:
            started = drawn = time.monotonic()
            while (elapsed := time.monotonic() - started) < length and not stopping.is_set():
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


def simulate(
    topic: Annotated[str, typer.Argument(help="It is made if it is missing.")],
    seconds: Annotated[float | None, typer.Option(min=0, help="[default: until stopped]")] = None,
    bootstrap: connection.Bootstrap = None,
    client_settings: connection.ClientSettings = None,
    client_config: connection.ClientConfig = None,
    tokens: connection.Tokens = None,
) -> None:
    """Send the readings of 100 simulated thermometers to a topic, each every ten seconds."""
    from gate.demo import devices
    from gate.stream.service import stop_on_signal

    cluster = connection.cluster_from(bootstrap, client_settings, client_config, tokens)
    stop_on_signal(stopping := threading.Event())
    if seconds is not None:
        timer = threading.Timer(seconds, stopping.set)
        timer.daemon = True
        timer.start()
    print(f"Sent {devices.simulate(cluster, topic, stopping):,} records.")


def _view(stage: "Stage", elapsed: float) -> "RenderableType":
    from rich.console import Group

    from gate.cli.tables import defects_table, routes_table

    counts = stage.worker.status.snapshot().counts
    totals, slowest = counts.overall(), counts.latency_within(0.99)
    latency = f"; 99% committed within {slowest * 1000:g} ms of being read" if slowest else ""
    pace = f"  {totals.records / max(elapsed, 0.001):,.0f} records a second{latency}"
    return Group(routes_table(totals), defects_table(totals, limit=8), pace)
