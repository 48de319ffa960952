"""The console's pages, each from a request's parameters to what its template shows."""

import itertools
import time
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from functools import cached_property
from http import HTTPStatus
from typing import Any
from urllib.parse import urlencode

from gate.errors import UsageError
from gate.insight import report
from gate.insight.console.records import Records
from gate.insight.console.server import Response
from gate.insight.models.behaviour import Behaviour, behaviour_of
from gate.insight.store import Store, Stream
from gate.insight.views import behaviour, formats
from gate.insight.views.errors import COLUMNS, FIELD, Errors
from gate.insight.views.period import SPANS, Period
from gate.insight.views.quality import Quality
from gate.quality.context import moment

Data = dict[str, Any]

_PAGE_ROWS, _MOST_PAGES = 50, 200
_TYPES = {".json": "application/json", ".csv": "text/csv", ".xml": "application/xml"}


class Console:
    def __init__(
        self,
        store: Store,
        records: Records,
        behaviours: Callable[[], dict[Stream, Behaviour]] = dict,
    ) -> None:
        """`behaviours` gives the models that are worked out already."""
        self.store, self.records, self.behaviours = store, records, behaviours

    def answer(self, path: str, query: dict[str, str]) -> Response:
        if not (streams := self.store.streams()):
            return _notice(
                "No events yet",
                "A gate writes one as it starts. This page reloads itself.",
                HTTPStatus.OK,
                reloads=True,
            )
        try:
            request = _Request(self, streams, path, query)
            if path.startswith("/report.") and (suffix := path.removeprefix("/report")) in _TYPES:
                text = formats.WRITERS[suffix](request.everything())
                return Response([text], type=_TYPES[suffix], file_name=path[1:])
            if path == "/errors.csv":
                return Response(request.errors_as_csv(), type="text/csv", file_name=path[1:])
            page = path[1:] or "overview"
            if page not in _PAGES:
                return _notice("No such page", "Start from the overview.", HTTPStatus.NOT_FOUND)
            return Response(
                [
                    formats.as_html(
                        f"{page}.html",
                        page=page,
                        request=request,
                        link=request.link,
                        **_PAGES[page](request),
                    )
                ]
            )
        except UsageError as error:
            return _notice("That cannot be shown", str(error), HTTPStatus.BAD_REQUEST)


def _notice(title: str, text: str, status: HTTPStatus, reloads: bool = False) -> Response:
    return Response(
        [formats.as_html("notice.html", title=title, text=text, reloads=reloads)], status
    )


