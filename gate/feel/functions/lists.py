"""Lists"""

import functools
import itertools
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

from gate.feel import arithmetic, comparison, numbers
from gate.feel.causes import Cause, null, unfit
from gate.feel.comparison import identity
from gate.feel.functions.numeric import sqrt
from gate.feel.functions.registry import Body, builtin
from gate.feel.limits import check_items, ticking
from gate.feel.numbers import NUMBER_TYPES, Number
from gate.feel.runtime import invoke
from gate.feel.values import Function, Value

_PLUS = arithmetic.OPERATORS["+"]


def _aggregate(name: str, example: str, gives: str) -> Callable[[Body], Body]:
    """Declare a function that takes a list, or the list's items as its arguments."""

    def register(body: Body) -> Body:
        def of_items(*items: Value) -> Value:
            return body(list(items))

        builtin(name, f"{name}([{example}])", gives)(body)
        builtin(name, f"{name}({example})", gives)(of_items)
        return body

    return register


def _on_numbers(body: Callable[[list[Number]], Any]) -> Callable[[list[Value]], Value]:
    @functools.wraps(body)
    def checked(list_: list[Value]) -> Value:
        return body(list_) if NUMBER_TYPES.issuperset(map(type, list_)) else unfit(*list_)

    return checked


def _are_numbers(items: list[Value]) -> bool:
    return bool(items) and NUMBER_TYPES.issuperset(map(type, items))


def _index(items: list[Value], position: Number) -> int | None:
    place = numbers.truncate(position)
    if not 1 <= abs(place) <= len(items):
        return null(Cause.BAD_VALUE)
    return place - 1 if place > 0 else len(items) + place


def _extreme(items: list[Value], beats: Callable[[Value, Value], bool | None]) -> Value:
    if not items:
        return null(Cause.MISSING)
    best = items[0]
    for item in items:
        wins = beats(item, best)
        if wins is None:
            return None
        best = item if wins else best
    return best


@builtin("list contains", "list contains([1, null], null)", "true")
def list_contains(list_: list[Value], element: Value) -> bool:
    """Whether an item equals the element."""
    if element is None or type(element) is str:
        return element in list_
    return identity(element) in map(identity, list_)


@builtin("count", "count([4, 5])", "2")
def count(list_: list[Value]) -> Number:
    """The number of items."""
    return len(list_)


@builtin("is empty", "is empty([])", "true", standard=False)
def is_empty(list_: list[Value]) -> bool:
    """Whether the list has no items."""
    return not list_


@_aggregate("min", "3, 1, 2", "1")
def minimum(list_: list[Value]) -> Value:
    """The least item."""
    return min(list_) if _are_numbers(list_) else _extreme(list_, comparison.less)


@_aggregate("max", "3, 1, 2", "3")
def maximum(list_: list[Value]) -> Value:
    """The greatest item."""
    return max(list_) if _are_numbers(list_) else _extreme(list_, comparison.greater)


@_aggregate("sum", "1, 2.5", "3.5")
@_on_numbers
def total(list_: list[Number]) -> Number | None:
    """The sum; null for an empty list."""
    return functools.reduce(_PLUS, list_) if list_ else null(Cause.MISSING)


@_aggregate("product", "2, 3", "6")
@_on_numbers
def product(list_: list[Number]) -> Number | None:
    """The product; null for an empty list."""
    return functools.reduce(arithmetic.OPERATORS["*"], list_) if list_ else null(Cause.MISSING)


@_aggregate("mean", "1, 2", "1.5")
def mean(list_: list[Value]) -> Number | None:
    """The arithmetic mean."""
    summed = total(list_)
    return None if summed is None else numbers.divide(summed, len(list_))


