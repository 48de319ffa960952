import base64
import io
import struct
import time
from datetime import UTC, date, datetime, timedelta
from datetime import time as clock
from decimal import Decimal

import fastavro
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate import Gate, RegistryUnavailable, Schemas, UsageError
from gate.records.faults import DoesNotFit, Fault
from gate.records.wire import Wire
from tests.support import formats
from tests.support.models import decision, write_pack
from tests.support.registry import Registry, compile_proto


@pytest.fixture(scope="module")
def registry():
    with Registry() as server:
        yield server


@pytest.fixture(scope="module")
def encoders(registry, tmp_path_factory):
    folder = tmp_path_factory.mktemp("proto")
    return {style: formats.encoder(style, registry, style, folder) for style in formats.FORMATS}


@pytest.fixture(scope="module")
def gate(registry, tmp_path_factory):
    return Gate.load(
        formats.readings_pack(tmp_path_factory.mktemp("p")), schemas=Schemas(registry.url)
    )


@pytest.fixture
def wire(registry):
    return Wire(None, Schemas(registry.url))


def record_of(name="R", **fields):
    return {
        "type": "record",
        "name": name,
        "fields": [{"name": k, "type": v} for k, v in fields.items()],
    }


def avro(registry, schema, value, subject="any"):
    written = io.BytesIO()
    fastavro.schemaless_writer(written, schema, value)
    return registry.add(subject, schema) + written.getvalue()


def proto(registry, message):
    text = base64.b64encode(message.DESCRIPTOR.file.serialized_pb).decode()
    return registry.add("proto", text, "PROTOBUF") + b"\0" + message.SerializeToString()


def cause(verdict):
    return verdict.route, verdict.defects[0].cause


@pytest.mark.parametrize("style", formats.FORMATS)
def test_every_format_gives_the_results_of_plain_json(gate, encoders, style, tmp_path):
    plain = Gate.load(formats.readings_pack(tmp_path))
    for record, route in zip(formats.READINGS, formats.ROUTES, strict=True):
        verdict, expected = (
            gate.check(encoders[style](record)),
            plain.check(encoders["json"](record)),
        )
        assert (verdict.route, verdict.results) == (route, expected.results)
        assert verdict.defects == expected.defects


@pytest.mark.parametrize("style", ["avro", "protobuf"])
def test_a_correction_gives_the_bytes_that_the_producer_would_have(gate, encoders, style):
    correction = gate.check(encoders[style](formats.reading(site=None))).correction
    assert correction.value == encoders[style](formats.reading(site="main"))
    assert correction.old_values == b'{"place.site":null}'


@given(
    st.sampled_from(formats.FORMATS[1:]), st.integers(5, 60), st.binary(max_size=12), st.booleans()
)
def test_damaged_bytes_never_raise(gate, encoders, style, at, noise, cut):
    value = encoders[style](formats.reading(site=None))
    verdict = gate.check(value[:at] + noise + (b"" if cut else value[at + len(noise) :]))
    assert verdict.route == "use" or verdict.defects


def test_bytes_that_do_not_fit_their_schema_are_discarded(gate, encoders):
    good = {style: encode(formats.reading()) for style, encode in encoders.items()}
    values = [good["avro"][:-1], good["avro"] + b"\0", good["protobuf"][:-1], b"\0\0"]
    values += [good["protobuf"][:5] + b"\2\x20", good["json-schema"][:5] + b'{"place": {}}']
    assert {cause(gate.check(value)) for value in values} == {("discard", "schema-mismatch")}


def test_avros_types_arrive_as_feel_values(registry, wire):
    def logical(kind, meaning, **more):
        return {"type": kind, "logicalType": meaning, **more}

    values = {
        "day": (logical("int", "date"), date(1969, 12, 31)),
        "clock": (logical("long", "time-micros"), clock(8, 30, 0, 5)),
        "local": (logical("long", "local-timestamp-millis"), datetime(2026, 3, 1, 8)),
        "money": (
            logical("fixed", "decimal", name="M", size=4, precision=6, scale=3),
            Decimal("-1.250"),
        ),
        "counts": ({"type": "map", "values": {"type": "array", "items": "long"}}, {"a": [1]}),
    }
    schema = record_of(
        **{name: kind for name, (kind, _) in values.items()}, raw="bytes", x="double"
    )
    record = {name: value for name, (_, value) in values.items()}
    value = avro(registry, schema, record | {"raw": b"\xff", "x": float("nan")})
    assert wire.decode(value) == record | {"raw": "/w==", "x": None}
    assert wire.changed(value, {(name,): each for name, each in record.items()}) == value


