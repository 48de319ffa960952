"""Records for the starter pack to be drawn from, when there is no sample."""

import random
from collections.abc import Iterator

from gate.records.sources import Chunk, Source, Wanted

PURPOSE = "Whether a thermometer's reading can be used. A starter: put your own fields in."


class StarterSource(Source):
    def chunks(self, wanted: Wanted) -> Iterator[Chunk]:
        chance = random.Random(1)
        records = [
            {
                "device": f"t-{chance.randrange(1000):04}",
                "temperature": round(chance.uniform(-5, 25), 1),
                "status": chance.choice(("ok", "maintenance")),
            }
            for _ in range(200)
        ]
        yield Chunk(range(1, len(records) + 1), list(records))
