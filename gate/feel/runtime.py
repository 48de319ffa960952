"""What generated code calls for paths, filters, loops and functions."""

import sys
import zoneinfo
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import date
from decimal import Decimal
from typing import Any

from gate.feel import numbers, temporal
from gate.feel.causes import Cause, null, unfit
from gate.feel.limits import MAX_LOOP_BYTES, LimitError, check_items, tick
from gate.feel.temporal import DAY, HOUR, MINUTE, SECOND
from gate.feel.types import Type, coerce
from gate.feel.values import KINDS, Function, Kind, Range, Value, kind_of

Domain = Callable[..., Iterable[Value] | None]


def _seconds(nanos: int) -> numbers.Number:
    return Decimal(nanos).scaleb(-9, numbers.CONTEXT) if nanos % SECOND else nanos // SECOND


def _part(length: int, unit: int, within: int = 0) -> int:
    """A duration's part in some unit, with the duration's sign."""
    part = (abs(length) % within if within else abs(length)) // unit
    return -part if length < 0 else part


_OF_DAYS: dict[str, Callable[[Any], Value]] = {
    "year": temporal.year_of,
    "month": lambda day: day.month,
    "day": lambda day: day.day,
    "weekday": date.isoweekday,
}
_OF_CLOCKS: dict[str, Callable[[Any], Value]] = {
    "hour": lambda clock: clock.hour,
    "minute": lambda clock: clock.minute,
    "second": lambda clock: _seconds(clock.second * SECOND + temporal.fraction_of(clock)),
    "time offset": temporal.offset_of,
    "timezone": lambda at: at.tzinfo.key if isinstance(at.tzinfo, zoneinfo.ZoneInfo) else None,
}
_PROPERTIES: dict[Kind, dict[str, Callable[[Any], Value]]] = {
    Kind.DATE: _OF_DAYS,
    Kind.TIME: _OF_CLOCKS,
    Kind.MOMENT: _OF_DAYS | _OF_CLOCKS,
    Kind.MONTHS: {
        "years": lambda span: _part(span.months, 12),
        "months": lambda span: _part(span.months, 1, 12),
    },
    Kind.DURATION: {
        "days": lambda span: _part(temporal.length_of(span), DAY),
        "hours": lambda span: _part(temporal.length_of(span), HOUR, DAY),
        "minutes": lambda span: _part(temporal.length_of(span), MINUTE, HOUR),
        "seconds": lambda span: _seconds(_part(temporal.length_of(span), 1, MINUTE)),
    },
    Kind.RANGE: {
        "start": lambda span: span.start,
        "end": lambda span: span.end,
        "start included": lambda span: span.start_included,
        "end included": lambda span: span.end_included,
    },
}
_GETTERS = {python: _PROPERTIES.get(kind, {}) for python, kind in KINDS.items()}


def member(value: Value, name: str) -> Value:
    if type(value) is dict:
        return value.get(name)
    if type(value) is list:
        return [item.get(name) if type(item) is dict else member(item, name) for item in value]
    getter = _GETTERS[type(value)].get(name)
    return unfit(value) if getter is None else getter(value)


def item_at(value: Value, position: Value) -> Value:
    if type(value) is list and type(position) is int and 0 < abs(position) <= len(value):
        return value[position - (position > 0)]
    if value is None or position is None:
        return None
    items = value if type(value) is list else [value]
    place = position if type(position) is int else numbers.whole(position)
    if not place or abs(place) > len(items):
        return null(Cause.MISSING)
    return items[place - 1 if place > 0 else place]


def select(value: Value, selector: Callable[[Value], Value], strict: bool = False) -> Value:
    """`value[selector]`: a position if the selector gives a number, and else a condition.

    A strict filter, which is the boxed one, gives null if the condition is not a boolean.
    """
    if value is None:
        return None
    items = value if type(value) is list else [value]
    answers = [selector(items[0] if items else None)]
    if type(answers[0]) in numbers.NUMBER_TYPES and not strict:
        return item_at(items, answers[0])
    for item in items[1:]:
        tick()
        answers.append(selector(item))
    if strict and not _are_booleans(answers):
        return unfit()
    return [item for item, answer in zip(items, answers, strict=False) if answer is True]


