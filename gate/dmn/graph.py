"""Compiles a requirement graph, one element at a time, from the inputs up."""

import ast
import graphlib
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element as Xml

from gate.dmn import boxed, reader, steps
from gate.dmn.conversion import convert
from gate.dmn.reader import Definitions, Element
from gate.dmn.steps import Evaluation, Step
from gate.dmn.table import Table
from gate.dmn.tracing import Tracer
from gate.dmn.visibility import Shared, Visible, inner_names
from gate.errors import RulesError
from gate.feel import causes, nodes, runtime, types
from gate.feel import program as python
from gate.feel.compiler import Compiler
from gate.feel.functions.registry import Builtin
from gate.feel.limits import MAX_NESTING
from gate.feel.names import Names
from gate.feel.parser import known_names, parse_expression
from gate.feel.program import Code
from gate.feel.scope import Form, Scope
from gate.feel.values import Kind

_WHAT = {
    reader.DECISION: "decision",
    reader.INPUT: "input",
    reader.KNOWLEDGE: "knowledge model",
    reader.SERVICE: "decision service",
}


@dataclass(frozen=True)
class Problem:
    """Why an element does not compile. It then gives null."""

    file: Path
    kind: str
    name: str
    message: str

    def __str__(self) -> str:
        return f'{self.file}: {self.kind} "{self.name}": {self.message}'


