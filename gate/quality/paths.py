"""What an expression's syntax tells of the parts of a message that it reads and gives."""

import dataclasses
from collections.abc import Iterable, Iterator

from gate.feel import nodes
from gate.feel.nodes import Node
from gate.records.shapes import PRESENCE, Place

Path = tuple[str, ...]

MESSAGE = "kafka.value"
"""The whole decoded value, which is passed in as a field is."""

SENML = "senml"
_MESSAGE_PATH = tuple(MESSAGE.split("."))


def paths_read(expressions: Iterable[Node], *, names_are_fields: bool) -> Iterator[Path]:
    """Errs towards too much, since a local name looks like a field."""
    pending: list[object] = list(expressions)
    while pending:
        part, ending = pending.pop(), Path()
        match part:
            case nodes.Comparison("=" | "!=", subject, nodes.Literal(None)) if chain_of(subject):
                part, ending = subject, (PRESENCE,)
        if isinstance(part, Node) and (chain := chain_of(part)):
            if chain[:2] == _MESSAGE_PATH or names_are_fields:
                yield _in_message(chain) + ending
        elif isinstance(part, Node):
            pending.extend(getattr(part, field.name) for field in dataclasses.fields(part))
        elif isinstance(part, tuple):
            pending.extend(part)


def origins(expression: Node, place: Place) -> list[Place]:
    """Where in the message a place within the expression's result may have come from."""
    match expression:
        case nodes.If(branches, otherwise):
            results = (*(result for _, result in branches), otherwise)
            return [origin for result in results for origin in origins(result, place)]
        case nodes.Context(entries, None) if place:
            entry = dict(entries).get(str(place[0]))
            return origins(entry, place[1:]) if entry else []
        case nodes.Call(nodes.Name("get or else"), arguments):
            return [origin for each in arguments for origin in origins(each, place)]
        case nodes.Call(nodes.Name(name), (argument,)) if name == SENML:
            return origins(argument, place)
        case nodes.Filter(source) if is_senml(source):  # Its records know their own places.
            return origins(source, place)
        case nodes.Path(source, name) if not chain_of(expression):
            return origins(source, (name, *place))
    chain = chain_of(expression)
    return [_in_message(chain) + place] if chain else []


def is_senml(expression: Node) -> bool:
    match expression:
        case nodes.Filter(source):
            return is_senml(source)
        case nodes.Call(nodes.Name(name), arguments):
            return name == SENML or (name == "get or else" and all(map(is_senml, arguments)))
        case nodes.If(branches, otherwise):
            return all(map(is_senml, (*(result for _, result in branches), otherwise)))
    return False


def chain_of(node: Node) -> Path:
    """`a.b.c` as its names, and anything else as none."""
    names = []
    while isinstance(node, nodes.Path):
        names.append(node.name)
        node = node.source
    return (node.name, *reversed(names)) if isinstance(node, nodes.Name) else ()


def _in_message(chain: Path) -> Path:
    return chain[2:] if chain[:2] == _MESSAGE_PATH else chain
