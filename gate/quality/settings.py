"""The shape of `gate.toml`."""

import re
import tomllib
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

import msgspec

from gate.dmn.dialect import DialectName
from gate.errors import RulesError, hint

Route = Literal["use", "cleanse", "discard"]
Severity = Literal["info", "warning", "critical"]
Stage = Literal["completeness", "format", "range", "plausibility", "accuracy"]

ROUTES: tuple[Route, ...] = get_args(Route)
STAGES: tuple[Stage, ...] = get_args(Stage)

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


class Settings(_Table, frozen=True):
    model: Text
    name: Text | None = None
    dialect: DialectName | None = None
    key: Text | None = None
    time: Text | None = None
    source: Text | None = None
    routes: Routes = Routes()
    tiers: Tiers = Tiers()
    scales: dict[str, list[Any]] = {}
    events: tuple[Event, ...] = ()
    abort: Abort = Abort()
    history: History = History()
    silence: Silence | None = None
    tables: dict[str, TableSettings] = {}


_TABLES: dict[str, type[_Table]] = {
    "": Settings,
    "events": Event,
    "tiers": Tiers,
    "routes": Routes,
    "abort": Abort,
    "history": History,
    "silence": Silence,
    "tables": TableSettings,
}
_CHOICES = {"severity": get_args(Severity), "stage": STAGES, "dialect": get_args(DialectName)}


def read_settings(path: Path) -> Settings:
    try:
        table = tomllib.loads(path.read_text("utf-8-sig"), parse_float=Decimal)
        return msgspec.convert(table, Settings)
    except OSError as error:
        raise RulesError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise RulesError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except msgspec.ValidationError as error:
        raise RulesError(f"{path}: {_in_toml_terms(str(error))}") from None
    except (ValueError, RecursionError) as error:
        raise RulesError(f"{path}: not valid TOML: {error}") from None


def _in_toml_terms(message: str) -> str:
    problem, _, where = message.partition(" - at `$.")
    where = where.rstrip("`")
    table, last = re.split(r"[.\[]", where)[0], where.rpartition(".")[2]
    if unknown := re.fullmatch(r"Object contains unknown field `(.*)`", problem):
        known = _TABLES[table].__struct_fields__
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
    where = re.sub(r"^events\[(\d+)\]\.?", lambda at: f"[[events]] number {int(at[1]) + 1} ", where)
    return f"{where.strip()}: {problem}" if where else problem
