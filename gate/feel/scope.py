"""What names mean while an expression is compiled."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Protocol, Self

from gate.feel.functions.registry import Builtin
from gate.feel.nodes import Call
from gate.feel.program import Code
from gate.feel.types import Type

if TYPE_CHECKING:
    from gate.feel.compiler import Compiler

Form = Callable[["Compiler", Call, "Scope"], Code]
"""A function that is compiled from its arguments' syntax, as `previous(x)` must be."""


class Surroundings(Protocol):
    """Whatever holds the expression: a DMN decision, or a call of `evaluate`."""

    def declared(self, name: str) -> Code | None:
        """A name that the surroundings declare. An imported one comes as `prefix.name`."""

    def field(self, name: str) -> Code:
        """Any other name is a field of the record."""

    def refuse_if_hidden(self, name: str) -> None:
        """Raise if the name is that of something that exists, but is out of sight here."""

    def now(self) -> Code: ...

    def type_named(self, name: str) -> Type | None: ...

    def function_named(self, name: str) -> Builtin | None:
        """A custom function."""

    def form_named(self, name: str) -> Form | None: ...


@dataclass(frozen=True)
class Scope:
    """The names that an expression binds itself."""

    names: Mapping[str, Code] = field(default_factory=dict)
    outer: Self | None = None
    item: Code | None = None
    """Inside a filter, the item, whose own entries hide the names outside."""

    def within(self, names: Mapping[str, Code], item: Code | None = None) -> Self:
        return type(self)(names, self, item)

    def resolve(
        self, name: str, outside: Callable[[], Code], entry: Callable[[Code, Code], Code]
    ) -> Code:
        """The name's code. `entry(item, otherwise)` prefers an entry of a filter's item."""
        if name in self.names:
            found = self.names[name]
        else:
            found = self.outer.resolve(name, outside, entry) if self.outer else outside()
        return found if self.item is None else entry(self.item, found)

    @property
    def is_in_filter(self) -> bool:
        return self.item is not None or (self.outer is not None and self.outer.is_in_filter)

    def bound(self, name: str) -> Code | None:
        return self.names.get(name) or (self.outer.bound(name) if self.outer else None)
