"""Finds the inputs, and makes sure that the outputs will hold whatever the inputs do."""

import logging
import shlex
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from confluent_kafka import KafkaError, KafkaException
from confluent_kafka.admin import ConfigResource, NewPartitions, NewTopic, ResourceType  # type: ignore[attr-defined]

from gate.errors import GateError, hint
from gate.stream.clients import LARGEST_RECORD, REQUEST_SECONDS, Cluster, describe, kafka_error

log = logging.getLogger("gate")

HEADER_ROOM = 64 * 1024
_DEFAULT_BATCH_BYTES = 1_000_000
_BOOKS = ("released", "state", "roster")
"""The gate's own topics, which keep the latest value of each key for ever."""
_NO_LIMIT = str(2**63 - 1)
_INHERITED = ("min.insync.replicas", "retention.ms", "retention.bytes")
_INHERITED_WHEN_COMPACTED = ("cleanup.policy", "delete.retention.ms", "min.compaction.lag.ms")
_TIMESTAMP_LIMITS = tuple(
    f"message.timestamp.{side}.max.ms" for side in ("before", "after", "difference")
)
_REFUSED_SETTING = (KafkaError.POLICY_VIOLATION, KafkaError.INVALID_CONFIG)
_PASSING = (
    KafkaError._TIMED_OUT,
    KafkaError._TRANSPORT,
    KafkaError.REQUEST_TIMED_OUT,
    KafkaError.NETWORK_EXCEPTION,
    KafkaError.BROKER_NOT_AVAILABLE,
    KafkaError.LEADER_NOT_AVAILABLE,
    KafkaError.NOT_CONTROLLER,
    KafkaError.REASSIGNMENT_IN_PROGRESS,
    KafkaError.THROTTLING_QUOTA_EXCEEDED,
    KafkaError.INVALID_REPLICATION_FACTOR,  # It is the input's, so some brokers are down.
)


class Unreachable(GateError):
    """The cluster is silent or not ready. That fails a start, and is waited out afterwards."""


@dataclass(frozen=True)
class Topic:
    name: str
    partitions: int
    replicas: int
    config: Mapping[str, str]

    @property
    def is_compacted(self) -> bool:
        return "compact" in self.config.get("cleanup.policy", "")

    @property
    def largest_batch(self) -> int:
        return int(self.config.get("max.message.bytes", 2**20))


