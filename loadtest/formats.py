"""The same kinds of record in each format, with the quickest library call that decodes each."""

import base64
import functools
import io
import itertools
import random
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import fastavro
import jsonschema_rs
import orjson
from google.protobuf import descriptor_pool, message_factory
from google.protobuf.descriptor_pb2 import FieldDescriptorProto, FileDescriptorProto

from gate.demo import fleet
from loadtest import case_study

DEVICES = 2000


class Feed(NamedTuple):
    pack: Path
    values: Callable[[int], Iterator[bytes]]
    make_decoder: Callable
    """Can be pickled, for the loop's process."""
    has_schema: bool = True


def _json_decoder():
    return orjson.loads


def _avro_decoder(schema):
    parsed = fastavro.parse_schema(schema)
    return lambda value: fastavro.schemaless_reader(io.BytesIO(value[5:]), parsed)


def _message_class(serialized):
    file = descriptor_pool.DescriptorPool().AddSerializedFile(serialized)
    return message_factory.GetMessageClass(file.message_types_by_name["Server"])


def _protobuf_decoder(serialized):
    parse = _message_class(serialized).FromString
    return lambda value: parse(value[6:])


def _json_schema_decoder(schema):
    is_valid = jsonschema_rs.validator_for(schema).is_valid
    return lambda value: is_valid(orjson.loads(value[5:]))


def _servers(folder, encode):
    return lambda count: map(encode, map(orjson.loads, case_study.records(folder, count)))


def _fields(folder):
    return list(dict.fromkeys(itertools.chain(*map(orjson.loads, case_study.records(folder, 500)))))


def avro(folder, registry, _):
    fields = [
        {"name": name, "type": ["null", "string"], "default": None} for name in _fields(folder)
    ]
    schema = {"type": "record", "name": "Server", "fields": fields}
    frame, parsed = registry.add("avro", schema), fastavro.parse_schema(schema)

    def encode(record):
        fastavro.schemaless_writer(written := io.BytesIO(), parsed, record)
        return frame + written.getvalue()

    return Feed(folder, _servers(folder, encode), functools.partial(_avro_decoder, schema))


def protobuf(folder, registry, _):
    fields = [
        FieldDescriptorProto(name=name, number=number, type="TYPE_STRING", label="LABEL_OPTIONAL")
        for number, name in enumerate(_fields(folder), 1)
    ]
    types = [{"name": "Server", "field": fields}]
    file = FileDescriptorProto(
        name="s.proto", syntax="proto3", message_type=types
    ).SerializeToString()
    frame = registry.add("protobuf", base64.b64encode(file).decode(), "PROTOBUF") + b"\0"
    message = _message_class(file)
    values = _servers(folder, lambda record: frame + message(**record).SerializeToString())
    return Feed(folder, values, functools.partial(_protobuf_decoder, file))


def json_schema(folder, registry, _):
    schema = {
        "type": "object",
        "properties": {name: {"type": "string"} for name in _fields(folder)},
    }
    frame = registry.add("json", schema, "JSON")
    values = _servers(folder, lambda record: frame + orjson.dumps(record))
    return Feed(folder, values, functools.partial(_json_schema_decoder, schema))


def uplink_values(count):
    """Of about 2 kB, as three gateways hear them. Each sample of 500 has the same faults."""
    chance = random.Random(1)
    for number in range(count):
        device, at = (
            f"fridge-{number % DEVICES}",
            f"2026-03-01T08:00:00.{chance.randrange(10**9):09}Z",
        )
        gateways = [
            {
                "gateway_ids": {"gateway_id": f"gateway-{each}", "eui": chance.randbytes(8).hex()},
                "time": at,
                "timestamp": chance.randrange(2**32),
                "received_at": at,
                "rssi": -chance.randrange(60, 110),
                "channel_rssi": -90,
                "snr": 7.25,
                "location": {"latitude": 52.3731, "longitude": 4.8922, "source": "SOURCE_REGISTRY"},
                "uplink_token": base64.b64encode(chance.randbytes(48)).decode(),
            }
            for each in range(3)
        ]
        temperature = 327.67 if number % 50 == 0 else round(chance.gauss(4, 1), 2)
        uplink = {
            "session_key_id": "AYkZ0b1xXm4c3p7QdH0Kqw==",
            "f_port": 2,
            "f_cnt": number // 500 + 1,
            "frm_payload": base64.b64encode(chance.randbytes(9)).decode(),
            "decoded_payload": {"temperature": temperature, "battery": 3.05, "humidity": 61},
            "rx_metadata": gateways,
            "settings": {"data_rate": {"lora": {"bandwidth": 125000, "spreading_factor": 7}}},
            "received_at": at,
            "consumed_airtime": "0.061696s",
            "network_ids": {"net_id": "000013", "tenant_id": "ttn", "cluster_id": "eu1"},
        }
        ids = {"device_id": device, "application_ids": {"application_id": "cold-chain"}}
        yield orjson.dumps(
            {
                "end_device_ids": ids
                | {"dev_eui": f"{number % DEVICES:016X}", "dev_addr": "260B12C4"},
                "correlation_ids": [f"gs:uplink:{chance.randbytes(13).hex()}" for _ in range(5)],
                "received_at": at,
                "uplink_message": uplink,
            }
        )


def uplinks_with_history(*_):
    return Feed(fleet.PACK.with_name("things-stack"), uplink_values, _json_decoder, False)


def uplinks(folder, registry, scratch):
    """The shipped pack, with a frame counter that looks at no history."""
    feed = uplinks_with_history()
    pack = shutil.copytree(feed.pack, Path(scratch, "uplinks"))
    model = pack / "uplinks.dmn"
    model.write_text(model.read_text().replace("counter - previous(counter)", "counter"))
    return feed._replace(pack=pack)


FEEDS = {
    each.__name__: each for each in (uplinks, uplinks_with_history, avro, protobuf, json_schema)
}
