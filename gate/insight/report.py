"""Every view of a period together, and two such reports side by side."""

from typing import Any

from gate.insight.models.behaviour import Behaviour
from gate.insight.views import behaviour
from gate.insight.views.errors import Errors
from gate.insight.views.period import trend
from gate.insight.views.quality import Quality
from gate.stream import events

Data = dict[str, Any]

VERSION = 1
DEVICES_SHOWN = 20


def gather(quality: Quality, models: Behaviour | None) -> Data:
    period, totals = quality.period, quality.totals
    head = {"version": VERSION, "pack": quality.rules.pack, "rules": quality.rules.version}
    return head | {
        "written": events.now(),
        "records": totals.records,
        "readings": totals.readings,
        "routes": totals.routes,
        "scores": quality.scores,
        "over_time": quality.over_time,
        "kinds": quality.routes_by_kind,
        "decisions": quality.decisions,
        "defects": quality.defects,
        "roll_ups": quality.roll_ups,
        "devices": Errors(period, {}).worst_devices(DEVICES_SHOWN),
        "registry": quality.registry,
        "models": models and behaviour.models(models),
    }


def side_by_side(before: Data, after: Data) -> Data:
    old, new = _figures(before), _figures(after)
    rows = []
    for section, name in dict.fromkeys([*new, *old]):
        pairs = [
            each.get((section, name), (0, report["readings"] or report["records"]))
            for each, report in ((old, before), (new, after))
        ]
        sides = {
            side: {"count": int(n), "share": n / (total or 1)}
            for side, (n, total) in zip(("before", "after"), pairs, strict=True)
        }
        rows.append({"section": section, "name": name, **sides, "trend": trend(*pairs)})
    scores = [
        {"name": name, "before": before["scores"].get(name), "after": after["scores"].get(name)}
        for name in dict.fromkeys([*after["scores"], *before["scores"]])
    ]
    about = {name: before.get(name) for name in ("pack", "rules", "written", "records", "input")}
    return about | {
        "figures": sorted(
            rows, key=lambda row: ("route", "defect", "result").index(row["section"])
        ),
        "scores": scores,
    }


def _figures(report: Data) -> dict[tuple[str, str], tuple[int, int]]:
    judged = report["readings"] or report["records"]
    figures = {
        ("route", route): (count, report["records"]) for route, count in report["routes"].items()
    }
    figures |= {("defect", each["id"]): (each["count"], judged) for each in report["defects"]}
    for decision in report["decisions"]:
        name = f"{decision['kind']}: {decision['name']}" if decision["kind"] else decision["name"]
        total = sum(each["count"] for each in decision["results"])
        figures |= {
            ("result", f"{name} = {each['result']}"): (each["count"], total)
            for each in decision["results"]
        }
    return figures
