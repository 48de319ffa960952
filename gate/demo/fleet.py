"""A fleet of thermometers, with the faults that such devices have."""

import csv
import itertools
import math
import random
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path

import msgspec

PACK = Path(__file__).parent / "rules" / "sensors"
START = datetime(2026, 4, 1, tzinfo=UTC)

Reading = tuple[bytes, bytes, int]
"""A key, a value and a timestamp."""

_FAULTY_SHARE = 0.04
_FAULTS = (
    *("spike", "spike", "sentinel", "missing", "fahrenheit", "no site"),
    *("repeat", "late", "future", "stuck", "stranger", "cut short"),
)


def registered() -> list[tuple[str, str]]:
    with (PACK / "devices.csv").open(encoding="utf-8") as file:
        return [(row["device_id"], row["site"]) for row in csv.DictReader(file)]


def readings(
    seed: int,
    devices: Sequence[tuple[str, str]] | None = None,
    start: datetime = START,
    pause: int = 60,
) -> Iterator[Reading]:
    """Each device in turn, without end. The fleet's clock runs as fast as it is read."""
    chance, fleet = random.Random(seed), devices or registered()
    stuck: dict[str, tuple[float, int]] = {}
    for turn in itertools.count():
        now = int(start.timestamp()) + turn * pause
        for number, (device, site) in enumerate(fleet):
            temperature = round(12 + 6 * math.sin(turn / 230 + number) + chance.gauss(0, 0.2), 2)
            fault = chance.choice(_FAULTS) if chance.random() < _FAULTY_SHARE else None
            if fault == "stuck":
                stuck[device] = temperature, turn + 9
            held, until = stuck.get(device, (0, 0))
            measured = now + {"late": -150, "future": 10**8}.get(fault or "", 0)
            record: dict[str, object] = {
                "device_id": f"x{device}" if fault == "stranger" else device,
                "site": None if fault == "no site" else site,
                # Some devices send the time as text, and some as a number.
                "measured_at": datetime.fromtimestamp(measured, UTC) if number % 3 else measured,
                "temperature": _distorted(held if turn < until else temperature, fault),
            }
            key, value = str(record["device_id"]).encode(), msgspec.json.encode(record)
            for _ in range(2 if fault == "repeat" else 1):
                yield key, value[:30] if fault == "cut short" else value, now * 1000 + 500


def _distorted(temperature: float, fault: str | None) -> object:
    match fault:
        case "spike":
            return round(temperature + 9, 2)
        case "sentinel":
            return -127
        case "missing":
            return None
        case "fahrenheit":
            return f"{temperature * 1.8 + 32:.2f} F"
    return temperature
