"""Log lines on standard error, for people or as JSON."""

import json
import logging
import time
from collections.abc import Callable
from enum import StrEnum

_REPEAT_SECONDS = 30.0


class LogFormat(StrEnum):
    TEXT = "text"
    JSON = "json"


class _Formatter(logging.Formatter):
    def __init__(self, style: LogFormat, redact: Callable[[str], str]) -> None:
        super().__init__()
        self._as_json, self._redact = style is LogFormat.JSON, redact

    def format(self, record: logging.LogRecord) -> str:
        moment = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(record.created))
        level, message = record.levelname.lower(), self._redact(super().format(record))
        if self._as_json:
            return json.dumps(
                {"time": moment, "level": level, "logger": record.name, "message": message}
            )
        return f"{moment} {level:7} {message}"


class _ClientNoise(logging.Filter):
    """While a broker is down, the client says so several times a second."""

    def __init__(self) -> None:
        super().__init__()
        self._last: dict[object, float] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        facility = record.args[0] if isinstance(record.args, tuple) and record.args else None
        if facility == "CONFWARN":  # Each client is given the settings meant for the others too.
            return False
        if (
            record.levelno > logging.DEBUG
            and record.created - self._last.get(facility, 0) < _REPEAT_SECONDS
        ):
            return False
        self._last[facility] = record.created
        return True


def start_logging(style: LogFormat, redact: Callable[[str], str]) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(style, redact))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("gate").setLevel(logging.DEBUG)
    logging.getLogger("gate.kafka").filters = [_ClientNoise()]
