"""What a front cannot do as `gate run` does, it refuses by name."""

from gate.errors import RulesError
from gate.quality.pack import Pack
from gate.quality.state.forms import STATE_FIELDS


def refusal(pack: Pack, what: str, front: str) -> RulesError:
    return RulesError(
        f'the pack "{pack.name}" {what}, which the {front} front does not do; '
        "use gate run for a topic, or gate check for a file"
    )


def refuse_history(pack: Pack, front: str) -> None:
    """A front has no say in which records share a process, or in what outlives it."""
    steps = (step for book in pack.books for step in book.steps)
    if names := [step.name for step in steps if not step.fields.keys().isdisjoint(STATE_FIELDS)]:
        listed = ", ".join(f'"{name}"' for name in dict.fromkeys(names))
        raise refusal(pack, f"reads history in {listed}", front)
    if pack.layout:
        raise refusal(pack, "remembers keys for [silence]", front)
