"""A topic as a source: read up to where it ends now, in no group and without a commit."""

import contextlib
import hashlib
from collections.abc import Iterator

from confluent_kafka import KafkaException

from gate.errors import GateError
from gate.records.sources import Chunk, Source, Wanted
from gate.stream.batch import runs_of
from gate.stream.clients import Cluster, describe
from gate.stream.scan import Scanner
from gate.stream.topics import Topics


class TopicSource(Source):
    unit = "offset"

    def __init__(self, cluster: Cluster, topic: str, *, hashes: bool = False) -> None:
        super().__init__(topic)
        self._cluster, self._hashes = cluster, hashes

    def where(self, partition: int, place: int) -> str:
        return f"partition {partition}, offset {place}"

    def chunks(self, wanted: Wanted) -> Iterator[Chunk]:
        partitions = Topics(self._cluster).existing(self.name).partitions
        digest = hashlib.sha256()
        try:
            with contextlib.closing(Scanner(self._cluster, f"gate.{self.name}")) as scanner:
                spans = [scanner.span((self.name, number)) for number in range(partitions)]
                done, total = 0, sum(map(len, spans))
                for number, span in enumerate(spans):
                    for messages in scanner.batches((self.name, number), span):
                        (run,) = runs_of(messages, one_topic=True)
                        for value in run.values if self._hashes else ():
                            digest.update((value or b"") + b"\n")
                        yield Chunk(
                            run.offsets,
                            run.values,
                            {},
                            number,
                            run.keys,
                            run.headers,
                            run.timestamps,
                        )
                        self.on_progress(done + run.offsets[-1] - span.start, total)
                    done += len(span)
        except KafkaException as error:
            raise GateError(f'cannot read "{self.name}": {describe(error)}') from None
        self.digest = digest.hexdigest() if self._hashes else None
