"""A Spark DataFrame in, and the same out with a column for each decision and the route."""

import functools
import os
import time
import uuid
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from gate.errors import GateError, UsageError, needing
from gate.feel.functions.custom import CustomFunctions
from gate.feel.program import Code
from gate.feel.values import Kind, Value, to_json, to_text
from gate.integrations.refusals import refusal, refuse_history
from gate.quality import Gate, Verdict
from gate.quality.pack import Pack, unpacked
from gate.quality.plan import Plan
from gate.records.faults import Fault
from gate.records.json import decode_object
from gate.records.sources.base import Columns, Wanted, in_plain_terms, plain_name
from gate.steward.judging import wanted_by

with needing("spark", "the Spark front"):
    import pyarrow as pa
    from pyspark.sql import DataFrame, types
    from pyspark.sql import functions as sql
    from pyspark.sql.pandas.functions import arrow_udf
    from pyspark.sql.pandas.types import to_arrow_type

Added = dict[str, tuple[types.DataType, Callable[[Verdict], object]]]
"""By the column's name: its type, and its cell for a verdict."""

_FRAME, _ANSWER = "the DataFrame", "gate's answer"
_OWN_COLUMNS = ("route", "defects", "corrected")
_TEXT, _BOOLEAN, _LONG, _DOUBLE = (
    types.StringType(),
    types.BooleanType(),
    types.LongType(),
    types.DoubleType(),
)


def judge(
    frame: DataFrame,
    pack: str | os.PathLike[str],
    *,
    prefix: str = "",
    now: datetime | None = None,
    functions: CustomFunctions | None = None,
) -> DataFrame:
    """Each row is a record. `prefix` starts the names of the columns that are added."""
    if not isinstance(now, datetime | None):
        raise UsageError(f"now is a datetime, and not a {type(now).__name__}")
    gate = Gate.load(pack, functions=functions)
    refuse_history(gate.pack, "Spark")
    wanted, added = wanted_by(gate), _added(gate.pack)
    paths = Columns(_FRAME, frame.columns, wanted).paths
    read = [frame.schema[at] for at in paths]
    for event in (each for book in gate.pack.books for each in book.registry.correcting):
        if event.field not in paths.values() or not gate.pack.is_flat:
            raise refusal(gate.pack, f'corrects "{event.field}" inside a column', "Spark")
    _check_columns(frame, read, [prefix + name for name in added])
    _warn_of_spelling(gate.pack, read, wanted)

    # One time for the whole job, so that a task that is run again gives the same verdicts.
    clock = now or (None if frame.isStreaming else time.time() * 1000)
    job = _Job(uuid.uuid4(), gate.pack.contents, functions, clock, [each.name for each in read])
    corrected = read if "corrected" in added else []
    answers = [(each.name, each.dataType) for each in corrected]
    answers += [(prefix + name, kind) for name, (kind, _) in added.items()]
    shape = types.StructType([types.StructField(str(n), t) for n, (_, t) in enumerate(answers)])

    def run(batches: Iterator[pa.Array]) -> Iterator[pa.Array]:
        return map(job.answer, batches)

    # Only the columns that the rules read go to Python, and however many filters follow, once.
    udf: Any = arrow_udf(run, shape).asNondeterministic()  # type: ignore[call-overload]
    cells = [sql.col(f"`{each.name.replace('`', '``')}`") for each in read] or [sql.lit(0)]
    record = sql.struct(*(cell.alias(str(n)) for n, cell in enumerate(cells)))
    columns = {name: sql.col(_ANSWER)[str(n)] for n, (name, _) in enumerate(answers)}
    return frame.withColumn(_ANSWER, udf(record)).withColumns(columns).drop(_ANSWER)


def _check_columns(frame: DataFrame, read: list[types.StructField], added: list[str]) -> None:
    taken = {name.casefold() for name in frame.columns}
    for name in added:
        if name.casefold() in taken:
            raise UsageError(f'{_FRAME} has a column "{name}" already; give a prefix')
    for column in read:
        if found := _unreadable(column.dataType):
            raise UsageError(
                f'the rules cannot read the {found.simpleString()} in the column "{column.name}"; '
                "cast it to another type"
            )


def _unreadable(kind: types.DataType) -> types.DataType | None:
    match kind:
        case types.StructType():
            parts = [each.dataType for each in kind.fields]
        case types.ArrayType():
            parts = [kind.elementType]
        case types.MapType():
            parts = [kind.keyType, kind.valueType]
        case types.VariantType() | types.YearMonthIntervalType() | types.UserDefinedType():
            return kind
        case _:
            return None
    return next((found for found in map(_unreadable, parts) if found is not None), None)


def _warn_of_spelling(pack: Pack, read: list[types.StructField], wanted: Wanted) -> None:
    typed = set(map(plain_name, wanted.kinds or ()))
    texts = [
        each.name for each in read if each.dataType == _TEXT and plain_name(each.name) in typed
    ]
    if texts and (pack.settings.files.decimal == "," or pack.settings.files.date_order):
        warnings.warn(
            f"[files] does not apply to a DataFrame, so have Spark convert {', '.join(texts)}",
            stacklevel=3,
        )


