"""Small DMN models, written in a few lines."""

import re
from xml.sax.saxutils import escape, quoteattr

CAMUNDA = 'xmlns:camunda="http://camunda.org/schema/1.0/dmn" exporter="Camunda Modeler"'


def id_of(name):
    return "_" + re.sub(r"\W", "_", name)


def attributes(**values):
    return "".join(f" {key}={quoteattr(value)}" for key, value in values.items() if value)


def text(content):
    return f"<text>{escape(content)}</text>"


def literal(expression, **more):
    return f"<literalExpression{attributes(**more)}>{text(expression)}</literalExpression>"


def table(inputs, rows, policy="FIRST", outputs=("result",), values=None, default=None, **more):
    """An input or an output is `name` or `name: type`. A row has a cell for each of them."""
    parts = []
    for column in inputs:
        expression, _, type_ref = column.partition(": ")
        source = (
            f"<inputExpression{attributes(typeRef=type_ref)}>{text(expression)}</inputExpression>"
        )
        parts.append(f"<input>{source}</input>")
    for column in outputs:
        name, _, type_ref = column.partition(": ")
        inner = f"<outputValues>{text(values)}</outputValues>" if values else ""
        inner += f"<defaultOutputEntry>{text(default)}</defaultOutputEntry>" if default else ""
        parts.append(f"<output{attributes(name=name, typeRef=type_ref)}>{inner}</output>")
    for row in rows:
        cells = [f"<inputEntry>{text(cell)}</inputEntry>" for cell in row[: len(inputs)]]
        cells += [f"<outputEntry>{text(cell)}</outputEntry>" for cell in row[len(inputs) :]]
        parts.append(f"<rule>{''.join(cells)}</rule>")
    return f"<decisionTable{attributes(hitPolicy=policy, **more)}>{''.join(parts)}</decisionTable>"


def decision(name, logic, requires=(), type_ref=None):
    """Logic is XML, or else a FEEL expression. A requirement is a name, or an `href`."""
    hrefs = (each if "#" in each else f"#{id_of(each)}" for each in requires)
    links = "".join(
        f"<informationRequirement><requiredDecision href={quoteattr(href)}/>"
        "</informationRequirement>"
        for href in hrefs
    )
    variable = f"<variable{attributes(name=name, typeRef=type_ref)}/>"
    body = logic if logic.startswith("<") or not logic else literal(logic)
    return f"<decision{attributes(id=id_of(name), name=name)}>{variable}{links}{body}</decision>"


def input_data(name, type_ref=None):
    variable = f"<variable{attributes(name=name, typeRef=type_ref)}/>"
    return f"<inputData{attributes(id=id_of(name), name=name)}>{variable}</inputData>"


def write_model(path, *elements, namespace="urn:test", extra=""):
    path.write_text(
        f'<definitions xmlns="https://www.omg.org/spec/DMN/20191111/MODEL/" {extra} '
        f'name="test" namespace="{namespace}">{"".join(elements)}</definitions>',
        encoding="utf-8",
    )
    return path


def write_pack(folder, *elements, settings=""):
    folder.mkdir(exist_ok=True)
    write_model(folder / "model.dmn", *elements)
    (folder / "gate.toml").write_text(f'model = "model.dmn"\n{settings}', encoding="utf-8")
    return folder


def level_pack(folder, low=10, settings=""):
    """A level from `low` up is used, a lower one cleansed, and any other discarded."""
    rows = [[f">= {low}", '"fine"'], [">= 0", '"low"'], ["-", '"impossible"']]
    rule = table(["level: number"], rows, values='"fine", "low", "impossible"')
    routes = [['"fine"', '"use"'], ['"low"', '"cleanse"'], ["-", '"discard"']]
    top = decision("Route", table(["Level"], routes), ["Level"])
    return write_pack(folder, decision("Level", rule), top, settings=settings)
