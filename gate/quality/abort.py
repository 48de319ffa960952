"""A pack's request that the gate stop."""

from collections import deque
from collections.abc import Sequence

from gate.quality.settings import Abort
from gate.quality.verdict import Verdict


class AbortWatch:
    def __init__(self, settings: Abort) -> None:
        self._settings = settings
        self._ids = frozenset(settings.on)
        self._discards: deque[int] = deque()
        """The numbers of the discarded records within the window."""
        self._seen = 0

    @property
    def is_needed(self) -> bool:
        return bool(self._ids) or self._settings.discard_share is not None

    def copy(self) -> "AbortWatch":
        """To try on a batch that may yet be rolled back."""
        twin = AbortWatch(self._settings)
        twin._discards, twin._seen = self._discards.copy(), self._seen
        return twin

    def first_cause(self, verdicts: Sequence[Verdict]) -> tuple[int, str] | None:
        """The position of the record after which to stop, and why."""
        share, window = self._settings.discard_share, self._settings.window
        for position, verdict in enumerate(verdicts):
            for defect in verdict.defects:
                if defect.id in self._ids:
                    return position, f'a record has the defect "{defect.id}"'
            self._seen += 1
            if share is not None and verdict.route == "discard":
                self._discards.append(self._seen)
                while self._discards[0] <= self._seen - window:
                    self._discards.popleft()
                if len(self._discards) > share * window:
                    count = len(self._discards)
                    return (
                        position,
                        f"{count} of the last {min(window, self._seen)} records were discarded",
                    )
        return None
