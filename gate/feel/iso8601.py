"""Dates, times and durations as text."""

import functools
import re
import zoneinfo
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo

from gate.feel import temporal
from gate.feel.causes import Cause, null
from gate.feel.temporal import DAY, HOUR, MINUTE, SECOND, Months

_DATE = re.compile(r"(-?(?:[1-9]\d{4,8}|\d{4}))-(\d\d)-(\d\d)", re.ASCII)
_TIME = re.compile(
    r"(\d\d):([0-5]\d):([0-5]\d)(?:\.(\d{1,9})\d*+)?"
    r"(?:([Zz])|([-+])(\d\d):([0-5]\d)(?::([0-5]\d))?|@([\w/+-]{1,64}))?",
    re.ASCII,
)
_COMMON_MOMENT = re.compile(
    r"[1-9]\d{3}-\d\d-\d\dT(?:[01]\d|2[0-3]):\d\d:\d\d(?:\.\d{1,6}+(\d{1,3})?)?"
    r"(?:Z|[-+](?:0\d|1[0-3]):[0-5]\d)?",
    re.ASCII,
)
_MONTHS = re.compile(r"(-?)P(?=\d)(?:(\d{1,18})Y)?(?:(\d{1,18})M)?", re.ASCII)
_DURATION = re.compile(
    r"(-?)P(?=[\dT])(?:(\d{1,18})D)?"
    r"(?:T(?=\d)(?:(\d{1,18})H)?(?:(\d{1,18})M)?(?:(\d{1,18})(?:\.(\d{0,9})\d*+)?S)?)?",
    re.ASCII,
)
_MAX_OFFSET = timedelta(hours=18)


def parse_date(text: str) -> date | None:
    match = _DATE.fullmatch(text)
    if match is None:
        return null(Cause.BAD_VALUE)
    return temporal.make_date(int(match[1]), int(match[2]), int(match[3]))


def parse_time(text: str) -> time | None:
    clock = _parse_clock(text)
    return None if clock is None else temporal.make_time(*clock)


def parse_moment(text: str, *, keeps_nanos: bool = True) -> datetime | None:
    common = _COMMON_MOMENT.fullmatch(text)
    if common and not (keeps_nanos and common[1]):
        try:
            return datetime.fromisoformat(text)
        except ValueError:
            return null(Cause.BAD_VALUE)
    day_text, separator, clock_text = text.partition("T")
    day = parse_date(day_text)
    clock = _parse_clock(clock_text) if separator else (0, None)
    if day is None or clock is None:
        return None
    if clock[0] == DAY:
        day = temporal.shift_by_duration(day, DAY)
    return None if day is None else temporal.combine(day, temporal.make_time(*clock))


def parse_duration(text: str) -> timedelta | Months | None:
    if match := _MONTHS.fullmatch(text):
        months = int(match[2] or 0) * 12 + int(match[3] or 0)
        return temporal.make_months(-months if match[1] else months)
    if match := _DURATION.fullmatch(text):
        parts = zip(match.groups()[1:5], (DAY, HOUR, MINUTE, SECOND), strict=True)
        length = sum(int(count or 0) * unit for count, unit in parts) + _nanos(match[6])
        return temporal.make_duration(-length if match[1] else length)
    return null(Cause.BAD_VALUE)


def parse_any(text: str) -> date | time | timedelta | Months | None:
    """What an `@"..."` literal means."""
    if text.startswith(("P", "-P")):
        return parse_duration(text)
    if text[2:3] == ":":
        return parse_time(text)
    return parse_moment(text) if "T" in text else parse_date(text)


def zone_at_offset(offset: timedelta) -> tzinfo | None:
    return timezone(offset) if abs(offset) <= _MAX_OFFSET else null(Cause.BAD_VALUE)


def named_zone(name: str) -> tzinfo | None:
    return zoneinfo.ZoneInfo(name) if name in _zone_names() else null(Cause.BAD_VALUE)


def date_text(day: date) -> str:
    year = temporal.year_of(day)
    return f"{'-' if year < 0 else ''}{abs(year):04}-{day.month:02}-{day.day:02}"


def time_text(clock: time | datetime) -> str:
    fraction = _fraction_text(temporal.fraction_of(clock))
    return f"{clock.hour:02}:{clock.minute:02}:{clock.second:02}{fraction}{_zone_text(clock)}"


def moment_text(moment: datetime) -> str:
    return f"{date_text(moment)}T{time_text(moment)}"


def months_text(duration: Months) -> str:
    years, months = divmod(abs(duration.months), 12)
    body = _counted(years, "Y") + _counted(months, "M")
    return f"{'-' if duration.months < 0 else ''}P{body or '0M'}"


def duration_text(duration: timedelta) -> str:
    length = temporal.length_of(duration)
    days, rest = divmod(abs(length), DAY)
    hours, rest = divmod(rest, HOUR)
    minutes, rest = divmod(rest, MINUTE)
    clock = _counted(hours, "H") + _counted(minutes, "M")
    if rest or not length:
        clock += f"{rest // SECOND}{_fraction_text(rest % SECOND)}S"
    return f"{'-' if length < 0 else ''}P{_counted(days, 'D')}{'T' if clock else ''}{clock}"


def _parse_clock(text: str) -> tuple[int, tzinfo | None] | None:
    match = _TIME.fullmatch(text)
    if match is None:
        return null(Cause.BAD_VALUE)
    hour, minute, second, fraction, utc, sign, *offset, zone_name = match.groups()
    length = int(hour) * HOUR + int(minute) * MINUTE + int(second) * SECOND + _nanos(fraction)
    if length > DAY:
        return null(Cause.BAD_VALUE)
    if sign:
        seconds = int(offset[0]) * 3600 + int(offset[1]) * 60 + int(offset[2] or 0)
        zone = zone_at_offset(timedelta(seconds=-seconds if sign == "-" else seconds))
    elif zone_name:
        zone = named_zone(zone_name)
    else:
        return length, UTC if utc else None
    return None if zone is None else (length, zone)


@functools.cache
def _zone_names() -> set[str]:
    return zoneinfo.available_timezones()


def _zone_text(clock: time | datetime) -> str:
    if isinstance(clock.tzinfo, zoneinfo.ZoneInfo):
        return f"@{clock.tzinfo.key}"
    offset = clock.utcoffset()
    if not offset:
        return "" if offset is None else "Z"
    minutes, seconds = divmod(abs(offset).seconds, 60)
    text = f"{'-' if offset.days < 0 else '+'}{minutes // 60:02}:{minutes % 60:02}"
    return f"{text}:{seconds:02}" if seconds else text


def _nanos(digits: str | None) -> int:
    return int((digits or "").ljust(9, "0"))


def _fraction_text(nanos: int) -> str:
    return f".{nanos:09}".rstrip("0") if nanos else ""


def _counted(count: int, unit: str) -> str:
    return f"{count}{unit}" if count else ""
