"""DMN 1.0, as early Camunda saved it, in the shape of later versions."""

import copy
from xml.etree.ElementTree import Element

_OUTPUT_NAME = "{http://camunda.org/schema/1.0/dmn}output"


def upgrade(root: Element) -> None:
    """There, a column lists its distinct cells, and a rule refers to them by id."""
    root.tag = "definitions"
    types = {f"#{item.get('id')}": item.findtext("typeDefinition") for item in root}
    for decision in root.findall("Decision"):
        decision.tag = "decision"
        for table in decision.findall("DecisionTable"):
            table.tag = "decisionTable"
            for clause in table.findall("clause"):
                _upgrade_column(clause, types)
            for rule in table.iterfind("rule"):
                chosen = {(part.text or "").strip() for part in rule}
                for column in (*table.iterfind("input"), *table.iterfind("output")):
                    tag = f"{column.tag}Entry"
                    cell = next((c for c in column.iterfind(tag) if c.get("id") in chosen), None)
                    rule.append(Element(tag) if cell is None else copy.copy(cell))


def _upgrade_column(clause: Element, types: dict[str, str | None]) -> None:
    expression = clause.find("inputExpression")
    typed = clause if expression is None else expression
    link = next((part.get("href", "") for part in typed if "href" in part.attrib), "")
    typed.set("typeRef", types.get(link) or "")
    clause.tag = "output" if expression is None else "input"
    clause.set("label", clause.get("name", ""))
    clause.set("name", clause.get(_OUTPUT_NAME, ""))
