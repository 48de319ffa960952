"""Counts as tables for a terminal."""

from collections import Counter

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from gate.quality.totals import KindTotals, Totals

_FIXES_SHOWN = 5
_COLOURS = {"use": "green", "cleanse": "yellow", "discard": "red"}
_COLOURS |= {"info": "", "warning": "yellow", "critical": "red"}


def routes_table(totals: Totals) -> Table:
    table = _table("Route")
    for route, count in totals.routes.items():
        table.add_row(Text(route, _COLOURS[route]), *_figures(count, totals))
    table.add_row("all", *_figures(totals.records, totals), style="bold")
    return table


def defects_table(totals: Totals, limit: int | None = None) -> Table:
    table = _table("Defect", "Severity")
    for (identifier, severity, _), count in (+totals.defects).most_common(limit):
        # Text, so that a rule's name is never read as Rich's markup.
        table.add_row(
            Text(identifier),
            Text(severity, _COLOURS[severity]),
            *_figures(count, totals, of_readings=True),
        )
    return table


def results_table(totals: Totals) -> Table:
    table = _table("Decision", "Result")
    for decision, results in totals.results.items():
        for place, (result, count) in enumerate(results.most_common()):
            table.add_row(
                Text("" if place else decision),
                Text(result),
                *_figures(count, totals, of_readings=True),
            )
    return table


def kinds_table(kinds: KindTotals) -> Table:
    table, overall = _table("Kind", "Route"), kinds.overall()
    for kind, totals in kinds.items() if any(kinds) else ():
        for route, count in totals.routes.items():
            if count:
                table.add_row(
                    Text(kind or "none"), Text(route, _COLOURS[route]), *_figures(count, overall)
                )
    return table


def fixes_table(recovered: Counter[str], totals: Totals) -> Table:
    table = _table("Repairing only this would recover")
    for identifier, count in recovered.most_common(_FIXES_SHOWN):
        table.add_row(Text(identifier), *_figures(count, totals, of_readings=True))
    return table


def printable(text: str) -> str:
    """A record's text must not steer the terminal."""
    return (
        text
        if text.isprintable()
        else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
    )


def print_totals(kinds: KindTotals, recovered: Counter[str]) -> None:
    tables = []
    for kind, totals in kinds.items():
        tables.append(results_table(totals))
        tables[-1].title = Text(kind) if kind else None
    overall = kinds.overall()
    tables += (
        defects_table(overall),
        fixes_table(recovered, overall),
        kinds_table(kinds),
        routes_table(overall),
    )
    Console().print(*(table for table in tables if table.rows))


def _table(*labels: str) -> Table:
    table = Table(*labels, box=box.SIMPLE_HEAD)
    table.add_column("Records", justify="right")
    table.add_column("Share", justify="right")
    return table


def _figures(count: int, totals: Totals, *, of_readings: bool = False) -> tuple[str, str]:
    whole = (of_readings and totals.readings) or totals.records
    return f"{count:,}", f"{count / max(1, whole):.1%}"
