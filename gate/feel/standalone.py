"""Expressions that stand outside any model: `evaluate`, `test` and a type's allowed values."""

import functools
from collections.abc import Callable, Iterator, Mapping
from datetime import UTC, datetime

from gate.feel import conditions
from gate.feel.causes import Cause, null
from gate.feel.compiler import Compiler
from gate.feel.functions import custom
from gate.feel.functions.registry import Builtin
from gate.feel.lexer import FeelError
from gate.feel.limits import LIMIT_ERRORS, reset_clock
from gate.feel.parser import known_names, parse_expression, parse_tests
from gate.feel.program import Code, Program, name
from gate.feel.scope import Scope
from gate.feel.types import Type
from gate.feel.values import Kind, Value, copied, from_python

Compiled = Callable[[Mapping[str, Value], Value], Value]


class _Variables:
    def __init__(self, program: Program, functions: Mapping[str, Builtin], has_clock: bool) -> None:
        self._has_clock = has_clock
        self._program = program
        self._functions = functions

    def declared(self, name: str) -> Code | None:
        return None

    def field(self, name: str) -> Code:
        return Code(self._program.expression("variables.get(key)", key=name))

    def refuse_if_hidden(self, name: str) -> None:
        pass

    def now(self) -> Code:
        if not self._has_clock:
            raise FeelError("a type cannot depend on the time; test that in a decision")
        return Code(self._program.call(datetime.now, UTC), Kind.MOMENT, nullable=False)

    def type_named(self, name: str) -> Type | None:
        return None

    def function_named(self, name: str) -> Builtin | None:
        return self._functions.get(name)

    def form_named(self, name: str) -> None:
        return None


def evaluate(
    expression: str,
    context: Mapping[str, object] | None = None,
    *,
    functions: custom.CustomFunctions | None = None,
) -> Value:
    """The value of a FEEL expression. Bad data gives None; a bad expression raises RulesError."""
    return _run(expression, False, None, context, functions)


def test(
    tests: str,
    value: object,
    context: Mapping[str, object] | None = None,
    *,
    functions: custom.CustomFunctions | None = None,
) -> bool | None:
    """Whether a value passes unary tests, as in a table's cell: True, False or None.

    None means that the value cannot be compared, as text cannot with a number. A null value
    passes or fails.
    """
    subject = from_python(value)
    passes: bool | None = _run(tests, True, subject, context, functions)
    return bool(passes) if subject is None else passes


def compile_text(
    text: str,
    *,
    as_tests: bool,
    names: frozenset[str] = frozenset(),
    functions: Mapping[str, Builtin] | None = None,
    optimise: bool = True,
    has_clock: bool = True,
) -> Compiled:
    """A function of the variables and, for unary tests, of the value to test."""
    program = Program()
    compiler = Compiler(program, _Variables(program, functions or {}, has_clock), optimise=optimise)
    known = known_names([*names, *(functions or ())])
    if as_tests:
        code = conditions.test(compiler, parse_tests(text, known), Code(name("subject")), Scope())
    else:
        code = compiler.value(parse_expression(text, known), Scope())
    body = program.statements("return result", result=code)
    identifier = program.define("expression", ["variables", "subject"], body)
    return program.run()[identifier]  # type: ignore[no-any-return]


def _run(
    text: str,
    as_tests: bool,
    subject: Value,
    context: Mapping[str, object] | None,
    functions: custom.CustomFunctions | None,
) -> Value:
    variables = from_python(context or {})
    names = frozenset(key for key in _keys(variables) if not key.isidentifier())
    if functions:
        compiled = compile_text(
            text, as_tests=as_tests, names=names, functions=custom.adapt(functions)
        )
    else:
        compiled = _remembered(text, as_tests=as_tests, names=names)
    reset_clock()
    try:
        return copied(compiled(variables, subject))
    except LIMIT_ERRORS:
        return null(Cause.LIMIT)


_remembered = functools.lru_cache(maxsize=1024)(compile_text)


def _keys(value: Value) -> Iterator[str]:
    if type(value) is dict:
        yield from value
    if type(value) in (dict, list):
        for item in value.values() if type(value) is dict else value:
            yield from _keys(item)
