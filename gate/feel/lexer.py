"""FEEL text to tokens. What a symbol means depends on whether an operand or an operator is due."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from lark import Token

from gate.errors import RulesError
from gate.feel import iso8601, numbers
from gate.feel.names import INFIX_KEYWORD, WORD, Names, words_at
from gate.feel.values import Value

_SPACE = re.compile(r"(?:\s+|//[^\n]*|/\*.*?\*/)*+", re.DOTALL)
_NUMBER = re.compile(r"(?:[0-9]+(?:\.[0-9]+)?|\.[0-9]+)(?:[eE][-+]?[0-9]{1,6})?")
_STRING = re.compile(r'(@\s*)?"((?:[^"\\]|\\.)*+)"', re.DOTALL)
_ESCAPE = re.compile(r"""\\(u[0-9a-fA-F]{4}|U(?:0[0-9a-fA-F]|10)[0-9a-fA-F]{4}|["'\\nrt])""")
_BACKTICKS = re.compile(r"`([^`]+)`")
_KEY = re.compile(r"""[^\s:"`{}\[\](),][^:"`{}\[\](),]*(?=:)""")
_SYMBOL = re.compile(r"\*\*|\.\.|->|[<>!]=|[-+*/<>=.,:()\[\]{}]")
_PARAMETERS = re.compile(r"\s*\(")
_AFTER_RANGE = re.compile(rf"\s*(?:$|[,)\]}}=!]|\.(?![0-9])|{INFIX_KEYWORD.pattern})")

_CONSTANTS = {"true": True, "false": False, "null": None}
_PREFIX_KEYWORDS = {"if": "_IF", "for": "_FOR", "some": "QUANTIFIER", "every": "QUANTIFIER"}
_GENERIC_TYPES = ("list", "context", "range", "function")
_PLAIN_SYMBOLS = {
    "**": "RAISE",
    "*": "MULTIPLY",
    "/": "MULTIPLY",
    "+": "ADD",
    "-": "ADD",
    ".": "_DOT",
    ",": "_COMMA",
    ":": "_COLON",
    "->": "_ARROW",
}
_ENDS_OPERAND = frozenset(
    {
        "LITERAL",
        "NAME",
        "KEY",
        "CLOSE_ROUND",
        "CLOSE_SQUARE",
        "CLOSE_REVERSED",
        "_CLOSE_CURLY",
        "_CLOSE_ANGLE",
    }
)


class FeelError(RulesError):
    """An expression cannot be compiled."""


def syntax_error(text: str, position: int, problem: str) -> FeelError:
    excerpt = " ".join(text[max(0, position - 30) : position + 30].split())
    return FeelError(f"{problem} at character {position + 1} of `{excerpt}`")


@dataclass(slots=True)
class _Bracket:
    opening: str
    holds_dots: bool = False


class Lexer:
    def __init__(self, text: str, names: Names) -> None:
        self._text = text
        self._names = Names(outer=names)
        self._position = 0
        self._brackets = [_Bracket("")]
        self._last = self._before_last = Token("", "")

    def __iter__(self) -> Iterator[Token]:
        while self._skip(_SPACE) and self._position < len(self._text):
            start = self._position
            kind, value = self._next()
            self._before_last, self._last = (
                self._last,
                Token(kind, self._text[start : self._position], start),
            )
            self._last.value = value
            yield self._last

    def _skip(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        match = pattern.match(self._text, self._position)
        if match:
            self._position = match.end()
        return match

    def _next(self) -> tuple[str, Value]:
        wants_operand = self._last.type not in _ENDS_OPERAND
        if self._brackets[-1].opening == "{" and self._last.type in ("_OPEN_CURLY", "_COMMA"):
            key = self._key()
            if key is not None:
                self._names.add(key)
                return "KEY", key
        if not wants_operand and (keyword := self._skip(INFIX_KEYWORD)):
            return "_" + "_".join(keyword[0].upper().split()), keyword[0]
        if string := self._skip(_STRING):
            content = _unescape(string[2])
            return "LITERAL", iso8601.parse_any(content) if string[1] else content
        if wants_operand and (number := self._skip(_NUMBER)):
            return "LITERAL", numbers.parse(number[0])
        if quoted := self._skip(_BACKTICKS):
            return "NAME", quoted[1]
        if word := WORD.match(self._text, self._position):
            return self._word(word)
        if symbol := self._skip(_SYMBOL):
            return self._symbol(symbol[0], wants_operand), symbol[0]
        raise syntax_error(self._text, self._position, _stray(self._text[self._position]))

    def _key(self) -> str | None:
        if string := self._skip(_STRING):
            return _unescape(string[2])
        if quoted := self._skip(_BACKTICKS):
            return quoted[1]
        plain = self._skip(_KEY)
        return " ".join(plain[0].split()) if plain else None

    def _word(self, word: re.Match[str]) -> tuple[str, Value]:
        known = self._names.known_at(self._text, word.start(), word[0])
        if known[0] <= word.end() and self._last.type != "_DOT":
            self._position = word.end()
            if word[0] in _CONSTANTS:
                return "LITERAL", _CONSTANTS[word[0]]
            if word[0] in _PREFIX_KEYWORDS:
                return _PREFIX_KEYWORDS[word[0]], word[0]
            if word[0] == "function" and self._skip(_PARAMETERS):
                self._brackets.append(_Bracket("parameters"))
                return "_FUNCTION", word[0]
            if word[0] == "external" and self._last.type == "_END_PARAMETERS":
                raise FeelError("external functions, in Java or PMML, cannot be run")
        unknown = words_at(self._text, word.start())
        self._position, name = known if known[0] >= unknown[0] else unknown
        return "NAME", name

    def _symbol(self, symbol: str, wants_operand: bool) -> str:
        inside = self._brackets[-1]
        if symbol == "..":
            inside.holds_dots = True
            return "_DOTS"
        if symbol == "-" and wants_operand:
            return "_NEGATE"
        if symbol in _PLAIN_SYMBOLS:
            return _PLAIN_SYMBOLS[symbol]
        if symbol == "[" and not wants_operand:
            if inside.holds_dots and _AFTER_RANGE.match(self._text, self._position):
                return self._close("CLOSE_REVERSED")
            return self._open(symbol, "_FILTER")
        if symbol == "]" and wants_operand and self._last.type != "OPEN_SQUARE":
            return self._open(symbol, "OPEN_REVERSED")
        if symbol == "<" and self._is_after_generic_type():
            return self._open(symbol, "_OPEN_ANGLE")
        if symbol == ">" and inside.opening == "<":
            return self._close("_CLOSE_ANGLE")
        if symbol == ")" and inside.opening == "parameters":
            return self._close("_END_PARAMETERS")
        if symbol in "([{":
            return self._open(
                symbol, {"(": "OPEN_ROUND", "[": "OPEN_SQUARE"}.get(symbol, "_OPEN_CURLY")
            )
        if symbol in ")]}":
            return self._close(
                {")": "CLOSE_ROUND", "]": "CLOSE_SQUARE"}.get(symbol, "_CLOSE_CURLY")
            )
        if self._last.type in ("PREFIX", "COMPARE"):
            problem = (
                f"`{self._last.value}{symbol}` is no operator; there are =, !=, <, <=, > and >="
            )
            raise syntax_error(self._text, self._position - len(symbol), problem)
        return "PREFIX" if wants_operand else "COMPARE"

    def _is_after_generic_type(self) -> bool:
        return self._last.value in _GENERIC_TYPES and (
            self._before_last.type in ("_INSTANCE_OF", "_ARROW")
            or self._brackets[-1].opening in ("<", "parameters")
        )

    def _open(self, symbol: str, kind: str) -> str:
        self._brackets.append(_Bracket(symbol))
        return kind

    def _close(self, kind: str) -> str:
        if len(self._brackets) > 1:
            self._brackets.pop()
        return kind


def _unescape(literal: str) -> str:
    """A backslash that starts no escape stays, so a pattern may say `\\d` with one or two."""

    def character(escape: re.Match[str]) -> str:
        code = escape[1]
        if len(code) > 1:
            return chr(int(code[1:], 16))
        return {"n": "\n", "r": "\r", "t": "\t"}.get(code, code)

    # The round trip joins the surrogate pairs that \u escapes spell.
    text = _ESCAPE.sub(character, literal)
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _stray(character: str) -> str:
    if character == '"':
        return "a text has no closing quote"
    if character in "'\u2018\u201c\u201d":
        return 'text goes in straight double quotes ("), but there is ' + character
    return f"unexpected `{character}`"
