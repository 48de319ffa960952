"""DuckDB, set up so that it fetches nothing and prints nothing."""

from pathlib import Path

import duckdb

Database = duckdb.DuckDBPyConnection


def connect(file: Path | None = None, **settings: str | int) -> Database:
    offline = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    database = duckdb.connect(file or ":memory:", config={**offline, **settings})
    database.execute("SET GLOBAL TimeZone = 'UTC'; SET enable_progress_bar = false")
    return database
