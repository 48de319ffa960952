"""A Spark DataFrame in, and the same out with a column for each decision and the route."""

import functools
import os
import time
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from gate.errors import GateError, UsageError, needing
from gate.feel.functions.custom import CustomFunctions
from gate.feel.values import Kind, Value, to_json, to_text
from gate.integrations.refusals import refuse_history
from gate.quality import Gate, Verdict
from gate.quality.pack import Pack, unpacked
from gate.quality.plan import Plan
from gate.records.json import decode_object
from gate.records.sources.base import Columns, in_plain_terms
from gate.steward.judging import wanted_by

with needing("spark", "the Spark front"):
    import pyarrow as pa
    from pyspark.sql import DataFrame
    from pyspark.sql.pandas.types import from_arrow_type
    from pyspark.sql.types import StructField, StructType

Added = dict[str, tuple[pa.DataType, Callable[[Verdict], object]]]
"""By the column's name: its type, and its cell for a verdict."""


def judge(
    frame: DataFrame,
    pack: str | os.PathLike[str],
    *,
    prefix: str = "",
    now: datetime | None = None,
    functions: CustomFunctions | None = None,
) -> DataFrame:
    """Each row is a record. `prefix` starts the names of the columns that are added."""
    gate = Gate.load(pack, functions=functions)
    refuse_history(gate.pack, "Spark")
    Columns("the DataFrame", frame.columns, wanted_by(gate))  # It names a column that is missing.
    added = [
        StructField(prefix + name, from_arrow_type(kind))
        for name, (kind, _) in _added(gate.pack).items()
    ]
    taken = {name.casefold() for name in frame.columns}
    for name in (each.name for each in added):
        if name.casefold() in taken:
            raise UsageError(f'the DataFrame has a column "{name}" already; give a prefix')
    # One time for the whole job, so that a task that is run again gives the same verdicts.
    clock = now or (None if frame.isStreaming else time.time() * 1000)
    job = _Job(uuid.uuid4(), gate.pack.contents, functions, clock, [each.name for each in added])
    return frame.mapInArrow(job.run, StructType([*frame.schema.fields, *added]))


@dataclass(frozen=True)
class _Job:
    """What travels to the executors, which need no copy of the pack."""

    id: uuid.UUID
    contents: dict[str, bytes] = field(compare=False)
    functions: CustomFunctions | None = field(compare=False)
    now: datetime | float | None = field(compare=False)
    names: list[str] = field(compare=False)

    @functools.lru_cache(maxsize=8)  # noqa: B019  It is meant to outlive the task.
    def _compiled(self) -> tuple[Gate, Added]:
        with unpacked("pack", self.contents) as copy:
            gate = Gate.load(copy, functions=self.functions)
        return gate, _added(gate.pack)

    def run(self, batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        gate, added = self._compiled()
        check = functools.partial(gate.check, time=self.now) if gate.reads_context else gate.check
        wanted = wanted_by(gate)
        for batch in batches:
            columns = Columns("the DataFrame", batch.schema.names, wanted)
            cells = [_cells(batch.column(at)) for at in columns.paths] or [[None] * len(batch)]
            verdicts = list(map(check, map(columns.record, zip(*cells, strict=True))))
            # Most rows share their verdict, so its cells are made once.
            distinct = dict(zip(map(id, verdicts), verdicts, strict=True))
            numbers = {identity: number for number, identity in enumerate(distinct)}
            picks = pa.array(list(map(numbers.get, map(id, verdicts))), pa.int32())
            new = [
                pa.array(list(map(cell, distinct.values())), kind).take(picks)
                for kind, cell in added.values()
            ]
            old = batch.columns
            if any(each.correction for each in distinct.values()):
                _correct(old, columns, verdicts)
            yield pa.RecordBatch.from_arrays([*old, *new], [*batch.schema.names, *self.names])


def _cells(column: pa.Array) -> list[Any]:
    cells: list[Any] = column.to_pylist(maps_as_pydicts="lossy" if _has(column, "map<") else None)
    # A 32-bit float means its own few digits. Beside doubles, the two cannot be told apart.
    are_singles = _has(column, "float") and not _has(column, "double")
    if are_singles or _has(column, "tz="):
        return [in_plain_terms(cell, are_singles) for cell in cells]
    return cells


def _has(column: pa.Array, type_name: str) -> bool:
    return type_name in str(column.type)


def _added(pack: Pack) -> Added:
    types: dict[str, set[pa.DataType]] = {}
    for book in pack.books:
        reported = Plan(book).known
        for step in filter(reported.__contains__, book.graph.decisions):
            outcomes = step.result.outcomes
            is_whole = outcomes and all(each is None or _is_long(each) for each in outcomes)
            number = pa.int64() if is_whole else pa.float64()
            kinds: dict[Kind | None, pa.DataType] = {Kind.BOOLEAN: pa.bool_(), Kind.NUMBER: number}
            types.setdefault(step.name, set()).add(kinds.get(step.result.kind, pa.string()))
    own: Added = {
        "route": (pa.string(), lambda verdict: verdict.route),
        "defects": (pa.list_(pa.string()), lambda v: [*dict.fromkeys(d.id for d in v.defects)]),
    }
    if any(book.corrections for book in pack.books):
        own["corrected"] = pa.string(), lambda v: v.correction and v.correction.old_values.decode()
    added: Added = {}
    for name, found in types.items():
        kind = found.pop() if len(found) == 1 else pa.string()
        # Spark takes no notice of case, and a top decision is often called Route.
        is_taken = name.casefold() in {*own, *map(str.casefold, added)}
        added[f"{name}_result" if is_taken else name] = kind, functools.partial(_result, name, kind)
    return added | own


def _is_long(value: Value) -> bool:
    return type(value) is int and value.bit_length() < 64


def _result(name: str, kind: pa.DataType, verdict: Verdict) -> object:
    result = verdict.results.get(name)
    if result is None or kind in (pa.bool_(), pa.int64()):
        return result
    if kind == pa.float64():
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
        try:
            column = arrays[places[name]]
            texts = pa.array(list(map(to_text, values.values())))
            both = pa.concat_arrays([column, texts.cast(column.type)])
        except (KeyError, pa.ArrowException):
            raise GateError(
                f'the correction of "{name}" fits no column; give the DataFrame a column of that '
                "name, of a type that can hold the corrected value"
            ) from None
        moved = dict(zip(values, range(len(column), len(both)), strict=True))
        arrays[places[name]] = both.take([moved.get(row, row) for row in range(len(column))])
