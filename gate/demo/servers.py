"""Price records for cloud servers, with the faults that such a feed has."""

import itertools
import random
from collections.abc import Iterator
from pathlib import Path

import msgspec

PACK = Path(__file__).parent / "rules" / "servers"

_LOCATIONS = ("EU (Ireland)", "EU (Paris)", "US East (Ohio)", "Asia Pacific (Tokyo)")
_SYSTEMS = ("Linux", "Linux", "Linux", "Windows", "Windows", "RHEL")
_FAMILIES = {
    "General purpose": ("2.5 GHz", (4, 8, 16), "EBS only"),
    "Compute optimized": ("3.0 GHz", (8, 16, 32), "EBS only"),
    "Memory optimized": ("2.3 GHz", (128, 256, 488), "1 x 480 SSD"),
    "Storage optimized": ("2.4 GHz", (32, 64), "2 x 1900 NVMe SSD"),
}
_FAULTS: tuple[tuple[float, dict[str, object]], ...] = (
    (0.04, {"ClockSpeed": "Up to 3.3 GHz"}),
    (0.03, {"ClockSpeed": None}),
    (0.03, {"PricePerUnit": 0}),
    (0.02, {"Memory": "16GB"}),
    (0.02, {"InstanceFamily": "Memory optimized", "Memory": "16 GiB"}),
    (0.01, {"Location": "Moon Base"}),
    (0.01, {"PricePerUnit": 25000}),
)
_CUT_SHORT = 0.003


def records(seed: int) -> Iterator[tuple[bytes, bytes]]:
    """Keys and values, without end."""
    chance = random.Random(seed)
    families = list(_FAMILIES.items())
    for number in itertools.count(1):
        family, (speed, sizes, storage) = chance.choice(families)
        record: dict[str, object] = {
            "Sku": number,
            "Location": chance.choice(_LOCATIONS),
            "InstanceFamily": family,
            "ClockSpeed": speed,
            "Memory": f"{chance.choice(sizes)} GiB",
            "Storage": storage,
            "OperatingSystem": chance.choice(_SYSTEMS),
            "PricePerUnit": round(chance.uniform(0.02, 30), 3),
        }
        for share, fault in _FAULTS:
            if chance.random() < share:
                record |= fault
        value = msgspec.json.encode(record)
        yield b"%d" % number, value[:40] if chance.random() < _CUT_SHORT else value
