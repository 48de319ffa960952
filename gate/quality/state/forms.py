"""The FEEL functions that remember. Their first argument is an expression to keep, not a value."""

import hashlib
from collections.abc import Collection
from dataclasses import dataclass
from datetime import timedelta
from typing import cast

from gate.dmn import steps
from gate.dmn.steps import Step
from gate.dmn.visibility import Visible
from gate.errors import RulesError
from gate.feel import nodes, program
from gate.feel.compiler import Compiler
from gate.feel.program import Code
from gate.feel.scope import Form, Scope
from gate.feel.values import Kind
from gate.quality.state.entries import Track, thaw

MAX_RECENT = 1000

# Passed in as fields are, so that whatever reads them visibly depends on them.
HISTORY, RECOLLECTION, RECORD_TIME = "history()", "recollection()", "record time()"
STATE_FIELDS = (HISTORY, RECOLLECTION)


@dataclass
class Sighting:
    name: str
    step: Step
    span: int = 0
    """The longest that any rule asks about, in milliseconds."""


def remembers(step: Step, given: Collection[Step] = ()) -> bool:
    return any(field in STATE_FIELDS for field in steps.fields_of(steps.closure([step], given)))


class Needs:
    """Compiles the calls, and gathers what they need kept."""

    def __init__(self, key: str | None, model: str = "") -> None:
        """What was kept under another key, or for another model, belongs to others.

        So both are part of each name. The pack's main model goes unnamed.
        """
        self._key, self._model = "".join((key or "").split()) + model, model
        self.tracks: dict[str, Track] = {}
        self.sightings: dict[str, Sighting] = {}
        self.forms: dict[str, Form] = {
            "previous": self._previous,
            "last used": self._last_used,
            "recent": self._recent,
            "times seen": self._times_seen,
            "record time": self._record_time,
        }

    def _previous(self, compiler: Compiler, call: nodes.Call, scope: Scope) -> Code:
        return self._latest(compiler, _arguments(call, "previous(x)", 1)[0], scope, only_used=False)

    def _last_used(self, compiler: Compiler, call: nodes.Call, scope: Scope) -> Code:
        return self._latest(compiler, _arguments(call, "last used(x)", 1)[0], scope, only_used=True)

    def _latest(self, compiler: Compiler, kept: nodes.Node, scope: Scope, only_used: bool) -> Code:
        track, values = self._track(compiler, kept, scope, only_used)
        tree = compiler.program.expression("values[-1] if values else None", values=values)
        return Code(
            compiler.program.call(thaw, tree) if track.is_tagged else tree, track.step.result.kind
        )

    def _recent(self, compiler: Compiler, call: nodes.Call, scope: Scope) -> Code:
        kept, length = _arguments(call, "recent(x, n)", 2)
        count = compiler.fold(length).constant
        if type(count) is not int or not 1 <= count <= MAX_RECENT:
            raise RulesError(f"in recent(x, n), write n as a whole number from 1 to {MAX_RECENT}")
        track, values = self._track(compiler, kept, scope, only_used=False)
        track.length = max(track.length, count)
        tree = compiler.program.expression("values[n:]", values=values, n=-count)
        return Code(
            compiler.program.call(thaw, tree) if track.is_tagged else tree,
            Kind.LIST,
            nullable=False,
        )

    def _times_seen(self, compiler: Compiler, call: nodes.Call, scope: Scope) -> Code:
        kept, within = _arguments(call, "times seen(x, span)", 2)
        span = compiler.fold(within).constant
        if type(span) is not timedelta or span < timedelta():
            raise RulesError(
                'in times seen(x, span), write the span in days or less, as in @"PT1H"'
            )
        name, step = _kept(compiler, kept, scope, "s", self._model)
        sighting = self.sightings.setdefault(name, Sighting(name, step))
        milliseconds = span // timedelta(milliseconds=1)
        sighting.span = max(sighting.span, milliseconds)
        parts = {"name": name, "value": compiler.value(kept, scope), "span": milliseconds}
        recollection = compiler.surroundings.field(RECOLLECTION)
        return Code(
            compiler.program.expression("r.times_seen(name, value, span)", r=recollection, **parts),
            Kind.NUMBER,
        )

    def _record_time(self, compiler: Compiler, call: nodes.Call, _: Scope) -> Code:
        _arguments(call, "record time()", 0)
        return Code(compiler.surroundings.field(RECORD_TIME).tree, Kind.MOMENT)

    def _track(
        self, compiler: Compiler, kept: nodes.Node, scope: Scope, only_used: bool
    ) -> tuple[Track, Code]:
        name, step = _kept(compiler, kept, scope, "u" if only_used else "h", self._key)
        track = self.tracks.setdefault(name, Track(name, step, only_used))
        return track, Code(program.attribute(compiler.surroundings.field(HISTORY).tree, name))


def _arguments(call: nodes.Call, shape: str, count: int) -> tuple[nodes.Node, ...]:
    if call.named or len(call.positional) != count:
        raise RulesError(f"the function is written {shape}")
    return call.positional


def _kept(
    compiler: Compiler, expression: nodes.Node, scope: Scope, letter: str, key: str
) -> tuple[str, Step]:
    """The expression is evaluated whichever rows fire, so it gets a step of its own."""
    for part in expression.walk():
        if isinstance(part, nodes.Name) and scope.bound(part.name):
            raise RulesError(
                f'only fields and decisions can be remembered, and "{part.name}" is a local name; '
                "name the field itself, or pass the remembered value in"
            )
    step = cast(Visible, compiler.surroundings).beside(expression, compiler)
    decisions = sorted(need.name for need in step.needs)
    spelling = f"{expression.spelling()} {decisions} {step.result.kind} {key}"
    return letter + hashlib.sha256(spelling.encode()).hexdigest()[:8], step
