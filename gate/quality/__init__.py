"""Rule packs, and the verdict that they give on a record."""

from gate.quality.gate import Gate
from gate.quality.verdict import Defect, Verdict

__all__ = ["Defect", "Gate", "Verdict"]
