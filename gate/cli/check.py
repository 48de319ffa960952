"""`gate check`"""

import contextlib
import json
from decimal import Decimal
from pathlib import Path
from typing import Annotated

import typer

from gate.cli.options import FunctionModules, PackPath, load_gate, time_given
from gate.cli.sources import (
    AsJson,
    Now,
    SourceName,
    SourceOptions,
    reading,
    warn,
    with_source_options,
)
from gate.errors import GateError, UsageError
from gate.feel import numbers
from gate.quality.totals import Totals


@with_source_options
def check(
    pack: PackPath,
    name: SourceName,
    as_json: AsJson = False,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write each route, and the events, there.")
    ] = None,
    reports: Annotated[
        list[Path] | None,
        typer.Option(
            "--report", metavar="FILE", help="Write a report: .html, .json, .csv or .xml."
        ),
    ] = None,
    baseline: Annotated[
        Path | None, typer.Option(metavar="FILE.json", help="An earlier report, to set beside it.")
    ] = None,
    min_use: Annotated[
        str | None, typer.Option(metavar="SHARE", help="Fail if less is used, as in 95%.")
    ] = None,
    max_discard: Annotated[
        str | None, typer.Option(metavar="SHARE", help="Fail if more is discarded.")
    ] = None,
    now: Now = None,
    functions: FunctionModules = None,
    *,
    options: SourceOptions,
) -> None:
    """Judge the records of a file, a query or a topic, and write nothing to Kafka."""
    from gate.steward.checking import Check, writing_to

    least, most = _share("--min-use", min_use), _share("--max-discard", max_discard)
    gate = load_gate(pack, functions, lambda: options.schemas(name))
    source = options.open(name, gate.pack.settings.files, hashes=bool(reports))
    job = Check(gate, source, time_given(now))
    if baseline and not reports:
        raise UsageError("--baseline needs a --report to be shown in")
    with reading(source), contextlib.ExitStack() as stack:
        listeners = [stack.enter_context(writing_to(out, gate))] if out else []
        if reports:
            from gate.steward.reporting import reporting

            listeners.append(stack.enter_context(reporting(job, reports, baseline)))
        job.run(listeners, takes_all=bool(out))
    warn(*job.warnings)
    if as_json:
        print(json.dumps(job.totals.as_json()))
    else:
        from gate.cli.tables import print_totals

        print_totals(job.totals, job.recovered)
    _hold_to(job.totals.overall(), least, most)


def _share(option: str, text: str | None) -> Decimal | None:
    if text is None:
        return None
    number = numbers.parse(text.strip().removesuffix("%").strip())
    share = None if number is None else Decimal(number) / (100 if "%" in text else 1)
    if share is None or not 0 <= share <= 1:
        raise UsageError(f"{option} takes a share, as in 0.95 or 95%")
    return share


def _hold_to(totals: Totals, least: Decimal | None, most: Decimal | None) -> None:
    records, used, discarded = totals.records, totals.routes["use"], totals.routes["discard"]
    if not records:
        raise GateError("the source has no records")
    if totals.defects_by_id().get("gate.undecodable") == records:
        raise GateError("no record could be read; if the format was mistaken, give --format")
    if least and used < least * records:
        raise GateError(f"{used:,} of {records:,} records are usable, which is below {least:%}")
    if most is not None and discarded > most * records:
        raise GateError(
            f"{discarded:,} of {records:,} records are discarded, which is above {most:%}"
        )
