"""The rows of a SQL query. Nothing is committed."""

import hashlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import sqlalchemy
from sqlalchemy.exc import SQLAlchemyError

from gate.errors import GateError, UsageError
from gate.feel.values import Kind
from gate.records.sources.base import CHUNK_ROWS, Chunk, Columns, Source, Wanted, in_plain_terms

_READ_ONLY = {"sqlite": "PRAGMA query_only = ON", "postgresql": "SET TRANSACTION READ ONLY"}


class QuerySource(Source):
    def __init__(self, url: str, query: str, *, hashes: bool = False) -> None:
        try:
            self._url = sqlalchemy.make_url(url)
        except (SQLAlchemyError, ValueError):
            raise UsageError("a database is given as in postgresql://user@host/name") from None
        if self._url.drivername in ("postgres", "postgresql"):
            self._url = self._url.set(drivername="postgresql+psycopg")
        super().__init__(self._url.set(query={}).render_as_string().replace("+psycopg:", ":"))
        self._query, self._hashes = query, hashes
        # SQLite would make the file.
        if (
            self._url.get_backend_name() == "sqlite"
            and not Path(self._url.database or "").is_file()
        ):
            raise UsageError(f"{self.name}: there is no such file")

    def chunks(self, wanted: Wanted) -> Iterator[Chunk]:
        try:
            engine = sqlalchemy.create_engine(self._url, poolclass=sqlalchemy.NullPool)
        except ImportError as error:
            remedy = 'pip install ".[postgres]"' if error.name == "psycopg" else "install it"
            raise UsageError(f"{self.name} needs the driver {error.name}; {remedy}") from None
        except SQLAlchemyError as error:
            raise UsageError(f"{self.name}: {error}") from None
        try:
            with engine.connect() as connection:
                yield from self._read(connection, wanted)
        except SQLAlchemyError as error:
            cause = str(getattr(error, "orig", None) or error).partition("\n")[0]
            raise GateError(f"{self.name}: {cause}") from None

    def _read(self, connection: sqlalchemy.Connection, wanted: Wanted) -> Iterator[Chunk]:
        if statement := _READ_ONLY.get(connection.dialect.name):
            connection.exec_driver_sql(statement)
        options = {"stream_results": True, "max_row_buffer": CHUNK_ROWS, "no_parameters": True}
        result = connection.exec_driver_sql(self._query, execution_options=options)
        columns, done = Columns(self.name, list(result.keys()), wanted), 0
        digest, kinds = hashlib.sha256(), wanted.kinds or {}
        readers: dict[int, Callable[[Any], Any]] = {
            at: _as_boolean if kinds.get(path) is Kind.BOOLEAN else in_plain_terms
            for at, path in columns.paths.items()
        }
        for rows in result.partitions(CHUNK_ROWS):
            values = [
                columns.record([read(row[at]) for at, read in readers.items()]) for row in rows
            ]
            digest.update(repr(rows).encode() if self._hashes else b"")
            yield Chunk(range(done + 1, done + len(rows) + 1), values)
            self.on_progress(done := done + len(rows), None)
        self.digest = digest.hexdigest() if self._hashes else None


def _as_boolean(value: object) -> object:
    """SQLite and MySQL have only 0 and 1."""
    return bool(value) if value in (0, 1) else value
