"""The operators `+`, `-`, `*`, `/` and `**`, by the kinds of their operands."""

from collections.abc import Callable
from datetime import UTC, date, datetime, timedelta
from typing import Any

from gate.feel import numbers, temporal
from gate.feel.causes import unfit
from gate.feel.limits import check_text
from gate.feel.numbers import Number
from gate.feel.temporal import Months, length_of, make_duration, make_months
from gate.feel.values import KINDS, Kind, Value, types_of

Operation = Callable[[Any, Any], Value]
Cases = dict[tuple[Kind, Kind], Operation]

NUMBER, DURATION, MONTHS = Kind.NUMBER, Kind.DURATION, Kind.MONTHS
_DAYS = (Kind.DATE, Kind.MOMENT)
_POINTS = (*_DAYS, Kind.TIME)


def _concatenate(a: str, b: str) -> str:
    check_text(len(a) + len(b))
    return a + b


def _elapsed(end: Any, start: Any) -> timedelta | None:
    if type(end) is type(start) is datetime and end.tzinfo is start.tzinfo is UTC:
        return end - start
    if _has_zone(end) != _has_zone(start):
        return unfit(end, start)
    return make_duration(temporal.instant_of(end) - temporal.instant_of(start))


def _ratio(a: timedelta, b: timedelta) -> Value:
    if type(a) is type(b) is timedelta and b and not a % b:
        return a // b
    return numbers.divide(length_of(a), length_of(b))


def _has_zone(point: Any) -> bool:
    """A date counts as its start in UTC."""
    is_date = isinstance(point, date) and not isinstance(point, datetime)
    return is_date or point.tzinfo is not None


def _scaled(operation: Operation) -> Cases:
    def scale(length: int, factor: Number, make: Callable[[int], Value]) -> Value:
        result = operation(length, factor)
        return None if result is None else make(numbers.truncate(result))

    return {
        (DURATION, NUMBER): lambda a, b: scale(length_of(a), b, make_duration),
        (MONTHS, NUMBER): lambda a, b: scale(a.months, b, make_months),
    }


def _moved(sign: int) -> Cases:
    def by_duration(point: Any, by: timedelta) -> Value:
        return temporal.shift_by_duration(point, sign * length_of(by))

    def by_months(point: date, by: Months) -> Value:
        return temporal.shift_by_months(point, sign * by.months)

    return {
        (DURATION, DURATION): lambda a, b: make_duration(length_of(a) + sign * length_of(b)),
        (MONTHS, MONTHS): lambda a, b: make_months(a.months + sign * b.months),
        **{(point, DURATION): by_duration for point in _POINTS},
        **{(point, MONTHS): by_months for point in _DAYS},
    }


def _either_way(cases: Cases) -> Cases:
    def swapped(operation: Operation) -> Operation:
        return lambda a, b: operation(b, a)

    return {(b, a): swapped(operation) for (a, b), operation in cases.items()} | cases


def _operator(name: str, cases: Cases) -> Operation:
    by_types: dict[type, dict[type, Operation]] = {each: {} for each in KINDS}
    for (left_kind, right_kind), operation in cases.items():
        for left in types_of(left_kind):
            by_types[left] |= dict.fromkeys(types_of(right_kind), operation)

    def apply(a: Value, b: Value) -> Value:
        return by_types[type(a)].get(type(b), unfit)(a, b)

    apply.__name__ = name
    return apply


ON_NUMBERS: dict[str, Operation] = {
    "+": numbers.add,
    "-": numbers.subtract,
    "*": numbers.multiply,
    "/": numbers.divide,
    "**": numbers.power,
}

_OTHERS: dict[str, tuple[str, Cases]] = {
    "+": ("plus", {(Kind.STRING, Kind.STRING): _concatenate, **_either_way(_moved(1))}),
    "-": (
        "minus",
        {
            **_moved(-1),
            **{(end, start): _elapsed for end in _DAYS for start in _DAYS},
            (Kind.TIME, Kind.TIME): _elapsed,
        },
    ),
    "*": ("times", _either_way(_scaled(numbers.multiply))),
    "/": (
        "over",
        {
            **_scaled(numbers.divide),
            (DURATION, DURATION): _ratio,
            (MONTHS, MONTHS): lambda a, b: numbers.divide(a.months, b.months),
        },
    ),
    "**": ("raised", {}),
}

OPERATORS: dict[str, Operation] = {
    symbol: _operator(name, {(NUMBER, NUMBER): ON_NUMBERS[symbol], **cases})
    for symbol, (name, cases) in _OTHERS.items()
}


def negative(value: Value) -> Value:
    kind = KINDS[type(value)]
    if kind is NUMBER:
        return numbers.negate(value)
    if kind is DURATION:
        return make_duration(-length_of(value))
    return Months(-value.months) if kind is MONTHS else unfit(value)
