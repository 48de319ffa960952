"""Python code under construction.

Rule text never becomes Python syntax. Templates are our own constant strings, identifiers are
invented here, and a user's text enters only as the value of a constant. The finished code can
reach nothing but what was handed to its program.
"""

import ast
import functools
import itertools
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, LiteralString

from gate.feel.types import Type
from gate.feel.values import Kind, Value, kind_of

VARIABLE: Any = object()
_PLACE: dict[str, Any] = {"lineno": 1, "col_offset": 0}
_LITERAL_TYPES = (type(None), bool, int, str)


@dataclass(frozen=True, slots=True)
class Code:
    """A Python expression, and what is known of its value before it runs."""

    tree: ast.expr
    kind: Kind | None = None
    """The kind of its value whenever that is not null."""
    nullable: bool = True
    constant: Value = VARIABLE
    outcomes: tuple[Value, ...] | None = None
    """Every value that it can have, where those are few."""
    entries: "Mapping[str, Kind] | None" = None
    """Of a context whose entries are all known."""
    body: "Body | None" = None
    """Of a function that is certain to be this one."""

    @property
    def is_constant(self) -> bool:
        return self.constant is not VARIABLE

    def at(self, tree: ast.expr) -> "Code":
        """The same value, reached by another expression."""
        return replace(self, tree=tree)


@dataclass(frozen=True)
class Body:
    parameters: Mapping[str, Type | None]
    result: Code
    calls: int
    """How many direct calls one call of it can come to. Those do not look at the clock."""


def one_of(tree: ast.expr, options: Sequence[Code]) -> Code:
    """Code whose value is that of one of the options."""
    kinds = {option.kind for option in options} - {Kind.NULL}
    outcomes = None
    if all(option.outcomes is not None for option in options):
        every = (value for option in options for value in option.outcomes or ())
        outcomes = tuple({(type(value), value): value for value in every}.values())
    nullable = any(option.nullable for option in options)
    return Code(tree, kinds.pop() if len(kinds) == 1 else None, nullable, outcomes=outcomes)


class Program:
    def __init__(self) -> None:
        self.body: list[ast.stmt] = []
        self._globals: dict[str, Any] = {"__builtins__": {}, "type": type}
        self._finished: list[ast.Module] = []
        self._names: dict[int, str] = {}
        self._numbers = itertools.count(1)

    def fresh(self, hint: str) -> str:
        """A new identifier. The hint makes the code readable and cannot make it anything else."""
        stem = re.sub("[^a-z0-9]+", "_", hint[:30].lower()).strip("_0123456789")
        return f"{stem or 'v'}_{next(self._numbers)}"

    def refer(self, value: object, hint: str = "constant") -> ast.expr:
        """An expression for any Python object."""
        if type(value) in _LITERAL_TYPES:
            return ast.Constant(value, **_PLACE)  # type: ignore[arg-type]
        if id(value) not in self._names:
            self._names[id(value)] = self.fresh(getattr(value, "__name__", hint))
            self._globals[self._names[id(value)]] = value
        return name(self._names[id(value)])

    def constant(self, value: Value) -> Code:
        kind = kind_of(value)
        few = None if kind in (Kind.LIST, Kind.CONTEXT, Kind.RANGE) else (value,)
        return Code(self.refer(value), kind, value is None, value, few)

    def tree(self, part: object) -> Any:
        """Code and trees as they are, lists part by part, and other objects by reference."""
        if isinstance(part, Code):
            return part.tree
        if isinstance(part, list):
            return [self.tree(item) for item in part]
        return part if isinstance(part, ast.AST) else self.refer(part)

    def expression(self, template: LiteralString, /, **parts: object) -> ast.expr:
        """Fill a template's names. A list fills a place among arguments, items or statements."""
        statement: Any = self.statements(template, **parts)[0]
        return statement.value  # type: ignore[no-any-return]

    def statements(self, template: LiteralString, /, **parts: object) -> list[ast.stmt]:
        trees = {key: self.tree(part) for key, part in parts.items()}
        return _fill_all(_parse(template), trees)

    def call(self, function: object, *arguments: object) -> ast.expr:
        return ast.Call(self.tree(function), self.tree(list(arguments)), [], **_PLACE)

    def share(self, code: Code) -> tuple[Code, Code]:
        """Code for the first use of a value, and code for later uses that does not repeat it."""
        if isinstance(code.tree, ast.Name | ast.Constant):
            return code, code
        kept = self.fresh("t")
        return code.at(assigned(kept, code.tree)), code.at(name(kept))

    def starting_with(self, assignment: Any, condition: ast.expr) -> ast.expr:
        """The condition, after an assignment from `share`, which costs least as its first step."""
        return _with_first(condition, assignment) or every(
            [self.expression("a is b", a=assignment, b=name(assignment.target.id)), condition]
        )

    def define(self, hint: str, parameters: Iterable[str], body: list[ast.stmt]) -> str:
        """Add a function, and give its name."""
        identifier = self.fresh(hint)
        self.body.append(function(identifier, parameters, body))
        return identifier

    def run(self) -> dict[str, Any]:
        """Run the statements added since the last run, and give the program's globals."""
        module = ast.Module(self.body, [])
        self.body = []
        self._finished.append(module)
        exec(compile(module, "<rules>", "exec"), self._globals)
        return self._globals

    def text(self) -> str:
        """The code that has been run, for people to read."""
        return "\n\n".join(ast.unparse(module) for module in self._finished)


