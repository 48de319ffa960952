"""A rule pack: `gate.toml` and its models, compiled and checked."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from gate.dmn import reader
from gate.dmn.graph import Graph
from gate.dmn.table import located
from gate.errors import RulesError, hint
from gate.feel.functions.registry import Builtin
from gate.quality import registry
from gate.quality.intake import Choice, Intake
from gate.quality.paths import MESSAGE
from gate.quality.rulebook import Origin, Rulebook
from gate.quality.settings import Abort, KindSettings, Settings, kinds_of, read_settings
from gate.quality.silence import SilenceRule, duration_of
from gate.quality.state.forms import Needs
from gate.quality.state.memory import Layout
from gate.quality.tables import ReferenceTable, lookup_forms

SETTINGS_FILE = "gate.toml"


@dataclass(frozen=True)
class MessageKind:
    name: str | None
    """None in a pack that lists no kinds."""
    settings: KindSettings
    book: Rulebook | None
    """None if its messages go to use unjudged."""


@dataclass(frozen=True)
class Pack:
    name: str
    version: str
    """A digest of the pack's files."""
    settings: Settings
    files: list[Path]
    contents: dict[str, bytes]
    """The files as they were read, by their paths within the pack."""
    kinds: list[MessageKind]
    intake: Intake
    tables: dict[str, ReferenceTable]
    layout: Layout | None
    """None if the pack remembers nothing."""
    silence: SilenceRule | None

    @property
    def books(self) -> list[Rulebook]:
        return [kind.book for kind in self.kinds if kind.book]

    @property
    def defect_ids(self) -> list[str]:
        own = (each for book in self.books for each in book.registry.ids)
        return list(dict.fromkeys([*own, *registry.OWN_IDS]))

    @property
    def is_flat(self) -> bool:
        """Whether the rules see each value as it is, and nothing else of it."""
        first = self.kinds[0]
        if first.name or first.settings.record or first.settings.readings:
            return False
        return not any(MESSAGE in step.fields for step in self.books[0].steps)

    def warnings(self) -> list[str]:
        return list(
            dict.fromkeys(each for book in self.books for each in book.hierarchy.warnings())
        )


def load_pack(path: Path, functions: Mapping[str, Builtin], optimise: bool = True) -> Pack:
    settings, files, place = _settings_of(path)
    folder = files[0].parent if files else path.parent
    with located(place):
        kinds = kinds_of(settings)
        tables = _tables(settings, folder, functions, files)
        models = [_inside(folder, k.model, "model") if k.model else None for k in kinds]
    forms = lookup_forms(tables)
    graphs: dict[KindSettings, tuple[Graph, Needs]] = {}
    for kind, model in zip(kinds, models, strict=True):
        if model:
            needs = Needs(kind.key, "" if kind.model == settings.model else kind.model or "")
            read = reader.read(model, kind.dialect)
            graph = Graph(read, functions, optimise, needs.forms | forms, {MESSAGE})
            if graph.problems:
                raise RulesError("\n".join(map(str, graph.problems)))
            graphs[kind] = graph, needs
            files += [file.path for file in read if file.path not in files]
    contents = {str(file.relative_to(files[0].parent)): file.read_bytes() for file in files}
    version = digest(contents.values())
    with located(place):
        judged = [_judged(kind, graphs.get(kind), version) for kind in kinds]
        with located("[silence]"):
            silence = SilenceRule(settings.silence, tables) if settings.silence else None
        pack = Pack(
            name=settings.name or (path.stem if path in models else folder.resolve().name),
            version=version,
            settings=settings,
            files=files,
            contents=contents,
            kinds=judged,
            intake=Intake(list(map(_choice, kinds)), functions, forms, optimise),
            tables=tables,
            layout=_layout(settings, [needs for _, needs in graphs.values()], silence),
            silence=silence,
        )
        _check_abort(settings.abort, pack.defect_ids)
        _check_corrections(pack)
    return pack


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
    return Settings(model=path.name), [], f"{path} ({advice})"


def _inside(folder: Path, name: str, setting: str) -> Path:
    if Path(name).is_absolute() or ".." in Path(name).parts:
        raise RulesError(f"{setting}: the file must be inside the pack's folder")
    return folder / name


def _tables(
    settings: Settings, folder: Path, functions: Mapping[str, Builtin], files: list[Path]
) -> dict[str, ReferenceTable]:
    tables = {}
    for name, declared in settings.tables.items():
        with located(f"[tables.{name}]"):
            intake = Intake([Choice("", part=declared.record)], functions, {})
            tables[name] = ReferenceTable(name, declared, intake)
            if declared.file:
                files.append(_inside(folder, declared.file, "file"))
                tables[name].load(files[-1])
    return tables


def _choice(kind: KindSettings) -> Choice:
    place = f'[[kinds]] "{kind.name}" ' if kind.name else ""
    setting = "readings" if kind.readings else "record"
    return Choice(place, kind.when, kind.readings or kind.record, setting)


def _judged(kind: KindSettings, compiled: tuple[Graph, Needs] | None, version: str) -> MessageKind:
    origin = Origin(version, kind.name or None, of_reading=bool(kind.readings))
    try:
        return MessageKind(origin.kind, kind, compiled and Rulebook(kind, *compiled, origin))
    except RulesError as error:
        raise RulesError(f'[[kinds]] "{kind.name}": {error}' if kind.name else str(error)) from None


def _layout(settings: Settings, needs: list[Needs], silence: SilenceRule | None) -> Layout | None:
    with located("[history] max_age"):
        max_age = duration_of(settings.history.max_age) // timedelta(milliseconds=1)
    if silence and silence.shortest() * 1000 >= max_age:
        raise RulesError("[silence] after: it must be shorter than [history] max_age")
    by_key = silence is not None or any(each.tracks for each in needs)
    if not by_key and not any(each.sightings for each in needs):
        return None
    return Layout(needs, settings.history.max_keys, max_age, by_key=by_key)


def _check_corrections(pack: Pack) -> None:
    for number, kind in enumerate(pack.kinds):
        for event in kind.book.registry.correcting if kind.book else ():
            place = (0,) * bool(kind.settings.readings) + tuple((event.field or "").split("."))
            if not pack.intake.origins(number, place):
                raise RulesError(
                    f'[[events]] "{event.id}" correct: "{event.field}" is computed from the '
                    "message, so a correction has no place to be written; pick it with a path"
                )


def _check_abort(abort: Abort, ids: list[str]) -> None:
    if abort != Abort() and not abort.on and abort.discard_share is None:
        raise RulesError("[abort]: say when to stop, with on = [...] or discard_share")
    for identifier in abort.on:
        if identifier not in ids:
            raise RulesError(
                f'[abort] on: no defect has the id "{identifier}"{hint(identifier, ids)}'
            )
    share = abort.discard_share
    if share is not None and not (share.is_finite() and 0 <= share < 1):
        raise RulesError("[abort] discard_share: give a share from 0 to below 1, such as 0.25")


def digest(contents: Iterable[bytes]) -> str:
    """The same on every system, whichever line ends its checkout has."""
    return hashlib.sha256(b"\0".join(contents).replace(b"\r\n", b"\n")).hexdigest()[:12]
