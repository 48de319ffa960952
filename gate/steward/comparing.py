"""Which records a change of rules moves to another route, and which rules move them."""

import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from operator import attrgetter

from gate.dmn import steps
from gate.dmn.steps import Step
from gate.feel.comparison import identity
from gate.feel.values import Value, to_literal
from gate.quality import Gate, Verdict
from gate.quality.settings import Route
from gate.quality.settling import MAX_PROFILES
from gate.records.sources import Chunk, Source
from gate.steward.judging import SourceJudge, wanted_by

Move = tuple[Route, Route, tuple[str, ...]]
"""From where, to where, and why."""

_ROUTE = attrgetter("route")


@dataclass
class Difference:
    records: int = 0
    moves: Counter[Move] = field(default_factory=Counter)
    places: dict[Move, list[str]] = field(default_factory=dict)
    """The first few records of each move."""


def compare(old: Gate, new: Gate, source: Source, now: int | None, places_kept: int) -> Difference:
    difference, started = Difference(), int(time.time() * 1000)
    judges = [SourceJudge(gate, source, now, started) for gate in (old, new)]
    known: dict[object, Move] = {}
    for chunk, twin in _read_for_each(old, new, source):
        before, after = judges[0].judge(chunk).verdicts, judges[1].judge(twin).verdicts
        difference.records += len(before)
        if list(map(_ROUTE, before)) == list(map(_ROUTE, after)):
            continue
        for place, was, is_now in zip(chunk.places, before, after, strict=True):
            if was.route != is_now.route:
                parts = _moved_part(was, is_now)
                key = was.route, is_now.route, parts[0].profile, parts[1].profile
                if key not in known:
                    known = known if len(known) < MAX_PROFILES else {}
                    known[key] = was.route, is_now.route, _causes(old, new, *parts)
                difference.moves[move := known[key]] += 1
                if len(places := difference.places.setdefault(move, [])) < places_kept:
                    places.append(source.where(chunk.partition, place))
    return difference


def _read_for_each(old: Gate, new: Gate, source: Source) -> Iterator[tuple[Chunk, Chunk]]:
    """A table is spelled by the types that each declares, so if they differ it is read twice."""
    own = [wanted_by(gate) for gate in (old, new)]
    both = set(own[0].fields) & set(own[1].fields)
    kinds = [
        {path: kind for path, kind in (each.kinds or {}).items() if path in both} for each in own
    ]
    if kinds[0] != kinds[1] and source.can_be_read_again:
        return zip(*map(source.chunks, own), strict=True)
    return ((chunk, chunk) for chunk in source.chunks(wanted_by(old, new)))


def _moved_part(was: Verdict, now: Verdict) -> tuple[Verdict, Verdict]:
    """Of a message of readings, the first reading that moved."""
    later = now.readings or {}
    pairs = ((each, later[at]) for at, each in (was.readings or {}).items() if at in later)
    return next(((a, b) for a, b in pairs if a.route != b.route), (was, now))


def _causes(old: Gate, new: Gate, was: Verdict, now: Verdict) -> tuple[str, ...]:
    if was.kind != now.kind:
        return (f"its kind: {was.kind or 'none'} → {now.kind or 'none'}",)
    before, after = was.profile.results, now.profile.results
    mended = [[d.id for d in each.defects if d.corrected] for each in (was, now)]
    if mended[0] != mended[1]:
        return (f"the correction of {', '.join(mended[0] or mended[1])}",)
    changed = {name for name in {*before, *after} if _key(before, name) != _key(after, name)}
    found = []
    for gate in (new, old) if before and after else ():
        book = next(book for book in gate.pack.books if book.origin.kind == now.kind)
        found += _roots(book.hierarchy.usability, changed, {*before, *after})
    if not found and before and after:  # A null is held whatever the tiers above make of it.
        found = [name for name in changed if None in (before.get(name, 0), after.get(name, 0))]
    if found:
        return tuple(
            f"{name}: {_shown(before, name)} → {_shown(after, name)}"
            for name in dict.fromkeys(found)
        )
    ids = {d.id for d in was.defects} ^ {d.id for d in now.defects}
    return (f"the settings in gate.toml{''.join(f', {each}' for each in sorted(ids))}",)


def _roots(step: Step, changed: set[str], reported: set[str]) -> list[str]:
    """The lowest changes from which a chain of changes leads up to this one."""
    if step.name not in changed:
        return []
    others = {each for each in steps.closure([step]) if each.name in reported} - {step}
    read = {need for each in steps.closure([step], others) for need in each.needs} & others
    lower = sorted(read, key=attrgetter("order"))
    return [root for each in lower for root in _roots(each, changed, reported)] or [step.name]


def _key(results: dict[str, Value], name: str) -> object:
    return (identity(results[name]),) if name in results else ()


def _shown(results: dict[str, Value], name: str) -> str:
    return to_literal(results[name]) if name in results else "absent"
