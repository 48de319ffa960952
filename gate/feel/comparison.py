"""Equality, order and membership. Each gives null where its operands do not compare."""

import itertools
import operator
from collections.abc import Callable, Hashable, Iterable
from datetime import timedelta
from typing import Any

from gate.feel import temporal
from gate.feel.causes import unfit
from gate.feel.numbers import NUMBER_TYPES
from gate.feel.values import KINDS, Kind, Range, Value, kind_of

_MILLISECOND = 10**6
_NATIVE_ORDER = frozenset({Kind.NUMBER, Kind.STRING, Kind.MONTHS})
_NATIVE_PAIRS = frozenset({*itertools.product(NUMBER_TYPES, repeat=2), (timedelta, timedelta)})
DAYS = frozenset({Kind.DATE, Kind.MOMENT})
_ON_THE_CLOCK = frozenset({Kind.TIME, Kind.MOMENT})


def order_keys(a: Value, b: Value) -> tuple[Any, Any] | None:
    """Two Python values that are ordered as these FEEL values are.

    A time without a zone counts as UTC, and a date as its start. Were they not to compare, a
    device that leaves out its zone would pass every test of its clock.
    """
    kind, other = KINDS[type(a)], KINDS[type(b)]
    if (kind in DAYS and other in DAYS) or kind is other is Kind.TIME:
        return temporal.instant_of(a), temporal.instant_of(b)
    if kind is other and kind in _NATIVE_ORDER:
        return a, b
    if kind is other is Kind.DURATION:
        return temporal.length_of(a), temporal.length_of(b)
    return unfit(a, b)


def _ordering(name: str, holds: Callable[[Any, Any], bool]) -> Callable[..., bool | None]:
    def compare(a: Value, b: Value) -> bool | None:
        if (type(a), type(b)) in _NATIVE_PAIRS or temporal.are_plain_utc(a, b):
            return holds(a, b)
        keys = order_keys(a, b)
        return None if keys is None else holds(*keys)

    compare.__name__ = name
    return compare


less = _ordering("less", operator.lt)
at_most = _ordering("at_most", operator.le)
greater = _ordering("greater", operator.gt)
at_least = _ordering("at_least", operator.ge)


def equal(a: Value, b: Value) -> bool | None:
    if a is None or b is None:
        return a is b
    kind = KINDS[type(a)]
    if kind is not KINDS[type(b)]:
        return unfit(a, b)
    if kind in _NATIVE_ORDER or kind is Kind.BOOLEAN or kind is Kind.FUNCTION:
        return bool(a == b)
    if kind is Kind.LIST:
        return len(a) == len(b) and all_true(map(equal, a, b))
    if kind is Kind.CONTEXT:
        return a.keys() == b.keys() and all_true(equal(item, b[key]) for key, item in a.items())
    if kind is Kind.RANGE:
        return identity(a) == identity(b)
    keys = order_keys(a, b)
    if keys is None:
        return None
    resolution = _MILLISECOND if kind in _ON_THE_CLOCK else 1
    return bool(keys[0] // resolution == keys[1] // resolution)


def unequal(a: Value, b: Value) -> bool | None:
    return negation(equal(a, b))


COMPARISONS: dict[str, Callable[[Value, Value], bool | None]] = {
    "=": equal,
    "!=": unequal,
    "<": less,
    "<=": at_most,
    ">": greater,
    ">=": at_least,
}


def identity(value: Value) -> Hashable:
    """A key that two values share exactly when they are equal, so `true` is not `1`."""
    kind = KINDS[type(value)]
    if kind is Kind.STRING or kind is Kind.NUMBER or kind is Kind.NULL:
        return value  # type: ignore[no-any-return]
    if kind is Kind.LIST:
        return kind, tuple(map(identity, value))
    if kind is Kind.CONTEXT:
        return kind, frozenset((key, identity(item)) for key, item in value.items())
    if kind is Kind.RANGE:
        ends = identity(value.start), identity(value.end)
        return kind, ends, value.start_included, value.end_included, value.operator
    if kind in _ON_THE_CLOCK:
        return kind, temporal.instant_of(value) // _MILLISECOND
    if kind is Kind.DATE:
        return kind, temporal.instant_of(value)
    return kind, temporal.length_of(value) if kind is Kind.DURATION else value


def negation(truth: Value) -> bool | None:
    return not truth if type(truth) is bool else unfit(truth)


def all_true(truths: Iterable[Value]) -> bool | None:
    """FEEL's `and`: false beats null, and null beats true."""
    result: bool | None = True
    for truth in truths:
        if truth is False:
            return False
        if truth is not True:
            result = unfit(truth)
    return result


def any_true(truths: Iterable[Value]) -> bool | None:
    """FEEL's `or`: true beats null, and null beats false."""
    result: bool | None = False
    for truth in truths:
        if truth is True:
            return True
        if truth is not False:
            result = unfit(truth)
    return result


def between(value: Value, low: Value, high: Value) -> bool | None:
    return in_range(value, Range(low, high, True, True))


def in_range(value: Value, span: Range) -> bool | None:
    start, end = span.start, span.end
    if NUMBER_TYPES.issuperset((type(start), type(value), type(end))) and start < value < end:
        return True
    if span.operator:
        return COMPARISONS[span.operator](value, span.end if span.start is None else span.start)
    above = (at_least if span.start_included else greater)(value, span.start)
    below = (at_most if span.end_included else less)(value, span.end)
    return None if above is None or below is None else above and below


def satisfies(value: Value, test: Value) -> bool | None:
    """Whether a value passes a unary test that came to a range, a list or a plain value.

    Only the word `null` tests for null. A test that merely comes to null says nothing.
    """
    if test is None:
        return unfit(test)
    if type(test) is Range and type(value) is not Range:
        return in_range(value, test)
    if type(test) is not list:
        return equal(value, test)
    if type(value) is list and equal(value, test):
        return True
    for item in test:
        inside = kind_of(item) is Kind.RANGE and kind_of(value) is not Kind.RANGE
        if in_range(value, item) if inside else equal(value, item):
            return True
    return False


def satisfies_or_holds(value: Value, test: Value, is_boolean: bool) -> bool | None:
    """As `satisfies`, but a boolean is a condition unless the value is a boolean too.

    `is_boolean` says that the test is one even when it comes to null.
    """
    if (is_boolean or type(test) is bool) and type(value) is not bool:
        return test  # type: ignore[no-any-return]
    return satisfies(value, test)
