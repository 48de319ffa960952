"""Value rules for a field, each with its registry entry and a value that breaks it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal

from gate.dmn.writer import Column, Grid, Node
from gate.feel import nodes, numbers
from gate.feel.lexer import FeelError
from gate.feel.parser import parse_expression
from gate.feel.values import Value, to_literal
from gate.insight.profiling import fields
from gate.insight.profiling.fields import FieldProfile
from gate.insight.profiling.induction import InducedRule
from gate.quality.settings import Severity, Stage
from gate.steward.drafting import norms

FINE = '"fine"'

_REQUIRED, _TYPED = 0.97, 0.8
_FEEL_TYPES = (fields.NUMBER, fields.BOOLEAN, fields.DATE, fields.MOMENT)
_UNWRITABLE = re.compile("[`\x00-\x1f\ufffe\uffff]")

Path = tuple[str, ...]


@dataclass(frozen=True)
class DraftRule:
    node: Node
    id: str
    field: str
    stage: Stage
    dimension: str
    severity: Severity
    message: str
    breaking: dict[Path, Value]
    """New values for a good record, with which it fails this rule."""


class Namer:
    """Names that FEEL and every modeler take as they are, and that nothing else has."""

    def __init__(self, taken: Sequence[str]) -> None:
        self._taken = set(taken)

    def new(self, *words: str) -> str:
        parts = re.findall("[A-Za-z0-9]+", " ".join(words))
        stem = re.sub("^(?=[0-9])", "Field", "".join(each[0].upper() + each[1:] for each in parts))
        name = next(
            each for n in range(1, 10**6) if (each := stem + str(n) * (n > 1)) not in self._taken
        )
        self._taken.add(name)
        return name


def can_be_named(profile: FieldProfile) -> bool:
    path = profile.field.path
    is_scalar = not profile.field.is_repeated and profile.type not in (None, fields.LIST)
    return (
        is_scalar
        and path[0] != "kafka"
        and all(p and p == p.strip() and not _UNWRITABLE.search(p) for p in path)
    )


def feel_type(profile: FieldProfile) -> str:
    """A code with leading zeros, such as a postcode, is text."""
    is_code = profile.type == fields.NUMBER and profile.is_padded
    is_clear = profile.types[profile.type or ""] >= _TYPED * profile.filled
    return profile.type if profile.type in _FEEL_TYPES and is_clear and not is_code else "string"


def spelled(path: Path) -> str:
    return ".".join(name if _is_plain_name(name) else f"`{name}`" for name in path)


def _is_plain_name(name: str) -> bool:
    try:
        return bool(re.fullmatch(r"\w+", name, re.ASCII)) and parse_expression(name) == nodes.Name(
            name
        )
    except FeelError:
        return False


def literal(text: str) -> str:
    return re.sub("[\x00-\x1f\ufffe\uffff]", lambda at: f"\\u{ord(at[0]):04x}", to_literal(text))


def value_of(profile: FieldProfile, text: str) -> Value:
    """As the rules will see it, but a date stays text."""
    kind = feel_type(profile)
    if kind == fields.BOOLEAN and text.strip().lower() in ("true", "false"):
        return text.strip().lower() == "true"
    number = numbers.parse(text.strip()) if kind == fields.NUMBER else None
    return text if number is None else number


def field_rules(profile: FieldProfile, namer: Namer) -> Iterator[DraftRule]:
    path, name, kind = profile.field.path, profile.field.name, feel_type(profile)
    sent, typed = (
        Column(spelled(path), "string", name),
        Column(spelled(path), kind, f"{name} as {kind}"),
    )

    def rule(
        suffix: str,
        result: str,
        columns: list[Column],
        rows: list[list[str]],
        about: tuple[Stage, str, str],
        bad: Value,
    ) -> DraftRule:
        stage, dimension, message = about
        cells = [[*row[:-1], FINE if row[-1] == "fine" else f'"{result}"'] for row in rows]
        node = Node(
            namer.new(name, suffix),
            "string",
            Grid(columns, cells, [FINE, f'"{result}"']),
            path[:1],
            message,
        )
        severity: Severity = "critical" if stage == "completeness" else "warning"
        return DraftRule(
            node, _id_of(node.name), name, stage, dimension, severity, message, {path: bad}
        )

    if profile.filled >= _REQUIRED * profile.count:
        about: tuple[Stage, str, str] = "completeness", "Completeness", f"{name} is missing."
        yield rule("present", "missing", [sent], [['null, ""', ""], ["-", "fine"]], about, None)
    if kind != "string":
        about = "format", "Validity", f"{name} is not a {kind}."
        yield rule(
            "format",
            "malformed",
            [sent, typed],
            [['not(null, "")', "null", ""], ["-", "-", "fine"]],
            about,
            "broken",
        )
    if kind == fields.NUMBER and (span := norms.usual_range(profile)):
        low, high = map(to_literal, span)
        about = "range", "Accuracy", f"{name} is outside {low} to {high}."
        yield rule(
            "range",
            "out of range",
            [typed],
            [[f"null, [{low}..{high}]", "fine"], ["-", ""]],
            about,
            span[1] * 2 - span[0] + Decimal(1),
        )
    elif (
        kind in (fields.DATE, fields.MOMENT)
        and (profile.maximum or "") < f"{datetime.now(UTC):%Y-%m-%dT%H}~"
    ):
        about = "plausibility", "Timeliness", f"{name} lies over a day in the future."
        ahead = "9999-01-01" + "T00:00:00Z" * (kind == fields.MOMENT)
        yield rule(
            "past",
            "in the future",
            [typed],
            [['> now() + @"P1D"', ""], ["-", "fine"]],
            about,
            ahead,
        )
    elif kind == "string" and (values := norms.usual_values(profile)):
        about = "range", "Accuracy", f"{name} is none of its usual values."
        known = ", ".join(["null", '""', *map(literal, values)])
        yield rule("known", "unknown", [sent], [[known, "fine"], ["-", ""]], about, "never seen")
    elif kind == "string" and (pattern := norms.usual_pattern(profile)):
        about = "format", "Validity", f"{name} is not shaped like {profile.frequent[0][0]}."
        test = f'? = null or ? = "" or matches(?, {literal(pattern)})'
        yield rule("format", "malformed", [sent], [[test, "fine"], ["-", ""]], about, "?")


def induced_rule(rule: InducedRule, namer: Namer, prefix: Path = ()) -> DraftRule | None:
    """None if a field cannot be named in FEEL or is a date, or a value is of the wrong type."""
    involved = [*(each for each, _ in rule.conditions), rule.target]
    if not all(
        can_be_named(each) and feel_type(each) not in (fields.DATE, fields.MOMENT)
        for each in involved
    ):
        return None

    named = [*rule.conditions, *((rule.target, text) for text in rule.values)]
    if any(isinstance(value_of(*each), str) != (feel_type(each[0]) == "string") for each in named):
        return None

    def test(profile: FieldProfile, text: str) -> str:
        value = value_of(profile, text)
        return literal(value) if isinstance(value, str) else to_literal(value)

    columns = [
        Column(spelled((*prefix, *each.field.path)), feel_type(each), each.field.name)
        for each in involved
    ]
    allowed = ", ".join(["null", *(test(rule.target, each) for each in rule.values)])
    row = [*(test(*each) for each in rule.conditions), f"not({allowed})", '"contradicted"']
    grid = Grid(columns, [row, ["-"] * len(columns) + [FINE]], [FINE, '"contradicted"'])
    target, message = rule.target.field, f"The record breaks the rule: {rule}."
    requires = list(dict.fromkeys(each.field.path[0] for each in involved if not prefix))
    node = Node(
        namer.new(target.name, "fits", involved[0].field.name), "string", grid, requires, message
    )
    other = next((text for text, _ in rule.target.frequent if text not in rule.values), "other")
    breaking = {
        each.field.path: value_of(each, text)
        for each, text in (*rule.conditions, (rule.target, other))
    }
    return DraftRule(
        node,
        _id_of(node.name),
        target.name,
        "plausibility",
        "Consistency",
        "warning",
        message,
        breaking,
    )


def _id_of(name: str) -> str:
    return re.sub("(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "-", name).lower()


def toml_text(text: str) -> str:
    if "'" not in text and text.isprintable() and '"' in text:
        return f"'{text}'"
    escaped = re.sub(r'["\\\x00-\x1f\x7f]', lambda at: f"\\u{ord(at[0]):04x}", text)
    return f'"{escaped}"'


def registry_entry(rule: DraftRule, table: str = "events") -> str:
    settings = {"id": rule.id, "rule": rule.node.name, "field": rule.field, "stage": rule.stage}
    settings |= {"severity": rule.severity, "message": rule.message}
    return f"\n[[{table}]]\n" + "".join(
        f"{key} = {toml_text(text)}\n" for key, text in settings.items()
    )
