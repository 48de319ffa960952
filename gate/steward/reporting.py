"""A report on a run of `gate check`."""

import contextlib
import itertools
import json
import math
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from gate.errors import UsageError
from gate.insight.models.behaviour import behaviour_of
from gate.insight.report import gather, side_by_side
from gate.insight.store import Store
from gate.insight.store.intake import Intake
from gate.insight.store.windows import Windows
from gate.insight.views import formats
from gate.insight.views.errors import Errors
from gate.insight.views.period import BARS, Period
from gate.insight.views.quality import Quality
from gate.quality import Gate
from gate.steward.checking import Check, Listener, event_format
from gate.stream.batch import Run
from gate.stream.settings import Outputs
from gate.stream.writer import Writer

Data = dict[str, Any]

_SUFFIXES = (".html", *formats.WRITERS)
_ERRORS_SHOWN, _LISTS_SHOWN = 10, 30
_BATCH = 50_000
_NO_WORKER: dict[str, object] = {"worker": "", "inputs": [], "delivery": "exactly-once"}


class Reporter:
    """Takes a run's events into a store of its own, so that its views are the console's."""

    def __init__(self, gate: Gate, store: Store) -> None:
        self._store, self._intake = store, Intake(store, by_place=True)
        form = event_format(gate)
        self._writer = Writer(Outputs(*Outputs._fields), form, forwards=False)
        self._keys: list[bytes | None] = [None]
        self._values: list[bytes | None] = [
            form.process("started", "info", "", rules=form.description, **_NO_WORKER)
        ]
        self._window = gate.pack.settings.models.window

    def take(self, run: Run, *_: object) -> None:
        # A tally for each part, or a small file would be one bar and one window.
        # Each starts at a round place, so that none straddles two bars.
        size = 10 ** int(math.log10(min(self._window, max(10, run.offsets[-1] // BARS))))
        for _part, places in itertools.groupby(
            range(len(run.offsets)), lambda at: run.offsets[at] // size
        ):
            self._writer.write(run.only(list(places)), self._produce)
        if len(self._values) > _BATCH:
            self._flush()

    def finish(self, source: Data) -> Data:
        self._flush()
        Windows(self._store).cut(for_good=True)
        (stream,) = self._store.streams()
        period = Period.of(self._store, stream, None, None)
        quality = Quality(period, datetime.now(UTC).date())
        models = behaviour_of(self._store, stream, quality.rules.description, None)
        lists = {
            each["id"]: self._first_errors(period, each["id"])
            for each in quality.defects[:_LISTS_SHOWN]
        }
        return gather(quality, models) | {"input": source, "errors": lists}

    def _first_errors(self, period: Period, identifier: str) -> list[Data]:
        rows = list(Errors(period, {"id": identifier}).rows("time", _ERRORS_SHOWN))
        outcomes = self._store.outcomes(row["profile"] for row in rows[:1])
        shown = (
            "partition",
            "offset",
            "reading",
            "key",
            "source",
            "result",
            "cause",
            "action",
            "fields",
        )
        first = {"results": outcomes[rows[0]["profile"]].results}
        return [
            {name: row[name] for name in shown} | ({} if at else first)
            for at, row in enumerate(rows)
        ]

    def _produce(self, _: str, value: bytes, key: Any, *__: object) -> None:
        self._values.append(value)
        self._keys.append(key.encode() if isinstance(key, str) else key)

    def _flush(self) -> None:
        with self._store.transaction():
            self._intake.take("report", self._keys, self._values)
        self._keys, self._values = [], []


@contextlib.contextmanager
def reporting(job: Check, files: Sequence[Path], baseline: Path | None) -> Iterator[Listener]:
    """Writes the files once the job has run."""
    for file in files:
        if file.suffix.lower() not in _SUFFIXES:
            raise UsageError(f"{file}: a report's name ends in one of {', '.join(_SUFFIXES)}")
        if not file.parent.is_dir():
            raise UsageError(f"{file}: there is no folder {file.parent}")
        if file.resolve() in map(Path.resolve, (Path(job.source.name), *job.gate.pack.files)):
            raise UsageError(f"{file} is the source or part of the pack; a report would replace it")
    earlier, source = _read_baseline(baseline) if baseline else None, job.source
    with Store() as store:
        yield (reporter := Reporter(job.gate, store)).take
        report = reporter.finish(
            {"name": source.name, "sha256": source.digest, "unit": source.unit}
        )
    report |= {"fixes": dict(job.recovered.most_common())}
    report |= {"baseline": side_by_side(earlier, report)} if earlier else {}
    for file in files if report["records"] else ():
        _write(file, report)


def _write(file: Path, report: Data) -> None:
    write = formats.WRITERS.get(file.suffix.lower())
    try:
        file.write_text(
            write(report) if write else formats.as_html("report.html", report=report),
            "utf-8",
            newline="",
        )
    except OSError as error:
        raise UsageError(f"{file}: {error.strerror}") from None


def _read_baseline(file: Path) -> Data:
    try:
        baseline: Data = json.loads(file.read_bytes())
        side_by_side(baseline, baseline)
    except OSError as error:
        raise UsageError(f"{file}: {error.strerror}") from None
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise UsageError(
            f"{file} is no report in JSON; write one with --report FILE.json"
        ) from None
    return baseline
