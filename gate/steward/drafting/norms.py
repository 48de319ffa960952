"""What is normal for a field, learned so that the sample's own outliers stay outliers."""

import difflib
import itertools
import math
import re
from collections import Counter
from decimal import Decimal

from gate.insight.profiling.fields import FREQUENT, FieldProfile

_MARGIN = 1.5
"""How far past the bulk of the numbers a range reaches, in widths of that bulk."""
_GAP = 4
"""A tail that lies this many widths of the rest away is a code or a fault, however large it is."""
_LONGEST_TAIL = 15
_EPOCH_UNITS = 1e9, 1e12, 1e15, 1e18
_COVERED = 0.98
_RARE = 0.004
_MOST_CATEGORIES, _MOST_PATTERNS = 30, 4
_PLACEHOLDER = re.compile(r"(?i)\W*(n/?a|null|nil|nan|unknown|undefined|missing|error|tbd)?\W*")


def usual_range(profile: FieldProfile) -> tuple[Decimal, Decimal] | None:
    """None for a counter, an id or a time since 1970, whose next values lie outside any sample."""
    points = profile.percentiles
    if profile.filled < 20 or (profile.is_whole and profile.distinct > 0.9 * profile.filled):
        return None
    points = _without_tails(points)
    if any(0.9 < points[1] / unit <= points[-2] / unit < 2.5 for unit in _EPOCH_UNITS):
        return None
    # Where one value is nearly all, the bulk must take in others, or each would be a fault.
    for cut in (5, 2, 1):
        low, high = points[len(points) * cut // 100], points[-1 - len(points) * cut // 100]
        if high > low:
            break
    width = (high - low) or abs(high) / 10 or 1
    if not math.isfinite(width * 10):
        return None
    unit = Decimal(1).scaleb(math.floor(math.log10(width)) - 1)
    least = math.floor(Decimal(low - _MARGIN * width) / unit) * unit
    most = math.ceil(Decimal(high + _MARGIN * width) / unit) * unit
    return (max(least, Decimal(0)) if points[1] >= 0 and high > 0 else least), most


def _without_tails(points: list[float]) -> list[float]:
    cuts = sorted(itertools.product(range(_LONGEST_TAIL + 1), repeat=2), key=sum, reverse=True)
    for below, above in cuts:
        rest = points[below : len(points) - above]
        reach = _GAP * (rest[-1] - rest[0])
        is_below = not below or rest[0] - points[below - 1] > reach
        if reach and is_below and (not above or points[-above] - rest[-1] > reach):
            return rest
    return points


def usual_values(profile: FieldProfile) -> list[str] | None:
    """None unless the field is one of a few values, all of which the sample has likely shown."""
    if profile.distinct > FREQUENT or profile.filled < 20:
        return None
    known: dict[str, int] = {}
    suspect = 0
    for value, count in profile.frequent:
        commoner = [_plain(each) for each, times in known.items() if times > 5 * count]
        is_slip = _plain(value) in commoner or (
            count < 0.02 * profile.filled
            and not any(map(str.isdigit, value))
            and bool(difflib.get_close_matches(_plain(value), commoner, cutoff=0.85))
        )
        if is_slip or (known and count < 0.1 * profile.filled and _PLACEHOLDER.fullmatch(value)):
            suspect += count
        elif count >= max(2, _RARE * profile.filled):
            known[value] = count
    is_closed = sum(known.values()) >= _COVERED * (profile.filled - suspect)
    return (
        sorted(known)
        if is_closed and len(known) <= min(_MOST_CATEGORIES, profile.filled / 10)
        else None
    )


def _plain(value: str) -> str:
    return "".join(value.casefold().split())


def usual_pattern(profile: FieldProfile) -> str | None:
    """A regular expression, if a few shapes with digits in them make up nearly all the values."""
    shapes: Counter[str] = Counter()
    for pattern, count in profile.patterns:
        # A pattern of 60 characters was cut short, and says nothing of the rest.
        shapes[re.sub("9+", "9", pattern)] += count * (profile.longest <= 60)
    usual = [
        shape
        for shape, n in shapes.most_common(_MOST_PATTERNS)
        if n >= max(3, 0.03 * profile.filled)
    ]
    if (
        not usual
        or sum(shapes[each] for each in usual) < 0.95 * profile.filled
        or not all("9" in each for each in usual)
    ):
        return None
    return f"^({'|'.join(''.join(map(_in_regex, shape)) for shape in usual)})$"


def _in_regex(mark: str) -> str:
    special = {"9": "[0-9]+", "A": r"\p{L}+"}
    return special.get(mark) or (f"\\{mark}" if mark in r"\.?*+{}()[]|^$" else mark)
