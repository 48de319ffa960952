"""Fields that the rules read and no record has had, which is usually a typing mistake."""

import json
from collections.abc import Callable, Iterable, Sequence

from gate.records.json import decode_object

RECORDS_BEFORE_WARNING = 1000


class UnseenFields:
    def __init__(self, fields: Iterable[str]) -> None:
        self._spellings = {field: _spellings(field) for field in fields}
        self._records = 0

    @property
    def names(self) -> list[str]:
        return list(self._spellings)

    @property
    def suspects(self) -> set[str] | None:
        """The unseen fields, once enough records have passed for that to mean something."""
        return set(self.names) if self._records >= RECORDS_BEFORE_WARNING else None

    def look_at(self, values: Sequence[bytes | None]) -> None:
        self._records += len(values)
        for field, spellings in list(self._spellings.items()):
            # A search for the name is far cheaper than decoding, and nearly always settles it.
            candidates = (v for name in spellings for v in values if v and name in v)
            records = map(decode_object, candidates)
            if any(isinstance(record, dict) and field in record for record in records):
                del self._spellings[field]


class UnseenInMessages(UnseenFields):
    """Where a record is only a part of its value, the judge itself notes the fields."""

    def __init__(self, unseen: Callable[[], set[str]]) -> None:
        super().__init__(())
        self._unseen = unseen

    @property
    def names(self) -> list[str]:
        return sorted(self._unseen())


def _spellings(field: str) -> set[bytes]:
    return {json.dumps(field, ensure_ascii=escaped).encode() for escaped in (False, True)}
