"""One field's statistics. Counts are exact."""

import bisect
import itertools
import math
from dataclasses import dataclass
from decimal import Decimal

from gate.insight.profiling.sample import Field, Sample

NUMBER, BOOLEAN, DATE, MOMENT, TEXT, LIST = (
    "number",
    "boolean",
    "date",
    "date and time",
    "text",
    "list",
)

FREQUENT = 60
_PATTERNS = 30
_KIND = rf"""CASE
    WHEN regexp_full_match(value, '\s*[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?\s*')
        AND isfinite(try_cast(value AS DOUBLE)) THEN '{NUMBER}'
    WHEN lower(trim(value)) IN ('true', 'false') THEN '{BOOLEAN}'
    WHEN regexp_full_match(value, '\d{{4}}-\d\d-\d\d')
        AND try_cast(value AS DATE) IS NOT NULL THEN '{DATE}'
    WHEN regexp_full_match(value,
        '\d{{4}}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d(\.\d+)?)? ?(Z|UTC|[-+]\d\d:?(\d\d)?)?')
        AND try_cast(value[:16] AS TIMESTAMP) IS NOT NULL THEN '{MOMENT}'
    ELSE '{TEXT}' END"""
_PATTERN = r"regexp_replace(regexp_replace(value[:60], '\pL+', 'A', 'g'), '[0-9]', '9', 'g')"

_BENFORD = [math.log10(1 + 1 / digit) for digit in range(1, 10)]
_BENFORD_LEAST_VALUES = 100
_BENFORD_DEVIATION = 0.015


@dataclass(frozen=True)
class Benford:
    shares: list[float]
    """Of the first digits 1 to 9."""
    deviation: float
    """The mean absolute one."""
    p_value: float
    conforms: bool


@dataclass(frozen=True)
class FieldProfile:
    field: Field
    count: int
    """Records, or within a list, items."""
    filled: int
    distinct: int
    types: dict[str, int]
    """What the values read as, most frequent first."""
    minimum: str | None
    maximum: str | None
    mean: float | None
    percentiles: list[float]
    """From 0 to 100, of its numbers."""
    is_whole: bool
    is_padded: bool
    """Whether some numbers have leading zeros, as codes do."""
    longest: int
    frequent: list[tuple[str, int]]
    patterns: list[tuple[str, int]]
    """A is a run of letters, and 9 a digit."""
    benford: Benford | None

    @property
    def type(self) -> str | None:
        return next(iter(self.types), None)

    def shown_types(self, is_text: bool) -> dict[str, int]:
        """Where a source has types of its own, a number in quotes is told apart."""
        types = dict(self.types)
        for name, native in ((NUMBER, Decimal), (BOOLEAN, bool)) if not is_text else ():
            if quoted := types.get(name, 0) - (own := self.field.native[native]):
                types |= {name: own, f"{name} as text": quoted}
        return {
            name: count for name, count in sorted(types.items(), key=lambda t: -t[1]) if count > 0
        }


def profile_field(sample: Sample, field: Field) -> FieldProfile:
    ask = sample.ask
    ask(
        f"CREATE OR REPLACE TEMP TABLE tally AS SELECT value, n, {_KIND} AS kind, "
        f"if(kind = '{NUMBER}', value::DOUBLE, NULL) AS number "
        f"FROM (SELECT value, count(*) AS n FROM ({sample.values_of(field)}) GROUP BY value)"
    )
    ask("DELETE FROM tally WHERE value IS NULL OR value = ''")
    if field.native[list]:
        ask(f"UPDATE tally SET kind = '{LIST}' WHERE value LIKE 'list of %'")
    kinds = ask("SELECT kind, sum(n), count(*) FROM tally GROUP BY kind ORDER BY 2 DESC, 1")
    types = {kind: total for kind, total, _ in kinds}
    main = next(iter(types), TEXT)
    order = {
        NUMBER: "number",
        MOMENT: "try_cast(value AS TIMESTAMPTZ)",
        LIST: "try_cast(value[9:] AS INT)",
    }.get(main, "value")
    ((least, most, mean, is_whole, is_padded, longest),) = ask(
        f"SELECT arg_min(value, {order}), arg_max(value, {order}), "
        "sum(number * (n / ?)), bool_and(number = floor(number)), "
        "bool_or(regexp_matches(value, '^0[0-9]')), max(length(value)) FROM tally WHERE kind = ?",
        types.get(main, 1),
        main,
    )
    patterns = (
        f"SELECT {_PATTERN}, sum(n) FROM tally GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT {_PATTERNS}"
    )
    return FieldProfile(
        field,
        sample.holders_of(field),
        filled=sum(types.values()),
        distinct=sum(each[2] for each in kinds),
        types=types,
        minimum=least,
        maximum=most,
        mean=mean,
        percentiles=_percentiles(sample, types[NUMBER]) if main == NUMBER else [],
        is_whole=bool(is_whole),
        is_padded=bool(is_padded),
        longest=longest or 0,
        frequent=ask(f"SELECT value, n FROM tally ORDER BY n DESC, value LIMIT {FREQUENT}"),
        patterns=ask(patterns) if main == TEXT else [],
        benford=_benford(sample) if main == NUMBER else None,
    )


def _percentiles(sample: Sample, count: int) -> list[float]:
    marks = sample.ask(
        "SELECT min(number), (up_to - 1) * 100 // greatest(? - 1, 1) AS percent FROM (SELECT "
        "number, "
        "sum(n) OVER (ORDER BY number, value) AS up_to FROM tally WHERE number IS NOT NULL) "
        "GROUP BY percent ORDER BY percent",
        count,
    )
    percents = [percent for _, percent in marks]
    return [
        marks[min(bisect.bisect_left(percents, each), len(marks) - 1)][0] for each in range(101)
    ]


def _benford(sample: Sample) -> Benford | None:
    """Only for enough numbers over two orders of magnitude, since no others could follow it."""
    digits = sample.ask(
        "SELECT regexp_extract(value, '[1-9]'), sum(n), min(abs(number)), max(abs(number)) "
        "FROM tally WHERE number != 0 GROUP BY 1"
    )
    total = sum(each[1] for each in digits)
    if total < _BENFORD_LEAST_VALUES or max(d[3] for d in digits) < 100 * min(d[2] for d in digits):
        return None
    counts = {digit: count for digit, count, *_ in digits}
    shares = [counts.get(str(digit), 0) / total for digit in range(1, 10)]
    pairs = list(zip(shares, _BENFORD, strict=True))
    deviation = sum(itertools.starmap(lambda a, b: abs(a - b), pairs)) / 9
    half = total * sum((share - law) ** 2 / law for share, law in pairs) / 2
    # The chi-squared distribution's tail, for eight degrees of freedom.
    p_value = math.exp(-half) * sum(half**k / math.factorial(k) for k in range(4))
    return Benford(shares, deviation, p_value, deviation <= _BENFORD_DEVIATION or p_value >= 0.05)
