"""Judging for packs that remember or correct: recall, judge, correct, judge again, advance."""

import functools
from collections.abc import Mapping
from typing import Any

from gate.feel.limits import LIMIT_ERRORS
from gate.feel.values import Kind, from_python, kind_of, to_json
from gate.quality import profiles
from gate.quality.context import Headers, Text, Time
from gate.quality.judge import Judge, plain
from gate.quality.pack import Pack
from gate.quality.settling import MAX_PROFILES
from gate.quality.state.memory import Memory
from gate.quality.verdict import Correction, Subject, Verdict
from gate.records.json import with_field


class Keeper:
    def __init__(self, pack: Pack, judge: Judge) -> None:
        self._inspect, self._corrections = judge.inspect, judge.corrections
        self._fields = {each.id: each.field for each in pack.registry.correcting}
        cached = functools.lru_cache(MAX_PROFILES)
        self._unplaced = cached(functools.partial(profiles.unplaced, pack))
        self._corrected = cached(functools.partial(profiles.corrected, pack))
        self._by_key = pack.layout is not None and pack.layout.by_key

    def inspect(
        self,
        memory: Memory | None,
        value: Any,
        key: Text = None,
        headers: Headers = None,
        time: Time = None,
        topic: str | None = None,
    ) -> tuple[Verdict, Subject]:
        """`memory` is None only for a pack that remembers nothing."""
        recall = None if memory is None else memory.recall
        verdict, subject = self._inspect(value, key, headers, time, topic, recall)
        recollection, kept = subject.recollection, subject.kept
        if recollection is not None and recollection.time is None:
            lacks_key = self._by_key and recollection.key is None
            profile = self._unplaced(verdict.profile, lacks_key)
            return Verdict(profile.route, verdict.results, profile.defects, profile), subject
        if verdict.route == "cleanse" and self._fields:
            around = key, headers, time, topic, lambda *_: recollection
            if second := self._correct(value, around, verdict):
                verdict, kept = second[0], second[1].kept
        if memory is not None and memory.advances and recollection is not None:
            memory.advance(recollection, kept, used=verdict.route == "use")
        return verdict, subject

    def _correct(
        self, value: Any, around: tuple[Any, ...], first: Verdict
    ) -> tuple[Verdict, Subject] | None:
        wanted = [defect.id for defect in first.defects if defect.id in self._fields]
        if not wanted:
            return None
        new_values, record = self._corrections(value, *around), plain(value)
        old: dict[str, bytes] = {}
        applied = set()
        try:
            mended = to_json(from_python(record)) if isinstance(record, Mapping) else record
            for identifier in wanted:
                field, new = self._fields[identifier] or "", new_values[identifier]
                if (
                    kind_of(new) not in (Kind.NULL, Kind.FUNCTION, Kind.RANGE)
                    and field not in old
                    and (change := with_field(mended, field.split("."), to_json(new)))
                ):
                    mended, old[field] = change
                    applied.add(identifier)
        except (ValueError, *LIMIT_ERRORS):
            return None
        if not applied:
            return None
        second, subject = self._inspect(mended, *around)
        if second.route != "use":
            return None
        profile = self._corrected(first.profile, second.profile, frozenset(applied))
        header = b"{%b}" % b",".join(to_json(field) + b":" + was for field, was in old.items())
        return Verdict(
            "use", second.results, profile.defects, profile, Correction(mended, header)
        ), subject
