"""Avro's binary encoding under one schema.

fastavro reads the bare types. Logical types are converted here, and only in the fields that are
wanted, so a timestamp past the year 9999 spoils one field and a correction leaves the others exact.
"""

import base64
import functools
import json
import uuid
from collections.abc import Callable, Mapping
from datetime import UTC, date, time
from decimal import Decimal
from io import BytesIO
from typing import Any

import fastavro

from gate.feel import temporal
from gate.feel.values import Value
from gate.records import scalars
from gate.records.avro_schema import (
    Schema,
    Stripper,
    branches_of,
    kind_of,
    parts_of,
    without_defaults,
)
from gate.records.faults import DoesNotFit, Fault, UnusableSchema
from gate.records.shapes import Place, Shape, below, wanted

Convert = Callable[[Any], Value] | None
"""None where fastavro's value is FEEL's already."""

_NANOSECONDS = {"millis": 10**6, "micros": 1000, "nanos": 1}
_PLAIN: dict[str, Convert] = {
    "float": scalars.from_single,
    "double": scalars.from_double,
    "bytes": scalars.from_bytes,
    "fixed": scalars.from_bytes,
}
_BAD_BYTES = (
    EOFError,
    IndexError,
    ValueError,
    OverflowError,
    MemoryError,
    StopIteration,
    TypeError,
)


class AvroCodec:
    def __init__(self, text: str, references: Mapping[str, str], shape: Shape) -> None:
        """Each of the references comes after those that it needs."""
        self._named: dict[str, Schema] = {}
        try:
            *needed, main = (json.loads(each) for each in (*references.values(), text))
            # fastavro parses any schema but a record anew for each value. This has the same bytes.
            self._is_held = not (isinstance(main, dict) and main.get("type") == "record")
            if self._is_held:
                main = {"type": "record", "name": "Holder", "fields": [{"name": "v", "type": main}]}
                shape = {"v": shape}
            schemas = [
                fastavro.parse_schema(without_defaults(each), self._named)
                for each in (*needed, main)
            ]
            self._schema = schemas[-1]
            self._bare = fastavro.parse_schema(Stripper(self._named).bare(self._schema, 0))
        except Exception as error:  # fastavro has no one class for a schema that it refuses.
            raise UnusableSchema(f"{type(error).__name__}: {error}") from None
        parts = (part for each in self._named.values() for part in parts_of(each))
        if any(kind_of(each) == "array" and self._is_empty(each["items"]) for each in parts):
            raise UnusableSchema("it has an array whose items take no bytes, and so has no bound")
        self._records: dict[tuple[str, int], Convert] = {}
        self._convert = self._converter(self._schema, shape)

    def decode(self, value: bytes, start: int) -> Value:
        stream = BytesIO(value)
        stream.seek(start)
        try:
            record: Any = fastavro.schemaless_reader(stream, self._bare)
            if stream.tell() != len(value):
                return Fault.SCHEMA_MISMATCH
            if self._convert:
                record = self._convert(record)
        except _BAD_BYTES:
            return Fault.SCHEMA_MISMATCH
        return record["v"] if self._is_held else record

    def changed(self, value: bytes, start: int, changes: Mapping[Place, Value]) -> bytes:
        written = BytesIO()
        written.write(value[:start])
        try:
            record = fastavro.schemaless_reader(BytesIO(value[start:]), self._bare)
            for place, new in changes.items():
                self._set(record, self._schema, ("v", *place) if self._is_held else place, new)
            fastavro.schemaless_writer(written, self._bare, record)
        except (*_BAD_BYTES, KeyError, AttributeError):
            raise DoesNotFit from None
        return written.getvalue()

    def _resolved(self, schema: Schema) -> Schema:
        return self._named.get(schema, schema) if isinstance(schema, str) else schema

    def _is_empty(self, schema: Schema, within: tuple[str, ...] = ()) -> bool:
        schema = self._resolved(schema)
        if kind_of(schema) in ("record", "error") and schema["name"] not in within:
            inner = (*within, schema["name"])
            return all(self._is_empty(field["type"], inner) for field in schema["fields"])
        return kind_of(schema) == "null" or (kind_of(schema) == "fixed" and not schema["size"])

    def _converter(self, schema: Schema, shape: Shape) -> Convert:
        schema = self._resolved(schema)
        match kind_of(schema):
            case "union":
                return self._of_union(schema, shape)
            case "record" | "error":
                return self._of_record(schema, shape)
            case "array":
                item = self._converter(schema["items"], shape)
                return item and (lambda items: list(map(item, items)))
            case "map":
                entry = self._converter(schema["values"], None)
                return entry and (lambda entries: {k: entry(v) for k, v in entries.items()})
        return _of_logical(schema) or _PLAIN.get(kind_of(schema))

    def _of_union(self, union: list[Schema], shape: Shape) -> Convert:
        branches = {
            label: self._converter(each, shape) for label, each in branches_of(union).items()
        }
        if len(branches) <= 1:
            only = next(iter(branches.values()), None)
            return only and (lambda value: None if value is None else only(value))

        def of_union(labelled: dict[str, Any] | None) -> Value:
            if labelled is None:
                return None
            ((label, value),) = labelled.items()
            convert = branches[label]
            return convert(value) if convert else value

        return of_union

    def _of_record(self, schema: Schema, shape: Shape) -> Convert:
        key = schema["name"], id(shape)
        if key in self._records:
            return self._records[key]
        converted: list[tuple[str, Callable[[Any], Value]]] = []

        def of_record(record: dict[str, Any]) -> Value:
            for name, convert in converted:
                record[name] = convert(record[name])
            return record

        self._records[key] = of_record  # A field may be of this very type.
        for field in schema["fields"]:
            name = field["name"]
            if wanted(shape, name) and (each := self._converter(field["type"], below(shape, name))):
                converted.append((name, each))
        self._records[key] = of_record if converted else None
        return self._records[key]

    def _set(self, holder: Any, schema: Schema, place: Place, new: Value) -> None:
        schema = self._resolved(schema)
        if isinstance(schema, list):
            branches = branches_of(schema)
            label = next(iter(holder if len(branches) > 1 else branches))
            schema, holder = (
                self._resolved(branches[label]),
                holder[label] if len(branches) > 1 else holder,
            )
        if kind_of(schema) in ("record", "error"):
            inner = {field["name"]: field["type"] for field in schema["fields"]}[place[0]]
        else:
            inner = schema["items" if isinstance(place[0], int) else "values"]
        if place[1:]:
            self._set(holder[place[0]], inner, place[1:], new)
        else:
            holder[place[0]] = self._written(new, inner)

    def _written(self, value: Value, schema: Schema) -> Any:
        schema = self._resolved(schema)
        match kind_of(schema), value:
            case "union", None if "null" in map(kind_of, schema):
                return None
            case "union", _:
                for label, branch in (branches := branches_of(schema)).items():
                    try:
                        written = self._written(value, branch)
                    except DoesNotFit:
                        continue
                    return {label: written} if len(branches) > 1 else written
            case "record" | "error", dict():
                fields = schema["fields"]
                return {f["name"]: self._written(value.get(f["name"]), f["type"]) for f in fields}
            case "array", list():
                return [self._written(item, schema["items"]) for item in value]
            case "map", dict():
                return {key: self._written(item, schema["values"]) for key, item in value.items()}
            case _:
                return _written_scalar(value, schema)
        raise DoesNotFit


