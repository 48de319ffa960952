"""The shape of `gate.toml`."""

import re
import tomllib
from collections.abc import Mapping
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar, get_args

import msgspec

from gate.dmn.dialect import DialectName
from gate.errors import RulesError, hint
from gate.records.sources.base import DateOrder, FileSettings, Format

Route = Literal["use", "cleanse", "discard"]
Severity = Literal["info", "warning", "critical"]
Stage = Literal["completeness", "format", "range", "plausibility", "accuracy"]

ROUTES: tuple[Route, ...] = get_args(Route)
STAGES: tuple[Stage, ...] = get_args(Stage)

File = TypeVar("File")
Text = Annotated[str, msgspec.Meta(min_length=1)]


class _Table(msgspec.Struct, forbid_unknown_fields=True, frozen=True):
    pass


class Event(_Table, frozen=True):
    id: Text
    rule: str
    results: list[Any] | None = None
    field: str | None = None
    stage: Stage | None = None
    severity: Severity = "warning"
    owner: str | None = None
    notify: tuple[str, ...] = ()
    message: str | None = None
    include: tuple[str, ...] = ()
    correct: Text | None = None


class Tiers(_Table, frozen=True):
    value_rules: list[str] | None = None
    helpers: tuple[str, ...] = ()
    dimensions: list[str] | None = None
    assessment: str | None = None
    usability: str | None = None


class Routes(_Table, frozen=True):
    use: list[Any] | None = None
    cleanse: list[Any] | None = None
    discard: list[Any] | None = None


class Abort(_Table, frozen=True):
    on: tuple[str, ...] = ()
    discard_share: Decimal | None = None
    window: Annotated[int, msgspec.Meta(ge=1, le=1_000_000)] = 1000


class TableSettings(_Table, frozen=True):
    key: str | list[str]
    file: Text | None = None
    topic: Text | None = None
    record: Text | None = None
    columns: dict[str, str] = {}
    unique: bool = True


class History(_Table, frozen=True):
    max_age: str = "P30D"
    max_keys: Annotated[int, msgspec.Meta(ge=1)] = 1_000_000


class Silence(_Table, frozen=True):
    after: str
    table: str | None = None
    after_column: str | None = None
    expect: bool = False
    severity: Severity = "warning"
    notify: tuple[str, ...] = ()


class RuleSettings(_Table, frozen=True, kw_only=True, eq=False):
    """What a pack says once, or for each kind of message."""

    model: Text | None = None
    dialect: DialectName | None = None
    record: Text | None = None
    readings: Text | None = None
    max_readings: Annotated[int, msgspec.Meta(ge=1, le=100_000)] | None = None
    key: Text | None = None
    time: Text | None = None
    source: Text | None = None
    routes: Routes = Routes()
    tiers: Tiers = Tiers()
    scales: dict[str, list[Any]] = {}
    events: tuple[Event, ...] = ()


class KindSettings(RuleSettings, frozen=True, kw_only=True, eq=False):
    name: Annotated[str, msgspec.Meta(min_length=1, max_length=100)]
    when: Text | None = None
    judge: bool = True


class Settings(RuleSettings, frozen=True, kw_only=True, eq=False):
    name: Text | None = None
    kinds: tuple[KindSettings, ...] = ()
    replay: bool = True
    abort: Abort = Abort()
    history: History = History()
    silence: Silence | None = None
    tables: dict[str, TableSettings] = {}
    files: FileSettings = FileSettings()


_OF_THE_MODEL = ("model", "routes", "tiers", "scales", "events")


