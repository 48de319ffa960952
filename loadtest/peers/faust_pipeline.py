"""Faust, at least once. Takes BOOTSTRAP TOPIC PREFIX ANSWERS RULES PACK."""

import sys
from pathlib import Path

import faust
import uvloop

from loadtest.peers.by_hand import router


def main(bootstrap, topic, prefix, answers, *rules):
    route = router(topic, answers, *rules)
    uvloop.install()
    app = faust.App(
        f"gate.{prefix}",
        broker=f"kafka://{bootstrap}",
        datadir=Path(answers).parent / prefix,
        web_enabled=False,
        key_serializer="raw",
        value_serializer="raw",
        topic_allow_declare=False,
        topic_disable_leader=True,
        broker_commit_interval=1.0,
        broker_max_poll_records=10_000,
        stream_buffer_maxsize=100_000,
        producer_compression_type="lz4",
        producer_linger=0.005,
        producer_max_batch_size=256 * 1024,
    )
    outputs = {role: f"{prefix}.{role}" for role in ("use", "cleanse", "discard", "events")}

    @app.agent(app.topic(topic))
    async def judge(stream):
        # The producer itself, which is quicker than a topic's send.
        send = (await app.maybe_start_producer()).send
        async for event in stream.events():
            message, key, value = event.message, event.key, event.value
            at, stamp = message.partition, message.timestamp
            name, headers, events = route(value, at, message.offset, round(stamp * 1000))
            await send(outputs[name], key, value, at, stamp, headers)
            for each in events:
                await send(outputs["events"], key, each, at, None, None)

    faust.Worker(app, loglevel="warning", quiet=True).execute_from_commandline()


if __name__ == "__main__":
    main(*sys.argv[1:])
