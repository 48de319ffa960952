"""Prints the committed records of a `use` topic that have the best assessment. Ctrl-C stops it.

python examples/subscriber.py servers.use suitable
"""

import contextlib
import json
import os
import sys

from confluent_kafka import Consumer, KafkaException

topic, best = sys.argv[1:]
consumer = Consumer(
    {
        "bootstrap.servers": os.environ.get("GATE_BOOTSTRAP", "127.0.0.1:9092"),
        "group.id": f"best-of-{topic}",
        # Without this, the records of a batch that the gate rolled back would come twice.
        "isolation.level": "read_committed",
        "auto.offset.reset": "earliest",
        "enable.auto.offset.store": False,
    }
)
consumer.subscribe([topic])
with contextlib.closing(consumer), contextlib.suppress(KeyboardInterrupt):
    while True:
        message = consumer.poll(1)
        if message is None:
            continue
        if message.error():
            raise KafkaException(message.error())
        # The header says how good the record is, so the value need not be decoded to choose.
        quality = json.loads(dict(message.headers())["dq.quality"])
        if quality["assessment"] == best:
            print(message.value().decode(), flush=True)
        consumer.store_offsets(message)
