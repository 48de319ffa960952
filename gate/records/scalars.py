"""The scalars of binary formats, as the FEEL values that their JSON would have given."""

import base64
import math
import struct
from datetime import UTC, date, datetime, timedelta, tzinfo
from decimal import Decimal

from gate.feel import temporal
from gate.records.faults import DoesNotFit

_SINGLE = struct.Struct("f")
_SINGLE_LIMIT = 3.4028235e38
_EPOCH = datetime.fromtimestamp(0, UTC)
_EPOCH_INSTANT = temporal.instant_of(_EPOCH)
_MICROSECOND = timedelta(microseconds=1)
_LAST_PLAIN_NANOSECOND = 250_000_000_000 * temporal.SECOND
_MAX_DECIMAL_BYTES = 1000


def from_double(number: float) -> Decimal | None:
    return Decimal(repr(number)) if math.isfinite(number) else None


def from_single(number: float) -> Decimal | None:
    """The fewest digits that name this float: 21.3, and not 21.299999237060547."""
    if not math.isfinite(number):
        return None
    for digits in (".6g", ".7g", ".8g"):
        text = format(number, digits)
        if abs(float(text)) < _SINGLE_LIMIT and _SINGLE.unpack(_SINGLE.pack(float(text))) == (
            number,
        ):
            return Decimal(text)
    return Decimal(format(number, ".9g"))


def as_floats(number: Decimal | int) -> tuple[Decimal | None, ...]:
    """How it reads after a double, or a float, has held it."""
    double = float(Decimal(number))
    single = _SINGLE.unpack(_SINGLE.pack(double))[0] if abs(double) < _SINGLE_LIMIT else math.inf
    return from_double(double), from_single(single)


def from_bytes(content: bytes) -> str:
    return base64.b64encode(content).decode()


def from_unscaled(content: bytes, scale: int) -> Decimal | None:
    if len(content) > _MAX_DECIMAL_BYTES:
        return None
    return Decimal(f"{int.from_bytes(content, signed=True)}e{-scale}")


def to_unscaled(number: Decimal | int, scale: int, size: int | None = None) -> bytes:
    """Refuses to round."""
    if abs(Decimal(number).adjusted()) + abs(scale) > _MAX_DECIMAL_BYTES:
        raise DoesNotFit
    above, under = number.as_integer_ratio()
    unscaled, rest = divmod(above * 10 ** max(scale, 0), under * 10 ** max(-scale, 0))
    if rest:
        raise DoesNotFit
    return int(unscaled).to_bytes(size or unscaled.bit_length() // 8 + 1, signed=True)


def from_epoch(nanoseconds: int, zone: tzinfo | None = UTC) -> datetime | None:
    if zone is UTC and 0 <= nanoseconds < _LAST_PLAIN_NANOSECOND and not nanoseconds % 1000:
        return _EPOCH + _MICROSECOND * (nanoseconds // 1000)
    return temporal.moment_at(_EPOCH_INSTANT + nanoseconds, zone)


def from_days(days: int) -> date | None:
    return temporal.shift_by_duration(_EPOCH.date(), days * temporal.DAY)  # type: ignore[no-any-return]


def since_epoch(moment: date) -> int:
    """In nanoseconds."""
    return temporal.instant_of(moment) - _EPOCH_INSTANT
