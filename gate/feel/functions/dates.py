"""Dates and times"""

from datetime import date, datetime

from gate.feel import temporal
from gate.feel.functions.registry import builtin
from gate.feel.numbers import Number

# Spelled out, because the calendar module's names follow the process's locale.
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)


@builtin("day of year", 'day of year(@"2026-02-01")', "32")
def day_of_year(date_: date | datetime) -> Number:
    """The day's number in its year, from 1."""
    return date_.toordinal() - date(date_.year, 1, 1).toordinal() + 1


@builtin("day of week", 'day of week(@"2026-02-01")', '"Sunday"')
def day_of_week(date_: date | datetime) -> str:
    """The weekday's English name."""
    return _WEEKDAYS[date_.weekday()]


@builtin("month of year", 'month of year(@"2026-02-01")', '"February"')
def month_of_year(date_: date | datetime) -> str:
    """The month's English name."""
    return _MONTHS[date_.month - 1]


@builtin("week of year", 'week of year(@"2026-02-01")', "5")
def week_of_year(date_: date | datetime) -> Number:
    """The week's number under ISO 8601."""
    return date_.isocalendar().week


@builtin("last day of month", 'last day of month(@"2026-02-01")', '@"2026-02-28"', standard=False)
def last_day_of_month(date_: date | datetime) -> date | None:
    """The last day of the date's month."""
    end_of_january = temporal.make_date(temporal.year_of(date_), 1, 31)
    return end_of_january and temporal.shift_by_months(end_of_january, date_.month - 1)
