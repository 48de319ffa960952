"""`gate check`"""

import functools
import itertools
import json
import sys
from collections import Counter
from operator import itemgetter
from pathlib import Path
from typing import Annotated

import typer

from gate.cli.options import FunctionModules, PackPath, load_gate
from gate.errors import GateError
from gate.quality.registry import UNDECODABLE
from gate.quality.settling import MAX_PROFILES
from gate.quality.totals import KindTotals, count_profiles
from gate.quality.verdict import Profile
from gate.records.lines import read_lines
from gate.stream.settings import parse_time

_CHUNK = 256
_LINES_NAMED = 5


def check(
    pack: PackPath,
    source: Annotated[Path, typer.Argument(help="JSON Lines; - is standard input.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print the counts as JSON.")] = False,
    now: Annotated[
        str | None, typer.Option(metavar="TIME", help="What now() gives.  [default: the clock]")
    ] = None,
    functions: FunctionModules = None,
) -> None:
    """Judge the records of a file, and write nothing to Kafka."""
    gate = load_gate(pack, functions)
    judge = (
        functools.partial(gate.check, time=parse_time(now, "--now takes")) if now else gate.check
    )
    for warning in gate.pack.warnings():
        print(f"gate: {warning}", file=sys.stderr)
    totals, unseen, named = KindTotals(), gate.watch_fields(), 0
    lines, counts = read_lines(source), Counter[Profile]()
    while chunk := list(itertools.islice(lines, _CHUNK)):
        values = list(map(itemgetter(1), chunk))
        verdicts = list(map(judge, values))
        counts.update(found := count_profiles(verdicts, gate.has_readings))
        unseen.look_at(values)
        if named < _LINES_NAMED and any(map(_is_undecodable, found)):
            for (number, _), verdict in zip(chunk, verdicts, strict=True):
                profile = verdict.profile
                if _is_undecodable(profile) and (named := named + 1) <= _LINES_NAMED:
                    print(
                        f"gate: {source}, line {number}: {profile.defects[0].message}",
                        file=sys.stderr,
                    )
        if len(counts) > MAX_PROFILES:
            totals.add(counts)
            counts.clear()
    totals.add(counts)
    overall = totals.overall()
    if overall.records and overall.defects_by_id().get(UNDECODABLE) == overall.records:
        raise GateError(
            f"{source}: no line is a JSON object; give JSON Lines, one object to a line"
        )
    for field in unseen.names if overall.records else ():
        print(f'gate: the rules read the field "{field}", which no record has', file=sys.stderr)
    if as_json:
        print(json.dumps(totals.as_json()))
    else:
        from gate.cli.tables import print_totals

        print_totals(totals)


def _is_undecodable(profile: Profile) -> bool:
    return any(defect.id == UNDECODABLE for defect in profile.defects)
