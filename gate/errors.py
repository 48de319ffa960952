"""Errors that a user can cause and mend. Anything else that is raised is a bug of ours."""


class GateError(Exception):
    """A run failed, and the message says why."""


class UsageError(GateError):
    """A setting or an argument is wrong."""


class RulesError(GateError):
    """An expression, a model or a pack does not load."""