def _are_booleans(answers: list[Value]) -> bool:
    return all(answer is None or type(answer) is bool for answer in answers)


def comparison_range(operator: str, operand: Value) -> Range:
    start = None if operator[0] == "<" else operand
    end = None if operator[0] == ">" else operand
    return Range(start, end, operator in (">=", "="), operator in ("<=", "="), operator)


def interval(start: Value, end: Value, start_included: bool, end_included: bool) -> Range | None:
    if start is not None and end is not None and kind_of(start) is not kind_of(end):
        return unfit()
    return Range(start, end, start_included, end_included)


def items_of(source: Value) -> Iterable[Value] | None:
    if source is None or type(source) is Range:
        return unfit(source)
    return source if type(source) is list else (source,)


def steps(first: Value, last: Value) -> Iterable[Value] | None:
    """`first..last` in a loop: whole numbers or days, up or down."""
    if kind_of(first) is kind_of(last) is Kind.DATE:
        days = steps(0, (temporal.instant_of(last) - temporal.instant_of(first)) // DAY) or ()
        return (temporal.shift_by_duration(first, day * DAY) for day in days)
    if not kind_of(first) is kind_of(last) is Kind.NUMBER:
        return unfit(first, last)
    check_items(abs(numbers.truncate(last) - numbers.truncate(first)) + 1)
    start, end = numbers.whole(first), numbers.whole(last)
    if start is None or end is None:
        return null(Cause.BAD_VALUE)
    return range(start, end + 1) if start <= end else range(start, end - 1, -1)


class _NoDomain(Exception):
    """A loop's source is not something to loop over."""


def _bindings(
    domains: Sequence[Domain], bound: tuple[Value, ...] = ()
) -> Iterator[tuple[Value, ...]]:
    items = domains[len(bound)](*bound)
    if items is None:
        raise _NoDomain
    innermost = len(bound) + 1 == len(domains)
    for item in items:
        tick()
        if innermost:
            yield (*bound, item)
        else:
            yield from _bindings(domains, (*bound, item))


def _rough_size(value: Value) -> int:
    if type(value) is dict:
        return sum(map(sys.getsizeof, value.values()))
    return sys.getsizeof(value) if type(value) in (str, list) else 0


def loop(domains: Sequence[Domain], body: Callable[..., Value], reads_partial: bool) -> Value:
    results: list[Value] = []
    kept = 0
    try:
        for bound in _bindings(domains):
            results.append(result := body(results[:] if reads_partial else None, *bound))
            if (kept := kept + _rough_size(result)) > MAX_LOOP_BYTES:
                raise LimitError
    except _NoDomain:
        return None
    check_items(len(results))
    return results


def quantify(
    domains: Sequence[Domain],
    condition: Callable[..., Value],
    combine: Callable[[Iterable[Value]], Value],
    strict: bool,
) -> Value:
    try:
        answers = (condition(*bound) for bound in _bindings(domains))
        if not strict:
            return combine(answers)
        every_answer = list(answers)
        return combine(every_answer) if _are_booleans(every_answer) else unfit()
    except _NoDomain:
        return None


def function(
    parameters: Mapping[str, Type | None],
    body: Callable[..., Value],
    called: frozenset[str] = frozenset(),
) -> Function:
    """`called` names the parameters that are functions themselves."""

    def call(positional: tuple[Value, ...], named: Mapping[str, Value]) -> Value:
        if named and named.keys() <= parameters.keys():
            positional = tuple(map(named.get, parameters))
        elif named or len(positional) != len(parameters):
            return null(Cause.BAD_CALL)
        arguments = []
        for given, (key, declared) in zip(positional, parameters.items(), strict=True):
            if type(given) is Function and given.for_missing_field and key not in called:
                given = None
            argument = given if declared is None else coerce(given, declared)
            if argument is None and given is not None:
                return None
            arguments.append(argument)
        return body(*arguments)

    return Function(call, body)


def invoke(callee: Value, positional: tuple[Value, ...], named: Mapping[str, Value]) -> Value:
    tick()
    return callee.call(positional, named) if type(callee) is Function else null(Cause.BAD_CALL)