class _Request:
    def __init__(
        self, console: Console, streams: list[Stream], path: str, query: dict[str, str]
    ) -> None:
        self._console, self.streams, self.query = console, streams, query
        self._scope = {
            name: query[name] for name in ("environment", "group", "span") if name in query
        }
        fitting = (
            s
            for s in streams
            if query.get("environment", s.environment) == s.environment
            and query.get("group", s.group) == s.group
        )
        stream, self.span, self.spans = next(fitting, None), query.get("span", "24h"), SPANS
        if stream is None or self.span not in SPANS:
            raise UsageError("There is no such environment, group or span.")
        self.stream, self._now = stream, int(time.time() * 1000)
        self._scope |= {"environment": stream.environment, "group": stream.group}
        self.period = Period.of(console.store, stream, SPANS[self.span], self._now)
        self.filters = {
            name: value
            for name, value in query.items()
            if name in COLUMNS or name.startswith(FIELD)
        }
        if query.get("column"):
            self.filters[query["column"]] = query.get("value", "")

    def link(self, page: str, given: Data | None = None, /, **more: object) -> str:
        """Within the same environment, group and span. None leaves a parameter out."""
        parameters = {
            name: v for name, v in (self._scope | (given or {}) | more).items() if v is not None
        }
        return f"./{'' if page == 'overview' else page}?{urlencode(parameters)}"

    def _number(self, name: str, most: int, default: int | None = None) -> int:
        text = self.query.get(name, str(default))
        if not (text.isascii() and text.isdigit() and len(text) < 19 and int(text) <= most):
            raise UsageError(f"The {name} must be a whole number, up to {most:,}.")
        return int(text)

    @cached_property
    def _quality(self) -> Quality:
        return Quality(self.period, datetime.now(UTC).date())

    def _behaviour(self) -> Behaviour:
        store, known = self._console.store, self._console.behaviours().get(self.stream)
        return known or behaviour_of(
            store, self.stream, store.rules(self.stream).description, self._now
        )

    def everything(self) -> Data:
        about = {"environment": self.stream.environment, "group": self.stream.group}
        return (
            report.gather(self._quality, self._behaviour())
            | about
            | {"history": behaviour.happenings(self.period)}
        )

    def counted(self) -> Data:
        return {"quality": self._quality}

    def errors(self) -> Data:
        errors, number = (
            Errors(self.period, self.filters),
            max(1, self._number("page", _MOST_PAGES, 1)),
        )
        sort, total = self.query.get("sort", "-time"), errors.count()
        rows = list(errors.rows(sort, _PAGE_ROWS, (number - 1) * _PAGE_ROWS))
        quoted = [
            FIELD + name for name in dict.fromkeys(name for row in rows for name in row["fields"])
        ]
        used = [
            name
            for name in COLUMNS
            if name not in self.filters and any(row[name] not in (None, "") for row in rows)
        ]
        pair = [self.query.get(name, "") for name in ("down", "across")]
        identifier, key = self.filters.get("id"), self.filters.get("key")
        about = self._quality if identifier else None
        return {
            "rows": rows,
            "total": total,
            "sort": sort,
            "number": number,
            "scope": self._scope,
            "has_next": number < _MOST_PAGES and number * _PAGE_ROWS < total,
            "columns": [*used, *quoted],
            "choices": [name for name in (*COLUMNS, *quoted) if name != "time"],
            "pair": pair,
            "cross": errors.two_way(*pair) if all(pair) else None,
            "defect": about
            and next((each for each in about.defects if each["id"] == identifier), None),
            "entry": about
            and next((each for each in about.registry if each["id"] == identifier), None),
            "device": key and next(iter(errors.worst_devices(1)), None),
            "silences": key and behaviour.happenings(self.period, of_keys=True, key=key),
        }

    def errors_as_csv(self) -> Iterator[str]:
        errors = Errors(self.period, self.filters)
        rows, quoted = errors.rows(self.query.get("sort", "-time")), errors.quoted_fields()
        first = list(itertools.islice(rows, 1000))  # So that a mistake shows before the download.

        def lines() -> Iterator[str]:
            yield formats.csv_lines([[*COLUMNS, *(FIELD + name for name in quoted)]])
            for part in itertools.chain(
                [first], iter(lambda: list(itertools.islice(rows, 1000)), [])
            ):
                yield formats.csv_lines(
                    [*map(row.get, COLUMNS), *map(row["fields"].get, quoted)] for row in part
                )

        return lines()

    def devices(self) -> Data:
        return {
            "devices": Errors(self.period, self.filters).worst_devices(report.DEVICES_SHOWN),
            "silences": behaviour.happenings(self.period, of_keys=True),
        }

    def record(self) -> Data:
        """Only one that the log reports, so the console is no window on other topics."""
        topic, partition, offset = (
            self.query.get("topic", ""),
            self._number("partition", 2**31 - 1),
            self._number("offset", 10**18 - 1),
        )
        place = {"topic": topic, "partition": str(partition), "offset": str(offset)}
        whole = Period.of(self._console.store, self.stream, None, self._now)
        defects = list(Errors(whole, place).rows("reading", 1000))
        if not defects:
            raise UsageError("No defect is stored for that record.")
        outcomes = self._console.store.outcomes(row["profile"] or "" for row in defects)
        judged = {
            row["reading"]: outcomes[row["profile"]]
            for row in defects
            if row["profile"] in outcomes
        }
        record = self._console.records.fetch(topic, partition, offset)
        ranks = {
            each.name: each.ranks
            for each in self._console.store.rules(self.stream).description.decisions
        }
        stamp = record.get("timestamp")
        return {
            "place": place,
            "defects": defects,
            "judged": judged,
            "record": record,
            "ranks": ranks,
            "stamp": stamp and f"{moment(stamp):%Y-%m-%d %H:%M:%S}",
        }

    def models(self) -> Data:
        return {"models": behaviour.models(self._behaviour())}

    def history(self) -> Data:
        return {"happenings": behaviour.happenings(self.period)}


_PAGES: dict[str, Callable[[_Request], Data]] = {
    **dict.fromkeys(("overview", "hierarchy", "defects", "registry"), _Request.counted),
    **{
        name: getattr(_Request, name)
        for name in ("errors", "devices", "record", "models", "history")
    },
}
