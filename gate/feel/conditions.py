"""Compiling conditions and unary tests.

Most conditions only ask whether something is true, and there false and null need not be told
apart. That allows plain Python comparisons, which is where tables get their speed.
"""

from __future__ import annotations

import ast
from dataclasses import replace
from datetime import timedelta
from typing import TYPE_CHECKING, LiteralString

from gate.feel import comparison, nodes
from gate.feel.nodes import Node
from gate.feel.program import Code, every, some
from gate.feel.scope import Scope
from gate.feel.values import Kind, Range, Value, types_of

if TYPE_CHECKING:
    from gate.feel.compiler import Compiler

_NATIVE_KINDS = (Kind.NUMBER, Kind.STRING)
_NATIVE: dict[str, LiteralString] = {
    "=": "a == b",
    "!=": "a != b",
    "<": "a < b",
    "<=": "a <= b",
    ">": "a > b",
    ">=": "a >= b",
}
_MIRRORED = {"=": "=", "!=": "!=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}
_ABOUT_SUBJECT = nodes.UnaryComparison | nodes.Interval
_TYPES = {kind: types_of(kind) for kind in _NATIVE_KINDS}
_PLAIN_TYPES: dict[Kind | None, frozenset[type]] = {
    Kind.NUMBER: _TYPES[Kind.NUMBER],
    Kind.DURATION: frozenset({timedelta}),
}
"""Where Python's own order is FEEL's."""


def truth(compiler: Compiler, node: Node, scope: Scope) -> Code:
    match node if compiler.optimise else None:
        case nodes.Logic(operator, operands):
            parts = [compiler.truth(operand, scope) for operand in operands]
            return Code(every(parts) if operator == "and" else some(parts))
        case nodes.Comparison(operator, left, right):
            a, b = compiler.value(left, scope), compiler.value(right, scope)
            return Code(_compare(compiler, operator, a, b))
        case nodes.In(subject, tests):
            first, later = compiler.program.share(compiler.value(subject, scope))
            result = Code(passes(compiler, tests, later, scope))
            return compiler.after([] if first is later else [first.tree], result)
    return Code(is_exactly(compiler, compiler.value(node, scope), True))


def is_exactly(compiler: Compiler, code: Code, wanted: bool | None) -> ast.expr:
    if code.is_constant:
        return compiler.program.refer(code.constant is wanted)
    return compiler.program.expression("a is b", a=code, b=wanted)


def test(compiler: Compiler, tests: nodes.UnaryTests, subject: Code, scope: Scope) -> Code:
    """Whether the subject passes: true, false or null. The subject must be cheap to repeat."""
    if not tests.tests:
        return compiler.program.constant(True)
    results = [_one_test(compiler, each, subject, scope) for each in tests.tests]
    result = results[0]
    if len(results) > 1:
        result = compiler.apply(comparison.any_true, compiler.list(results), kind=Kind.BOOLEAN)
    return (
        compiler.apply(comparison.negation, result, kind=Kind.BOOLEAN) if tests.negated else result
    )


def passes(compiler: Compiler, tests: nodes.UnaryTests, subject: Code, scope: Scope) -> ast.expr:
    """A Python condition that holds exactly when `test` gives true."""
    if not compiler.optimise or not tests.tests:
        return is_exactly(compiler, test(compiler, tests, subject, scope), True)
    if tests.negated:
        return _negated(compiler, tests, subject, scope)
    checks: list[ast.expr] = []
    texts: list[str] = []
    for each in tests.tests:
        match each:
            case nodes.Literal(str(text)):
                texts.append(text)
            case _:
                checks.append(_one_check(compiler, each, subject, scope))
    return some([*([_among(compiler, subject, texts)] if texts else []), *checks])


def _names_subject(node: Node, subject: Code, scope: Scope) -> bool:
    """Whether the test mentions `?`, or another name that a table gives to its input."""
    names = {part.name for part in node.walk() if isinstance(part, nodes.Name)}
    return "?" in names or any(scope.names.get(each) is subject for each in names)


def _one_test(compiler: Compiler, node: Node, subject: Code, scope: Scope) -> Code:
    code = compiler.value(node, scope.within({"?": subject}))
    if _names_subject(node, subject, scope) and not isinstance(node, _ABOUT_SUBJECT):
        if compiler.optimise and code.kind is Kind.BOOLEAN:
            return code
        return compiler.apply(comparison.any_true, compiler.list([code]), kind=Kind.BOOLEAN)
    return _satisfies(compiler, node, subject, code)


def _satisfies(compiler: Compiler, node: Node, subject: Code, code: Code) -> Code:
    if isinstance(node, nodes.Literal):
        return compiler.apply(comparison.equal, subject, code, kind=Kind.BOOLEAN)
    if not compiler.conditions_in_cells:
        return compiler.apply(comparison.satisfies, subject, code, kind=Kind.BOOLEAN)
    is_condition = compiler.program.constant(code.kind is Kind.BOOLEAN)
    holds = comparison.satisfies_or_holds
    return compiler.apply(holds, subject, code, is_condition, kind=Kind.BOOLEAN)


def _one_check(compiler: Compiler, node: Node, subject: Code, scope: Scope) -> ast.expr:
    inner = scope.within({"?": subject})
    if isinstance(node, nodes.UnaryComparison):
        return _compare(compiler, node.operator, subject, compiler.value(node.operand, inner))
    if _names_subject(node, subject, scope) and not isinstance(node, _ABOUT_SUBJECT):
        return compiler.truth(node, inner)
    code = compiler.value(node, inner)
    if type(code.constant) is Range and code.constant.operator is None:
        span = code.constant
        low, high = compiler.program.constant(span.start), compiler.program.constant(span.end)
        if low.kind is high.kind and low.kind in _NATIVE_KINDS:
            above = _native(compiler, ">=" if span.start_included else ">", subject, low)
            below = _native(compiler, "<=" if span.end_included else "<", subject, high)
            return every([_has_kind(compiler, subject, low.kind), above, below])
    if code.kind is subject.kind and code.kind in _NATIVE_KINDS and code.nullable:
        return every(
            [_has_kind(compiler, subject, code.kind), _native(compiler, "=", subject, code)]
        )
    if isinstance(node, nodes.Literal) or (code.kind in _NATIVE_KINDS and not code.nullable):
        return _compare(compiler, "=", subject, code)
    is_condition = compiler.conditions_in_cells and code.kind is Kind.BOOLEAN
    if is_condition and subject.kind not in (None, Kind.BOOLEAN):
        return is_exactly(compiler, code, True)
    return is_exactly(compiler, _satisfies(compiler, node, subject, code), True)


def _negated(compiler: Compiler, tests: nodes.UnaryTests, subject: Code, scope: Scope) -> ast.expr:
    values: list[Value] = [getattr(each, "value", each) for each in tests.tests]
    is_plain = all(isinstance(each, nodes.Literal) for each in tests.tests)
    if is_plain and all(value is None for value in values):
        return compiler.program.expression("not c", c=is_exactly(compiler, subject, None))
    if (
        is_plain
        and subject.kind is Kind.STRING
        and all(v is None or type(v) is str for v in values)
    ):
        return compiler.program.expression("a not in b", a=subject, b=frozenset(values))
    return is_exactly(
        compiler, test(compiler, replace(tests, negated=False), subject, scope), False
    )


def _among(compiler: Compiler, subject: Code, texts: list[str]) -> ast.expr:
    if len(texts) == 1:
        return compiler.program.expression("a == b", a=subject, b=texts[0])
    inside = compiler.program.expression("a in b", a=subject, b=frozenset(texts))
    if subject.kind is Kind.STRING:
        return inside
    return every([_has_kind(compiler, subject, Kind.STRING), inside])


def _compare(compiler: Compiler, operator: str, a: Code, b: Code) -> ast.expr:
    if a.is_constant and not b.is_constant:
        operator, a, b = _MIRRORED[operator], b, a
    if b.is_constant and not a.is_constant:
        if b.constant is None and operator == "!=":
            return compiler.program.expression("a is not None", a=a)
        if operator == "=" and (b.constant is None or b.kind is Kind.BOOLEAN):
            return is_exactly(compiler, a, b.constant)
        # Python's True equals 1, so a number is compared bare only with what cannot be a boolean.
        is_bare = b.kind is Kind.STRING or (b.kind is Kind.NUMBER and a.kind is Kind.NUMBER)
        if is_bare and (operator == "=" or (operator == "!=" and a.kind is b.kind)):
            return _native(compiler, operator, a, b)
    if a.kind is b.kind is Kind.NUMBER and operator == "=" and (a.nullable or b.nullable):
        return _native(compiler, operator, a, b)
    if b.kind in _NATIVE_KINDS and not b.nullable and operator != "!=":
        first, later = compiler.program.share(a)
        check = _has_kind(compiler, first, b.kind)
        is_certain = isinstance(check, ast.Constant)
        return every([check, _native(compiler, operator, a if is_certain else later, b)])
    general = comparison.COMPARISONS[operator]
    plain = _PLAIN_TYPES.get(b.kind) or _PLAIN_TYPES.get(a.kind)
    if plain is None or operator in ("=", "!=") or (a.is_constant and b.is_constant):
        return is_exactly(compiler, compiler.apply(general, a, b, kind=Kind.BOOLEAN), True)
    (a_first, a), (b_first, b) = compiler.program.share(a), compiler.program.share(b)
    if a.kind is b.kind is Kind.NUMBER:
        present = [_has_kind(compiler, each, Kind.NUMBER) for each in (a_first, b_first)]
        if not any(isinstance(each, ast.Constant) for each in present):
            return every([*present, _native(compiler, operator, a, b)])
    py = compiler.program.expression
    are_plain = py("type(a) in plain", a=a_first, plain=plain)
    if not (b.is_constant and type(b.constant) in plain):
        # Each test may also evaluate its operand, so `and` would skip too much.
        are_plain = py("first & (type(b) in plain)", first=are_plain, b=b_first, plain=plain)
    return py(
        "quick if are_plain else general(a, b) is True",
        are_plain=are_plain,
        a=a,
        b=b,
        quick=_native(compiler, operator, a, b),
        general=general,
    )


def _native(compiler: Compiler, operator: str, a: Code, b: Code) -> ast.expr:
    return compiler.program.expression(_NATIVE[operator], a=a, b=b)


def _has_kind(compiler: Compiler, code: Code, kind: Kind) -> ast.expr:
    if code.kind is not kind or code.is_constant:
        return compiler.program.expression("type(a) in b", a=code, b=_TYPES[kind])
    if code.nullable:
        return compiler.program.expression("a is not None", a=code)
    return compiler.program.refer(True)
