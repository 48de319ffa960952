"""Regions of a table's input. A box has, for each input, a set of its values as bits."""

from collections.abc import Iterator, Sequence
from operator import and_

Box = tuple[int, ...]

_CANDIDATES = 12


class TooIntricate(Exception):
    """Whether boxes cover another is coNP-complete, so the search has a budget."""


class Search:
    def __init__(self, budget: int) -> None:
        self._left = budget

    def uncovered(self, box: Box, covers: Sequence[Box]) -> Iterator[Box]:
        """Disjoint boxes that make up what none of the covers holds. Large covers go first."""
        self._spend(len(covers))
        meeting = [each for each in covers if all(map(and_, each, box))]
        pending = [(box, meeting)] if all(box) else []
        while pending:
            box, covers = pending.pop()
            if not covers:
                yield box
                continue
            self._spend(len(covers) // 8 + _CANDIDATES)
            cover, outside = min(
                ((each, _reaching_past(box, each)) for each in covers[:_CANDIDATES]),
                key=lambda pair: len(pair[1]),
            )
            if outside:
                at = outside[0]
                for part in (box[at] & cover[at], box[at] & ~cover[at]):
                    meeting = [each for each in covers if each[at] & part]
                    pending.append(((*box[:at], part, *box[at + 1 :]), meeting))

    def _spend(self, work: int) -> None:
        self._left -= work
        if self._left < 0:
            raise TooIntricate


def _reaching_past(box: Box, cover: Box) -> list[int]:
    return [at for at, values in enumerate(box) if values & ~cover[at]]


def meet(a: Box, b: Box) -> Box:
    return tuple(map(and_, a, b))


def members(bits: int) -> Iterator[int]:
    while bits:
        lowest = bits & -bits
        yield lowest.bit_length() - 1
        bits ^= lowest
