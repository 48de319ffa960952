"""Protobuf messages of one file, which comes as a serialized descriptor."""

import base64
import functools
import json
from collections.abc import Callable, Iterator, Mapping
from datetime import date, timedelta
from decimal import Decimal
from operator import attrgetter
from typing import Any

import confluent_kafka.schema_registry.protobuf  # noqa: F401  It loads the files that go unsent.
from google.protobuf import descriptor_pool, json_format, message_factory
from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.descriptor_pb2 import FileDescriptorProto
from google.protobuf.message import DecodeError, Error

from gate.feel import numbers, temporal
from gate.feel.program import context_maker
from gate.feel.values import Value, from_python, to_json, to_text
from gate.records import scalars
from gate.records.faults import DoesNotFit, Fault, UnusableSchema
from gate.records.shapes import Place, Shape, below, wanted

Convert = Callable[[Any], Value]

_MAX_NESTED_TYPES = 32
_SCALARS: dict[int, Convert] = {
    FieldDescriptor.TYPE_FLOAT: scalars.from_single,
    FieldDescriptor.TYPE_DOUBLE: scalars.from_double,
    FieldDescriptor.TYPE_BYTES: scalars.from_bytes,
}


def _nanoseconds(span: Any) -> int:
    return span.seconds * temporal.SECOND + span.nanos  # type: ignore[no-any-return]


def _from_value(value: Any) -> Value:
    """Of `google.protobuf.Value`, which is JSON."""
    match kind := value.WhichOneof("kind"):
        case None | "null_value":
            return None
        case "struct_value" | "list_value":
            inner = getattr(value, kind)
            return _WELL_KNOWN[inner.DESCRIPTOR.full_name](inner)
    return from_python(getattr(value, kind))


_WELL_KNOWN: dict[str, Convert] = {
    "google.protobuf.Timestamp": lambda at: scalars.from_epoch(_nanoseconds(at)),
    "google.protobuf.Duration": lambda span: temporal.make_duration(_nanoseconds(span)),
    "google.protobuf.Struct": lambda it: {key: _from_value(it.fields[key]) for key in it.fields},
    "google.protobuf.Value": _from_value,
    "google.protobuf.ListValue": lambda it: list(map(_from_value, it.values)),
    "google.type.Date": lambda day: temporal.make_date(day.year, day.month, day.day),
    "google.type.TimeOfDay": lambda at: temporal.make_time(
        at.hours * temporal.HOUR + at.minutes * temporal.MINUTE + _nanoseconds(at), None
    ),
    "google.type.Decimal": lambda number: numbers.parse(number.value),
    "confluent.type.Decimal": lambda number: scalars.from_unscaled(number.value, number.scale),
}


class ProtobufCodec:
    def __init__(self, text: str, references: Mapping[str, str], shape: Shape) -> None:
        self._pool, self._references, self._shape = (
            descriptor_pool.DescriptorPool(),
            references,
            shape,
        )
        self._added: set[str] = set()
        try:
            self._file = _descriptor("schema of the record", text)
            self._add(self._file)
        except (ValueError, TypeError, KeyError, Error) as error:
            raise UnusableSchema(f"it is not a whole serialized descriptor ({error})") from None
        self._messages: dict[tuple[str, int], Convert] = {}
        self._types: dict[bytes, tuple[Any, Convert]] = {}

    def decode(self, value: bytes, start: int) -> Value:
        try:
            # Nearly every record is of the file's first type, which a single 0 stands for.
            indexes = b"\0" if value[start] == 0 else _indexes_in(value, start)
            parse, convert = self._types.get(indexes) or self._type(indexes)
            message = parse(value[start + len(indexes) :])
            return convert(message) if message.IsInitialized() else Fault.SCHEMA_MISMATCH
        except (DecodeError, IndexError, ValueError):
            return Fault.SCHEMA_MISMATCH

    def changed(self, value: bytes, start: int, changes: Mapping[Place, Value]) -> bytes:
        indexes = _indexes_in(value, start)
        start += len(indexes)
        message = self._type(indexes)[0](value[start:])
        try:
            for place, new in changes.items():
                _set(message, place, new)
            return value[:start] + message.SerializeToString()  # type: ignore[no-any-return]
        except (json_format.Error, Error, LookupError, TypeError, ValueError, AttributeError):
            raise DoesNotFit from None

    def _add(self, file: FileDescriptorProto) -> None:
        self._added.add(file.name)
        for name in file.dependency:
            if name in self._added:
                continue
            if name in self._references:
                self._add(_descriptor(name, self._references[name]))
            else:
                built_in = descriptor_pool.Default().FindFileByName(name).serialized_pb
                self._add(FileDescriptorProto.FromString(built_in))
        self._pool.Add(file)

    def _type(self, indexes: bytes) -> tuple[Any, Convert]:
        names, candidates = [self._file.package], self._file.message_type
        for index in list(_varints(indexes, 0))[1:] or [0]:
            names.append(candidates[index].name)
            candidates = candidates[index].nested_type
        descriptor = self._pool.FindMessageTypeByName(".".join(filter(None, names)))
        parse = message_factory.GetMessageClass(descriptor).FromString
        self._types[indexes] = parse, self._of_message(descriptor, self._shape)
        return self._types[indexes]

    def _of_message(self, descriptor: Any, shape: Shape) -> Convert:
        if descriptor.full_name in _WELL_KNOWN:
            return _WELL_KNOWN[descriptor.full_name]
        if descriptor.file.name == "google/protobuf/wrappers.proto":
            inner = _SCALARS.get(descriptor.fields[0].type, from_python)
            return lambda wrapper: inner(wrapper.value)
        key = descriptor.full_name, id(shape)
        if key in self._messages:
            return self._messages[key]
        fields = [field for field in descriptor.fields if wanted(shape, field.name)]
        names = [field.name for field in fields]
        optional = [field.name for field in fields if field.has_presence]
        # Asked for two names or more, the getter gives a tuple.
        values_of = attrgetter(*names, "DESCRIPTOR", "DESCRIPTOR")
        as_context = context_maker(names)
        converted: list[tuple[str, Convert]] = []

        def of_message(message: Any) -> Value:
            record = as_context(values_of(message))
            for name in optional:
                if not message.HasField(name):
                    record[name] = None
            for name, convert in converted:
                if (value := record[name]) is not None:
                    record[name] = convert(value)
            return record

        self._messages[key] = of_message  # A field may be of this very type.
        for field in fields:
            if convert := self._of_field(field, below(shape, field.name)):
                converted.append((field.name, convert))
        return of_message

    def _of_field(self, field: Any, shape: Shape) -> Convert | None:
        if field.message_type and field.message_type.GetOptions().map_entry:
            entry = self._of_one(field.message_type.fields_by_name["value"], None) or from_python
            return lambda entries: {to_text(key): entry(entries[key]) for key in entries}
        one = self._of_one(field, shape)
        if field.is_repeated:
            return (lambda items: list(map(one, items))) if one else list
        return one

    def _of_one(self, field: Any, shape: Shape) -> Convert | None:
        if field.message_type:
            return self._of_message(field.message_type, shape)
        if field.enum_type:
            names = {each.number: each.name for each in reversed(field.enum_type.values)}
            return lambda number: names.get(number, number)
        if field.type == FieldDescriptor.TYPE_STRING and not _checks_text(field.file):
            return from_python
        return _SCALARS.get(field.type)


