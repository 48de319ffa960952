"""FEEL, the expression language of DMN, compiled to Python."""

from gate.feel.functions.custom import pure
from gate.feel.standalone import evaluate, test
from gate.feel.temporal import Months
from gate.feel.values import Range

__all__ = ["Months", "Range", "evaluate", "pure", "test"]
