"""Kafka clients, with the settings that the gate's promises rest on."""

import logging
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

from confluent_kafka import Consumer, KafkaError, KafkaException, Producer
from confluent_kafka.admin import AdminClient

from gate.errors import UsageError

Client = TypeVar("Client")
Config = dict[str, Any]
TokenProvider = Callable[[str], tuple[str, float]]
"""Takes `sasl.oauthbearer.config`; gives a token and its expiry, in seconds since 1970."""

REQUEST_SECONDS = 10.0
LARGEST_RECORD = 64 * 2**20

log = logging.getLogger("gate.kafka")

_SECRET = re.compile(r"password|passphrase|secret|\.pem$|jaas|oauthbearer\.config|user\.info")

# A broker's default check for expired transactions runs every 10 s. With 8 s here, the partitions
# of a killed gate are readable again within 20 s.
_TRANSACTION_MS = 8000

_FETCH_BYTES = 256 * 1024

_EVERY_CLIENT: Config = {
    "client.id": "gate",
    "socket.nagle.disable": True,
    "socket.keepalive.enable": True,
    "reconnect.backoff.max.ms": 2000,
    "topic.metadata.refresh.interval.ms": 10_000,
}
_CONSUMER: Config = {
    # These bound the worker's memory. A fetch is counted compressed, and is unpacked whole.
    "queued.max.messages.kbytes": 16 * 1024,
    "queued.min.messages": 40_000,  # The bytes above are those of values alone.
    "fetch.max.bytes": _FETCH_BYTES,
    "message.max.bytes": _FETCH_BYTES,
    "receive.message.max.bytes": 2**31 - 1,
    "fetch.queue.backoff.ms": 5,
    "fetch.wait.max.ms": 100,
    "check.crcs": True,
    "isolation.level": "read_committed",
    "auto.offset.reset": "earliest",
    "enable.auto.commit": False,
    "enable.auto.offset.store": False,
}
_CLASSIC_GROUP: Config = {
    "partition.assignment.strategy": "cooperative-sticky",
    "session.timeout.ms": 10_000,
    "heartbeat.interval.ms": 1000,
}
_PRODUCER: Config = {
    "enable.idempotence": True,
    "acks": "all",
    "compression.type": "lz4",
    "linger.ms": 5,
    "retry.backoff.ms": 2,
    "message.max.bytes": 10**9,  # The client counts a record uncompressed. Let the broker judge.
    "delivery.report.only.error": True,
    # Each batch is flushed before the next is read, so the queue needs no limit of its own.
    "queue.buffering.max.messages": 0,
    "queue.buffering.max.kbytes": 2**31 - 1,
}

_FIXED: dict[str, tuple[tuple[str, ...], str]] = {
    "acks": (("all", "-1"), "a record could be lost with its broker"),
    "request.required.acks": (("all", "-1"), "a record could be lost with its broker"),
    "enable.idempotence": (("true",), "retries could repeat and reorder records"),
    "enable.auto.commit": (("false",), "offsets could be committed before their records"),
    "auto.commit.enable": (("false",), "offsets could be committed before their records"),
    "isolation.level": (("read_committed",), "aborted records would pass the gate"),
    "auto.offset.reset": (("earliest", "smallest"), "records could be skipped; see --start"),
    "transactional.id": ((), "each worker needs one of its own, and makes it"),
    "group.instance.id": ((), "workers that share it would fence each other"),
    "group.id": ((), "use --group"),
    "bootstrap.servers": ((), "use --bootstrap"),
    "metadata.broker.list": ((), "use --bootstrap"),
}


@dataclass(frozen=True)
class Cluster:
    bootstrap: str
    settings: Mapping[str, str] = field(default_factory=dict, repr=False)
    """The user's. One that starts with `consumer.` or `producer.` is for that client alone."""
    token_provider: TokenProvider | None = None

    def __post_init__(self) -> None:
        for key, value in self.settings.items():
            name = re.sub(r"^(?:consumer\.|producer\.)?(?:topic\.)?", "", key)
            if name in _FIXED and value.lower() not in _FIXED[name][0]:
                raise UsageError(f"the client setting {key}={value} is refused: {_FIXED[name][1]}")

    def redact(self, text: str) -> str:
        for key, value in self.settings.items():
            if value and _SECRET.search(key):
                text = text.replace(value, "[secret]")
        return text

    def sets(self, name: str, role: str) -> str | None:
        return self.settings.get(f"{role}.{name}", self.settings.get(name))

    def admin(self, **own: Any) -> AdminClient:
        return self._client(AdminClient, "admin", {"allow.auto.create.topics": False}, own)

    def consumer(self, group: str, **own: Any) -> Consumer:
        is_classic = self.sets("group.protocol", "consumer") != "consumer"
        defaults = _CONSUMER | (_CLASSIC_GROUP if is_classic else {}) | {"group.id": group}
        return self._client(Consumer, "consumer", defaults, own)

    def producer(
        self, transactional_id: str | None, defaults: Config | None = None, **own: Any
    ) -> Producer:
        config = _PRODUCER | (defaults or {})
        if transactional_id:
            config |= {
                "transactional.id": transactional_id,
                "transaction.timeout.ms": _TRANSACTION_MS,
            }
        else:
            config |= {"message.timeout.ms": _TRANSACTION_MS}
        return self._client(Producer, "producer", config, own)

    def _client(
        self, make: Callable[[Config], Client], role: str, defaults: Config, own: Config
    ) -> Client:
        shared = {
            k: v for k, v in self.settings.items() if not k.startswith(("consumer.", "producer."))
        }
        specific = {
            k.removeprefix(f"{role}."): v
            for k, v in self.settings.items()
            if k.startswith(f"{role}.")
        }
        if role == "consumer":
            shared.pop("message.max.bytes", None)  # There it means the least that a fetch asks for.
        config = _EVERY_CLIENT | defaults | shared | specific | own
        config |= {"bootstrap.servers": self.bootstrap, "logger": log}
        if self.token_provider:
            config["oauth_cb"] = self.token_provider
        try:
            return make(config)
        except (KafkaException, TypeError, ValueError) as error:
            raise UsageError(f"a client setting is wrong: {self.redact(describe(error))}") from None


def kafka_error(error: BaseException) -> KafkaError | None:
    return error.args[0] if error.args and isinstance(error.args[0], KafkaError) else None


def describe(error: BaseException) -> str:
    cause = kafka_error(error)
    return cause.str() if cause else str(error)
