"""Reference tables from a compacted topic: read to the end at first, and then followed."""

import contextlib
import logging
import time
from typing import Any

from confluent_kafka import OFFSET_BEGINNING, KafkaException, TopicPartition

from gate.dmn.table import located
from gate.errors import GateError, RulesError
from gate.quality.tables import ReferenceTable, Row
from gate.records.json import Fault, decode_object
from gate.stream.clients import Cluster, describe
from gate.stream.scan import Scanner
from gate.stream.topics import Topics

log = logging.getLogger("gate")

_BATCH = 5000
_RECOUNT_SECONDS = 30.0


class FollowedTable:
    """A message's key says which row it replaces or, as a tombstone, removes."""

    def __init__(self, table: ReferenceTable, topic: str, cluster: Cluster, group: str) -> None:
        self._table, self._topic = table, topic
        self._rows: dict[object, Row] = {}
        self._positions: dict[int, int] = {}
        self._next_count = time.monotonic() + _RECOUNT_SECONDS
        self._scanner = Scanner(cluster, group)
        with contextlib.ExitStack() as unless_it_works:
            unless_it_works.callback(self.close)
            try:
                self._read_to_end(Topics(cluster).existing(topic).partitions)
            except KafkaException as error:
                raise GateError(
                    f'cannot read the reference topic "{topic}": {describe(error)}'
                ) from None
            unless_it_works.pop_all()

    def close(self) -> None:
        self._scanner.close()

    def follow(self) -> None:
        if time.monotonic() > self._next_count:
            self._next_count = time.monotonic() + _RECOUNT_SECONDS
            self._follow_new_partitions()
        for message in self._scanner.arrived(_BATCH):
            self._positions[message.partition()] = message.offset() + 1
            try:
                self._replace(_identity(message), self._row_in(message))
            except RulesError as error:
                log.error("%s. Mend it before the gate next starts or changes rules", error)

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
                    self._rows.pop(identity := _identity(message), None)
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
            fields = decode_object(message.value())
            if isinstance(fields, Fault):
                raise RulesError(fields.explanation)
            if missing := [column for column in self._table.columns if column not in fields]:
                raise RulesError(f'it has no "{missing[0]}"; write null for an empty one')
            return self._table.row_from(fields)


def _identity(message: Any) -> object:
    return message.key() or (message.partition(), message.offset())
