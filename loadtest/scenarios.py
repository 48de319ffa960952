"""What the fault harness feeds, and what should become of each record."""

import itertools
import random
import zlib
from collections import defaultdict
from typing import NamedTuple

import orjson

from gate import Gate
from gate.demo import fleet
from tests.support.models import level_pack


class Expected(NamedTuple):
    route: str
    value: bytes
    defects: list[tuple[str, int | None]]
    """Each id, with the index of its reading."""


class Numbers:
    """Numbered records, whose routes are worked out here and not by the gate's own code."""

    _LEVELS = (50, 20, 5, 70, 11, -1, 30)

    def __init__(self, scratch):
        self.pack = level_pack(scratch)

    def records(self):
        """A key, a value, a timestamp, and a number to choose the partition by."""
        for n in itertools.count():
            yield b"%d" % n, b'{"n":%d,"level":%d}' % (n, self._LEVELS[n % 7]), 0, n

    def expected(self, message):
        level = self._LEVELS[int(message.key()) % 7]
        route = "use" if level >= 10 else "cleanse" if level >= 0 else "discard"
        return Expected(route, message.value(), [] if route == "use" else [("Level", None)])


class Sensors:
    """The sensors pack, against an undisturbed run of each partition in the library."""

    def __init__(self, scratch):
        self.pack = fleet.PACK
        self._gates = defaultdict(lambda: Gate.load(self.pack))

    def records(self):
        for key, value, timestamp in fleet.readings(seed=1):
            yield key, value, timestamp, zlib.crc32(key)

    def expected(self, message):
        verdict = self._gates[message.partition()].check(
            message.value(), time=message.timestamp()[1]
        )
        value = verdict.correction.value if verdict.correction else message.value()
        return Expected(verdict.route, value, [(each.id, each.reading) for each in verdict.defects])


class Arrays(Sensors):
    """SenML packs with history, in which sensors repeat themselves, run late and go wild."""

    def __init__(self, scratch):
        super().__init__(scratch)
        self.pack = fleet.PACK.with_name("senml")

    def records(self):
        chance = random.Random(1)
        for n in itertools.count():
            device, now = n % 200, 1_772_000_000 + n // 200 * 60
            readings = [
                {
                    "n": chance.choice(("inside", "outside")),
                    "t": -10 * turn - 60 * (chance.random() < 0.03),
                    "v": chance.choice((40, 41.5, 55)) if chance.random() < 0.99 else 140,
                }
                for turn in range(chance.randrange(5))
            ]
            base = {"bn": f"urn:dev:{device}:", "bt": now, "bu": "%RH"}
            yield b"%d" % device, orjson.dumps([base, *readings]), now * 1000, device


SCENARIOS = {"numbers": Numbers, "sensors": Sensors, "arrays": Arrays}
