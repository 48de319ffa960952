"""Records at a fixed rate, and the time from when each was due until a subscriber could read it.

A record's timestamp is when it was due, so a sender or a gate that falls behind hides nothing.
"""

import contextlib
import itertools
import time
from collections import Counter
from typing import NamedTuple

from confluent_kafka import OFFSET_BEGINNING, TopicPartition

QUANTILES = (0.5, 0.99, 0.999)
_WARM_UP_SECONDS, _PATIENCE_SECONDS = 3, 60


class Outcome(NamedTuple):
    milliseconds: dict[float, float]
    greatest_lag: int
    lag_at_the_end: int
    sent_per_second: float


def _quantile(counts, share):
    ordered = sorted(counts)
    sums = itertools.accumulate(map(counts.get, ordered))
    return next(at for at, n in zip(ordered, sums, strict=True) if n >= share * counts.total())


def offer(cluster, work, topic, prefix, partitions, rate, seconds):
    """The pipeline has been started, and its topics exist. The load ends by itself."""
    # A request holds one partition's records, and too many requests would swamp the broker.
    linger = max(1, partitions // 4)
    producer = cluster.producer(None, {"linger.ms": linger, "queue.buffering.max.messages": 10**6})
    with contextlib.closing(
        cluster.consumer(f"gate.{prefix}.reader", **{"fetch.wait.max.ms": 10})
    ) as reader:
        routes = itertools.product(("use", "cleanse", "discard"), range(partitions))
        reader.assign([TopicPartition(f"{prefix}.{r}", n, OFFSET_BEGINNING) for r, n in routes])

        def send(number, due):
            value = work.value(number // partitions, number)
            producer.produce(topic, value, b"%d" % number, number % partitions, timestamp=due)

        latest = {}

        def arrived():
            """Each record once, since a repeat must not make up for one that is late."""
            fresh = []
            for each in reader.consume(10_000, 0.001):
                place = each.topic(), each.partition()
                if not each.error() and (number := int(each.key())) > latest.get(place, -1):
                    latest[place] = number
                    fresh.append(each)
            return fresh

        for number in range(partitions):
            send(number, int(time.time() * 1000))
        sent, received, deadline = partitions, 0, time.monotonic() + _PATIENCE_SECONDS
        while received < sent:
            assert time.monotonic() < deadline, "the pipeline did not start"
            received += len(arrived())

        start, length = int(time.time() * 1000), (_WARM_UP_SECONDS + seconds) * 1000
        total, delays, greatest, at_the_end = partitions + rate * length // 1000, Counter(), 0, None
        while received < total:
            now = time.time() * 1000
            assert now < start + length + _PATIENCE_SECONDS * 1000, (
                f"a minute after the load, {total - received:,} records have not come through"
            )
            due = min(total, partitions + int((now - start) * rate / 1000))
            for number in range(sent, min(due, sent + 10_000)):
                send(number, start + (number - partitions) * 1000 // rate)
                sent, sending = number + 1, now - start
            stamps = [each.timestamp()[1] for each in arrived()]
            received, now = received + len(stamps), time.time() * 1000
            delays.update(
                round(now - at, 1) for at in stamps if at >= start + _WARM_UP_SECONDS * 1000
            )
            greatest = max(greatest, due - received)
            if at_the_end is None and due == total:
                at_the_end = total - received
    quantiles = {share: _quantile(delays, share) for share in QUANTILES}
    return Outcome(quantiles, greatest, at_the_end, (total - partitions) / sending * 1000)
