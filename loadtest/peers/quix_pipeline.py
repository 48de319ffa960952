"""Quix Streams, exactly once. Takes BOOTSTRAP TOPIC PREFIX ANSWERS RULES PACK."""

import sys
from pathlib import Path

from quixstreams import Application, message_context

from loadtest.peers.by_hand import router


def main(bootstrap, topic, prefix, *rules):
    route = router(topic, *rules)
    app = Application(
        bootstrap,
        consumer_group=f"gate.{prefix}",
        auto_offset_reset="earliest",
        processing_guarantee="exactly-once",
        commit_interval=1.0,
        consumer_extra_config={"fetch.queue.backoff.ms": 5},
        producer_extra_config={"compression.type": "lz4"},
        state_dir=Path(rules[0]).parent,
        loglevel="WARNING",
    )
    outputs = {role: f"{prefix}.{role}" for role in ("use", "cleanse", "discard", "events")}
    # The application's own transactional producer. Branches with to_topic would copy each record.
    produce = app._producer.produce

    def write(value, key, timestamp, _):
        place = message_context()
        name, headers, events = route(value, place.partition, place.offset, timestamp)
        produce(outputs[name], value, key, headers, place.partition, timestamp)
        for event in events:
            produce(outputs["events"], event, key, None, place.partition)

    app.dataframe(app.topic(topic, value_deserializer="bytes")).update(write, metadata=True)
    app.run()


if __name__ == "__main__":
    main(*sys.argv[1:])
