"""A model of single-output tables, as Drools and zen-engine need it."""

import json
import re
from typing import NamedTuple
from xml.etree import ElementTree

from gate.feel import nodes
from gate.feel.parser import parse_expression, parse_tests

_NUMBERS = ("integer", "long", "double", "number")
_NUMBER_OR_NULL = '(function(t) if matches(t, "^-?[0-9.]+$") then number(t) else null)'
_ZEN_FUNCTIONS = {"matches", "contains", "number", "split", "abs"}


class Untranslatable(Exception):
    pass


class Table(NamedTuple):
    name: str
    policy: str
    requires: list[str]
    columns: list[tuple[str, bool]]
    """Each one's expression, and whether Camunda would turn its text into a number."""
    rows: list[list[str]]


def for_camunda(file):
    """Camunda 7 knows a number as a double, and a decision by the name of its output column."""
    root = ElementTree.parse(file).getroot()
    for decision in root.findall("{*}decision"):
        for output in decision.findall("{*}decisionTable/{*}output"):
            output.set("name", output.get("name") or decision.get("name"))
    for each in root.iter():
        if each.get("typeRef") == "number":
            each.set("typeRef", "double")
    return ElementTree.tostring(root, "unicode")


def tables(file):
    decisions = ElementTree.parse(file).getroot().findall("{*}decision")
    names = {f"#{each.get('id')}": each.get("name") for each in decisions}
    for decision in decisions:
        table = decision.find("{*}decisionTable")
        if table is None or len(table.findall("{*}output")) != 1:
            raise Untranslatable(f"{decision.get('name')} is not a table with one output")
        requires = [names[each.get("href")] for each in decision.findall(".//{*}requiredDecision")]
        columns = [
            (
                text := each.findtext("{*}text"),
                each.get("typeRef") in _NUMBERS and text not in requires,
            )
            for each in table.findall("{*}input/{*}inputExpression")
        ]
        rows = [
            [
                (cell.findtext("{*}text") or "").strip()
                for cell in rule
                if cell.tag.endswith("Entry")
            ]
            for rule in table.findall("{*}rule")
        ]
        policy, filled = table.get("hitPolicy", "UNIQUE"), [row for row in rows if row[-1]]
        yield Table(decision.get("name"), policy, requires, columns, filled)


def standard_dmn(file, fields):
    """Camunda's files declare no inputs, and name a cell's input where the standard has `?`."""

    def add(parent, tag, text=None, **attributes):
        element = ElementTree.SubElement(parent, tag, attributes)
        if text is not None:
            ElementTree.SubElement(element, "text").text = text
        return element

    standard = "https://www.omg.org/spec/DMN/20191111/MODEL/"
    root = ElementTree.Element("definitions", xmlns=standard, name="model", namespace="model")
    for field in fields:
        add(add(root, "inputData", id=f"i-{field}", name=field), "variable", name=field)
    for each in tables(file):
        decision = add(root, "decision", id=f"d-{each.name}", name=each.name)
        add(decision, "variable", name=each.name)
        words = set(re.findall(r"\w+", " ".join(text for text, _ in each.columns)))
        for name in each.requires:
            add(add(decision, "informationRequirement"), "requiredDecision", href=f"#d-{name}")
        for field in sorted(words.intersection(fields)):
            add(add(decision, "informationRequirement"), "requiredInput", href=f"#i-{field}")
        table = add(decision, "decisionTable", hitPolicy=each.policy)
        for text, is_number in each.columns:
            coerced = f"if {text} instance of string then number({text}) else {text}"
            if "(" in text and not text.startswith("if "):  # A null argument fails the decision.
                missing = [f"{name} = null" for name in fields if name in re.findall(r"\w+", text)]
                coerced = text = f"if {' or '.join(missing) or 'false'} then null else {text}"
            add(add(table, "input"), "inputExpression", coerced if is_number else text)
        add(table, "output")
        for *cells, output in each.rows:
            rule = add(table, "rule")
            for cell, (text, _) in zip(cells, each.columns, strict=True):
                own = re.sub(
                    rf'("(?:\\.|[^"\\])*")|\b{re.escape(text)}\b', lambda m: m[1] or "?", cell
                )
                # Drools fails a whole decision for a null argument or test, or a word in number().
                own = own.replace("number(", f"{_NUMBER_OR_NULL}(")
                is_condition = (own != cell or "(?" in own) and len(parse_tests(own).tests) == 1
                add(
                    rule,
                    "inputEntry",
                    f"if ? = null then false else ({own}) = true" if is_condition else own or "-",
                )
            add(rule, "outputEntry", output)
    return ElementTree.tostring(root, "unicode")


