"""Inputs for any model, drawn from the literals in its own cells, and from just beside them."""

import random
import re
from collections import defaultdict

from gate.dmn import reader
from gate.dmn.graph import Graph
from gate.dmn.item_types import ItemTypes
from gate.dmn.steps import NOW, fields_of
from gate.feel.types import ANY
from gate.feel.values import Kind, from_python

PATH = re.compile(r"[^\W\d][\w ]*(\.[\w ]+)*")


def literals(text, kind):
    if kind is Kind.BOOLEAN:
        return [True, False]
    if kind is Kind.DATE:
        return ["2020-01-31", "2026-06-01"]
    if kind is Kind.STRING:
        return re.findall(r'"([^"]*)"', text)
    numbers = map(float, re.findall(r"-?\d+(?:\.\d+)?", re.sub('".*?"', "", text)))
    return [(int(n) if n.is_integer() else n) + step for n in numbers for step in (-1, 0, 1)]


class Inputs:
    def __init__(self, path, nulls):
        """`nulls` is the share of values that are null."""
        (self._file, *_) = files = reader.read(path)
        self._chance, self._nulls, types = random.Random(path.name), nulls, ItemTypes()
        self._everything = " ".join(part.text or "" for part in self._file.xml.iter("text"))
        self._cells, self._paths = defaultdict(str), {}
        self._types = dict.fromkeys(fields_of(Graph(files, {}).steps.values()), ANY)
        self._types.pop(NOW, None)
        for table in self._file.xml.iter("decisionTable"):
            for at, source in enumerate(table.iterfind("input/inputExpression")):
                name = (source.findtext("text") or "").strip()
                cells = " ".join(
                    rule.findall("inputEntry")[at].findtext("text") or ""
                    for rule in table.iter("rule")
                )
                self._cells[name.rpartition(".")[2]] += f" {cells}"
                if PATH.fullmatch(name) and name.partition(".")[0] in self._types:
                    self._paths[name] = (
                        types.named(self._file, source.get("typeRef") or "Any") or ANY
                    )
        for element in self._file.elements.values():
            if (
                element.kind == reader.INPUT
                and element.variable in self._types
                and element.type_ref
            ):
                self._types[element.variable] = types.named(self._file, element.type_ref) or ANY

    def draw(self):
        inputs = {name: self._value(name, declared) for name, declared in self._types.items()}
        for path, declared in self._paths.items():
            *parents, name = path.split(".")
            if self._types[path.partition(".")[0]] is ANY:
                holder = inputs
                for parent in parents:
                    holder[parent] = holder[parent] if isinstance(holder.get(parent), dict) else {}
                    holder = holder[parent]
                holder[name] = self._value(name, declared)
        return inputs

    def _value(self, name, declared):
        if declared.entries is not None:
            return {key: self._value(key, entry) for key, entry in declared.entries.items()}
        if declared.item is not None:
            return [self._value(name, declared.item) for _ in range(self._chance.randrange(3))]
        if self._chance.random() < self._nulls:
            return None
        cells = self._cells[name]
        kind = declared.kind or (
            Kind.STRING if '"' in cells else Kind.BOOLEAN if "true" in cells else Kind.NUMBER
        )
        spare = (
            ["other"] if kind is Kind.STRING else [7, 2500, 90_000] if kind is Kind.NUMBER else []
        )
        options = [*(literals(cells, kind) or literals(self._everything, kind)), *spare]
        allowed = [
            each for each in options if not declared.allows or declared.allows(from_python(each))
        ]
        return self._chance.choice(allowed or options)
