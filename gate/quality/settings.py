"""The shape of `gate.toml`."""

from datetime import date
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

import msgspec

from gate.dmn.dialect import DialectName
from gate.errors import RulesError
from gate.quality.toml import read_toml
from gate.records.sources.base import FileSettings

Route = Literal["use", "cleanse", "discard"]
Severity = Literal["info", "warning", "critical"]
Stage = Literal["completeness", "format", "range", "plausibility", "accuracy"]
Quality = Literal["accuracy", "freshness"]
Combination = Literal["product", "min", "max", "mean", "sum"]
Statistic = Literal["value", "mean", "mode", "minimum", "maximum"]

ROUTES: tuple[Route, ...] = get_args(Route)
STAGES: tuple[Stage, ...] = get_args(Stage)

Text = Annotated[str, msgspec.Meta(min_length=1)]


class _Table(msgspec.Struct, forbid_unknown_fields=True, frozen=True):
    pass


class Fix(_Table, frozen=True):
    plan: Text
    to: Text
    due: date
    done: bool = False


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
    tags: tuple[Text, ...] = ()
    notes: str | None = None
    fix: Fix | None = None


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


class Models(_Table, frozen=True):
    window: Annotated[int, msgspec.Meta(ge=10, le=10**9)] = 1000
    windows: Annotated[int, msgspec.Meta(ge=10, le=1000)] = 100
    unit_seconds: Annotated[int, msgspec.Meta(ge=1, le=86_400)] = 60


class Target(_Table, frozen=True):
    name: Annotated[str, msgspec.Meta(min_length=1, max_length=100)]
    sources: Annotated[tuple[str, ...], msgspec.Meta(min_length=1, max_length=50)]
    quality: Quality = "accuracy"
    combine: Combination | None = None
    at_least: Annotated[float, msgspec.Meta(ge=0, le=1)] | None = None
    at_most: Annotated[float, msgspec.Meta(ge=0, le=10**6)] | None = None
    on: Statistic = "value"
    certainty: Annotated[float, msgspec.Meta(gt=0, le=1)] = 0.9
    model: Literal["observed", "poisson"] = "observed"
    weights: dict[str, Annotated[float, msgspec.Meta(gt=0, le=10**9)]] = {}
    delays: dict[str, Annotated[int, msgspec.Meta(ge=0, le=10**6)]] = {}
    severity: Severity = "warning"
    notify: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        is_accuracy = self.quality == "accuracy"
        if (self.at_least is None, self.at_most is None) != (not is_accuracy, is_accuracy):
            raise ValueError("accuracy takes at_least, and freshness at_most")
        if self.combine == ("sum" if is_accuracy else "product"):
            raise ValueError(f"{self.quality} cannot combine as a {self.combine}")
        if is_accuracy and (self.delays or self.model == "poisson"):
            raise ValueError("delays and the Poisson model are for freshness")
        if self.weights and self.combine != "mean":
            raise ValueError('weights are for combine = "mean"')
        if len(set(self.sources)) < len(self.sources):
            raise ValueError("name each source once")
        if strangers := {*self.weights, *self.delays} - {*self.sources}:
            raise ValueError(f'"{min(strangers)}" has a weight or a delay, and is not in sources')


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
    scores: dict[str, Text] = {}
    models: Models = Models()
    targets: Annotated[tuple[Target, ...], msgspec.Meta(max_length=50)] = ()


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


def read_settings(path: Path) -> Settings:
    return read_toml(path, Settings)
