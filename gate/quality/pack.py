"""A rule pack: `gate.toml` and its model, compiled and checked."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from gate.dmn import reader
from gate.dmn.graph import Graph
from gate.dmn.steps import Step, closure, fields_of
from gate.dmn.table import located
from gate.errors import RulesError, hint
from gate.feel.functions.registry import Builtin
from gate.quality.hierarchy import Hierarchy, arrange
from gate.quality.registry import Registry
from gate.quality.routing import Routing
from gate.quality.settings import Abort, Settings, read_settings
from gate.quality.silence import SilenceRule, duration_of
from gate.quality.state.forms import RECORD_TIME, Needs, remembers
from gate.quality.state.memory import Layout
from gate.quality.tables import ReferenceTable, lookup_forms

SETTINGS_FILE = "gate.toml"


@dataclass(frozen=True)
class Pack:
    name: str
    version: str
    """A digest of the pack's files."""
    files: list[Path]
    contents: dict[str, bytes]
    """The files as they were read, by their paths within the pack."""
    graph: Graph
    hierarchy: Hierarchy
    routing: Routing
    registry: Registry
    key: Step | None
    source: Step | None
    included: dict[str, Step]
    abort: Abort
    time: Step | None
    corrections: dict[str, Step]
    """By the id of the defect that each mends."""
    tables: dict[str, ReferenceTable]
    layout: Layout | None
    """None if the pack remembers nothing."""
    kept: list[Step]
    """What each record adds to the state."""
    remembering: list[Step]
    """The value rules, and the decisions above them, that read the state themselves."""
    silence: SilenceRule | None

    def unkeyed_sightings(self) -> list[str]:
        """The decisions that count a value which records of different keys can share."""
        if self.layout is None or self.key is None:
            return []
        key_fields = set(fields_of(closure([self.key])))
        steps = (each.step for each in self.layout.sightings)
        return [step.name for step in steps if not key_fields <= set(fields_of(closure([step])))]


def load_pack(path: Path, functions: Mapping[str, Builtin], optimise: bool = True) -> Pack:
    settings, files, place = _settings_of(path)
    folder = files[0].parent if files else path.parent
    tables, needs = {}, Needs(settings.key)
    with located(place):
        model = _inside(folder, settings.model, "model")
        for name, declared in settings.tables.items():
            with located(f"[tables.{name}]"):
                tables[name] = ReferenceTable(name, declared)
                if declared.file:
                    files.append(_inside(folder, declared.file, "file"))
                    tables[name].load(files[-1])
    graph = Graph(
        reader.read(model, settings.dialect),
        functions,
        optimise,
        needs.forms | lookup_forms(tables),
    )
    if graph.problems:
        raise RulesError("\n".join(map(str, graph.problems)))
    files += [file.path for file in graph.files]
    name = settings.name or (path.stem if path == model else folder.resolve().name)
    with located(place):
        return _assembled(name, files, settings, graph, tables, needs)


def _settings_of(path: Path) -> tuple[Settings, list[Path], str]:
    """Also their file, if they have one, and how a message refers to them."""
    if not path.exists():
        raise RulesError(
            f"{path}: there is no such pack; give a folder with {SETTINGS_FILE}, or a .dmn file"
        )
    file = path / SETTINGS_FILE if path.is_dir() else path
    if file.suffix == ".toml":
        return read_settings(file), [file], str(file)
    advice = f'settings go in a {SETTINGS_FILE} beside it, after model = "{path.name}"'
    return Settings(path.name), [], f"{path} ({advice})"


def _inside(folder: Path, name: str, setting: str) -> Path:
    if Path(name).is_absolute() or ".." in Path(name).parts:
        raise RulesError(f"{setting}: the file must be inside the pack's folder")
    return folder / name


def _assembled(
    name: str,
    files: list[Path],
    settings: Settings,
    graph: Graph,
    tables: dict[str, ReferenceTable],
    needs: Needs,
) -> Pack:
    def expression(setting: str, text: str) -> Step:
        with located(setting):
            step = graph.expression(setting, text)
            if setting in ("key", "time") and (remembers(step) or RECORD_TIME in step.fields):
                raise RulesError("it finds the record's history, so it cannot read that")
            return step

    hierarchy = arrange(graph, settings)
    registry = Registry(settings.events, hierarchy)
    key, time, source = (
        expression(setting, text) if (text := getattr(settings, setting)) else None
        for setting in ("key", "time", "source")
    )
    included = {text: expression("include", text) for text in registry.included}
    corrections = {
        e.id: expression(f'[[events]] "{e.id}" correct', e.correct or "")
        for e in registry.correcting
    }
    with located("[silence]"):
        silence = SilenceRule(settings.silence, tables) if settings.silence else None
    with located("[history] max_age"):
        max_age = duration_of(settings.history.max_age) // timedelta(milliseconds=1)
    if silence and silence.shortest() * 1000 >= max_age:
        raise RulesError("[silence] after: it must be shorter than [history] max_age")
    if needs.tracks or needs.sightings:
        _refuse_to_correct(registry, [step for step in (key, time) if step])
    by_key = bool(needs.tracks or silence)
    layout = (
        Layout(needs, settings.history.max_keys, max_age, by_key=by_key)
        if by_key or needs.sightings
        else None
    )
    contents = {str(file.relative_to(files[0].parent)): file.read_bytes() for file in files}
    rules = hierarchy.value_rules
    deciding = (step for step in hierarchy.decisions if step not in hierarchy.helpers)
    return Pack(
        name=name,
        version=digest(contents.values()),
        contents=contents,
        files=files,
        graph=graph,
        hierarchy=hierarchy,
        routing=Routing(settings.routes, hierarchy.usability),
        registry=registry,
        key=key,
        source=source,
        included=included,
        abort=_checked(settings.abort, registry),
        time=time,
        corrections=corrections,
        tables=tables,
        layout=layout,
        kept=[track.step for track in needs.tracks.values()]
        + [each.step for each in needs.sightings.values()],
        remembering=[
            step for step in deciding if remembers(step, given=() if step in rules else rules)
        ],
        silence=silence,
    )


def _refuse_to_correct(registry: Registry, placing: list[Step]) -> None:
    for event in registry.correcting:
        if event.field in fields_of(closure(placing)):
            raise RulesError(
                f'[[events]] "{event.id}" correct: the key or the time reads "{event.field}", and '
                "finds the history before any correction; tidy the value in that expression instead"
            )


def _checked(abort: Abort, registry: Registry) -> Abort:
    if abort != Abort() and not abort.on and abort.discard_share is None:
        raise RulesError("[abort]: say when to stop, with on = [...] or discard_share")
    for identifier in abort.on:
        if identifier not in registry.ids:
            raise RulesError(
                f'[abort] on: no defect has the id "{identifier}"{hint(identifier, registry.ids)}'
            )
    share = abort.discard_share
    if share is not None and not (share.is_finite() and 0 <= share < 1):
        raise RulesError("[abort] discard_share: give a share from 0 to below 1, such as 0.25")
    return abort


def digest(contents: Iterable[bytes]) -> str:
    """The same on every system, whichever line ends its checkout has."""
    return hashlib.sha256(b"\0".join(contents).replace(b"\r\n", b"\n")).hexdigest()[:12]
