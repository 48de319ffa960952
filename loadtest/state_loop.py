"""Keeps the history that the sensors pack keeps, writes its messages, and judges nothing.

Usage: python -m loadtest.state_loop BOOTSTRAP TOPIC PREFIX

It is the ceiling for any one Python worker that commits its state with its records.
"""

import gc
import sys
import uuid

import orjson
from confluent_kafka import TopicPartition

from gate.stream.batch import MAX_BATCH
from gate.stream.clients import Cluster

QUALITY = "dq.quality", b'{"assessment":"good","dimensions":{},"defects":[],"rules":"0123456789ab"}'


def main(bootstrap, topic, prefix):
    cluster, histories = Cluster(bootstrap), {}
    consumer, producer = cluster.consumer(f"gate.{prefix}"), cluster.producer(uuid.uuid4().hex)
    use, state = f"{prefix}.use", f"{prefix}.state"
    for name in (use, state):
        producer.list_topics(name)
    producer.init_transactions()
    gc.set_threshold(20 * MAX_BATCH)
    consumer.subscribe([topic])
    produce = producer.produce
    while True:
        if not (messages := consumer.consume(1, 0.1)):
            continue
        messages += consumer.consume(MAX_BATCH - 1, 0)
        producer.begin_transaction()
        last = {}
        for message in messages:
            key, value, partition = message.key(), message.value(), message.partition()
            offset = last[partition] = message.offset()
            try:
                record = orjson.loads(value)
            except ValueError:
                record = {}
            times, readings = orjson.loads(histories.get(key, b"[[],[]]"))
            times.append(record.get("measured_at"))
            readings.append(record.get("temperature"))
            histories[key] = entry = orjson.dumps([times[-8:], readings[-7:]])
            headers = [QUALITY, ("dq.source", b'{"offset":%d}' % offset)]
            produce(use, value, key, partition, None, None, message.timestamp()[1], headers)
            produce(state, entry, key, partition)
        offsets = [TopicPartition(topic, number, offset + 1) for number, offset in last.items()]
        producer.send_offsets_to_transaction(offsets, consumer.consumer_group_metadata())
        producer.commit_transaction()


if __name__ == "__main__":
    main(*sys.argv[1:])
