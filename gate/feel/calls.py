"""Compiling function calls. A built-in is called directly wherever its arguments allow."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from typing import TYPE_CHECKING

from gate.feel import nodes, runtime, temporal
from gate.feel.causes import Cause, unfit
from gate.feel.functions import BUILTINS
from gate.feel.functions.registry import Builtin, Signature
from gate.feel.lexer import FeelError
from gate.feel.patterns import Pattern, PatternError
from gate.feel.program import Code, dictionary, every, one_of
from gate.feel.scope import Scope
from gate.feel.values import Function, Kind, types_of

if TYPE_CHECKING:
    from gate.feel.compiler import Compiler

_MAX_DIRECT_CALLS = 100
CLOCK_FUNCTIONS = ("now", "today")


def call(compiler: Compiler, node: nodes.Call, scope: Scope) -> Code:
    if isinstance(node.function, nodes.Name):
        identifier = node.function.name
        bound = scope.bound(identifier) or compiler.surroundings.declared(identifier)
        # A field called `date` does not hide the function `date`; only another function can.
        if bound is None or bound.kind is not Kind.FUNCTION:
            if function := _builtin(compiler, identifier):
                positional = [compiler.value(argument, scope) for argument in node.positional]
                named = {key: compiler.value(argument, scope) for key, argument in node.named}
                return _call_builtin(compiler, function, positional, named)
            if form := compiler.surroundings.form_named(identifier):
                return form(compiler, node, scope)
            if identifier in CLOCK_FUNCTIONS:
                return _clock(compiler, identifier, bool(node.positional or node.named))
        if bound is None:
            compiler.surroundings.refuse_if_hidden(identifier)
            raise FeelError(f'there is no function named "{identifier}"')
    callee = compiler.value(node.function, scope)
    if direct := _call_directly(compiler, callee, node, scope):
        return direct
    positional = [_or_builtin(compiler, each, scope) for each in node.positional]
    named = {key: _or_builtin(compiler, each, scope) for key, each in node.named}
    packed = _packed(compiler, positional, named)
    return Code(compiler.program.call(runtime.invoke, callee, *packed))


def _call_directly(compiler: Compiler, callee: Code, node: nodes.Call, scope: Scope) -> Code | None:
    """A call of a function whose body is known, without the checks that cannot fail."""
    body = callee.body
    if body is None or body.calls > _MAX_DIRECT_CALLS or not compiler.optimise:
        return None
    given = dict(node.named or zip(body.parameters, node.positional, strict=False))
    is_plain = all(
        not isinstance(each, nodes.Name) or each.name not in BUILTINS for each in given.values()
    )
    if given.keys() != body.parameters.keys() or len(node.positional) > len(given) or not is_plain:
        return None
    program, checks, effects, arguments = compiler.program, [], [], []
    for parameter, declared in body.parameters.items():
        argument = compiler.value(given[parameter], scope)
        first, later = program.share(argument)
        if declared is not None and compiler.coerce(argument, declared) is not argument:
            fitting = (
                types_of(Kind.NULL, declared.kind)
                if declared.kind and declared.is_plain
                else frozenset()
            )
            checks.append(program.expression("type(a) in b", a=later, b=fitting))
        effects += [first.tree] * (first is not later)
        arguments.append((argument, later))
    compiler.direct_calls += body.calls
    if not checks:
        plain = [each for each, _ in arguments]
        return one_of(program.expression("f.body(values)", f=callee, values=plain), [body.result])
    values = [later for _, later in arguments]
    template = "f.body(values) if fits else f.call((values,), {})"
    tree = program.expression(template, f=callee, values=values, fits=every(checks))
    return compiler.after(effects, one_of(tree, [body.result, program.constant(None)]))


def _or_builtin(compiler: Compiler, argument: nodes.Node, scope: Scope) -> Code:
    """An argument, which may be a built-in's bare name."""
    code = compiler.value(argument, scope)
    if not isinstance(argument, nodes.Name) or argument.name not in BUILTINS:
        return code
    if scope.bound(argument.name) or compiler.surroundings.declared(argument.name):
        return code
    function = Function(BUILTINS[argument.name].call, for_missing_field=True)
    return Code(compiler.program.expression("b if a is None else a", a=code, b=function))


def _builtin(compiler: Compiler, identifier: str) -> Builtin | None:
    return BUILTINS.get(identifier) or compiler.surroundings.function_named(identifier)


