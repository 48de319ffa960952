"""The fleet on a real cluster, at the pace of real devices."""

import threading
import time
from datetime import UTC, datetime

from confluent_kafka import KafkaError, KafkaException
from confluent_kafka.admin import NewTopic  # type: ignore[attr-defined]

from gate.demo import fleet
from gate.errors import GateError
from gate.stream.clients import REQUEST_SECONDS, Cluster, describe
from gate.stream.topics import Topics

SECONDS_BETWEEN_READINGS = 10
_PARTITIONS = 4


def simulate(cluster: Cluster, topic: str, stopping: threading.Event) -> int:
    """Until `stopping` is set. Makes the topic if it is missing. Gives the number sent."""
    if not Topics(cluster).has(topic):
        admin = cluster.admin()
        try:
            admin.create_topics([NewTopic(topic, _PARTITIONS)])[topic].result(REQUEST_SECONDS)
        except KafkaException as error:
            if error.args[0].code() != KafkaError.TOPIC_ALREADY_EXISTS:
                raise GateError(f'cannot create "{topic}": {describe(error)}') from None
    producer, sent = cluster.producer(None, partitioner="murmur2_random"), 0
    for key, value, due in fleet.readings(
        1, start=datetime.now(UTC), pause=SECONDS_BETWEEN_READINGS
    ):
        if stopping.wait(max(0, due / 1000 - time.time())):
            break
        producer.produce(topic, value, key)
        producer.poll(0)
        sent += 1
    producer.flush(REQUEST_SECONDS)
    return sent
