"""A source's records through a gate, as the service would judge them."""

import math
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator

from gate.dmn import reader, steps
from gate.dmn.analysis.inputs import Reader, unwrapped
from gate.dmn.conversion import Converted
from gate.feel import nodes
from gate.feel.types import Type
from gate.feel.values import Kind, kind_of
from gate.quality import Gate
from gate.quality.paths import chain_of
from gate.quality.rulebook import Rulebook
from gate.quality.state.memory import Memory
from gate.records.sources import Chunk, Source, Wanted
from gate.stream.batch import Run

_SPELLED = (Kind.NUMBER, Kind.DATE, Kind.MOMENT, Kind.BOOLEAN)


def wanted_by(*gates: Gate, takes_all: bool = False) -> Wanted:
    books = [book for gate in gates for book in gate.pack.books]
    is_flat = all(gate.pack.is_flat for gate in gates)
    return Wanted(
        fields=list(dict.fromkeys(f for gate in gates for f in gate.fields)) if is_flat else (),
        kinds={
            path: kind for book in books for path, kind in declared_kinds(book) if kind in _SPELLED
        },
        takes_all=takes_all or not is_flat,
        arrays_are_records=any(gate.pack.takes_arrays for gate in gates),
    )


def declared_kinds(book: Rulebook) -> Iterator[tuple[str, Kind | None]]:
    """By dotted path. A field may be declared more than once."""
    if book.time and book.time.logic and (chain := chain_of(book.time.logic)):
        yield ".".join(chain), Kind.MOMENT
    for step in steps.closure(book.steps):
        typed = Reader(book.graph, step)
        if step.element.kind == reader.INPUT:
            yield from _parts(step.element.variable, typed.own_type(), 0)
        for column in step.table.inputs if step.table else ():
            chain = chain_of(unwrapped(column.expression))
            if chain and isinstance(column.expression, Converted):
                yield ".".join(chain), typed.type_named(column.expression.type).kind


def _parts(path: str, declared: Type, depth: int) -> Iterator[tuple[str, Kind | None]]:
    yield path, declared.kind
    for name, entry in (declared.entries or {}).items() if depth < 4 else ():
        yield from _parts(f"{path}.{name}", entry, depth + 1)


def untyped_numbers(gate: Gate) -> list[str]:
    """The fields that the rules compare with a number, and never declare to be one."""
    found = set()
    for book in gate.pack.books:
        typed = {path for path, kind in declared_kinds(book) if kind}
        for step in book.steps:
            pairs: list[Iterable[nodes.Node]] = [
                (part.left, part.right)
                for part in (step.logic.walk() if step.logic else ())
                if isinstance(part, nodes.Comparison)
            ]
            for at, column in enumerate(step.table.inputs if step.table else ()):
                cells = (row.cells[at] for row in step.table.rows[:50]) if step.table else ()
                pairs.append(
                    [
                        column.expression,
                        *(p for c in cells for p in c.walk() if isinstance(p, nodes.Literal)),
                    ]
                )
            for pair in map(list, pairs):
                if any(
                    isinstance(each, nodes.Literal) and kind_of(each.value) is Kind.NUMBER
                    for each in pair
                ):
                    found |= {each.name for each in pair if isinstance(each, nodes.Name)} & set(
                        step.fields
                    ) - typed
    return sorted(found)


class SourceJudge:
    """Each partition has its own history. A file is one partition."""

    def __init__(
        self, gate: Gate, source: Source, now: int | None, clock: int | None = None
    ) -> None:
        """`now` overrules the records' own times, and `clock` stands for those that have none."""
        self._clock = clock
        self._gate, self._source, self._now = gate, source, now
        self._memories: dict[int, Memory | None] = defaultdict(gate.new_memory)

    def judge(self, chunk: Chunk) -> Run:
        count = len(chunk.values)
        now = (self._clock or int(time.time() * 1000)) if self._now is None else self._now
        run = Run(
            self._source.name,
            chunk.partition,
            list(chunk.places),
            chunk.keys or [None] * count,
            chunk.values,
            chunk.times if chunk.times and self._now is None else [now] * count,
            chunk.headers or [None] * count,
            set(),
        )
        memory = self._memories[chunk.partition]
        run.judge(self._gate, memory, math.inf)
        if memory is not None:
            memory.commit()
        return run
