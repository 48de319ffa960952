"""DMN 1.0 to 1.5 XML, and the files that it imports, as elements with their requirements."""

from __future__ import annotations

import functools
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree.ElementTree import Element as Xml
from xml.etree.ElementTree import ParseError

import defusedxml
from defusedxml import ElementTree

from gate.dmn import version_1_0
from gate.dmn.dialect import DIALECTS, Dialect, DialectName, detect
from gate.errors import RulesError

MAX_FILE_BYTES = 64 * 2**20

DECISION, INPUT = "decision", "inputData"
KNOWLEDGE, SERVICE = "businessKnowledgeModel", "decisionService"

_DMN_NAMESPACE = "www.omg.org/spec/DMN/"
_REQUIREMENTS = ("informationRequirement/*[@href]", "knowledgeRequirement/*[@href]")
_SERVICE_PARTS = ("outputDecision", "encapsulatedDecision", "inputDecision", "inputData")


@dataclass(eq=False)
class Element:
    """A decision, an input, a business knowledge model or a decision service."""

    file: Definitions
    xml: Xml
    name: str

    @property
    def kind(self) -> str:
        return self.xml.tag

    @property
    def variable(self) -> str:
        """The name by which expressions read it."""
        variable = self.xml.find("variable")
        return (None if variable is None else variable.get("name")) or self.name

    @property
    def type_ref(self) -> str | None:
        variable = self.xml.find("variable")
        return None if variable is None else variable.get("typeRef") or None

    def links(self, *paths: str) -> list[Element]:
        hrefs = (link.get("href", "") for path in paths for link in self.xml.iterfind(path))
        return [self.file.follow(href) for href in hrefs]

    def requirements(self) -> list[Element]:
        return self.links(*(_SERVICE_PARTS if self.kind == SERVICE else _REQUIREMENTS))


@dataclass(eq=False)
class Definitions:
    """One DMN file."""

    path: Path
    xml: Xml
    dialect: Dialect
    prefix: str = ""
    """What its elements' names start with, seen from the model that imports it."""
    elements: dict[str, Element] = field(default_factory=dict)
    imports: dict[str, Definitions] = field(default_factory=dict)
    missing_imports: dict[str, str] = field(default_factory=dict)

    @property
    def namespace(self) -> str:
        return self.xml.get("namespace", "")

    @functools.cached_property
    def variables(self) -> set[str]:
        return {element.variable for element in self.elements.values() if element.kind != INPUT}

    def follow(self, href: str) -> Element:
        namespace, _, identifier = href.rpartition("#")
        for file in (self, *self.imports.values()):
            if namespace in ("", file.namespace) and identifier in file.elements:
                return file.elements[identifier]
        for name, missing in self.missing_imports.items():
            if missing == namespace:
                raise self.missing(name)
        raise RulesError(f'it requires "{href}", which is not in the model')

    def missing(self, import_name: str) -> RulesError:
        return RulesError(
            f'the import "{import_name}" is missing: put the DMN file with the namespace '
            f"{self.missing_imports[import_name]} in the model's folder"
        )


def read(path: Path, dialect: DialectName | None = None) -> list[Definitions]:
    """The model, and after it every file that it imports, directly or not."""
    files = [_definitions(path, _parse(path), dialect)]
    neighbours: dict[str, list[tuple[Path, Xml]]] | None = None
    for file in files:
        for link in file.xml.iterfind("import"):
            name, namespace = link.get("name", ""), link.get("namespace", "")
            found = next((each for each in files if each.namespace == namespace), None)
            neighbours = neighbours or _neighbours(path.parent)
            if found is None and namespace in neighbours:
                first, *others = neighbours[namespace]
                if others:
                    raise RulesError(
                        f'{file.path}: the import "{name}" could be {first[0]} or {others[0][0]}, '
                        "which share a namespace; move one out of the folder"
                    )
                found = _definitions(*first, dialect)
                found.prefix = f"{file.prefix}{name}." if name else file.prefix
                files.append(found)
            if found is None:
                file.missing_imports[name] = namespace
            else:
                file.imports[name] = found
    return files


def _definitions(path: Path, root: Xml, dialect: DialectName | None) -> Definitions:
    file = Definitions(path, root, DIALECTS[dialect] if dialect else detect(root))
    parts = [part for part in root if part.tag in (DECISION, INPUT, KNOWLEDGE, SERVICE)]
    uses = Counter(part.get("name") for part in parts if part.tag == DECISION)
    for number, part in enumerate(parts, 1):
        identifier, name = part.get("id") or f"element {number}", part.get("name")
        if identifier in file.elements:
            raise RulesError(f'{path}: two elements have the id "{identifier}"; change one')
        is_ambiguous = part.tag == DECISION and uses[name] > 1
        file.elements[identifier] = Element(
            file, part, name if name and not is_ambiguous else identifier
        )
    return file


def _neighbours(folder: Path) -> dict[str, list[tuple[Path, Xml]]]:
    """An import is found by its namespace. Its stated location is never opened."""
    found: dict[str, list[tuple[Path, Xml]]] = {}
    for path in [*sorted(folder.glob("*.dmn")), *sorted(folder.glob("[!.]*/*.dmn"))]:
        try:
            root = _parse(path)
        except RulesError:
            continue  # Another model's fault, unless it leaves an import missing.
        found.setdefault(root.get("namespace", ""), []).append((path, root))
    return found


def _parse(path: Path) -> Xml:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise RulesError(f"{path}: a model may have at most {MAX_FILE_BYTES >> 20} MiB")
        root: Xml = ElementTree.fromstring(path.read_bytes())
    except OSError as error:
        raise RulesError(f"{path}: {error.strerror}") from None
    except defusedxml.DefusedXmlException:
        raise RulesError(f"{path}: XML entities are not resolved; remove the DOCTYPE") from None
    except (ParseError, ValueError, LookupError) as error:
        raise RulesError(f"{path}: not well-formed XML: {error}") from None
    for part in root.iter():
        namespace, _, tag = part.tag.rpartition("}")
        if _DMN_NAMESPACE in namespace:
            part.tag = tag
    if root.tag == "Definitions":
        version_1_0.upgrade(root)
    if root.tag != "definitions":
        raise RulesError(f"{path}: not a DMN model, since its root element is {root.tag}")
    return root
