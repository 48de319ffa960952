"""`gate profile` and `gate init`"""

import dataclasses
import json
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gate.cli.options import FunctionModules, functions_in, load_gate
from gate.cli.sources import (
    SOURCE_HELP,
    AsJson,
    SourceName,
    SourceOptions,
    reading,
    warn,
    with_source_options,
)
from gate.errors import UsageError
from gate.records.sources import FileSettings

if TYPE_CHECKING:
    from gate.insight.profiling.sample import Sample


def _option(metavar: str, help_: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=help_)


@with_source_options
def profile(
    name: SourceName,
    cross: Annotated[
        tuple[str, str] | None, _option("A B", "Count the pairs of two fields.")
    ] = None,
    key: Annotated[
        list[str] | None, _option("FIELD", "List what breaks this key. Repeat it for each part.")
    ] = None,
    target: Annotated[str | None, _option("FIELD", "Induce rules only for this field.")] = None,
    rule: Annotated[
        int | None, _option("N", "List the records that break this induced rule.")
    ] = None,
    add_to: Annotated[Path | None, _option("PACK", "Add that rule to a pack instead.")] = None,
    match: Annotated[
        str | None, _option("SOURCE", "Match with another source on the --key.")
    ] = None,
    match_key: Annotated[
        list[str] | None, _option("FIELD", "The key's name there, if it differs.")
    ] = None,
    match_query: Annotated[
        str | None, _option("SQL", "For that source, if it is a database.")
    ] = None,
    limit: Annotated[int, typer.Option(min=0, help="Records to list; 0 for all.")] = 20,
    as_json: AsJson = False,
    functions: FunctionModules = None,
    *,
    options: SourceOptions,
) -> None:
    """Show what is in a source: its fields, its keys, and the rules that it follows."""
    from gate.cli import profile_views as views
    from gate.insight.profiling import fields, induction, relations
    from gate.insight.profiling.sample import Sample, workspace

    if (
        (add_to and not rule)
        or (match and not key)
        or (match_key and len(match_key) != len(key or ()))
    ):
        raise UsageError("--add-to needs a --rule, and --match a --key for each --match-key")
    gate = load_gate(add_to, functions, follows_topics=True) if add_to else None
    with workspace() as space:
        with reading(source := options.open(name)):
            sample = Sample(space, "own", source, options.schemas(name))
        parts = [sample.column_named(each) for each in _split(key, sample)]
        if match:
            theirs = dataclasses.replace(options, query=match_query)
            with reading(second := theirs.open(match)):
                other = Sample(space, "other", second, theirs.schemas(match))
            pairs = zip(
                parts, map(other.column_named, _split(match_key or key, other)), strict=False
            )
            views.print_match(relations.Match(sample, other, list(pairs)), limit or None, as_json)
        elif cross:
            views.print_cross(
                cross, relations.two_way(sample, *map(sample.column_named, cross)), as_json
            )
        elif parts:
            warn(f"{relations.measure_key(sample, parts).breaking:,} records break the key")
            _print_records(relations.key_breakers(sample, parts, limit or None))
        else:
            profiles = [fields.profile_field(sample, each) for each in sample.fields]
            rules = induction.induce(sample, profiles, target and sample.column_named(target).name)
            if rule is None:
                views.print_profile(
                    sample, profiles, relations.candidate_keys(sample, profiles), rules, as_json
                )
            elif not 1 <= rule <= len(rules):
                raise UsageError(f"there is no rule {rule}; the source has {len(rules)}")
            elif gate:
                from gate.steward.drafting.adding import add_rule

                added = add_rule(gate, rules[rule - 1], functions_in(functions))
                print(
                    f'Added "{added.node.name}". It reports "{added.id}"; read it in a '
                    "dimension to route by it."
                )
            else:
                warn(f"{rules[rule - 1].breaking:,} records break the rule: {rules[rule - 1]}")
                _print_records(rules[rule - 1].breakers(sample, limit or None))


def _split(names: list[str] | None, sample: "Sample") -> list[str]:
    """`a,b` is two fields, unless one has that name."""
    known = {each.name for each in sample.columns}
    return [part for name in names or () for part in ([name] if name in known else name.split(","))]


def _print_records(records: Iterable[tuple[str, dict[str, str]]]) -> None:
    for where, record in records:
        print(json.dumps({"place": where, "record": record}))


@with_source_options
def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where the pack goes.")],
    name: Annotated[str | None, _option("SOURCE", SOURCE_HELP, "--from")] = None,
    purpose: Annotated[str | None, _option("TEXT", "What the records must be fit for.")] = None,
    *,
    options: SourceOptions,
) -> None:
    """Write a first pack, drawn from a sample of the data, or else a small starter."""
    from gate.insight.profiling.sample import Sample, workspace
    from gate.steward.drafting import pack, starter

    pack.check_is_free(folder)
    source = options.open(name) if name else starter.StarterSource("the starter")
    with workspace() as space, reading(source):
        sample = Sample(space, "own", source, options.schemas(name or ""))
        drawn = (
            f"Whether a record is like the {sample.rows:,} of {Path(source.name).name}, and so "
            "fit for the same use."
        )
        spelling = FileSettings(decimal=options.decimal, date_order=options.date_order)
        rules = pack.draft(
            folder,
            sample,
            purpose or (drawn if name else starter.PURPOSE),
            spelling.over(source.settled),
        )
    print(f"Wrote {len(rules)} value rules to {folder}. They say what was usual, so read them.")
    print(f"Next: gate check {folder} {source.name if name and '://' not in name else 'SOURCE'}")
