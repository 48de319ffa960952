"""A streaming data-quality gate, driven by compiled DMN decision tables."""

import importlib
from typing import TYPE_CHECKING

from gate.errors import GateError, RegistryUnavailable, RulesError, UsageError

if TYPE_CHECKING:
    from gate import feel
    from gate.dmn import Model, load_model
    from gate.feel import pure
    from gate.quality import Defect, Gate, Verdict
    from gate.records.wire import Schemas

__all__ = [
    "Defect",
    "Gate",
    "GateError",
    "Model",
    "RegistryUnavailable",
    "RulesError",
    "Schemas",
    "UsageError",
    "Verdict",
    "feel",
    "load_model",
    "pure",
]

# Imported on first use, so that the command starts quickly.
_HOMES = {"Model": "dmn", "load_model": "dmn", "pure": "feel", "Schemas": "records.wire"}
_HOMES |= dict.fromkeys(("Defect", "Gate", "Verdict"), "quality")


def __getattr__(name: str) -> object:
    if name == "feel":
        return importlib.import_module("gate.feel")
    if name not in _HOMES:
        raise AttributeError(f"module 'gate' has no attribute {name!r}")
    return getattr(importlib.import_module(f"gate.{_HOMES[name]}"), name)
