"""Numbers and dates as a spreadsheet spells them, rewritten as FEEL reads them.

A file has one way to write each. Where its cells do not show which, nothing is guessed.
"""

import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence

import msgspec

from gate.errors import UsageError
from gate.feel.values import Kind
from gate.records.sources.base import FileSettings, Source

Cells = list[str]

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
_LOOKS = 0.8
_SAMPLE = 300


class Speller:
    def __init__(
        self,
        source: Source,
        settings: FileSettings,
        names: Mapping[int, str],
        kinds: Mapping[str, Kind] | None,
        whole_column: Callable[[int], Iterable[Sequence[str]]],
    ) -> None:
        """`whole_column` reads the file again, if it can be, for cells that settle a doubt."""
        self._source, self._names, self._whole_column = source, names, whole_column
        self._mark: str | None = settings.decimal
        self._order: str | None = settings.date_order
        self._guesses = kinds is None
        self._kinds = (
            {at: kinds.get(name) for at, name in names.items()} if kinds is not None else {}
        )

    def respell(self, columns: dict[int, Cells], places: Sequence[int]) -> None:
        for at, cells in columns.items():
            if at not in self._kinds and any(cells):
                self._kinds[at] = _look_of(cells)
        for at, cells in columns.items():
            kind = self._kinds.get(at)
            if kind is Kind.NUMBER and (self._mark == "," or _MARKS.search("\n".join(cells))):
                self._mark = self._mark or self._find_mark(at, columns, places)
                if self._kinds[at]:
                    columns[at] = _as_numbers(cells, self._mark or ".")
            elif kind is Kind.NUMBER and not self._mark:
                self._mark = _most_shown(map(_mark_shown, cells[:_SAMPLE]))
            elif kind in _DATES and not _ISO.fullmatch("\n".join(cells) + "\n"):
                self._order = self._order or self._find_order(at, columns, places)
                if self._kinds[at]:
                    spelled = {cell: _as_date(cell, self._order, kind) for cell in set(cells)}
                    columns[at] = list(map(spelled.__getitem__, cells))

    def _find_mark(self, at: int, columns: dict[int, Cells], places: Sequence[int]) -> str | None:
        numbers = (cells for each, cells in columns.items() if self._kinds.get(each) is Kind.NUMBER)
        shown = _most_shown(map(_mark_shown, itertools.chain(*numbers)))
        doubtful = (n for n, c in enumerate(columns[at]) if "," in c and _NUMBERS[","].fullmatch(c))
        if shown or (first := next(doubtful, None)) is None:
            return shown
        question = (
            "may have a decimal comma or a thousands separator; say --decimal , or --decimal ."
        )
        return self._settle(at, _mark_shown, columns[at][first], places[first], question)

    def _find_order(self, at: int, columns: dict[int, Cells], places: Sequence[int]) -> str | None:
        dates = (cells for each, cells in columns.items() if self._kinds.get(each) in _DATES)
        order = _most_shown(map(_order_shown, itertools.chain(*dates)))
        doubtful = (n for n, cell in enumerate(columns[at]) if _needs_order(cell))
        if not order and (first := next(doubtful, None)) is not None:
            question = (
                "may have the day or the month first; say --date-order dmy or --date-order mdy"
            )
            order = self._settle(at, _order_shown, columns[at][first], places[first], question)
        self._source.settled = msgspec.structs.replace(self._source.settled, date_order=order)
        return order

    def _settle(
        self, at: int, shows: Callable[[str], str | None], cell: str, line: int, question: str
    ) -> str | None:
        for cells in self._whole_column(at):
            if answer := _most_shown(map(shows, cells)):
                return answer
        doubt = f'{self._source.name}, line {line}: "{cell}" in "{self._names[at]}" {question}'
        if not self._guesses:
            raise UsageError(doubt)
        self._source.notes.append(f"{doubt}. Until then the column is text")
        self._kinds[at] = None
        return None


def _look_of(cells: Cells) -> Kind | None:
    filled = [cell for cell in cells if cell.strip()][:_SAMPLE]
    numbers = sum(any(each.fullmatch(cell) for each in _NUMBERS.values()) for cell in filled)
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


def _most_shown(votes: Iterable[str | None]) -> str | None:
    counts = Counter(filter(None, votes))
    return counts.most_common(1)[0][0] if counts else None


def _mark_shown(cell: str) -> str | None:
    fitting = [mark for mark, number in _NUMBERS.items() if number.fullmatch(cell)]
    return fitting[0] if len(fitting) == 1 else None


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