def test_a_wild_avro_timestamp_spoils_no_other_field(registry, wire):
    frame = registry.add(
        "any", record_of(at={"type": "long", "logicalType": "timestamp-millis"}, n="int")
    )
    value = frame + avro(registry, record_of(at="long", n="int"), {"at": 2**62, "n": 1})[5:]
    assert wire.decode(value)["n"] == 1
    assert wire.changed(value, {("n",): 2}) == value[:-1] + b"\4"


def test_a_union_of_records_keeps_its_branch(registry, wire):
    union = [record_of("A", x="float"), record_of("B", x="double")]
    value = avro(registry, union, ("B", {"x": 0.1 + 0.2}))
    assert wire.decode(value) == {"x": Decimal("0.30000000000000004")}
    assert wire.decode(avro(registry, union, ("A", {"x": 0.3}))) == {"x": Decimal("0.3")}
    assert wire.changed(value, {("x",): 2}) == avro(registry, union, ("B", {"x": 2.0}))


@pytest.mark.parametrize("new", [Decimal("1.5"), 2**31, "1", True])
def test_a_correction_that_the_schema_cannot_hold_is_refused(registry, wire, new):
    with pytest.raises(DoesNotFit):
        wire.changed(avro(registry, record_of(n=["null", "int"]), {"n": None}), {("n",): new})


def test_avro_without_a_bound_on_its_depth_or_length_is_refused(registry, wire):
    chain = registry.add("any", record_of("Link", next=["null", "Link"]))
    assert wire.decode(chain + b"\2\0") == {"next": {"next": None}}
    assert wire.decode(chain + b"\2" * 500_000 + b"\0") is Fault.SCHEMA_MISMATCH
    nulls = registry.add("any", {"type": "array", "items": "null"})
    assert wire.decode(nulls + b"\xfe" * 8 + b"\x01") is Fault.UNUSABLE_SCHEMA


def test_protobufs_types_arrive_as_feel_values_and_unknown_fields_are_kept(
    registry, wire, tmp_path
):
    imports = "".join(
        f'import "google/protobuf/{each}.proto";' for each in ("wrappers", "duration", "struct")
    )
    source = f"""syntax = "proto3"; {imports} message M {{
        int32 zero = 1; google.protobuf.DoubleValue absent = 2;
        google.protobuf.FloatValue wrapped = 3;
        google.protobuf.Duration span = 4; map<int32, float> by = 5; repeated M parts = 6;
        google.protobuf.Struct free = 7; }}"""
    message = compile_proto(tmp_path, m=source)("M")
    given = message(
        wrapped={"value": 0.1},
        span=timedelta(seconds=90),
        by={1: 0.2},
        parts=[{"zero": 3}],
        free={"a": 1.5},
    )
    unknown = b"\xa0\x06\x07"
    value = proto(registry, given) + unknown
    decoded = wire.decode(value)
    assert decoded.pop("parts")[0]["zero"] == 3
    assert decoded == {
        "zero": 0,
        "absent": None,
        "wrapped": Decimal("0.1"),
        "span": timedelta(seconds=90),
        "by": {"1": Decimal("0.2")},
        "free": {"a": Decimal("1.5")},
    }
    given.parts[0].absent.value = 2.5
    assert (
        wire.changed(value, {("parts", 0, "absent"): Decimal("2.5")})
        == proto(registry, given) + unknown
    )


def test_a_schema_may_be_named_in_a_header(gate, encoders):
    value = encoders["avro"](formats.reading(site=None))
    verdict = gate.check(value[5:], headers=[("__value_schema_id", value[:5])])
    assert verdict.correction.value == encoders["avro"](formats.reading(site="main"))[5:]


def test_keys_are_decoded_where_the_topic_has_a_schema_for_them(registry, tmp_path):
    pack = write_pack(tmp_path, decision("Route", 'if kafka.key.id = 7 then "use" else "cleanse"'))
    key = avro(registry, record_of(id="long"), {"id": 7}, "keyed-key")
    gate = Gate.load(pack, schemas=Schemas(registry.url))
    assert gate.check(b"{}", key=key, topic="keyed").route == "use"
    assert cause(gate.check(b"{}", key=key + b"x", topic="keyed")) == ("discard", "schema-mismatch")
    assert gate.check(b"{}", key=(7).to_bytes(8), topic="numbered").route == "cleanse"


def test_unknown_ids_do_not_flood_the_registry_and_are_asked_for_again_later(tmp_path, monkeypatch):
    waits = []
    with Registry() as registry:
        gate = Gate.load(formats.readings_pack(tmp_path), schemas=Schemas(registry.url))
        for _ in range(1000):
            assert cause(gate.check(b"\0\0\0\0\1\2")) == ("discard", "unknown-schema")
            assert cause(gate.check(b"\0\xff\0\0\1\2")) == ("discard", "unknown-schema")
        assert len(registry.requests) == 1
        registry.add("late", record_of(level="int"))
        gate.schemas.forget_misses()
        assert gate.check(b"\0\0\0\0\1\2").results["Level"] is True
        now = time.monotonic()
        monkeypatch.setattr(time, "monotonic", lambda: now)
        monkeypatch.setattr(time, "sleep", waits.append)
        for number in range(300):
            gate.check(b"\0" + (number + 9).to_bytes(4))
    assert max(waits) == pytest.approx(10, abs=0.2)


