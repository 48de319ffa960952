"""Ranges"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from gate.feel import comparison, iso8601, numbers
from gate.feel.causes import Cause, null, unfit
from gate.feel.functions.registry import BUILTINS, builtin
from gate.feel.values import Range, Value, kind_of

_ENDPOINT = r'\s*+((?:[^".]|"[^"]*+"|\.(?!\.))*+)'
_RANGE = re.compile(rf"\s*+([\[(\]]){_ENDPOINT}\.\.{_ENDPOINT}")
_QUOTED = re.compile(r'(@|date and time|date|time|duration)?\s*+(\()?\s*+"([^"]*+)"\s*+(?(2)\))')


@dataclass(frozen=True)
class _Span:
    """A point or a range. Each end is a pair that sorts an open end just inside its value."""

    start: tuple[Any, int]
    end: tuple[Any, int]


def _span(value: Value) -> _Span | None:
    span = value if type(value) is Range else Range(value, value, True, True)
    keys = comparison.order_keys(span.start, span.end)
    if keys is None:
        return None
    return _Span(
        (keys[0], 0 if span.start_included else 1), (keys[1], 0 if span.end_included else -1)
    )


def _declare(
    name: str, forms: str, example: str, summary: str, holds: Callable[[_Span, _Span], bool]
) -> None:
    """Declare a relation for each of its forms: `pr` takes a point and then a range."""

    def relate(a: Value, b: Value) -> bool | None:
        form = "".join("r" if type(value) is Range else "p" for value in (a, b))
        starts = [value.start if type(value) is Range else value for value in (a, b)]
        first, second = _span(a), _span(b)
        if form not in forms or not first or not second or not comparison.order_keys(*starts):
            return unfit(a, b)
        return holds(first, second)

    bodies: dict[str, Callable[..., bool | None]] = {
        "pp": lambda point1, point2: relate(point1, point2),
        "pr": lambda point, range_: relate(point, range_),
        "rp": lambda range_, point: relate(range_, point),
        "rr": lambda range1, range2: relate(range1, range2),
    }
    for place, form in enumerate(forms.split()):
        bodies[form].__doc__ = None if place else f"Whether the first {summary}."
        builtin(name, f"{name}({example})", "true")(bodies[form])


def _overlaps_before(a: _Span, b: _Span) -> bool:
    return a.start < b.start <= a.end <= b.end


def _starts(a: _Span, b: _Span) -> bool:
    return a.start == b.start and a.end <= b.end


def _finishes(a: _Span, b: _Span) -> bool:
    return a.end == b.end and a.start >= b.start


def _during(a: _Span, b: _Span) -> bool:
    return b.start <= a.start and a.end <= b.end


def _meets(a: _Span, b: _Span) -> bool:
    return a.end == b.start


def _converse(holds: Callable[[_Span, _Span], bool]) -> Callable[[_Span, _Span], bool]:
    return lambda a, b: holds(b, a)


_ALL = "pp pr rp rr"
_declare("before", _ALL, "1, (1..5]", "ends before the second starts", lambda a, b: a.end < b.start)
_declare("after", _ALL, "5, [1..5)", "starts after the second ends", lambda a, b: a.start > b.end)
_declare("meets", "rr", "[1..5], [5..9]", "ends where the second starts", _meets)
_declare("met by", "rr", "[5..9], [1..5]", "starts where the second ends", _converse(_meets))
_declare(
    "overlaps",
    "rr",
    "[1..5], [3..9]",
    "shares a value with the second",
    lambda a, b: a.start <= b.end and b.start <= a.end,
)
_declare("overlaps before", "rr", "[1..5], [3..9]", "runs into the second", _overlaps_before)
_declare(
    "overlaps after", "rr", "[3..9], [1..5]", "runs out of the second", _converse(_overlaps_before)
)
_declare("finishes", "pr rr", "5, [1..5]", "is the end of the second", _finishes)
_declare("finished by", "rp rr", "[1..5], 5", "ends with the second", _converse(_finishes))
_declare("includes", "rp rr", "[1..5], [2..3]", "holds the second", _converse(_during))
_declare("during", "pr rr", "2, [1..5]", "lies within the second", _during)
_declare("starts", "pr rr", "1, [1..5]", "is the start of the second", _starts)
_declare("started by", "rp rr", "[1..5], 1", "starts with the second", _converse(_starts))
_declare("coincides", "pp rr", "[1..5], [1..5]", "equals the second", lambda a, b: a == b)


@builtin("range", 'range("[1..5)")', "[1..5)")
def range_from(from_: str) -> Range | None:
    """The range that a text spells, with literals at its ends."""
    text = from_.rstrip()
    match = _RANGE.fullmatch(text[:-1])
    if match is None or text[-1] not in "])[":
        return null(Cause.BAD_VALUE)
    start, end = _endpoint(match[2].strip()), _endpoint(match[3].strip())
    if kind_of(start) is not kind_of(end) or not comparison.at_most(start, end):
        return null(Cause.BAD_VALUE)
    return Range(start, end, match[1] == "[", text[-1] == "]")


def _endpoint(text: str) -> Value:
    quoted = _QUOTED.fullmatch(text)
    if quoted is None:
        return numbers.parse(text)
    if quoted[1] in (None, "@"):
        return iso8601.parse_any(quoted[3]) if quoted[1] else quoted[3]
    return BUILTINS[quoted[1]](quoted[3])
