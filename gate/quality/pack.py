"""A rule pack: `gate.toml` and its model, compiled and checked."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from gate.dmn import reader
from gate.dmn.graph import Graph
from gate.dmn.steps import Step
from gate.dmn.table import located
from gate.errors import RulesError, hint
from gate.feel.functions.registry import Builtin
from gate.quality.hierarchy import Hierarchy, arrange
from gate.quality.registry import Registry
from gate.quality.routing import Routing
from gate.quality.settings import Abort, Settings, read_settings

SETTINGS_FILE = "gate.toml"


@dataclass(frozen=True)
class Pack:
    name: str
    version: str
    """A digest of the pack's files."""
    files: list[Path]
    graph: Graph
    hierarchy: Hierarchy
    routing: Routing
    registry: Registry
    key: Step | None
    source: Step | None
    included: dict[str, Step]
    abort: Abort


def load_pack(path: Path, functions: Mapping[str, Builtin], optimise: bool = True) -> Pack:
    settings_path = path / SETTINGS_FILE if path.is_dir() else path
    if not path.exists():
        raise RulesError(
            f"{path}: there is no such pack; give a folder with {SETTINGS_FILE}, or a .dmn file"
        )
    if settings_path.suffix == ".toml":
        settings, files = read_settings(settings_path), [settings_path]
        place, name = str(settings_path), settings.name or settings_path.resolve().parent.name
        if Path(settings.model).is_absolute() or ".." in Path(settings.model).parts:
            raise RulesError(f"{place}: model: the file must be inside the pack's folder")
    else:
        settings, files = Settings(path.name), []
        place, name = (
            f'{path} (settings go in a {SETTINGS_FILE} beside it, after model = "{path.name}")',
            path.stem,
        )
    graph = Graph(
        reader.read(settings_path.parent / settings.model, settings.dialect), functions, optimise
    )
    if graph.problems:
        raise RulesError("\n".join(map(str, graph.problems)))
    files += [file.path for file in graph.files]

    def expression(setting: str, text: str) -> Step:
        with located(setting):
            return graph.expression(setting, text)

    with located(place):
        hierarchy = arrange(graph, settings)
        registry = Registry(settings.events, hierarchy)
        return Pack(
            name,
            digest(files),
            files,
            graph,
            hierarchy,
            Routing(settings.routes, hierarchy.usability),
            registry,
            expression("key", settings.key) if settings.key else None,
            expression("source", settings.source) if settings.source else None,
            {text: expression("include", text) for text in registry.included},
            _checked(settings.abort, registry),
        )


def _checked(abort: Abort, registry: Registry) -> Abort:
    for identifier in abort.on:
        if identifier not in registry.ids:
            raise RulesError(
                f'[abort] on: no defect has the id "{identifier}"{hint(identifier, registry.ids)}'
            )
    share = abort.discard_share
    if share is not None and not (share.is_finite() and 0 <= share < 1):
        raise RulesError("[abort] discard_share: give a share from 0 to below 1, such as 0.25")
    return abort


def digest(files: list[Path]) -> str:
    """The same on every system, whichever line ends its checkout has."""
    contents = (file.read_bytes().replace(b"\r\n", b"\n") for file in files)
    return hashlib.sha256(b"\0".join(contents)).hexdigest()[:12]
