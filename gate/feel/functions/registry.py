"""A function is declared once. Its checks, its reference entry and its test come from that."""

import inspect
import types
import typing
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from gate.feel import temporal
from gate.feel.causes import Cause, null, unfit
from gate.feel.patterns import Pattern
from gate.feel.values import KINDS, Kind, Value, kind_of

Body = TypeVar("Body", bound=Callable[..., Any])
Prepare = Callable[..., Callable[[Value], Value] | Pattern]
"""Given the later arguments as constants, makes a function of the first, or a pattern to find."""
_MISMATCH = object()


@dataclass(frozen=True)
class Parameter:
    name: str
    kinds: frozenset[Kind] | None
    """None takes anything. Null is taken only where the annotation says `| None`."""
    optional: bool

    def fit(self, value: Value) -> Value:
        """The value after FEEL's implicit conversions, or a marker that it does not fit."""
        if self.kinds is None or (kind := kind_of(value)) in self.kinds:
            return value
        if Kind.LIST in self.kinds and value is not None:
            return [value]
        if kind is Kind.LIST and len(value) == 1 and kind_of(value[0]) in self.kinds:
            return value[0]
        if kind is Kind.DATE and Kind.MOMENT in self.kinds:
            return temporal.start_of_day(value)
        return _MISMATCH


@dataclass(frozen=True)
class Signature:
    body: Callable[..., Value]
    parameters: tuple[Parameter, ...]
    variadic: bool
    returns: frozenset[Kind] | None
    example: tuple[str, str] | None
    """An expression, and one for the value that it gives."""
    prepare: Prepare | None

    def takes(self, count: int) -> bool:
        required = sum(not parameter.optional for parameter in self.parameters)
        return count >= required and (self.variadic or count <= len(self.parameters))

    def parameter_at(self, position: int) -> Parameter:
        return self.parameters[min(position, len(self.parameters) - 1)]

    def takes_null_at(self, position: int) -> bool:
        return self.parameter_at(position).fit(None) is not _MISMATCH

    def in_order(self, named: Mapping[str, Value]) -> tuple[Value, ...] | None:
        names = [parameter.name for parameter in self.parameters]
        required = {parameter.name for parameter in self.parameters if not parameter.optional}
        if self.variadic or not required <= named.keys() <= set(names):
            return None
        return tuple(map(named.get, names[: max(map(names.index, named)) + 1]))


@dataclass
class Builtin:
    name: str
    standard: bool = True
    """False for a function that DMN does not define."""
    pure: bool = True
    """Whether the same arguments always give the same result."""
    signatures: list[Signature] = field(default_factory=list)

    def __call__(self, *arguments: Value) -> Value:
        return self.call(arguments, {})

    def call(self, positional: Sequence[Value], named: Mapping[str, Value]) -> Value:
        tried: Sequence[Value] | None = None
        for signature in self.signatures:
            arguments = signature.in_order(named) if named else positional
            if arguments is None or not signature.takes(len(arguments)):
                continue
            tried = arguments
            fitted = [signature.parameter_at(at).fit(value) for at, value in enumerate(arguments)]
            if not any(value is _MISMATCH for value in fitted):
                return signature.body(*fitted)
        return null(Cause.BAD_CALL) if tried is None else unfit(*tried)


BUILTINS: dict[str, Builtin] = {}


def builtin(
    name: str,
    example: str,
    gives: str,
    *,
    standard: bool = True,
    prepare: Prepare | None = None,
) -> Callable[[Body], Body]:
    """Declare a built-in function, or a further form of one. Forms are tried in order.

    Parameters take their FEEL names from the Python ones, and their kinds from the annotations.
    """

    def register(body: Body) -> Body:
        entry = BUILTINS.setdefault(name, Builtin(name, standard))
        entry.signatures.append(describe(body, (example, gives), prepare))
        return body

    return register


def describe(
    body: Callable[..., Value],
    example: tuple[str, str] | None = None,
    prepare: Prepare | None = None,
) -> Signature:
    declared = inspect.signature(body)
    parameters = tuple(
        Parameter(
            name.rstrip("_").replace("_", " "),
            _kinds(parameter.annotation),
            optional=parameter.default is not parameter.empty,
        )
        for name, parameter in declared.parameters.items()
    )
    variadic = any(p.kind is p.VAR_POSITIONAL for p in declared.parameters.values())
    returns = _kinds(declared.return_annotation)
    return Signature(body, parameters, variadic, returns, example, prepare)


def _kinds(annotation: Any) -> frozenset[Kind] | None:
    is_union = isinstance(annotation, types.UnionType)
    options = typing.get_args(annotation) if is_union else (annotation,)
    kinds = [KINDS.get(typing.get_origin(option) or option) for option in options]
    return None if None in kinds else frozenset(kind for kind in kinds if kind)
