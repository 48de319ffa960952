"""Syntax tree to Python expression."""

import ast
import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from gate.errors import hint
from gate.feel import arithmetic, calls, comparison, conditions, nodes, runtime, types
from gate.feel.causes import Cause, null
from gate.feel.lexer import FeelError
from gate.feel.limits import LIMIT_ERRORS, MAX_NESTING
from gate.feel.nodes import Node
from gate.feel.program import Body, Code, Program, assigned, closure, dictionary, name, one_of, some
from gate.feel.scope import Scope, Surroundings
from gate.feel.types import Type
from gate.feel.values import Kind, Value

_FLAT_FROM = 12
"""A longer chain is laid out flat, which is a little slower but never meets Python's limits."""


@dataclass(frozen=True)
class Extension(Node):
    """A construct from outside FEEL, such as a decision table, that compiles itself."""

    def compile(self, compiler: "Compiler", scope: Scope) -> Code:
        raise NotImplementedError


class Compiler:
    """Compiles the expressions of one decision, and notes what running them involves."""

    def __init__(
        self,
        program: Program,
        surroundings: Surroundings,
        *,
        optimise: bool = True,
        conditions_in_cells: bool = False,
    ) -> None:
        self.program = program
        self.surroundings = surroundings
        self.optimise = optimise
        self.conditions_in_cells = conditions_in_cells
        self.pure = True
        self.direct_calls = 0
        self._depth = 0

    def value(self, node: Node, scope: Scope) -> Code:
        return self.nested(lambda: self._value(node, scope))

    def truth(self, node: Node, scope: Scope) -> ast.expr:
        """A Python condition that holds exactly when the expression is true."""
        return self.nested(lambda: conditions.truth(self, node, scope)).tree

    def fold(self, node: Node) -> Code:
        """Code that is constant if it can be, whether or not this compiler optimises."""
        return Compiler(self.program, self.surroundings).value(node, Scope())

    def nested(self, compile_part: Callable[[], Code]) -> Code:
        self._depth += 1
        if self._depth > MAX_NESTING:
            raise FeelError(f"the expression nests more than {MAX_NESTING} levels deep")
        code = compile_part()
        self._depth -= 1
        return code

    def apply(
        self,
        helper: Callable[..., Value],
        *arguments: Code,
        kind: Kind | None = None,
        nullable: bool = True,
    ) -> Code:
        """A call of a pure helper, made now if its arguments are known now."""
        if self.optimise and all(argument.is_constant for argument in arguments):
            try:
                result = helper(*(argument.constant for argument in arguments))
            except LIMIT_ERRORS:
                result = None
            # A null is left to run time, where it leaves its cause.
            if result is not None:
                return self.program.constant(result)
        return Code(self.program.call(helper, *arguments), kind, nullable)

    def null(self, cause: Cause) -> Code:
        return Code(self.program.call(null, cause), Kind.NULL, outcomes=(None,))

    def choose(self, branches: Sequence[tuple[ast.expr, Code]], otherwise: Code) -> Code:
        """The result of the first branch whose condition holds."""
        for place, (condition, result) in enumerate(branches):
            if isinstance(condition, ast.Constant) and condition.value is True:
                branches, otherwise = branches[:place], result
                break
        py, tree = self.program.expression, otherwise.tree
        if len(branches) < _FLAT_FROM:
            for condition, result in reversed(branches):
                tree = py("a if c else b", a=result, c=condition, b=tree)
        else:
            boxed = [py("c and (a,)", c=condition, a=result) for condition, result in branches]
            tree = py("chain[0]", chain=some([*boxed, py("(a,)", a=otherwise)]))
        return one_of(tree, [*(result for _, result in branches), otherwise])

    def after(self, effects: Sequence[ast.expr], result: Code) -> Code:
        """The result, once some assignments have been made."""
        if not effects:
            return result
        tree = self.program.expression("(first, last)[-1]", first=list(effects), last=result)
        return one_of(tree, [result])

    def type(self, written: nodes.TypeName) -> Type:
        inner = [(key, self.type(argument)) for key, argument in written.arguments or ()]
        if written.arguments is None:
            found = self.surroundings.type_named(written.name) or types.NAMED_TYPES.get(
                written.name
            )
            if found is None:
                raise FeelError(f'there is no type named "{written.name}"')
            return found
        if written.name == "context":
            return Type(Kind.CONTEXT, entries={key or "": entry for key, entry in inner})
        if written.name == "function" or not inner:
            return types.NAMED_TYPES[written.name]
        return Type(Kind(written.name), item=inner[0][1])

    def coerce(self, code: Code, declared: Type) -> Code:
        if declared.is_plain and (declared.kind is None or code.kind in (declared.kind, Kind.NULL)):
            return code
        outcomes = code.outcomes if self.optimise else None
        if outcomes and all(types.coerce(value, declared) is value for value in outcomes):
            return code
        return Code(self.program.call(types.coerce, code, declared), declared.kind)

    def _value(self, node: Node, scope: Scope) -> Code:
        constant = self.program.constant
        value = functools.partial(self.value, scope=scope)
        match node:
            case nodes.Literal(literal):
                return constant(literal)
            case nodes.Name(identifier):
                return self._name(identifier, scope)
            case nodes.Path():
                return self._path(node, scope)
            case nodes.Filter():
                return self._filter(node, scope)
            case nodes.Call():
                return calls.call(self, node, scope)
            case nodes.Negative(operand):
                code = value(operand)
                return self.apply(arithmetic.negative, code, kind=_number_if(code))
            case nodes.Arithmetic():
                return self._arithmetic(node, scope)
            case nodes.Logic(operator, operands):
                combine = comparison.all_true if operator == "and" else comparison.any_true
                return self._logic(combine, operator == "or", [value(each) for each in operands])
            case nodes.Comparison("=" | "!=", subject, nodes.Literal(None)) if self.optimise:
                return Code(self.truth(node, scope), Kind.BOOLEAN, nullable=False)
            case nodes.Comparison(operator, left, right):
                compare = comparison.COMPARISONS[operator]
                return self.apply(compare, value(left), value(right), kind=Kind.BOOLEAN)
            case nodes.Between(subject, low, high):
                operands_ = map(value, (subject, low, high))
                return self.apply(comparison.between, *operands_, kind=Kind.BOOLEAN)
            case nodes.In(subject, tests):
                first, later = self.program.share(value(subject))
                result = conditions.test(self, tests, later, scope)
                return self.after([] if first is later else [first.tree], result)
            case nodes.UnaryTests():
                raise FeelError("a list goes in [square brackets]; (a, b) can only follow `in`")
            case nodes.UnaryComparison(operator, operand):
                make = runtime.comparison_range
                return self.apply(make, constant(operator), value(operand), kind=Kind.RANGE)
            case nodes.Interval(start, end):
                closed = constant(node.start_included), constant(node.end_included)
                return self.apply(
                    runtime.interval, value(start), value(end), *closed, kind=Kind.RANGE
                )
            case nodes.If(branches, otherwise):
                compiled = [(self.truth(test, scope), value(result)) for test, result in branches]
                return self.choose(compiled, value(otherwise))
            case nodes.For() | nodes.Quantified():
                return self._loop(node, scope)
            case nodes.List(items):
                return self.list([value(item) for item in items])
            case nodes.Context():
                return self._context(node, scope)
            case nodes.InstanceOf(subject, written):
                tree = self.program.call(types.instance_of, value(subject), self.type(written))
                return Code(tree, Kind.BOOLEAN, nullable=False)
            case nodes.Typed(subject, written):
                return self.coerce(value(subject), self.type(written))
            case nodes.FunctionDefinition():
                return self._function(node, scope)
            case Extension():
                return node.compile(self, scope)
        raise AssertionError(node)

    def list(self, items: Sequence[Code]) -> Code:
        if self.optimise and all(item.is_constant for item in items):
            return self.program.constant([item.constant for item in items])
        return Code(self.program.expression("[items]", items=[*items]), Kind.LIST, nullable=False)

    def context(self, entries: dict[str, Code]) -> Code:
        if self.optimise and all(entry.is_constant for entry in entries.values()):
            return self.program.constant({key: entry.constant for key, entry in entries.items()})
        tree = dictionary(entries, (entry.tree for entry in entries.values()))
        return Code(tree, Kind.CONTEXT, nullable=False)

    def _name(self, identifier: str, scope: Scope) -> Code:
        def outside() -> Code:
            declared = self.surroundings.declared(identifier)
            if declared is None and not scope.is_in_filter:
                self.surroundings.refuse_if_hidden(identifier)
            return declared or self.surroundings.field(identifier)

        def entry(item: Code, otherwise: Code) -> Code:
            template = "item[key] if type(item) is context and key in item else other"
            parts = {"item": item, "key": identifier, "context": dict, "other": otherwise}
            return Code(self.program.expression(template, **parts))

        return scope.resolve(identifier, outside, entry)

    def _path(self, node: nodes.Path, scope: Scope) -> Code:
        parts, root = [node.name], node.source
        while isinstance(root, nodes.Path):
            parts.append(root.name)
            root = root.source
        if isinstance(root, nodes.Name) and not scope.bound(root.name):
            dotted = ".".join([root.name, *reversed(parts)])
            if whole := scope.bound(dotted) or self.surroundings.declared(dotted):
                return whole
        source = self.value(node.source, scope)
        if source.entries is not None and node.name not in source.entries:
            raise FeelError(f'there is no column "{node.name}"{hint(node.name, source.entries)}')
        kind = source.entries[node.name] if source.entries else None
        general = self.apply(runtime.member, source, self.program.constant(node.name))
        if not self.optimise or source.is_constant:
            return general
        first, later = self.program.share(source)
        template = "b.get(key) if type(a) is context else member(b, key)"
        parts_ = {"a": first, "b": later, "key": node.name}
        tree = self.program.expression(template, **parts_, context=dict, member=runtime.member)
        return Code(tree, kind)

    def _filter(self, node: nodes.Filter, scope: Scope) -> Code:
        source = self.value(node.source, scope)
        item = Code(name(identifier := self.program.fresh("item")))
        selector = self.value(node.selector, scope.within({"item": item}, item))
        if selector.is_constant and selector.kind is Kind.NUMBER and not node.strict:
            return self._item(source, selector)
        each = closure([identifier], selector.tree)
        return Code(self.program.call(runtime.select, source, each, node.strict))

    def _item(self, source: Code, position: Code) -> Code:
        place = position.constant
        if not self.optimise or source.is_constant or type(place) is not int or not place:
            return self.apply(runtime.item_at, source, position)
        first, later = self.program.share(source)
        template = "b[at] if type(a) is list_ and length(b) >= least else item_at(b, place)"
        parts = {"a": first, "b": later, "at": place - (place > 0), "least": abs(place)}
        helpers = {"list_": list, "length": len, "item_at": runtime.item_at}
        return Code(self.program.expression(template, place=place, **parts, **helpers))

    def _arithmetic(self, node: nodes.Arithmetic, scope: Scope) -> Code:
        result, effects = self.value(node.first, scope), []
        for count, (operator, operand) in enumerate(node.rest, 1):
            right = self.value(operand, scope)
            kind = _number_if(result, right)
            certain = self.optimise and kind
            operation = (arithmetic.ON_NUMBERS if certain else arithmetic.OPERATORS)[operator]
            result = self.apply(operation, result, right, kind=kind)
            if count % _FLAT_FROM == 0:
                kept, result = self.program.share(result)
                effects.append(kept.tree)
        return self.after(effects, result)

    def _logic(
        self, combine: Callable[..., Value], decisive: bool, operands: Sequence[Code]
    ) -> Code:
        """Stops at the first operand that decides, so that `n < 9 and f(n + 1)` can end."""
        shared = [self.program.share(operand) for operand in operands]
        py = self.program.expression
        checks = [conditions.is_exactly(self, first, decisive) for first, _ in shared]
        rest = py("combine([operands])", combine=combine, operands=[later for _, later in shared])
        return Code(py("a if c else b", a=decisive, c=some(checks), b=rest), Kind.BOOLEAN)

    def _loop(self, node: nodes.For | nodes.Quantified, scope: Scope) -> Code:
        program, domains = self.program, []
        variables: list[str] = []
        for iteration in node.iterations:
            source = self.value(iteration.source, scope)
            if iteration.end is None:
                items = program.call(runtime.items_of, source)
            else:
                items = program.call(runtime.steps, source, self.value(iteration.end, scope))
            domains.append(closure(variables, items))
            variables.append(program.fresh(iteration.name))
            scope = scope.within({iteration.name: Code(name(variables[-1]))})
        sources = program.expression("[domains]", domains=domains)
        if isinstance(node, nodes.Quantified):
            condition = closure(variables, self.value(node.condition, scope).tree)
            combine = comparison.all_true if node.quantifier == "every" else comparison.any_true
            tree = program.call(runtime.quantify, sources, condition, combine, node.strict)
            return Code(tree, Kind.BOOLEAN)
        partial = program.fresh("partial")
        body = self.value(node.body, scope.within({"partial": Code(name(partial))})).tree
        reads_partial = any(getattr(part, "id", None) == partial for part in ast.walk(body))
        each = closure([partial, *variables], body)
        return Code(program.call(runtime.loop, sources, each, reads_partial), Kind.LIST)

    def _context(self, node: nodes.Context, scope: Scope) -> Code:
        known: dict[str, Code] = {}
        entries: dict[str, Code] = {}
        scope = scope.within(known)
        for key, entry in node.entries:
            if key in entries:
                return self.null(Cause.BAD_VALUE)
            identifier = self.program.fresh(key)
            if isinstance(entry, nodes.FunctionDefinition):
                known[key] = Code(name(identifier), Kind.FUNCTION)  # It may call itself.
            code = self.value(entry, scope)
            known[key] = code if code.is_constant else code.at(name(identifier))
            entries[key] = code if code.is_constant else code.at(assigned(identifier, code.tree))
        if node.result is None:
            return self.context(entries)
        effects = [entry.tree for entry in entries.values() if not entry.is_constant]
        return self.after(effects, self.value(node.result, scope))

    def _function(self, node: nodes.FunctionDefinition, scope: Scope) -> Code:
        declared = {
            key: self.type(written) if written else None for key, written in node.parameters
        }
        variables = {key: self.program.fresh(key) for key in declared}
        bound = {
            key: Code(name(variables[key]), t.kind if t else None) for key, t in declared.items()
        }
        calls_before = self.direct_calls
        result = self.value(node.body, scope.within(bound))
        known = Body(declared, result, 1 + self.direct_calls - calls_before)
        body = closure(variables.values(), result.tree)
        called = {key for key, code in bound.items() if code.kind is Kind.FUNCTION}
        for part in node.body.walk():
            if isinstance(part, nodes.Call) and isinstance(part.function, nodes.Name):
                called.add(part.function.name)
        tree = self.program.call(runtime.function, declared, body, frozenset(called))
        return Code(tree, Kind.FUNCTION, nullable=False, body=known)


def _number_if(*operands: Code) -> Kind | None:
    return Kind.NUMBER if all(operand.kind is Kind.NUMBER for operand in operands) else None
