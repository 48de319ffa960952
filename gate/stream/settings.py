"""How one gate is set up to run."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from enum import StrEnum
from typing import NamedTuple

from gate.errors import UsageError
from gate.stream.clients import Cluster

INPUT = "{input}"
_TOPIC_NAME = re.compile(r"[A-Za-z0-9._-]{1,249}")


class Delivery(StrEnum):
    EXACTLY_ONCE = "exactly-once"
    AT_LEAST_ONCE = "at-least-once"


class Outputs(NamedTuple):
    use: str
    cleanse: str
    discard: str
    events: str


@dataclass(frozen=True)
class RunSettings:
    cluster: Cluster
    inputs: tuple[str, ...]
    prefix: str = INPUT
    names: Mapping[str, str] = field(default_factory=dict)
    """Whole names for some of the outputs, by their field in `Outputs`."""
    group: str | None = None
    delivery: Delivery = Delivery.EXACTLY_ONCE
    start: str = "beginning"
    environment: str = "default"
    observe: bool = False

    def __post_init__(self) -> None:
        roles: dict[str, str] = dict.fromkeys(self.inputs, "an input")
        for topic in self.inputs:
            for role, output in self.outputs(topic)._asdict().items():
                if roles.setdefault(output, f"the {role} output") != f"the {role} output":
                    raise UsageError(
                        f'"{output}" cannot be both {roles[output]} and the {role} output'
                    )
        for name in roles:
            if not _TOPIC_NAME.fullmatch(name):
                raise UsageError(
                    f'"{name}" is not a topic name: use letters, digits, ".", "_" and "-"'
                )
        if self.group is None and len(self.inputs) > 1 and INPUT in self.prefix:
            # A default drawn from the inputs would change with them, and read everything again.
            raise UsageError("several inputs need a consumer group's name: add --group")
        if self.start not in ("beginning", "end"):
            parse_time(self.start, "--start takes beginning, end or")

    @property
    def group_id(self) -> str:
        group = self.group or f"gate.{self.prefix.replace(INPUT, self.inputs[0])}"
        return f"{group}.observe" if self.observe else group

    def outputs(self, topic: str) -> Outputs:
        patterns = (self.names.get(role) or f"{self.prefix}.{role}" for role in Outputs._fields)
        return Outputs(*(pattern.replace(INPUT, topic) for pattern in patterns))

    def written(self, topic: str) -> dict[str, str]:
        """The outputs that this gate writes to, by role."""
        outputs = self.outputs(topic)
        return {"events": outputs.events} if self.observe else outputs._asdict()


def parse_time(text: str, option: str) -> int:
    """Milliseconds since 1970. A time without a zone is in UTC."""
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise UsageError(
            f'{option} a time such as 2026-03-01T08:00:00Z, and not "{text}"'
        ) from None
    return max(0, int(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() * 1000))