class Topics:
    """A short-lived view of the cluster. Making one proves that the cluster answers."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._errors: list[KafkaError] = []
        self._admin = cluster.admin(error_cb=self._errors.append, log_level=0)
        self._refresh()
        self.cluster_id: str = self._metadata.cluster_id or ""
        self.is_embedded = self.cluster_id.startswith("mockCluster")
        """The embedded broker makes topics on first use, and cannot be asked about them."""

    def has(self, name: str) -> bool:
        return name in self._metadata.topics

    def existing(self, name: str) -> Topic:
        if name not in self._metadata.topics:
            known = (each for each in self._metadata.topics if not each.startswith("__"))
            raise GateError(
                f'the topic "{name}" does not exist on {self._cluster.bootstrap}, '
                f"or may not be read{hint(name, sorted(known))}"
            )
        partitions = self._metadata.topics[name].partitions
        replicas = max((len(each.replicas) for each in partitions.values()), default=1)
        return Topic(
            name, len(partitions), replicas, {} if self.is_embedded else self._config(name)
        )

    def ensure(self, source: Topic, outputs: Mapping[str, str]) -> list[Topic]:
        """Create or widen the outputs, given by role, and refuse those that would lose records."""
        if self.is_embedded:
            return []
        missing = {
            name: role for role, name in outputs.items() if name not in self._metadata.topics
        }
        failures = [self._create(name, role, source) for name, role in missing.items()]
        if commands := [failure for failure in failures if failure]:
            reason = commands[0][0]
            lines = "\n".join(command for _, command in commands)
            raise GateError(
                f"the gate may not create its topics ({reason}). Create them with:\n{lines}"
            )
        self._wait_for(dict.fromkeys(missing, 1))
        found = [self.existing(name) for name in outputs.values()]
        for role, output in zip(outputs, found, strict=True):
            _check(output, role, source)
            if output.partitions < source.partitions:
                self._widen(output.name, source.partitions)
        return found

    def _refresh(self) -> None:
        try:
            self._metadata = self._admin.list_topics(timeout=REQUEST_SECONDS)
        except KafkaException as error:
            self._admin.poll(0)
            specific = [
                each for each in self._errors if each.code() != KafkaError._ALL_BROKERS_DOWN
            ]
            reason = specific[-1].str() if specific else describe(error)
            message = f"cannot reach Kafka at {self._cluster.bootstrap}: {reason}"
            raise Unreachable(self._cluster.redact(message)) from None

    def _answer(self, futures: Mapping[Any, Any]) -> Any:
        (future,) = futures.values()
        try:
            return future.result()
        except KafkaException as error:
            if _code(error) in _PASSING:
                message = f"Kafka at {self._cluster.bootstrap} is not ready: {describe(error)}"
                raise Unreachable(message) from None
            raise

    def _config(self, name: str) -> dict[str, str]:
        resource = ConfigResource(ResourceType.TOPIC, name)
        deadline = time.monotonic() + REQUEST_SECONDS
        while True:
            try:
                entries = self._answer(
                    self._admin.describe_configs([resource], request_timeout=REQUEST_SECONDS)
                )
                return {
                    key: entry.value for key, entry in entries.items() if entry.value is not None
                }
            except KafkaException as error:
                # A topic that was just made reaches the brokers one after another.
                if _code(error) != KafkaError.UNKNOWN_TOPIC_OR_PART or time.monotonic() > deadline:
                    raise GateError(
                        f'cannot read the settings of the topic "{name}": {describe(error)}'
                    ) from None
                time.sleep(0.1)

    def _create(self, name: str, role: str, source: Topic) -> tuple[str, str] | None:
        """If it fails, the reason and the command that would create the topic."""
        # A compressed input can hold a record far past its own limit. Hosted services cap ours.
        modest = source.largest_batch + HEADER_ROOM
        for size in (max(modest, LARGEST_RECORD + HEADER_ROOM), modest):
            config = _config_for(role, source) | {"max.message.bytes": str(size)}
            wanted = NewTopic(name, source.partitions, source.replicas, config=config)
            try:
                self._answer(self._admin.create_topics([wanted], request_timeout=REQUEST_SECONDS))
                log.info('Created the topic "%s" with %d partitions', name, source.partitions)
                return None
            except KafkaException as error:
                reason, code = describe(error), _code(error)
            if code == KafkaError.TOPIC_ALREADY_EXISTS:
                return None
            if code not in _REFUSED_SETTING:
                break
        options = [part for setting in config.items() for part in ("--config", "=".join(setting))]
        shape = [
            "--partitions",
            str(source.partitions),
            "--replication-factor",
            str(source.replicas),
        ]
        return reason, self._command("--create", "--topic", name, *shape, *options)

    def _widen(self, name: str, partitions: int) -> None:
        try:
            wanted = [NewPartitions(name, partitions)]
            self._answer(self._admin.create_partitions(wanted, request_timeout=REQUEST_SECONDS))
            log.info('Widened the topic "%s" to %d partitions', name, partitions)
        except KafkaException as error:
            if _code(error) != KafkaError.INVALID_PARTITIONS:  # Another worker was first.
                command = self._command("--alter", "--topic", name, "--partitions", str(partitions))
                raise GateError(
                    f'the topic "{name}" has fewer partitions than its input, and the gate may not '
                    f"add any ({describe(error)}). Add them with:\n{command}"
                ) from None
        self._wait_for({name: partitions})

    def _wait_for(self, partitions: Mapping[str, int]) -> None:
        deadline = time.monotonic() + REQUEST_SECONDS
        for name, count in partitions.items():
            while (
                name not in self._metadata.topics
                or len(self._metadata.topics[name].partitions) < count
            ):
                if time.monotonic() > deadline:
                    raise Unreachable(
                        f'the topic "{name}" was made, but the brokers do not list it'
                    )
                time.sleep(0.05)
                self._refresh()

    def _command(self, *arguments: str) -> str:
        return shlex.join(
            ["kafka-topics.sh", "--bootstrap-server", self._cluster.bootstrap, *arguments]
        )


def batch_size_for(outputs: Iterable[Topic]) -> dict[str, int]:
    """The client packs records into batches up to this size, and a topic refuses a batch whole."""
    return {"batch.size": min([_DEFAULT_BATCH_BYTES, *(each.largest_batch for each in outputs)])}


def _config_for(role: str, source: Topic) -> dict[str, str]:
    config = {"cleanup.policy": "delete", "message.timestamp.type": "CreateTime"}
    inherited = _INHERITED + (
        _INHERITED_WHEN_COMPACTED if role == "use" and source.is_compacted else ()
    )
    config |= {key: source.config[key] for key in inherited if key in source.config}
    if role in _BOOKS:
        # Short segments, since a restore reads whatever compaction has not yet reached.
        config |= {"cleanup.policy": "compact", "segment.bytes": str(2 * LARGEST_RECORD)}
    return config | {key: _NO_LIMIT for key in _TIMESTAMP_LIMITS if key in source.config}


def _check(output: Topic, role: str, source: Topic) -> None:
    def refuse(problem: str, fix: str) -> GateError:
        return GateError(f'the topic "{output.name}" {problem}; set its {fix}')

    if role in _BOOKS:
        if output.config.get("cleanup.policy") != "compact":
            raise refuse("would forget what the gate has noted", "cleanup.policy to compact")
    elif output.is_compacted and not (role == "use" and source.is_compacted):
        raise refuse(
            "is compacted, and would lose records that share a key", "cleanup.policy to delete"
        )
    if (
        output.config.get("unclean.leader.election.enable")
        == "true"
        != source.config.get("unclean.leader.election.enable")
    ):
        raise refuse(
            "may lose committed records with its leader", "unclean.leader.election.enable to false"
        )
    if output.largest_batch < source.largest_batch and role not in _BOOKS:
        log.warning('The topic "%s" has a lower max.message.bytes than its input', output.name)
    if output.config.get("message.timestamp.type") == "LogAppendTime" and role != "events":
        log.warning('The topic "%s" uses LogAppendTime, and will not keep timestamps', output.name)


def _code(error: KafkaException) -> int | None:
    cause = kafka_error(error)
    return cause.code() if cause else None
