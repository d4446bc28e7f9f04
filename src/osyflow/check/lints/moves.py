"""The moves that a run makes by itself, with no event, clock or child to set it going."""

from collections.abc import Iterator

from osyflow.check.lints.stretch import Opening
from osyflow.check.symbols import Code, State


def opening(code: Code) -> Opening:
    assert code.checked is not None
    return Opening(code.checked.block)


def on_arrival(state: State) -> Iterator[tuple[Code, Opening]]:
    """The bodies that entering the state runs in the same step: `enter`, and `on Complete` if nothing holds it back."""
    entering = opening(state.enter) if state.enter else None
    if state.enter and entering:
        yield state.enter, entering
    is_complete = not state.slots and state.complete_when is None and (entering is None or entering.can_finish)
    if is_complete and state.on_complete:
        yield state.on_complete, opening(state.on_complete)


def leaves(state: State, code: Code, target: str, fresh: bool) -> bool:
    """Whether this `goto`, in this body of the state, ends the visit."""
    return target != state.name or fresh or code is state.enter
