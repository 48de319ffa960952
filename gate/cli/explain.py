"""`gate explain` and `gate diff`"""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gate.cli.options import FunctionModules, PackPath, functions_in, load_gate, time_given
from gate.cli.sources import AsJson, Now, SourceName, SourceOptions, reading, with_source_options
from gate.dmn.tracing import Tracer
from gate.feel.values import Value, to_json, to_literal
from gate.quality import Gate

if TYPE_CHECKING:
    from gate.steward.explaining import Explanation

_SHOWN_CHARACTERS = 100


@with_source_options
def explain(
    pack: PackPath,
    name: SourceName = "-",
    at: Annotated[
        int | None,
        typer.Option("--at", "--line", "--offset", help="The record's line, row or offset.", min=0),
    ] = None,
    partition: Annotated[int, typer.Option(help="Of that offset.", min=0)] = 0,
    defect: Annotated[
        str | None, typer.Option(metavar="ID", help="The first record with this defect.")
    ] = None,
    as_json: AsJson = False,
    now: Now = None,
    functions: FunctionModules = None,
    *,
    options: SourceOptions,
) -> None:
    """Say why one record gets its verdict: by default, the first that is not used."""
    from gate.steward import explaining

    gate = Gate.load(
        pack, functions=functions_in(functions), schemas=options.schemas(name), tracer=Tracer()
    )
    source = options.open(name, gate.pack.settings.files)
    with reading(source):
        where, verdict, subject = explaining.find(
            gate, source, time_given(now), at, partition, defect
        )
    parts = explaining.explain(verdict, subject)
    if as_json:
        head = {"place": where, "kind": verdict.kind, "route": verdict.route}
        print(to_json(head | {"records": list(map(_as_json, parts))}).decode())
        return
    kind = f', of the kind "{verdict.kind}",' if verdict.kind else ""
    print(f"{source.name}, {where}{kind} goes to {verdict.route}.")
    for part in parts:
        _print(part)
    if verdict.correction:
        print(f"\nIt is corrected first. The old values: {verdict.correction.old_values.decode()}")


def _as_json(part: "Explanation") -> dict[str, Value]:
    return {
        "reading": part.reading,
        "route": part.verdict.route,
        "fields": part.fields,
        "decisions": [vars(account) for account in part.accounts],
        "defects": [defect.id for defect in part.verdict.defects],
        "repair": part.repair,
    }


def _short(text: str) -> str:
    from gate.cli.tables import printable

    return printable(text if len(text) <= _SHOWN_CHARACTERS else f"{text[:_SHOWN_CHARACTERS]}…")


def _print(part: "Explanation") -> None:
    if part.reading is not None:
        print(f"\n== Reading {part.reading}, which alone would go to {part.verdict.route}")
    width = max(map(len, [*part.fields, *(each.decision for each in part.accounts)]), default=0)
    print(*["\nFields"] * bool(part.fields), end="\n" * bool(part.fields))
    for name, value in part.fields.items():
        print(f"    {name:{width}}  {_short(to_literal(value))}")
    tier = None
    for account in part.accounts:
        if account.tier != tier:
            tier = account.tier
            print(f"\n{tier.capitalize()}{'s' * (tier in ('helper', 'value rule', 'dimension'))}")
        reasons = "; ".join([*map(_short, account.rows), *filter(None, [account.why_null])])
        mark = "!" if account.is_best is False else " "
        line = f"  {mark} {account.decision:{width}}  {_short(to_literal(account.result))}"
        print(f"{line}  <- {reasons}" if reasons else line)
    print(*["\nDefects"] * bool(part.verdict.defects), end="\n" * bool(part.verdict.defects))
    for defect in part.verdict.defects:
        print(f"    {defect.id} ({defect.severity}): {defect.message}")
    if part.repair:
        doubt = "" if part.is_smallest else " There were too many to see if fewer would do."
        print(f"\nTo make it usable, repair: {', '.join(part.repair)}.{doubt}")
    elif part.verdict.route != "use" and part.accounts:
        print("\nNo repair of these defects alone would make it usable.")


@with_source_options
def diff(
    old: Annotated[Path, typer.Argument(metavar="OLD", help="The pack as it was.")],
    new: Annotated[Path, typer.Argument(metavar="NEW", help="The pack as it would be.")],
    name: SourceName,
    limit: Annotated[int, typer.Option(min=0, help="Records to name for each kind of move.")] = 5,
    as_json: AsJson = False,
    now: Now = None,
    functions: FunctionModules = None,
    *,
    options: SourceOptions,
) -> None:
    """Show which records a change of rules would move, and why. Exits with 1 if any."""
    from gate.steward.comparing import compare

    before, after = (
        load_gate(each, functions, lambda: options.schemas(name)) for each in (old, new)
    )
    source = options.open(name, after.pack.settings.files)
    with reading(source):
        found = compare(before, after, source, time_given(now), limit)
    moves = [
        {
            "from": move[0],
            "to": move[1],
            "rules": move[2],
            "records": count,
            "places": found.places[move],
        }
        for move, count in found.moves.most_common()
    ]
    if as_json:
        print(json.dumps({"records": found.records, "moved": found.moves.total(), "moves": moves}))
    else:
        print(f"{found.moves.total():,} of {found.records:,} records change their route.")
        for (was, route, causes), count in found.moves.most_common():
            places = found.places[was, route, causes]
            print(f"\n{count:,} from {was} to {route}", *causes, sep="\n    by ")
            print(f"    at {'; '.join(places)}{'; …' * (count > len(places))}" * bool(places))
    raise typer.Exit(bool(moves))
