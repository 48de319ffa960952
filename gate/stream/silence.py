"""Reports a key that has sent nothing for too long, once, and once more when it returns.

Silence is measured on the gate's own clock, from when it last heard the key or began to listen. It
is reported only when everything that the input held at that moment has been read.
"""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from gate.quality.silence import SilenceRule
from gate.quality.state.memory import FORMAT, SILENT_KEYS
from gate.stream.batch import Partition, Run
from gate.stream.events import EventFormat
from gate.stream.reader import Reader
from gate.stream.scan import Scanner
from gate.stream.settings import RunSettings
from gate.stream.state import PartitionState, States
from gate.stream.writer import Produce

# In the roster. No one partition can know that a key never spoke, so all of them note the expected
# keys that they hear, and whoever holds partition 0 reports the rest.
_SPOKE, _MISSING = FORMAT + b"r:", FORMAT + b"m:"
_PRESENT = b"{}"
_MAX_REPORTS = 5000
"""In one transaction."""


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


@dataclass
class _Roster:
    notes: set[bytes] = field(default_factory=set)
    read_up_to: int = 0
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
        self._listening_since = self._next_look = time.monotonic()
        self._mark: tuple[float, dict[Partition, int]] | None = None
        self._rosters: dict[str, _Roster] = {}

    def restart(self) -> None:
        """While Kafka is out of reach, nobody can be heard."""
        self._listening_since, self._mark = time.monotonic(), None

    def on_hearing(self, run: Run, changes: Changes) -> None:
        state = self._states.of(run.place)
        history = state.memory.history
        spoke = {each.recollection.key for each in run.subjects if each.recollection} - {None}
        spoke = {key for key in spoke if history.get(key)}
        forgotten = set(history.evicted)
        for key in state.silent & spoke:
            self._report("returned", run.place, key, changes)
        ended = state.silent & (spoke | forgotten)
        copy = self._settings.state_topic(run.topic)
        changes.messages += [(copy, None, SILENT_KEYS + key, run.partition) for key in ended]
        enrolled = set(filter(self._rule.expects, spoke - state.enrolled))
        changes.messages += [
            (self._settings.roster_topic(run.topic), _PRESENT, _SPOKE + key, 0) for key in enrolled
        ]

        def effect() -> None:
            state.silent -= ended
            state.enrolled |= enrolled
            state.heard.update(dict.fromkeys(spoke, time.monotonic()))
            for key in forgotten:
                state.heard.pop(key, None)

        changes.effects.append(effect)

    def look(self, reader: Reader, widths: Mapping[str, int]) -> Changes:
        """First notes where the inputs end. Once that is read, reports who was silent by then."""
        changes, now, used = Changes(), time.monotonic(), time.thread_time()
        if self._mark is None:
            if now >= self._next_look:
                self._mark = now, reader.ends(self._watched(reader, widths))
            return changes
        moment, ends = self._mark
        unread = reader.short_of(ends)
        for place in ends.keys() & reader.positions.keys() - unread:
            self._find_silent(place, self._states.of(place), moment, changes)
            if (
                place[1] == 0
                and self._rule.settings.expect
                and all(topic != place[0] for topic, _ in unread)
            ):
                self._call_roll(place, moment, changes)
        if not unread:
            # A look at a million keys is not free, and must stay a small share of the time.
            self._mark, self._next_look = None, now + 20 * (time.thread_time() - used)
        elif now - moment > 60 and unread.isdisjoint(reader.positions):
            self._mark = None  # Another worker's backlog must not hold up our own keys for long.
        return changes

    def _watched(self, reader: Reader, widths: Mapping[str, int]) -> set[Partition]:
        places = set(reader.positions)
        rolls = [
            topic for topic, partition in places if partition == 0 and self._rule.settings.expect
        ]
        self._rosters = {topic: self._rosters.get(topic) or _Roster() for topic in rolls}
        return places | {
            (topic, partition) for topic in rolls for partition in range(widths[topic])
        }

    def _is_overdue(self, key: bytes, since: float, moment: float) -> bool:
        return moment - max(since, self._listening_since) > self._rule.seconds(key)

    def _find_silent(
        self, place: Partition, state: PartitionState, moment: float, changes: Changes
    ) -> None:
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
        roster.read_up_to, since = span.stop, {}
        for key in self._rule.expected():
            has_spoken, is_missing = _SPOKE + key in roster.notes, _MISSING + key in roster.notes
            if not has_spoken and not is_missing:
                since[key] = roster.expected_since.get(key, moment)
            if len(changes.messages) >= 2 * _MAX_REPORTS:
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