def zen_graph(file):
    parts, edges = [("in", "inputNode", None), ("out", "outputNode", None)], []
    for each in tables(file):
        if each.policy not in ("FIRST", "UNIQUE", "ANY"):
            raise Untranslatable(f"{each.name} has the hit policy {each.policy}")
        fields = [_zen(parse_expression(text)) for text, _ in each.columns]
        content = {
            "hitPolicy": "first",
            "inputs": [
                {"id": f"c{n}", "name": field, "field": f"number({field})" if is_number else field}
                for n, (field, (_, is_number)) in enumerate(zip(fields, each.columns, strict=True))
            ],
            "outputs": [{"id": "result", "name": each.name, "field": each.name}],
            "rules": [
                {f"c{n}": _zen_cell(cell, fields[n]) for n, cell in enumerate(cells)}
                | {"_id": str(number), "result": _zen(parse_expression(output))}
                for number, (*cells, output) in enumerate(each.rows)
            ],
        }
        parts.append((each.name, "decisionTableNode", content))
        sources = each.requires + ["in"] * any(field not in each.requires for field in fields)
        edges += [*((source, each.name) for source in sources), (each.name, "out")]
    return json.dumps(
        {
            "nodes": [
                {"id": name, "name": name, "type": kind} | ({"content": content} if content else {})
                for name, kind, content in parts
            ],
            "edges": [{"id": f"{a}-{b}", "sourceId": a, "targetId": b} for a, b in edges],
        }
    )


def _zen_cell(text, own):
    cell = parse_tests(text)
    if not cell.negated and all(isinstance(test, nodes.Literal) for test in cell.tests):
        return ", ".join(map(_zen, cell.tests))

    def test(node):
        match node:
            case nodes.Literal():
                return f"$ == {_zen(node)}"
            case nodes.UnaryComparison(operator, operand):
                return f"$ {operator} {_zen(operand)}"
            case nodes.Interval(start, end, from_start, to_end):
                return f"$ in {'(['[from_start]}{_zen(start)}..{_zen(end)}{')]'[to_end]}"
        return _zen(node, own)

    either = " or ".join(map(test, cell.tests))
    return f"not ({either})" if cell.negated else either


def _zen(node, own=None):
    match node:
        case nodes.Literal(str(text)):
            return f"'{text}'" if '"' in text else f'"{text}"'
        case nodes.Literal():
            return node.spelling()
        case nodes.Name(name) if name == "?" or name.isidentifier():
            return "$" if name in ("?", own) else name
        case nodes.Path(source, name):
            return f"{_zen(source, own)}.{name}"
        case nodes.Negative(operand):
            return f"-{_zen(operand, own)}"
        case nodes.Comparison(operator, left, right):
            return f"({_zen(left, own)} {'==' if operator == '=' else operator} {_zen(right, own)})"
        case nodes.Arithmetic(first, rest):
            terms = (f" {operator} {_zen(each, own)}" for operator, each in rest)
            return f"({_zen(first, own)}{''.join(terms)})"
        case nodes.If([(condition, result)], otherwise):
            return f"({_zen(condition, own)} ? {_zen(result, own)} : {_zen(otherwise, own)})"
        case nodes.Filter(source, nodes.Literal(place)) if place > 0:
            return f"{_zen(source, own)}[{place - 1}]"
        case nodes.Call(nodes.Name("split"), [text, nodes.Literal(pattern)]):
            # Its separator is no pattern. Where that matters, the check of the results shows it.
            return f'split({_zen(text, own)}, "{pattern.removesuffix("+")}")'
        case nodes.Call(nodes.Name("substring before"), [text, separator]):
            return f"split({_zen(text, own)}, {_zen(separator)})[0]"
        case nodes.Call(nodes.Name("number"), [text, nodes.Literal(None), nodes.Literal(".")]):
            return f"number({_zen(text, own)})"
        case nodes.Call(nodes.Name(name), arguments, ()) if name in _ZEN_FUNCTIONS:
            return f"{name}({', '.join(_zen(each, own) for each in arguments)})"
    raise Untranslatable(
        f"the model has a kind of {type(node).__name__} with no translation to ZEN"
    )
