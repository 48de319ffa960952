"""Declared types that convert a value, where the standard would only check it."""

import functools
from dataclasses import dataclass
from typing import Protocol, cast

from gate.dmn.dialect import Converter, Dialect
from gate.errors import RulesError
from gate.feel import nodes
from gate.feel.compiler import Compiler, Extension
from gate.feel.nodes import Node
from gate.feel.numbers import NUMBER_TYPES
from gate.feel.program import Code
from gate.feel.scope import Scope
from gate.feel.types import read_number, read_string
from gate.feel.values import Kind


class _ReadsRecords(Protocol):
    def is_from_record(self, name: str) -> bool: ...


@dataclass(frozen=True)
class Converted(Extension):
    value: Node
    type: nodes.TypeName
    dialect: Dialect
    is_input: bool = False

    def compile(self, compiler: Compiler, scope: Scope) -> Code:
        try:
            declared = compiler.type(self.type)
        except RulesError:
            if not self.dialect.converts:
                raise
            return compiler.value(self.value, scope)  # Camunda lets a model invent type names.
        converter = self.dialect.converter(self.type.name, declared.kind)
        field = self._field(compiler, scope) if self.is_input else None
        if converter is None or not (self.dialect.converts or field):
            return compiler.value(self.value, scope)
        code = compiler.value(self.value, scope)
        if field and declared.kind is Kind.STRING and code.kind is not Kind.STRING:
            # Text that is no number stays visible to a column that asks for text.
            code = compiler.value(
                self.value, scope.within({field: compiler.surroundings.field(field)})
            )
        return convert(compiler, code, *converter)

    def _field(self, compiler: Compiler, scope: Scope) -> str | None:
        """The record's field that the value is, or is a part of."""
        root = self.value
        while isinstance(root, nodes.Path):
            root = root.source
        if not isinstance(root, nodes.Name) or scope.bound(root.name):
            return None
        is_field = cast(_ReadsRecords, compiler.surroundings).is_from_record(root.name)
        return root.name if is_field else None


def convert(compiler: Compiler, code: Code, converter: Converter, kind: Kind | None) -> Code:
    if compiler.optimise and code.outcomes and all(converter(v) is v for v in code.outcomes):
        return code
    if compiler.optimise and converter in (read_string, read_number) and not code.is_constant:
        if code.kind is kind:
            return code
        first, later = compiler.program.share(code)
        py = functools.partial(compiler.program.expression, a=first, b=later, read=converter)
        if converter is read_string:
            return Code(py("b if type(a) is string else read(b)", string=str), kind)
        return Code(py("b if type(a) in numbers else read(b)", numbers=NUMBER_TYPES), kind)
    return compiler.apply(converter, code, kind=kind)
