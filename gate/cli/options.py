"""Arguments that several commands share."""

import functools
import importlib
import importlib.util
import inspect
from collections.abc import Callable, Sequence
from pathlib import Path
from types import ModuleType
from typing import Annotated

import typer

from gate.errors import UsageError
from gate.quality import Gate
from gate.records.wire import Schemas
from gate.stream.settings import parse_time

PackPath = Annotated[
    Path,
    typer.Argument(
        metavar="PACK", help="A folder with gate.toml, or a .dmn file.", envvar="GATE_PACK"
    ),
]
FunctionModules = Annotated[
    list[str] | None,
    typer.Option(
        "--functions",
        metavar="MODULE",
        envvar="GATE_FUNCTIONS",
        help="A Python module or file whose public functions the rules may call.",
    ),
]


def load_gate(
    pack: Path,
    modules: Sequence[str] | None,
    schemas: Callable[[], Schemas | None] | None = None,
    *,
    follows_topics: bool = False,
) -> Gate:
    return Gate.load(
        pack,
        functions=functions_in(modules),
        schemas=schemas() if schemas else None,
        follows_topics=follows_topics,
    )


def time_given(now: str | None) -> int | None:
    return parse_time(now, "--now takes") if now else None


def functions_in(modules: Sequence[str] | None) -> dict[str, Callable[..., object]]:
    """`is_valid_imei` can be called by that name, or as `is valid imei`."""
    found = {}
    for module in map(import_module, modules or ()):
        for name, member in vars(module).items():
            is_own = (
                inspect.isroutine(member) and getattr(member, "__module__", None) == module.__name__
            )
            if name in getattr(module, "__all__", [name] * (is_own and not name.startswith("_"))):
                found[name] = found[name.replace("_", " ")] = member
    return found


@functools.cache
def import_module(name: str) -> ModuleType:
    """Once in a process, so that a reload of the rules runs no changed code."""
    try:
        spec = (
            importlib.util.spec_from_file_location(Path(name).stem, name)
            if name.endswith(".py")
            else None
        )
        if spec is None or spec.loader is None:
            return importlib.import_module(name)
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
    except Exception as error:
        raise UsageError(f"cannot import {name}: {type(error).__name__}: {error}") from None
    return module
