"""The event log's format."""

import functools
import hashlib
import itertools
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from operator import attrgetter
from typing import Any

import msgspec

from gate.feel.limits import LIMIT_ERRORS
from gate.feel.values import Value, to_json, to_text
from gate.quality import Defect, Gate, Verdict
from gate.quality.description import Description, describe
from gate.quality.settings import Route, Severity
from gate.quality.settling import MAX_PROFILES, room_for_profiles
from gate.quality.verdict import Profile, Subject
from gate.stream.batch import Run
from gate.stream.event_types import NOTICES, VERSION

MAX_QUOTE_BYTES = 1024
"""Of a key, a source or an included field. An event must fit wherever its record did."""

ACTIONS: dict[Route, str] = {"use": "passed", "cleanse": "held", "discard": "rejected"}

_MAX_TALLY_BYTES = 500_000
_DIGEST = slice(11, 27)
"""Where a described profile has its own id."""
_SOURCE = attrgetter("source")
_PROFILE = attrgetter("profile")


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def notice(kind: str, **fields: Any) -> bytes:
    return msgspec.json.encode(NOTICES[kind](version=VERSION, time=now(), **fields))


class EventFormat:
    """Most of an event is the same for every record of a profile, so it is joined from parts."""

    def __init__(self, gate: Gate, group: str, environment: str, mode: str) -> None:
        self._common = {
            "pack": gate.name,
            "pack_version": gate.version,
            "group": group,
            "environment": environment,
            "mode": mode,
        }
        self._tallied: dict[Profile, bytes] = {}
        self._pack = gate.pack
        self.room = room_for_profiles(sum(len(b.hierarchy.decisions) for b in gate.pack.books))
        self._about: dict[tuple[int, str], tuple[bytes, Defect]] = {}
        """By `id`, since a result may be a list. Holding the defect keeps its id from reuse."""

    @functools.cached_property
    def description(self) -> Description | None:
        """None for one so large that a topic might refuse it."""
        found = describe(self._pack)
        return found if len(msgspec.json.encode(found)) <= _MAX_TALLY_BYTES else None

    def process(self, kind: str, severity: Severity, message: str, **details: Any) -> bytes:
        """An event about the gate itself."""
        return notice(kind, **self._common, severity=severity, message=message, **details)

    def defect_start(self, defect: Defect, action: str, profile: Profile) -> bytes:
        """To be followed by `defect_end`, or by `quotes` and then that."""
        if (key := (id(defect), action)) not in self._about:
            if len(self._about) >= MAX_PROFILES:
                self._about.clear()
            self._about[key] = self._about_defect(defect, action), defect
        kind = b',"kind":' + to_json(profile.kind) if profile.kind else b""
        return b'%b,"profile":"%b"%b' % (
            self._about[key][0],
            self._described(profile)[_DIGEST],
            kind,
        )

    def _about_defect(self, defect: Defect, action: str) -> bytes:
        fields = {
            "id": defect.id,
            "rule": defect.rule,
            "result": defect.result,
            "cause": defect.cause,
            "severity": defect.severity,
            "action": "corrected" if defect.corrected and action == "passed" else action,
            "notify": list(defect.notify),
            "owner": defect.owner,
            "message": defect.message,
            "field": defect.field,
            "stage": defect.stage,
        }
        return to_json(self._head("defect") | fields)[:-1]

    def defect_end(self, topic: str, partition: int) -> bytes:
        """A template for the record's offset and timestamp."""
        place = to_json({"topic": topic, "partition": partition, "time": now()})[1:-1]
        return b"," + place.replace(b"%", b"%%") + b',"offset":%d,"timestamp":%d}'

    def quotes(self, subject: Subject, defect: Defect) -> bytes:
        included = b",".join(
            to_json(name) + b":" + quote(subject.included.get(name)) for name in defect.include
        )
        return b',"key":%b,"source":%b,"fields":{%b}' % (
            quote(subject.key),
            quote(subject.source),
            included,
        )

    def tallies(self, run: Run, start: int = 0, end: int | None = None) -> Iterator[bytes]:
        """Counts of the run's records by source and profile, in as few events as will fit."""
        end = len(run.verdicts) if end is None else end
        verdicts, subjects = run.verdicts[start:end], run.subjects[start:end]
        rows = b'"counts":[%b]' % self._rows(run.topic, verdicts, subjects)
        if run.has_readings:
            readings = [each for v in verdicts if v.readings for each in v.readings.values()]
            about = [each for s in subjects if s.readings for each in s.readings.values()]
            rows += b',"readings":[%b]' % self._rows(run.topic, readings, about)
        if len(rows) > _MAX_TALLY_BYTES and end - start > 1:
            middle = (start + end) // 2
            yield from itertools.chain(
                self.tallies(run, start, middle), self.tallies(run, middle, end)
            )
            return
        stamps = run.timestamps[start:end]
        head: dict[str, Any] = self._head("tally") | {
            "topic": run.topic,
            "partition": run.partition,
            "first_offset": run.offsets[start],
            "last_offset": run.offsets[end - 1],
            "earliest_timestamp": min(stamps),
            "latest_timestamp": max(stamps),
            "records": end - start,
            "time": now(),
        }
        yield b"%b,%b}" % (to_json(head)[:-1], rows)

    def _rows(self, topic: str, verdicts: list[Verdict], subjects: list[Subject]) -> bytes:
        profiles = map(_PROFILE, verdicts)
        counts = Counter[tuple[bytes, Profile]]()
        if subjects:
            pairs = Counter(zip(map(_SOURCE, subjects), profiles, strict=True))
            for (named, profile), count in pairs.items():
                counts[quote(topic if named is None else named), profile] += count
        else:
            source = quote(topic)
            counts.update({(source, profile): n for profile, n in Counter(profiles).items()})
        return b",".join(
            b'{"source":%b,"count":%d,%b' % (source, count, self._described(profile))
            for (source, profile), count in counts.items()
        )

    def _head(self, kind: str) -> dict[str, Value]:
        return {"version": VERSION, "type": kind, **self._common}

    def _described(self, profile: Profile) -> bytes:
        if profile not in self._tallied:
            if len(self._tallied) >= self.room:
                self._tallied.clear()
            defects = [
                {"id": defect.id, "rule": defect.rule, "severity": defect.severity}
                | ({"cause": defect.cause} if defect.cause else {})
                for defect in profile.defects
            ]
            fields = {"route": profile.route, "results": dict(profile.results), "defects": defects}
            kind = {"kind": profile.kind} if profile.kind else {}
            text = to_json(kind | fields)[1:]
            digest = hashlib.sha256(text).hexdigest()[:16].encode()
            self._tallied[profile] = b'"profile":"%b",%b' % (digest, text)
        return self._tallied[profile]


def quote(value: Value) -> bytes:
    try:
        encoded = to_json(value)
        return encoded if len(encoded) <= MAX_QUOTE_BYTES else to_json(to_text(value)[:160] + "…")
    except LIMIT_ERRORS:
        return b"null"
