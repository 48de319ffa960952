"""A report as JSON, CSV, XML or HTML. Whatever text it holds stays text in each."""

import csv
import functools
import io
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from typing import Any
from xml.etree import ElementTree

import jinja2

from gate.feel import numbers
from gate.feel.values import to_text
from gate.insight.views import graph

Data = dict[str, Any]

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_STARTS_A_FORMULA = re.compile(r"\s*[-+=@\uff1d\uff0b\uff0d\uff20]|[\t\r\n]").match


def _plain(value: object) -> object:
    return float(value) if isinstance(value, Decimal) else to_text(value)


def as_json(report: Data) -> str:
    return json.dumps(report, indent=1, default=_plain) + "\n"


def csv_lines(rows: Iterable[Sequence[object]]) -> str:
    """Every cell is quoted, so that no other separator can start a new one."""
    csv.writer(text := io.StringIO(), quoting=csv.QUOTE_ALL).writerows(
        map(_as_text, row) for row in rows
    )
    return text.getvalue()


def _as_text(cell: object) -> object:
    is_risky = isinstance(cell, str) and _STARTS_A_FORMULA(cell) and numbers.parse(cell) is None
    return f"'{cell}" if is_risky else cell


def as_csv(report: Data) -> str:
    """A row for each figure."""

    def figures(value: Any, path: tuple[str, ...]) -> Iterator[tuple[object, ...]]:
        if isinstance(value, dict):
            for name, entry in value.items():
                yield from figures(entry, (*path, name))
        elif isinstance(value, list):
            for number, item in enumerate(value, 1):
                yield from figures(item, (*path, _name_of(item) or str(number)))
        else:
            yield path[0], "".join(path[1:2]), "/".join(path[2:]), value

    return csv_lines(
        [("section", "item", "measure", "value"), *figures(json.loads(as_json(report)), ())]
    )


def _name_of(item: object) -> str | None:
    if not isinstance(item, dict) or "offset" in item:
        return None
    name = next(
        (str(item[key]) for key in ("id", "name", "key", "result", "from") if key in item), None
    )
    return f"{item['kind']}: {name}" if item.get("kind") else name


def as_xml(report: Data) -> str:
    def element(tag: str, value: Any) -> ElementTree.Element:
        is_name = re.fullmatch("(?!xml)[a-z][a-z_0-9]*", tag)
        made = ElementTree.Element(tag) if is_name else ElementTree.Element("entry", name=tag)
        if isinstance(value, dict):
            made.extend(element(*entry) for entry in value.items() if entry[1] is not None)
        elif isinstance(value, list):
            made.extend(element("item", item) for item in value)
        else:
            made.text = value if isinstance(value, str) else json.dumps(value)
        return made

    ElementTree.indent(root := element("report", json.loads(as_json(report))))
    return (
        _NOT_XML.sub("\ufffd", ElementTree.tostring(root, "unicode", xml_declaration=False)) + "\n"
    )


@functools.cache
def _templates() -> jinja2.Environment:
    loader = jinja2.PackageLoader("gate.insight", "templates")
    templates = jinja2.Environment(
        loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    templates.finalize = lambda value: "" if value is None else value
    templates.filters |= {
        "count": "{:,}".format,
        "share": _share,
        "figure": _figure,
        "text": to_text,
    }
    templates.globals |= {"lay_out": graph.lay_out, "BOX": (graph.WIDTH, graph.HEIGHT)}
    return templates


def _share(share: float) -> str:
    """Never all or nothing, unless it is."""
    return "<0.1%" if 0 < share < 0.0005 else ">99.9%" if 0.9995 <= share < 1 else f"{share:.1%}"


def _figure(value: object) -> str:
    is_number = isinstance(value, float | Decimal | int) and not isinstance(value, bool)
    return f"{float(value):,.6g}" if is_number else to_text(value)  # type: ignore[arg-type]


def as_html(template: str, **context: object) -> str:
    return _templates().get_template(template).render(context)


WRITERS = {".json": as_json, ".csv": as_csv, ".xml": as_xml}
