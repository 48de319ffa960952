"""Writes the dashboards. They name no decision, defect or topic, so they suit any pack."""

from pathlib import Path

from grafana_foundation_sdk.builders import common, dashboard, prometheus, stat, timeseries
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models.common import BigValueColorMode, BigValueTextMode, DataSourceRef

FOLDER = Path(__file__).parent / "dashboards"
SOURCE = DataSourceRef(type_val="prometheus", uid="${source}")


def rate(metric, by="", where=""):
    selector = f'{metric}{{topic=~"$topic"{where and ", " + where}}}'
    return f"sum by ({by}) (rate({selector}[$__rate_interval]))"


def per_second(metric):
    return f"sum(rate({metric}[$__rate_interval]))"


def share(route):
    return f"{rate('gate_records_total', where=f'route={route!r}')} / {rate('gate_records_total')}"


def defects_by(label):
    return chart(
        f"Defects by {label}", "cps", (rate("gate_defects_total", label), f"{{{{{label}}}}}")
    )


def latency(quantile):
    buckets = "sum by (le) (rate(gate_latency_seconds_bucket[$__rate_interval]))"
    return f"histogram_quantile({quantile}, {buckets})", f"{quantile:.0%}"


def figure(title, unit, query, shows=BigValueTextMode.VALUE, legend=""):
    target = prometheus.Dataquery().expr(query).legend_format(legend).ref_id("A").instant()
    panel = stat.Panel().title(title).unit(unit).text_mode(shows).color_mode(BigValueColorMode.NONE)
    panel.reduce_options(common.ReduceDataOptions().calcs(["lastNotNull"]))
    return panel.datasource(SOURCE).with_target(target).span(6).height(4)


def chart(title, unit, *queries):
    panel = timeseries.Panel().title(title).unit(unit).datasource(SOURCE).span(12).height(8)
    panel.legend(common.VizLegendOptions().show_legend(True))
    for name, (query, legend) in zip("ABCD", queries, strict=False):
        panel.with_target(prometheus.Dataquery().expr(query).legend_format(legend).ref_id(name))
    return panel


def rules():
    query = "count by (pack, version) (gate_rules_info)"
    return figure("Rules", "none", query, BigValueTextMode.NAME, "{{pack}} {{version}}")


def for_stewards():
    results = rate("gate_results_total", "decision, result", 'decision=~"$decision"')
    return [
        *(figure(f"To {r}", "percentunit", share(r)) for r in ("use", "cleanse", "discard")),
        rules(),
        chart("Records by route", "cps", (rate("gate_records_total", "route"), "{{route}}")),
        chart("Top defects", "cps", (f"topk(10, {rate('gate_defects_total', 'id')})", "{{id}}")),
        defects_by("severity"),
        defects_by("notify"),
        chart("Results", "cps", (results, "{{decision}}: {{result}}")),
        chart("Silent keys", "none", ("sum(gate_silent_keys) or vector(0)", "keys")),
        chart(
            "Accuracy of sources",
            "percentunit",
            ("gate_source_accuracy", "{{environment}} {{source}}"),
        ),
        chart(
            "Certainty of targets",
            "percentunit",
            ("gate_target_certainty", "{{environment}} {{target}}"),
        ),
    ]


def for_operators():
    lag = 'sum by (topic, partition) (gate_consumer_lag{topic=~"$topic"})'
    troubles = ("rollbacks", "worker_restarts", "reload_failures")
    return [
        figure("Records", "cps", rate("gate_records_total")),
        figure("Workers", "none", "sum(gate_workers)"),
        figure("Gates on older rules", "none", "sum(gate_rules_stale)"),
        rules(),
        chart("Records by topic", "cps", (rate("gate_records_total", "topic"), "{{topic}}")),
        chart("Lag", "short", (lag, "{{topic}} {{partition}}")),
        chart("From read to commit", "s", latency(0.5), latency(0.99)),
        chart("Commits", "cps", (per_second("gate_commits_total"), "commits")),
        chart("Troubles", "cps", *((per_second(f"gate_{t}_total"), t) for t in troubles)),
        chart("State", "short", ("sum by (instance) (gate_state_entries)", "{{instance}}")),
        chart("The monitor's lag", "short", ("sum by (topic) (gate_monitor_lag)", "{{topic}}")),
        chart("Foreign events", "short", ("gate_monitor_skipped_total", "{{topic}}")),
    ]


def board(audience, panels, **choices):
    made = dashboard.Dashboard(f"gate for {audience}").uid(f"gate-{audience}").tags(["gate"])
    made.refresh("30s").time("now-1h", "now")
    made.with_variable(dashboard.DatasourceVariable("source").type("prometheus"))
    for label, metric in choices.items():
        choice = dashboard.QueryVariable(label).query(f"label_values({metric}, {label})")
        choice.datasource(SOURCE).multi(True).include_all(True).all_value(".*")
        made.with_variable(choice.refresh(2))
    for number, panel in enumerate(panels, 1):
        made.with_panel(panel.id(number))
    return JSONEncoder(sort_keys=True, indent=1).encode(made.build()) + "\n"


def dashboards():
    topic = {"topic": "gate_records_total"}
    return {
        FOLDER / "stewards.json": board(
            "stewards", for_stewards(), **topic, decision="gate_results_total"
        ),
        FOLDER / "operators.json": board("operators", for_operators(), **topic),
    }


if __name__ == "__main__":
    for path, text in dashboards().items():
        path.write_text(text, encoding="utf-8")
