"""The behaviour models and the gate's own history, as plain data."""

from typing import Any

from gate.insight.models.behaviour import Behaviour, SourceModel, TargetModel
from gate.insight.models.distributions import Distribution
from gate.insight.views.period import Period

Data = dict[str, Any]

_VALUES_SHOWN = 40
_HAPPENINGS_SHOWN = 200
_OF_KEYS = ("silent", "returned", "altered")


def _pairs(distribution: Distribution | None) -> list[Data]:
    pairs = distribution.coarse(_VALUES_SHOWN).pairs() if distribution else ()
    return [
        {"value": round(value, 6), "chance": round(chance, 6)}
        for value, chance in pairs
        if chance >= 1e-6
    ]


def _source(source: SourceModel) -> Data:
    accuracy, freshness = source.accuracy, source.freshness
    return {
        "name": source.name,
        "accuracy": accuracy
        and {
            "latest": source.windows[-1].accuracy,
            "mean": accuracy.mean,
            "distribution": _pairs(accuracy),
            "windows": [round(each.accuracy, 6) for each in source.windows],
        },
        "freshness": freshness
        and {
            "now": freshness.now,
            "is_predicted": freshness.is_predicted,
            "rate": freshness.rate,
            "observed_mean": freshness.observed.mean,
            "observed": _pairs(freshness.observed),
            "poisson_mean": freshness.poisson.mean,
            "poisson": _pairs(freshness.poisson),
        },
    }


def _target(target: TargetModel) -> Data:
    settings, outlook = target.settings, target.outlook
    bound = (
        f"at least {settings.at_least:g}"
        if settings.at_most is None
        else f"at most {settings.at_most:g}"
    )
    requirement = f"{settings.on} {settings.quality} {bound}"
    if settings.on == "value":
        requirement = (
            f"{settings.quality} {bound}, with a certainty of {settings.certainty * 100:g}%"
        )
    about = {
        "name": settings.name,
        "quality": settings.quality,
        "requirement": requirement,
        "unknown": target.unknown,
    }
    if outlook is None:
        return about
    return about | {
        "certainty": outlook.certainty,
        "is_met": outlook.is_met,
        "is_exact": outlook.distribution.is_exact,
        "statistics": outlook.statistics,
        "distribution": _pairs(outlook.distribution),
        "gains": outlook.gains,
        "configurations": outlook.configurations,
        "has_more_configurations": outlook.has_more_configurations,
    }


def models(behaviour: Behaviour) -> Data:
    sources, targets = list(map(_source, behaviour.sources)), list(map(_target, behaviour.targets))
    return {"unit_seconds": behaviour.unit_seconds, "sources": sources, "targets": targets}


def happenings(period: Period, *, of_keys: bool = False, key: str | None = None) -> list[Data]:
    """The latest first. Those of single keys are kept apart, since they could drown the rest."""
    rows = period.store.ask(
        "SELECT time, type, severity, subject, message, version FROM happenings WHERE stream = $1 "
        "AND list_contains($2, type) = $3 AND ($4::VARCHAR IS NULL OR subject = $4) "
        f"ORDER BY time DESC LIMIT {_HAPPENINGS_SHOWN}",
        *(period.stream.number, list(_OF_KEYS), of_keys, key),
    )
    names = "type", "severity", "subject", "message", "rules"
    return [
        {"time": period.label(time), **dict(zip(names, rest, strict=True))} for time, *rest in rows
    ]