@_aggregate("median", "9, 1, 2", "2")
@_on_numbers
def median(list_: list[Number]) -> Number | None:
    """The middle number, or the mean of the two in the middle."""
    return mean(sorted(list_)[(len(list_) - 1) // 2 : len(list_) // 2 + 1])


@_aggregate("stddev", "1, 3, 5", "2")
def stddev(list_: list[Value]) -> Number | None:
    """The standard deviation of a sample."""
    centre = mean(list_)
    if centre is None:
        return None
    gaps = [numbers.subtract(item, centre) for item in list_]
    squares = total([arithmetic.OPERATORS["*"](gap, gap) for gap in gaps])
    variance = arithmetic.OPERATORS["/"](squares, len(list_) - 1)
    return None if variance is None else sqrt(variance)


@_aggregate("mode", "2, 1, 2", "[2]")
@_on_numbers
def mode(list_: list[Number]) -> list[Number] | None:
    """The most frequent numbers, in ascending order."""
    counts = Counter(ticking(list_))
    most = max(counts.values(), default=0)
    return sorted(number for number, times in counts.items() if times == most)


@_aggregate("all", "true, false", "false")
def all_(list_: list[Value]) -> bool | None:
    """Whether every item is true."""
    return comparison.all_true(list_)


@_aggregate("any", "true, false", "true")
def any_(list_: list[Value]) -> bool | None:
    """Whether some item is true."""
    return comparison.any_true(list_)


@builtin("sublist", "sublist([4, 5, 6], 2, 1)", "[5]")
def sublist(
    list_: list[Value], start_position: Number, length: Number | None = None
) -> list[Value] | None:
    """Part of a list. Positions count from 1, or from the end when negative."""
    start = _index(list_, start_position)
    if start is None or (length is not None and length < 0):
        return null(Cause.BAD_VALUE)
    return list_[start : None if length is None else start + numbers.truncate(length)]


@builtin("append", "append([1], 2, 3)", "[1, 2, 3]")
def append(list_: list[Value], *item: Value) -> list[Value]:
    """The list with more items at its end."""
    return concatenate(list_, list(item))


@builtin("concatenate", "concatenate([1], [2, 3])", "[1, 2, 3]")
def concatenate(*list_: list[Value]) -> list[Value]:
    """The lists, one after another."""
    check_items(sum(map(len, list_)))
    return list(itertools.chain.from_iterable(list_))


@builtin("insert before", "insert before([1, 3], 2, 2)", "[1, 2, 3]")
def insert_before(list_: list[Value], position: Number, newItem: Value) -> list[Value] | None:
    """The list with a new item at a position."""
    at = _index(list_, position)
    return None if at is None else [*list_[:at], newItem, *list_[at:]]


@builtin("remove", "remove([1, 2, 3], 2)", "[1, 3]")
def remove(list_: list[Value], position: Number) -> list[Value] | None:
    """The list without the item at a position."""
    at = _index(list_, position)
    return None if at is None else list_[:at] + list_[at + 1 :]


@builtin("list replace", "list replace([1, 2], 2, 9)", "[1, 9]")
def replace_at(list_: list[Value], position: Number, newItem: Value) -> list[Value] | None:
    """The list with another item at a position."""
    at = _index(list_, position)
    return None if at is None else [*list_[:at], newItem, *list_[at + 1 :]]


@builtin("list replace", "list replace([1, 7], function(item, new) item < new, 5)", "[5, 7]")
def replace_where(list_: list[Value], match: Function, newItem: Value) -> list[Value] | None:
    """The list with another item wherever `match(item, newItem)` is true."""
    answers = [invoke(match, (item, newItem), {}) for item in list_]
    if any(type(answer) is not bool for answer in answers):
        return unfit(*answers)
    return [newItem if answer else item for answer, item in zip(answers, list_, strict=True)]


@builtin("reverse", "reverse([1, 2])", "[2, 1]")
def reverse(list_: list[Value]) -> list[Value]:
    """The items, last first."""
    return list_[::-1]


@builtin("index of", "index of([7, 8, 7], 7)", "[1, 3]")
def index_of(list_: list[Value], match: Value) -> list[Number]:
    """The positions of the items that equal a value."""
    wanted = identity(match)
    return [position for position, item in enumerate(list_, 1) if identity(item) == wanted]


@builtin("union", "union([1, 2], [2, 3])", "[1, 2, 3]")
def union(*list_: list[Value]) -> list[Value]:
    """The items of all the lists, each once."""
    return distinct_values(concatenate(*list_))


@builtin("distinct values", "distinct values([1, true, 1.0])", "[1, true]")
def distinct_values(list_: list[Value]) -> list[Value]:
    """The items, each once."""
    first: dict[object, Value] = {}
    for item in ticking(list_):
        first.setdefault(identity(item), item)
    return list(first.values())


@builtin("duplicate values", "duplicate values([1, 2, 1])", "[1]", standard=False)
def duplicate_values(list_: list[Value]) -> list[Value]:
    """The items that occur more than once."""
    counts = Counter(map(identity, ticking(list_)))
    return [item for item in distinct_values(list_) if counts[identity(item)] > 1]


@builtin("flatten", "flatten([1, [2, [3]]])", "[1, 2, 3]")
def flatten(list_: list[Value]) -> list[Value]:
    """The items of nested lists, in one list."""
    flat: list[Value] = []
    pending: list[Iterator[Value]] = [iter(list_)]
    visited = 0
    while pending:
        for item in pending[-1]:
            check_items(visited := visited + 1)
            if type(item) is list:
                pending.append(iter(item))
                break
            flat.append(item)
        else:
            pending.pop()
    return flat


@builtin("sort", "sort([1, 3, 2], function(a, b) a > b)", "[3, 2, 1]")
def sort(list_: list[Value], precedes: Function | None = None) -> list[Value] | None:
    """The items in ascending order, or in the order that `precedes(a, b)` gives."""
    undecided = False

    def compare(a: Value, b: Value) -> int:
        nonlocal undecided
        before = invoke(precedes, (a, b), {}) if precedes else comparison.less(a, b)
        undecided |= type(before) is not bool
        return -1 if before is True else 1

    ordered = sorted(list_, key=functools.cmp_to_key(compare))
    return unfit() if undecided else ordered
