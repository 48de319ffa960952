"""Single defects: error lists, their two-way counts, the worst devices, and one record's."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

import msgspec

from gate.errors import UsageError, hint
from gate.insight.views.period import Period

Data = dict[str, Any]

COLUMNS = {
    **{
        name: name
        for name in (
            "time",
            "id",
            "key",
            "source",
            "result",
            "cause",
            "action",
            "severity",
            "kind",
            "topic",
        )
    },
    "partition": "part",
    "offset": '"offset"',
    "reading": "reading",
    "rules": "version",
}
"""Only these, and parameters, ever go into a query."""
FIELD = "fields."

_CROSS = """
WITH pairs AS MATERIALIZED (
        SELECT coalesce({a}, '') AS a, coalesce({b}, '') AS b, count(*) AS n {source} GROUP BY ALL),
    down AS (SELECT a FROM pairs GROUP BY a ORDER BY sum(n) DESC, a LIMIT 25),
    across AS (SELECT b FROM pairs GROUP BY b ORDER BY sum(n) DESC, b LIMIT 10)
SELECT down.a, across.b, sum(n) FROM pairs
    LEFT JOIN down ON pairs.a = down.a LEFT JOIN across ON pairs.b = across.b
GROUP BY ALL ORDER BY ALL"""


class Errors:
    def __init__(self, period: Period, filters: Mapping[str, str]) -> None:
        """A filter of nothing picks the nulls."""
        self._period, self._store = period, period.store
        self._parameters: dict[str, object] = {
            "environment": period.stream.environment,
            "group": period.stream.group,
        }
        tests = [f"time >= {period.since}", "environment = $environment", '"group" = $group']
        for number, (name, value) in enumerate(filters.items()):
            column = self._column(name, self._parameters)
            tests.append(f"{column}::VARCHAR = $value{number}" if value else f"{column} IS NULL")
            self._parameters |= {f"value{number}": value} if value else {}
        self._from = f"FROM defects JOIN signatures USING (signature) WHERE {' AND '.join(tests)}"

    @staticmethod
    def _column(name: str, parameters: dict[str, object]) -> str:
        if name.startswith(FIELD):
            pointer = name.removeprefix(FIELD).replace("~", "~0").replace("/", "~1")
            parameters[own := f"path{len(parameters)}"] = f"/{pointer}"
            return f"json_extract_string(fields, ${own})"
        if name not in COLUMNS:
            raise UsageError(f'there is no column "{name}"{hint(name, COLUMNS)}')
        return COLUMNS[name]

    def _ask(
        self, query: str, parameters: Mapping[str, object] | None = None
    ) -> list[tuple[Any, ...]]:
        return list(self._store.ask_by_name(query, {**self._parameters, **(parameters or {})}))

    def count(self) -> int:
        return int(self._ask(f"SELECT count(*) {self._from}")[0][0])

    def quoted_fields(self) -> list[str]:
        names = f"SELECT unnest(if(json_valid(fields), json_keys(fields), [])) {self._from}"
        return [name for (name,) in self._ask(f"SELECT DISTINCT * FROM ({names}) ORDER BY 1")]

    def rows(self, sort: str = "-time", limit: int | None = None, skip: int = 0) -> Iterator[Data]:
        """A `-` before the column's name puts the greatest first."""
        parameters, way = dict(self._parameters), "DESC" if sort.startswith("-") else "ASC"
        column = self._column(sort.removeprefix("-"), parameters)
        as_number = f"try_cast({column} AS DOUBLE) {way}, " * (FIELD in sort)
        order = f'{as_number}{column} {way}, "offset" {way}, part, signature'
        query = (
            f"SELECT {', '.join(COLUMNS.values())}, profile, message, fields {self._from} ORDER "
            f"BY {order}"
        )
        query += f" LIMIT {limit} OFFSET {skip}" if limit else ""
        for *cells, fields in self._store.ask_by_name(query, parameters):
            row = dict(zip((*COLUMNS, "profile", "message"), cells, strict=True))
            yield row | {"time": self._period.label(row["time"]), "fields": _quoted(fields)}

    def two_way(self, down: str, across: str) -> Data:
        """The most frequent values of each, and the totals of all."""
        parameters = dict(self._parameters)
        a, b = (f"{self._column(name, parameters)}::VARCHAR" for name in (down, across))
        counted = self._ask(_CROSS.format(a=a, b=b, source=self._from), parameters)
        by_row, by_column = Counter[str | None](), Counter[str | None]()
        for row, column, count in counted:
            by_row[row] += count
            by_column[column] += count
        cells = {(row, column): count for row, column, count in counted}
        return {"rows": by_row.most_common(), "columns": by_column.most_common(), "cells": cells}

    def worst_devices(self, limit: int) -> list[Data]:
        worst = f"AND key NOT NULL GROUP BY key ORDER BY count(*) DESC, key LIMIT {limit}"
        keys = [key for (key,) in self._ask(f"SELECT key {self._from} {worst}")]
        query = (
            f"SELECT key, id, {self._period.bar}, count(*) {self._from} AND key IN (SELECT "
            "unnest($keys)) GROUP BY ALL"
        )
        ids: dict[str, Counter[str]] = {}
        bars: dict[str, Counter[int]] = {}
        for key, identifier, bar, count in self._ask(query, {"keys": keys}) if keys else ():
            ids.setdefault(key, Counter())[identifier] += count
            bars.setdefault(key, Counter())[bar] += count
        return [
            {
                "key": key,
                "count": ids[key].total(),
                "defects": dict(sorted(ids[key].items(), key=lambda each: (-each[1], each[0]))),
                "counts": self._period.filled(bars[key]),
            }
            for key in sorted(ids, key=lambda key: (-ids[key].total(), key))
        ]


def _quoted(fields: str | None) -> dict[str, str]:
    """Each as its JSON, but text without the quotes."""
    try:
        raw = msgspec.json.decode(fields or "{}", type=dict[str, msgspec.Raw])
    except (msgspec.MsgspecError, RecursionError):
        return {}
    texts = {name: bytes(value).decode() for name, value in raw.items()}
    return {
        name: msgspec.json.decode(text) if text[0] == '"' else "" if text == "null" else text
        for name, text in texts.items()
    }
