"""`gate replay`"""

import json
import sys
from enum import StrEnum
from typing import Annotated

import typer

from gate.cli import connection, run
from gate.cli.logs import LogFormat, start_logging
from gate.cli.options import FunctionModules, PackPath, load_gate
from gate.errors import hint
from gate.stream.settings import INPUT, RunSettings, parse_time


class Held(StrEnum):
    CLEANSE = "cleanse"
    DISCARD = "discard"


def replay(
    pack: PackPath,
    topic: Annotated[
        str, run.setting("input", "The gate's input, or its cleanse or discard topic.", "TOPIC")
    ],
    route: Annotated[Held | None, typer.Option("--from", help="[default: cleanse]")] = None,
    since: Annotated[
        str | None, typer.Option(metavar="TIME", help="Only records from this time on.")
    ] = None,
    until: Annotated[
        str | None, typer.Option(metavar="TIME", help="Only records before this time.")
    ] = None,
    defect: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="Only records that had this defect.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Count, and write nothing.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the counts as JSON.")] = False,
    bootstrap: connection.Bootstrap = None,
    group: run.Group = None,
    prefix: run.Prefix = INPUT,
    use_topic: run.UseTopic = None,
    cleanse_topic: run.CleanseTopic = None,
    discard_topic: run.DiscardTopic = None,
    events_topic: run.EventsTopic = None,
    environment: run.Environment = "default",
    functions: FunctionModules = None,
    client_settings: connection.ClientSettings = None,
    client_config: connection.ClientConfig = None,
    tokens: connection.Tokens = None,
    registry_url: connection.RegistryUrl = None,
    registry_keys: connection.RegistryKeys = None,
) -> None:
    """Judge a cleanse or discard topic again, and release to use what now passes."""
    from rich.console import Console
    from rich.progress import Progress

    from gate.stream.replay import OUTCOMES, Replay, Selection

    stem, _, ending = topic.rpartition(".")
    if ending in tuple(Held):
        topic, route = stem, route or Held(ending)
    cluster = connection.cluster_from(bootstrap, client_settings, client_config, tokens)
    start_logging(LogFormat.TEXT, cluster.redact)
    names = run.output_names(use_topic, cleanse_topic, discard_topic, events_topic)
    selection = Selection(
        route or Held.CLEANSE,
        parse_time(since, "--since takes") if since else None,
        parse_time(until, "--until takes") if until else None,
        frozenset(defect or ()),
    )
    settings = RunSettings(cluster, (topic,), prefix, names, group, environment=environment)
    registry = connection.registry_from(registry_url, registry_keys, client_settings, client_config)
    gate = load_gate(pack, functions, registry.schemas, follows_topics=True)
    for unknown in selection.defects.difference(gate.pack.defect_ids):
        advice = hint(unknown, gate.pack.defect_ids)
        print(f'gate: the rules have no defect "{unknown}"{advice}', file=sys.stderr)
    job = Replay(settings, gate, selection, dry_run=dry_run)
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        bar = progress.add_task(job.topic, total=None)
        job.run(lambda done, total: progress.update(bar, completed=done, total=total))
    counts = {outcome: job.outcomes[outcome] for outcome in OUTCOMES}
    if as_json:
        print(json.dumps(counts))
    else:
        print(f"{job.topic}{', as a dry run that wrote nothing' * dry_run}:")
        print(*(f"{count:12,}  {outcome}" for outcome, count in counts.items()), sep="\n")
