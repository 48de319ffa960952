"""Why one record got its verdict."""

from collections.abc import Iterator
from dataclasses import dataclass

from gate.dmn import steps
from gate.dmn.analysis.inputs import unwrapped
from gate.dmn.steps import Step
from gate.errors import UsageError
from gate.feel.causes import Cause
from gate.feel.nodes import Literal
from gate.feel.values import Value, from_python, to_literal
from gate.quality import Gate, Verdict
from gate.quality.plan import CONTEXT_FIELDS
from gate.quality.verdict import Subject, Trace
from gate.records.json import decode_object
from gate.records.sources import Source
from gate.steward.judging import SourceJudge, wanted_by
from gate.steward.repair import Repairs


@dataclass(frozen=True)
class Account:
    """Of one decision."""

    decision: str
    tier: str
    result: Value
    is_best: bool | None
    """None without a scale."""
    rows: list[str]
    why_null: str | None


@dataclass(frozen=True)
class Explanation:
    """Of one record, or of one reading."""

    reading: int | None
    verdict: Verdict
    fields: dict[str, Value]
    accounts: list[Account]
    repair: list[str] | None
    """The fewest defects to mend. None if it is usable, or if no repair of defects would do."""
    is_smallest: bool = True


def find(
    gate: Gate,
    source: Source,
    now: int | None,
    place: int | None,
    partition: int,
    defect: str | None,
) -> tuple[str, Verdict, Subject | None]:
    """The record at a place, or the first with a defect, or else the first that is not used.

    Those before it are judged too, for their history. If all are used, gives the first.
    """
    judge, first = SourceJudge(gate, source, now), None
    for chunk in source.chunks(wanted_by(gate)):
        is_elsewhere = place is not None and (
            chunk.partition != partition or chunk.places[-1] < place
        )
        if is_elsewhere and not (gate.pack.layout and chunk.partition == partition):
            continue
        run = judge.judge(chunk)
        for at, (number, verdict) in enumerate(zip(run.offsets, run.verdicts, strict=True)):
            found = (
                source.where(run.partition, number),
                verdict,
                run.subjects[at] if run.subjects else None,
            )
            first = first or found
            if place is not None:
                if number == place:
                    return found
            elif (
                any(each.id == defect for each in verdict.defects)
                if defect
                else verdict.route != "use"
            ):
                return found
    if place is not None:
        raise UsageError(f"{source.name} has no record at {source.where(partition, place)}")
    if defect or first is None:
        raise UsageError(f"{source.name} has no record" + (f' with "{defect}"' if defect else ""))
    return first


def explain(verdict: Verdict, subject: Subject | None) -> list[Explanation]:
    """The gate must have been loaded with a tracer. A corrected record is explained as it came."""
    if verdict.readings and subject and subject.readings:
        readings = {
            at: each for at, each in verdict.readings.items() if each.defects
        } or verdict.readings
        return [_explain(at, each, subject.readings[at]) for at, each in readings.items()]
    return [_explain(None, verdict, subject)]


def _explain(reading: int | None, verdict: Verdict, subject: Subject | None) -> Explanation:
    trace = ((subject and subject.uncorrected) or verdict).results.trace
    if trace is None:
        return Explanation(reading, verdict, {}, [], None)
    record = decode_object(trace.record) if isinstance(trace.record, bytes) else trace.record
    names = steps.fields_of(steps.closure(trace.book.hierarchy.decisions))
    entries = record if isinstance(record, dict) else {}
    fields = {name: from_python(entries.get(name)) for name in names if name not in CONTEXT_FIELDS}
    repair = None if verdict.route == "use" else Repairs(trace.book).smallest(verdict.profile)
    return Explanation(
        reading, verdict, fields, list(_accounts(trace, fields)), *(repair or (None,))
    )


def _accounts(trace: Trace, fields: dict[str, Value]) -> Iterator[Account]:
    hierarchy = trace.book.hierarchy
    for tier, decisions in hierarchy.tiers().items():
        for step in decisions:
            if note := trace.notes.get(step):
                scale = hierarchy.scales.get(step)
                is_best = scale.rank(note.value) == 0 if scale else None
                rows = list(dict.fromkeys(_row_text(trace, step, *each) for each in note.rows))
                why = _why_null(trace, step, fields) if note.value is None else None
                yield Account(step.name, tier, note.value, is_best, rows, why)


def _row_text(trace: Trace, step: Step, table: Value, row: int) -> str:
    owners = (
        s for s in steps.closure([step]) if s.logic and any(p is table for p in s.logic.walk())
    )
    owner = step if table is step.table else next(owners, step)
    boxes = [
        box
        for box in owner.element.xml.iter("decisionTable")
        if len(box.findall("rule")) == len(table.rows)
    ]
    cells = boxes[0].findall("rule")[row].findall("inputEntry") if len(boxes) == 1 else []
    tests = [
        f"{column.label}: {text}"
        for column, cell in zip(table.inputs, cells, strict=False)
        if (text := " ".join((cell.findtext("text") or "").split())) not in ("", "-")
    ]
    where = f"row {row + 1}" if owner is step else f"row {row + 1} of {owner.name}"
    return f"{where} ({'; '.join(tests)})" if tests else f"{where} (any other)" if cells else where


def _why_null(trace: Trace, step: Step, fields: dict[str, Value]) -> str:
    note, sources = trace.notes[step], []
    own = [row for table, row in note.rows if table is step.table]
    if (
        step.table
        and len(own) == 1
        and unwrapped(step.table.rows[own[0]].results[0]) == Literal(None)
    ):
        return "that is the row's result"
    for need in step.needs:
        below = trace.notes.get(need)
        sent = fields.get(need.element.variable)
        if below and below.value is None and need.is_decision:
            sources.append(f'"{need.name}" is null')
        elif below and below.value is None:
            misfit = f"is {to_literal(sent)[:60]}, which is no {need.element.type_ref}"
            sources.append(f'the field "{need.name}" {"is missing" if sent is None else misfit}')
    sources += [
        f'the field "{name}" is missing' for name in step.fields if fields.get(name, 0) is None
    ]
    explanation = (note.cause or Cause.MISSING).explanation
    return f"{explanation}: {', '.join(sources)}" if sources else explanation
