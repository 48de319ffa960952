"""FEEL numbers: decimals of 34 digits, held as `int` where that is exact and faster."""

import decimal
import operator
import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any, TypeAlias

from gate.feel.causes import Cause, null, unfit

Number: TypeAlias = int | Decimal
Operation: TypeAlias = Callable[[Number | None, Number | None], Number | None]

NUMBER_TYPES = frozenset({int, Decimal})
PRECISION = 34
CONTEXT = decimal.Context(
    prec=PRECISION,
    rounding=decimal.ROUND_HALF_EVEN,
    Emin=-6143,
    Emax=6144,
    traps=[decimal.InvalidOperation, decimal.DivisionByZero, decimal.Overflow],
)

_EXACT_BELOW = 10**PRECISION
_PLAIN = re.compile(r"[-+]?(?:[0-9]++(?:\.[0-9]*+)?|\.[0-9]++)(?:[eE][-+]?[0-9]{1,15})?")


def calculate(operation: Callable[..., Decimal], *operands: Any) -> Number | None:
    """Apply an operation of the decimal context; where it has no result, give null."""
    try:
        result = operation(*operands)
    except decimal.DecimalException:
        return null(Cause.ARITHMETIC)
    return result if result.is_finite() else null(Cause.ARITHMETIC)


def _operation(
    on_decimals: Callable[[Any, Any], Decimal], on_ints: Callable[[int, int], int] | None
) -> Operation:
    def operate(a: Number | None, b: Number | None) -> Number | None:
        if type(a) is int and type(b) is int and on_ints:
            exact = on_ints(a, b)
            if -_EXACT_BELOW < exact < _EXACT_BELOW:
                return exact
        try:
            return on_decimals(a, b)
        except decimal.DecimalException:
            return null(Cause.ARITHMETIC)
        except TypeError:
            if a is None or b is None:
                return unfit(None)
            raise

    operate.__name__ = on_decimals.__name__
    return operate


add = _operation(CONTEXT.add, operator.add)
subtract = _operation(CONTEXT.subtract, operator.sub)
multiply = _operation(CONTEXT.multiply, operator.mul)
divide = _operation(CONTEXT.divide, None)


def power(base: Number | None, exponent: Number | None) -> Number | None:
    if base is None or exponent is None:
        return unfit(None)
    if exponent == 0:
        return 1
    # Rounded first, since the cost of a power grows steeply with the operands' digits.
    return calculate(lambda: CONTEXT.power(CONTEXT.plus(base), CONTEXT.plus(exponent)))


def negate(number: Number) -> Number:
    return number.copy_negate() if isinstance(number, Decimal) and number else 0 - number


def truncate(number: Number) -> int:
    """The whole part, capped at 34 digits: 1e999999999 must not be written out."""
    if type(number) is int and -_EXACT_BELOW < number < _EXACT_BELOW:
        return number
    return int(max(-_EXACT_BELOW, min(_EXACT_BELOW, number)))


def whole(number: Number) -> int | None:
    """The number as an `int`, if it is one of at most 34 digits."""
    part = truncate(number)
    return part if part == number else None


def parse(text: str) -> Number | None:
    """The number that a text plainly is, with the digits that were written."""
    is_unsigned = text.replace(".", "", 1).isdigit() and text.isascii()  # Spares the pattern.
    if not is_unsigned and _PLAIN.fullmatch(text) is None:
        return null(Cause.BAD_VALUE)
    return int(text) if len(text) < PRECISION and text.isdigit() else Decimal(text)


def to_text(number: Number) -> str:
    """Plain digits without trailing zeros, or an exponent where those would run to pages."""
    exact = Decimal(number)
    if not exact:
        return "0"
    if abs(exact.adjusted()) > 200:
        return str(exact)
    text = f"{exact:f}"
    return text.rstrip("0").rstrip(".") if "." in text else text
