"""`gate monitor`"""

import logging
import os
import re
import time
from pathlib import Path
from typing import Annotated

import typer

from gate.cli import connection
from gate.cli.logs import LogFormat, start_logging
from gate.cli.run import MetricsHost, metrics_port_option, setting
from gate.errors import GateError, UsageError
from gate.insight.console.pages import Console
from gate.insight.console.records import Records
from gate.insight.console.server import DEFAULT_PORT, Access, serving_console
from gate.insight.metrics import MonitorCollector
from gate.insight.monitor import Limits, Monitor
from gate.insight.store import Store
from gate.stream import endpoint
from gate.stream.service import stop_on_signal
from gate.stream.status import STUCK_SECONDS

METRICS_PORT = 9465

log = logging.getLogger("gate")


def monitor(
    inputs: Annotated[
        list[str] | None,
        setting("input", "A gate's input, whose log is TOPIC.events. May be repeated.", "TOPIC"),
    ] = None,
    logs: Annotated[
        list[str] | None,
        setting("events-topic", "An event log by its own name. May be repeated.", "TOPIC"),
    ] = None,
    bootstrap: connection.Bootstrap = None,
    store: Annotated[
        Path, setting("store", "The folder for its copy of the events.", "DIR")
    ] = Path("gate-monitor"),
    retention: Annotated[str, setting("retention", "How long events are kept.", "7d|12h")] = "7d",
    max_defects: Annotated[
        int, setting("max-defects", "Defect events kept for each gate.", "N", min=1)
    ] = Limits.defects,
    host: Annotated[
        str, setting("console-host", "The address to serve the console on.", "HOST")
    ] = "127.0.0.1",
    port: Annotated[
        int | None,
        setting(
            "console-port", f"[default: {DEFAULT_PORT}, or any free]", "PORT", min=0, max=65535
        ),
    ] = None,
    names: Annotated[
        list[str] | None, setting("allow-host", "A name by which the console is reached.", "NAME")
    ] = None,
    metrics_port: Annotated[int | None, metrics_port_option(METRICS_PORT)] = None,
    metrics_host: MetricsHost = "127.0.0.1",
    log_format: Annotated[LogFormat, setting("log-format", "How log lines look.")] = LogFormat.TEXT,
    client_settings: connection.ClientSettings = None,
    client_config: connection.ClientConfig = None,
    tokens: connection.Tokens = None,
    registry_url: connection.RegistryUrl = None,
) -> None:
    """Read event logs, and serve the console and the behaviour models.

    Beyond loopback, the console needs a token in GATE_CONSOLE_TOKEN.
    """
    start_logging(log_format, str)
    try:
        named = (
            topic.strip().removesuffix(".events")
            for each in inputs or ()
            for topic in each.split(",")
        )
        topics = list(dict.fromkeys(logs or [f"{topic}.events" for topic in named]))
        if not topics or (inputs and logs):
            raise UsageError("name the gate's --input, or else its --events-topic")
        access = Access(host, port, os.environ.get("GATE_CONSOLE_TOKEN"), tuple(names or ()))
        limits = Limits(_milliseconds(retention), max_defects)
        cluster = connection.cluster_from(bootstrap, client_settings, client_config, tokens)
        schemas = connection.registry_from(
            registry_url, None, client_settings, client_config
        ).schemas()
        start_logging(log_format, cluster.redact)
        with Store(store) as events:
            job = Monitor(cluster, topics, events, limits)
            stop_on_signal(job.stopping)
            console = Console(events, Records(cluster, schemas), lambda: job.findings.behaviours)

            def is_well(must_be_ready: bool) -> bool:
                is_alive = time.monotonic() - job.findings.at < STUCK_SECONDS
                return is_alive and (job.findings.is_ready or not must_be_ready)

            with (
                endpoint.serving(
                    metrics_host, metrics_port, MonitorCollector(job), is_well, METRICS_PORT
                ),
                serving_console(access, console.answer) as url,
            ):
                log.info("Reading %s. The console is at %s/", ", ".join(topics), url)
                job.run()
    except GateError as error:
        log.error("%s", error)
        raise typer.Exit(error.exit_status) from None


def _milliseconds(retention: str) -> int:
    length = re.fullmatch(r"([1-9]\d{0,4})([dh])", retention)
    if length is None:
        raise UsageError("--retention takes days or hours, as in 7d or 12h")
    return int(length[1]) * 3_600_000 * (24 if length[2] == "d" else 1)
