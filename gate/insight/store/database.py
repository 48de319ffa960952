"""The store's file, its transactions and its bounds."""

import contextlib
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from importlib import resources
from pathlib import Path
from typing import Any, NamedTuple, Self

import duckdb
import msgspec

from gate.errors import GateError
from gate.insight.store.events import Outcome, read_outcome
from gate.quality.description import Description
from gate.records import duck

FILE = "events-1.duckdb"
"""A new format takes a new name, and is filled from the log."""

MINUTE, HOUR = 60_000, 3_600_000
_MAX_OUTCOMES = 200_000
_DROP_UNUSED = """
DELETE FROM signatures WHERE signature NOT IN (SELECT DISTINCT signature FROM defects);
DELETE FROM profiles WHERE profile NOT IN (
    SELECT profile FROM counts UNION SELECT profile FROM signatures WHERE profile NOT NULL);
DELETE FROM streams
    WHERE (environment, "group") NOT IN (SELECT (environment, "group") FROM signatures)
    AND stream NOT IN (SELECT stream FROM counts UNION SELECT stream FROM happenings
        UNION SELECT stream FROM rules WHERE time >= {cut});
DELETE FROM rules WHERE stream NOT IN (SELECT stream FROM streams)"""


class Stream(NamedTuple):
    number: int
    environment: str
    group: str
    log: str


class Rules(NamedTuple):
    pack: str = ""
    version: str = ""
    description: Description = Description()


class Store(contextlib.AbstractContextManager["Store"]):
    """One thread writes. Any may `ask`, and sees only whole transactions."""

    def __init__(self, folder: Path | None = None) -> None:
        """Without a folder it is thrown away at the end."""
        self._scratch = tempfile.TemporaryDirectory(prefix="gate-store-")
        self._spool = Path(self._scratch.name, "rows")
        file = (folder or Path(self._scratch.name)) / FILE
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
            self.writer = duck.connect(file, memory_limit="1GB", checkpoint_threshold="128MB")
            self.writer.execute(resources.files(__package__).joinpath("schema.sql").read_text())
        except (OSError, duckdb.Error) as error:
            cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
            advice = "give each monitor its own --store, or delete a damaged one"
            raise GateError(f"cannot open {file} ({cause}); {advice}") from None
        self._readers = self.writer.cursor()
        self._outcomes: dict[str, Outcome] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.writer.close()
        self._scratch.cleanup()

    def ask(self, query: str, *parameters: object) -> list[tuple[Any, ...]]:
        with self._readers.cursor() as cursor:
            return cursor.execute(query, parameters).fetchall()

    def ask_by_name(
        self, query: str, parameters: Mapping[str, object]
    ) -> Iterator[tuple[Any, ...]]:
        """Gives the rows as they are wanted, so there may be many."""
        with self._readers.cursor() as cursor:
            cursor.execute(query, parameters)
            while rows := cursor.fetchmany(5000):
                yield from rows

    @contextlib.contextmanager
    def transaction(self) -> Iterator[None]:
        try:
            self.writer.execute("BEGIN")
            yield
            self.writer.execute("COMMIT")
        except duckdb.Error as error:
            cause = str(error).partition("\n")[0]
            raise GateError(f"the store cannot be written ({cause}); is its disk full?") from None

    def spooled(self, lines: bytes) -> str:
        """A file is the quickest way into DuckDB."""
        self._spool.write_bytes(lines)
        return str(self._spool)

    def append(self, table: str, rows: Sequence[Sequence[object]]) -> None:
        if rows:
            cells = ", ".join(f"r[{at}]" for at in range(1, len(rows[0]) + 1))
            self.writer.execute(
                f"INSERT INTO {table} SELECT {cells} FROM read_json(?, records = false, "
                "format = 'newline_delimited', columns = {r: 'VARCHAR[]'})",
                [self.spooled(msgspec.json.Encoder().encode_lines(rows))],
            )

    def streams(self) -> list[Stream]:
        return [Stream(*row) for row in self.ask('FROM streams ORDER BY environment, "group"')]

    def rules(self, stream: Stream) -> Rules:
        """The latest."""
        query = "SELECT pack, version, description FROM rules WHERE stream = ? ORDER BY time DESC"
        for pack, version, text in self.ask(f"{query} LIMIT 1", stream.number):
            return Rules(pack, version, msgspec.json.decode(text, type=Description))
        return Rules()

    def outcomes(self, profiles: Iterable[str]) -> dict[str, Outcome]:
        known = self._outcomes if len(self._outcomes) < _MAX_OUTCOMES else {}
        wanted = set(profiles)
        if missing := list(wanted - known.keys()):
            rows = self.ask(
                "FROM profiles WHERE profile IN (SELECT unnest(string_split(?, ' ')))",
                " ".join(missing),
            )
            self._outcomes = known = known | {name: read_outcome(body) for name, body in rows}
        return {name: known[name] for name in wanted if name in known}

    def tidy(self, now: int, keep: int, max_defects: int) -> None:
        """Drops what is too old, and each stream's oldest defects past its limit."""
        cut, run = (now - keep) // MINUTE * MINUTE, self.writer.execute
        with self.transaction():
            for table in ("counts", "defects", "happenings", "windows"):
                run(f"DELETE FROM {table} WHERE time < ?", [cut])
            run(
                "DELETE FROM rules USING (SELECT stream AS own, max(time) AS last FROM rules "
                "GROUP BY 1) WHERE stream = own AND time < last"
            )
            for stream in self.streams():
                own = (
                    "signature IN (SELECT signature FROM signatures WHERE environment = $1 AND "
                    '"group" = $2)'
                )
                names = [stream.environment, stream.group]
                ((count,),) = run(f"SELECT count(*) FROM defects WHERE {own}", names).fetchall()
                if count > max_defects:
                    oldest = (
                        f"SELECT rowid FROM defects WHERE {own} ORDER BY time LIMIT "
                        f"{count - max_defects}"
                    )
                    run(f"DELETE FROM defects WHERE rowid IN ({oldest})", names)
            run(_DROP_UNUSED.format(cut=cut))
            # After an hour, seconds are merged into their minute.
            fine = f"time < {(now - HOUR) // MINUTE * MINUTE} AND time % {MINUTE} != 0"
            run(
                f"INSERT INTO counts SELECT stream, time // {MINUTE} * {MINUTE}, source, "
                f"profile, of_reading, sum(count) FROM counts WHERE {fine} GROUP BY ALL"
            )
            run(f"DELETE FROM counts WHERE {fine}")
