"""Numbers"""

import decimal
from collections.abc import Callable
from datetime import timedelta
from decimal import Decimal

from gate.feel import arithmetic, numbers, temporal
from gate.feel.causes import Cause, null
from gate.feel.functions.registry import builtin
from gate.feel.numbers import CONTEXT, Number, calculate
from gate.feel.temporal import Months

_SCALES = range(-6111, 6177)


def _round(n: Number, scale: Number, mode: str) -> Number | None:
    places = numbers.truncate(scale)
    if places not in _SCALES:
        return null(Cause.BAD_VALUE)
    exact = Decimal(n)
    if exact.adjusted() + places >= numbers.PRECISION:
        return calculate(CONTEXT.plus, exact)
    return calculate(exact.quantize, Decimal((0, (1,), -places)), mode, CONTEXT)


def _declare_rounding(name: str, mode: str, example: str, gives: str, summary: str) -> None:
    def rounded(n: Number, scale: Number = 0) -> Number | None:
        return _round(n, scale, mode)

    rounded.__doc__ = f"Rounds {summary}, to `scale` decimal places."
    builtin(name, f"{name}({example})", gives)(rounded)


@builtin("decimal", "decimal(2.345, 2)", "2.34")
def decimal_(n: Number, scale: Number) -> Number | None:
    """Rounds to `scale` decimal places, and a half to the even digit."""
    return _round(n, scale, decimal.ROUND_HALF_EVEN)


_declare_rounding("floor", decimal.ROUND_FLOOR, "-1.5", "-2", "towards the lower number")
_declare_rounding("ceiling", decimal.ROUND_CEILING, "-1.5", "-1", "towards the higher number")
_declare_rounding("round up", decimal.ROUND_UP, "-1.21, 1", "-1.3", "away from zero")
_declare_rounding("round down", decimal.ROUND_DOWN, "-1.29, 1", "-1.2", "towards zero")
_declare_rounding("round half up", decimal.ROUND_HALF_UP, "1.25, 1", "1.3", "a half away from zero")
_declare_rounding(
    "round half down", decimal.ROUND_HALF_DOWN, "1.25, 1", "1.2", "a half towards zero"
)


@builtin("abs", "abs(-3)", "3")
def absolute(n: Number) -> Number:
    """The number without its sign."""
    return n.copy_abs() if isinstance(n, Decimal) else abs(n)


@builtin("abs", 'abs(@"-PT5M")', '@"PT5M"')
def absolute_duration(n: timedelta | Months) -> timedelta | Months | None:
    """The duration without its sign."""
    length = n.months if isinstance(n, Months) else temporal.length_of(n)
    return arithmetic.negative(n) if length < 0 else n


@builtin("modulo", "modulo(-7, 5)", "3")
def modulo(dividend: Number, divisor: Number) -> Number | None:
    """The remainder, which has the sign of the divisor."""
    rest = calculate(CONTEXT.remainder, dividend, divisor)
    return numbers.add(rest, divisor) if rest and (rest < 0) != (divisor < 0) else rest


def _rounded_first(operation: Callable[[Decimal], Decimal], number: Number) -> Number | None:
    return calculate(lambda: operation(CONTEXT.plus(number)))


@builtin("sqrt", "sqrt(6.25)", "2.5")
def sqrt(number: Number) -> Number | None:
    """The square root."""
    return _rounded_first(CONTEXT.sqrt, number)


@builtin("log", "log(1)", "0")
def log(number: Number) -> Number | None:
    """The natural logarithm."""
    return _rounded_first(CONTEXT.ln, number)


@builtin("exp", "decimal(exp(1), 3)", "2.718")
def exp(number: Number) -> Number | None:
    """Euler's number raised to this power."""
    return _rounded_first(CONTEXT.exp, number)


@builtin("odd", "odd(7)", "true")
def odd(number: Number) -> bool | None:
    """Whether a whole number is odd."""
    whole = numbers.whole(number)
    return null(Cause.BAD_VALUE) if whole is None else whole % 2 == 1


@builtin("even", "even(7)", "false")
def even(number: Number) -> bool | None:
    """Whether a whole number is even."""
    is_odd = odd(number)
    return None if is_odd is None else not is_odd
