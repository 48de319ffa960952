"""Tokens to a syntax tree. Lark's own trees are never built."""

import functools
from collections.abc import Iterator
from typing import Any

import lark
from lark import Token

from gate.feel import nodes
from gate.feel.functions import BUILTINS
from gate.feel.lexer import FeelError, Lexer, syntax_error
from gate.feel.names import Names
from gate.feel.nodes import Node
from gate.feel.values import Kind

_LANGUAGE_NAMES = Names([*BUILTINS, *Kind])


def known_names(names: Any = ()) -> Names:
    """These names, and those of the language itself."""
    return Names(names, outer=_LANGUAGE_NAMES)


def parse_expression(text: str, names: Names = _LANGUAGE_NAMES) -> Node:
    tests = _parse(text, names)
    if len(tests) > 1:
        raise FeelError(
            f"`{text.strip()}` is several expressions; a list goes in [square brackets]"
        )
    return tests[0]


def parse_tests(text: str, names: Names = _LANGUAGE_NAMES) -> nodes.UnaryTests:
    """The unary tests of a table's cell."""
    if text.strip() in ("", "-"):
        return nodes.UnaryTests(())
    tests = _parse(text, names)
    for test in tests:
        _refuse_slips(test)
    match tests:
        case [nodes.Call(nodes.Name("not"), negated, ())] if negated:
            return nodes.UnaryTests(negated, negated=True)
    return nodes.UnaryTests(tests)


def parse_type(text: str, names: Names = _LANGUAGE_NAMES) -> nodes.TypeName:
    match parse_expression(f"null instance of {text}", names):
        case nodes.InstanceOf(_, type_name):
            return type_name
    raise FeelError(f"`{text}` is not a type")


def _refuse_slips(test: Node) -> None:
    """These are valid FEEL, and never what their author meant."""
    match test:
        case nodes.Logic(operator, operands) if any(map(_is_test, operands)):
            instead = "a range, as in (1..5)" if operator == "and" else "commas, as in < 1, > 5"
            raise FeelError(f"`{operator}` does not join the tests of a cell; use {instead}")
        case nodes.Name(name) if name.startswith("not "):
            raise FeelError(f"write `not({name[4:]})`, with brackets")


def _is_test(node: Node) -> bool:
    is_value = isinstance(node, nodes.Literal) and type(node.value) not in (bool, type(None))
    return is_value or isinstance(node, nodes.UnaryComparison | nodes.Interval)


def _parse(text: str, names: Names) -> tuple[Node, ...]:
    parser = _grammar().parse_interactive()
    try:
        for token in Lexer(text, names):
            parser.feed_token(token)
        tests: tuple[Node, ...] = parser.feed_token(Token("$END", ""))
    except lark.UnexpectedToken as error:
        if error.token.type == "$END":
            raise syntax_error(text, len(text), "the expression ends too early") from None
        raise syntax_error(text, error.token.start_pos, f"unexpected `{error.token}`") from None
    return tests


class _TokensAreFed(lark.lexer.Lexer):
    def __init__(self, _: object) -> None:
        pass

    def lex(self, *_: object) -> Iterator[Token]:
        return iter(())


@functools.cache
def _grammar() -> lark.Lark:
    return lark.Lark.open_from_package(
        __package__,
        "grammar.lark",
        start="tests",
        parser="lalr",
        lexer=_TokensAreFed,
        transformer=_Builder(),
        maybe_placeholders=False,
    )


@lark.v_args(inline=True)
class _Builder(lark.Transformer[Token, Any]):
    """One method for each rule of the grammar."""

    def tests(self, *tests: Node) -> tuple[Node, ...]:
        return tests

    def disjunction(self, *operands: Node) -> Node:
        return nodes.Logic("or", operands)

    def conjunction(self, *operands: Node) -> Node:
        return nodes.Logic("and", operands)

    def compare(self, left: Node, operator: Token, right: Node) -> Node:
        return nodes.Comparison(operator.value, left, right)

    def between(self, value: Node, low: Node, high: Node) -> Node:
        return nodes.Between(value, low, high)

    def member_of(self, value: Node, tests: Node) -> Node:
        is_list = isinstance(tests, nodes.UnaryTests)
        return nodes.In(value, tests if is_list else nodes.UnaryTests((tests,)))  # type: ignore[arg-type]

    def arithmetic(self, first: Node, *rest: Any) -> Node:
        operators = [token.value for token in rest[::2]]
        return (
            nodes.Arithmetic(first, tuple(zip(operators, rest[1::2], strict=True)))
            if rest
            else first
        )

    def negative(self, operand: Node) -> Node:
        return nodes.Negative(operand)

    def path(self, source: Node, name: Token) -> Node:
        return nodes.Path(source, name.value)

    def filter(self, source: Node, selector: Node, _: Token) -> Node:
        return nodes.Filter(source, selector)

    def call(self, function: Node, *bracketed: Any) -> Node:
        arguments = bracketed[1:-1]
        named = tuple(argument for argument in arguments if isinstance(argument, tuple))
        if named and len(named) < len(arguments):
            raise FeelError("a call names all of its arguments, or none")
        return nodes.Call(function, () if named else arguments, named)

    def instance_of(self, value: Node, type_name: nodes.TypeName) -> Node:
        return nodes.InstanceOf(value, type_name)

    def pair(self, name: Token, value: Node) -> tuple[str, Node]:
        return name.value, value

    def literal(self, token: Token) -> Node:
        return nodes.Literal(token.value)

    def name(self, token: Token) -> Node:
        return nodes.Name(token.value)

    def unary_comparison(self, operator: Token, operand: Node) -> Node:
        return nodes.UnaryComparison(operator.value, operand)

    def parentheses(self, *bracketed: Node) -> Node:
        inner = bracketed[1:-1]
        return inner[0] if len(inner) == 1 else nodes.UnaryTests(inner)

    def list(self, *bracketed: Node) -> Node:
        return nodes.List(bracketed[1:-1])

    def interval(self, opening: Token, start: Node, end: Node, closing: Token) -> Node:
        return nodes.Interval(start, end, opening.value == "[", closing.value == "]")

    def context(self, *entries: tuple[str, Node]) -> Node:
        return nodes.Context(entries)

    def conditional(self, condition: Node, result: Node, otherwise: Node) -> Node:
        if isinstance(otherwise, nodes.If):
            return nodes.If(((condition, result), *otherwise.branches), otherwise.otherwise)
        return nodes.If(((condition, result),), otherwise)

    def iteration(self, name: Token, source: Node, end: Node | None = None) -> Node:
        return nodes.Iteration(name.value, source, end)

    def loop(self, *parts: Any) -> Node:
        return nodes.For(parts[:-1], parts[-1])

    def quantified(self, quantifier: Token, *parts: Any) -> Node:
        return nodes.Quantified(quantifier.value, parts[:-1], parts[-1])

    def parameter(self, name: Token, type_name: Node | None = None) -> tuple[str, Node | None]:
        return name.value, type_name

    def function(self, *parts: Any) -> Node:
        return nodes.FunctionDefinition(parts[:-1], parts[-1])

    def type_name(self, *parts: Token) -> str:
        return ".".join(part.value for part in parts)

    def type(self, name: str) -> Node:
        return nodes.TypeName(name)

    def generic_type(self, name: str, *parts: Any) -> Node:
        return nodes.TypeName(name, tuple(part for part in parts if isinstance(part, tuple)))

    def type_argument(self, *parts: Any) -> tuple[str | None, Node]:
        return parts[0].value if len(parts) == 2 else None, parts[-1]
