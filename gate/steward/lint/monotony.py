"""A better input must never give a worse result."""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping

from gate.dmn import steps
from gate.dmn.analysis.boxes import TooIntricate
from gate.dmn.analysis.grid import Grid
from gate.dmn.analysis.inputs import Outcomes
from gate.dmn.graph import Graph
from gate.dmn.steps import Step
from gate.feel.values import Value, to_literal
from gate.steward.lint.findings import Code, Finding
from gate.steward.lint.rows import example_of, label_of, spelled

Rank = Callable[[Value], int | None]

_MAX_COMBINATIONS = 50_000


def check_monotony(
    graph: Graph,
    step: Step,
    grid: Grid | None,
    ranks: Mapping[Step, Rank],
    outcomes_of: Callable[[Step], Outcomes | None],
) -> Iterator[Finding]:
    below = steps.closure([step], set(ranks) - {step})
    ranked = list(dict.fromkeys(need for each in below for need in each.needs if need in ranks))
    direct = (
        [axis.domain.source for axis in grid.axes] if grid and grid.table.policy.picks_one else []
    )
    try:
        if grid and set(ranked) <= set(direct) and None not in grid.results:
            yield from _in_table(step, grid, ranks)
        elif ranked and all(each.pure and not each.fields for each in below):
            yield from _by_trying(graph, step, ranked, ranks, outcomes_of)
        elif ranked:
            yield from _in_table(step, grid, ranks) if grid and direct else ()
            message = "It computes with the record too, so a better input may give a worse result."
            yield Finding(Code.NOT_ANALYSED, step.name, message)
    except TooIntricate:
        message = (
            "Its inputs combine in too many ways to see if a better one can give a worse result."
        )
        yield Finding(Code.NOT_ANALYSED, step.name, message)


def _message(label: str, values: list[Value], results: list[Value], rest: dict[str, Value]) -> str:
    better, worse, bad, good = map(to_literal, (*values, *results))
    return (
        f"When {label} is {better} the result is {bad}, but the worse {worse} gives the "
        f"better {good}" + (f", where {spelled(rest)}." if rest else ".")
    )


def _in_table(step: Step, grid: Grid, ranks: Mapping[Step, Rank]) -> Iterator[Finding]:
    results = [
        each[0] if each and len(each) == 1 else None for each in (*grid.results, grid.default)
    ]
    result_ranks = [None if each is None else ranks[step](each) for each in results]
    for at, axis in enumerate(grid.axes):
        rank = ranks.get(axis.domain.source) if axis.domain.source else None
        if rank is None:
            continue
        value_ranks = [None if each is None else rank(each) for each in axis.origins]
        if found := next(grid.inversions(at, value_ranks, result_ranks), None):
            label, example = label_of(grid, axis.columns[0]), example_of(grid, found.box)
            values = [axis.values[found.better], axis.values[found.worse]]
            rows = found.row_for_better, found.row_for_worse
            rest = {name: value for name, value in example.items() if name != label}
            message = _message(label, values, [results[row] for row in rows], rest)
            yield Finding(
                Code.NOT_MONOTONE, step.name, message, min(rows) + 1, rest | {label: values[0]}
            )


def _by_trying(
    graph: Graph,
    step: Step,
    inputs: list[Step],
    ranks: Mapping[Step, Rank],
    outcomes_of: Callable[[Step], Outcomes | None],
) -> Iterator[Finding]:
    """For a weighted score and its like, whose code is run on every combination."""
    known = [outcomes_of(each) for each in inputs]
    domains = [
        [value for value in found.values if ranks[each](value) is not None]
        for each, found in zip(inputs, known, strict=True)
        if found
    ]
    if None in known or math.prod(map(len, domains)) > _MAX_COMBINATIONS:
        raise TooIntricate
    evaluate = graph.function_of(inputs, [step])
    places = itertools.product(*(range(len(each)) for each in domains))
    results = {place: evaluate(*map(list.__getitem__, domains, place))[0][0] for place in places}
    graded = {
        place: rank
        for place, result in results.items()
        if (rank := ranks[step](result)) is not None
    }
    for at, (source, domain) in enumerate(zip(inputs, domains, strict=True)):
        order = [ranks[source](value) or 0 for value in domain]
        pairs = (
            (place, other)
            for place, rank in graded.items()
            for worse in range(len(domain))
            if order[worse] > order[place[at]]
            and graded.get(other := (*place[:at], worse, *place[at + 1 :]), rank) < rank
        )
        if pair := next(pairs, None):
            rest = {each.name: domains[n][pair[0][n]] for n, each in enumerate(inputs) if n != at}
            values = [domain[place[at]] for place in pair]
            message = _message(source.name, values, [results[place] for place in pair], rest)
            yield Finding(
                Code.NOT_MONOTONE, step.name, message, None, rest | {source.name: values[0]}
            )
