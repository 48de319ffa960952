"""The benchmark's table of ratios."""

import contextlib
import statistics
import subprocess
from dataclasses import dataclass, field

HEADINGS = "| Beside | Measure | Gate | Peer | Ratio | Spread | Goal | Note |\n" + "|---" * 8 + "|"


class Unavailable(Exception):
    """The peer's row stays empty."""


@dataclass
class Row:
    """A ratio over 1 is in the gate's favour."""

    peer: str
    measure: str
    goal: float | None = None
    less_is_better: bool = False
    pairs: list[tuple[float, float]] = field(default_factory=list)
    note: str = ""

    @contextlib.contextmanager
    def attempt(self, *reasons):
        try:
            yield
        except (Unavailable, FileNotFoundError, subprocess.CalledProcessError, *reasons) as error:
            self.pairs, self.note = [], str(error)

    @property
    def ratios(self):
        return [peer / own if self.less_is_better else own / peer for own, peer in self.pairs]

    @property
    def misses(self):
        return bool(self.pairs and self.goal and statistics.median(self.ratios) < self.goal)

    def __str__(self):
        figures = [""] * 4
        if ratios := self.ratios:
            medians = map(statistics.median, (*zip(*self.pairs, strict=True), ratios))
            figures = [*map(_figure, medians), f"{_figure(min(ratios))} to {_figure(max(ratios))}"]
            figures[2] = f"**{figures[2]}**" if self.misses else figures[2]
        cells = self.peer, self.measure, *figures, f"{self.goal:g}" if self.goal else "", self.note
        return f"| {' | '.join(cells)} |"


def _figure(number):
    return f"{float(f'{number:.3g}'):,g}" if number < 1e6 else f"{number:,.0f}"
