"""Dates, times and durations, and arithmetic on them.

They are Python's own types. FEEL reaches further than those do, to years of nine digits and to
nanoseconds, so a value that needs it is a subclass that carries the rest.
"""

import calendar
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from typing import Any

from gate.feel.causes import Cause, null

SECOND = 10**9
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
MAX_YEAR = 999_999_999

# The calendar repeats every 400 years, weekdays too, so a far year is held as one near 2000.
_CYCLE_YEARS = 400
_CYCLE_DAYS = 146_097
_CYCLE_START = date(2000, 1, 1)
_ORDINAL_ONE = datetime.min.replace(tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


@dataclass(frozen=True, slots=True, order=True)
class Months:
    """A years and months duration."""

    months: int


class WideDate(date):
    cycles = 0


class WideDateTime(datetime):
    cycles = 0
    nanos = 0


class WideTime(time):
    nanos = 0


class WideDuration(timedelta):
    nanos = 0


def are_plain_utc(a: Any, b: Any) -> bool:
    """Whether Python's own comparison and subtraction are right for these, as they mostly are."""
    return type(a) is datetime is type(b) and a.tzinfo is UTC is b.tzinfo


def year_of(day: date) -> int:
    return day.year + _CYCLE_YEARS * getattr(day, "cycles", 0)


def fraction_of(clock: time | datetime) -> int:
    """The nanoseconds past the second."""
    return clock.microsecond * 1000 + getattr(clock, "nanos", 0)


def make_date(year: int, month: int, day: int) -> date | None:
    try:
        if 1 <= year <= 9999:
            return date(year, month, day)
        cycles, within = divmod(year - _CYCLE_START.year, _CYCLE_YEARS)
        far = WideDate(_CYCLE_START.year + within, month, day)
    except (ValueError, OverflowError):
        return null(Cause.BAD_VALUE)
    far.cycles = cycles
    return far if abs(year) <= MAX_YEAR else null(Cause.BAD_VALUE)


def make_time(since_midnight: int, zone: tzinfo | None) -> time:
    hour, rest = divmod(since_midnight % DAY, HOUR)
    minute, rest = divmod(rest, MINUTE)
    second, rest = divmod(rest, SECOND)
    micros, nanos = divmod(rest, 1000)
    if not nanos:
        return time(hour, minute, second, micros, zone)
    fine = WideTime(hour, minute, second, micros, zone)
    fine.nanos = nanos
    return fine


def make_duration(length: int) -> timedelta | None:
    micros, nanos = divmod(length, 1000)
    try:
        if not nanos:
            return timedelta(microseconds=micros)
        fine = WideDuration(microseconds=micros)
    except OverflowError:
        return null(Cause.ARITHMETIC)
    fine.nanos = nanos
    return fine


def make_months(months: int) -> Months | None:
    return Months(months) if abs(months) <= 24 * MAX_YEAR else null(Cause.ARITHMETIC)


def combine(day: date, clock: time) -> datetime:
    cycles, nanos = getattr(day, "cycles", 0), getattr(clock, "nanos", 0)
    if not cycles and not nanos:
        return datetime.combine(day, clock)
    wide = WideDateTime.combine(day, clock)
    wide.cycles, wide.nanos = cycles, nanos
    return wide


def start_of_day(day: date) -> datetime:
    return combine(day, time(tzinfo=UTC))


def date_of(day: date) -> date:
    return make_date(year_of(day), day.month, day.day) or day


def time_of(moment: datetime) -> time:
    return make_time(_since_midnight(moment), moment.tzinfo)


def length_of(duration: timedelta) -> int:
    """A days and time duration in nanoseconds."""
    micros = (duration.days * 86_400 + duration.seconds) * 1_000_000 + duration.microseconds
    return micros * 1000 + getattr(duration, "nanos", 0)


def offset_of(clock: time | datetime) -> timedelta | None:
    """The offset from UTC. A time in a named zone has no date, so it takes a fixed one."""
    if isinstance(clock, time):
        return datetime.combine(_CYCLE_START, clock).utcoffset()
    return clock.utcoffset()


def instant_of(value: date | time) -> int:
    """Nanoseconds on one line. A value without a zone counts as UTC, and a date as its start."""
    if type(value) is datetime and value.tzinfo is UTC:
        return (value - _ORDINAL_ONE) // _MICROSECOND * 1000 + DAY
    instant = 0
    if isinstance(value, date):
        instant = (value.toordinal() + _CYCLE_DAYS * getattr(value, "cycles", 0)) * DAY
    if isinstance(value, time | datetime):
        offset = offset_of(value)
        instant += _since_midnight(value) - (length_of(offset) if offset else 0)
    return instant


def moment_at(instant: int, zone: tzinfo | None) -> datetime | None:
    """The date and time that a zone's clocks show at an instant."""
    moment = _wall_clock(instant, zone)
    if moment is None or zone is None:
        return moment
    try:
        local = zone.fromutc(datetime.combine(moment, moment.timetz()))
    except OverflowError:
        return null(Cause.ARITHMETIC)
    if type(moment) is datetime:
        return local
    return _wall_clock(instant + length_of(local.utcoffset() or timedelta()), zone)


def shift_by_duration(value: date | time, nanos: int) -> Any:
    if isinstance(value, time):
        return make_time(_since_midnight(value) + nanos, value.tzinfo)
    if isinstance(value, datetime):
        return moment_at(instant_of(value) + nanos, value.tzinfo)
    return _day_at(instant_of(value) + nanos)


def shift_by_months(value: date, months: int) -> date | None:
    """Move by whole months, to the month's last day where it is shorter."""
    year, month = divmod(year_of(value) * 12 + value.month - 1 + months, 12)
    last = calendar.monthrange(_CYCLE_START.year + year % _CYCLE_YEARS, month + 1)[1]
    day = make_date(year, month + 1, min(value.day, last))
    if day is not None and isinstance(value, datetime):
        return combine(day, time_of(value))
    return day


def months_between(start: date, end: date) -> int:
    """Whole months from one date to another."""
    months = (year_of(end) - year_of(start)) * 12 + end.month - start.month
    if months > 0 and end.day < start.day:
        return months - 1
    if months < 0 and end.day > start.day:
        return months + 1
    return months


def _since_midnight(clock: time | datetime) -> int:
    return clock.hour * HOUR + clock.minute * MINUTE + clock.second * SECOND + fraction_of(clock)


def _day_at(instant: int) -> date | None:
    cycles, within = divmod(instant // DAY - _CYCLE_START.toordinal(), _CYCLE_DAYS)
    near = _CYCLE_START + timedelta(within)
    return make_date(near.year + cycles * _CYCLE_YEARS, near.month, near.day)


def _wall_clock(instant: int, zone: tzinfo | None) -> datetime | None:
    day = _day_at(instant)
    return None if day is None else combine(day, make_time(instant, zone))
