"""One kind of record in every format, written by Confluent's own serializers."""

import json
from datetime import UTC, datetime
from decimal import Decimal

from confluent_kafka.schema_registry import (
    Schema,
    SchemaReference,
    SchemaRegistryClient,
    topic_subject_name_strategy,
)
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext

from tests.support.models import decision, input_data, table, write_pack
from tests.support.registry import compile_proto

FORMATS = ("json", "avro", "protobuf", "json-schema")
BY_TOPIC = {"subject.name.strategy": topic_subject_name_strategy}

_PLACE = {
    "type": "record",
    "name": "t.Place",
    "fields": [{"name": "site", "type": ["null", "string"]}],
}
_AVRO = {
    "type": "record",
    "name": "t.Reading",
    "fields": [
        {"name": "level", "type": ["null", "float"]},
        {
            "name": "price",
            "type": {"type": "bytes", "logicalType": "decimal", "precision": 22, "scale": 2},
        },
        {"name": "at", "type": {"type": "long", "logicalType": "timestamp-millis"}},
        {"name": "state", "type": {"type": "enum", "name": "State", "symbols": ["ON", "OFF"]}},
        {"name": "place", "type": "t.Place"},
        {"name": "serial", "type": "long"},
    ],
}
_PROTO = """syntax = "proto3"; package t;
import "place.proto"; import "google/protobuf/timestamp.proto";
import "confluent/type/decimal.proto";
message Other {}
message Reading {
  enum State { ON = 0; OFF = 1; }
  optional float level = 1; confluent.type.Decimal price = 2; google.protobuf.Timestamp at = 3;
  State state = 4; Place place = 5; int64 serial = 6;
}"""
_PLACE_PROTO = 'syntax = "proto3"; package t; message Place { optional string site = 1; }'


def reading(level=21.3, price="0.30", year=2026, state="ON", site="north", serial=2**62 + 1):
    at = datetime(year, 3, 1, 8, 0, 0, 250_000, UTC)
    fields = {"level": level, "price": Decimal(price), "at": at, "state": state}
    return fields | {"place": {"site": site}, "serial": serial}


READINGS = [
    reading(),
    reading(level=None),
    reading(level=21.31),
    reading(price="12345678901234567890.01"),
    reading(year=1969),
    reading(state="OFF"),
    reading(site=None),
    reading(site=None, level=0.0),
    reading(serial=2**62),
]
ROUTES = ["use", "cleanse", "cleanse", "cleanse", "cleanse", "discard", "use", "use", "cleanse"]


def readings_pack(folder, settings=""):
    rules = {
        "Level": "level != null and level <= 21.3",
        "Price": "price = 0.1 + 0.2",
        "Time": 'at = @"2026-03-01T08:00:00.25Z"',
        "State": 'state = "ON"',
        "Site": "place.site != null",
        "Serial": "odd(serial)",
    }
    rows = [["false", "-", '"discard"'], ["-", "true", '"use"'], ["-", "-", '"cleanse"']]
    return write_pack(
        folder,
        input_data("at", "date and time"),
        *(decision(name, logic, type_ref="boolean") for name, logic in rules.items()),
        decision("Route", table(["State", " and ".join(rules)], rows), rules),
        settings=settings
        + '\n[[events]]\nid = "site"\nrule = "Site"\nfield = "place.site"\ncorrect = \'"main"\'\n',
    )


def encoder(style, registry, topic, folder):
    client = SchemaRegistryClient({"url": registry.url})
    context = SerializationContext(topic, MessageField.VALUE)
    if style == "avro":
        registry.add("place-avro", _PLACE)
        schema = Schema(json.dumps(_AVRO), "AVRO", [SchemaReference("t.Place", "place-avro", 1)])
        write = AvroSerializer(client, schema, conf=BY_TOPIC)
        return lambda record: write(record, context)
    if style == "protobuf":
        message = compile_proto(folder, place=_PLACE_PROTO, reading=_PROTO)("t.Reading")
        write = ProtobufSerializer(message, client, BY_TOPIC)

        def as_protobuf(record):
            cents = int(record["price"] * 100).to_bytes(12, signed=True)
            return write(message(**record | {"price": {"value": cents, "scale": 2}}), context)

        return as_protobuf
    frame = b""
    if style == "json-schema":
        registry.add("place-json", {"type": "object", "required": ["site"]}, "JSON")
        schema = {
            "title": "Reading",
            "type": "object",
            "properties": {"place": {"$ref": "place.json"}},
        }
        links = [SchemaReference("place.json", "place-json", 1)]
        write = JSONSerializer(Schema(json.dumps(schema), "JSON", links), client, conf=BY_TOPIC)
        frame = write({}, context)[:5]  # It cannot write a decimal's own digits.

    def as_json(record):
        text = json.dumps(record | {"price": "PRICE", "at": record["at"].isoformat()})
        return frame + text.replace('"PRICE"', str(record["price"])).encode()

    return as_json