def _logical(schema: Schema) -> tuple[str, int]:
    """Its logical type, and for a time the nanoseconds in its unit."""
    name = str(schema.get("logicalType", "")) if isinstance(schema, dict) else ""
    stem, _, unit = name.rpartition("-")
    return (stem, _NANOSECONDS[unit]) if unit in _NANOSECONDS else (name, 0)


def _of_logical(schema: Schema) -> Convert:
    logical, unit = _logical(schema)
    match kind_of(schema), logical:
        case "long", "timestamp" | "local-timestamp":
            zone = UTC if logical == "timestamp" else None
            return lambda count: scalars.from_epoch(count * unit, zone)
        case "int" | "long", "time":
            return lambda count: (
                temporal.make_time(count * unit, None) if 0 <= count * unit < temporal.DAY else None
            )
        case "int", "date":
            return scalars.from_days
        case "bytes" | "fixed", "decimal":
            return functools.partial(scalars.from_unscaled, scale=schema.get("scale", 0))
        case "fixed", "uuid" if schema["size"] == 16:
            return lambda content: str(uuid.UUID(bytes=content))
    return None


def _written_scalar(value: Value, schema: Schema) -> Any:
    logical, unit = _logical(schema)
    match kind_of(schema), value:
        case ("null", None) | ("boolean", bool()) | ("string", str()):
            return value
        case _, bool():
            pass
        case "enum", str() if value in schema["symbols"]:
            return value
        case "float" | "double", int() | Decimal():
            return float(value)
        case "int" | "long", date() if logical.endswith(("timestamp", "date")):
            return scalars.since_epoch(value) // (unit or temporal.DAY)
        case "int" | "long", time() if logical == "time":
            return temporal.instant_of(value) // unit
        case "int" | "long" as kind, int() | Decimal():
            bound = 2 ** (31 if kind == "int" else 63)
            if -bound <= value < bound and value == int(value):
                return int(value)
        case "bytes" | "fixed", int() | Decimal() if logical == "decimal":
            scale = schema.get("scale", 0)
            if abs(value) < 10 ** (schema["precision"] - scale):
                return scalars.to_unscaled(value, scale, schema.get("size"))
        case "bytes" | "fixed", str() if not logical:
            return base64.b64decode(value, validate=True)
    raise DoesNotFit
