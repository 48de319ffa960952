"""`gate run`"""

import functools
import logging
from typing import Annotated, Any

import typer

from gate.cli import connection
from gate.cli.logs import LogFormat, start_logging
from gate.cli.options import FunctionModules, PackPath, load_gate
from gate.errors import GateError, UsageError
from gate.stream.endpoint import DEFAULT_PORT
from gate.stream.settings import INPUT, Delivery, Outputs, RunSettings


def setting(name: str, help_: str, metavar: str | None = None, **more: Any) -> Any:
    """An option that can also come from its GATE_ variable."""
    variable = "GATE_" + name.upper().replace("-", "_")
    return typer.Option(f"--{name}", envvar=variable, help=help_, metavar=metavar, **more)


def metrics_port_option(default: int) -> Any:
    help_ = f"For metrics and health.  [default: {default}, or any free]"
    return setting("metrics-port", help_, "PORT", min=0, max=65535)


MetricsHost = Annotated[str, setting("metrics-host", "The address to serve metrics on.", "HOST")]
Prefix = Annotated[str, setting("prefix", "What the outputs' names start with.", "TEXT")]
UseTopic = Annotated[str | None, setting("use-topic", "[default: PREFIX.use]", "TOPIC")]
CleanseTopic = Annotated[str | None, setting("cleanse-topic", "[default: PREFIX.cleanse]", "TOPIC")]
DiscardTopic = Annotated[str | None, setting("discard-topic", "[default: PREFIX.discard]", "TOPIC")]
EventsTopic = Annotated[str | None, setting("events-topic", "[default: PREFIX.events]", "TOPIC")]
Group = Annotated[
    str | None, setting("group", "The consumer group.  [default: gate.PREFIX]", "NAME")
]
Environment = Annotated[str, setting("environment", "A name that every event carries.", "NAME")]


def output_names(*names: str | None) -> dict[str, str]:
    return {role: name for role, name in zip(Outputs._fields, names, strict=True) if name}


def run(
    pack: PackPath,
    inputs: Annotated[list[str], setting("input", "The topic to read. May be repeated.", "TOPIC")],
    bootstrap: connection.Bootstrap = None,
    group: Group = None,
    delivery: Annotated[Delivery, setting("delivery", "The guarantee.")] = Delivery.EXACTLY_ONCE,
    start: Annotated[
        str, setting("start", "Where a new group starts.", "beginning|end|TIME")
    ] = "beginning",
    workers: Annotated[int, setting("workers", "Processes that judge.", "N", min=1, max=256)] = 1,
    observe: Annotated[bool, setting("observe", "Write only events and metrics.")] = False,
    prefix: Prefix = INPUT,
    use_topic: UseTopic = None,
    cleanse_topic: CleanseTopic = None,
    discard_topic: DiscardTopic = None,
    events_topic: EventsTopic = None,
    environment: Environment = "default",
    metrics_port: Annotated[int | None, metrics_port_option(DEFAULT_PORT)] = None,
    metrics_host: MetricsHost = "127.0.0.1",
    log_format: Annotated[LogFormat, setting("log-format", "How log lines look.")] = LogFormat.TEXT,
    functions: FunctionModules = None,
    client_settings: connection.ClientSettings = None,
    client_config: connection.ClientConfig = None,
    tokens: connection.Tokens = None,
    registry_url: connection.RegistryUrl = None,
    registry_keys: connection.RegistryKeys = None,
) -> None:
    """Judge a topic's records, and route each to use, cleanse or discard."""
    from gate.stream.service import Service

    start_logging(log_format, str)
    try:
        if use_topic and not group and prefix == INPUT:
            raise UsageError(
                "--use-topic needs a --group, or two gates would share the default one"
            )
        cluster = connection.cluster_from(bootstrap, client_settings, client_config, tokens)
        settings = RunSettings(
            cluster,
            tuple(dict.fromkeys(topic.strip() for each in inputs for topic in each.split(","))),
            prefix=prefix,
            names=output_names(use_topic, cleanse_topic, discard_topic, events_topic),
            group=group,
            delivery=delivery,
            start=start,
            environment=environment,
            observe=observe,
        )
        logs = functools.partial(start_logging, log_format, cluster.redact)
        logs()
        registry = connection.registry_from(
            registry_url, registry_keys, client_settings, client_config
        )
        load = functools.partial(
            load_gate, modules=functions, schemas=registry.schemas, follows_topics=True
        )
        Service(settings, pack, load, logs, workers, metrics_host, metrics_port).run()
    except GateError as error:
        logging.getLogger("gate").error("%s", error)
        raise typer.Exit(error.exit_status) from None
