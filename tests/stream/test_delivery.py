import threading
from unittest import mock

import pytest
from confluent_kafka import KafkaException

from gate.stream import delivery
from gate.stream.clients import Cluster
from tests.support.streams import values


def test_a_commit_that_hangs_is_given_up_and_cannot_land_later(kafka, topic, monkeypatch):
    first, second = (delivery.Sender(Cluster(kafka.address), topic, {}) for _ in range(2))
    first.start()
    client, released = first.producer, threading.Event()
    first.producer = mock.Mock(wraps=client)
    first.producer.commit_transaction = lambda _: client.flush() or released.wait()
    with monkeypatch.context() as patch, pytest.raises(KafkaException, match="hangs"):
        patch.setattr(delivery, "_HANG_SECONDS", 1)
        first.commit(lambda produce: produce(topic, b"abandoned"))
    first.wait()
    first.close()

    second.start()
    second.commit(lambda produce: produce(topic, b"again"))
    released.set()
    with pytest.raises(KafkaException):
        client.commit_transaction(10)
    assert values(kafka.address, topic) == [b"again"]
