"""Every way in which a file saved for Camunda means something else than the standard says."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal
from xml.etree.ElementTree import Element

from gate.feel import numbers, types
from gate.feel.causes import Cause, null
from gate.feel.values import Kind, Value

DialectName = Literal["standard", "camunda"]
Converter = Callable[[Value], Value]

_CAMUNDA_NAMESPACE = "http://camunda.org/schema/"
_INPUT_VARIABLE = f"{{{_CAMUNDA_NAMESPACE}1.0/dmn}}inputVariable"


@dataclass(frozen=True)
class Dialect:
    name: DialectName

    results_by_output_name: bool
    """A decision sees those below it, however far, by their output columns' names and their ids."""

    conditions_in_cells: bool
    """A boolean expression in a cell whose input is not boolean is a condition."""

    converts: bool
    """Declared types convert every input and output. The standard only checks outputs."""

    checks_input_values: bool
    """An input outside a column's listed values makes the table's result null."""

    counts_distinct: bool
    """COLLECT with COUNT counts equal outputs once."""

    def input_variable(self, column: Element) -> str | None:
        """The name by which a column's cells can read their input, besides `?`."""
        return (column.get(_INPUT_VARIABLE) or "cellInput") if self is CAMUNDA else None

    def converter(self, type_name: str, kind: Kind | None) -> tuple[Converter, Kind | None] | None:
        """How a value becomes the declared type, and the kind that it then has."""
        if self is CAMUNDA and type_name in ("integer", "long"):
            return read_integer, kind
        if self is CAMUNDA and kind is Kind.DATE:
            return read_date_with_time, None
        return (types.READERS[kind], kind) if kind in types.READERS else None


STANDARD = Dialect(
    "standard",
    results_by_output_name=False,
    conditions_in_cells=False,
    converts=False,
    checks_input_values=True,
    counts_distinct=True,
)
CAMUNDA = Dialect(
    "camunda",
    results_by_output_name=True,
    conditions_in_cells=True,
    converts=True,
    checks_input_values=False,
    counts_distinct=False,
)
DIALECTS = {dialect.name: dialect for dialect in (STANDARD, CAMUNDA)}


def detect(root: Element) -> Dialect:
    """Camunda's tools leave their namespace behind, or else decisions without a variable."""
    marks = [root.get("namespace", ""), *(key for part in root.iter() for key in part.attrib)]
    if any(_CAMUNDA_NAMESPACE in mark for mark in marks):
        return CAMUNDA
    if root.get("exporter", "").startswith(("Camunda", "dmn-js")):
        return CAMUNDA
    has_decisions = root.find("decision") is not None
    return CAMUNDA if has_decisions and root.find("decision/variable") is None else STANDARD


def read_integer(field: Value) -> Value:
    number = types.read_number(field)
    return number if number is None or numbers.whole(number) is not None else null(Cause.WRONG_TYPE)


def read_date_with_time(field: Value) -> Value:
    """Camunda 7's only temporal type is called `date`, and it may have a time."""
    day = types.READERS[Kind.DATE](field)
    return types.READERS[Kind.MOMENT](field) if day is None else day
