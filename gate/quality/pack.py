"""A rule pack: `gate.toml` and its models, compiled and checked."""

import contextlib
import hashlib
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from gate.dmn import reader
from gate.dmn.graph import Graph
from gate.dmn.steps import closure
from gate.dmn.table import located
from gate.dmn.tracing import Tracer
from gate.errors import RulesError, hint
from gate.feel.functions.registry import Builtin
from gate.feel.values import to_text
from gate.quality import registry
from gate.quality.intake import Choice, Intake
from gate.quality.paths import MESSAGE, paths_read
from gate.quality.rulebook import Origin, Rulebook
from gate.quality.scores import check_scores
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

    @property
    def takes_arrays(self) -> bool:
        """Whether a value may itself be a list of readings."""
        reading = (number for number, kind in enumerate(self.kinds) if kind.settings.readings)
        return any((0,) in self.intake.origins(number, (0,)) for number in reading)

    def warnings(self) -> list[str]:
        names = (step.name for book in self.books for step in book.hierarchy.unscaled_tables())
        return [
            f'The table "{name}" has no scale, so it is no value rule and finds no defects. '
            "List its output values, best first."
            for name in dict.fromkeys(names)
        ]


@dataclass(frozen=True)
class Draft:
    """A pack whose models are compiled, and not yet checked against each other or its settings."""

    path: Path
    place: str
    """How a message refers to its settings."""
    settings: Settings
    files: list[Path]
    tables: dict[str, ReferenceTable]
    intake: Intake
    kinds: dict[KindSettings, tuple[Graph, Needs] | None]


def draft_pack(
    path: Path,
    functions: Mapping[str, Builtin],
    optimise: bool = True,
    tracer: Tracer | None = None,
) -> Draft:
    settings, files, place = _settings_of(path)
    folder = files[0].parent if files else path.parent
    with located(place):
        kinds = kinds_of(settings)
        tables = _tables(settings, folder, functions, files)
        models = {kind: _inside(folder, kind.model, "model") for kind in kinds if kind.model}
        forms = lookup_forms(tables)
        intake = Intake(list(map(_choice, kinds)), functions, forms, optimise)
    compiled: dict[KindSettings, tuple[Graph, Needs] | None] = dict.fromkeys(kinds)
    for kind, model in models.items():
        needs = Needs(kind.key, "" if kind.model == settings.model else kind.model or "")
        read = reader.read(model, kind.dialect)
        graph = Graph(read, functions, optimise, needs.forms | forms, {MESSAGE}, tracer)
        compiled[kind] = graph, needs
        files += [file.path for file in read if file.path not in files]
    return Draft(path, place, settings, files, tables, intake, compiled)


def assemble(draft: Draft) -> Pack:
    settings, files, compiled = (
        draft.settings,
        draft.files,
        list(filter(None, draft.kinds.values())),
    )
    if problems := [str(problem) for graph, _ in compiled for problem in graph.problems]:
        raise RulesError("\n".join(dict.fromkeys(problems)))
    contents = {str(file.relative_to(files[0].parent)): file.read_bytes() for file in files}
    version = digest(contents.values())
    own_name = files[0].parent.resolve().name if files[0].suffix == ".toml" else draft.path.stem
    with located(draft.place):
        kinds = [_judged(kind, each, version) for kind, each in draft.kinds.items()]
        with located("[silence]"):
            silence = SilenceRule(settings.silence, draft.tables) if settings.silence else None
        pack = Pack(
            name=settings.name or own_name,
            version=version,
            settings=settings,
            files=files,
            contents=contents,
            kinds=kinds,
            intake=draft.intake,
            tables=draft.tables,
            layout=_layout(settings, [needs for _, needs in compiled], silence),
            silence=silence,
        )
        _check_abort(settings.abort, pack.defect_ids)
        _check_corrections(pack)
        check_scores(settings.scores, pack.defect_ids, _scales_as_text(pack))
        if len({target.name for target in settings.targets}) < len(settings.targets):
            raise RulesError("[[targets]]: two have one name; choose another")
    return pack


@contextlib.contextmanager
def unpacked(name: str, contents: Mapping[str, bytes]) -> Iterator[Path]:
    """A path to load a pack's `contents` from, in a passing folder of that name."""
    with tempfile.TemporaryDirectory() as scratch:
        for file, content in contents.items():
            (path := Path(scratch, name, file)).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        yield Path(scratch, name, next(iter(contents)))


def _scales_as_text(pack: Pack) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for hierarchy in (book.hierarchy for book in pack.books):
        for step in hierarchy.decisions:
            scale = hierarchy.scales.get(step)
            found.setdefault(step.name, []).extend(map(to_text, scale.members if scale else ()))
    return found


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
                tables[name].load(files[-1], settings.files)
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
        if kind.book is None:
            continue
        deciding = closure([*kind.book.hierarchy.decisions, *kind.book.placing])
        around = list(paths_read(filter(None, (s.logic for s in deciding)), names_are_fields=False))
        for event in kind.book.registry.correcting:
            place = (0,) * bool(kind.settings.readings) + tuple((event.field or "").split("."))
            origins = [
                [step for step in each if isinstance(step, str)]
                for each in pack.intake.origins(number, place)
            ]
            if not origins:
                raise RulesError(
                    f'[[events]] "{event.id}" correct: "{event.field}" is computed from the '
                    "message, so a correction has no place to be written; pick it with a path"
                )
            if any(all(map(str.__eq__, path, origin)) for path in around for origin in origins):
                raise RulesError(
                    f'[[events]] "{event.id}" correct: "{event.field}" is also read through '
                    f"{MESSAGE}, which a correction would leave behind; read it by its own name"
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
