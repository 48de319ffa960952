"""A compiled element of a model, and functions put together from several."""

from __future__ import annotations

import ast
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from gate.dmn.conversion import Converted
from gate.dmn.reader import DECISION, KNOWLEDGE, Element
from gate.dmn.table import Table
from gate.feel import program as python
from gate.feel.causes import Cause, trail
from gate.feel.limits import LIMIT_ERRORS, RUNNING, LimitError, reset_clock
from gate.feel.nodes import Literal, Node
from gate.feel.program import Code, Program
from gate.feel.values import Value

NOW = "now()"
"""The clock is passed in as a field is, so a step that reads it visibly depends on it."""

Why = dict["Step", Cause] | None
"""The local `why` of generated code: the steps that gave null, if any did."""

Evaluation = tuple[list[Value], Why]


@dataclass(eq=False)
class Step:
    """Statements that assign an element's value to a variable of its own.

    Variables have the same names in every function, so a step is compiled once however many
    functions it is a part of.
    """

    element: Element
    variable: str
    order: float
    result: Code
    statements: list[ast.stmt] = field(default_factory=list)
    requires: list[Step] = field(default_factory=list)
    """What the diagram says."""
    needs: dict[Step, None] = field(default_factory=dict)
    """What the code reads, in order."""
    fields: dict[str, None] = field(default_factory=dict)
    pure: bool = True
    logic: Node | None = None
    table: Table | None = None
    output_values: list[Value] = field(default_factory=list)
    parameters: list[str] = field(default_factory=list)
    """Of a decision service."""

    @property
    def name(self) -> str:
        return self.element.file.prefix + self.element.name

    @property
    def is_decision(self) -> bool:
        return self.element.kind == DECISION

    @property
    def code(self) -> Code:
        """How later steps read it. Any step may reach a limit, and is then null."""
        outcomes = self.result.outcomes and (*self.result.outcomes, None)
        # Making a function cannot fail, so a step that is just one is never null.
        body = self.result.body if self.element.kind == KNOWLEDGE else None
        tree = python.name(self.variable)
        return Code(
            tree, self.result.kind, outcomes=outcomes, entries=self.result.entries, body=body
        )

    @property
    def literals(self) -> list[Value]:
        """The results that are written out in its logic, even if others are computed."""
        if self.result.outcomes or self.table is None:
            return [each for each in self.result.outcomes or () if each is not None]
        results = (row.results[0] for row in self.table.rows)
        plain = (each.value if isinstance(each, Converted) else each for each in results)
        return [
            each.value for each in plain if isinstance(each, Literal) and each.value is not None
        ]

    def assign(self, program: Program, result: Code) -> None:
        self.result = result
        parts = {"v": python.name(self.variable), "step": self, "result": result}
        if result.nullable:
            template = "trail.cause = None\nv = result\nif v is None: why = explain(why, step)"
            if isinstance(result.tree, ast.Name):  # It leaves no cause, so the reset can wait.
                template = "v = result\nif v is None: trail.cause = None; why = explain(why, step)"
            body = program.statements(template, trail=trail, explain=_explain, **parts)
        else:
            body = program.statements("v = result", **parts)
        self.statements = program.statements(
            "try: body\nexcept errors: v = None; why = stop(why, step)",
            body=body,
            errors=LIMIT_ERRORS,
            stop=_stop_at_limit,
            **parts,
        )

    def assign_input(self, program: Program, field: Code, result: Code) -> None:
        """A missing field is common and needs no explaining, so it costs nothing."""
        self.assign(program, Code(result.tree, result.kind, nullable=False))
        if result is not field:
            self.statements += program.statements(
                "if v is None and field is not None: why = explain(why, step)",
                v=python.name(self.variable),
                field=field,
                explain=_explain,
                step=self,
            )


def closure(targets: Iterable[Step], given: Collection[Step] = ()) -> list[Step]:
    """The steps that compute the targets from the record and the given steps, in order."""
    found: set[Step] = set()
    pending = list(targets)
    while pending:
        step = pending.pop()
        if step not in found and step not in given:
            found.add(step)
            pending.extend(step.needs)
    return sorted(found, key=lambda step: step.order)


def below(step: Step) -> list[Step]:
    """The decisions under a step in the diagram, however far, in order."""
    found: set[Step] = set()
    pending = list(step.requires)
    while pending:
        if (each := pending.pop()) not in found:
            found.add(each)
            pending.extend(each.requires if each.is_decision else ())
    return sorted((each for each in found if each.is_decision), key=lambda each: each.order)


def fields_of(steps: Iterable[Step]) -> list[str]:
    return list(dict.fromkeys(name for step in steps for name in step.fields))


def body_of(program: Program, steps: Iterable[Step]) -> list[ast.stmt]:
    return program.statements(
        "why = None\nsteps", steps=[s for step in steps for s in step.statements]
    )


def new_record(program: Program) -> list[ast.stmt]:
    return program.statements("if running: reset()", running=RUNNING, reset=reset_clock)


def pass_limit_on(why: dict[Step, Cause]) -> None:
    """A limit in one step also ends whatever asked for these steps."""
    if Cause.LIMIT in why.values():
        raise LimitError


def _explain(why: Why, step: Step) -> Why:
    why = why or {}
    own = trail.cause if trail.cause is not Cause.MISSING else None
    inherited = next((why[need] for need in step.needs if need in why), Cause.MISSING)
    why.setdefault(step, own or inherited)
    return why


def _stop_at_limit(why: Why, step: Step) -> Why:
    return (why or {}) | {step: Cause.LIMIT}
