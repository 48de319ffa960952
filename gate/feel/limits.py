"""The limits that keep one record from stalling a partition."""

import threading
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")

MAX_NESTING = 100
"""Levels of an expression, and of a value handed to the Python API."""

MAX_ITEMS = 1_000_000
"""Items of a list that a rule builds."""

MAX_TEXT = 16_000_000
"""Characters of a text that a rule builds."""

MAX_LOOP_BYTES = 64 * 2**20
"""Of the values that one loop keeps."""

RECORD_SECONDS = 0.35
"""Processor time that one record may spend in loops, function calls and patterns."""

_GLANCE_SECONDS = 0.005


class LimitError(Exception):
    """Ends the decision being evaluated, which then gives null."""


LIMIT_ERRORS = (LimitError, RecursionError)


class _Budget(threading.local):
    next_glance = 0.0
    processor_deadline: float | None = None


_budget = _Budget()


RUNNING: set[int] = set()
"""The threads whose clock has been started. Most records never start it, and skip the reset."""


def reset_clock() -> None:
    """Give the record that starts now its time, which runs from its first loop or slow pattern."""
    _budget.next_glance, _budget.processor_deadline = 0.0, None
    RUNNING.discard(threading.get_ident())


def tick() -> None:
    """Raise if the record has used up its time.

    The wall clock is cheap to read, but only says when to look at the processor's: a process that
    was paused or starved must reach the same verdict as one that was not.
    """
    if time.monotonic() >= _budget.next_glance:
        seconds_left()
        _budget.next_glance = time.monotonic() + _GLANCE_SECONDS


def seconds_left() -> float:
    if _budget.processor_deadline is None:
        RUNNING.add(threading.get_ident())
        _budget.processor_deadline = time.thread_time() + RECORD_SECONDS
        return RECORD_SECONDS
    left = _budget.processor_deadline - time.thread_time()
    if left <= 0:
        _budget.next_glance = 0.0
        raise LimitError
    return left


def ticking(items: Iterable[Item]) -> Iterator[Item]:
    """For work that looks linear and need not be: numbers can be chosen to share a hash."""
    for item in items:
        tick()
        yield item


def check_items(count: int) -> None:
    if count > MAX_ITEMS:
        raise LimitError


def check_text(length: int) -> None:
    if length > MAX_TEXT:
        raise LimitError
