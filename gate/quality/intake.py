"""From a decoded message to its kind, and to the part of it that the rules see."""

import ast
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from xml.etree.ElementTree import Element as Xml

from gate.dmn import steps
from gate.dmn.dialect import STANDARD
from gate.dmn.graph import Graph
from gate.dmn.reader import Definitions
from gate.dmn.steps import NOW, Step
from gate.dmn.table import located
from gate.errors import RulesError
from gate.feel import nodes
from gate.feel.compiler import Compiler
from gate.feel.functions.registry import Builtin
from gate.feel.program import Code, name
from gate.feel.scope import Form, Scope
from gate.feel.values import Kind, Value
from gate.quality import context, paths
from gate.quality.context import KAFKA
from gate.quality.paths import MESSAGE
from gate.records import senml
from gate.records.shapes import Place

Open = Callable[..., tuple[int | None, Value]]
"""Takes a decoded value, its key, headers, time and topic. Gives a choice's number and its part."""

_GIVES = {"when": Kind.BOOLEAN, "record": Kind.CONTEXT, "readings": Kind.LIST}


@dataclass(frozen=True)
class Choice:
    place: str
    """How a message refers to it."""
    when: str | None = None
    part: str | None = None
    setting: str = "record"


def _senml(compiler: Compiler, call: nodes.Call, scope: Scope) -> Code:
    if call.named or len(call.positional) != 1:
        raise RulesError("the function is written senml(pack)")
    pack = compiler.value(call.positional[0], scope)
    return Code(compiler.program.call(senml.resolve, pack, compiler.surroundings.now()), Kind.LIST)


class Intake:
    """`open` raises LimitError rather than let a message fall through to a later choice."""

    def __init__(
        self,
        choices: Sequence[Choice],
        functions: Mapping[str, Builtin],
        forms: Mapping[str, Form],
        optimise: bool = True,
    ) -> None:
        no_model = Definitions(Path(), Xml("definitions"), STANDARD)
        graph = Graph([no_model], functions, optimise, {**forms, paths.SENML: _senml}, {MESSAGE})
        self._graph, self._program = graph, graph.program
        self._conditions = [self._step(each, "when", each.when) for each in choices]
        self._parts = [self._step(each, each.setting, each.part) for each in choices]
        self._steps = [step for step in (*self._conditions, *self._parts) if step]
        fields = steps.fields_of(self._steps)
        self.reads_key = KAFKA in fields
        self.reads_context = self.reads_key or NOW in fields
        body = steps.new_record(self._program) + self._reads(fields)
        for number, (condition, part) in enumerate(zip(self._conditions, self._parts, strict=True)):
            body += self._choose(number, condition, part)
        body += self._program.statements("return None, None")
        identifier = self._program.define(
            "open", ["whole", "key", "headers", "time", "topic"], body
        )
        self.open: Open = graph.run()[identifier]

    @property
    def code(self) -> str:
        return self._program.text()

    def paths_read(self) -> Iterator[paths.Path]:
        return paths.paths_read(filter(None, (s.logic for s in self._steps)), names_are_fields=True)

    def origins(self, number: int, place: Place) -> list[Place]:
        part = self._parts[number]
        return paths.origins(part.logic, place) if part and part.logic else [place]

    def is_senml(self, number: int) -> bool:
        part = self._parts[number]
        return bool(part and part.logic and paths.is_senml(part.logic))

    def _step(self, choice: Choice, setting: str, text: str | None) -> Step | None:
        with located(f"{choice.place}{setting}"):
            step = self._graph.expression(setting, text) if text else None
            kind = step.result.kind if step else None
            if kind and kind not in (_GIVES[setting], setting == "readings" and Kind.CONTEXT):
                raise RulesError(f"it gives a {kind}, and must give a {_GIVES[setting]}")
            return step

    def _reads(self, fields: list[str]) -> list[ast.stmt]:
        write = self._program.statements
        body = write("why = None\nentries = whole if type(whole) is t else none", t=dict, none={})
        for field in fields:
            variable = name(self._graph.shared.field_variable(field))
            body += context.reading(self._program, field, variable) or write(
                "v = entries.get(field)", v=variable, field=field
            )
        return body

    def _choose(self, number: int, condition: Step | None, part: Step | None) -> list[ast.stmt]:
        def evaluated(step: Step) -> list[ast.stmt]:
            return step.statements + write("if why: check(why)", check=steps.pass_limit_on)

        write = self._program.statements
        taken = evaluated(part) if part else []
        taken += write("return n, v", n=number, v=part.code if part else name("whole"))
        if condition is None:
            return taken
        return evaluated(condition) + write("if c is True: taken", c=condition.code, taken=taken)
