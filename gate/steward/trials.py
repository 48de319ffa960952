"""Running a pack's examples, and finding the rows that none of them reaches."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from gate.dmn.graph import Graph
from gate.dmn.steps import Step
from gate.dmn.table import Table
from gate.dmn.tracing import Tracer
from gate.errors import UsageError, hint
from gate.feel.comparison import equal
from gate.feel.functions import custom
from gate.feel.values import from_python, to_literal
from gate.quality import Gate, Verdict
from gate.quality.examples import EXAMPLES_FILE, Example, examples_beside, read_examples

TableName = tuple[str, str, int]
"""A file, a decision or knowledge model, and which of its tables."""


@dataclass
class Trial:
    examples: int = 0
    failures: list[str] = field(default_factory=list)
    reached: dict[TableName, set[int]] = field(default_factory=dict)
    sizes: dict[TableName, int] = field(default_factory=dict)

    def unreached(self) -> Iterator[tuple[str, list[int]]]:
        """Each decision with such rows, counted from 1."""
        for name, size in self.sizes.items():
            if rows := [row + 1 for row in range(size) if row not in self.reached.get(name, ())]:
                yield name[1], rows


def own_tables(graph: Graph) -> Iterator[tuple[TableName, Step, Table]]:
    """All but those of imported knowledge models, which are a library's to prove."""
    for step in graph.steps.values():
        if step.logic and (step.is_decision or not step.element.file.prefix):
            tables = (
                [step.table]
                if step.table
                else [p for p in step.logic.walk() if isinstance(p, Table)]
            )
            for number, table in enumerate(tables):
                yield (step.element.file.path.name, step.name, number), step, table


def run_examples(path: Path, functions: custom.CustomFunctions | None = None) -> Trial:
    gate = Gate.load(path, functions=functions, tracer=Tracer())
    file = examples_beside(gate.pack.files[0])
    if file is None:
        raise UsageError(f"{path} has no {EXAMPLES_FILE}; gate init writes one to start from")
    tables = {id(t): (name, t) for book in gate.pack.books for name, _, t in own_tables(book.graph)}
    trial = Trial(sizes={name: len(table.rows) for name, table in tables.values()})
    inspect = gate.inspector(gate.new_memory())
    for number, example in enumerate(read_examples(file), 1):
        verdict, subject = inspect(example.record, example.key, example.headers, example.time)
        trial.examples += 1
        about = f'example {number}, "{example.about}"' if example.about else f"example {number}"
        trial.failures += (f"{about}: {each}" for each in _differences(example, verdict))
        subjects = (subject.readings or {0: subject}).values()
        judged = [*(verdict.readings or {0: verdict}).values(), *(s.uncorrected for s in subjects)]
        for trace in (each.results.trace for each in judged if each):
            for table, row in (
                (r for note in trace.notes.values() for r in note.rows) if trace else ()
            ):
                if id(table) in tables:
                    trial.reached.setdefault(tables[id(table)][0], set()).add(row)
    return trial


def _differences(example: Example, verdict: Verdict) -> Iterator[str]:
    ids = sorted({defect.id for defect in verdict.defects})
    if verdict.route != example.route:
        cause = f", for {', '.join(ids)}" if ids else ""
        yield f"it goes to {verdict.route}{cause}, and should go to {example.route}"
    if example.defects is not None and ids != sorted(set(example.defects)):
        yield f"its defects are [{', '.join(ids)}], and should be [{', '.join(example.defects)}]"
    for name, wanted in example.results.items():
        if name not in verdict.results:
            yield f'it has no result for "{name}"{hint(name, verdict.results)}'
        elif equal(verdict.results[name], expected := from_python(wanted)) is not True:
            yield (
                f'"{name}" gives {to_literal(verdict.results[name])}, and should give '
                f"{to_literal(expected)}"
            )