def kinds_of(settings: Settings) -> list[KindSettings]:
    """Each with what it takes from the top of the file. A pack that lists none has one, unnamed."""
    if settings.model is None and not settings.kinds:
        raise RulesError('add the setting model = "..."')
    kinds = [_completed(kind, settings) for kind in settings.kinds or [KindSettings(name="")]]
    for number, kind in enumerate(kinds):
        place = f'[[kinds]] "{kind.name}": ' if kind.name else ""
        if kind.name in (each.name for each in kinds[:number]):
            raise RulesError(f"{place}that name is taken; choose another")
        if kind.when is None and number + 1 < len(kinds):
            raise RulesError(f'{place}it takes every message; add when = "...", or put it last')
        if kind.judge and not kind.model:
            raise RulesError(f'{place}add model = "...", or judge = false to let it through')
        if kind.record and kind.readings:
            raise RulesError(f"{place}give record or readings, and not both")
    unused = [name for name in _OF_THE_MODEL if _is_set(settings, name)]
    if unused and all(own.model or not own.judge for own in settings.kinds) and settings.kinds:
        raise RulesError(f"{unused[0]}: no kind uses the top of the file; move it into its kind")
    return kinds


def _is_set(settings: RuleSettings, name: str) -> bool:
    return bool(getattr(settings, name) != getattr(RuleSettings(), name))


def _completed(kind: KindSettings, top: Settings) -> KindSettings:
    own = [name for name in RuleSettings.__struct_fields__ if _is_set(kind, name)]
    if not kind.judge:
        if own:
            raise RulesError(f'[[kinds]] "{kind.name}": it is not judged, so remove its {own[0]}')
        return kind
    own += _OF_THE_MODEL if kind.model else ()
    own += ("record", "readings") if kind.record or kind.readings else ()
    taken = {name: getattr(top, name) for name in RuleSettings.__struct_fields__ if name not in own}
    return msgspec.structs.replace(kind, **taken)


_TABLES: dict[str, type[msgspec.Struct]] = {
    "": Settings,
    "kinds": KindSettings,
    "events": Event,
    "tiers": Tiers,
    "routes": Routes,
    "abort": Abort,
    "history": History,
    "silence": Silence,
    "tables": TableSettings,
    "files": FileSettings,
}
_CHOICES = {
    "route": ROUTES,
    "severity": get_args(Severity),
    "stage": STAGES,
    "dialect": get_args(DialectName),
}
_CHOICES |= {
    "format": get_args(Format),
    "date_order": get_args(DateOrder),
    "decimal": ('"."', '","'),
}


def read_settings(path: Path) -> Settings:
    return read_toml(path, Settings, _TABLES)


def read_toml(path: Path, shape: type[File], tables: Mapping[str, type[msgspec.Struct]]) -> File:
    """`tables` gives the shape of each table by its name, to say what a mistake may have meant."""
    try:
        table = tomllib.loads(path.read_text("utf-8-sig"), parse_float=Decimal)
        return msgspec.convert(table, shape)
    except OSError as error:
        raise RulesError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise RulesError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except msgspec.ValidationError as error:
        raise RulesError(f"{path}: {_in_toml_terms(str(error), tables)}") from None
    except (ValueError, RecursionError) as error:
        raise RulesError(f"{path}: not valid TOML: {error}") from None


def _in_toml_terms(message: str, tables: Mapping[str, type[msgspec.Struct]]) -> str:
    problem, _, where = message.partition(" - at `$.")
    where = where.rstrip("`")
    table = re.split(r"[.\[]", re.sub(r"^kinds\[\d+\]\.", "", where))[0]
    last = where.rpartition(".")[2]
    if unknown := re.fullmatch(r"Object contains unknown field `(.*)`", problem):
        known = tables[table].__struct_fields__
        problem = f'there is no setting "{unknown[1]}"{hint(unknown[1], known)}'
    elif missing := re.fullmatch(r"Object missing required field `(.*)`", problem):
        problem = f'add the setting {missing[1]} = "..."'
    elif choice := re.fullmatch(r"Invalid enum value '(.*)'", problem):
        problem = f'"{choice[1]}" is not a {last}; use one of {", ".join(_CHOICES[last])}'
    else:
        for theirs, ours in (
            ("str", "text"),
            ("array", "list"),
            ("object", "table"),
            ("int", "whole number"),
        ):
            problem = re.sub(rf"\b{theirs}\b", ours, problem.replace(" | null", ""))
    where = re.sub(
        r"(events|kinds|examples)\[(\d+)\]\.?",
        lambda at: f"[[{at[1]}]] number {int(at[2]) + 1} ",
        where,
    )
    return f"{where.strip()}: {problem}" if where else problem
