"""Each partition's state, and its copy in the matching partition of a compacted topic."""

import logging
import time
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from gate.errors import GateError
from gate.quality.state.memory import HISTORY_KEYS, SEEN_KEYS, SILENT_KEYS, Layout, Memory
from gate.quality.verdict import each_record
from gate.stream.batch import Partition, Run
from gate.stream.scan import Scanner
from gate.stream.settings import RunSettings
from gate.stream.writer import Produce

log = logging.getLogger("gate")


@dataclass
class PartitionState:
    memory: Memory
    silent: set[bytes] = field(default_factory=set)
    """The keys whose silence has been reported."""
    heard: dict[bytes, float] = field(default_factory=dict)
    """When each key last spoke, if it has since the state was restored."""
    enrolled: set[bytes] = field(default_factory=set)
    restored_at: float = 0.0


class States:
    def __init__(self, settings: RunSettings, scanner: Scanner, layout: Layout) -> None:
        self._settings, self._scanner, self._layout = settings, scanner, layout
        self.held: dict[Partition, PartitionState] = {}
        self._has_warned = False

    def adopt(self, layout: Layout) -> None:
        self._layout = layout
        for state in self.held.values():
            state.memory.adopt(layout)

    def of(self, place: Partition) -> PartitionState:
        if place not in self.held:
            self.held[place] = self._restore(place)
        return self.held[place]

    def drop(self, places: Iterable[Partition]) -> None:
        for place in places:
            self.held.pop(place, None)

    def write(self, place: Partition, produce: Produce) -> None:
        topic, partition = self._settings.state_topic(place[0]), place[1]
        for key, entry in self.held[place].memory.changes():
            produce(topic, entry, key, partition)

    def commit(self, places: Iterable[Partition]) -> Counter[str]:
        return sum((self.held[place].memory.commit() for place in places), Counter())

    def roll_back(self) -> None:
        for state in self.held.values():
            state.memory.roll_back()

    def warn_of_split_keys(self, run: Run, partitions: int) -> None:
        """Looks at one record of each run, which soon shows a producer that spreads keys."""
        recollection = next(each_record(run.subjects)).recollection if run.subjects else None
        if self._has_warned or partitions == 1 or recollection is None:
            return
        others = (
            state
            for place, state in self.held.items()
            if place[0] == run.topic and place != run.place
        )
        if run.keys[0] is None:
            problem = "its records have no Kafka key"
        elif recollection.key and any(each.memory.history.get(recollection.key) for each in others):
            problem = "one key's records arrive on several of them"
        else:
            return
        self._has_warned = True
        log.warning(
            'History and uniqueness hold within a partition, but "%s" has %d, and %s. '
            "Have its producers key each record by the pack's key.",
            *(run.topic, partitions, problem),
        )

    def _restore(self, place: Partition) -> PartitionState:
        started, state = time.monotonic(), PartitionState(Memory(self._layout))
        copy = self._settings.state_topic(place[0]), place[1]
        # To the very end: a dead worker's open transaction can stand before committed ones.
        for batch in self._scanner.batches(
            copy, self._scanner.span(copy, with_open_transactions=True)
        ):
            for message in batch:
                key, entry = message.key() or b"", message.value()
                if key.startswith((HISTORY_KEYS, SEEN_KEYS)):
                    state.memory.load(key, entry)
                elif key.startswith(SILENT_KEYS):
                    (state.silent.discard if entry is None else state.silent.add)(
                        key.removeprefix(SILENT_KEYS)
                    )
                else:
                    raise GateError(f'"{copy[0]}" holds something that is not this gate\'s state')
        state.memory.roll_back()
        state.restored_at = time.monotonic()
        if entries := len(state.memory):
            seconds = state.restored_at - started
            log.info('Restored %d entries of "%s" partition %d in %.1f s', entries, *place, seconds)
        return state
