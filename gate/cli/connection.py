"""The options that say how to reach Kafka."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer

from gate.cli.options import import_module
from gate.errors import UsageError
from gate.stream.clients import Cluster, TokenProvider
from gate.stream.msk import MskTokens

_VARIABLE_PREFIX = "GATE_KAFKA_"
_FROM_KUBERNETES = re.compile(r"_SERVICE_(HOST|PORT)|_PORT($|_\d)")
"""What a Service called gate-kafka puts into every pod's environment."""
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


def cluster_from(
    bootstrap: str | None, pairs: list[str] | None, file: Path | None, tokens: str | None
) -> Cluster:
    """The command line beats the environment, which beats the file."""
    if bootstrap == "":
        raise UsageError("--bootstrap cannot be empty")
    settings = _read(file) if file else {}
    for variable, value in os.environ.items():
        if variable.startswith(_VARIABLE_PREFIX) and not _FROM_KUBERNETES.search(variable):
            settings[variable.removeprefix(_VARIABLE_PREFIX).lower().replace("_", ".")] = value
    settings |= _parsed((f"-X number {number}", pair) for number, pair in enumerate(pairs or (), 1))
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
