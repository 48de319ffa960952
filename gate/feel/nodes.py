"""The syntax tree of FEEL."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass

from gate.feel.values import Value, to_literal


@dataclass(frozen=True)
class Node:
    def spelling(self) -> str:
        """The same for the same expression, however it was spaced. Stored state is named by it."""

        def spell(part: object) -> str:
            if isinstance(part, Literal):
                return to_literal(part.value)
            if isinstance(part, Node):
                values = tuple(getattr(part, field.name) for field in dataclasses.fields(part))
                return type(part).__name__ + spell(values)
            return f"({','.join(map(spell, part))})" if isinstance(part, tuple) else repr(part)

        return spell(self)

    def walk(self) -> Iterator[Node]:
        """This node and all below it."""
        pending: list[object] = [self]
        while pending:
            part = pending.pop()
            if isinstance(part, Node):
                yield part
                pending.extend(getattr(part, field.name) for field in dataclasses.fields(part))
            elif isinstance(part, tuple):
                pending.extend(part)


@dataclass(frozen=True)
class Literal(Node):
    value: Value


@dataclass(frozen=True)
class Name(Node):
    name: str


@dataclass(frozen=True)
class Path(Node):
    source: Node
    name: str


@dataclass(frozen=True)
class Filter(Node):
    source: Node
    selector: Node
    strict: bool = False
    """Whether the selector must be a condition, as in a boxed filter."""


@dataclass(frozen=True)
class Call(Node):
    function: Node
    positional: tuple[Node, ...] = ()
    named: tuple[tuple[str, Node], ...] = ()


@dataclass(frozen=True)
class Negative(Node):
    operand: Node


@dataclass(frozen=True)
class Arithmetic(Node):
    """Operators of one precedence, left to right. Flat, so that length is not depth."""

    first: Node
    rest: tuple[tuple[str, Node], ...]


@dataclass(frozen=True)
class Logic(Node):
    operator: str
    operands: tuple[Node, ...]


@dataclass(frozen=True)
class Comparison(Node):
    operator: str
    left: Node
    right: Node


@dataclass(frozen=True)
class Between(Node):
    value: Node
    low: Node
    high: Node


@dataclass(frozen=True)
class UnaryTests(Node):
    """Passed by a value that passes any of the tests. With none, as in `-`, by every value."""

    tests: tuple[Node, ...]
    negated: bool = False


@dataclass(frozen=True)
class In(Node):
    value: Node
    tests: UnaryTests


@dataclass(frozen=True)
class UnaryComparison(Node):
    operator: str
    operand: Node


@dataclass(frozen=True)
class Interval(Node):
    start: Node
    end: Node
    start_included: bool
    end_included: bool


@dataclass(frozen=True)
class If(Node):
    """Pairs of condition and result: a chain of `else if` is one node."""

    branches: tuple[tuple[Node, Node], ...]
    otherwise: Node


@dataclass(frozen=True)
class Iteration(Node):
    name: str
    source: Node
    end: Node | None = None


@dataclass(frozen=True)
class For(Node):
    iterations: tuple[Iteration, ...]
    body: Node


@dataclass(frozen=True)
class Quantified(Node):
    quantifier: str
    iterations: tuple[Iteration, ...]
    condition: Node
    strict: bool = False
    """Whether the condition must be a boolean for every item, as in the boxed form."""


@dataclass(frozen=True)
class List(Node):
    items: tuple[Node, ...]


@dataclass(frozen=True)
class Context(Node):
    """With a `result`, the entries are only names for it to use."""

    entries: tuple[tuple[str, Node], ...]
    result: Node | None = None


@dataclass(frozen=True)
class TypeName(Node):
    """A type, with what its angle brackets hold: `list<number>`, `context<age: number>`."""

    name: str
    arguments: tuple[tuple[str | None, TypeName], ...] | None = None


@dataclass(frozen=True)
class InstanceOf(Node):
    value: Node
    type: TypeName


@dataclass(frozen=True)
class Typed(Node):
    """A value that is coerced to a declared type."""

    value: Node
    type: TypeName


@dataclass(frozen=True)
class FunctionDefinition(Node):
    parameters: tuple[tuple[str, TypeName | None], ...]
    body: Node
