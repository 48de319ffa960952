"""A pack as its events describe it, so that whoever reads the log needs no copy of the pack."""

from typing import Any

import msgspec

from gate.dmn import steps
from gate.feel.values import to_text
from gate.quality.pack import Pack
from gate.quality.rulebook import Rulebook
from gate.quality.settings import Event, Fix, Models, Severity, Target


class Decision(msgspec.Struct, frozen=True, omit_defaults=True):
    name: str
    tier: str
    kind: str = ""
    requires: list[str] = []
    ranks: dict[str, int] = {}
    """Its scale, on which 0 is the best."""
    field: str | None = None
    dimensions: list[str] = []
    """Those that rest on it."""


class Entry(msgspec.Struct, frozen=True, omit_defaults=True):
    id: str
    rule: str
    severity: Severity
    kind: str = ""
    field: str | None = None
    stage: str | None = None
    owner: str | None = None
    notify: tuple[str, ...] = ()
    message: str | None = None
    tags: tuple[str, ...] = ()
    notes: str | None = None
    fix: Fix | None = None


class Description(msgspec.Struct, frozen=True, omit_defaults=True):
    decisions: list[Decision] = []
    """Lowest first."""
    registry: list[Entry] = []
    scores: dict[str, str] = {}
    models: Models = Models()
    targets: tuple[Target, ...] = ()


def describe(pack: Pack) -> Description:
    decisions = [each for book in pack.books for each in _decisions(book)]
    entries = {
        (event.id, book.settings.model): _entry(event, book)
        for book in reversed(pack.books)
        for event in book.settings.events
    }
    settings = pack.settings
    return Description(
        decisions, list(entries.values()), settings.scores, settings.models, settings.targets
    )


def _decisions(book: Rulebook) -> list[Decision]:
    hierarchy = book.hierarchy
    tiers = {step: tier for tier, members in hierarchy.tiers().items() for step in members}
    resting = {each.name: {each, *steps.below(each)} for each in hierarchy.dimensions}
    return [
        Decision(
            step.name,
            tiers[step],
            book.origin.kind or "",
            [each.name for each in step.requires if each.is_decision],
            {to_text(r): scale.rank(r) or 0 for r in scale.members}
            if (scale := hierarchy.scales.get(step))
            else {},
            book.registry.field_of(step),
            [name for name, below in resting.items() if step in below],
        )
        for step in hierarchy.decisions
    ]


def _entry(event: Event, book: Rulebook) -> Entry:
    shared: dict[str, Any] = {
        name: getattr(event, name) for name in Entry.__struct_fields__ if name != "kind"
    }
    rule = next(each for each in book.hierarchy.value_rules if each.name == event.rule)
    shared["field"] = event.field or book.registry.field_of(rule)
    return Entry(**shared, kind=book.origin.kind or "")
