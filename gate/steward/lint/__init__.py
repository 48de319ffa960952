"""Mistakes in rules that are valid, and so would load and run."""

from gate.steward.lint.findings import Code, Finding
from gate.steward.lint.pack import lint

__all__ = ["Code", "Finding", "lint"]
