"""What is wrong with the names that a decision reads, and the functions that it calls."""

import dataclasses
import difflib
from collections.abc import Iterator

from gate.dmn import reader
from gate.dmn.analysis.inputs import Reader, unwrapped
from gate.dmn.steps import Step
from gate.errors import hint
from gate.feel import nodes
from gate.feel.functions import BUILTINS
from gate.feel.nodes import Node
from gate.quality.plan import CONTEXT_FIELDS
from gate.steward.lint.findings import Code, Finding


def check_names(step: Step, typed: Reader) -> Iterator[Finding]:
    file = step.element.file
    declared = [each.variable for each in file.elements.values()]
    has_inputs = any(each.kind == reader.INPUT for each in file.elements.values())
    spelled = {part.name for part in _outside_filters(step.logic) if isinstance(part, nodes.Name)}
    results = {
        part.name
        for row in (step.table.rows if step.table else ())
        for part in map(unwrapped, row.results)
        if isinstance(part, nodes.Name)
    }
    called = {
        getattr(part.function, "name", "")
        for part in _outside_filters(step.logic)
        if isinstance(part, nodes.Call)
    }
    is_textual = any(type(each) is str for each in (*step.literals, *step.output_values))
    for name in step.fields:
        if name in CONTEXT_FIELDS or name in BUILTINS or name not in spelled:
            continue
        if name in file.variables and name != step.element.variable:
            message = (
                f'It reads "{name}" from the record, and not from the decision. Draw that arrow.'
            )
            yield Finding(Code.MISSING_REQUIREMENT, step.name, message)
        elif name in declared:
            continue
        elif name in results and is_textual:
            message = f'The result {name} reads a field. If it is meant as text, write "{name}".'
            yield Finding(Code.UNDECLARED_NAME, step.name, message)
        # A model that declares no inputs reads all of its fields this way.
        elif has_inputs or difflib.get_close_matches(name, _required(step), cutoff=0.8):
            advice = hint(name, declared).rstrip(".")
            advice += " " if advice.endswith("?") else ". "
            message = f'No input or decision is called "{name}"{advice}Text goes in quotes.'
            yield Finding(Code.UNDECLARED_NAME, step.name, message)
    if not file.dialect.results_by_output_name:
        for need in step.needs:
            if (
                need.element.kind == reader.INPUT
                and need not in step.requires
                and need.name not in called
            ):
                message = f'It reads the input "{need.name}" without requiring it. Draw that arrow.'
                yield Finding(Code.MISSING_REQUIREMENT, step.name, message)
    for part in _outside_filters(step.logic):
        if finding := _wrong_component(step, part, typed) or _wrong_call(step, part):
            yield finding


def _required(step: Step) -> list[str]:
    return [each.element.variable for each in step.requires if each not in step.needs]


def _outside_filters(logic: Node | None) -> Iterator[Node]:
    """Within a filter, any name may be an entry of the item."""
    pending: list[object] = [logic]
    while pending:
        part = pending.pop()
        if isinstance(part, nodes.Filter):
            pending.append(part.source)
        elif isinstance(part, Node):
            yield part
            pending.extend(getattr(part, field.name) for field in dataclasses.fields(part))
        elif isinstance(part, tuple):
            pending.extend(part)


def _wrong_component(step: Step, part: Node, typed: Reader) -> Finding | None:
    holder = typed.input_type(part.source) if isinstance(part, nodes.Path) else None
    if (
        isinstance(part, nodes.Path)
        and holder
        and holder.entries
        and part.name not in holder.entries
    ):
        message = f'The type has no component "{part.name}"{hint(part.name, holder.entries)}'
        return Finding(Code.UNDECLARED_NAME, step.name, message)
    return None


def _wrong_call(step: Step, part: Node) -> Finding | None:
    if not isinstance(part, nodes.Call) or not isinstance(part.function, nodes.Name | nodes.Path):
        return None
    name, count = part.function.name, len(part.positional)
    called = (need for need in step.needs if need.element.variable == name and need.result.body)
    if (model := next(called, None)) and model.result.body:
        parameters = list(model.result.body.parameters)
        fits = set(dict(part.named)) <= set(parameters) if part.named else count == len(parameters)
        takes = f"({', '.join(parameters)})"
    elif (
        isinstance(part.function, nodes.Name)
        and not part.named
        and name in BUILTINS
        and name not in step.element.file.variables
    ):
        signatures = BUILTINS[name].signatures
        fits = any(each.takes(count) for each in signatures)
        takes = " or ".join(
            f"({', '.join(p.name for p in each.parameters)})" for each in signatures
        )
    else:
        return None
    message = f'The call of "{name}" always gives null, since the function takes {takes}.'
    return None if fits else Finding(Code.BAD_CALL, step.name, message)
