import contextlib
import time

import pytest
from confluent_kafka import KafkaException

from gate.stream import membership
from gate.stream.clients import Cluster
from tests.support.streams import eventually


@pytest.mark.parametrize("protocol", ["classic", "consumer"])
def test_a_consumer_is_replaced_only_if_its_group_disagrees(kafka, topic, protocol, monkeypatch):
    monkeypatch.setattr(membership, "_CHECK_SECONDS", 0.0)
    cluster = Cluster(kafka.address, {"consumer.group.protocol": protocol})
    with contextlib.closing(cluster.consumer(topic)) as consumer:
        consumer.subscribe([topic])
        eventually(lambda: consumer.poll(0.1) or consumer.assignment())

        def watch(member, held):
            watcher, until = membership.Membership(cluster, topic), time.monotonic() + 3
            while time.monotonic() < until:
                watcher.check(member, held)
                consumer.poll(0.02)

        watch(consumer.memberid(), [(topic, 0)])
        for member, held in ((consumer.memberid(), []), ("expelled", [(topic, 0)])):
            with pytest.raises(KafkaException, match="disagree"):
                watch(member, held)
