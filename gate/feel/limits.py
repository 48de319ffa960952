"""The limits that keep one record from stalling a partition."""

import threading
import time

MAX_NESTING = 100
"""Levels of an expression, and of a value handed to the Python API."""

MAX_ITEMS = 1_000_000
"""Items of a list that a rule builds."""

MAX_TEXT = 16_000_000
"""Characters of a text that a rule builds."""

LOOP_SECONDS = 0.3
"""Processor time that one decision may spend in loops and function calls."""

PATTERN_SECONDS = 0.2
"""Processor time that one regular expression may take on one text."""

_GLANCE_SECONDS = 0.02


class LimitError(Exception):
    """Ends the decision being evaluated, which then gives null."""


LIMIT_ERRORS = (LimitError, RecursionError)


class _Budget(threading.local):
    next_glance = 0.0
    processor_deadline: float | None = None


_budget = _Budget()


def start_clock() -> None:
    """Give the decision that starts now its time."""
    _budget.next_glance = time.monotonic() + _GLANCE_SECONDS
    _budget.processor_deadline = None


def tick() -> None:
    """Raise if the decision has used up its time.

    The wall clock is cheap to read, but only says when to look at the processor's: a process that
    was paused or starved must reach the same verdict as one that was not.
    """
    if time.monotonic() < _budget.next_glance:
        return
    _budget.next_glance = time.monotonic() + _GLANCE_SECONDS
    if _budget.processor_deadline is None:
        _budget.processor_deadline = time.thread_time() + LOOP_SECONDS
    elif time.thread_time() > _budget.processor_deadline:
        raise LimitError


def check_items(count: int) -> None:
    if count > MAX_ITEMS:
        raise LimitError


def check_text(length: int) -> None:
    if length > MAX_TEXT:
        raise LimitError
