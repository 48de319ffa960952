"""Boxed expressions as FEEL syntax trees, so that one compiler serves both."""

import re
from collections.abc import Callable
from typing import TypeVar
from xml.etree.ElementTree import Element as Xml

from gate.dmn import hit_policies, table
from gate.dmn.conversion import Converted
from gate.dmn.reader import Definitions
from gate.errors import RulesError
from gate.feel import nodes
from gate.feel.names import Names
from gate.feel.nodes import Node
from gate.feel.parser import parse_expression, parse_tests, parse_type

Parsed = TypeVar("Parsed")

_NULL = nodes.Literal(None)
_BOXES = frozenset(
    {"literalExpression", "decisionTable", "context", "invocation", "list", "relation"}
    | {"functionDefinition", "encapsulatedLogic", "conditional", "filter", "for", "some", "every"}
)
_FOREIGN_SYNTAX = re.compile(r"==|&&|\|\||[$#]\{|\b(?:True|False|None)\b|'.*'")


def logic_of(holder: Xml | None) -> Xml | None:
    return None if holder is None else next((box for box in holder if box.tag in _BOXES), None)


def type_name(type_ref: str, names: Names) -> nodes.TypeName:
    is_generic = re.match(r"\w+\s*<", type_ref)
    return parse_type(type_ref, names) if is_generic else nodes.TypeName(type_ref.strip())


