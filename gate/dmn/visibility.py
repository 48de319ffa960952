"""The names that one element's expressions can see."""

from collections.abc import Collection, Iterator, Mapping
from xml.etree.ElementTree import Element as Xml

from gate.dmn import boxed, reader, steps
from gate.dmn.item_types import ItemTypes
from gate.dmn.reader import Definitions, Element
from gate.dmn.steps import NOW, Step
from gate.dmn.tracing import Tracer
from gate.errors import RulesError
from gate.feel import runtime
from gate.feel.compiler import Compiler
from gate.feel.functions.registry import Builtin
from gate.feel.nodes import Node
from gate.feel.program import Code, Program, name
from gate.feel.scope import Form, Scope
from gate.feel.types import Type
from gate.feel.values import Kind

_NAMED_PARTS = frozenset(
    {
        "itemDefinition",
        "itemComponent",
        "formalParameter",
        "output",
        "column",
        "import",
        "inputData",
    }
)


class Shared:
    """What all the elements of a model are compiled against."""

    def __init__(
        self, functions: Mapping[str, Builtin], forms: Mapping[str, Form], supplied: Collection[str]
    ) -> None:
        self.forms, self.supplied = forms, supplied
        self.tracer: Tracer | None = None
        self.program = Program()
        self.types = ItemTypes()
        self.functions = functions
        self.inputs: dict[tuple[Definitions, str], Step] = {}
        self._fields: dict[str, str] = {}

    def field_variable(self, field: str) -> str:
        if field not in self._fields:
            self._fields[field] = self.program.fresh(field)
        return self._fields[field]


class Visible:
    """Resolves names for one step, and notes on it what was read."""

    def __init__(self, step: Step, shared: Shared) -> None:
        self._step, self._shared, self._file = step, shared, step.element.file
        self.tracer = shared.tracer
        self._names: dict[str, tuple[Step, str | None]] = {}
        if self._file.dialect.results_by_output_name:
            below = steps.below(step)
            self._names = {label: (each, None) for each in below for label in _labels(each.element)}
            self._names |= {
                column: (each, part) for each in below for column, part in _outputs(each)
            }
        for required in step.requires:
            if not self._file.dialect.results_by_output_name or not required.is_decision:
                self._names[self._prefix(required) + required.element.variable] = required, None
        if step.element.kind == reader.KNOWLEDGE:
            self._names[step.element.variable] = step, None

    def names(self) -> list[str]:
        return [*self._names, *(step.element.variable for step, _ in self._names.values())]

    def declared(self, identifier: str) -> Code | None:
        step, column = self._names.get(identifier) or (self._input(identifier), None)
        if step is None:
            return self.field(identifier) if identifier in self._shared.supplied else None
        if step is self._step:
            return Code(name(step.variable), Kind.FUNCTION)
        self._step.needs[step] = None
        if column is None:
            return step.code
        return Code(self._shared.program.call(runtime.member, step.code, column))

    def is_from_record(self, identifier: str) -> bool:
        step, _ = self._names.get(identifier, (None, None))
        return step is None or step.element.kind == reader.INPUT

    def field(self, identifier: str) -> Code:
        if identifier in self._file.missing_imports:
            raise self._file.missing(identifier)
        self._step.fields[identifier] = None
        return Code(name(self._shared.field_variable(identifier)))

    def refuse_if_hidden(self, identifier: str) -> None:
        """Read as a field instead, the record itself could supply another decision's result."""
        if self._file.dialect.results_by_output_name or identifier == self._step.element.name:
            return
        if identifier in self._file.variables:
            raise RulesError(
                f'it reads "{identifier}" without requiring it; draw that arrow in the diagram, '
                "or declare an input of that name"
            )

    def now(self) -> Code:
        return Code(self.field(NOW).tree, Kind.MOMENT, nullable=False)

    def type_named(self, identifier: str) -> Type | None:
        return self._shared.types.named(self._file, identifier)

    def function_named(self, identifier: str) -> Builtin | None:
        return self._shared.functions.get(identifier)

    def form_named(self, identifier: str) -> Form | None:
        return self._shared.forms.get(identifier)

    def beside(self, expression: Node, parent: Compiler) -> Step:
        """A step of its own for an expression that sees what this step sees."""
        program = self._shared.program
        element = Element(self._file, Xml("expression"), self._step.element.name)
        step = Step(
            element, program.fresh(element.name), self._step.order - 0.5, program.constant(None)
        )
        step.requires, step.logic = self._step.requires, expression
        compiler = Compiler(program, Visible(step, self._shared), optimise=parent.optimise)
        result = compiler.value(expression, Scope())
        step.pure = compiler.pure
        step.assign(program, result)
        return step

    def _input(self, identifier: str) -> Step | None:
        """An input keeps its declared type even where the diagram lacks the arrow."""
        return self._shared.inputs.get((self._file, identifier))

    def _prefix(self, required: Step) -> str:
        imports = self._file.imports.items()
        prefix = next((prefix for prefix, file in imports if file is required.element.file), "")
        return f"{prefix}." if prefix else ""


def inner_names(file: Definitions) -> Iterator[str]:
    """The names of types, entries, columns and parameters, which expressions may spell."""
    for part in file.xml.iter():
        # A parameter called `Person.Age` must not hide that path from everyone else.
        if part.tag in _NAMED_PARTS and (
            part.tag != "formalParameter" or "." not in part.get("name", "")
        ):
            yield part.get("name", "")
        elif part.tag == "contextEntry":
            yield from (variable.get("name", "") for variable in part.iterfind("variable"))
        yield part.get("iteratorVariable", "")


def _labels(element: Element) -> tuple[str, ...]:
    return element.name, element.xml.get("id", ""), element.variable


def _outputs(step: Step) -> list[tuple[str, str | None]]:
    """Each output column's name, and the entry of the result that holds it, if it has several."""
    logic = boxed.logic_of(step.element.xml)
    columns = [] if logic is None else [each.get("name", "") for each in logic.iterfind("output")]
    return [(column, column if len(columns) > 1 else None) for column in columns]
