"""One record, fetched from Kafka by its position."""

import contextlib
from typing import Any

import msgspec
from confluent_kafka import KafkaException

from gate.errors import GateError
from gate.feel.limits import LIMIT_ERRORS
from gate.feel.values import to_json
from gate.insight.monitor import GROUP
from gate.records.faults import Fault
from gate.records.wire import VALUE_SCHEMA, Schemas, Wire, frame_in
from gate.stream.batch import runs_of
from gate.stream.clients import Cluster, describe
from gate.stream.scan import Scanner

_SHOWN_BYTES = 200_000


class Records:
    def __init__(self, cluster: Cluster, schemas: Schemas | None) -> None:
        self._cluster, self._wire = cluster, Wire(None, schemas) if schemas else None

    def fetch(self, topic: str, partition: int, offset: int) -> dict[str, Any]:
        """Its parts as text, or under "problem" why they cannot be had."""
        try:
            with contextlib.closing(Scanner(self._cluster, GROUP)) as scanner:
                is_kept = offset in scanner.span((topic, partition))
                found = next(
                    scanner.batches((topic, partition), range(offset, offset + is_kept)), None
                )
        except KafkaException as error:
            return {"problem": f"Kafka does not give the record: {describe(error)}"}
        if not found or found[0].offset() != offset:
            return {"problem": "Kafka no longer has the record; retention or compaction took it."}
        (run,) = runs_of(found[:1], one_topic=True)
        headers = [(name, _text(value)) for name, value in run.headers[0] or ()]
        value = self._readable(run.values[0], run.headers[0])
        return {
            "key": _text(run.keys[0]),
            "value": _text(value),
            "headers": headers,
            "timestamp": run.timestamps[0],
        }

    def _readable(self, value: bytes | None, headers: Any) -> bytes | None:
        if value is None:
            return None
        with contextlib.suppress(msgspec.DecodeError, *LIMIT_ERRORS):
            return msgspec.json.format(value)
        with contextlib.suppress(GateError, *LIMIT_ERRORS):
            decoded = (
                self._wire.decode(frame_in(headers, VALUE_SCHEMA) + value)
                if self._wire
                else Fault.FRAMED
            )
            if type(decoded) is not Fault:
                return msgspec.json.format(to_json(decoded))
        return value


def _text(content: bytes | None) -> str | None:
    if content is None:
        return None
    text = content[:_SHOWN_BYTES].decode(errors="backslashreplace") + "…" * (
        len(content) > _SHOWN_BYTES
    )
    return "".join(
        each if each.isprintable() or each == "\n" else repr(each)[1:-1] for each in text
    )