class Lowering:
    def __init__(self, file: Definitions, names: Names) -> None:
        self._file = file
        self._names = names
        self._tests: dict[str, nodes.UnaryTests] = {}

    def inside(self, holder: Xml | None) -> Node:
        """The expression that an element holds, or null."""
        box = logic_of(holder)
        if box is None:
            return _NULL
        node = self._box(box)
        return node if box.tag == "encapsulatedLogic" else self.typed(node, box.get("typeRef"))

    def typed(self, node: Node, type_ref: str | None) -> Node:
        if not type_ref or isinstance(node, nodes.FunctionDefinition):
            return node
        if self._file.dialect.converts:
            return Converted(node, self._type(type_ref), self._file.dialect)
        return nodes.Typed(node, self._type(type_ref))

    def _box(self, box: Xml) -> Node:
        match box.tag:
            case "literalExpression":
                return self._literal(box)
            case "decisionTable":
                return self._table(box)
            case "context":
                return self._context(box)
            case "invocation":
                bindings = box.iterfind("binding")
                named = tuple(
                    (_name(each.find("parameter")), self.inside(each)) for each in bindings
                )
                return nodes.Call(self.inside(box), named=named)
            case "list":
                return nodes.List(self._children(box))
            case "relation":
                columns = [_name(column) for column in box.iterfind("column")]
                rows = (
                    zip(columns, self._children(row), strict=False) for row in box.iterfind("row")
                )
                return nodes.List(tuple(nodes.Context(tuple(row)) for row in rows))
            case "conditional":
                condition, *results = (
                    self.inside(box.find(part)) for part in ("if", "then", "else")
                )
                return _strict_conditional(condition, *results)
            case "filter":
                source, selector = self.inside(box.find("in")), self.inside(box.find("match"))
                return nodes.Filter(source, selector, strict=True)
            case "for" | "some" | "every":
                over = (
                    nodes.Iteration(box.get("iteratorVariable", ""), self.inside(box.find("in"))),
                )
                if box.tag == "for":
                    return nodes.For(over, self.inside(box.find("return")))
                return nodes.Quantified(
                    box.tag, over, self.inside(box.find("satisfies")), strict=True
                )
        return self._function(box)

    def _children(self, box: Xml) -> tuple[Node, ...]:
        parts = (part for part in box if part.tag in _BOXES)
        return tuple(self.typed(self._box(part), part.get("typeRef")) for part in parts)

    def _context(self, box: Xml) -> Node:
        entries, result = [], None
        for entry in box.iterfind("contextEntry"):
            variable = entry.find("variable")
            if variable is None:
                result = self.inside(entry)
                continue
            with table.located(f'the entry "{_name(variable)}"'):
                entries.append(
                    (_name(variable), self.typed(self.inside(entry), variable.get("typeRef")))
                )
        return nodes.Context(tuple(entries), result)

    def _function(self, box: Xml) -> Node:
        kinds = [value for key, value in box.attrib.items() if key.endswith("kind")]
        if kinds and kinds[0] not in ("FEEL", "F"):
            raise RulesError(f"external functions cannot be run, and this one is in {kinds[0]}")
        parameters = tuple(
            (_name(each), self._type(each.attrib["typeRef"]) if each.get("typeRef") else None)
            for each in box.iterfind("formalParameter")
        )
        return nodes.FunctionDefinition(parameters, self.inside(box))

    def _table(self, box: Xml) -> Node:
        inputs = [self._input(column, at) for at, column in enumerate(box.iterfind("input"), 1)]
        outputs = box.findall("output")
        if not outputs:
            raise RulesError("the table has no output column")
        rows = (
            self._row(rule, at, inputs, outputs) for at, rule in enumerate(box.iterfind("rule"), 1)
        )
        return table.Table(
            hit_policies.named(box.get("hitPolicy"), box.get("aggregation"), len(outputs)),
            tuple(inputs),
            tuple(self._output(column, at) for at, column in enumerate(outputs, 1)),
            tuple(rows),
            self._file.dialect,
        )

    def _input(self, column: Xml, number: int) -> table.Input:
        source = column.find("inputExpression")
        label = column.get("label") or (column.findtext("inputExpression/text") or "").strip()
        with table.located(place := f'input "{label}"' if label else f"input {number}"):
            expression = _NULL if source is None else self._literal(source)
            if expression is _NULL and label:  # Some tools name the input by its label alone.
                expression = nodes.Name(label)
            if source is not None and source.get("typeRef"):
                declared = self._type(source.attrib["typeRef"])
                expression = Converted(expression, declared, self._file.dialect, is_input=True)
            allowed = self._cell(column.find("inputValues"))
        return table.Input(place, expression, self._file.dialect.input_variable(column), allowed)

    def _output(self, column: Xml, number: int) -> table.Output:
        name = column.get("name") or column.get("label") or f"output {number}"
        with table.located(f'output "{name}"'):
            default = column.find("defaultOutputEntry")
            has_default = default is not None and (default.findtext("text") or "").strip()
            return table.Output(
                name,
                self._cell(column.find("outputValues")).tests,
                self._result(default, column) if default is not None and has_default else None,
            )

    def _row(
        self, rule: Xml, number: int, inputs: list[table.Input], outputs: list[Xml]
    ) -> table.Row:
        entries, results = rule.findall("inputEntry"), rule.findall("outputEntry")
        if len(entries) != len(inputs) or len(results) != len(outputs):
            raise RulesError(f"row {number} does not have one cell for each column")
        cells = []
        for column, entry in zip(inputs, entries, strict=True):
            with table.located(f"row {number}, {column.place}"):
                cells.append(self._cell(entry))
        with table.located(f"row {number}, output"):
            return table.Row(tuple(cells), tuple(map(self._result, results, outputs)))

    def _result(self, entry: Xml, column: Xml) -> Node:
        result = self._literal(entry)
        # Tools disagree on whether the type of a lone output is that of a hit or of all hits.
        return self.typed(result, column.get("typeRef")) if self._file.dialect.converts else result

    def _cell(self, entry: Xml | None) -> nodes.UnaryTests:
        text = "" if entry is None else self._text(entry)
        if text not in self._tests:
            self._tests[text] = self._parse(parse_tests, text)
        return self._tests[text]

    def _literal(self, box: Xml) -> Node:
        text = self._text(box)
        return self._parse(parse_expression, text) if text.strip() else _NULL

    def _text(self, box: Xml) -> str:
        text = box.findtext("text") or ""
        language = box.get("expressionLanguage") or self._file.xml.get("expressionLanguage")
        if language and "feel" not in language.lower() and text.strip():
            raise RulesError(f"it is written in {language}, and only FEEL can be run")
        return text

    def _parse(self, parse: Callable[[str, Names], Parsed], text: str) -> Parsed:
        try:
            return parse(text, self._names)
        except RulesError as error:
            if _FOREIGN_SYNTAX.search(text):
                raise RulesError(f"{error}; this looks like JUEL or Python, not FEEL") from None
            raise

    def _type(self, type_ref: str) -> nodes.TypeName:
        return type_name(type_ref, self._names)


def _name(part: Xml | None) -> str:
    return "" if part is None else part.get("name", "")


def _strict_conditional(condition: Node, then: Node, otherwise: Node) -> Node:
    """Unlike FEEL's `if`, the box gives null for a condition that is not a boolean."""
    held = nodes.Name("`condition`")  # No expression can spell a name with a backtick.
    is_boolean = nodes.InstanceOf(held, nodes.TypeName("boolean"))
    is_false = nodes.Logic("or", (is_boolean, nodes.Comparison("=", held, _NULL)))
    choice = nodes.If(((held, then), (is_false, otherwise)), _NULL)
    return nodes.Context(((held.name, condition),), choice)
