"""Contexts"""

from gate.feel.causes import Cause, null, unfit
from gate.feel.functions.registry import builtin
from gate.feel.values import Value

Context = dict[str, Value]


@builtin("get value", 'get value({unit: "kPa"}, "unit")', '"kPa"')
def get_value(m: Context, key: str) -> Value:
    """The entry with a given name."""
    return m.get(key)


@builtin("get value", 'get value({a: {b: 1}}, ["a", "b"])', "1")
def get_nested(m: Context, keys: list[str]) -> Value:
    """The entry of a nested context. This form is not in the standard."""
    found: Value = m
    for key in keys:
        found = found.get(key) if type(found) is dict and type(key) is str else None
    return found if keys else null(Cause.BAD_VALUE)


@builtin("get entries", "get entries({a: 1})", '[{key: "a", value: 1}]')
def get_entries(m: Context) -> list[Context]:
    """The entries as a list."""
    return [{"key": key, "value": value} for key, value in m.items()]


@builtin("context", 'context([{key: "a", value: 1}])', "{a: 1}")
def context(entries: list[Value]) -> Context | None:
    """The context with these entries, whose keys must differ."""
    built: Context = {}
    for entry in entries:
        if type(entry) is not dict or type(entry.get("key")) is not str or "value" not in entry:
            return unfit(entry)
        if entry["key"] in built:
            return null(Cause.BAD_VALUE)
        built[entry["key"]] = entry["value"]
    return built


@builtin("context put", 'context put({a: 1}, "b", 2)', "{a: 1, b: 2}")
def put(context: Context, key: str, value: Value) -> Context:
    """The context with one entry added or replaced."""
    return context | {key: value}


@builtin("context put", 'context put({a: {b: 1}}, ["a", "b"], 2)', "{a: {b: 2}}")
def put_nested(context: Context, keys: list[Value], value: Value) -> Context | None:
    """The same, for an entry of a nested context."""
    if not keys or type(keys[0]) is not str:
        return null(Cause.BAD_VALUE)
    if len(keys) > 1:
        inner = context.get(keys[0], {})
        value = put_nested(inner, keys[1:], value) if type(inner) is dict else unfit(inner)
        if value is None:
            return None
    return put(context, keys[0], value)


@builtin("context merge", "context merge([{a: 1}, {a: 2, b: 3}])", "{a: 2, b: 3}")
def merge(contexts: list[Value]) -> Context | None:
    """The entries of all the contexts. A later one wins."""
    if any(type(part) is not dict for part in contexts):
        return unfit(*contexts)
    return {key: value for part in contexts for key, value in part.items()}
