"""Apache Kafka on loopback, resolved with Maven. `make kafka` runs this module."""

import contextlib
import fcntl
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from confluent_kafka import KafkaException, TopicPartition
from confluent_kafka.admin import AdminClient, NewTopic, OffsetSpec

KAFKA = ("org.apache.kafka:kafka_2.13:4.3.1", "org.slf4j:slf4j-simple:1.7.36")
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "gate"
COPY_JARS = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies"


def missing_tools():
    return [tool for tool in ("java", "mvn") if shutil.which(tool) is None]


def class_path(*artifacts):
    """Resolves `group:artifact:version` names into the cache, once."""
    folder = CACHE / "+".join(
        artifact.partition(":")[2].replace(":", "-") for artifact in artifacts
    )
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "complete").exists():
            name = "<groupId>{}</groupId><artifactId>{}</artifactId><version>{}</version>".format
            wanted = "".join(
                f"<dependency>{name(*each.split(':'))}</dependency>" for each in artifacts
            )
            (folder / "pom.xml").write_text(
                f"<project><modelVersion>4.0.0</modelVersion>{name('gate', 'jars', 1)}"
                f"<dependencies>{wanted}</dependencies></project>"
            )
            subprocess.run(
                ["mvn", "-B", "-q", COPY_JARS, "-DoutputDirectory=lib"], cwd=folder, check=True
            )
            (folder / "complete").touch()
    return f"{folder}/lib/*"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Kafka(contextlib.AbstractContextManager):
    """One node. `listeners` maps the names of further listeners to their protocols.

    `advertised` maps some of those names to the addresses that clients are told to use instead.
    """

    def __init__(self, port=None, listeners=None, settings=None, advertised=None):
        self._folder = Path(tempfile.mkdtemp(prefix="gate-kafka-"))
        self._process = None
        protocols = {"PLAINTEXT": "PLAINTEXT", "CONTROLLER": "PLAINTEXT", **(listeners or {})}
        self.addresses = {name: f"127.0.0.1:{free_port()}" for name in protocols}
        self.address = self.addresses["PLAINTEXT"] = f"127.0.0.1:{port or free_port()}"
        told = self.addresses | (advertised or {})
        properties = {
            "process.roles": "broker,controller",
            "node.id": 1,
            "listeners": ",".join(map("://".join, self.addresses.items())),
            "advertised.listeners": ",".join(map("://".join, told.items())),
            "listener.security.protocol.map": ",".join(map(":".join, protocols.items())),
            "controller.listener.names": "CONTROLLER",
            "controller.quorum.bootstrap.servers": self.addresses["CONTROLLER"],
            "log.dirs": self._folder / "data",
            "group.initial.rebalance.delay.ms": 0,
            "offsets.topic.num.partitions": 1,
            "offsets.topic.replication.factor": 1,
            "transaction.state.log.num.partitions": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            "share.coordinator.state.topic.replication.factor": 1,
            "share.coordinator.state.topic.min.isr": 1,
            **(settings or {}),
        }
        self._settings = self._folder / "server.properties"
        self._settings.write_text("".join(f"{key}={value}\n" for key, value in properties.items()))
        self._java = [
            "java",
            "-Xmx1g",
            "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
            "-cp",
            class_path(*KAFKA),
        ]

    def __enter__(self):
        command = [
            "kafka.tools.StorageTool",
            "format",
            "--standalone",
            "-t",
            "Z2F0ZS1sb2NhbC1rYWZrYQ",
        ]
        try:
            subprocess.run(
                [*self._java, *command, "-c", self._settings], check=True, stdout=subprocess.DEVNULL
            )
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.kill()
        shutil.rmtree(self._folder)

    def start(self):
        log = self._folder / "kafka.log"
        with log.open("a") as output:
            command = [*self._java, "kafka.Kafka", self._settings]
            self._process = subprocess.Popen(command, stdout=output, stderr=output)
        self.admin = AdminClient(
            {"bootstrap.servers": self.address, "log_level": 0, "reconnect.backoff.max.ms": 200}
        )
        deadline = time.monotonic() + 120
        while self._process.poll() is None and time.monotonic() < deadline:
            with contextlib.suppress(KafkaException):
                if self.admin.list_topics(timeout=0.5).brokers:
                    return
        raise RuntimeError(f"Kafka did not start:\n{log.read_text()[-3000:]}")

    def kill(self):
        if self._process:
            self._process.kill()
            self._process.wait()

    def signal(self, number):
        self._process.send_signal(number)

    def wait(self):
        self._process.wait()

    def create(self, topic, partitions=1, config=None):
        self.admin.create_topics([NewTopic(topic, partitions, 1, config=config or {})])[
            topic
        ].result()
        while topic not in self.admin.list_topics(timeout=10).topics:
            time.sleep(0.02)
        # A topic is listed a moment before its partitions take writes, and answer this.
        ends = {TopicPartition(topic, number): OffsetSpec.latest() for number in range(partitions)}
        while any(each.exception() for each in self.admin.list_offsets(ends).values()):
            time.sleep(0.02)
        return topic


if __name__ == "__main__":
    if missing_tools():
        sys.exit("Kafka needs Java 17 or later and Maven; install them first.")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt), Kafka(port=9092) as kafka:
        print(
            f"Kafka listens on {kafka.address}. Ctrl-C stops it, and deletes its data.", flush=True
        )
        kafka.wait()
