"""Prints the committed records of a `use` topic that have the best assessment, until Ctrl-C."""

import argparse
import contextlib
import json
import signal
import sys

from confluent_kafka import Consumer

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("topic", help="such as servers.use")
parser.add_argument("best", help="the pack's best assessment, such as suitable")
parser.add_argument("--bootstrap", default="127.0.0.1:9092")
given = parser.parse_args()

consumer = Consumer(
    {
        "bootstrap.servers": given.bootstrap,
        "group.id": f"best-of-{given.topic}",
        # Without this, the records of a batch that the gate rolled back would come twice.
        "isolation.level": "read_committed",
        "auto.offset.reset": "earliest",
        "enable.auto.offset.store": False,
    }
)
signal.signal(signal.SIGTERM, signal.default_int_handler)
consumer.subscribe([given.topic])
with contextlib.closing(consumer), contextlib.suppress(KeyboardInterrupt):
    while True:
        message = consumer.poll(1)
        if message is None:
            continue
        if message.error():
            sys.exit(message.error().str())
        # The header says how good the record is, so the value need not be decoded to choose.
        quality = json.loads(dict(message.headers())["dq.quality"])
        if quality["assessment"] == given.best:
            print(message.value().decode(), flush=True)
        consumer.store_offsets(message)
