"""Where a hierarchy's decisions are drawn: the fields' side left, and the route right."""

import statistics
from collections.abc import Sequence
from typing import Any

from gate.dmn.writer import levels_of

Data = dict[str, Any]

WIDTH, HEIGHT, _COLUMN, _ROW = 190, 44, 236, 52


def lay_out(decisions: Sequence[Data]) -> Data:
    by_name = {each["name"]: each for each in decisions}
    rules = {name for name, each in by_name.items() if each["tier"] == "value rule"}
    levels = levels_of((name, each["requires"]) for name, each in by_name.items())
    # Value rules share a column, however many helpers lie below some of them.
    last = max((at for at, names in enumerate(levels) if rules.intersection(names)), default=0)
    helpers = [[name for name in names if name not in rules] for names in levels]
    readers = {
        name: [r for r, each in by_name.items() if name in each["requires"]] for name in by_name
    }
    if all(
        by_name[name]["tier"] == "helper" for names in helpers[: last + 1] for name in names
    ) and not (levels and helpers[last]):
        levels = [*helpers[:last], [name for name in by_name if name in rules], *levels[last + 1 :]]
    levels = [names for names in levels if names]
    height = _ROW * max(map(len, levels), default=1)
    places: dict[str, tuple[int, int]] = {}
    for column, names in reversed(list(enumerate(levels))):
        near = {
            name: statistics.fmean([places[r][1] for r in readers[name] if r in places] or [0])
            for name in names
        }
        for row, name in enumerate(sorted(names, key=near.__getitem__)):
            places[name] = (
                column * _COLUMN + 1,
                height * (2 * row + 1) // (2 * len(names)) - HEIGHT // 2,
            )
    edges = [
        (places[below][0] + WIDTH, places[below][1] + HEIGHT // 2, x, y + HEIGHT // 2)
        for name, (x, y) in places.items()
        for below in by_name[name]["requires"]
        if below in places
    ]
    nodes = [by_name[name] | {"x": x, "y": y} for name, (x, y) in places.items()]
    return {
        "width": _COLUMN * (len(levels) - 1) + WIDTH + 2,
        "height": height,
        "nodes": nodes,
        "edges": edges,
    }
