"""Whether a cluster and some workers keep up with a pack at a rate. It deletes its own topics."""

import argparse
import signal
import subprocess
import sys
import uuid
from concurrent.futures import wait
from pathlib import Path

from confluent_kafka.admin import NewTopic

from gate.cli.connection import cluster_from
from gate.errors import GateError
from gate.stream.clients import REQUEST_SECONDS
from gate.stream.settings import Outputs
from gate.stream.topics import Topics
from loadtest import arrivals, workload
from tests.support.streams import GATE


def main(given):
    cluster = cluster_from(given.bootstrap, None, given.client_config, None)
    work, topic = workload.Workload(given.pack, given.records), f"gate-size-{uuid.uuid4().hex[:8]}"
    Topics(cluster).has(topic)  # It names a cluster that does not answer.
    admin, names = cluster.admin(), [topic, *(f"{topic}.{role}" for role in Outputs._fields)]
    options = ["--bootstrap", cluster.bootstrap, "--input", topic, "--delivery", given.delivery]
    options += ["--workers", str(given.workers)]
    options += ["--client-config", given.client_config] if given.client_config else []
    try:
        for made in admin.create_topics([NewTopic(n, given.partitions) for n in names]).values():
            made.result(REQUEST_SECONDS)
        with subprocess.Popen([*GATE, "run", given.pack, *options]) as gate:
            try:
                load = given.partitions, given.rate, given.seconds
                outcome = arrivals.offer(cluster, work, topic, topic, *load)
            finally:
                gate.terminate()
    finally:
        own = [
            name
            for name in admin.list_topics(timeout=REQUEST_SECONDS).topics
            if name.startswith(topic)
        ]
        for deleted in admin.delete_topics(own).values() if own else ():
            deleted.result(REQUEST_SECONDS)
        wait(admin.delete_consumer_groups([f"gate.{topic}"]).values(), REQUEST_SECONDS)
    print(f"Sent {outcome.sent_per_second:,.0f} records a second, of {given.rate:,} wanted")
    print(
        "Latency:", ", ".join(f"p{q * 100:g} {ms:g} ms" for q, ms in outcome.milliseconds.items())
    )
    print(
        f"Lag: at most {outcome.greatest_lag:,} records, and {outcome.lag_at_the_end:,} at the end"
    )
    keeps_up = outcome.lag_at_the_end <= max(1, given.rate / 2)
    print("It keeps up." if keeps_up else "It ends over half a second behind.")
    return keeps_up


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    workload.add_arguments(parser)
    parser.add_argument("--rate", type=workload.positive, required=True, help="records a second")
    for name, default in (("--seconds", 30), ("--workers", 1), ("--partitions", 4)):
        parser.add_argument(
            name, type=workload.positive, default=default, help=f"default: {default}"
        )
    parser.add_argument(
        "--delivery", choices=("exactly-once", "at-least-once"), default="exactly-once"
    )
    parser.add_argument("--bootstrap", help="default: 127.0.0.1:9092")
    parser.add_argument("--client-config", type=Path, help="as for `gate run`")
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(2))  # So that it tidies up.
    try:
        sys.exit(not main(parser.parse_args()))
    except (GateError, OSError, AssertionError) as error:
        parser.exit(2, f"{error}\n")
