"""Reference tables from a compacted topic: read to the end at first, and then followed."""

import contextlib
import logging
import time
from collections import deque
from typing import Any

from confluent_kafka import OFFSET_BEGINNING, KafkaException, TopicPartition

from gate.dmn.table import located
from gate.errors import GateError, RegistryUnavailable, RulesError
from gate.feel.causes import Cause
from gate.feel.limits import LimitError
from gate.feel.values import Value
from gate.quality.state.memory import key_bytes
from gate.quality.tables import ReferenceTable, Row
from gate.records.faults import Fault
from gate.records.wire import VALUE_SCHEMA, Schemas, Wire, frame_in
from gate.stream.batch import runs_of
from gate.stream.clients import Cluster, describe
from gate.stream.scan import Scanner
from gate.stream.topics import Topics

log = logging.getLogger("gate")

_BATCH = 5000
_RECOUNT_SECONDS = 30.0


class FollowedTable:
    """A message's key says which row it replaces or, as a tombstone, removes."""

    def __init__(
        self,
        table: ReferenceTable,
        topic: str,
        cluster: Cluster,
        group: str,
        schemas: Schemas | None,
    ) -> None:
        self._table, self._topic, self._cluster, self._schemas = table, topic, cluster, schemas
        self._wire = Wire(None, schemas)
        self._rows: dict[object, Row] = {}
        self._positions: dict[int, int] = {}
        self._arrived: deque[Any] = deque()
        self._is_loaded = False
        self._next_count = time.monotonic() + _RECOUNT_SECONDS
        self._scanner = Scanner(cluster, group)
        with contextlib.ExitStack() as unless_it_works:
            unless_it_works.callback(self.close)
            with contextlib.suppress(RegistryUnavailable):
                self._load()
            unless_it_works.pop_all()

    def close(self) -> None:
        self._scanner.close()

    def follow(self) -> None:
        """Raises RegistryUnavailable while the table cannot be brought up to date."""
        if not self._is_loaded:
            self._load()
        if time.monotonic() > self._next_count:
            self._next_count = time.monotonic() + _RECOUNT_SECONDS
            self._follow_new_partitions()
        if not self._arrived:
            self._arrived += self._scanner.arrived(_BATCH)
            self._positions |= {each.partition(): each.offset() + 1 for each in self._arrived}
        while self._arrived:
            try:
                self._replace(self._identity(self._arrived[0]), self._row_in(self._arrived[0]))
            except RulesError as error:
                log.error("%s. Mend it before the gate next starts or changes rules", error)
            self._arrived.popleft()

    def _load(self) -> None:
        self._rows.clear()
        try:
            self._read_to_end(Topics(self._cluster).existing(self._topic).partitions)
        except KafkaException as error:
            raise GateError(
                f'cannot read the reference topic "{self._topic}": {describe(error)}'
            ) from None
        self._is_loaded = True
        level = (
            logging.WARNING if any(self._positions.values()) and not self._rows else logging.INFO
        )
        log.log(level, 'The reference topic "%s" gives %d rows', self._topic, len(self._rows))

    def _replace(self, identity: object, row: Row | None) -> None:
        if old := self._rows.pop(identity, None):
            self._table.remove(old)
        if row:
            self._rows[identity] = row
            self._add(identity, row)

    def _add(self, identity: object, row: Row) -> None:
        with located(f'the reference topic "{self._topic}", Kafka key {identity!r:.80}'):
            self._table.add(row)

    def _follow_new_partitions(self) -> None:
        count = self._scanner.partitions(self._topic)
        if count > len(self._positions):
            self._positions = dict.fromkeys(range(count), OFFSET_BEGINNING) | self._positions
            self._assign()

    def _read_to_end(self, partitions: int) -> None:
        # Only a key's latest message counts, so a bad row that was since replaced is no fault.
        faults: dict[object, RulesError] = {}
        for partition in range(partitions):
            span = self._scanner.span((self._topic, partition))
            self._positions[partition] = span.stop
            for batch in self._scanner.batches((self._topic, partition), span):
                for message in batch:
                    self._rows.pop(identity := self._identity(message), None)
                    faults.pop(identity, None)
                    try:
                        if row := self._row_in(message):
                            self._rows[identity] = row
                    except RulesError as error:
                        faults[identity] = error
        if faults:
            raise next(iter(faults.values()))
        self._table.clear()
        for identity, row in self._rows.items():
            self._add(identity, row)
        self._assign()

    def _assign(self) -> None:
        self._scanner.follow(
            [TopicPartition(self._topic, *place) for place in self._positions.items()]
        )

    def _row_in(self, message: Any) -> Row | None:
        if message.value() is None:
            return None
        where = f"partition {message.partition()}, offset {message.offset()}"
        with located(f'the reference topic "{self._topic}", {where}'):
            fields = self._fields_in(message)
            if fields is None:
                return None
            if missing := [column for column in self._table.columns if column not in fields]:
                raise RulesError(f'it has no "{missing[0]}"; write null for an empty one')
            return self._table.row_from(fields)

    def _fields_in(self, message: Any) -> dict[str, Value] | None:
        """None where the table's `record` gives null, as it does for a row that was deleted."""
        headers = runs_of([message], one_topic=True)[0].headers[0] if self._schemas else None
        whole = self._wire.decode(frame_in(headers, VALUE_SCHEMA) + message.value())
        if type(whole) is Fault:
            raise RulesError(whole.explanation)
        around = self._key(message), headers, max(0, message.timestamp()[1]), self._topic
        try:
            fields = self._table.intake.open(whole, *around)[1]
        except LimitError:
            raise RulesError(f"record: {Cause.LIMIT.explanation}") from None
        if type(fields) is dict or (fields is None and self._table.settings.record):
            return fields
        raise RulesError("the row is not an object")

    def _key(self, message: Any) -> Value:
        key = message.key()
        decoded = self._schemas.key(key, None, self._topic) if self._schemas else key
        return key if type(decoded) is Fault else decoded

    def _identity(self, message: Any) -> object:
        """A key that is decoded stays the same when its schema evolves."""
        key = self._key(message)
        return (
            (key if type(key) is bytes else key_bytes(key))
            or message.key()
            or (
                message.partition(),
                message.offset(),
            )
        )
