"""Reports a key that has sent nothing for too long, once, and once more when it returns.

Silence is measured on the gate's own clock, from when it last heard the key or began to listen. It
is reported only when everything that the input held at that moment has been read.
"""

import itertools
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field

from gate.quality.silence import SilenceRule
from gate.quality.state.memory import FORMAT, SILENT_KEYS
from gate.quality.verdict import each_record
from gate.stream.batch import Partition, Run
from gate.stream.events import EventFormat
from gate.stream.reader import Reader
from gate.stream.scan import Scanner
from gate.stream.settings import RunSettings
from gate.stream.state import States
from gate.stream.writer import Produce

# In the roster. No one partition can know that a key never spoke, so all of them note the expected
# keys that they hear, and whoever holds partition 0 reports the rest.
_SPOKE, _MISSING = FORMAT + b"r:", FORMAT + b"m:"
_PRESENT = b"{}"
_MAX_REPORTS = 5000
_MAX_ENROLMENTS = 100_000
"""Each in one transaction."""


@dataclass
class Changes:
    """Messages to commit, and what to change here once they are."""

    messages: list[tuple[str, bytes | None, bytes, int]] = field(default_factory=list)
    effects: list[Callable[[], object]] = field(default_factory=list)

    def write(self, produce: Produce) -> None:
        for message in self.messages:
            produce(*message)

    def apply(self) -> None:
        for effect in self.effects:
            effect()


_Task = Callable[[Partition, float, Changes], None]


@dataclass
class _Mark:
    moment: float = 0.0
    ends: dict[Partition, int] | None = None
    not_before: float = 0.0


@dataclass
class _Roster:
    notes: set[bytes] = field(default_factory=set)
    read_up_to: int = 0
    missing: int = 0
    expected_since: dict[bytes, float] = field(default_factory=dict)


