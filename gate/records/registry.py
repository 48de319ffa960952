"""Asking a schema registry, without flooding it and without blaming a record for its faults."""

import contextlib
import re
import threading
import time
import uuid
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.error import SchemaRegistryError

from gate.errors import RegistryUnavailable, UsageError
from gate.records.faults import UnusableSchema

MISSES_A_SECOND = 20
"""Requests for what turns out not to exist, once a burst of them is used up."""

_BURST = 100
_MISS_SECONDS = 5.0
_MAX_MISSES = 100_000
_MAX_REFERENCES = 1000
_DEFAULTS = {"timeout": 5, "max.retries": 0}
_NUMERIC = re.compile(r"timeout|max\.retries|retries\..*|cache\..*")
_ADDRESS = re.compile(r"https?://([^/@]*@)?([\w.-]+|\[[0-9a-fA-F:]+\])(:\d+)?(/[^@]*)?")
_SECRET = re.compile(r"password|secret|token$|user\.info")


@dataclass(frozen=True)
class Registered:
    format: str
    text: str
    references: dict[str, str]
    """By name, each after those that it needs."""


class _NotFound(Exception):
    pass


class Registry:
    def __init__(self, settings: Mapping[str, Any]) -> None:
        """The settings are those of confluent-kafka's registry client."""
        self._secrets = [str(value) for key, value in settings.items() if _SECRET.search(key)]
        addresses = str(settings.get("url", "")).split(",")
        if not all(_ADDRESS.fullmatch(each.strip()) for each in addresses):
            # It is not shown, since it may hold a password.
            raise UsageError(
                "the schema registry's address is written as in https://host:8081; "
                "give its credentials in schema.registry.basic.auth.user.info"
            )
        self._secrets += re.findall(r"//([^/]*)@", ",".join(addresses))
        for key, value in settings.items():
            if key.endswith(".location") and isinstance(value, str) and not Path(value).exists():
                raise UsageError(f"schema.registry.{key}: there is no file {value}")
        try:
            typed = {k: float(v) if _NUMERIC.fullmatch(k) else v for k, v in settings.items()}
            self._client = SchemaRegistryClient(_DEFAULTS | typed)
        except (ValueError, TypeError, OSError) as error:
            raise UsageError(f"a schema registry setting is wrong: {self._safe(error)}") from None
        self._lock = threading.Lock()
        self._misses: dict[object, float] = {}
        self._next_miss = 0.0
        self._subjects: dict[str, float] = {}

    def forget_misses(self) -> None:
        """A schema may have been registered since, for records that were read since."""
        if self._misses:
            self._misses = {}

    def schema(self, frame: bytes) -> Registered | None:
        """`frame` is the magic byte and the id. None if the registry does not know it."""
        # A registry's ids are positive, and it takes any other for a wrong address.
        if frame[0] == 0 and frame[1] >= 0x80:
            return None
        with self._unless_missing(frame) as is_worth_asking:
            if is_worth_asking:
                schema = self._fetch(frame, None)
                if style := "serialized" if schema.schema_type == "PROTOBUF" else None:
                    self._client.clear_caches()  # type: ignore[no-untyped-call]
                    schema = self._fetch(frame, style)
                references: dict[str, str] = {}
                self._gather(schema, style, references, set())
                return Registered(schema.schema_type or "AVRO", schema.schema_str, references)
        return None

    def has_subject(self, subject: str) -> bool:
        if self._subjects.get(subject, 0.0) < time.monotonic():
            self._subjects[subject] = 0.0
            with contextlib.suppress(_NotFound), self._asking():
                self._client.get_versions(subject, limit=1)
                self._subjects[subject] = float("inf")
                return True
            self._subjects[subject] = time.monotonic() + _MISS_SECONDS
        return self._subjects[subject] == float("inf")

    def _fetch(self, frame: bytes, style: str | None) -> Any:
        if frame[0] == 0:
            with self._asking():
                return self._client.get_schema(int.from_bytes(frame[1:]), fmt=style)
        with self._asking():
            try:
                return self._client.get_schema_by_guid(str(uuid.UUID(bytes=frame[1:])), style)
            except SchemaRegistryError as error:
                if error.http_status_code != 404:
                    raise
                self._client.get_schema_types()  # If this answers, it merely knows no GUIDs.
        raise _NotFound

    def _gather(self, schema: Any, style: str | None, texts: dict[str, str], met: set[str]) -> None:
        for reference in schema.references or ():
            if reference.name in met:
                continue
            met.add(reference.name)
            if len(met) > _MAX_REFERENCES:
                raise UnusableSchema(f"it has over {_MAX_REFERENCES} references")
            try:
                with self._asking():
                    found = self._client.get_version(
                        reference.subject, reference.version, deleted=True, fmt=style
                    )
            except _NotFound:
                raise UnusableSchema(
                    f'the registry lacks its reference "{reference.name}"'
                ) from None
            self._gather(found.schema, style, texts, met)
            texts[reference.name] = found.schema.schema_str or ""

    @contextlib.contextmanager
    def _unless_missing(self, wanted: object) -> Iterator[bool]:
        with self._lock:
            try:
                yield self._misses.get(wanted, 0.0) < time.monotonic()
            except _NotFound:
                now = time.monotonic()
                if len(self._misses) >= _MAX_MISSES:
                    self._misses = {}
                self._misses[wanted] = now + _MISS_SECONDS
                # Slowed, and not skipped: the next id may be a good one.
                self._next_miss = max(self._next_miss, now - _BURST / MISSES_A_SECOND)
                self._next_miss += 1 / MISSES_A_SECOND
                time.sleep(max(0.0, self._next_miss - now))

    @contextlib.contextmanager
    def _asking(self) -> Iterator[None]:
        try:
            yield
        except SchemaRegistryError as error:
            # A bare 404 comes from a wrong address or a proxy, and says nothing of a schema.
            if error.http_status_code == 404 and str(error.error_code).startswith("4040"):
                raise _NotFound from None
            advice = {401: "check its credentials", 403: "check its credentials"} | {
                404: "check its address"
            }
            ending = f"; {advice[code]}" if (code := error.http_status_code) in advice else ""
            raise RegistryUnavailable(
                f"the schema registry answers with status {code}{ending}"
            ) from None
        except Exception as error:  # The client passes on whatever HTTP, OAuth and JSON raise.
            raise RegistryUnavailable(
                f"the schema registry does not answer ({type(error).__name__}: {self._safe(error)})"
            ) from None

    def _safe(self, error: Exception) -> str:
        text = str(error)
        for secret in filter(None, self._secrets):
            text = text.replace(secret, "[secret]")
        return text[:300]
