"""XPath's regular expressions, run so that no text can stall them.

Python's `re` is the fastest engine but cannot be interrupted. It gets the texts that are short
enough for the pattern's worst case to be harmless, and `regex`, with a time-out, gets the rest.
"""

import contextlib
import functools
import re
import warnings
from dataclasses import dataclass
from typing import Any

import regex

from gate.feel.limits import LimitError, seconds_left

MAX_PATTERN_SIZE = 20_000
"""Characters of a pattern, with each counted repeat written out."""

MAX_COMPUTED_SIZE = 2000
"""The same, for a pattern that is not written out in the rule, and so may be a record's."""

_HARMLESS_STEPS = 500_000
_FLAGS = {"s": re.DOTALL, "m": re.MULTILINE, "i": re.IGNORECASE, "x": 0}
_ESCAPE = r"\\[pP]\{[^}]*\}|\\."
_TOKEN = re.compile(
    rf"(?P<open>\[\^?)|{_ESCAPE}|\(\?[a-z]+\)|\((?:\?(?:[:=!>]|<[=!]))?"
    r"|(?P<repeat>[*+?]|\{(?P<least>\d{1,9})(?P<comma>,(?P<most>\d{1,9})?)?\})[?+]?|.",
    re.DOTALL,
)
_CLASS_TOKEN = re.compile(rf"-\[\^?|{_ESCAPE}|.", re.DOTALL)
_SPACE_OUTSIDE_CLASS = re.compile(r"(\[(?:\\.|[^\]\\])*+\]|\\\S)|\s+")
_NAME_START = r":A-Z_a-z\u00c0-\u02ff\u0370-\u1fff\u2c00-\u2fef\u3001-\ud7ff"
_SETS = {r"\s": r" \t\n\r", r"\i": _NAME_START, r"\c": _NAME_START + r"\-.0-9\u00b7"}
_IN_CLASS = _SETS | {r"\S": r"\x00-\x08\x0b\x0c\x0e-\x1f!-\U0010ffff", "[": r"\["}
_OUTSIDE_CLASS = {name: f"[{members}]" for name, members in _SETS.items()} | {
    name.upper(): f"[^{members}]" for name, members in _SETS.items()
}


class PatternError(ValueError):
    """The pattern or its flags are not valid."""


@dataclass(frozen=True, slots=True)
class Pattern:
    quick: re.Pattern[str] | None
    quick_up_to: int
    guarded: regex.Pattern[str]

    def run(self, method: str, text: str, *before: Any) -> Any:
        """Call `search`, `sub` or `split` on whichever engine is safe for this text."""
        if len(text) <= self.quick_up_to:
            return getattr(self.quick, method)(*before, text)
        while True:
            try:
                return getattr(self.guarded, method)(*before, text, timeout=seconds_left())
            except TimeoutError:
                continue  # The time-out also counts other threads' work, so some time may be left.
            except MemoryError:
                raise LimitError from None


@functools.lru_cache(maxsize=256)
def compile_pattern(source: str, flags: str = "", *, computed: bool = False) -> Pattern:
    largest = MAX_COMPUTED_SIZE if computed else MAX_PATTERN_SIZE
    if not set(flags) <= _FLAGS.keys():
        raise PatternError(f'the flags "{flags[:10]}" are not among s, m, i and x')
    if len(source) > largest:
        raise PatternError(f"the pattern is longer than {largest} characters")
    if "x" in flags:
        source = _SPACE_OUTSIDE_CLASS.sub(r"\1", source)
    translation = _Translation(source, flags, largest)
    options = sum(_FLAGS[flag] for flag in set(flags))
    try:
        guarded = regex.compile(translation.text, options, cache_pattern=False)
    except (regex.error, RecursionError, ValueError, OverflowError, KeyError) as error:
        raise PatternError(f"the pattern is not valid: {getattr(error, 'msg', error)}") from None
    if not computed:  # `re` can take seconds over a pattern that was chosen to make it.
        # It does not know everything that `regex` does, such as \p{L}.
        with contextlib.suppress(re.error, ValueError), warnings.catch_warnings(action="ignore"):
            return Pattern(re.compile(translation.text, options), translation.harmless, guarded)
    return Pattern(None, -1, guarded)


class _Translation:
    """A pattern in Python's syntax, and a bound on the ways in which it can try to match."""

    def __init__(self, source: str, flags: str, largest: int) -> None:
        self._source, self._position, self._largest = source, 0, largest
        self._rewrites = dict(_OUTSIDE_CLASS)
        if "s" not in flags and not source.startswith("(?s"):
            self._rewrites["."] = r"[^\n\r]"
        if "m" not in flags and not source.startswith("(?m"):
            self._rewrites["$"] = r"\Z"
        anchored = source.startswith("^") and "|" not in source and "m" not in flags
        self._degree = 0 if anchored else 1
        self._choices = 1
        self._exponential = False
        self.text = self._translate()

    @property
    def harmless(self) -> int:
        """The length of text up to which backtracking cannot take long."""
        if self._exponential or self._choices > _HARMLESS_STEPS:
            return -1
        return int((_HARMLESS_STEPS / self._choices) ** (1 / max(1, self._degree)))

    def _translate(self) -> str:
        parts: list[str] = []
        sizes, last_size = [0], 0
        while token := _TOKEN.match(self._source, self._position):
            self._position, text = token.end(), token[0]
            if token["repeat"]:
                self._count_repeat(token, of_group=parts[-1:] == [")"])
                sizes[-1] += last_size * (int(token["least"] or 1) - 1)
            elif text.startswith("(") and not text.endswith(")"):
                sizes.append(0)
            else:
                last_size = sizes.pop() if text == ")" and len(sizes) > 1 else 1
                sizes[-1] += last_size
            if sizes[-1] > self._largest or len(sizes) > 100:
                raise PatternError("the pattern repeats or nests too much")
            self._choices *= 2 if text == "|" else 1
            parts.append(self._character_class(text) if token["open"] else self._plain(text))
        self._choices *= sizes[-1] + 1
        if sum(map(len, parts)) > 4 * self._largest:
            raise PatternError("the pattern is too long")
        return "".join(parts)

    def _count_repeat(self, token: re.Match[str], of_group: bool) -> None:
        if token["repeat"] == "?":
            self._choices *= 2
        elif of_group:
            self._exponential = True
        elif token["least"] and (token["most"] or not token["comma"]):
            self._choices *= max(1, int(token["most"] or 0) - int(token["least"]) + 1)
        else:
            self._degree += 1

    def _plain(self, text: str) -> str:
        if text[:2] in (r"\p", r"\P"):
            return _category(text)
        return self._rewrites.get(text, r"\{" if text == "{" else text)

    def _character_class(self, opening: str) -> str:
        members, excluded = "", ""
        while token := _CLASS_TOKEN.match(self._source, self._position):
            self._position, text = token.end(), token[0]
            if text == "]" and members:
                whole = f"{opening}{members}]"
                return f"(?:(?!{excluded}){whole})" if excluded else whole
            if text.startswith("-[") and not excluded:
                excluded = self._character_class(text[1:])
            elif text[0] == "\\" and text[1:].isdigit():
                raise PatternError("a back-reference cannot stand in [square brackets]")
            else:
                members += _category(text) if text[1:2] in ("p", "P") else _IN_CLASS.get(text, text)
        raise PatternError("the pattern has a [ without its ]")


def _category(escape: str) -> str:
    if " " in escape:
        raise PatternError("the name of a character category holds no space")
    return escape.replace("{Is", "{In")  # XPath's name for a Unicode block.
