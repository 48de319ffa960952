"""One line of progress now and then."""

import logging
from collections.abc import Callable

from gate.stream.status import Status

REPORT_SECONDS = 10.0

log = logging.getLogger("gate")


class Progress:
    def __init__(self, read_status: Callable[[], Status], now: float) -> None:
        self._read_status = read_status
        self._since, self._records = now, 0
        self._warned: set[str] = set()

    def report(self, now: float) -> None:
        """Says nothing while nothing happens."""
        status = self._read_status()
        totals = status.counts.overall()
        if totals.records > self._records:
            routes = ", ".join(f"{count:,} {route}" for route, count in totals.routes.items())
            rate = (totals.records - self._records) / max(now - self._since, 1e-3)
            lag = sum(status.lag.values())
            log.info(
                "%s records (%s); %s a second; lag %s",
                f"{totals.records:,}",
                routes,
                f"{rate:,.0f}",
                f"{lag:,}",
            )
        self._since, self._records = now, totals.records
        for field in sorted((status.unseen_fields or set()) - self._warned):
            log.warning(
                'The rules read the field "%s", which no record has had. Is it misspelt?', field
            )
            self._warned.add(field)
