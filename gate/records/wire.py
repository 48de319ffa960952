"""A message's value and key on the wire: plain JSON, or framed for a schema registry."""

import functools
import logging
import time
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, Protocol

from gate.errors import needing
from gate.feel.values import Value
from gate.records.faults import DoesNotFit, Fault, UnusableSchema
from gate.records.json import JsonCodec
from gate.records.shapes import Place, Shape

if TYPE_CHECKING:
    from gate.records.registry import Registered

log = logging.getLogger("gate")

VALUE_SCHEMA, KEY_SCHEMA = "__value_schema_id", "__key_schema_id"
"""Headers that hold the frame, for producers that leave it off the bytes."""

_FRAME_LENGTHS = {b"\0": 5, b"\1": 17}
_MAX_CODECS = 1000
_UNUSABLE_SECONDS = 30.0


class Codec(Protocol):
    def decode(self, value: bytes, start: int) -> Value:
        """Or a `Fault`."""

    def changed(self, value: bytes, start: int, changes: Mapping[Place, Value]) -> bytes:
        """Raises DoesNotFit."""


class _Refusal:
    def __init__(self, fault: Fault) -> None:
        self._fault = fault

    def decode(self, value: bytes, start: int) -> Value:
        return self._fault

    def changed(self, value: bytes, start: int, changes: Mapping[Place, Value]) -> bytes:
        raise DoesNotFit


class Schemas:
    """A schema registry, and what has been fetched from it."""

    def __init__(self, settings: str | Mapping[str, Any], *, for_keys: bool | None = None) -> None:
        """`settings` is its URL, or those of confluent-kafka's registry client.

        Keys are decoded if `for_keys` says so, or by default if there is a subject `TOPIC-key`.
        """
        with needing("registry", "a schema registry"):
            from gate.records import avro, json_schema, protobuf, registry

        self._registry = registry.Registry(
            {"url": settings} if isinstance(settings, str) else settings
        )
        self._makers: dict[str, Callable[[str, dict[str, str], Shape], Codec]] = {
            "AVRO": avro.AvroCodec,
            "PROTOBUF": protobuf.ProtobufCodec,
            "JSON": json_schema.JsonSchemaCodec,
        }
        self._for_keys = for_keys
        self._fetched: dict[bytes, Registered] = {}
        self._unusable: dict[bytes, float] = {}
        self._keys = Wire(None, self)
        self.forget_misses = self._registry.forget_misses

    def codec(self, frame: bytes, shape: Shape) -> Codec | Fault:
        """Raises RegistryUnavailable."""
        if self._unusable.get(frame, 0.0) > time.monotonic():
            return Fault.UNUSABLE_SCHEMA
        try:
            found = self._fetched.get(frame) or self._registry.schema(frame)
            if found is None:
                return Fault.UNKNOWN_SCHEMA
            if found.format not in self._makers:
                raise UnusableSchema(f"its format is {found.format}")
            codec = self._makers[found.format](found.text, found.references, shape)
        except (UnusableSchema, RecursionError) as error:
            log.error(
                "The schema with the id %d cannot be used: %s", int.from_bytes(frame[1:]), error
            )
            self._unusable[frame] = time.monotonic() + _UNUSABLE_SECONDS
            return Fault.UNUSABLE_SCHEMA
        if len(self._fetched) >= _MAX_CODECS:
            self._fetched = {}
        self._fetched[frame] = found
        return codec

    def key(self, key: Any, headers: Any, topic: str | None) -> Value:
        """The decoded key, a `Fault`, or the key as it is if it is not the registry's."""
        if type(key) is not bytes or self._for_keys is False:
            return key
        if frame := frame_in(headers, KEY_SCHEMA):
            return self._keys.decode(frame + key)
        # A key that is a binary number starts with a zero too.
        if key[:1] != b"\0" or len(key) < 5:
            return key
        if self._for_keys or (topic and self._registry.has_subject(f"{topic}-key")):
            return self._keys.decode(key)
        return key if topic or type(decoded := self._keys.decode(key)) is Fault else decoded


class Wire:
    """Decodes the parts of a value that a shape wants. One without a frame is JSON."""

    def __init__(self, shape: Shape, schemas: Schemas | None) -> None:
        self._shape, self._schemas, self._json = shape, schemas, JsonCodec(shape)
        self._codecs: dict[bytes, Codec] = {}
        self.decode: Callable[[bytes], Value] = self._decode if schemas else self._json.decode

    def changed(self, value: bytes, changes: Mapping[Place, Value]) -> bytes:
        """Under the value's own schema. Raises DoesNotFit."""
        codec, start = self._codec(value)
        return codec.changed(value, start, changes)

    def _decode(self, value: bytes) -> Value:
        if codec := self._codecs.get(value[:5]):
            return codec.decode(value, 5)
        codec, start = self._codec(value)
        return codec.decode(value, start)

    def _codec(self, value: bytes) -> tuple[Codec, int]:
        start = _FRAME_LENGTHS.get(value[:1])
        if self._schemas is None or start is None:
            return self._json, 0
        if len(frame := value[:start]) < start:
            return _refusal(Fault.SCHEMA_MISMATCH), 0
        codec = self._codecs.get(frame) or self._schemas.codec(frame, self._shape)
        if isinstance(codec, Fault):
            return _refusal(codec), 0
        if len(self._codecs) >= _MAX_CODECS:
            self._codecs = {}
        self._codecs[frame] = codec
        return codec, start


_refusal = functools.cache(_Refusal)


def frame_in(headers: Mapping[str, Any] | Iterable[tuple[str, Any]] | None, name: str) -> bytes:
    frame = dict(headers or ()).get(name)
    if not isinstance(frame, bytes) or not (start := _FRAME_LENGTHS.get(frame[:1])):
        return b""
    # Only Protobuf's indexes may follow the id: a count, and as many numbers.
    indexes = frame[start + 1 :]
    count = frame[start] / 2 if len(frame) > start else 0
    is_whole = len(frame) >= start and sum(byte < 0x80 for byte in indexes) == count
    return frame if is_whole and indexes[-1:] < b"\x80" else b""
