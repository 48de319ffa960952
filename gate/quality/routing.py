"""From the usability decision's result to a route."""

from collections.abc import Hashable

from gate.dmn.steps import Step
from gate.errors import RulesError
from gate.feel.comparison import identity
from gate.feel.values import Kind, Value, to_literal
from gate.quality.scales import is_plain, listed
from gate.quality.settings import ROUTES, Route, Routes


class Routing:
    def __init__(self, routes: Routes, usability: Step) -> None:
        self.results: list[Value] = []
        self._routes: dict[Hashable, Route] = {}
        for route in ROUTES:
            for result in getattr(routes, route) or ():
                if not is_plain(result):
                    raise RulesError(f"[routes] {route}: list texts, numbers or booleans")
                if self._routes.setdefault(identity(result), route) != route:
                    raise RulesError(f"[routes]: {to_literal(result)} has two routes; remove one")
                self.results.append(result)
        for route in ROUTES:
            if getattr(routes, route) is None and route not in self._routes:
                self._routes[route] = route
                self.results.append(route)
        self._check(usability)

    def route(self, result: Value) -> Route | None:
        return self._routes.get(identity(result))

    def _check(self, usability: Step) -> None:
        table = usability.table
        if usability.result.kind in (Kind.LIST, Kind.CONTEXT) or (table and len(table.outputs) > 1):
            raise RulesError(
                f'the top decision "{usability.name}" gives several values, and a route needs one. '
                'Add a decision above it that gives "use", "cleanse" or "discard"'
            )
        if table and not table.policy.picks_one:
            return  # Its rows are added up or counted, so they are not its results.
        unnamed = [result for result in usability.literals if self.route(result) is None]
        if unnamed:
            named = {
                route: [r for r in usability.literals if self.route(r) == route] for route in ROUTES
            }
            named["discard"] += unnamed
            lines = "\n".join(f"{route} = [{listed(results)}]" for route, results in named.items())
            raise RulesError(
                f'no route takes {listed(unnamed)}, from the top decision "{usability.name}". '
                f"Add these lines, and move each result to its route:\n\n[routes]\n{lines}"
            )
