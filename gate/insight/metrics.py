"""Every metric that the monitor serves."""

from collections.abc import Callable, Iterator

from prometheus_client.metrics_core import Metric as Family
from prometheus_client.registry import Collector

from gate.insight.models.behaviour import SourceModel
from gate.insight.models.targets import Outlook
from gate.insight.monitor import Monitor
from gate.stream.metrics import Metric, Samples

_STREAM = "environment", "group"


def _of_sources(
    name: str, help_: str, value: Callable[[SourceModel, int], float | None]
) -> Metric[Monitor]:
    def samples(monitor: Monitor) -> Samples:
        for stream, behaviour in monitor.findings.behaviours.items():
            for source in behaviour.sources:
                if (found := value(source, behaviour.unit_seconds)) is not None:
                    yield (stream.environment, stream.group, source.name), found

    return Metric(name, (*_STREAM, "source"), help_, samples)


def _of_targets(name: str, help_: str, value: Callable[[Outlook], float]) -> Metric[Monitor]:
    def samples(monitor: Monitor) -> Samples:
        for stream, behaviour in monitor.findings.behaviours.items():
            for target in behaviour.targets:
                own = (
                    target.settings.name,
                    target.settings.severity,
                    ",".join(target.settings.notify),
                )
                if target.outlook:
                    yield (stream.environment, stream.group, *own), value(target.outlook)

    return Metric(name, (*_STREAM, "target", "severity", "notify"), help_, samples)


def _changes(monitor: Monitor) -> Samples:
    findings = monitor.findings
    for stream, behaviour in findings.behaviours.items():
        for name in (source.name for source in behaviour.sources):
            for way in ("down", "up"):
                yield (
                    (stream.environment, stream.group, name, way),
                    findings.changes[stream, name, way],
                )


METRICS: tuple[Metric[Monitor], ...] = (
    _of_sources(
        "gate_source_accuracy",
        "A source's accuracy in its latest window.",
        lambda source, _: source.windows[-1].accuracy if source.windows else None,
    ),
    _of_sources(
        "gate_source_age_seconds",
        "Since a source's last record, in whole units.",
        lambda source, unit: source.freshness and source.freshness.now * unit,
    ),
    _of_sources(
        "gate_source_stale",
        "1 while a source is silent for longer than its model predicts.",
        lambda source, _: source.freshness and not source.freshness.is_predicted,
    ),
    Metric(
        "gate_source_changes",
        (*_STREAM, "source", "direction"),
        "Changes of accuracy that were not predicted, within the retention.",
        _changes,
    ),
    _of_targets(
        "gate_target_certainty",
        "The chance that a target is within its bound.",
        lambda outlook: outlook.certainty,
    ),
    _of_targets(
        "gate_target_met",
        "1 while a target meets its requirement, and else 0.",
        lambda outlook: outlook.is_met,
    ),
    Metric(
        "gate_monitor_events_total",
        (),
        "Messages read since the start.",
        lambda it: [((), it.taken)],
    ),
    Metric(
        "gate_monitor_skipped_total",
        ("topic",),
        "Foreign or broken messages on an event log.",
        lambda it: (((name,), count) for name, count in list(it.skipped.items())),
    ),
    Metric(
        "gate_monitor_lag",
        ("topic", "partition"),
        "Offsets that are yet to be read.",
        lambda it: it.findings.lag.items(),
    ),
)


class MonitorCollector(Collector):
    def __init__(self, monitor: Monitor) -> None:
        self._monitor = monitor

    def collect(self) -> Iterator[Family]:
        return (metric.family(self._monitor) for metric in METRICS)