def context_maker(keys: Sequence[str]) -> Callable[[Sequence[Value]], dict[str, Value]]:
    """Generated code makes a dict of a row twice as fast as `zip` does."""
    program = Program()
    cells = (program.expression("row[at]", at=at) for at in range(len(keys)))
    body = program.statements("return context", context=dictionary(keys, cells))
    identifier = program.define("as context", ["row"], body)
    return program.run()[identifier]  # type: ignore[no-any-return]


def name(identifier: str) -> ast.Name:
    return ast.Name(identifier, ast.Load(), **_PLACE)


def assigned(identifier: str, value: ast.expr) -> ast.expr:
    return ast.NamedExpr(ast.Name(identifier, ast.Store(), **_PLACE), value, **_PLACE)


def attribute(owner: ast.expr, identifier: str) -> ast.expr:
    return ast.Attribute(owner, identifier, ast.Load(), **_PLACE)


def unpacking(identifiers: Iterable[str], value: ast.expr) -> ast.stmt:
    targets: list[ast.expr] = [ast.Name(each, ast.Store(), **_PLACE) for each in identifiers]
    return ast.Assign([ast.Tuple(targets, ast.Store(), **_PLACE)], value, **_PLACE)


def function(identifier: str, parameters: Iterable[str], body: list[ast.stmt]) -> ast.FunctionDef:
    return ast.FunctionDef(identifier, _arguments(parameters), body, [], **_PLACE)


def closure(parameters: Iterable[str], body: ast.expr) -> ast.expr:
    return ast.Lambda(_arguments(parameters), body, **_PLACE)


def dictionary(keys: Iterable[str], values: Iterable[ast.expr]) -> ast.expr:
    return ast.Dict([ast.Constant(key, **_PLACE) for key in keys], list(values), **_PLACE)


def every(conditions: Sequence[ast.expr]) -> ast.expr:
    return _joined(ast.And(), conditions, neutral=True)


def some(conditions: Sequence[ast.expr]) -> ast.expr:
    return _joined(ast.Or(), conditions, neutral=False)


def relabelled(tree: ast.expr, label: Callable[[Value], int | None]) -> ast.expr | None:
    """A choice among literals, with a label in place of each. None for any other tree."""
    if isinstance(tree, ast.Constant) and (new := label(tree.value)) is not None:
        return ast.Constant(new, **_PLACE)
    if isinstance(tree, ast.IfExp):
        body, otherwise = relabelled(tree.body, label), relabelled(tree.orelse, label)
        return body and otherwise and ast.IfExp(tree.test, body, otherwise, **_PLACE)
    return None


def _with_first(tree: ast.expr, assignment: ast.NamedExpr) -> ast.expr | None:
    """None unless the first thing that the tree evaluates is the assigned name."""
    match tree:
        case ast.Name(identifier) if identifier == assignment.target.id:
            return assignment
        case ast.BoolOp(operator, [head, *rest]) if first := _with_first(head, assignment):
            return ast.BoolOp(operator, [first, *rest], **_PLACE)
        case ast.Compare(head, operators, rest) if first := _with_first(head, assignment):
            return ast.Compare(first, operators, rest, **_PLACE)
    return None


def _joined(operator: ast.boolop, conditions: Sequence[ast.expr], neutral: bool) -> ast.expr:
    kept = [c for c in conditions if not (isinstance(c, ast.Constant) and c.value is neutral)]
    if len(kept) > 1:
        return ast.BoolOp(operator, kept, **_PLACE)
    return kept[0] if kept else ast.Constant(neutral, **_PLACE)


def _arguments(parameters: Iterable[str]) -> ast.arguments:
    return ast.arguments(
        [], [ast.arg(each, **_PLACE) for each in parameters], None, [], [], None, []
    )


@functools.cache
def _parse(template: str) -> list[ast.stmt]:
    return ast.parse(template).body


def _fill_all(templates: list[Any], parts: dict[str, Any]) -> list[Any]:
    filled: list[Any] = []
    for template in templates:
        result = _fill(template, parts)
        filled.extend(result if isinstance(result, list) else [result])
    return filled


def _fill(template: Any, parts: dict[str, Any]) -> Any:
    if isinstance(template, list):
        return _fill_all(template, parts)
    if not isinstance(template, ast.AST) or not template._fields:
        return template
    if isinstance(template, ast.Name) and template.id in parts:
        part = parts[template.id]
        is_target = isinstance(template.ctx, ast.Store)
        return ast.Name(part.id, template.ctx, **_PLACE) if is_target else part
    fields = [_fill(getattr(template, field, None), parts) for field in template._fields]
    if isinstance(template, ast.Expr) and isinstance(fields[0], list):
        return fields[0]
    return type(template)(*fields, **(_PLACE if "lineno" in template._attributes else {}))