@dataclass(frozen=True)
class _Job:
    """What travels to the executors, which need no copy of the pack."""

    id: uuid.UUID
    contents: dict[str, bytes] = field(compare=False)
    functions: CustomFunctions | None = field(compare=False)
    now: datetime | float | None = field(compare=False)
    names: list[str] = field(compare=False)
    """Of the columns that the rules read."""

    @functools.lru_cache(maxsize=8)  # noqa: B019  It is meant to outlive the task.
    def _compiled(self) -> tuple[Callable[[Any], Verdict], Columns, Added]:
        with unpacked("pack", self.contents) as copy:
            gate = Gate.load(copy, functions=self.functions)
        check = functools.partial(gate.check, time=self.now) if gate.reads_context else gate.check
        return check, Columns(_FRAME, self.names, wanted_by(gate)), _added(gate.pack)

    def answer(self, batch: pa.StructArray) -> pa.StructArray:
        check, columns, added = self._compiled()
        arrays, faults = batch.flatten(), dict[int, Fault]()
        rows = zip(*(_cells(each, faults) for each in arrays), strict=True)
        records: list[Any] = list(map(columns.record, rows))
        for row, fault in faults.items():
            records[row] = fault
        verdicts = list(map(check, records))
        # Most rows share their verdict, so its cells are made once.
        distinct = dict(zip(map(id, verdicts), verdicts, strict=True))
        numbers = {identity: number for number, identity in enumerate(distinct)}
        picks = pa.array(list(map(numbers.get, map(id, verdicts))), pa.int32())
        answers = [
            pa.array(list(map(cell, distinct.values())), to_arrow_type(kind)).take(picks)
            for kind, cell in added.values()
        ]
        if "corrected" in added:
            _correct(arrays, columns, verdicts)
            answers[:0] = arrays[: len(self.names)]
        return pa.StructArray.from_arrays(answers, list(map(str, range(len(answers)))))


def _cells(column: pa.Array, faults: dict[int, Fault]) -> list[Any]:
    """Adds to `faults` the rows that have text which is not UTF-8."""
    kinds = list(_kinds_in(column.type))
    maps = "lossy" if any(map(pa.types.is_map, kinds)) else None
    try:
        cells: list[Any] = column.to_pylist(maps_as_pydicts=maps)
    except (ValueError, OverflowError):
        cells = [None] * len(column)
        for row, cell in enumerate(column):
            try:
                cells[row] = cell.as_py(maps_as_pydicts=maps)
            except UnicodeError:
                faults[row] = Fault.NOT_UTF8
            except (ValueError, OverflowError):
                cells[row] = "a date out of range"  # A Parquet file gives text for one, too.
    # A 32-bit float means its own few digits. Beside doubles, the two cannot be told apart.
    are_singles = pa.float32() in kinds and pa.float64() not in kinds
    if are_singles or any(map(pa.types.is_timestamp, kinds)):
        return [in_plain_terms(cell, are_singles) for cell in cells]
    return cells


def _kinds_in(kind: pa.DataType) -> Iterator[pa.DataType]:
    yield kind
    for at in range(kind.num_fields):
        yield from _kinds_in(kind.field(at).type)


def _added(pack: Pack) -> Added:
    found: dict[str, set[types.DataType]] = {}
    for book in pack.books:
        reported = Plan(book).known
        for step in filter(reported.__contains__, book.graph.decisions):
            found.setdefault(step.name, set()).add(_type_of(step.result))
    own: Added = {
        "route": (_TEXT, lambda verdict: verdict.route),
        "defects": (types.ArrayType(_TEXT), lambda v: [*dict.fromkeys(d.id for d in v.defects)]),
    }
    if any(book.corrections for book in pack.books):
        own["corrected"] = _TEXT, lambda v: v.correction and v.correction.old_values.decode()
    added: Added = {}
    for name, kinds in found.items():
        kind = kinds.pop() if len(kinds) == 1 else _TEXT
        # Spark takes no notice of case, and a top decision is often called Route.
        is_taken = name.casefold() in {*_OWN_COLUMNS, *map(str.casefold, added)}
        added[f"{name}_result" if is_taken else name] = kind, functools.partial(_result, name, kind)
    return added | own


def _type_of(result: Code) -> types.DataType:
    if result.kind is Kind.NUMBER:
        is_whole = result.outcomes and all(v is None or _is_long(v) for v in result.outcomes)
        return _LONG if is_whole else _DOUBLE
    return _BOOLEAN if result.kind is Kind.BOOLEAN else _TEXT


def _is_long(value: Value) -> bool:
    return type(value) is int and value.bit_length() < 64


def _result(name: str, kind: types.DataType, verdict: Verdict) -> object:
    result = verdict.results.get(name)
    if result is None or kind in (_BOOLEAN, _LONG):
        return result
    if kind == _DOUBLE:
        return float(to_text(result))
    return to_json(result).decode() if isinstance(result, list | dict) else to_text(result)


def _correct(arrays: list[pa.Array], columns: Columns, verdicts: list[Verdict]) -> None:
    """A row that is usable once corrected must not go on with its old values."""
    places = {name: at for at, name in columns.paths.items()}
    changes: dict[str, dict[int, Value]] = {}
    for row, verdict in enumerate(verdicts):
        if verdict.correction:
            new, old = map(decode_object, (verdict.correction.value, verdict.correction.old_values))
            assert isinstance(new, dict) and isinstance(old, dict)
            for name in old:
                changes.setdefault(name, {})[row] = new.get(name)
    for name, values in changes.items():
        column = arrays[places[name]]
        try:
            texts = pa.array(list(map(to_text, values.values())))
            both = pa.concat_arrays([column, texts.cast(column.type)])
        except pa.ArrowException as error:
            raise GateError(
                f'a correction of "{name}" does not fit its column of {column.type} ({error}); '
                "round it in the pack, or cast the column to a wider type"
            ) from None
        moved = dict(zip(values, range(len(column), len(both)), strict=True))
        arrays[places[name]] = both.take([moved.get(row, row) for row in range(len(column))])
