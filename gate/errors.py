"""Errors that a user can cause and mend. Anything else that is raised is a bug of ours."""

import difflib
from collections.abc import Iterable


class GateError(Exception):
    """A run failed, and the message says why."""

    exit_status = 1


class UsageError(GateError):
    """A setting or an argument is wrong."""

    exit_status = 2


class RulesError(GateError):
    """An expression, a model or a pack does not load."""

    exit_status = 2


def hint(wrong: str, known: Iterable[str]) -> str:
    """The end of a message about a name that is not known."""
    names = list(known)
    close = difflib.get_close_matches(wrong.lower(), [name.lower() for name in names], n=1)
    if close:
        return f'; did you mean "{next(name for name in names if name.lower() == close[0])}"?'
    return (
        f"; there are {', '.join(names[:12])}" + (" and more" * (len(names) > 12)) if names else ""
    )
