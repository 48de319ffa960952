"""The parts of an Avro schema, and the form of it that fastavro is given."""

import graphlib
import itertools
from collections.abc import Iterator
from typing import Any

Schema = Any

MAX_DEPTH = 50
"""Of named types within each other, in a schema that contains itself."""


def kind_of(schema: Schema) -> str:
    if isinstance(schema, dict):
        return kind_of(schema["type"])
    return "union" if isinstance(schema, list) else str(schema)


def branches_of(union: list[Schema]) -> dict[str, Schema]:
    """All but null, each under the label that it is read with if there are several."""
    return {f"branch{at}": each for at, each in enumerate(union) if kind_of(each) != "null"}


class Stripper:
    """Makes the schema that fastavro reads with. It has the same bytes as the registry's.

    A union's branch becomes a record of one field, since fastavro does not say which it read. A
    schema that contains itself is unrolled, since a deep value would overflow fastavro's stack.
    """

    def __init__(self, named: dict[str, Schema]) -> None:
        self._named, self._numbers = named, itertools.count()
        self._made: dict[tuple[str, int], str] = {}
        uses = {
            name: [p for p in parts_of(each) if isinstance(p, str)] for name, each in named.items()
        }
        for name, each in named.items():
            uses[name] += [
                p["name"]
                for p in parts_of(each)
                if p is not each and isinstance(p, dict) and "name" in p
            ]
        try:
            graphlib.TopologicalSorter(uses).prepare()
            self._step = 0
        except graphlib.CycleError:
            self._step = 1

    def bare(self, schema: Schema, depth: int) -> Schema:
        schema = self._named.get(schema, schema) if isinstance(schema, str) else schema
        kind = kind_of(schema)
        if kind == "union":
            if len(branches := branches_of(schema)) <= 1:
                return [self.bare(each, depth) for each in schema]
            labels = (f"branch{at}" for at in range(len(schema)))
            return [
                self._record({k: branches[k]}, depth) if k in branches else "null" for k in labels
            ]
        if kind in ("array", "map"):
            part = "items" if kind == "array" else "values"
            return {"type": kind, part: self.bare(schema[part], depth)}
        if kind not in ("record", "error", "enum", "fixed"):
            return kind
        if (key := (schema["name"], depth)) in self._made:
            return self._made[key]
        if kind in ("enum", "fixed"):
            own = {part: schema[part] for part in ("symbols", "size") if part in schema}
            made = {"type": kind, "name": f"T{next(self._numbers)}", **own}
        elif depth < MAX_DEPTH:
            made = self._record(
                {f["name"]: f["type"] for f in schema["fields"]}, depth + self._step
            )
        else:
            made = self._record(
                {"unreadable": []}, depth
            )  # No index fits a union without branches.
        self._made[key] = made["name"]
        return made

    def _record(self, fields: dict[str, Schema], depth: int) -> Schema:
        bare = [{"name": name, "type": self.bare(each, depth)} for name, each in fields.items()]
        return {"type": "record", "name": f"T{next(self._numbers)}", "fields": bare}


def parts_of(schema: Schema) -> Iterator[Schema]:
    """The schema, and all that is written within it."""
    yield schema
    inner = schema if isinstance(schema, list) else []
    if isinstance(schema, dict):
        inner = [field["type"] for field in schema.get("fields", ())]
        inner += [schema[key] for key in ("items", "values") if key in schema]
    for each in inner:
        yield from parts_of(each)


def without_defaults(schema: Schema) -> Schema:
    """A writer's schema never needs them, and they are often invalid."""
    if isinstance(schema, list):
        return list(map(without_defaults, schema))
    if not isinstance(schema, dict):
        return schema
    inner = {
        key: without_defaults(schema[key])
        for key in schema.keys() & {"type", "fields", "items", "values"}
    }
    return {key: part for key, part in schema.items() if key != "default"} | inner
