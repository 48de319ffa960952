"""Where a name ends. FEEL's names may hold spaces, keywords and symbols: `Pre-tax in EUR`."""

import functools
import re
from collections.abc import Iterable
from typing import Self

_LETTER = (
    r"A-Za-z_?\u00b5\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u167f\u1681-\u1fff"
    r"\u2070-\u218f\u2c00-\u2fef\u3001-\U000effff"
)
WORD_PART = rf"[{_LETTER}0-9'\u2019\u00b7]"
WORD = re.compile(rf"[{_LETTER}]{WORD_PART}*")
INFIX_KEYWORD = re.compile(
    rf"(?:and|or|in|between|then|else|return|satisfies|instance\s+of)(?!{WORD_PART})"
)

_WORDS = re.compile(rf"{WORD.pattern}(?:\s+(?!{INFIX_KEYWORD.pattern}){WORD_PART}+)*")
_PIECE = re.compile(rf"{WORD_PART}+|\S")


class Names:
    """The names that a parser knows, on top of those of an outer scope."""

    def __init__(self, names: Iterable[str] = (), outer: Self | None = None) -> None:
        self._outer = outer
        self._by_first_word: dict[str, set[str]] = {}
        for name in names:
            self.add(name)

    def add(self, name: str) -> None:
        first = WORD.match(name.strip())
        if first and first[0] != name:
            self._by_first_word.setdefault(first[0], set()).add(name)

    def known_at(self, text: str, start: int, first_word: str) -> tuple[int, str]:
        """The end of the longest known name of several pieces that starts here, and that name."""
        longest = self._outer.known_at(text, start, first_word) if self._outer else (start, "")
        for name in self._by_first_word.get(first_word, ()):
            if match := _spelling(name).match(text, start):
                longest = max(longest, (match.end(), name))
        return longest


def words_at(text: str, start: int) -> tuple[int, str]:
    """An unknown name runs over spaces, up to the first keyword or symbol."""
    match = _WORDS.match(text, start)
    return (match.end(), " ".join(match[0].split())) if match else (start, "")


@functools.lru_cache(maxsize=4096)
def _spelling(name: str) -> re.Pattern[str]:
    pieces = [
        re.escape(piece) + (f"(?!{WORD_PART})" if re.match(WORD_PART, piece) else "")
        for piece in _PIECE.findall(name)
    ]
    return re.compile(r"\s*".join(pieces))
