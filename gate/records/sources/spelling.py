"""Numbers and dates as a spreadsheet spells them, rewritten as FEEL reads them.

A file has one way to write each. Where its cells do not show which, nothing is guessed.
"""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any

from gate.errors import UsageError
from gate.feel.values import Kind
from gate.records.sources.base import FileSettings, Source

Cells = list[str]
Shows = Callable[[str], str | None]
"""What one cell shows of the file's way to write, if anything."""

_GROUPS = " '\u00a0\u202f\u2019"
_NUMBERS = {
    ".": re.compile(
        rf"\s*[-+]?(?:[1-9]\d{{0,2}}(?:[,{_GROUPS}]\d{{3}})+|\d*)(?:\.\d+)?(?:[eE][-+]?\d+)?\s*"
    ),
    ",": re.compile(
        rf"\s*[-+]?(?:[1-9]\d{{0,2}}(?:[.{_GROUPS}]\d{{3}})+|\d*)(?:,\d+)?(?:[eE][-+]?\d+)?\s*"
    ),
}
_PLAIN_NUMBER = {
    ".": str.maketrans("", "", f",{_GROUPS}"),
    ",": str.maketrans(",", ".", f".{_GROUPS}"),
}
_PHONE = re.compile(r"\+?\d+( \d+)+")
_MARKS = re.compile(f"[,{_GROUPS}]")
_MONTH_NAMES = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTHS = {name: number for number, name in enumerate(_MONTH_NAMES, 1)}
_DATE = re.compile(
    r"\s*(?P<a>\d{1,4}|[a-z]{3,9})(?P<mark>[./-]|\.? )(?P<b>\d{1,2}|[a-z]{3,9})(?:[./-]|[.,]? )"
    r"(?P<c>\d{1,4})(?:(?:T|,? +)(?P<hour>\d{1,2})(?P<minute>:\d\d)(?P<second>:\d\d(?:[.,]\d+)?)?"
    r" ?(?P<half>[ap]m)?(?P<zone> ?(?:Z|UTC|[-+]\d\d:?(?:\d\d)?))?)?\s*",
    re.IGNORECASE | re.ASCII,
)
_ISO = re.compile(r"(?:\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d[^\sapAP,]*)?\n|\n)*+")
_DATES = (Kind.DATE, Kind.MOMENT)
_ORDERS = {"dmy": (2, 1, 0), "mdy": (2, 0, 1), "ymd": (0, 1, 2)}
_WHICH_MARK = "may have a decimal comma or a thousands separator; say --decimal , or --decimal ."
_WHICH_ORDER = "may have the day or the month first; say --date-order dmy, mdy or ymd"
_LIKELY_POINT = "1.234"
"""The vote of such a cell, of which it takes several to count as one for a decimal point."""
_WEAK_VOTES, _ENOUGH_VOTES, _MAJORITY, _MOSTLY = 5, 50, 0.7, 0.9
_LOOKS = 0.8
_SAMPLE = 300


class Speller:
    def __init__(
        self,
        source: Source,
        settings: FileSettings,
        names: Mapping[int, str],
        kinds: Mapping[str, Kind] | None,
        from_the_start: Callable[[Sequence[int]], Iterable[Cells]] | None,
    ) -> None:
        """`from_the_start` reads some columns again, if the file allows, to settle a doubt.

        So the answer depends on the file alone, and not on the share of it that this is given.
        """
        self._source, self._names, self._from_the_start = source, names, from_the_start
        given = {_mark_shown: settings.decimal, _order_shown: settings.date_order}
        self._shown: dict[Shows, str | None] = {k: v for k, v in given.items() if v}
        self._defaults: dict[Shows, str | None] = {
            _mark_shown: source.defaults.decimal,
            _order_shown: source.defaults.date_order,
        }
        self._is_continental = settings.separator == ";"
        self._guesses = kinds is None
        self._kinds = {} if kinds is None else {at: kinds.get(name) for at, name in names.items()}

    def respell(self, columns: dict[int, Cells], places: Sequence[int]) -> None:
        for at, cells in columns.items():
            if at not in self._kinds and any(cells):
                self._kinds[at] = _look_of(cells)
        for at, cells in columns.items():
            kind = self._kinds.get(at)
            if kind is Kind.NUMBER:
                columns[at] = self._numbers(at, columns, places)
            elif kind in _DATES and not _is_mostly_iso(cells):
                is_open = any(map(_needs_order, set(cells)))
                order: Any = self._settled(_order_shown, _DATES, columns) if is_open else None
                if order or not self._doubt(at, cells, places, _needs_order, _WHICH_ORDER):
                    spelled = {cell: _as_date(cell, order, kind) for cell in set(cells)}
                    columns[at] = list(map(spelled.__getitem__, cells))
                self._source.settled = FileSettings(date_order=order).over(self._source.settled)

    def _numbers(self, at: int, columns: dict[int, Cells], places: Sequence[int]) -> Cells:
        text = "\n".join(cells := columns[at])
        has_marks = _MARKS.search(text)
        mark = (
            self._settled(_mark_shown, [Kind.NUMBER], columns) if has_marks or "." in text else "."
        )
        if mark == ",":
            self._source.settled = FileSettings(decimal=",").over(self._source.settled)
        is_open = _may_be_grouped if self._is_continental else _needs_mark
        if mark is None and self._doubt(at, cells, places, is_open, _WHICH_MARK):
            return cells
        return _as_numbers(cells, mark or ".") if has_marks or mark == "," else cells

    def _settled(
        self, shows: Shows, kinds: Collection[Kind], columns: dict[int, Cells]
    ) -> str | None:
        """By a clear majority of the first cells that show anything, so no stray one decides."""
        if shows not in self._shown:
            indexes, votes = [at for at in columns if self._kinds.get(at) in kinds], Counter[str]()
            here = [[cell for at in indexes for cell in columns[at]]]
            for cells in self._from_the_start(indexes) if self._from_the_start else here:
                votes.update(filter(None, map(shows, cells)))
                if votes.total() - votes[_LIKELY_POINT] >= _ENOUGH_VOTES:
                    break
            weak = votes.pop(_LIKELY_POINT, 0) // (_WEAK_VOTES if votes else 1)
            votes["."] += weak if votes or not self._is_continental else 0
            (winner, count), *_ = votes.most_common()
            answer = winner if count > _MAJORITY * votes.total() else None
            if answer or self._from_the_start:
                self._shown[shows] = answer
        return self._shown.get(shows) or self._defaults[shows]

    def _doubt(
        self,
        at: int,
        cells: Cells,
        places: Sequence[int],
        is_open: Callable[[str], bool],
        question: str,
    ) -> bool:
        """Raises for a declared column. One that was only guessed at stays text."""
        for cell, line in zip(cells, places, strict=True):
            if is_open(cell):
                doubt = (
                    f'{self._source.name}, line {line}: "{cell}" in "{self._names[at]}" {question}'
                )
                if not self._guesses:
                    raise UsageError(doubt)
                self._source.notes.append(f"{doubt}. Until then the column is text")
                self._kinds[at] = None
                return True
        return False


