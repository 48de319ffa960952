"""Parquet, of which only the wanted columns are read."""

import glob
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import duckdb

from gate.errors import UsageError
from gate.records import duck, scalars
from gate.records.sources.base import CHUNK_ROWS, Chunk, Columns, Source, Wanted


def chunks(source: Source, path: Path, wanted: Wanted) -> Iterator[Chunk]:
    try:
        with duck.connect(threads=1) as database:
            table: Any = database.read_parquet(
                glob.escape(str(path.resolve())), hive_partitioning=False
            )
            columns = Columns(source.name, table.columns, wanted)
            total, done = len(table), 0
            singles = [n for n, at in enumerate(columns.paths) if str(table.types[at]) == "FLOAT"]
            picked = table.project(", ".join(f"#{at + 1}" for at in columns.paths) or "1")
            while rows := picked.fetchmany(CHUNK_ROWS):
                if singles:
                    rows = [_with_digits(row, singles) for row in rows]
                yield Chunk(range(done + 1, done + len(rows) + 1), list(map(columns.record, rows)))
                source.on_progress(done := done + len(rows), total)
    except duckdb.Error as error:
        cause = str(error).partition("\n")[0]
        raise UsageError(f"{source.name}: not a whole Parquet file ({cause})") from None


def _with_digits(row: tuple[object, ...], singles: list[int]) -> tuple[object, ...]:
    return tuple(
        scalars.from_single(cell) if at in singles and isinstance(cell, float) else cell
        for at, cell in enumerate(row)
    )
