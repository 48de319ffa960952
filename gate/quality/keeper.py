"""Judging for rules that remember or correct: recall, judge, correct, judge again, advance."""

import functools
from collections.abc import Callable, Iterable
from typing import Any

from gate.feel.values import Kind, Value, kind_of
from gate.quality import profiles
from gate.quality.context import Headers, Time
from gate.quality.judge import Judge
from gate.quality.rulebook import Rulebook
from gate.quality.settling import MAX_PROFILES
from gate.quality.state.memory import Layout, Memory, Share
from gate.quality.verdict import Correction, Subject, Verdict

Mend = Callable[[Any, dict[str, Value]], tuple[Any, Correction | None, set[str]] | None]
"""Takes a record and new values by field. Gives the new record, its bytes, and the fields set."""


class Keeper:
    def __init__(self, book: Rulebook, judge: Judge, layout: Layout | None) -> None:
        self._inspect, self._corrections = judge.inspect, judge.corrections
        self._fields = {each.id: each.field or "" for each in book.registry.correcting}
        cached = functools.lru_cache(MAX_PROFILES)
        self._unplaced = cached(functools.partial(profiles.unplaced, book.origin))
        self._corrected = cached(functools.partial(profiles.corrected, book.origin))
        self._by_key = layout is not None and layout.by_key
        self._share = layout.share_of(book.needs) if layout else Share((), ())

    def inspect(
        self,
        memory: Memory | None,
        mend: Mend,
        record: Any,
        key: Value = None,
        headers: Headers = None,
        time: Time = None,
        topic: str | None = None,
        whole: Value = None,
    ) -> tuple[Verdict, Subject]:
        """`memory` is None only for a pack that remembers nothing."""
        recall = None if memory is None else memory.recall
        verdict, subject = self._inspect(record, key, headers, time, topic, whole, recall)
        recollection, kept = subject.recollection, subject.kept
        if recollection is not None and recollection.time is None:
            lacks_key = self._by_key and recollection.key is None
            profile = self._unplaced(verdict.profile, lacks_key)
            return Verdict(profile.route, verdict.results, profile.defects, profile), subject
        if verdict.route == "cleanse" and self._fields:
            around = key, headers, time, topic, whole, lambda *_: recollection
            if second := self._correct(record, mend, around, verdict):
                subject.uncorrected, verdict, kept = verdict, second[0], second[1].kept
        if memory is not None and memory.advances and recollection is not None:
            memory.advance(recollection, self._share, kept, verdict.route == "use")
        return verdict, subject

    def take_back_use(self, memory: Memory, readings: Iterable[Subject]) -> None:
        """Each reading advanced by its own verdict, before their message was found unusable."""
        placed = [(each.recollection, each.kept) for each in readings if each.recollection]
        if any(only_used for _, _, only_used, _ in self._share.tracks) or self._fields:
            memory.retell(placed, self._share)

    def _correct(
        self, record: Any, mend: Mend, around: tuple[Any, ...], first: Verdict
    ) -> tuple[Verdict, Subject] | None:
        wanted = [defect.id for defect in first.defects if defect.id in self._fields]
        if not wanted:
            return None
        new_values, chosen = self._corrections(record, *around), {}
        for identifier in reversed(wanted):  # So that a field's first defect has the say.
            if kind_of(new_values[identifier]) not in (Kind.NULL, Kind.FUNCTION, Kind.RANGE):
                chosen[self._fields[identifier]] = identifier
        changes = {field: new_values[chosen[field]] for field in reversed(chosen)}
        mended = mend(record, changes) if changes else None
        if mended is None:
            return None
        record, correction, fields = mended
        second, subject = self._inspect(record, *around)
        if second.route != "use":
            return None
        applied = frozenset(chosen[field] for field in fields)
        profile = self._corrected(first.profile, second.profile, applied)
        return Verdict("use", second.results, profile.defects, profile, correction), subject
