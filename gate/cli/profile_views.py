"""A profile for a terminal, or as JSON."""

import dataclasses
import json
from collections import Counter
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from gate.cli.tables import printable
from gate.insight.profiling.fields import FieldProfile
from gate.insight.profiling.induction import InducedRule
from gate.insight.profiling.relations import Key, Match
from gate.insight.profiling.sample import Sample

_SHOWN = 3
_CROSS_ROWS, _CROSS_COLUMNS = 30, 8


def print_profile(
    sample: Sample,
    profiles: Sequence[FieldProfile],
    keys: list[Key],
    rules: list[InducedRule],
    as_json: bool,
) -> None:
    is_text = sample.source.is_text
    if as_json:
        report = {
            "records": sample.rows,
            "unreadable": sample.unreadable,
            "fields": {each.field.name: _field_as_json(each, is_text) for each in profiles},
            "keys": list(map(dataclasses.asdict, keys)),
            "rules": list(map(_rule_as_json, rules)),
        }
        print(json.dumps(report))
        return
    print(
        f"{sample.rows:,} records"
        + f", and {sample.unreadable:,} that cannot be read" * bool(sample.unreadable)
    )
    for each in profiles:
        print(f"\n{printable(each.field.name)}")
        for label, text in _lines(each, is_text):
            print(f"    {label:9} {printable(text)}")
    print(*["\nCandidate keys"] * bool(keys), end="\n" * bool(keys))
    for key in keys:
        state = f"{key.breaking:,} records break it" if key.breaking else "unique"
        print(f"    {printable(', '.join(key.fields))}: {state}")
    print(
        *["\nInduced rules, with their correctness and mass"] * bool(rules), end="\n" * bool(rules)
    )
    for number, rule in enumerate(rules, 1):
        print(f"  {number:2}. {rule.correctness:6.1%} {rule.mass:6.1%}  {printable(str(rule))}")


def _lines(profile: FieldProfile, is_text: bool) -> Iterable[tuple[str, str]]:
    def shares(counts: Iterable[tuple[str, int]]) -> str:
        return ", ".join(
            f"{name[:40]} ({n / profile.filled:.1%})" for name, n in list(counts)[:_SHOWN]
        )

    yield (
        "filled",
        f"{profile.filled / max(1, profile.count):.1%}, with {profile.distinct:,} distinct",
    )
    if not profile.filled:
        return
    yield "types", shares(profile.shown_types(is_text).items())
    mean = "" if profile.mean is None else f", mean {profile.mean:.6g}"
    yield "range", f"{(profile.minimum or '')[:40]} to {(profile.maximum or '')[:40]}{mean}"
    if profile.distinct < profile.filled:
        yield "frequent", shares(profile.frequent)
    if profile.patterns:
        yield "patterns", shares(profile.patterns)
    if test := profile.benford:
        verdict = "follows the law" if test.conforms else "does not follow the law"
        yield "Benford", f"{verdict} (mean deviation {test.deviation:.3f}, p {test.p_value:.2g})"


def _field_as_json(profile: FieldProfile, is_text: bool) -> dict[str, object]:
    return {
        "fill_rate": profile.filled / max(1, profile.count),
        "filled": profile.filled,
        "distinct": profile.distinct,
        "types": profile.shown_types(is_text),
        "minimum": profile.minimum,
        "maximum": profile.maximum,
        "mean": profile.mean,
        "frequent": dict(profile.frequent[:10]),
        "patterns": dict(profile.patterns[:10]),
        "benford": profile.benford and dataclasses.asdict(profile.benford),
    }


def _rule_as_json(rule: InducedRule) -> dict[str, object]:
    return {
        "if": {each.field.name: value for each, value in rule.conditions},
        "then": {rule.target.field.name: rule.values},
        "correctness": rule.correctness,
        "mass": rule.mass,
        "breaking": rule.breaking,
    }


def print_cross(
    names: tuple[str, str], counts: list[tuple[str | None, str | None, int]], as_json: bool
) -> None:
    if as_json:
        print(json.dumps([{"values": [a, b], "count": count} for a, b, count in counts]))
        return
    down, across = Counter[str | None](), Counter[str | None]()
    for a, b, count in counts:
        down[a] += count
        across[b] += count
    cells, columns = (
        {(a, b): n for a, b, n in counts},
        [b for b, _ in across.most_common(_CROSS_COLUMNS)],
    )

    def label(value: str | None) -> Text:
        return Text("null", "dim") if value is None else Text(printable(value[:40]))

    table = Table(box=box.SIMPLE_HEAD)
    table.add_column(Text(printable(" \\ ".join(names))))
    for heading in (*map(label, columns), Text("all")):
        table.add_column(heading, justify="right", overflow="fold")
    for a, total in down.most_common(_CROSS_ROWS):
        table.add_row(label(a), *(f"{cells.get((a, b), 0):,}" for b in columns), f"{total:,}")
    table.add_row("all", *(f"{across[b]:,}" for b in columns), f"{down.total():,}", style="bold")
    Console().print(table)


def print_match(match: Match, limit: int | None, as_json: bool) -> None:
    report = []
    for number in (0, 1):
        side, rest = match.side(number), match.left_over(number, limit)
        if as_json:
            records = [{"place": where, "record": record} for where, record in rest]
            report.append(
                dataclasses.asdict(side)
                | {"left_over": side.rows - side.matched, "records": records}
            )
            continue
        print(
            f"{side.name}: {side.matched:,} of {side.rows:,} rows match, at most "
            f"{side.most_for_a_key:,} for one key; {side.rows - side.matched:,} left over"
        )
        for where, record in rest:
            print(f"    {where}: {json.dumps(record)}")
    if as_json:
        print(json.dumps(report))
