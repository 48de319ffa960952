"""Turns judged records into the messages that leave the gate."""

import functools
from collections.abc import Callable
from typing import Any

from gate.feel.values import to_json
from gate.quality.context import OWN_HEADERS
from gate.quality.settings import Severity
from gate.quality.verdict import Profile, Subject, Verdict
from gate.stream.batch import Headers, Run
from gate.stream.events import ACTIONS, EventFormat
from gate.stream.settings import Outputs

QUALITY_HEADER = f"{OWN_HEADERS}quality"
SOURCE_HEADER = f"{OWN_HEADERS}source"
CORRECTED_HEADER = f"{OWN_HEADERS}corrected"

Produce = Callable[..., Any]
Recipe = tuple[str | None, tuple[str, bytes], list[bytes]]
"""A profile's topic, its quality header, and the start of each of its events."""


def source_template(topic: str, partition: int) -> bytes:
    return to_json({"topic": topic, "partition": partition})[:-1] + b',"offset":%d}'


def foreign(headers: Headers) -> list[tuple[str, Any]]:
    return [header for header in headers or () if not header[0].startswith(OWN_HEADERS)]


class Writer:
    """For one input topic and one version of the rules."""

    def __init__(self, outputs: Outputs, events: EventFormat, *, forwards: bool) -> None:
        self._outputs, self._events, self._forwards = outputs, events, forwards
        self._recipes: dict[Profile, Recipe] = {}
        self._starts = functools.lru_cache(events.room)(self._constant_starts)

    def write(
        self, run: Run, produce: Produce, *, missed: int = 0, abort_reason: str | None = None
    ) -> None:
        """With an `abort_reason`, the run's last record is the one that stops the gate."""
        if missed:
            message = f"Retention deleted {missed} records before the gate read them."
            self._notify(run, 0, produce, "missed", "critical", message, count=missed)
        self.write_records(run, produce, aborts=abort_reason is not None)
        if self._forwards and (run.lost_headers or 0 in run.timestamps):
            self._report_alterations(run, produce)
        for tally in self._events.tallies(run):
            produce(self._outputs.events, tally, None, run.partition)
        if abort_reason:
            self._notify(
                run,
                -1,
                produce,
                "aborted",
                "critical",
                f"The pack stopped the gate: {abort_reason}.",
            )

    def write_records(self, run: Run, produce: Produce, *, aborts: bool = False) -> None:
        partition, events_topic = run.partition, self._outputs.events
        source = source_template(run.topic, partition)
        event_end = self._events.defect_end(run.topic, partition)
        recipes, last = self._recipes.get, run.offsets[-1] if aborts else -1
        subjects = dict(zip(run.offsets, run.subjects, strict=False))
        columns = run.verdicts, run.values, run.keys, run.offsets, run.timestamps, run.headers
        for verdict, value, key, offset, timestamp, headers in zip(*columns, strict=True):
            topic, quality, starts = recipes(verdict.profile) or self._recipe(verdict.profile)
            if topic:
                own = [quality, (SOURCE_HEADER, source % offset)]
                if verdict.correction:
                    value = verdict.correction.value
                    own.append((CORRECTED_HEADER, verdict.correction.old_values))
                # Positional, which the client parses faster. The two Nones are callbacks.
                produce(
                    topic,
                    value,
                    key,
                    partition,
                    None,
                    None,
                    timestamp,
                    foreign(headers) + own if headers else own,
                )
            if starts or verdict.readings:
                if subjects or offset == last:
                    action = "aborted" if offset == last else ACTIONS[verdict.route]
                    starts = self._event_starts(verdict, subjects.get(offset), action)
                end = event_end % (offset, timestamp)
                for start in starts:
                    produce(events_topic, start + end, key, partition)

    def _event_starts(self, verdict: Verdict, subject: Subject | None, action: str) -> list[bytes]:
        if verdict.readings and subject and subject.readings:
            return [
                b'%b,"reading":%d' % (start, index)
                for index, reading in verdict.readings.items()
                if reading.defects
                for start in self._event_starts(reading, subject.readings[index], action)
            ]
        starts = self._starts(verdict.profile, action)
        if subject is None:
            return starts
        quotes = (self._events.quotes(subject, each) for each in verdict.defects)
        return list(map(bytes.__add__, starts, quotes))

    def _constant_starts(self, profile: Profile, action: str) -> list[bytes]:
        return [self._events.defect_start(each, action, profile) for each in profile.defects]

    def _recipe(self, profile: Profile) -> Recipe:
        if len(self._recipes) >= self._events.room:
            self._recipes.clear()
        topic = getattr(self._outputs, profile.route) if self._forwards else None
        starts = self._starts(profile, ACTIONS[profile.route])
        recipe = self._recipes[profile] = topic, (QUALITY_HEADER, profile.header), starts
        return recipe

    def _report_alterations(self, run: Run, produce: Produce) -> None:
        for at, (offset, timestamp) in enumerate(zip(run.offsets, run.timestamps, strict=True)):
            if offset in run.lost_headers:
                message = "The record lost its headers, since the name of one is not UTF-8."
                self._notify(run, at, produce, "altered", "warning", message, part="headers")
            if timestamp == 0:
                message = "The record's timestamp of 0 became the time of writing."
                self._notify(run, at, produce, "altered", "warning", message, part="timestamp")

    def _notify(
        self,
        run: Run,
        at: int,
        produce: Produce,
        kind: str,
        severity: Severity,
        message: str,
        **details: object,
    ) -> None:
        place = {"topic": run.topic, "partition": run.partition, "offset": run.offsets[at]}
        event = self._events.process(kind, severity, message, **place, **details)
        produce(self._outputs.events, event, run.keys[at], run.partition)
