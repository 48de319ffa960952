"""Every metric that the gate serves. Workers count plain integers, which a scrape expands."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Generic, TypeVar

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.metrics_core import Metric as Family
from prometheus_client.registry import Collector

from gate.quality.totals import Totals
from gate.stream.status import LATENCY_BOUNDS, Status

State = TypeVar("State")
Samples = Iterable[tuple[tuple[object, ...], float]]

LATENCY = "gate_latency_seconds"
LATENCY_HELP = "Time from reading a record to committing it."


@dataclass(frozen=True)
class Metric(Generic[State]):
    name: str
    labels: tuple[str, ...]
    help: str
    samples: Callable[[State], Samples]

    @property
    def is_counter(self) -> bool:
        return self.name.endswith("_total")

    def family(self, state: State) -> Family:
        kind = CounterMetricFamily if self.is_counter else GaugeMetricFamily
        family = kind(self.name, self.help, labels=self.labels)
        for labels, value in self.samples(state):
            family.add_metric([str(label) for label in labels], float(value))
        return family


def _by_kind(status: Status) -> Iterator[tuple[tuple[str, str], Totals]]:
    for topic, kinds in status.counts.totals.items():
        yield from (((topic, kind), totals) for kind, totals in kinds.items())


def _records(status: Status) -> Samples:
    for place, totals in _by_kind(status):
        yield from (((*place, route), count) for route, count in totals.routes.items())


def _readings(status: Status) -> Samples:
    return ((place, totals.readings) for place, totals in _by_kind(status) if totals.readings)


def _results(status: Status) -> Samples:
    for place, totals in _by_kind(status):
        for decision, results in totals.results.items():
            yield from (((*place, decision, result), count) for result, count in results.items())


def _defects(status: Status) -> Samples:
    for place, totals in _by_kind(status):
        yield from (((*place, *defect), count) for defect, count in totals.defects.items())


def _happenings(name: str, help_: str) -> Metric[Status]:
    return Metric(f"gate_{name}_total", (), help_, lambda s: [((), s.counts.happenings[name])])


METRICS: tuple[Metric[Status], ...] = (
    Metric(
        "gate_records_total", ("topic", "kind", "route"), "Records committed, by route.", _records
    ),
    Metric("gate_readings_total", ("topic", "kind"), "Readings judged within messages.", _readings),
    Metric(
        "gate_results_total",
        ("topic", "kind", "decision", "result"),
        "Each decision's results.",
        _results,
    ),
    Metric(
        "gate_defects_total",
        ("topic", "kind", "id", "severity", "notify"),
        "Defects reported.",
        _defects,
    ),
    Metric(
        "gate_consumer_lag",
        ("topic", "partition"),
        "Offsets between the gate and the end of each partition that it holds.",
        lambda status: status.lag.items(),
    ),
    Metric(
        "gate_rules_info",
        ("pack", "version"),
        "The rules in use; always 1.",
        lambda status: ((rules, 1) for rules in status.rules),
    ),
    Metric(
        "gate_rules_stale",
        (),
        "1 while the pack's files do not load, and older rules are in use.",
        lambda status: [((), status.rules_are_stale)],
    ),
    Metric(
        "gate_registry_unavailable",
        (),
        "1 while the gate is paused, because the schema registry does not serve it.",
        lambda status: [((), status.awaits_registry)],
    ),
    Metric(
        "gate_unseen_field",
        ("field",),
        "1 for a field that the rules read and no record has had.",
        lambda status: (((name,), 1) for name in status.unseen_fields or ()),
    ),
    Metric(
        "gate_missed_records_total",
        ("topic",),
        "Offsets that retention deleted before the gate read them.",
        lambda status: (((topic,), status.counts.missed[topic]) for topic in status.counts.totals),
    ),
    Metric(
        "gate_state_entries",
        (),
        "Keys and values remembered.",
        lambda status: [((), status.state_entries)],
    ),
    Metric(
        "gate_state_evictions_total",
        ("reason",),
        "Keys and values forgotten, for their age or for the state's size.",
        lambda status: (((reason,), status.counts.evictions[reason]) for reason in ("age", "size")),
    ),
    Metric(
        "gate_silent_keys",
        ("severity", "notify"),
        "Keys that have been reported silent, and have not returned.",
        lambda status: status.silent.items(),
    ),
    Metric("gate_workers", (), "Workers running.", lambda status: [((), status.workers)]),
    _happenings("commits", "Batches committed."),
    _happenings("rollbacks", "Batches that failed and were read again."),
    _happenings("reloads", "Changes of rules."),
    _happenings("reload_failures", "Changes to the pack's files that did not load."),
    _happenings("worker_restarts", "Workers started again after they died."),
)


class StatusCollector(Collector):
    def __init__(self, read_status: Callable[[], Status]) -> None:
        self._read_status = read_status

    def collect(self) -> Iterator[Family]:
        status = self._read_status()
        yield from (metric.family(status) for metric in METRICS)
        bounds = [*map(str, LATENCY_BOUNDS), "+Inf"]
        within = itertools.accumulate(status.counts.latencies[at] for at in range(len(bounds)))
        buckets = list(zip(bounds, within, strict=True))
        yield HistogramMetricFamily(LATENCY, LATENCY_HELP, buckets, status.counts.latency_seconds)
