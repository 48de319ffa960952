"""Functions written in Python by whoever runs the gate."""

import dataclasses
import functools
import logging
from collections.abc import Callable, Mapping
from typing import TypeVar

from gate.errors import UsageError
from gate.feel.causes import Cause, null
from gate.feel.functions import BUILTINS
from gate.feel.functions.registry import Builtin, describe
from gate.feel.values import Value, from_python

CustomFunctions = Mapping[str, Callable[..., object]]
Custom = TypeVar("Custom", bound=Callable[..., object])

_MARK = "__gate_pure__"


def pure(function: Custom) -> Custom:
    """Promise that a function's result depends on its arguments alone, so that it may be cached."""
    setattr(function, _MARK, True)
    return function


def adapt(functions: CustomFunctions | None) -> dict[str, Builtin]:
    return {name: _adapt(name, function) for name, function in (functions or {}).items()}


def _adapt(name: str, function: Callable[..., object]) -> Builtin:
    if name in BUILTINS:
        raise UsageError(f'"{name}" is a built-in function; give yours another name')

    failures: set[type] = set()

    @functools.wraps(function)
    def guarded(*arguments: Value) -> Value:
        try:
            # Copies, since other rules go on to read the same lists and contexts.
            return from_python(function(*map(from_python, arguments)))
        except Exception as error:
            if type(error) not in failures:  # Once for each kind, since every record may fail.
                failures.add(type(error))
                logging.getLogger("gate").warning('The function "%s" failed', name, exc_info=True)
            return null(Cause.FUNCTION_FAILED)

    try:
        declared = describe(function)
    except (TypeError, ValueError):
        declared = describe(lambda *arguments: None)
    # Its annotations are its author's business: the function sees whatever the rule passes.
    untyped = tuple(dataclasses.replace(p, kinds=None) for p in declared.parameters)
    signature = dataclasses.replace(declared, body=guarded, parameters=untyped, returns=None)
    return Builtin(name, False, getattr(function, _MARK, False), [signature])
