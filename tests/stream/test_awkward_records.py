import random

import pytest
from confluent_kafka import Consumer, Producer, TopicPartition

from tests.support.models import decision, write_pack
from tests.support.raw_producer import produce_raw
from tests.support.streams import RunningGate, events, levels, read, send, values

DELIVERIES = ["exactly-once", "at-least-once"]
ANY_TIME = {"message.timestamp.after.max.ms": str(2**63 - 1), "retention.ms": "-1"}


def padded(size):
    return b'{"level": 50, "pad": "%b"}' % random.Random(1).randbytes(size // 2).hex().encode()


def committed_offset(kafka, topic):
    consumer = Consumer({"bootstrap.servers": kafka.address, "group.id": f"gate.{topic}"})
    return consumer.committed([TopicPartition(topic, 0)], 30)[0].offset


def test_a_record_that_just_fits_the_input_fits_the_output(kafka, name, pack):
    kafka.create(name, 1, {"max.message.bytes": "200000"})
    at_the_limit = padded(199_880)
    only_when_compressed = b'{"level": 50, "pad": "%b"}' % (b"0" * 20_000_000)
    send(kafka.address, name, [at_the_limit], **{"compression.type": "none"})
    send(
        kafka.address,
        name,
        [only_when_compressed],
        **{"compression.type": "zstd", "message.max.bytes": 10**8},
    )
    with RunningGate(kafka.address, pack, name, "-X", "compression.type=none") as gate:
        gate.until_committed(2)
    assert values(kafka.address, f"{name}.use") == [at_the_limit, only_when_compressed]


@pytest.mark.parametrize("delivery", DELIVERIES)
def test_a_refused_record_stops_the_gate_uncommitted_and_is_named(kafka, topic, pack, delivery):
    kafka.create(f"{topic}.use", 1, {"max.message.bytes": "20000"})
    good = levels(*range(10, 110))
    send(kafka.address, topic, [*good, padded(100_000), *levels(7, 500)])
    with RunningGate(kafka.address, pack, topic, "--delivery", delivery) as gate:
        assert gate.process.wait(60) == 1
        assert f'offset 100 of "{topic}" partition 0 cannot be written to "{topic}.use"' in gate.log
        assert "max.message.bytes" in gate.log.splitlines()[-1]
    assert committed_offset(kafka, topic) == 100
    if delivery == "exactly-once":
        assert values(kafka.address, f"{topic}.use") == good
        assert values(kafka.address, f"{topic}.cleanse") == []
    assert events(kafka.address, topic, "stopped")[0]["severity"] == "critical"


@pytest.mark.parametrize("delivery", DELIVERIES)
def test_an_output_that_refuses_a_timestamp_is_named(kafka, name, pack, delivery):
    kafka.create(name, 1, ANY_TIME)
    kafka.create(f"{name}.use", 1, {"message.timestamp.after.max.ms": "1000"})
    send(kafka.address, name, [{"value": levels(50)[0], "timestamp": 4 * 10**12}])
    with RunningGate(kafka.address, pack, name, "--delivery", delivery) as gate:
        assert gate.process.wait(60) == 1
        assert "message.timestamp.after.max.ms" in gate.log.splitlines()[-1]
    assert committed_offset(kafka, name) < 0


@pytest.mark.parametrize("delivery", DELIVERIES)
def test_a_full_queue_drops_nothing(kafka, topic, pack, delivery):
    sent = levels(*range(10, 3000))
    send(kafka.address, topic, sent)
    options = ["--delivery", delivery, "-X", "queue.buffering.max.messages=50"]
    with RunningGate(kafka.address, pack, topic, *options) as gate:
        gate.until_committed(len(sent))
    assert values(kafka.address, f"{topic}.use") == sent


def test_timestamps_years_off_are_kept(kafka, name, pack):
    kafka.create(name, 1, ANY_TIME)
    stamps = [1, 4 * 10**12, 2**62]
    send(kafka.address, name, [{"value": levels(5)[0], "timestamp": stamp} for stamp in stamps])
    with RunningGate(kafka.address, pack, name) as gate:
        gate.until_committed(3)
    assert [message.timestamp()[1] for message in read(kafka.address, f"{name}.cleanse")] == stamps


def test_what_the_client_cannot_keep_gets_an_event(kafka, name, pack):
    kafka.create(name, 1, ANY_TIME)
    good = levels(50)[0]
    produce_raw(
        kafka.address, name, [(good, 5, b"\xff\xfe"), (good, 0, b"fine"), (good, 5, b"fine")]
    )
    with RunningGate(kafka.address, pack, name) as gate:
        gate.until_committed(3)
    assert [len(message.headers()) for message in read(kafka.address, f"{name}.use")] == [2, 3, 3]
    altered = events(kafka.address, name, "altered")
    assert [(event["offset"], event["part"]) for event in altered] == [
        (0, "headers"),
        (1, "timestamp"),
    ]


def test_aborted_input_never_passes_and_is_not_missed(kafka, topic, pack):
    producer = Producer({"bootstrap.servers": kafka.address, "transactional.id": topic})
    producer.init_transactions(30)
    with RunningGate(kafka.address, pack, topic) as gate:
        for count, level in enumerate((11, 12, 13, 14, 15)):
            producer.begin_transaction()
            producer.produce(topic, levels(level)[0])
            producer.flush()
            (producer.commit_transaction if level % 2 else producer.abort_transaction)()
            gate.until_committed(count // 2 + 1)
        gate.until(lambda: [each.value for each in gate.samples("gate_consumer_lag")] == [0])
        gate.until(lambda: committed_offset(kafka, topic) == 10)
        assert gate.stop() == 0
    for deleted in kafka.admin.delete_records([TopicPartition(topic, 0, 10)]).values():
        deleted.result()
    send(kafka.address, topic, levels(17))
    with RunningGate(kafka.address, pack, topic) as gate:
        gate.until_committed(1)
        assert gate.metric("gate_missed_records_total") == 0
    assert values(kafka.address, f"{topic}.use") == levels(11, 13, 15, 17)


def test_records_that_retention_took_are_counted(kafka, topic, pack):
    send(kafka.address, topic, levels(11, 12))
    with RunningGate(kafka.address, pack, topic) as gate:
        gate.until_committed(2)
        assert gate.stop() == 0
    send(kafka.address, topic, levels(13, 14, 15, 16))
    for deleted in kafka.admin.delete_records([TopicPartition(topic, 0, 5)]).values():
        deleted.result()
    with RunningGate(kafka.address, pack, topic) as gate:
        gate.until_committed(1)
        assert gate.metric("gate_missed_records_total") == 3
    (event,) = events(kafka.address, topic, "missed")
    assert (event["severity"], event["count"], event["offset"]) == ("critical", 3, 5)


def test_slow_records_are_committed_in_parts_and_in_order(kafka, topic, tmp_path):
    rule = 'if count(for i in 1..level return i) > 0 then "use" else "discard"'
    sent = levels(*range(30_000, 30_300))
    send(kafka.address, topic, sent)
    with RunningGate(kafka.address, write_pack(tmp_path, decision("Route", rule)), topic) as gate:
        gate.until_committed(len(sent), 120)
    assert values(kafka.address, f"{topic}.use") == sent
