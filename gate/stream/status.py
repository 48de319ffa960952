"""What a worker has committed and how it is doing, as plain numbers that can cross processes."""

import bisect
import copy
import threading
import time
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from gate.quality.totals import KindTotals, Totals
from gate.stream.batch import Partition

LATENCY_BOUNDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 10.0)
STUCK_SECONDS = 300.0


@dataclass
class Counts:
    """These only grow, so those of a dead worker still count."""

    totals: dict[str, KindTotals] = field(default_factory=dict)
    latencies: Counter[int] = field(default_factory=Counter)
    """Records by the first of the bounds that their latency is within."""
    latency_seconds: float = 0.0
    missed: Counter[str] = field(default_factory=Counter)
    evictions: Counter[str] = field(default_factory=Counter)
    happenings: Counter[str] = field(default_factory=Counter)

    def add_latency(self, seconds: float, records: int) -> None:
        self.latencies[bisect.bisect_left(LATENCY_BOUNDS, seconds)] += records
        self.latency_seconds += seconds * records

    def add(self, other: "Counts") -> None:
        for topic, totals in other.totals.items():
            self.totals.setdefault(topic, KindTotals()).merge(totals)
        self.latencies += other.latencies
        self.latency_seconds += other.latency_seconds
        self.missed += other.missed
        self.evictions += other.evictions
        self.happenings += other.happenings

    def overall(self) -> Totals:
        overall = Totals()
        for totals in self.totals.values():
            overall.merge(totals.overall())
        return overall

    def latency_within(self, share: float) -> float | None:
        """The bound that this share of the records kept."""
        reached = 0
        for place, bound in enumerate(LATENCY_BOUNDS):
            reached += self.latencies[place]
            if reached and reached >= share * self.latencies.total():
                return bound
        return None


@dataclass
class Status:
    counts: Counts = field(default_factory=Counts)
    lag: dict[Partition, int] = field(default_factory=dict)
    rules: set[tuple[str, str]] = field(default_factory=set)
    rules_are_stale: bool = False
    awaits_registry: bool = False
    unseen_fields: set[str] | None = None
    """None until enough records have passed to say."""
    is_ready: bool = False
    last_turn: float = field(default_factory=time.monotonic)
    workers: int = 1
    state_entries: int = 0
    silent: Counter[tuple[str, str]] = field(default_factory=Counter)
    """By severity and those to notify."""

    @property
    def is_alive(self) -> bool:
        return time.monotonic() - self.last_turn < STUCK_SECONDS


class SharedStatus:
    """Written by the worker's thread within `with`, and copied by others."""

    def __init__(self) -> None:
        self._status, self._lock = Status(), threading.Lock()

    def __enter__(self) -> Status:
        self._lock.acquire()
        return self._status

    def __exit__(self, *_: object) -> None:
        self._lock.release()

    def snapshot(self) -> Status:
        with self as status:
            return copy.deepcopy(status)


def combined(past: Counts, workers: Iterable[Status]) -> Status:
    whole = Status(copy.deepcopy(past), workers=0)
    for each in workers:
        whole.counts.add(each.counts)
        whole.lag |= each.lag
        whole.rules |= each.rules
        whole.rules_are_stale |= each.rules_are_stale
        whole.awaits_registry |= each.awaits_registry
        whole.is_ready |= each.is_ready
        whole.last_turn = min(whole.last_turn, each.last_turn)
        whole.silent.update(each.silent)
        whole.workers += each.workers
        whole.state_entries += each.state_entries
        if each.unseen_fields is not None:
            known = whole.unseen_fields
            whole.unseen_fields = (
                each.unseen_fields if known is None else known & each.unseen_fields
            )
    return whole
