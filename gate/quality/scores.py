"""A pack's own scores: FEEL formulas over the counts of a run or a period."""

from collections.abc import Collection, Mapping

from gate import feel
from gate.dmn.table import located
from gate.errors import RulesError, hint
from gate.feel import nodes
from gate.feel.functions import BUILTINS
from gate.feel.parser import parse_expression
from gate.feel.values import Value, to_text
from gate.quality.totals import Totals
from gate.quality.verdict import OFF_SCALE

_NAMES = "records", "readings", "used", "cleansed", "discarded", "defects", "results"
_BINDS_NAMES = nodes.Context, nodes.Iteration, nodes.FunctionDefinition, nodes.Filter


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


def check_scores(
    formulas: Mapping[str, str], ids: Collection[str], results: Mapping[str, Collection[str]]
) -> None:
    """`results` has each decision's scale, which may be empty."""
    for name, formula in formulas.items():
        with located(f'[scores] "{name}"'):
            score(formula, Totals())
            parts = list(parse_expression(formula).walk())
            has_own_names = any(isinstance(part, _BINDS_NAMES) for part in parts)
            for part in parts:
                match part:
                    case nodes.Call(nodes.Name("defects"), (nodes.Literal(text),)):
                        _require("defect", text, ids)
                    case nodes.Call(nodes.Name("results"), (nodes.Literal(text), result)):
                        _require("decision", text, results)
                        if isinstance(result, nodes.Literal) and (scale := results[str(text)]):
                            _require(f"{text} result", result.value, [*scale, "null", OFF_SCALE])
                    case nodes.Name(text) if not has_own_names and text not in BUILTINS:
                        _require("count", text, _NAMES)


def _require(what: str, value: Value, known: Collection[str]) -> None:
    if (text := to_text(value)) not in known:
        raise RulesError(f'the pack has no {what} "{text}"{hint(text, known)}')
