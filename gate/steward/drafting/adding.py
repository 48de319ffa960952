"""Adds an induced rule to a pack, and leaves the rest of its files as they are."""

from typing import Any

from lxml import etree

from gate.dmn import reader, writer
from gate.errors import RulesError, UsageError
from gate.feel.functions.custom import CustomFunctions
from gate.insight.profiling.induction import InducedRule
from gate.quality import Gate
from gate.quality.paths import MESSAGE
from gate.steward.drafting import rules

_BEFORE_REQUIREMENTS = (
    "description",
    "extensionElements",
    "question",
    "allowedAnswers",
    "variable",
)
_DIAGRAM = {
    "dmndi": "{*}DMNDI/{*}DMNDiagram",
    "dc": ".//{*}DMNShape/{*}Bounds",
    "di": ".//{*}DMNEdge/{*}waypoint",
}


def add_rule(gate: Gate, induced: InducedRule, functions: CustomFunctions) -> rules.DraftRule:
    """The top decision requires it and does not read it, so it reports and changes no route."""
    pack, book = gate.pack, gate.pack.books[0]
    settings_file, model = pack.files[0], book.graph.files[0]
    if (
        settings_file.suffix != ".toml"
        or book.settings.model != pack.settings.model
        or book.settings.readings
    ):
        raise UsageError("a rule can be added to a gate.toml whose main model judges whole records")
    names = [name for each in model.elements.values() for name in (each.name, each.variable)]
    prefix = tuple(MESSAGE.split(".")) if book.settings.record else ()
    rule = rules.induced_rule(induced, rules.Namer([*names, *gate.fields]), prefix)
    if rule is None:
        raise UsageError("that rule has a date, or a field that FEEL cannot name; write it by hand")
    if any(event.message == rule.message for event in book.settings.events):
        raise UsageError("the pack has that rule already")
    before = {file: file.read_bytes() for file in (settings_file, model.path)}
    try:
        model.path.write_bytes(_with_rule(model, book.hierarchy.usability.element, rule.node))
        settings_file.write_bytes(before[settings_file] + rules.registry_entry(rule).encode())
        Gate.load(settings_file, functions=functions, follows_topics=True)
    except (RulesError, OSError) as error:
        for file, content in before.items():
            if file.read_bytes() != content:
                file.write_bytes(content)
        raise UsageError(f"the rule does not fit this pack, which is unchanged: {error}") from None
    return rule


def _with_rule(model: reader.Definitions, top: reader.Element, node: writer.Node) -> bytes:
    tree: Any = etree.parse(
        str(model.path), etree.XMLParser(resolve_entities=False, no_network=True)
    )
    root = tree.getroot()
    ids = writer.Ids(set(root.xpath("//@id")))
    spaces = {
        name: etree.QName(found).namespace
        for name, path in _DIAGRAM.items()
        if (found := root.find(path)) is not None
    }

    def made(element: Any, level: int) -> Any:
        element.attrib |= {"xmlns": etree.QName(root).namespace}
        element.attrib |= {f"xmlns:{name}": space for name, space in spaces.items()}
        parsed = etree.fromstring(writer.text_of(element, level))
        parsed.tail = "\n" + "  " * level
        return parsed

    holder = next(
        each for each in root.iterfind("{*}decision") if each.get("id") == top.xml.get("id")
    )
    inputs = {e.variable: key for key, e in model.elements.items() if e.kind == reader.INPUT}
    new = []
    for name in node.requires if inputs else ():
        if name not in inputs:
            holder.addprevious(added := made(writer.element_of(writer.Node(name), ids, {}), 1))
            inputs[name] = added.get("id")
            new.append(added)
    linked = node if inputs else writer.Node(node.name, node.type, node.logic, (), node.description)
    links = {name: (identifier, True) for name, identifier in inputs.items()}
    holder.addprevious(decision := made(writer.element_of(linked, ids, links), 1))
    arrow = made(writer.requirement(holder.get("id"), decision.get("id"), False, ids), 2)
    holder.insert(
        sum(
            etree.QName(each).localname in _BEFORE_REQUIREMENTS for each in holder.iterfind("{*}*")
        ),
        arrow,
    )
    if len(spaces) == len(_DIAGRAM):
        diagram = root.find(_DIAGRAM["dmndi"])
        corners = {
            shape.get("dmnElementRef"): (int(float(box.get("x"))), int(float(box.get("y"))))
            for shape in diagram.iterfind("{*}DMNShape")
            for box in shape.iterfind("{*}Bounds")
        }
        right, bottom = map(max, zip(*corners.values(), strict=True))
        for number, each in enumerate([decision, *new]):
            corners[each.get("id")] = corner = (
                right + 220 * (number + 1),
                bottom - 200 * (number == 0),
            )
            diagram.append(made(writer.shape(each.get("id"), corner, ids), 3))
        for link in (arrow, *decision.iterfind("{*}informationRequirement")):
            ends = corners.get(link[0].get("href")[1:]), corners.get(link.getparent().get("id"))
            if ends[0] and ends[1]:
                diagram.append(made(writer.edge(link.get("id"), ends[0], ends[1], ids), 3))
    text: bytes = etree.tostring(tree, xml_declaration=True, encoding="UTF-8")
    return text + b"\n"