@pytest.mark.parametrize(
    ("trouble", "said"),
    [
        ({"status": 500}, "status 500"),
        ({"status": 404}, "check its address"),
        ({"credentials": "gate:other"}, "check its credentials"),
        ({"delay": 0.5}, "does not answer"),
    ],
)
def test_the_registrys_own_faults_are_never_a_verdict(tmp_path, trouble, said):
    with Registry() as registry:
        vars(registry).update(trouble)
        settings = {"url": registry.url, "timeout": "0.1", "basic.auth.user.info": "gate:hunter2"}
        gate = Gate.load(formats.readings_pack(tmp_path), schemas=Schemas(settings))
        with pytest.raises(RegistryUnavailable, match=said):
            gate.check(b"\0\0\0\0\1\2")


def test_a_schema_that_cannot_be_used_holds_its_records(registry, gate):
    broken = [
        registry.add("any", record_of(x="Missing")),
        registry.add("any", record_of(y="Gone"), references=[("Gone", "gone")]),
        registry.add("any", {"$ref": f"{registry.url}/elsewhere"}, "JSON"),
    ]
    assert {cause(gate.check(frame + b"{}")) for frame in broken} == {
        ("cleanse", "unusable-schema")
    }
    assert "/elsewhere" not in registry.requests


@pytest.mark.parametrize(
    "url", ["gate:hunter2@127.0.0.1:1", "http://127.0.0.1:hunter2/x@127.0.0.1:1"]
)
def test_a_wrong_address_is_named_without_the_password(url):
    with pytest.raises(UsageError, match="address is written") as error:
        Schemas(url)
    assert "hunter2" not in str(error.value)


def test_a_frame_that_is_not_one_stops_nothing_and_forges_nothing(gate):
    assert cause(gate.check(b"\1" + b"x" * 20)) == ("discard", "unknown-schema")
    forged = gate.check(b"1}", headers={"__value_schema_id": b'{"level":20,"j":'})
    assert cause(forged) == ("discard", "not-json")


@pytest.mark.parametrize(
    ("union", "branch", "read"),
    [
        (["int", "long"], b"\2\6", 3),
        (
            ["null", "float", "double"],
            b"\4" + struct.pack("<d", 1234567.891234),
            Decimal("1234567.891234"),
        ),
        ([{"type": "enum", "name": "E", "symbols": ["A"]}, "string"], b"\2\2A", "A"),
        (
            ["int", {"type": "long", "logicalType": "timestamp-millis"}],
            b"\2\0",
            datetime(1970, 1, 1, tzinfo=UTC),
        ),
    ],
)
def test_a_union_is_read_and_kept_by_its_own_branch(registry, wire, union, branch, read):
    frame = registry.add("any", record_of(n="int", other=union))
    assert wire.decode(frame + b"\2" + branch) == {"n": 1, "other": read}
    assert wire.changed(frame + b"\2" + branch, {("n",): 2}) == frame + b"\4" + branch


def test_a_correction_never_clears_the_other_side_of_a_oneof(registry, wire, tmp_path):
    source = 'syntax = "proto3"; message M { oneof v { int32 n = 1; string text = 2; } }'
    with pytest.raises(DoesNotFit):
        wire.changed(
            proto(registry, compile_proto(tmp_path, m=source)("M")(text="keep")), {("n",): 0}
        )


def test_json_schema_finds_a_repeated_item_among_long_decimals(registry, wire):
    frame = registry.add("any", {"uniqueItems": True}, "JSON")
    items = b",".join(b"1.%030d1" % number for number in range(5000))
    assert len(wire.decode(frame + b"[%b]" % items)) == 5000
    assert wire.decode(frame + b"[%b,1,1.0]" % items) is Fault.SCHEMA_MISMATCH


def test_a_gate_left_on_json_names_the_setting(encoders, tmp_path):
    (defect,) = (
        Gate.load(formats.readings_pack(tmp_path))
        .check(encoders["avro"](formats.reading()))
        .defects
    )
    assert defect.cause == "registry-framed" and "--schema-registry" in defect.message


def test_a_protobuf_timestamp_may_be_before_1970(encoders, wire):
    assert wire.decode(encoders["protobuf"](formats.reading(year=1969)))["at"] == datetime(
        1969, 3, 1, 8, 0, 0, 250_000, UTC
    )
