"""Judging a message that is more than one flat JSON record: decode, choose, unwrap, judge."""

import dataclasses
import functools
from collections.abc import Callable, Iterable, Mapping
from time import thread_time
from typing import Any

from gate.feel.limits import LimitError
from gate.feel.values import Value, from_python
from gate.quality import paths, profiles
from gate.quality.context import Headers, Time
from gate.quality.judge import Judge
from gate.quality.keeper import Keeper
from gate.quality.mending import Changes, Mender, encoded, with_fields
from gate.quality.pack import Pack
from gate.quality.rulebook import Origin, Rulebook
from gate.quality.settings import ROUTES
from gate.quality.settling import MAX_PROFILES
from gate.quality.state.memory import Memory
from gate.quality.verdict import Correction, Subject, Verdict
from gate.records.faults import Fault
from gate.records.senml import INDEX
from gate.records.shapes import Place, shape_of
from gate.records.wire import VALUE_SCHEMA, Schemas, Wire, frame_in

Judged = tuple[Verdict, Subject]
Around = tuple[Value, Headers, Time, str | None]

MAX_READINGS = 1000

_NOBODY = Subject(None, None, {})

# Each reading has a record's time, but a thousand slow ones must not stall a partition.
_MESSAGE_SECONDS, _SECONDS_PER_READING = 1.0, 0.0005


class _Way:
    """How the messages of one kind are judged."""

    def __init__(self, pack: Pack, number: int, book: Rulebook) -> None:
        self.number, self.book = number, book
        self.judge = Judge(book, places=pack.silence is not None, is_decoded=True)
        self.keeper = Keeper(book, self.judge, pack.layout)
        self.is_plain = not (book.origin.of_reading or book.corrections or self.judge.remembers)
        self.unseen = set(self.judge.fields)
        self.is_met = False
        self.no_record = profiles.no_record(book.origin), _NOBODY
        self.past_limit = profiles.past_limit(book.origin), _NOBODY
        message = dataclasses.replace(book.origin, of_reading=False)
        self.no_readings = functools.cache(functools.partial(profiles.no_readings, message))
        self.of_readings = functools.lru_cache(MAX_PROFILES)(
            functools.partial(profiles.of_readings, message)
        )


