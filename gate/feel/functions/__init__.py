"""The built-in functions. Importing a module here registers its functions."""

from gate.feel.functions import contexts, conversion, dates, lists, numeric, ranges, strings
from gate.feel.functions.registry import BUILTINS

MODULES = (conversion, strings, numeric, lists, contexts, dates, ranges)

__all__ = ["BUILTINS", "MODULES"]
