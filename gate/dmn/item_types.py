"""Item definitions as FEEL types."""

from xml.etree.ElementTree import Element as Xml

from gate.dmn.reader import Definitions
from gate.errors import RulesError
from gate.feel.standalone import compile_text
from gate.feel.types import ANY, NAMED_TYPES, Type
from gate.feel.values import Kind

_ALIASES = {name.lower(): found for name, found in NAMED_TYPES.items()} | {
    **dict.fromkeys(("integer", "int", "long", "double", "decimal"), NAMED_TYPES[Kind.NUMBER]),
    "datetime": NAMED_TYPES[Kind.MOMENT],
    "daytimeduration": NAMED_TYPES[Kind.DURATION],
    "yearmonthduration": NAMED_TYPES[Kind.MONTHS],
    "<undefined>": ANY,
}


class ItemTypes:
    def __init__(self) -> None:
        self._built: dict[Xml, Type] = {}

    def named(self, file: Definitions, name: str) -> Type | None:
        found = self.definition(file, name)
        if found:
            return self._build(*found)
        prefix = name.partition(".")[0]
        if prefix in file.missing_imports:
            raise file.missing(prefix)
        # DMN 1.1 writes types as qualified names, such as feel:number.
        return _ALIASES.get(name.rpartition(":")[2].removeprefix("feel.").strip().lower())

    def definition(self, file: Definitions, name: str) -> tuple[Definitions, Xml] | None:
        places = [(file, name.rpartition(":")[2])]
        for prefix, imported in file.imports.items():
            if not prefix or name.startswith((f"{prefix}.", f"{prefix}:")):
                places.append((imported, name[len(prefix) + 1 :] if prefix else name))
        for place, local_name in places:
            for item in place.xml.iterfind("itemDefinition"):
                if item.get("name") == local_name:
                    return place, item
        return None

    def _build(self, file: Definitions, item: Xml) -> Type:
        if item in self._built:
            return self._built[item]
        whole = self._built[item] = Type()
        single = whole
        if item.get("isCollection") == "true":
            whole.kind, whole.item = Kind.LIST, (single := Type())
        try:
            self._fill(single, file, item)
            _constrain(single, item.findtext("allowedValues/text"))
            _constrain(whole, item.findtext("typeConstraint/text"))
        except RulesError as error:
            del self._built[item]
            raise RulesError(f'in the type "{item.get("name")}", {error}') from None
        return whole

    def _fill(self, single: Type, file: Definitions, item: Xml) -> None:
        components = item.findall("itemComponent")
        base_name = (item.findtext("typeRef") or "").strip()
        if components:
            single.kind, single.entries = Kind.CONTEXT, {}
            for component in components:
                single.entries[component.get("name", "")] = self._build(file, component)
        elif item.find("functionItem") is not None:
            single.kind = Kind.FUNCTION
        elif base_name:
            base = self.named(file, base_name)
            if base is None:
                raise RulesError(f'there is no type named "{base_name}"')
            single.kind, single.item, single.entries = base.kind, base.item, base.entries
            single.allows, single.constraints = base.allows, base.constraints


def _constrain(declared: Type, tests: str | None) -> None:
    if not tests or not tests.strip():
        return
    passes, inherited = compile_text(tests, as_tests=True, has_clock=False), declared.allows
    declared.constraints += (tests,)
    declared.allows = lambda value: (not inherited or inherited(value)) and passes({}, value)
