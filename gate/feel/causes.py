"""Why a value is null. Bad data never raises: it gives null and leaves a cause behind."""

import threading
from enum import Enum
from typing import TypeVar

Wanted = TypeVar("Wanted")


class Cause(Enum):
    """A reason for a null. It never quotes a record, so it is safe in events and labels."""

    MISSING = "missing", "a value that it needs is missing"
    WRONG_TYPE = "wrong-type", "a value has the wrong type"
    BAD_VALUE = "bad-value", "a value is malformed, or outside what a function accepts"
    NOT_ALLOWED = "not-allowed", "a value is not among those that its type allows"
    ARITHMETIC = "arithmetic", "a calculation has no result, as in a division by zero"
    BAD_CALL = "bad-call", "a function is called with arguments that it does not take"
    FUNCTION_FAILED = "function-failed", "a custom function raised an exception"
    NO_MATCH = "no-match", "no row of the table matches"
    CONFLICT = "conflict", "several rows match, which the hit policy forbids"
    NOT_COMPILED = "not-compiled", "the decision does not compile"
    LIMIT = "limit", "the evaluation reached a limit of time, size or nesting"

    def __init__(self, code: str, explanation: str) -> None:
        self.code = code
        self.explanation = explanation


class Trail(threading.local):
    """The cause of the latest null in this thread."""

    cause: Cause | None = None


trail = Trail()


def null(cause: Cause) -> Wanted | None:
    """Note the cause and give FEEL's null."""
    trail.cause = cause
    return None


def unfit(*operands: object) -> Wanted | None:
    """The null of an operation that cannot take these operands.

    A null operand keeps the cause that made it null, which says more than "wrong type".
    """
    for operand in operands:
        if operand is None:
            return null(trail.cause or Cause.MISSING)
    return null(Cause.WRONG_TYPE)
