"""Conversion and logic"""

from datetime import date, datetime, time, timedelta

from gate.feel import comparison, iso8601, numbers, temporal
from gate.feel.causes import Cause, null
from gate.feel.functions.registry import builtin
from gate.feel.numbers import Number
from gate.feel.temporal import Months
from gate.feel.values import Kind, Value, kind_of, to_text


@builtin("string", "string(1.50)", '"1.5"')
def string(from_: Value) -> str | None:
    """Any value as text."""
    return None if from_ is None else to_text(from_)


@builtin("number", 'number("1.234,5", ".", ",")', "1234.5")
def number(
    from_: str, grouping_separator: str | None, decimal_separator: str | None
) -> Number | None:
    """The number in a text with the given separators, each of which may be null."""
    if (
        grouping_separator not in (" ", ",", ".", None)
        or decimal_separator not in (",", ".", None)
        or (grouping_separator is not None and grouping_separator == decimal_separator)
    ):
        return null(Cause.BAD_VALUE)
    digits = from_.replace(grouping_separator or "", "")
    return numbers.parse(digits.replace(decimal_separator or ".", "."))


@builtin("number", 'number("12.5")', "12.5")
def plain_number(from_: str) -> Number | None:
    """The number in a text without grouping. This form is not in the standard."""
    return numbers.parse(from_)


@builtin("date", 'date("2026-03-01")', '@"2026-03-01"')
def date_from(from_: str | date | datetime) -> date | None:
    """The date in an ISO 8601 text, or that of a date and time."""
    return iso8601.parse_date(from_) if isinstance(from_, str) else temporal.date_of(from_)


@builtin("date", "date(2026, 3, 1)", '@"2026-03-01"')
def date_from_parts(year: Number, month: Number, day: Number) -> date | None:
    """The date with these parts."""
    parts = [part for part in map(numbers.whole, (year, month, day)) if part is not None]
    return temporal.make_date(*parts) if len(parts) == 3 else null(Cause.BAD_VALUE)


@builtin("time", 'time("08:30:00+01:00")', '@"07:30:00Z"')
def time_from(from_: str | time | datetime) -> time | None:
    """The time in an ISO 8601 text, or that of a date and time."""
    if isinstance(from_, str):
        return iso8601.parse_time(from_)
    return temporal.time_of(from_) if isinstance(from_, datetime) else from_


@builtin("time", 'time(8, 30, 0, @"PT1H")', '@"08:30:00+01:00"')
def time_from_parts(
    hour: Number, minute: Number, second: Number, offset: timedelta | None = None
) -> time | None:
    """The time with these parts."""
    zone = None if offset is None else iso8601.zone_at_offset(offset)
    if hour not in range(24) or minute not in range(60) or not 0 <= second < 60:
        return null(Cause.BAD_VALUE)
    if offset is not None and zone is None:
        return None
    nanos = int(numbers.multiply(second, temporal.SECOND) or 0)
    return temporal.make_time(
        int(hour) * temporal.HOUR + int(minute) * temporal.MINUTE + nanos, zone
    )


@builtin("date and time", 'date and time("2026-03-01T08:30:00Z")', '@"2026-03-01T08:30:00Z"')
def moment_from(from_: str | datetime) -> datetime | None:
    """The date and time in an ISO 8601 text. A zone is an offset, or as in `@Europe/Paris`."""
    return iso8601.parse_moment(from_) if isinstance(from_, str) else from_


@builtin("date and time", 'date and time(@"2026-03-01", @"08:30:00")', '@"2026-03-01T08:30:00"')
def moment_from_parts(date_: date | datetime, time_: time) -> datetime:
    """A time on a date."""
    return temporal.combine(date_, time_)


@builtin(
    "date and time",
    'string(date and time(@"2026-03-01T08:30:00Z", "Asia/Tokyo"))',
    '"2026-03-01T17:30:00@Asia/Tokyo"',
)
def moment_in_zone(date_: datetime, timezone: str) -> datetime | None:
    """The same instant in another zone. This form is not in the standard."""
    zone = iso8601.named_zone("UTC" if timezone == "Z" else timezone)
    if zone is None or date_.tzinfo is None:
        return null(Cause.BAD_VALUE)
    return temporal.moment_at(temporal.instant_of(date_), zone)


@builtin("duration", 'duration("PT90M")', '@"PT1H30M"')
def duration(from_: str) -> timedelta | Months | None:
    """The duration in an ISO 8601 text, of days and time or of years and months."""
    return iso8601.parse_duration(from_)


@builtin(
    "years and months duration",
    'years and months duration(@"2025-01-31", @"2026-03-01")',
    '@"P1Y1M"',
)
def years_and_months_duration(from_: date | datetime, to: date | datetime) -> Months:
    """The whole months between two dates."""
    return Months(temporal.months_between(from_, to))


@builtin("not", "not(1 > 2)", "true")
def not_(negand: bool) -> bool:
    """The opposite of a boolean."""
    return not negand


@builtin("is", 'is(@"08:00:00Z", @"09:00:00+01:00")', "false")
def is_(value1: Value = None, value2: Value = None) -> bool:
    """Whether two values are the same, down to their kind and zone."""
    if kind_of(value1) is not kind_of(value2):
        return False
    if kind_of(value1) in (Kind.TIME, Kind.MOMENT):
        return to_text(value1) == to_text(value2)
    return comparison.equal(value1, value2) is True


@builtin("is defined", "is defined(null)", "false", standard=False)
def is_defined(value: Value) -> bool:
    """Whether the value is not null. A missing field is null."""
    return value is not None


@builtin("get or else", "get or else(null, 0)", "0", standard=False)
def get_or_else(value: Value, default: Value) -> Value:
    """The value, or the default in place of null."""
    return default if value is None else value