def _look_of(cells: Cells) -> Kind | None:
    filled = [cell for cell in cells if cell.strip()][:_SAMPLE]
    numbers = sum(
        any(each.fullmatch(cell) for each in _NUMBERS.values())
        for cell in filled
        if not _PHONE.fullmatch(cell)
    )
    if numbers >= _LOOKS * len(filled):
        return Kind.NUMBER
    return Kind.MOMENT if sum(map(_looks_like_date, filled)) >= _LOOKS * len(filled) else None


def _looks_like_date(cell: str) -> bool:
    """A version such as 1.2.10 does not, and nor does a code such as abc-12-34."""
    parts = _DATE.fullmatch(cell)
    if parts is None or (parts["mark"] == "." and 4 not in (len(parts["a"]), len(parts["c"]))):
        return False
    has_order = _own_order(parts) == "ymd"
    return has_order or any(_as_date(cell, order, None) != cell for order in ("dmy", "mdy"))


def _is_mostly_iso(cells: Cells) -> bool:
    """Then a cell in another spelling is a defect, and not the file's way."""
    if _ISO.fullmatch("\n".join(cells) + "\n"):
        return True
    filled = list(filter(None, cells))
    return sum(bool(_ISO.fullmatch(f"{cell}\n")) for cell in filled) >= _MOSTLY * len(filled)


def _mark_shown(cell: str) -> str | None:
    fitting = [mark for mark, number in _NUMBERS.items() if number.fullmatch(cell)]
    return fitting[0] if len(fitting) == 1 else _LIKELY_POINT if fitting and "." in cell else None


def _may_be_grouped(cell: str) -> bool:
    return _needs_mark(cell) or _mark_shown(cell) == _LIKELY_POINT


def _needs_mark(cell: str) -> bool:
    return "," in cell and bool(_NUMBERS[","].fullmatch(cell))


def _as_numbers(cells: Cells, mark: str) -> Cells:
    fits, plain = _NUMBERS[mark].fullmatch, _PLAIN_NUMBER[mark]
    return [cell.translate(plain) if cell.strip() and fits(cell) else cell for cell in cells]


def _own_order(parts: re.Match[str]) -> str | None:
    """Where the spelling itself settles it."""
    if parts["a"].isalpha():
        return "mdy"
    if len(parts["a"]) == 4:
        return "ymd"
    return "dmy" if parts["b"].isalpha() else None


def _needs_order(cell: str) -> bool:
    parts = _DATE.fullmatch(cell)
    return bool(parts and not _own_order(parts))


def _order_shown(cell: str) -> str | None:
    parts = _DATE.fullmatch(cell)
    if parts is None or _own_order(parts):
        return None
    if parts["mark"] == "-" and len(parts["c"]) == 2:
        return None  # The year may as well come first.
    first, second = int(parts["a"]), int(parts["b"])
    if second <= 12 and (12 < first <= 31 or parts["mark"] == "."):
        return "dmy"
    return "mdy" if first <= 12 < second <= 31 else None


def _as_date(cell: str, order: str | None, kind: Kind | None) -> str:
    """What is no date stays as it is, for the rules to find."""
    parts = _DATE.fullmatch(cell)
    if parts is None or not (order := _own_order(parts) or order):
        return cell
    year, month, day = (parts.group("a", "b", "c")[at] for at in _ORDERS[order])
    month = _MONTHS.get(month[:3].lower(), 0) if month.isalpha() else int(month)
    if not (day.isdigit() and year.isdigit() and len(year) in (2, 4) and 1 <= month <= 12):
        return cell
    if not 1 <= int(day) <= 31:
        return cell
    century = "" if len(year) == 4 else "19" if year >= "69" else "20"
    text = f"{century}{year}-{month:02}-{int(day):02}"
    if parts["hour"] is None:
        return text
    hour, half = int(parts["hour"]), (parts["half"] or "").lower()
    hour = hour % 12 + 12 * (half == "pm") if half and hour <= 12 else hour
    clock = f"{hour:02}{parts['minute']}{(parts['second'] or ':00').replace(',', '.')}"
    is_only_a_day = kind is Kind.DATE and clock == "00:00:00"
    return text if is_only_a_day else f"{text}T{clock}{(parts['zone'] or '').strip()}"