def _descriptor(name: str, text: str) -> FileDescriptorProto:
    file = FileDescriptorProto.FromString(base64.b64decode(text, validate=True))
    file.name = name
    return file


@functools.lru_cache(maxsize=64)
def _checks_text(file: Any) -> bool:
    """Other syntaxes can give bytes for a string that is not UTF-8."""
    return FileDescriptorProto.FromString(file.serialized_pb).syntax == "proto3"


def _varints(content: bytes, start: int) -> Iterator[int]:
    """Zigzag, and never negative here."""
    number = shift = 0
    for byte in memoryview(content)[start:]:
        number, shift = number | (byte & 0x7F) << shift, shift + 7
        if byte < 0x80:
            if number & 1 or (shift > 7 and not byte):
                raise ValueError
            yield number >> 1
            number = shift = 0
        elif shift > 21:
            raise ValueError


def _indexes_in(value: bytes, start: int) -> bytes:
    """The bytes that say which of the file's types this is: a count, and as many indexes."""
    count, end = next(_varints(value, start), _MAX_NESTED_TYPES), start + 1
    if count >= _MAX_NESTED_TYPES:
        raise ValueError
    while count:
        count -= value[end] < 0x80
        end += 1
    return value[start:end]


def _set(holder: Any, place: Place, new: Value) -> None:
    step, rest = place[0], place[1:]
    if hasattr(holder, "__getitem__"):  # A list, a map or a Struct.
        if rest:
            _set(holder[step], rest, new)
        else:
            holder[step] = json.loads(to_json(new))
        return
    field = holder.DESCRIPTOR.fields_by_name[step]
    if field.containing_oneof and holder.WhichOneof(field.containing_oneof.name) not in (
        None,
        step,
    ):
        raise DoesNotFit  # Setting it would clear the other.
    old = getattr(holder, field.name)
    if rest:
        _set(old, rest, new)
    else:
        written = _in_json_mapping(new, field, old)
        holder.ClearField(field.name)
        json_format.ParseDict({field.name: written}, holder)


def _in_json_mapping(value: Value, field: Any, old: Any) -> Any:
    match field.message_type and field.message_type.full_name, value:
        case "confluent.type.Decimal", int() | Decimal():
            scale = old.scale if old.precision else max(0, -int(Decimal(value).as_tuple().exponent))
            unscaled = scalars.to_unscaled(value, scale)
            precision = old.precision and max(
                old.precision, len(str(abs(int.from_bytes(unscaled, signed=True))))
            )
            return {"value": scalars.from_bytes(unscaled), "scale": scale, "precision": precision}
        case "google.type.Decimal", int() | Decimal():
            return {"value": to_text(value)}
        case "google.type.Date", date():
            return {"year": value.year, "month": value.month, "day": value.day}
        case "google.protobuf.Timestamp", date():
            return to_text(scalars.from_epoch(scalars.since_epoch(value)))
        case "google.protobuf.Duration", timedelta():
            return f"{Decimal(temporal.length_of(value)).scaleb(-9):f}s"
    return json.loads(to_json(value))
