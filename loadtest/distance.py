"""A broker that seems far away: a relay on loopback that holds every byte back for a while."""

import asyncio
import contextlib
import threading

from tests.support.kafka import Kafka, free_port


async def _carry(reader, writer, seconds):
    loop, under_way = asyncio.get_running_loop(), asyncio.Queue()

    async def deliver():
        with contextlib.closing(writer):
            while chunk := await under_way.get():
                await asyncio.sleep(chunk[0] - loop.time())
                if not writer.is_closing():
                    writer.write(chunk[1])

    delivering = asyncio.create_task(deliver())
    with contextlib.suppress(OSError):
        while data := await reader.read(2**20):
            under_way.put_nowait((loop.time() + seconds, data))
    under_way.put_nowait(None)
    await delivering


@contextlib.contextmanager
def relay(port, address, round_trip):
    async def connect(from_client, to_client):
        from_server, to_server = await asyncio.open_connection(*address.split(":"), limit=2**20)
        ways = (from_client, to_server), (from_server, to_client)
        await asyncio.gather(*(_carry(*way, round_trip / 2) for way in ways))

    loop = asyncio.new_event_loop()
    server = loop.run_until_complete(asyncio.start_server(connect, "127.0.0.1", port, limit=2**20))
    threading.Thread(target=loop.run_forever, daemon=True).start()
    try:
        yield
    finally:
        loop.call_soon_threadsafe(server.close)


@contextlib.contextmanager
def kafka_near_and_far(round_trip):
    """A broker, and a second address of it that takes so many seconds to answer."""
    far = f"127.0.0.1:{(port := free_port())}"
    with (
        Kafka(listeners={"FAR": "PLAINTEXT"}, advertised={"FAR": far}) as kafka,
        relay(port, kafka.addresses["FAR"], round_trip),
    ):
        yield kafka, far
