"""Writes the messages that the gate writes, under the same settings, and judges nothing.

Usage: python -m loadtest.plain_loop BOOTSTRAP TOPIC PREFIX DELIVERY ANSWERS

ANSWERS is a pickle of what to write for each record of the repeating sample, of one tally, of an
entry of state if the pack keeps any, and of a function that makes a decoder if values are decoded.
"""

import gc
import pickle
import sys
import uuid
from collections import deque
from pathlib import Path

from confluent_kafka import Message, TopicPartition

from gate.stream.batch import MAX_BATCH
from gate.stream.clients import Cluster


def main(bootstrap, topic, prefix, delivery, path):
    sample, tally, entry, make_decoder = pickle.loads(Path(path).read_bytes())
    decode, state = make_decoder and make_decoder(), f"{prefix}.state"
    answers = [
        (f"{prefix}.{route}", ("dq.quality", header), starts) for route, header, starts in sample
    ]
    in_transaction, events = delivery == "exactly-once", f"{prefix}.events"
    cluster = Cluster(bootstrap)
    consumer = cluster.consumer(f"gate.{prefix}")
    # Outside a transaction, only a delivery report tells that a record was lost.
    reports = {} if in_transaction else {"on_delivery": lambda error, _: sys.exit(error)}
    producer = cluster.producer(uuid.uuid4().hex if in_transaction else None, **reports)
    for role in ("use", "cleanse", "discard", "events", "state"):
        producer.list_topics(f"{prefix}.{role}")
    if in_transaction:
        producer.init_transactions()
    gc.set_threshold(20 * MAX_BATCH)
    consumer.subscribe([topic])
    produce, source = (
        producer.produce,
        b'{"topic":"%b","partition":%%d,"offset":%%d}' % topic.encode(),
    )
    end = (
        b',"topic":"%b","partition":%%d,"time":"2026-01-01T00:00:00.000Z","offset":%%d,"timestamp":%%d}'
        % topic.encode()
    )
    while True:
        if not (messages := consumer.consume(1, 0.1)):
            continue
        messages += consumer.consume(MAX_BATCH - 1, 0)
        if in_transaction:
            producer.begin_transaction()
        last = {}
        if decode:
            deque(map(decode, map(Message.value, messages)), 0)
        if entry:
            for key, partition in {each.key(): each.partition() for each in messages}.items():
                produce(state, entry, key, partition)
        for message in messages:
            key, partition, timestamp = message.key(), message.partition(), message.timestamp()[1]
            offset = last[partition] = message.offset()
            output, quality, starts = answers[offset % len(answers)]
            headers = [quality, ("dq.source", source % (partition, offset))]
            produce(output, message.value(), key, partition, None, None, timestamp, headers)
            for start in starts:
                produce(events, start + end % (partition, offset, timestamp), key, partition)
        for partition in last:
            produce(events, tally, None, partition)
        offsets = [
            TopicPartition(topic, partition, offset + 1) for partition, offset in last.items()
        ]
        if in_transaction:
            producer.send_offsets_to_transaction(offsets, consumer.consumer_group_metadata())
            producer.commit_transaction()
        else:
            producer.flush()
            consumer.commit(offsets=offsets, asynchronous=False)


if __name__ == "__main__":
    main(*sys.argv[1:])