class SilenceWatch:
    def __init__(
        self,
        rule: SilenceRule,
        events: EventFormat,
        settings: RunSettings,
        states: States,
        scanner: Scanner,
    ) -> None:
        self._rule, self._events, self._settings = rule, events, settings
        self._states, self._scanner = states, scanner
        self._listening_since = time.monotonic()
        self._marks: dict[tuple[_Task, Partition], _Mark] = {}
        self._rosters: dict[str, _Roster] = {}

    def restart(self) -> None:
        """While Kafka is out of reach, nobody can be heard."""
        self._listening_since, self._marks = time.monotonic(), {}

    def silent_keys(self, held: Collection[Partition]) -> Counter[tuple[str, str]]:
        rosters = (roster for topic, roster in self._rosters.items() if (topic, 0) in held)
        never_heard = sum(roster.missing for roster in rosters)
        count = never_heard + sum(len(state.silent) for state in self._states.held.values())
        return Counter(
            {(self._rule.settings.severity, ",".join(self._rule.settings.notify)): count}
        )

    def on_hearing(self, run: Run, changes: Changes) -> None:
        state = self._states.of(run.place)
        history = state.memory.history
        heard = each_record(run.subjects) if run.has_readings else run.subjects
        spoke = {key for each in heard if each.recollection and (key := each.recollection.key)}
        forgotten, ended = set(history.evicted), state.silent & spoke
        for key in ended:
            self._report("returned", run.place, key, changes)
        # While there is room, an evicted key keeps its mark, so that its return is told.
        if len(state.silent) > history.max_entries:
            ended |= state.silent & forgotten
        copy = self._settings.state_topic(run.topic)
        changes.messages += [(copy, None, SILENT_KEYS + key, run.partition) for key in ended]
        if self._rule.settings.expect:
            self._enrol(run.place, spoke - state.enrolled, changes)

        remembered = spoke & history.changed.keys()
        remembered.update(filter(history.get, spoke - remembered))

        def effect() -> None:
            state.silent -= ended
            state.heard.update(dict.fromkeys(remembered, time.monotonic()))
            for key in forgotten:
                state.heard.pop(key, None)

        changes.effects.append(effect)

    def look(self, reader: Reader, widths: Mapping[str, int]) -> Changes:
        changes = Changes()
        self._marks = {
            task: mark for task, mark in self._marks.items() if task[1] in reader.positions
        }
        for place in list(reader.positions):
            self._when_read(self._find_silent, place, [place], reader, changes)
            if place[1] == 0 and self._rule.settings.expect:
                every = [(place[0], partition) for partition in range(widths[place[0]])]
                self._when_read(self._call_roll, place, every, reader, changes)
        return changes

    def _when_read(
        self,
        task: _Task,
        place: Partition,
        inputs: list[Partition],
        reader: Reader,
        changes: Changes,
    ) -> None:
        """First notes where the inputs end. Once that is read, reports who was silent by then."""
        mark, now = self._marks.setdefault((task, place), _Mark()), time.monotonic()
        if mark.ends is None and now >= mark.not_before:
            spans = {each: self._scanner.span(each, with_open_transactions=True) for each in inputs}
            mark.moment, mark.ends = now, {each: span.stop for each, span in spans.items() if span}
        elif mark.ends is not None and not reader.short_of(mark.ends):
            used = time.thread_time()
            task(place, mark.moment, changes)
            # A look at a million keys is not free, and must stay a small share of the time.
            mark.ends, mark.not_before = None, now + 50 * (time.thread_time() - used)

    def _enrol(self, place: Partition, keys: Iterable[bytes], changes: Changes) -> None:
        listed = {key: name for key in keys if (name := self._rule.listed_as(key))}
        roster, state = self._settings.roster_topic(place[0]), self._states.of(place)
        changes.messages += [(roster, _PRESENT, _SPOKE + name, 0) for name in listed.values()]
        changes.effects.append(lambda: state.enrolled.update(listed))

    def _is_overdue(self, key: bytes, since: float, moment: float) -> bool:
        return moment - max(since, self._listening_since) > self._rule.seconds(key)

    def _find_silent(self, place: Partition, moment: float, changes: Changes) -> None:
        state = self._states.of(place)
        if self._rule.settings.expect and len(state.enrolled) < len(state.memory.history):
            # Those that spoke before the table listed them, or before this worker held them.
            waiting = (key for key in state.memory.history.committed if key not in state.enrolled)
            self._enrol(
                place,
                itertools.islice(filter(self._rule.listed_as, waiting), _MAX_ENROLMENTS),
                changes,
            )
        found, latest = set(), moment - self._rule.shortest()
        for key in (
            state.memory.history.committed
            if max(state.restored_at, self._listening_since) < latest
            else ()
        ):
            since = state.heard.get(key, state.restored_at)
            if since < latest and key not in state.silent and self._is_overdue(key, since, moment):
                found.add(key)
                self._report("silent", place, key, changes)
                changes.messages.append(
                    (self._settings.state_topic(place[0]), _PRESENT, SILENT_KEYS + key, place[1])
                )
                if len(found) >= _MAX_REPORTS:
                    break
        changes.effects.append(lambda: state.silent.update(found))

    def _call_roll(self, place: Partition, moment: float, changes: Changes) -> None:
        roster, topic = (
            self._rosters.setdefault(place[0], _Roster()),
            self._settings.roster_topic(place[0]),
        )
        span = self._scanner.span((topic, 0), with_open_transactions=True)
        for batch in self._scanner.batches(
            (topic, 0), range(max(span.start, roster.read_up_to), span.stop)
        ):
            for note in batch:
                (roster.notes.discard if note.value() is None else roster.notes.add)(note.key())
        roster.read_up_to, roster.missing, since = span.stop, 0, {}
        for key in self._rule.expected():
            has_spoken, is_missing = _SPOKE + key in roster.notes, _MISSING + key in roster.notes
            roster.missing += is_missing and not has_spoken
            if not has_spoken and not is_missing:
                since[key] = roster.expected_since.get(key, moment)
            if len(changes.messages) >= 4 * _MAX_REPORTS:
                continue
            if has_spoken and is_missing:
                self._report("returned", place, key, changes)
                changes.messages.append((topic, None, _MISSING + key, 0))
            elif key in since and self._is_overdue(key, since[key], moment):
                self._report("silent", place, key, changes, ever_heard=False)
                changes.messages.append((topic, _PRESENT, _MISSING + key, 0))
        roster.expected_since = since

    def _report(
        self, kind: str, place: Partition, key: bytes, changes: Changes, ever_heard: bool = True
    ) -> None:
        settings, seconds = self._rule.settings, self._rule.seconds(key)
        details = {
            "topic": place[0],
            "key": key.decode(errors="backslashreplace"),
            "notify": list(settings.notify),
        }
        if kind == "silent":
            message = f"The key has sent nothing for {seconds:g} seconds."
            event = self._events.process(
                kind, settings.severity, message, ever_heard=ever_heard, **details
            )
        else:
            event = self._events.process(kind, "info", "The key sends again.", **details)
        changes.messages.append((self._settings.outputs(place[0]).events, event, key, place[1]))
