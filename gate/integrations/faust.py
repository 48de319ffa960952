"""The gate as an agent of a Faust app. Faust reads and commits; the gate judges and writes."""

import asyncio
import functools
import os
from collections import defaultdict
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from gate.errors import UsageError, needing
from gate.feel.functions.custom import CustomFunctions
from gate.integrations.refusals import refusal, refuse_history
from gate.quality import Gate
from gate.quality.abort import AbortWatch
from gate.records.wire import Schemas
from gate.stream.batch import Run
from gate.stream.clients import Cluster
from gate.stream.relay import Relay
from gate.stream.settings import INPUT, Delivery, RunSettings

with needing("faust", "the Faust front"):
    import faust

_BATCH, _BATCH_SECONDS, _RETRY_SECONDS = 2000, 0.05, 1.0


def add_gate(
    app: faust.App,
    pack: str | os.PathLike[str],
    topic: str,
    *,
    prefix: str = INPUT,
    environment: str = "default",
    functions: CustomFunctions | None = None,
    schemas: Schemas | None = None,
    client_settings: Mapping[str, str] | None = None,
) -> None:
    """Route a topic's records as `gate run` does, at least once.

    `client_settings` are librdkafka's, for the gate's own producer.
    """
    gate = Gate.load(pack, functions=functions, schemas=schemas, follows_topics=True)
    refuse_history(gate.pack, "Faust")
    if AbortWatch(gate.pack.settings.abort).is_needed:
        raise refusal(gate.pack, "stops the gate in [abort]", "Faust")
    for table in gate.pack.tables.values():
        if table.settings.topic:
            raise refusal(gate.pack, f"follows a topic in [tables.{table.name}]", "Faust")
    if app.conf.broker_credentials and not client_settings:
        raise UsageError("the app has broker_credentials; give the gate its own in client_settings")
    brokers = ",".join(f"{url.host}:{url.port or 9092}" for url in app.conf.broker_producer)
    settings = RunSettings(
        Cluster(brokers, client_settings or {}),
        (topic,),
        prefix,
        group=app.conf.id,
        delivery=Delivery.AT_LEAST_ONCE,
        environment=environment,
    )

    async def route(stream: Any) -> None:
        relay, failure = Relay(settings, gate), None
        # One thread, so that a stop waits for a batch that is under way.
        thread = ThreadPoolExecutor(1)
        call = functools.partial(asyncio.get_running_loop().run_in_executor, thread)
        try:
            _refuse_decoding_neighbours(app, topic)
            await call(relay.start)
            async for events in stream.noack_take(_BATCH, within=_BATCH_SECONDS):
                runs = _runs(event.message for event in events)
                while not await call(relay.pass_on, runs):
                    await asyncio.sleep(_RETRY_SECONDS)
                # Only now may Faust commit them.
                for event in events:
                    await stream.ack(event)
        except Exception as error:
            # Faust would start the agent again behind the batch, and commit past it.
            await app.crash(failure := error)
        finally:
            # Not awaited, since Faust may cancel a stopping agent a second time.
            thread.submit(relay.stop, failure or app.crash_reason).result()

    source = app.topic(topic, key_serializer="raw", value_serializer="raw", allow_empty=True)
    app.agent(source, name=f"gate.{settings.outputs(topic).use}")(route)


def _refuse_decoding_neighbours(app: faust.App, topic: str) -> None:
    """When one agent cannot decode a record, Faust commits it and keeps it from the others."""
    for name, agent in app.agents.items():
        channel = agent.channel
        if not isinstance(channel, faust.Topic):
            continue
        if topic in channel.topics or (channel.pattern and channel.pattern.match(topic)):
            schema = channel.schema
            keys = schema.key_serializer or app.conf.key_serializer
            values = schema.value_serializer or app.conf.value_serializer
            if (keys, values) != ("raw", "raw") or schema.key_type or schema.value_type:
                raise UsageError(
                    f'the agent {name} decodes "{topic}", so a broken record would never reach the '
                    'gate; have it read the gate\'s use topic, or give it "raw" serializers '
                    "and no types"
                )


def _runs(messages: Iterable[Any]) -> list[Run]:
    places = defaultdict(list)
    for message in messages:
        places[message.topic, message.partition].append(message)
    return [
        Run(
            *place,
            [each.offset for each in found],
            [each.key for each in found],
            [each.value for each in found],
            [-1 if each.timestamp is None else round(each.timestamp * 1000) for each in found],
            [list(each.headers) or None for each in found],
            set(),
        )
        for place, found in places.items()
    ]
