"""Events for what the models did not predict. The log itself says which have been raised."""

from collections.abc import Iterator
from typing import Any

from gate.feel.values import to_text
from gate.insight.models.behaviour import Behaviour
from gate.insight.store import Store, Stream
from gate.insight.store.database import Rules
from gate.quality.context import moment
from gate.stream import events

Alarm = tuple[str, str, int | None, dict[str, Any]]
"""A type, a subject, the time that it is about, and the rest of the event."""


class Alarms:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._raised: dict[tuple[int, str, str], tuple[str, int | None]] = {}
        """What was written and may not have been read back yet."""

    def due(self, stream: Stream, rules: Rules, behaviour: Behaviour) -> Iterator[bytes]:
        """An event counts as raised once the next is asked for."""
        logged = {
            (stream.number, family, subject): (kind, since)
            for family, subject, kind, since in self._store.ask(
                "SELECT if(type LIKE 'certainty-%', 'certainty', type), subject, "
                "arg_max(type, time), max(since) "
                "FROM happenings WHERE stream = ? AND regexp_matches(type, "
                "'^(source|certainty)-') GROUP BY ALL",
                stream.number,
            )
        }
        head = {"pack": rules.pack, "pack_version": rules.version, "group": stream.group}
        head |= {"environment": stream.environment, "mode": "monitor"}
        for kind, subject, since, rest in (*self._changes(stream), *_states(behaviour)):
            name = stream.number, "certainty" if since is None else kind, subject
            last_kind, last_since = self._raised.get(name) or logged.get(
                name, ("certainty-regained", -1)
            )
            if kind != last_kind if since is None else since > (last_since or -1):
                about = rest | ({} if since is None else {"since": to_text(moment(since))})
                yield events.notice(kind, **head, **about)
                self._raised[name] = kind, since

    def _changes(self, stream: Stream) -> Iterator[Alarm]:
        for source, time, accuracy, usual in self._store.ask(CHANGES, stream.number):
            direction = "fell" if accuracy < usual else "rose"
            message = f"The source's accuracy {direction} from about {usual:.1%} to {accuracy:.1%}."
            severity = "warning" if accuracy < usual else "info"
            yield (
                "source-changed",
                source,
                time,
                {"severity": severity, "message": message, "source": source},
            )


CHANGES = """
SELECT source, time, 1 - defective / records, 1 - median(defective / records) OVER (
    PARTITION BY source ORDER BY number ROWS BETWEEN 20 PRECEDING AND 1 PRECEDING) AS usual
FROM windows WHERE stream = ? AND is_closed QUALIFY is_change AND usual IS NOT NULL ORDER BY time"""
"""Each unpredicted window's source, time and accuracy, and what was usual before it."""


def _states(behaviour: Behaviour) -> Iterator[Alarm]:
    for source in behaviour.sources:
        if source.freshness and not source.freshness.is_predicted:
            seconds = source.freshness.now * behaviour.unit_seconds
            message = f"The source has sent nothing for {seconds:,} seconds, which is unlike it."
            about = {"severity": "warning", "message": message, "source": source.name}
            yield "source-stale", source.name, source.last_heard, about
    for target in behaviour.targets:
        if outlook := target.outlook:
            settings, verb = target.settings, "meets" if outlook.is_met else "misses"
            details = {
                "severity": "info" if outlook.is_met else settings.severity,
                "message": f"It {verb} its requirement, at {outlook.certainty:.1%} certainty.",
                "target": settings.name,
                "notify": list(settings.notify),
                "improve": next(iter(outlook.gains)),
            }
            yield (
                "certainty-regained" if outlook.is_met else "certainty-lost",
                settings.name,
                None,
                details,
            )
