"""A streaming data-quality gate, driven by compiled DMN decision tables."""

from gate import feel
from gate.dmn import Model, load_model
from gate.errors import GateError, RegistryUnavailable, RulesError, UsageError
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
