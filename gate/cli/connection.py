"""The options that say how to reach Kafka."""

import functools
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

import typer

from gate.cli.options import import_module
from gate.errors import UsageError
from gate.records.wire import Schemas
from gate.stream.clients import Cluster, TokenProvider
from gate.stream.msk import MskTokens

_VARIABLE_PREFIX = "GATE_KAFKA_"
_FROM_KUBERNETES = re.compile(r"_SERVICE_(HOST|PORT)|_PORT($|_\d)")
"""What a Service called gate-kafka puts into every pod's environment."""
_REGISTRY_PREFIX = "schema.registry."
_DEFAULT_BOOTSTRAP = "127.0.0.1:9092"

Bootstrap = Annotated[
    str | None,
    typer.Option(
        envvar="GATE_BOOTSTRAP",
        metavar="HOST:PORT",
        help=f"The brokers.  [default: {_DEFAULT_BOOTSTRAP}]",
    ),
]
ClientSettings = Annotated[
    list[str] | None,
    typer.Option(
        "-X",
        metavar="SETTING=VALUE",
        envvar="GATE_X",
        help=f"A librdkafka setting. Also from variables, as in {_VARIABLE_PREFIX}SASL_PASSWORD.",
    ),
]
ClientConfig = Annotated[
    Path | None,
    typer.Option(
        envvar="GATE_CLIENT_CONFIG", metavar="FILE", help="A file of SETTING=VALUE lines."
    ),
]
Tokens = Annotated[
    str | None,
    typer.Option(
        "--token-provider",
        envvar="GATE_TOKEN_PROVIDER",
        metavar="MODULE:FUNCTION",
        help="Makes OAUTHBEARER tokens. For Amazon MSK's IAM, give msk:REGION.",
    ),
]
RegistryUrl = Annotated[
    str | None,
    typer.Option(
        "--schema-registry",
        envvar="GATE_SCHEMA_REGISTRY",
        metavar="URL",
        help="Read Avro, Protobuf and JSON Schema by this registry. "
        f"Its client settings start with {_REGISTRY_PREFIX}",
    ),
]
RegistryKeys = Annotated[
    bool | None,
    typer.Option(
        "--registry-keys/--plain-keys",
        envvar="GATE_REGISTRY_KEYS",
        help="Whether keys have schemas too.  [default: if there is a subject TOPIC-key]",
    ),
]


@dataclass(frozen=True)
class RegistryAccess:
    """Can be sent to a worker's process."""

    settings: tuple[tuple[str, str], ...] = field(repr=False)
    for_keys: bool | None

    @functools.cache  # noqa: B019  What was fetched outlives a reload of the rules.
    def schemas(self) -> Schemas | None:
        return Schemas(dict(self.settings), for_keys=self.for_keys) if self.settings else None


@dataclass(frozen=True)
class _NamedProvider:
    """Holds names, so that it can be sent to a worker's process."""

    module: str
    function: str

    def find(self) -> TokenProvider:
        found: TokenProvider | None = getattr(import_module(self.module), self.function, None)
        if found is None:
            raise UsageError(f'{self.module} has no function "{self.function}"')
        return found

    def __call__(self, config: str) -> tuple[str, float]:
        return self.find()(config)


def registry_from(
    url: str | None, for_keys: bool | None, pairs: list[str] | None, file: Path | None
) -> RegistryAccess:
    settings = {
        key.removeprefix(_REGISTRY_PREFIX): value
        for key, value in _settings(pairs, file).items()
        if _is_for_registry(key)
    }
    settings |= {"url": url} if url else {}
    if (settings or for_keys) and "url" not in settings:
        raise UsageError("there are settings for a schema registry, but no --schema-registry URL")
    return RegistryAccess(tuple(settings.items()), for_keys)


def _is_for_registry(setting: str) -> bool:
    """Confluent's own client files give the credentials without the prefix."""
    return setting.startswith((_REGISTRY_PREFIX, "basic.auth.", "bearer.auth."))


def _settings(pairs: list[str] | None, file: Path | None) -> dict[str, str]:
    """The command line beats the environment, which beats the file."""
    settings = _read(file) if file else {}
    for variable, value in os.environ.items():
        if variable.startswith(_VARIABLE_PREFIX) and not _FROM_KUBERNETES.search(variable):
            settings[variable.removeprefix(_VARIABLE_PREFIX).lower().replace("_", ".")] = value
    settings.pop("basic.auth.credentials.source", None)  # Only Java's client needs telling.
    numbered = ((f"-X number {number}", pair) for number, pair in enumerate(pairs or (), 1))
    return settings | _parsed(numbered)


def cluster_from(
    bootstrap: str | None, pairs: list[str] | None, file: Path | None, tokens: str | None
) -> Cluster:
    if bootstrap == "":
        raise UsageError("--bootstrap cannot be empty")
    settings = {k: v for k, v in _settings(pairs, file).items() if not _is_for_registry(k)}
    provider = _provider(tokens) if tokens else None
    if provider:
        settings = {"security.protocol": "SASL_SSL", "sasl.mechanism": "OAUTHBEARER"} | settings
    in_settings = settings.pop("bootstrap.servers", _DEFAULT_BOOTSTRAP)
    return Cluster(bootstrap or in_settings, settings, provider)


def _provider(text: str) -> TokenProvider:
    module, _, name = text.rpartition(":")
    if not module or not name:
        raise UsageError("--token-provider takes MODULE:FUNCTION, or msk:REGION")
    if module == "msk":
        return MskTokens(name)
    provider = _NamedProvider(module, name)
    provider.find()
    return provider


def _read(file: Path) -> dict[str, str]:
    try:
        lines = enumerate(map(str.strip, file.read_text("utf-8-sig").splitlines()), 1)
    except (OSError, UnicodeDecodeError) as error:
        raise UsageError(f"{file}: {getattr(error, 'strerror', 'not UTF-8 text')}") from None
    return _parsed(
        (f"{file}, line {number}", line) for number, line in lines if line[:1] not in "#!"
    )


def _parsed(pairs: Iterable[tuple[str, str]]) -> dict[str, str]:
    settings = {}
    for place, pair in pairs:
        name, equals, value = pair.partition("=")
        if not equals or not re.fullmatch(r"[\w.]+", name.strip()):
            # Its text is not shown, since it may be a password.
            raise UsageError(f"{place}: a client setting is written SETTING=VALUE")
        settings[name.strip()] = value.strip()
    return settings
