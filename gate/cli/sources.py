"""The options that say where records come from, which every command for stewards shares."""

import contextlib
import dataclasses
import functools
import inspect
import sys
import typing
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from gate.cli import connection
from gate.errors import UsageError
from gate.quality.examples import ExampleSource
from gate.records.sources import FileSettings, FileSource, Source
from gate.records.sources.base import DateOrder, Format
from gate.records.wire import Schemas

SOURCE_HELP = "A file, - for standard input, kafka:TOPIC, or a database URL with --query."
SourceName = Annotated[str, typer.Argument(metavar="SOURCE", help=SOURCE_HELP)]
Now = Annotated[
    str | None,
    typer.Option(metavar="TIME", help="What now() gives.  [default: the record's, or the clock]"),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


@dataclass(frozen=True)
class SourceOptions:
    format: Annotated[Format | None, typer.Option(help="[default: by the file]")] = None
    encoding: Annotated[str | None, typer.Option(metavar="NAME", help="[default: utf-8]")] = None
    separator: Annotated[
        str | None, typer.Option(metavar="CHAR", help="Of a CSV file.  [default: by the file]")
    ] = None
    decimal: Annotated[
        Literal[".", ","] | None, typer.Option(help="Where a CSV file does not show it.")
    ] = None
    date_order: Annotated[
        DateOrder | None, typer.Option(help="Where a CSV file does not show it.")
    ] = None
    query: Annotated[str | None, typer.Option(metavar="SQL", help="For a database.")] = None
    bootstrap: connection.Bootstrap = None
    client_settings: connection.ClientSettings = None
    client_config: connection.ClientConfig = None
    tokens: connection.Tokens = None
    registry_url: connection.RegistryUrl = None
    registry_keys: connection.RegistryKeys = None

    @property
    def files(self) -> FileSettings:
        return FileSettings(
            self.format, self.encoding, self.separator, self.decimal, self.date_order
        )

    def schemas(self, name: str) -> Schemas | None:
        """Only a topic's values can be in a registry's format."""
        client = self.client_settings, self.client_config
        if not name.startswith("kafka:"):
            return None
        return connection.registry_from(self.registry_url, self.registry_keys, *client).schemas()

    def open(
        self, name: str, defaults: FileSettings | None = None, *, hashes: bool = False
    ) -> Source:
        if name.startswith("kafka:"):
            from gate.stream.topic_source import TopicSource

            address, _, topic = name.removeprefix("kafka:").removeprefix("//").rpartition("/")
            client = self.client_settings, self.client_config, self.tokens
            cluster = connection.cluster_from(address or self.bootstrap, *client)
            return TopicSource(cluster, topic, hashes=hashes)
        if "://" in name:
            from gate.records.sources.database import QuerySource

            if not self.query:
                raise UsageError('a database needs a query, as in --query "select * from readings"')
            return QuerySource(name, self.query, hashes=hashes)
        if name.endswith(".toml"):
            return ExampleSource(name)
        return FileSource(Path(name), self.files, defaults, hashes=hashes)


def with_source_options(command: Callable[..., None]) -> Callable[..., None]:
    """Typer has no groups of options, so this spreads them over the parameter `options`."""
    hints = typing.get_type_hints(SourceOptions, include_extras=True)

    @functools.wraps(command)
    def spread(**given: Any) -> None:
        command(options=SourceOptions(**{name: given.pop(name) for name in hints}), **given)

    own = [p for p in inspect.signature(command).parameters.values() if p.name != "options"]
    shared = [
        inspect.Parameter(
            each.name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=hints[each.name]
        )
        for each in dataclasses.fields(SourceOptions)
    ]
    spread.__signature__ = inspect.Signature([*own, *shared])  # type: ignore[attr-defined]
    spread.__annotations__ = {each.name: each.annotation for each in (*own, *shared)}
    return spread


@contextlib.contextmanager
def reading(*sources: Source) -> Iterator[None]:
    """Shows progress on a terminal, and afterwards what the sources have to say."""
    with contextlib.ExitStack() as stack:
        if sys.stderr.isatty():
            from rich.console import Console
            from rich.markup import escape
            from rich.progress import Progress

            progress = stack.enter_context(
                Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
            )
            for source in sources:
                bar = progress.add_task(escape(source.name), total=None)
                source.on_progress = functools.partial(_advance, progress, bar)
        yield
    for source in sources:
        warn(*source.notes)


def _advance(progress: Any, bar: object, done: int, total: int | None) -> None:
    progress.update(bar, completed=done, total=total)


def warn(*messages: str) -> None:
    for message in messages:
        print(f"gate: {message}", file=sys.stderr)
