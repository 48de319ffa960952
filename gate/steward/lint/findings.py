"""Every code that the linter gives, declared once with its level and its meaning."""

from dataclasses import dataclass
from enum import Enum

from gate.feel.values import Value


class Code(Enum):
    DOES_NOT_LOAD = "error", "The pack has a mistake that `gate run` would refuse it for."
    NOT_A_PACK = "warning", "A lone model needs settings before it can route records."
    GAP = "warning", "Some input matches no row, so the table gives null."
    OVERLAP = "error", "Two rows of a UNIQUE table match one input, so it gives null."
    CONFLICT = "error", "Two rows match one input and disagree, which the hit policy cannot settle."
    NEVER_FIRES = "warning", "No input can match the row, or other rows always take it first."
    DUPLICATE = "warning", "The row has the same cells and result as another."
    MERGEABLE = "info", "Two rows with one result differ in one cell, and could be one row."
    WRONG_TYPE = "error", "A cell is of another type than its column."
    NOT_ALLOWED = "error", "A cell is outside the values that its column or type lists."
    IDLE_TEST = (
        "warning",
        "A range is empty, or a value adds nothing to its cell, as 5 in `< 31,5`.",
    )
    IMPOSSIBLE_RESULT = "warning", "A cell tests for a result that the decision below never gives."
    NOT_MONOTONE = "warning", "With all else equal, a better input gives a worse result."
    UNDECLARED_NAME = "warning", "A name is no input, decision or component, so it is likely null."
    MISSING_REQUIREMENT = "warning", "A decision reads something that it has no arrow from."
    UNUSED_DECISION = "warning", "Nothing reads the decision, and it is no value rule."
    BAD_CALL = "error", "A function is called with arguments that it does not take."
    NO_SCALE = "warning", "A table looks like a value rule, but has no scale and finds no defects."
    UNMATCHED_ENTRY = "warning", "No record can have the defect of a registry entry."
    NOT_ANALYSED = "info", "A cell is beyond analysis, and that leaves a question open."

    def __init__(self, level: str, meaning: str) -> None:
        self.level, self.meaning = level, meaning

    @property
    def label(self) -> str:
        return self.name.lower().replace("_", "-")


@dataclass(frozen=True)
class Finding:
    code: Code
    decision: str | None
    message: str
    row: int | None = None
    """Counted from 1."""
    example: dict[str, Value] | None = None
    """An input that shows it."""

    def as_json(self) -> dict[str, Value]:
        head = {"code": self.code.label, "level": self.code.level, "decision": self.decision}
        return head | {"row": self.row, "message": self.message}