class Messages:
    def __init__(self, pack: Pack, schemas: Schemas | None) -> None:
        self._intake, self._open, self._schemas = pack.intake, pack.intake.open, schemas
        self._ways = [
            _Way(pack, number, kind.book) if kind.book else None
            for number, kind in enumerate(pack.kinds)
        ]
        self.judges = [way.judge for way in self._ways if way]
        self._decode = Wire(shape_of(self._paths_read()), schemas).decode
        self._mender = Mender(Wire(None, schemas))
        self._decodes_keys = schemas is not None and (
            pack.intake.reads_key or any(judge.reads_key for judge in self.judges)
        )
        self._has_subject = any(judge.has_subject for judge in self.judges)
        origin = Origin(pack.version)
        self._tombstone = profiles.unjudged(origin), _NOBODY
        self._no_kind = profiles.no_kind(origin), _NOBODY
        self._past_limit = profiles.past_limit(origin), _NOBODY
        self._faults = {fault: (profiles.undecodable(origin, fault), _NOBODY) for fault in Fault}
        self._key_faults = {
            fault: (profiles.undecodable(origin, fault, "key"), _NOBODY) for fault in Fault
        }
        self._unjudged = [
            (profiles.unjudged(Origin(pack.version, kind.name)), _NOBODY) for kind in pack.kinds
        ]

    def unseen_fields(self) -> set[str]:
        """Of the kinds that have been met."""
        return {field for way in self._ways if way and way.is_met for field in way.unseen}

    def inspect(
        self,
        memory: Memory | None,
        value: Any,
        key: Value = None,
        headers: Headers = None,
        time: Time = None,
        topic: str | None = None,
    ) -> Judged:
        """Raises RegistryUnavailable, and nothing for a bad record."""
        frame = b""
        if type(value) is bytes:
            if headers and self._schemas:
                frame = frame_in(headers, VALUE_SCHEMA)
            whole = self._decode(frame + value)
        elif value is None:
            return self._tombstone
        elif type(value) is Fault:
            whole = value
        elif isinstance(value, Mapping | list):
            whole = from_python(value)
        elif isinstance(value, str | bytearray | memoryview | bytes):
            return self.inspect(memory, encoded(value), key, headers, time, topic)
        else:
            raise TypeError(f"a record is bytes, text or a dict, and not a {type(value).__name__}")
        if type(whole) is Fault:
            return self._faults[whole]
        if self._decodes_keys and self._schemas:
            key = self._schemas.key(key, headers, topic)
            if type(key) is Fault:
                return self._key_faults[key]
        try:
            number, part = self._open(whole, key, headers, time, topic)
        except LimitError:
            return self._past_limit
        if number is None:
            return self._no_kind
        way = self._ways[number]
        if way is None:
            return self._unjudged[number]
        if way.is_plain and type(part) is dict:
            if way.unseen:
                _note_fields(way, part)
            if self._has_subject:
                return way.judge.inspect(part, key, headers, time, topic, whole)  # type: ignore[no-any-return]
            return way.judge.check(part, key, headers, time, topic, whole), _NOBODY
        around = key, headers, time, topic
        write = functools.partial(self._write, way, value, frame, around)
        if way.book.origin.of_reading:
            return self._judge_readings(way, memory, part, whole, around, write)
        if type(part) is not dict:
            is_whole = part is whole and way.book.settings.record is None
            return self._faults[Fault.NOT_AN_OBJECT] if is_whole else way.no_record
        if way.unseen:
            _note_fields(way, part)
        return way.keeper.inspect(memory, functools.partial(_mend, write), part, *around, whole)

    def _judge_readings(
        self,
        way: _Way,
        memory: Memory | None,
        part: Value,
        whole: Value,
        around: Around,
        write: Callable[[Changes], tuple[Value, Correction] | None],
    ) -> Judged:
        readings, limit = self._by_index(way, part), way.book.settings.max_readings or MAX_READINGS
        if not readings or len(readings) > limit:
            return way.no_readings(None if readings is None else len(readings) and limit), _NOBODY
        verdicts: dict[int, Verdict] = {}
        subjects: dict[int, Subject] = {}
        planned: dict[int, Changes] = {}
        deadline = thread_time() + _MESSAGE_SECONDS + _SECONDS_PER_READING * len(readings)

        def plan(record: Value, fields: dict[str, Value]) -> tuple[Value, None, set[str]]:
            record, places = with_fields(record, fields)
            planned[index] = {(index, *place): fields[field] for field, place in places.items()}
            return record, None, set(places)

        for index, reading in readings.items():
            if type(reading) is not dict:
                verdicts[index], subjects[index] = way.no_record
                continue
            if thread_time() > deadline:
                verdicts[index], subjects[index] = way.past_limit
                continue
            if way.unseen:
                _note_fields(way, reading)
            verdicts[index], subjects[index] = way.keeper.inspect(
                memory, plan, reading, *around, whole
            )
        written = None
        if uncorrected := {i: v for i in planned if (v := subjects[i].uncorrected)}:
            if all(verdict.route == "use" for verdict in verdicts.values()):
                written = write({p: new for i in uncorrected for p, new in planned[i].items()})
            if written is None:
                verdicts |= uncorrected
        verdict = _of_readings(way, verdicts, written[1] if written else None)
        if memory is not None and memory.advances and verdict.route != "use":
            way.keeper.take_back_use(memory, subjects.values())
        first = next(iter(subjects.values()))
        return verdict, Subject(first.key, first.source, {}, readings=subjects)

    def _by_index(self, way: _Way, part: Value) -> dict[int, Value] | None:
        """One object stands for a list of one, as everywhere in FEEL."""
        items = [part] if type(part) is dict else part
        if type(items) is not list:
            return None
        if self._intake.is_senml(way.number):
            return {reading[INDEX]: reading for reading in items}
        return dict(enumerate(items))

    def _write(
        self, way: _Way, value: Any, frame: bytes, around: Around, changes: Changes
    ) -> tuple[Value, Correction] | None:
        of_readings = way.book.origin.of_reading

        def origins(place: Place) -> list[Place]:
            alone = self._intake.origins(way.number, place[1:]) if of_readings else []
            return self._intake.origins(way.number, place) + alone

        def part_of(whole: Value) -> Value:
            number, part = self._open(whole, *around)
            if number != way.number:
                return None
            return self._by_index(way, part) if of_readings else part

        return self._mender.write(value, frame, changes, origins, part_of)

    def _paths_read(self) -> Iterable[paths.Path]:
        yield from self._intake.paths_read()
        for way in filter(None, self._ways):
            logic = filter(None, (step.logic for step in way.book.steps))
            yield from paths.paths_read(logic, names_are_fields=False)
            if not (way.book.settings.record or way.book.settings.readings):
                yield from ((field,) for field in way.judge.fields)


def _note_fields(way: _Way, record: dict[str, Value]) -> None:
    way.is_met = True
    if not record.keys().isdisjoint(way.unseen):
        way.unseen = way.unseen - record.keys()


def _mend(
    write: Callable[[Changes], tuple[Value, Correction] | None],
    record: Value,
    fields: dict[str, Value],
) -> tuple[Value, Correction, set[str]] | None:
    places = with_fields(record, fields)[1]
    written = write({place: fields[field] for field, place in places.items()})
    return written and (*written, set(places))


def _of_readings(way: _Way, verdicts: dict[int, Verdict], correction: Correction | None) -> Verdict:
    """The message takes the route and the results of its worst reading."""
    defects = tuple(
        dataclasses.replace(defect, reading=index)
        for index, verdict in verdicts.items()
        for defect in verdict.defects
    )
    distinct = {verdict.profile: verdict for verdict in verdicts.values()}
    worst = max(distinct.values(), key=lambda each: _badness(way.book, each))
    by_history = any(profiles.BY_HISTORY in profile.summary for profile in distinct)
    ids = tuple(dict.fromkeys(defect.id for defect in defects))
    profile = way.of_readings(worst.profile, ids, by_history)
    return Verdict(worst.route, worst.results, defects, profile, correction, verdicts)


def _badness(book: Rulebook, verdict: Verdict) -> tuple[int, int, int]:
    scale = book.hierarchy.scales.get(book.hierarchy.assessment or book.hierarchy.usability)
    rank = scale.rank(verdict.profile.summary["assessment"]) if scale else 0
    off_scale = len(scale.members) if scale else 0
    return ROUTES.index(verdict.route), off_scale if rank is None else rank, len(verdict.defects)
