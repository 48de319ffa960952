"""Writing a DMN 1.3 model, with a diagram that Camunda Modeler and dmn-js can show."""

import itertools
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from xml.etree import ElementTree
from xml.etree.ElementTree import Element as Xml
from xml.etree.ElementTree import SubElement

_NAMESPACES = {
    "xmlns": "https://www.omg.org/spec/DMN/20191111/MODEL/",
    "xmlns:dmndi": "https://www.omg.org/spec/DMN/20191111/DMNDI/",
    "xmlns:dc": "http://www.omg.org/spec/DMN/20180521/DC/",
    "xmlns:di": "http://www.omg.org/spec/DMN/20180521/DI/",
}
_WIDTH, _HEIGHT, _COLUMN, _ROW, _MARGIN = 180, 80, 200, 200, 40
_NOT_XML = re.compile("[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True)
class Column:
    expression: str
    type: str | None = None
    label: str | None = None


@dataclass(frozen=True)
class Grid:
    """A decision table with one output. Each row has a cell for each column, and the result."""

    columns: Sequence[Column]
    rows: Sequence[Sequence[str]]
    values: Sequence[str] = ()
    policy: str = "FIRST"


@dataclass(frozen=True)
class Node:
    """A decision, or without logic, an input."""

    name: str
    type: str | None = None
    logic: Grid | str | None = None
    requires: Sequence[str] = ()
    description: str = ""


@dataclass
class Ids:
    taken: set[str] = field(default_factory=set)

    def new(self, name: str) -> str:
        stem = re.sub(r"^(?=\d|$)|[^A-Za-z0-9]+", "_", name)[:60]
        numbered = (f"{stem}_{number}" for number in itertools.count(2))
        identifier = next(
            each for each in itertools.chain([stem], numbered) if each not in self.taken
        )
        self.taken.add(identifier)
        return identifier


def model_text(name: str, description: str, nodes: Sequence[Node]) -> str:
    """Each node comes after those that it requires."""
    ids = Ids()
    head = {"id": ids.new("model"), "name": name, "namespace": f"urn:gate:rules:{ids.new(name)}"}
    root = Xml("definitions", _NAMESPACES | head)
    SubElement(root, "description").text = description
    links: dict[str, tuple[str, bool]] = {}
    for node in nodes:
        root.append(element := element_of(node, ids, links))
        links[node.name] = element.attrib["id"], node.logic is None
    diagram = SubElement(SubElement(root, "dmndi:DMNDI"), "dmndi:DMNDiagram", id=ids.new("diagram"))
    corners = {links[each][0]: corner for each, corner in _layout(nodes).items()}
    for identifier, corner in corners.items():
        diagram.append(shape(identifier, corner, ids))
    for element in root.iterfind("decision"):
        for link in element.iterfind("informationRequirement"):
            start = corners[link[0].attrib["href"][1:]]
            diagram.append(edge(link.attrib["id"], start, corners[element.attrib["id"]], ids))
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{text_of(root)}\n'


def text_of(element: Xml, level: int = 0) -> str:
    ElementTree.indent(element, level=level)
    text = _NOT_XML.sub("\ufffd", ElementTree.tostring(element, "unicode"))
    # One line for each cell and each arrow keeps a table readable, and its changes too.
    return re.sub(
        r">\s+(<(?:text>[^<]*</text>|required[^>]*>|dc:Bounds[^>]*>))\s+</", r">\1</", text
    )


def element_of(node: Node, ids: Ids, links: dict[str, tuple[str, bool]]) -> Xml:
    """`links` gives the id of each name that can be required, and whether it is an input."""
    identifier = ids.new(node.name)
    element = Xml("inputData" if node.logic is None else "decision", id=identifier, name=node.name)
    if node.description:
        SubElement(element, "description").text = node.description
    typed = {"typeRef": node.type} if node.type else {}
    SubElement(
        element, "variable", {"id": ids.new(f"{identifier} variable"), "name": node.name} | typed
    )
    for name in node.requires:
        element.append(requirement(identifier, *links[name], ids))
    if isinstance(node.logic, Grid):
        element.append(_table(node.logic, identifier, {"name": node.name} | typed, ids))
    elif node.logic is not None:
        _with_text(element, "literalExpression", node.logic, id=ids.new(f"{identifier} text"))
    return element


def requirement(owner: str, required: str, is_input: bool, ids: Ids) -> Xml:
    link = Xml("informationRequirement", id=ids.new(f"{owner} {required}"))
    SubElement(link, "requiredInput" if is_input else "requiredDecision", href=f"#{required}")
    return link


def shape(identifier: str, corner: tuple[int, int], ids: Ids) -> Xml:
    drawn = Xml("dmndi:DMNShape", id=ids.new(f"{identifier} shape"), dmnElementRef=identifier)
    bounds = zip(("x", "y", "width", "height"), map(str, (*corner, _WIDTH, _HEIGHT)), strict=True)
    SubElement(drawn, "dc:Bounds", dict(bounds))
    return drawn


def edge(link: str, start: tuple[int, int], end: tuple[int, int], ids: Ids) -> Xml:
    drawn = Xml("dmndi:DMNEdge", id=ids.new(f"{link} edge"), dmnElementRef=link)
    SubElement(drawn, "di:waypoint", x=str(start[0] + _WIDTH // 2), y=str(start[1]))
    SubElement(drawn, "di:waypoint", x=str(end[0] + _WIDTH // 2), y=str(end[1] + _HEIGHT))
    return drawn


def _table(grid: Grid, owner: str, output: dict[str, str], ids: Ids) -> Xml:
    policy, _, aggregation = grid.policy.partition(" ")
    table = Xml("decisionTable", id=ids.new(f"{owner} table"), hitPolicy=policy)
    table.attrib |= {"aggregation": aggregation} if aggregation else {}
    for number, column in enumerate(grid.columns, 1):
        label = column.label or column.expression
        holder = SubElement(table, "input", id=ids.new(f"{owner} input{number}"), label=label)
        typed = {"typeRef": column.type} if column.type else {}
        own = ids.new(f"{owner} expression{number}")
        _with_text(holder, "inputExpression", column.expression, id=own, **typed)
    result = SubElement(table, "output", {"id": ids.new(f"{owner} output")} | output)
    if grid.values:
        _with_text(result, "outputValues", ", ".join(grid.values))
    for number, cells in enumerate(grid.rows, 1):
        row = SubElement(table, "rule", id=(own := ids.new(f"{owner} row{number}")))
        for place, cell in enumerate(cells, 1):
            tag = "outputEntry" if place == len(cells) else "inputEntry"
            _with_text(row, tag, cell, id=ids.new(f"{own} {place}"))
    return table


def _with_text(parent: Xml, tag: str, text: str, **attributes: str) -> None:
    SubElement(SubElement(parent, tag, attributes), "text").text = text


def levels_of(requirements: Iterable[tuple[str, Sequence[str]]]) -> list[list[str]]:
    """Names by their height above the inputs. Each comes after those that it requires."""
    heights: dict[str, int] = {}
    for name, required in requirements:
        heights[name] = 1 + max((heights[each] for each in required if each in heights), default=-1)
    top = max(heights.values(), default=-1)
    return [[name for name in heights if heights[name] == level] for level in range(top + 1)]


def _layout(nodes: Sequence[Node]) -> dict[str, tuple[int, int]]:
    levels = levels_of((node.name, node.requires) for node in nodes)
    width = _COLUMN * max(map(len, levels))
    return {
        name: (
            _MARGIN + width * (2 * at + 1) // (2 * len(names)) - _COLUMN // 2,
            _MARGIN + _ROW * row,
        )
        for row, names in enumerate(reversed(levels))
        for at, name in enumerate(names)
    }
