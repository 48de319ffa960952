"""Parquet, of which only the wanted columns are read."""

import glob
import itertools
from collections.abc import Iterator
from pathlib import Path

import duckdb

from gate.errors import UsageError
from gate.records import duck, scalars
from gate.records.sources.base import CHUNK_ROWS, Chunk, Columns, Source, Wanted


def chunks(source: Source, path: Path, wanted: Wanted) -> Iterator[Chunk]:
    try:
        with duck.connect(threads=1) as database:
            table, file = (
                "read_parquet(?, hive_partitioning = false)",
                [glob.escape(str(path.resolve()))],
            )
            described = database.execute(f"DESCRIBE FROM {table}", file).fetchall()
            columns = Columns(source.name, [name for name, *_ in described], wanted)
            ((total,),) = database.execute(f"SELECT count(*) FROM {table}", file).fetchall()
            singles = [n for n, at in enumerate(columns.paths) if described[at][1] == "FLOAT"]
            picked = ", ".join(f"#{at + 1}" for at in columns.paths) or "1"
            database.execute(f"SELECT {picked} FROM {table}", file)
            blocks = enumerate(iter(lambda: database.fetchmany(CHUNK_ROWS), []))
            for number, rows in itertools.compress(blocks, wanted.turns()):
                done = number * CHUNK_ROWS
                if singles:
                    rows = [_with_digits(row, singles) for row in rows]
                yield Chunk(range(done + 1, done + len(rows) + 1), list(map(columns.record, rows)))
                source.on_progress(done + len(rows), total)
    except duckdb.Error as error:
        cause = str(error).partition("\n")[0]
        raise UsageError(f"{source.name}: not a whole Parquet file ({cause})") from None


def _with_digits(row: tuple[object, ...], singles: list[int]) -> tuple[object, ...]:
    return tuple(
        scalars.from_single(cell) if at in singles and isinstance(cell, float) else cell
        for at, cell in enumerate(row)
    )
