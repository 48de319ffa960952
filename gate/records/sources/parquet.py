"""Parquet, of which only the wanted columns are read."""

import glob
import itertools
import re
from collections.abc import Iterator
from pathlib import Path

import duckdb

from gate.errors import UsageError
from gate.records import duck
from gate.records.sources.base import CHUNK_ROWS, Chunk, Columns, Source, Wanted, in_plain_terms


def _has(column_type: str, part: str) -> bool:
    """A struct's type also spells its fields' names, each followed by a space."""
    return re.search(rf"\b{part}(?:[\[,)]|$)", column_type) is not None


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
            types = [described[at][1] for at in columns.paths]
            # Where doubles are in one column with floats, the two cannot be told apart.
            odd = {
                n: not _has(t, "DOUBLE")
                for n, t in enumerate(types)
                if _has(t, "FLOAT") or _has(t, "TIME ZONE")
            }
            picked = ", ".join(f"#{at + 1}" for at in columns.paths) or "1"
            database.execute(f"SELECT {picked} FROM {table}", file)
            blocks = enumerate(iter(lambda: database.fetchmany(CHUNK_ROWS), []))
            for number, rows in itertools.compress(blocks, wanted.turns()):
                done = number * CHUNK_ROWS
                if odd:
                    rows = [
                        tuple(
                            in_plain_terms(c, odd[n]) if n in odd else c for n, c in enumerate(row)
                        )
                        for row in rows
                    ]
                yield Chunk(range(done + 1, done + len(rows) + 1), list(map(columns.record, rows)))
                source.on_progress(done + len(rows), total)
    except duckdb.Error as error:
        cause = str(error).partition("\n")[0]
        raise UsageError(f"{source.name}: not a whole Parquet file ({cause})") from None
