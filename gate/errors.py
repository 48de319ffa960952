"""Errors that a user can cause and mend. Anything else that is raised is a bug of ours."""

import contextlib
import difflib
from collections.abc import Iterable, Iterator


class GateError(Exception):
    """A run failed, and the message says why."""

    exit_status = 1


class UsageError(GateError):
    """A setting or an argument is wrong."""

    exit_status = 2


class RulesError(GateError):
    """An expression, a model or a pack does not load."""

    exit_status = 2


class RegistryUnavailable(GateError):
    """The schema registry does not answer, or refuses us. No record is to blame."""


@contextlib.contextmanager
def needing(extra: str, purpose: str) -> Iterator[None]:
    """Around the import of what an optional extra installs."""
    try:
        yield
    except ImportError as error:
        raise UsageError(
            f"{purpose} needs {error.name or 'a package'}, which is not installed; "
            f'in the gate\'s source folder, run: pip install ".[{extra}]"'
        ) from None


def hint(wrong: str, known: Iterable[str]) -> str:
    """The end of a message about a name that is not known."""
    names = list(known)
    close = difflib.get_close_matches(wrong.lower(), [name.lower() for name in names], n=1)
    if close:
        return f'; did you mean "{next(name for name in names if name.lower() == close[0])}"?'
    return (
        f"; there are {', '.join(names[:12])}" + (" and more" * (len(names) > 12)) if names else ""
    )
