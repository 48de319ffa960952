"""A pack's own scores: FEEL formulas over the counts of a run or a period."""

from collections.abc import Mapping

from gate import feel
from gate.dmn.table import located
from gate.errors import RulesError, hint
from gate.feel import nodes
from gate.feel.parser import parse_expression
from gate.feel.values import Value, to_text
from gate.quality.totals import Totals


def score(formula: str, totals: Totals) -> Value:
    """Raises RulesError if it does not compile. What never occurred counts 0."""
    use, cleanse, discard = totals.routes.values()
    by_id = totals.defects_by_id()
    counts = {"records": totals.records, "readings": totals.readings}
    counts |= {"used": use, "cleansed": cleanse, "discarded": discard}

    def defects(identifier: str) -> int:
        return by_id.get(identifier, 0)

    def results(decision: str, result: Value) -> int:
        return totals.results[decision][to_text(result)] if decision in totals.results else 0

    return feel.evaluate(formula, counts, functions={"defects": defects, "results": results})


def check_scores(formulas: Mapping[str, str], ids: list[str], decisions: list[str]) -> None:
    for name, formula in formulas.items():
        with located(f'[scores] "{name}"'):
            score(formula, Totals())
            for part in parse_expression(formula).walk():
                match part:
                    case nodes.Call(
                        nodes.Name("defects" | "results" as counted), (nodes.Literal(text), *_)
                    ):
                        known = ids if counted == "defects" else decisions
                        if text not in known:
                            raise RulesError(
                                f'the pack has no {counted[:-1]} "{text}"{hint(str(text), known)}'
                            )
