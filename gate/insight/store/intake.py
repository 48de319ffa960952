"""Puts an event log's messages into the store."""

import decimal
import hashlib
from collections import Counter
from collections.abc import Sequence
from typing import Any

import msgspec

from gate.insight.store.database import Store
from gate.insight.store.events import Happening, Head, Outcome, Row, Tally, read_outcome
from gate.quality.context import milliseconds, moment
from gate.quality.description import Description
from gate.quality.totals import OTHER

MAX_STREAMS, MAX_SOURCES = 100, 200
"""In all, and for each stream. Further sources count as one."""

_DEFECT_START = b'{"version":1,"type":"defect",'
_MAX_EVENT_BYTES, _MAX_DEPTH = 2**20, 64
_MAX_KNOWN_PROFILES = 200_000
_UNREADABLE = (
    msgspec.MsgspecError,
    ValueError,
    RecursionError,
    OverflowError,
    decimal.InvalidOperation,
)
_HAPPENINGS = {"started", "stopped", "running", "rules-changed", "rules-rejected", "aborted"}
_HAPPENINGS |= {"altered", "missed", "silent", "returned"}
_HAPPENINGS |= {"source-changed", "source-stale", "certainty-lost", "certainty-regained"}

_SHARED = (
    'environment, "group", pack_version, id, rule, result, cause, severity, action, message, '
    "kind, profile, topic"
)
_TEXTS = (
    *_SHARED.replace('"', "").split(", "),
    "mode",
    "time",
    "key",
    "kafka_key",
    "source",
    "fields",
)
_COLUMNS = dict.fromkeys(_TEXTS, "VARCHAR") | {
    "partition": "INT",
    "offset": "BIGINT",
    "reading": "INT",
}
_STAGE = f"""CREATE OR REPLACE TEMP TABLE arrived AS
    SELECT *, hash({_SHARED}) AS signature, epoch_ms(try_cast(time AS TIMESTAMPTZ)) AS at_ms
    FROM read_json(?, format = 'newline_delimited', ignore_errors = true, columns = {_COLUMNS})
    WHERE length(environment) + length("group") + length(id) + length(topic) < 2000
        AND at_ms > 0 AND partition >= 0 AND "offset" >= 0
        AND severity IN ('info', 'warning', 'critical')"""

_read_head = msgspec.json.Decoder(Head).decode
_read_tally = msgspec.json.Decoder(Tally).decode
_read_happening = msgspec.json.Decoder(Happening).decode
_encode = msgspec.json.Encoder().encode


