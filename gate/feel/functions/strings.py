"""Text"""

import re
from collections.abc import Callable
from typing import Any

from gate.feel.causes import Cause, null, unfit
from gate.feel.functions.registry import builtin
from gate.feel.limits import check_items, check_text
from gate.feel.numbers import Number, truncate
from gate.feel.patterns import Pattern, PatternError, compile_pattern
from gate.feel.values import Value

_REFERENCE = re.compile(r"\$([0-9])|\\([$\\])")


@builtin("substring", 'substring("sensor-12", -2)', '"12"')
def substring(string: str, start_position: Number, length: Number | None = None) -> str | None:
    """Part of a text. Positions count from 1, or from the end when negative."""
    position = truncate(start_position)
    if position == 0 or (length is not None and length < 0):
        return null(Cause.BAD_VALUE)
    rest = string[position - 1 if position > 0 else position :]
    return rest if length is None else rest[: truncate(length)]


@builtin("string length", 'string length("pump")', "4")
def string_length(string: str) -> Number:
    """The number of characters."""
    return len(string)


@builtin("upper case", 'upper case("kPa")', '"KPA"')
def upper_case(string: str) -> str:
    """The text in capitals."""
    return string.upper()


@builtin("lower case", 'lower case("kPa")', '"kpa"')
def lower_case(string: str) -> str:
    """The text in small letters."""
    return string.lower()


@builtin("substring before", 'substring before("16 GiB", " ")', '"16"')
def substring_before(string: str, match: str) -> str:
    """What comes before the first occurrence, or an empty text."""
    return string[: max(0, string.find(match))]


@builtin("substring after", 'substring after("16 GiB", " ")', '"GiB"')
def substring_after(string: str, match: str) -> str:
    """What comes after the first occurrence, or an empty text."""
    return string.partition(match)[2] if match else string


@builtin("contains", 'contains("2 x 900 SSD", "SSD")', "true")
def contains(string: str, match: str) -> bool:
    """Whether one text occurs in another."""
    return match in string


@builtin("starts with", 'starts with("eu-west", "eu")', "true")
def starts_with(string: str, match: str) -> bool:
    """Whether a text begins with another."""
    return string.startswith(match)


@builtin("ends with", 'ends with("eu-west", "eu")', "false")
def ends_with(string: str, match: str) -> bool:
    """Whether a text ends with another."""
    return string.endswith(match)


def _matcher(pattern: str, flags: str | None = None) -> Pattern:
    return compile_pattern(pattern, flags or "")


@builtin("matches", r'matches("2.5 GHz", "^\d+(\.\d+)? GHz$")', "true", prepare=_matcher)
def matches(input_: str, pattern: str, flags: str | None = None) -> bool | None:
    """Whether a regular expression matches anywhere in the text. Flags are `s`, `m`, `i`, `x`."""
    compiled = _valid(pattern, flags)
    return compiled and compiled.run("search", input_) is not None


def _replacer(pattern: str, replacement: str, flags: str | None = None) -> Callable[[str], str]:
    return _replacing(compile_pattern(pattern, flags or ""), replacement)


def _replacing(compiled: Pattern, replacement: str) -> Callable[[str], str]:
    groups = compiled.guarded.groups

    def replace_all(text: str) -> str:
        length = len(text)

        def substitute(found: Any) -> str:
            def expand(reference: re.Match[str]) -> str:
                nonlocal length
                group = int(reference[1] or groups + 1)
                part = reference[2] or (found[group] if group <= groups else "") or ""
                check_text(length := length + len(part))
                return part

            nonlocal length
            check_text(length := length + len(replacement))
            return _REFERENCE.sub(expand, replacement)

        return str(compiled.run("sub", text, substitute))

    return replace_all


@builtin("replace", r'replace("31/10", "(\d+)/(\d+)", "$2-$1")', '"10-31"', prepare=_replacer)
def replace(input_: str, pattern: str, replacement: str, flags: str | None = None) -> str | None:
    """Replaces every match of a regular expression. `$1` stands for its first group."""
    compiled = _valid(pattern, flags)
    return compiled and _replacing(compiled, replacement)(input_)


def _splitter(delimiter: str) -> Callable[[str], list[str]]:
    return _splitting(compile_pattern(delimiter))


def _splitting(compiled: Pattern) -> Callable[[str], list[str]]:
    step, up_to, quick = compiled.guarded.groups + 1, compiled.quick_up_to, compiled.quick

    def split_text(text: str) -> list[str]:
        parts = quick.split(text) if quick and len(text) <= up_to else compiled.run("split", text)
        return parts[::step]  # Python puts the delimiter's groups among the parts.

    return split_text


@builtin("split", 'split("a; b;c", "; ?")', '["a", "b", "c"]', prepare=_splitter)
def split(string: str, delimiter: str) -> list[str] | None:
    """The parts between the matches of a regular expression."""
    compiled = _valid(delimiter)
    return compiled and _splitting(compiled)(string)


@builtin("string join", 'string join(["a", null, "b"], "-")', '"a-b"')
def string_join(list_: list[Value], delimiter: str | None = None) -> str | None:
    """The texts in one, skipping nulls."""
    texts = [item for item in list_ if item is not None]
    if any(type(item) is not str for item in texts):
        return unfit()
    check_text(sum(map(len, texts)) + len(delimiter or "") * len(texts))
    return (delimiter or "").join(texts)


@builtin("is blank", 'is blank("  ")', "true", standard=False)
def is_blank(string: str) -> bool:
    """Whether the text is empty or only white space."""
    return not string.strip()


@builtin("trim", 'trim(" on ")', '"on"', standard=False)
def trim(string: str) -> str:
    """The text without white space at its ends."""
    return string.strip()


@builtin("extract", r'extract("2 x 900 SSD", "\d+")', '["2", "900"]', standard=False)
def extract(string: str, pattern: str) -> list[str] | None:
    """Every match of a regular expression."""
    compiled = _valid(pattern)
    if compiled is None:
        return None
    found: list[str] = []

    def keep(match: Any) -> str:
        found.append(match[0])
        check_items(len(found))
        return ""

    compiled.run("sub", string, keep)
    return found


def _valid(pattern: str, flags: str | None = None) -> Any:
    """The compiled pattern, or null."""
    try:
        compiled: Pattern = compile_pattern(pattern, flags or "", computed=True)
    except PatternError:
        return null(Cause.BAD_VALUE)
    return compiled
