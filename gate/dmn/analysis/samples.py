"""A few values that stand for all: one for each stretch that some constants cut a type into."""

import itertools
import math
from collections.abc import Iterable, Iterator
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

from gate.feel import temporal
from gate.feel.arithmetic import OPERATORS
from gate.feel.comparison import DAYS, identity, order_keys
from gate.feel.temporal import Months
from gate.feel.values import Kind, Range, Value, kind_of

_plus, _minus, _over = (OPERATORS[symbol] for symbol in "+-/")
_FINE = timedelta(seconds=1), timedelta(milliseconds=1)
_UNITS: dict[Kind, tuple[Value, ...]] = {
    Kind.DATE: (timedelta(days=1),),
    Kind.MONTHS: (Months(1),),
    **dict.fromkeys((Kind.MOMENT, Kind.TIME, Kind.DURATION), _FINE),
}
_ANY: dict[Kind, Value] = {
    Kind.NUMBER: 0,
    Kind.DATE: date(2000, 1, 1),
    Kind.MOMENT: datetime(2000, 1, 1, tzinfo=UTC),
    Kind.TIME: time(12),
    Kind.DURATION: timedelta(),
    Kind.MONTHS: Months(0),
}
KINDS_WITH_SAMPLES = frozenset({*_ANY, Kind.STRING, Kind.BOOLEAN})


def points_of(tests: Iterable[Value]) -> list[Value]:
    ends = ((each.start, each.end) if type(each) is Range else (each,) for each in tests)
    return [point for point in itertools.chain(*ends) if point is not None]


def samples(kind: Kind, points: Iterable[Value], *, whole: bool = False) -> list[Value]:
    """The points of this kind, and a value below, between and above them."""
    if kind is Kind.BOOLEAN:
        return [True, False]
    own = [each for each in (_as_kind(point, kind) for point in points) if each is not None]
    distinct = {identity(each): each for each in own or [_ANY.get(kind, "other")]}.values()
    ordered = sorted(distinct, key=lambda point: (order_keys(point, point) or (0,))[0])
    found = {identity(each): each for each in _around(kind, ordered) if each is not None}.values()
    return [each for each in found if not whole or each == int(each)]


def _as_kind(point: Value, kind: Kind) -> Value:
    if kind_of(point) is kind:
        return point
    if kind in DAYS and kind_of(point) in DAYS:
        return temporal.date_of(point) if kind is Kind.DATE else temporal.start_of_day(point)
    return None


def _around(kind: Kind, points: list[Value]) -> Iterator[Value]:
    if kind is Kind.STRING:
        taken = set(points)
        yield next(text for n in itertools.count() if (text := "other" + "?" * n) not in taken)
        yield from (*points, "", *(point + "\0" for point in points))
    elif kind is Kind.NUMBER:
        yield from points
        for point in points:
            is_modest = abs(Decimal(point).adjusted()) < 30
            yield from (
                (math.floor(point) + 1, math.ceil(point) - 1) if is_modest else (point * 2, 0)
            )
        yield from (_over(_plus(a, b), 2) for a, b in itertools.pairwise(points))
    else:
        yield from points
        for point, unit in itertools.product(points, _UNITS[kind]):
            yield from (_plus(point, unit), _minus(point, unit))
