"""How one gate is set up to run."""

import re
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from enum import StrEnum
from typing import NamedTuple

from gate.errors import UsageError
from gate.quality.pack import Pack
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
        if not self.prefix or self.group == "":
            raise UsageError("--prefix and --group cannot be empty")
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
            start = parse_time(self.start, "--start takes beginning, end or")
            if start > time.time() * 1000:
                raise UsageError(
                    f"--start {self.start} is in the future; to skip everything, say end"
                )

    @property
    def group_id(self) -> str:
        group = self.group or f"gate.{self.prefix.replace(INPUT, self.inputs[0])}"
        return f"{group}.observe" if self.observe else group

    def outputs(self, topic: str) -> Outputs:
        patterns = (self.names.get(role) or f"{self.prefix}.{role}" for role in Outputs._fields)
        return Outputs(*(pattern.replace(INPUT, topic) for pattern in patterns))

    def state_topic(self, topic: str) -> str:
        """State goes with a group's offsets, so any group but the default has its own topic."""
        name = f"{self.prefix.replace(INPUT, topic)}.state"
        if self.group_id != f"gate.{self.prefix.replace(INPUT, topic)}":
            name += "." + re.sub(r"[^A-Za-z0-9._-]", "-", self.group_id)
        return name if INPUT in self.prefix else f"{name}.{topic}"

    def roster_topic(self, topic: str) -> str:
        return f"{self.state_topic(topic)}.roster"

    def written(self, topic: str, pack: Pack | None = None) -> dict[str, str]:
        """The topics that this gate writes to, by role."""
        outputs = self.outputs(topic)
        topics = {"events": outputs.events} if self.observe else outputs._asdict()
        if pack and pack.layout:
            topics["state"] = self.state_topic(topic)
        if pack and pack.silence and pack.silence.settings.expect:
            topics["roster"] = self.roster_topic(topic)
        return topics


def parse_time(text: str, option: str) -> int:
    """Milliseconds since 1970. A time without a zone is in UTC."""
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise UsageError(
            f'{option} a time such as 2026-03-01T08:00:00Z, and not "{text}"'
        ) from None
    return max(0, int(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() * 1000))