class Graph:
    def __init__(
        self,
        files: list[Definitions],
        functions: Mapping[str, Builtin],
        optimise: bool = True,
        forms: Mapping[str, Form] | None = None,
        supplied: Collection[str] = (),
        tracer: Tracer | None = None,
    ) -> None:
        """`supplied` are names with dots that the caller passes in, as it does fields."""
        self.files = files
        self.shared = Shared(functions, forms or {}, supplied)
        self.program = self.shared.program
        self.optimise, self.shared.tracer = optimise and tracer is None, tracer
        self.problems: list[Problem] = []
        self.steps: dict[Element, Step] = {}
        self._names = known_names(
            [*functions, *(forms or ()), *(name for file in files for name in inner_names(file))]
        )
        self._requirements: dict[Element, list[Element]] = {}
        self._broken: set[Element] = set()
        for order, element in enumerate(self._in_order()):
            self._add(element, order)
        self.run()

    @property
    def decisions(self) -> list[Step]:
        """The model's own decisions in the file's order, then the imported ones that they need."""
        elements = (element for file in self.files for element in file.elements.values())
        return [self.steps[e] for e in elements if e in self.steps and e.kind == reader.DECISION]

    def expression(self, name: str, text: str) -> Step:
        """A step for FEEL over the record as it was sent, whatever types the model declares."""
        outside = Definitions(self.files[0].path, self.files[0].xml, self.files[0].dialect)
        element = Element(outside, Xml("expression"), name)
        above_all = Step(element, "", len(self.steps) + 1, self.program.constant(None))
        visible = Visible(above_all, self.shared)
        compiler = Compiler(self.program, visible, optimise=self.optimise)
        return visible.beside(parse_expression(text, self._names), compiler)

    def function_of(self, given: list[Step], targets: list[Step]) -> Callable[..., Evaluation]:
        """From the given steps' values to the targets', which must need nothing of a record."""
        program = self.program
        body = steps.new_record(program) + steps.body_of(program, steps.closure(targets, given))
        body += program.statements("return [values], why", values=[each.code for each in targets])
        identifier = program.define("suppose", (each.variable for each in given), body)
        return self.run()[identifier]  # type: ignore[no-any-return]

    def run(self) -> dict[str, Any]:
        try:
            return self.program.run()
        except (RecursionError, MemoryError):
            raise RulesError(f"{self.files[0].path}: an expression nests too deeply") from None

    def _in_order(self) -> list[Element]:
        inputs = [
            e for file in self.files for e in file.elements.values() if e.kind == reader.INPUT
        ]
        pending = list(self.files[0].elements.values())
        for element in pending:
            if element not in self._requirements:
                try:
                    self._requirements[element] = element.requirements()
                except RulesError as error:
                    self._refuse(element, str(error))
                pending.extend(self._requirements[element])
        while True:
            try:
                ordered = graphlib.TopologicalSorter(self._requirements).static_order()
                return list(dict.fromkeys([*inputs, *ordered]))
            except graphlib.CycleError as error:
                cycle = error.args[1][::-1]
                path = " -> ".join(f'"{element.name}"' for element in cycle)
                for element in cycle[:-1]:
                    self._refuse(element, f"its requirements form a cycle: {path}")

    def _refuse(self, element: Element, message: str) -> None:
        self.problems.append(Problem(element.file.path, _WHAT[element.kind], element.name, message))
        self._requirements[element] = []
        self._broken.add(element)

    def _add(self, element: Element, order: int) -> None:
        null = self.program.constant(None)
        step = Step(element, self.program.fresh(element.name), order, null)
        step.requires = [self.steps[each] for each in self._requirements.get(element, ())]
        self.steps[element] = step
        try:
            if element not in self._broken:
                self._compile(step)
        except RulesError as error:
            self._refuse(element, str(error))
        except RecursionError:
            self._refuse(element, f"it nests more than {MAX_NESTING} levels deep")
        if element in self._broken:
            broken = self.program.call(causes.null, causes.Cause.NOT_COMPILED)
            step.assign(self.program, Code(broken, Kind.NULL))
        elif element.kind == reader.INPUT:
            self.shared.inputs[element.file, element.variable] = step
        elif not step.is_decision and not step.fields and not any(n.statements for n in step.needs):
            # A function that reads nothing of the record is made once, not for each record.
            self.program.body += steps.body_of(self.program, [step])
            step.statements = []
        if self.shared.tracer and step.statements:
            step.statements += self.program.statements(
                "note(step, v, why)", note=self.shared.tracer.on_step, step=step, v=step.code
            )

    def _compile(self, step: Step) -> None:
        element, visible = step.element, Visible(step, self.shared)
        in_cells = element.file.dialect.conditions_in_cells
        compiler = Compiler(
            self.program, visible, optimise=self.optimise, conditions_in_cells=in_cells
        )
        if element.kind == reader.INPUT:
            self._compile_input(step, compiler)
        elif element.kind == reader.SERVICE:
            self._compile_service(step, compiler)
        else:
            self._compile_logic(step, compiler, Names(visible.names(), self._names))

    def _compile_logic(self, step: Step, compiler: Compiler, names: Names) -> None:
        element = step.element
        if boxed.logic_of(element.xml) is None:
            raise RulesError("it has no logic that can be run; give it a table or an expression")
        lowering = boxed.Lowering(element.file, names)
        logic = step.logic = lowering.inside(element.xml)
        result = compiler.value(lowering.typed(logic, element.type_ref), Scope())
        while isinstance(inner := getattr(logic, "value", None), Table | nodes.Typed):
            logic = inner
        if isinstance(logic, Table):
            step.table, step.output_values = logic, logic.declared_values(compiler)[0]
        step.pure = compiler.pure
        step.assign(self.program, result)

    def _declared_type(self, element: Element, compiler: Compiler) -> types.Type:
        if element.type_ref is None:
            return types.ANY
        found = self.shared.types.named(element.file, element.type_ref)
        if found or element.file.dialect.converts:
            return found or types.ANY
        return compiler.type(boxed.type_name(element.type_ref, self._names))

    def _compile_input(self, step: Step, compiler: Compiler) -> None:
        element, program = step.element, self.program
        field = compiler.surroundings.field(element.variable)
        if element.file.prefix:
            # An imported input may be given under its import's name, or by its own name alone.
            top, *path = element.file.prefix.split(".")[:-1]
            nested = compiler.surroundings.field(top)
            for part in (*path, element.variable):
                nested = Code(program.call(runtime.member, nested, part))
            field = Code(program.expression("b if a is None else a", a=field, b=nested))
        declared = self._declared_type(element, compiler)
        converter = element.file.dialect.converter(element.type_ref or "", declared.kind)
        if declared.is_plain and converter:
            result = convert(compiler, field, *converter)
        elif declared.is_plain and declared.kind is None:
            result = field
        else:
            result = Code(program.call(types.read, field, declared), declared.kind)
        step.assign_input(program, field, result)

    def _compile_service(self, step: Step, compiler: Compiler) -> None:
        element, program = step.element, self.program
        given = [self.steps[each] for each in element.links("inputData", "inputDecision")]
        outputs = [self.steps[each] for each in element.links("outputDecision")]
        inner = steps.closure(outputs, given)
        result = compiler.context({output.element.variable: output.code for output in outputs})
        result = compiler.coerce(
            outputs[0].code if len(outputs) == 1 else result, self._returned(element)
        )
        body: list[ast.stmt] = steps.body_of(program, inner)
        body += program.statements("if why: pass_on(why)", pass_on=steps.pass_limit_on)
        body += program.statements("return result", result=result)
        definition = python.function(
            program.fresh(element.name), (each.variable for each in given), body
        )
        parameters = {
            each.element.variable: self._declared_type(each.element, compiler) for each in given
        }
        made = program.call(runtime.function, parameters, python.name(definition.name))
        step.fields = dict.fromkeys(steps.fields_of(inner))
        step.pure = all(each.pure for each in inner)
        step.assign(program, Code(made, Kind.FUNCTION, nullable=False))
        step.statements.insert(0, definition)
        step.parameters = list(parameters)

    def _returned(self, service: Element) -> types.Type:
        name = service.type_ref or "Any"
        file, item = self.shared.types.definition(service.file, name) or (service.file, None)
        if item is not None and (function := item.find("functionItem")) is not None:
            name = function.get("outputTypeRef") or "Any"
        return self.shared.types.named(file, name) or types.ANY