class Intake:
    """Call `take` within a transaction. After one fails, make a new intake."""

    def __init__(self, store: Store, *, by_place: bool = False) -> None:
        """With `by_place`, a record's place in its source stands for its time."""
        self._store, self._by_place = store, by_place
        self._streams = {(each.environment, each.group): each.number for each in store.streams()}
        self._sources: dict[int, set[str]] = {}
        self._named: dict[int, set[str]] = {}
        for stream, source in store.ask("SELECT DISTINCT stream, source FROM counts"):
            self._sources.setdefault(stream, set()).add(source)
        for each in store.streams():
            self._adopt(each.number, store.rules(each).description)
        self._is_defective: dict[str, bool] = {}
        self._rows: dict[str, list[Sequence[object]]] = {}
        self._counts = Counter[tuple[int, int, str, str, bool]]()

    def take(self, log: str, keys: Sequence[bytes | None], values: Sequence[bytes | None]) -> int:
        """Gives the number of messages that were skipped as foreign or broken."""
        defects, skipped = [], 0
        for key, value in zip(keys, values, strict=True):
            if not value or len(value) > _MAX_EVENT_BYTES:
                skipped += 1
                continue
            # Most events are defects as the gate writes them, which DuckDB reads in bulk.
            if not value.startswith(_DEFECT_START) or b"\n" in value:
                try:
                    value = self._take_other(log, value)
                except _UNREADABLE:
                    skipped, value = skipped + 1, None
            if value and key:
                defects.append(
                    b'{"kafka_key":%b,%b'
                    % (_encode(key[:200].decode(errors="backslashreplace")), value[1:])
                )
            elif value:
                defects.append(value)
        skipped += len(defects) - self._take_defects(log, defects)
        self._flush()
        return skipped

    def _take_other(self, log: str, value: bytes) -> bytes | None:
        """Gives a defect back, on one line."""
        head = _read_head(value)
        if head.type == "defect":
            return msgspec.json.format(value, indent=-1)
        if head.type == "tally":
            self._take_tally(log, _read_tally(value))
        elif head.type in _HAPPENINGS:
            self._take_happening(log, _read_happening(value))
        else:
            raise ValueError
        return None

    def _stream(self, log: str, environment: str, group: str) -> int:
        if (environment, group) not in self._streams:
            if len(self._streams) >= MAX_STREAMS:
                raise ValueError
            number = self._streams[environment, group] = max(self._streams.values(), default=-1) + 1
            self._rows.setdefault("streams", []).append((number, environment, group, log))
        return self._streams[environment, group]

    def _take_tally(self, log: str, tally: Tally) -> None:
        rows = [(row, self._profile(row), False) for row in tally.counts]
        rows += [(row, self._profile(row), True) for row in tally.readings]
        stream, time = self._stream(log, tally.environment, tally.group), tally.milliseconds
        if tally.mode == "replay":
            message = f"A replay released {sum(row.count for row in tally.counts):,} records."
            self._rows.setdefault("happenings", []).append(
                (stream, time, "replayed", "info", message, tally.pack_version, None, None)
            )
            return
        slot, judged = (
            tally.first_offset if self._by_place else time // 1000 * 1000,
            Counter[tuple[str, bool]](),
        )
        for row, profile, of_reading in rows:
            source = self._source(stream, row.source)
            self._counts[stream, slot, source, profile, of_reading] += row.count
            # A message of readings is counted by those, unless it has a defect of its own.
            if of_reading or not tally.readings or self._is_defective[profile]:
                judged[source, self._is_defective[profile]] += row.count
        for source in dict.fromkeys(source for source, _ in judged):
            defective = judged[source, True]
            counts = defective + judged[source, False], defective
            self._rows.setdefault("uncut", []).append((stream, source, time, *counts))

    def _profile(self, row: Row) -> str:
        if row.profile not in self._is_defective:
            body = _encode({name: getattr(row, name) for name in Outcome.__struct_fields__})
            outcome = read_outcome(body)
            _refuse_nesting(outcome.results, _MAX_DEPTH)
            row.profile = (
                row.profile if row.profile.isalnum() else hashlib.sha256(body).hexdigest()[:16]
            )
            if row.profile not in self._is_defective:
                self._rows.setdefault("new_profiles", []).append((row.profile, body.decode()))
                self._is_defective[row.profile] = outcome.is_defective
        return row.profile

    def _source(self, stream: int, source: str) -> str:
        known = self._sources.setdefault(stream, set())
        if source not in known:
            source = source[:200]
            if (
                source not in known
                and len(known) >= MAX_SOURCES
                and source not in self._named.get(stream, ())
            ):
                return OTHER
            known.add(source)
        return source

    def _take_happening(self, log: str, event: Happening) -> None:
        description = msgspec.json.decode(event.rules, type=Description | None)
        stream, time = self._stream(log, event.environment, event.group), event.milliseconds
        if description or event.type in ("started", "rules-changed"):
            self._adopt(stream, description := description or Description())
            row = stream, time, event.pack, event.pack_version, _encode(description).decode()
            self._rows.setdefault("rules", []).append(row)
        if event.type != "running":
            subject = event.target or event.source or event.key
            about = event.type, event.severity, event.message[:4000], event.pack_version, subject
            since = event.since and milliseconds(moment(event.since))
            self._rows.setdefault("happenings", []).append((stream, time, *about, since))

    def _adopt(self, stream: int, description: Description) -> None:
        self._named[stream] = {source for each in description.targets for source in each.sources}

    def _take_defects(self, log: str, lines: list[bytes]) -> int:
        if not lines:
            return 0
        run: Any = self._store.writer.execute
        run(_STAGE, [self._store.spooled(b"\n".join(lines))])
        taken = 0
        for environment, group, count in run(
            'SELECT environment, "group", count(*) FROM arrived GROUP BY ALL'
        ).fetchall():
            try:
                self._stream(log, environment, group)
                taken += count
            except ValueError:
                run(
                    'DELETE FROM arrived WHERE environment = ? AND "group" = ?',
                    [environment, group],
                )
        counted = "FROM arrived WHERE mode IS DISTINCT FROM 'replay'"
        run(
            f"INSERT INTO signatures SELECT DISTINCT ON (signature) signature, {_SHARED} "
            f"{counted} AND signature NOT IN (SELECT signature FROM signatures)"
        )
        time = '"offset"' if self._by_place else "least(at_ms, epoch_ms(now()))"
        cells = f'signature, {time}, partition, "offset", reading, coalesce(key, kafka_key), source'
        run(f"INSERT INTO defects SELECT {cells}, nullif(fields, '{{}}') {counted}")
        return taken

    def _flush(self) -> None:
        store, rows = self._store, self._rows
        rows["counts"] = [(*place, count) for place, count in self._counts.items() if count]
        if profiles := rows.pop("new_profiles", None):
            store.writer.execute(
                "CREATE OR REPLACE TEMP TABLE new_profiles AS FROM profiles LIMIT 0"
            )
            store.append("new_profiles", profiles)
            store.writer.execute(
                "INSERT INTO profiles FROM new_profiles WHERE profile NOT IN (SELECT profile "
                "FROM profiles)"
            )
        for table, new in rows.items():
            store.append(table, new)
        self._rows, self._counts = {}, Counter()
        if len(self._is_defective) > _MAX_KNOWN_PROFILES:
            self._is_defective.clear()


def _refuse_nesting(value: object, depth: int) -> None:
    if depth < 0:
        raise ValueError
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            _refuse_nesting(each, depth - 1)
