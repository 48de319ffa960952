"""A DMN model, ready to evaluate."""

import ast
import os
import threading
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from pathlib import Path

from gate.dmn import reader, steps
from gate.dmn.dialect import DialectName
from gate.dmn.graph import Graph, Problem
from gate.dmn.steps import NOW, Step, Why
from gate.errors import UsageError, hint
from gate.feel import runtime
from gate.feel.causes import Cause
from gate.feel.functions import custom
from gate.feel.limits import LIMIT_ERRORS, reset_clock
from gate.feel.program import Code, Program, name
from gate.feel.values import Kind, Value, copied, from_python

Inputs = Mapping[str, object]
Evaluator = Callable[[Inputs], tuple[list[Value], Why]]


class Model:
    """Safe to share between threads."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._decisions = graph.decisions
        self._names = [step.name for step in self._decisions]
        self._by_name = {
            s.name: s for s in graph.steps.values() if s.element.kind == reader.SERVICE
        }
        self._by_name |= {step.name: step for step in self._decisions}
        self._everything = self._evaluator(self._decisions)
        self._compiling = threading.Lock()
        self._single: dict[Step, Evaluator] = {}

    @property
    def decisions(self) -> list[str]:
        return list(self._names)

    @property
    def problems(self) -> list[Problem]:
        """What does not compile, and so gives null."""
        return self._graph.problems

    @property
    def code(self) -> str:
        """The generated Python, to read."""
        return self._graph.program.text()

    def evaluate(self, inputs: Inputs) -> dict[str, Value]:
        """Every decision's result, by name."""
        return dict(zip(self._names, self._everything(inputs)[0], strict=True))

    def causes(self, inputs: Inputs) -> dict[str, Cause]:
        """Why each decision that gives null does so."""
        return {
            s.name: cause
            for s, cause in (self._everything(inputs)[1] or {}).items()
            if s.is_decision
        }

    def decide(self, name: str, inputs: Inputs) -> Value:
        """The result of one decision or decision service, evaluating only what it requires."""
        step = self._by_name.get(name)
        if step is None:
            raise UsageError(f'the model has no decision named "{name}"{hint(name, self._by_name)}')
        if step not in self._single:
            with self._compiling:
                self._single[step] = self._evaluator([step])
        result = self._single[step](inputs)[0][0]
        if step.is_decision:
            return result
        reset_clock()
        arguments = tuple(from_python(inputs.get(each)) for each in step.parameters)
        try:
            return copied(runtime.invoke(result, arguments, {}))
        except LIMIT_ERRORS:
            return None

    def _evaluator(self, targets: list[Step]) -> Evaluator:
        graph, program = self._graph, self._graph.program
        needed = steps.closure(targets)
        body = steps.new_record(program)
        for field in steps.fields_of(needed):
            variable = Code(name(graph.shared.field_variable(field)))
            if field == NOW:
                body += program.statements("v = now(utc)", v=variable, now=datetime.now, utc=UTC)
            else:
                body += program.statements(
                    "v = adopt(inputs.get(key))", v=variable, adopt=from_python, key=field
                )
        body += steps.body_of(program, needed)
        results = [exported(program, step) for step in targets]
        body += program.statements("return [results], why", results=results)
        identifier = program.define("evaluate", ["inputs"], body)
        evaluator: Evaluator = graph.run()[identifier]
        return evaluator


def exported(program: Program, step: Step) -> ast.expr:
    """A list or a context is copied on its way out, since it may be a constant of the model."""
    if step.result.kind in (None, Kind.LIST, Kind.CONTEXT):
        return program.call(copied, step.code)
    return step.code.tree


def load_model(
    path: str | os.PathLike[str],
    *,
    functions: custom.CustomFunctions | None = None,
    dialect: DialectName | None = None,
    optimise: bool = True,
) -> Model:
    """Compile a DMN file. Raises RulesError if it is not one."""
    return Model(Graph(reader.read(Path(path), dialect), custom.adapt(functions), optimise))
