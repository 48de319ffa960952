import dataclasses
import subprocess
import time
from datetime import UTC, datetime

import pytest
from confluent_kafka.admin import ConfigResource

from gate.stream.clients import Cluster
from gate.stream.topics import Topics, Unreachable
from tests.support.kafka import free_port
from tests.support.streams import GATE, RunningGate, levels, send, values


def settings_of(kafka, topic):
    (answer,) = kafka.admin.describe_configs([ConfigResource("topic", topic)]).values()
    return {key: entry.value for key, entry in answer.result().items()}


def failed_start(address, pack, topic, *options):
    command = [*GATE, "run", pack, "--input", topic, "--bootstrap", address, *options]
    result = subprocess.run(command, capture_output=True, text=True, timeout=15)
    assert "Traceback" not in result.stderr
    return result.returncode, result.stderr


def test_outputs_follow_the_input_and_only_use_is_compacted(kafka, name, pack):
    kafka.create(name, 3, {"cleanup.policy": "compact", "retention.ms": "123456789"})
    with RunningGate(kafka.address, pack, name) as gate:
        gate.until_ready()
    for role in ("use", "cleanse", "discard", "events"):
        output = f"{name}.{role}"
        assert len(kafka.admin.list_topics(output).topics[output].partitions) == 3
        settings = settings_of(kafka, output)
        assert settings["cleanup.policy"] == ("compact" if role == "use" else "delete")
        assert settings["retention.ms"] == "123456789"


def test_a_missing_input_is_named(kafka, topic, pack):
    status, message = failed_start(kafka.address, pack, topic + "s")
    assert status == 1
    assert f'"{topic}s" does not exist' in message and f'did you mean "{topic}"' in message


def test_an_unreachable_broker_is_named(pack):
    address = f"127.0.0.1:{free_port()}"
    status, message = failed_start(address, pack, "readings")
    assert status == 1
    assert f"cannot reach Kafka at {address}" in message and "refused" in message


@pytest.mark.parametrize(
    ("role", "setting"),
    [
        ("cleanse", {"cleanup.policy": "compact"}),
        ("use", {"cleanup.policy": "compact,delete"}),
        ("use", {"unclean.leader.election.enable": "true"}),
    ],
)
def test_an_output_that_would_lose_records_is_refused(kafka, topic, pack, role, setting):
    kafka.create(f"{topic}.{role}", 1, setting)
    status, message = failed_start(kafka.address, pack, topic)
    assert status == 1
    assert f'"{topic}.{role}"' in message and next(iter(setting)) in message


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        (["--use-topic", "readings", "--group", "g"], "both an input and the use output"),
        (["--input", "readings.events", "--group", "g"], "both an input and the events output"),
        (["--discard-topic", "readings.use"], "both the use output and the discard output"),
        (["--input", "other"], "add --group"),
        (["--start", "yesterday"], "a time such as"),
        (["--start", "2999-01-01"], "in the future"),
        (["--use-topic", "elsewhere"], "needs a --group"),
        (["--prefix", ""], "cannot be empty"),
        (["-X", "group.instance.id=a"], "fence each other"),
        (["-X", "acks=1"], "could be lost"),
        (["-X", "consumer.isolation.level=read_uncommitted"], "aborted records"),
        (["-X", "enable.auto.commit=true"], "before their records"),
        (["-X", "transactional.id=one"], "one of its own"),
        (["-X", "no.such.setting=1"], "no.such.setting"),
    ],
)
def test_wrong_usage_is_refused_before_connecting(pack, options, problem):
    status, message = failed_start(f"127.0.0.1:{free_port()}", pack, "readings", *options)
    assert status == 2
    assert problem in message


@pytest.mark.parametrize(("start", "expected"), [("end", [13]), ("time", [12, 13])])
def test_start_places_a_new_group_only(kafka, topic, pack, start, expected):
    now = int(time.time())
    old, new = levels(11, 12)
    send(kafka.address, topic, [{"value": old, "timestamp": (now - 100) * 1000}, new])
    start = datetime.fromtimestamp(now - 50, UTC).isoformat() if start == "time" else start
    with RunningGate(kafka.address, pack, topic, "--start", start) as gate:
        gate.until_ready()
        gate.until_committed(len(expected) - 1)
        assert gate.stop() == 0
    send(kafka.address, topic, levels(13))
    with RunningGate(kafka.address, pack, topic, "--start", start) as gate:
        gate.until_committed(1)
    assert values(kafka.address, f"{topic}.use") == levels(*expected)


def test_several_inputs_can_share_an_output(kafka, name, pack):
    first, second = kafka.create(f"{name}-a"), kafka.create(f"{name}-b", 3)
    send(kafka.address, first, levels(11, -1))
    send(kafka.address, second, [{"value": value, "partition": 2} for value in levels(12, -2)])
    options = ["--input", second, "--group", name, "--discard-topic", f"{name}-rejects"]
    with RunningGate(kafka.address, pack, first, *options) as gate:
        gate.until_committed(4)
        assert gate.metric("gate_records_total", topic=second) == 2
    assert values(kafka.address, f"{first}.use") == levels(11)
    assert values(kafka.address, f"{second}.use") == levels(12)
    assert sorted(values(kafka.address, f"{name}-rejects")) == levels(-1, -2)


def test_too_few_live_brokers_for_an_output_is_waited_out_and_is_no_refusal(kafka, topic):
    topics = Topics(Cluster(kafka.address))
    source = dataclasses.replace(topics.existing(topic), replicas=2)
    with pytest.raises(Unreachable, match=r"is not ready: .*replication factor"):
        topics.ensure(source, {"use": f"{topic}.use"})