def _clock(compiler: Compiler, identifier: str, has_arguments: bool) -> Code:
    if has_arguments:
        return compiler.null(Cause.BAD_CALL)
    now = compiler.surroundings.now()
    return now if identifier == "now" else compiler.apply(temporal.date_of, now, kind=Kind.DATE)


def _packed(compiler: Compiler, positional: list[Code], named: dict[str, Code]) -> list[ast.expr]:
    return [
        compiler.program.expression("(items,)", items=positional),
        dictionary(named, (argument.tree for argument in named.values())),
    ]


def _call_builtin(
    compiler: Compiler, function: Builtin, positional: list[Code], named: dict[str, Code]
) -> Code:
    program = compiler.program
    compiler.pure &= function.pure
    if named:
        return Code(program.call(function.call, *_packed(compiler, positional, named)))
    signatures = [each for each in function.signatures if each.takes(len(positional))]
    if not signatures:
        return compiler.null(Cause.BAD_CALL)
    # If the first form takes these kinds, only a null gets past it, which no other form takes.
    first_fits = all(
        each.kind in (signatures[0].parameter_at(at).kinds or ())
        for at, each in enumerate(positional)
    )
    kind = _result_kind(signatures[:1] if first_fits else signatures)
    body, arguments = _prepared(function, signatures[0], positional)
    if function.pure and all(argument.is_constant for argument in positional):
        return compiler.apply(function, *positional, kind=kind)
    if not compiler.optimise and arguments == len(positional):
        return Code(program.call(function, *positional), kind)

    checks, later = [], []
    for position, argument in enumerate(positional):
        accepted = signatures[0].parameter_at(position).kinds
        if accepted is None or (
            argument.kind in accepted and (Kind.NULL in accepted or not argument.nullable)
        ):
            later.append(argument)
            continue
        first, again = program.share(argument)
        template = "a is not None" if argument.kind in accepted else "type(a) in b"
        checks.append(program.expression(template, a=first, b=types_of(*accepted)))
        later.append(again)
    if isinstance(body, Pattern):
        direct = _search(compiler, body, later[0])
    else:
        direct = program.call(body, *later[:arguments])
    if not checks:
        returns = signatures[0].returns
        return Code(direct, kind, nullable=returns is None or Kind.NULL in returns)
    if any(not isinstance(each.tree, ast.Name | ast.Constant) for each in later):
        return Code(program.call(function, *positional), kind)
    fits = checks[0] if len(checks) == 1 else _all_evaluated(compiler, checks)
    general = program.call(function, *later)
    for position, argument in enumerate(later):
        # A missing field is common, and trying each form for it is slow.
        if argument.nullable and not any(each.takes_null_at(position) for each in signatures):
            template = "unfit(None) if a is None else general"
            general = program.expression(template, unfit=unfit, a=argument, general=general)
    return Code(program.expression("a if c else b", a=direct, c=fits, b=general), kind)


def _search(compiler: Compiler, pattern: Pattern, text: Code) -> ast.expr:
    """Written out, since a call around the search would cost as much as the search."""
    first, later = compiler.program.share(text)
    return compiler.program.expression(
        "(quick(b) if length(a) <= up_to else run('search', b)) is not None",
        a=first,
        b=later,
        length=len,
        quick=(pattern.quick or pattern.guarded).search,
        up_to=pattern.quick_up_to,
        run=pattern.run,
    )


def _all_evaluated(compiler: Compiler, checks: list[ast.expr]) -> ast.expr:
    """Each check also evaluates its argument, so `and` would skip too much."""
    return compiler.program.expression("False not in (checks,)", checks=checks)


def _result_kind(signatures: Sequence[Signature]) -> Kind | None:
    kinds = {kind for each in signatures for kind in each.returns or Kind} - {Kind.NULL}
    return kinds.pop() if len(kinds) == 1 else None


def _prepared(
    function: Builtin, signature: Signature, positional: list[Code]
) -> tuple[object, int]:
    """The Python function to call, and how many of the arguments it still takes."""
    settings = positional[1:]
    if signature.prepare and all(
        each.is_constant and each.kind is Kind.STRING for each in settings
    ):
        try:
            return signature.prepare(*(each.constant for each in settings)), 1
        except PatternError as error:
            if not positional[0].is_constant:
                raise FeelError(f"in {function.name}(), {error}") from None
    return signature.body, len(positional)
