"""DMN models, compiled to Python."""

from gate.dmn.model import Model, load_model

__all__ = ["Model", "load_model"]
