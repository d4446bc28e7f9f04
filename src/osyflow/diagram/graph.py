"""The states of a workflow, and what moves a run between them."""

from collections.abc import Iterator
from contextvars import Context
from datetime import timedelta
from typing import Literal

from msgspec import Struct

from osyflow.model.program import Body, Budget, State, Workflow

START = "(start)"
ANYWHERE = "(any state)"
"""The source of the moves that are written on the workflow itself. No state can have either name."""

NodeKind = Literal["start", "anywhere", "state", "success", "error", "cancel"]
CauseKind = Literal["event", "clock", "fault", "automatic"]

_UNITS = (("d", 86_400), ("h", 3_600), ("min", 60), ("s", 1))


class Cause(Struct, frozen=True):
    kind: CauseKind
    text: str


class Node(Struct, frozen=True):
    """`loops` holds what a run handles there without going to another state."""

    name: str
    kind: NodeKind
    loops: tuple[Cause, ...] = ()

    @property
    def title(self) -> str:
        return "Any state" if self.kind == "anywhere" else self.name


class Arrow(Struct, frozen=True):
    """All the ways from one state to another. With no cause, the run goes there as soon as it can."""

    source: str
    target: str
    causes: tuple[Cause, ...]

    @property
    def label(self) -> str:
        return ", ".join(cause.text for cause in self.causes)

    @property
    def is_timed(self) -> bool:
        return bool(self.causes) and all(cause.kind == "clock" for cause in self.causes)


class Diagram(Struct, frozen=True):
    name: str
    nodes: tuple[Node, ...]
    arrows: tuple[Arrow, ...]


def describe(workflow: Workflow) -> Diagram:
    moves: dict[tuple[str, str], dict[Cause | None, None]] = {(START, workflow.initial): {None: None}}
    loops: dict[str, dict[Cause, None]] = {}
    bodies = [(START, None, workflow.start), *((ANYWHERE, *each) for each in _shared_bodies(workflow))]
    bodies += [(state.name, *each) for state in workflow.states.values() for each in _state_bodies(state)]
    for source, cause, body in bodies:
        if body is None:
            continue
        for target in body.targets:
            if target != source:
                moves.setdefault((source, target), {})[cause] = None
        if source in body.targets or (cause and cause.kind == "event" and not body.targets):
            loops.setdefault(source, {})[cause or Cause("automatic", "again")] = None
    stopped = next((state.name for state in workflow.states.values() if state.terminal == "cancel"), None)
    if stopped is not None and all(target != stopped for _, target in moves):
        moves[ANYWHERE, stopped] = {Cause("automatic", "stopped"): None}

    nodes = [Node(START, "start")]
    nodes += [
        Node(name, state.terminal or "state", tuple(loops.get(name, ()))) for name, state in workflow.states.items()
    ]
    if ANYWHERE in loops or any(source == ANYWHERE for source, _ in moves):
        nodes.append(Node(ANYWHERE, "anywhere", tuple(loops.get(ANYWHERE, ()))))
    arrows = tuple(Arrow(*ends, _spelt_out(list(causes))) for ends, causes in moves.items())
    return Diagram(workflow.name, tuple(nodes), arrows)


def _spelt_out(causes: list[Cause | None]) -> tuple[Cause, ...]:
    """A move by `enter` needs no label, unless it shares its arrow."""
    return () if causes == [None] else tuple(cause or Cause("automatic", "on entry") for cause in causes)


def _shared_bodies(workflow: Workflow) -> Iterator[tuple[Cause | None, Body | None]]:
    yield from ((Cause("event", name), body) for name, body in workflow.arms.items())
    yield from _clock_bodies("Deadline", workflow.deadline)
    yield Cause("fault", "Faulted"), workflow.on_faulted


def _state_bodies(state: State) -> Iterator[tuple[Cause | None, Body | None]]:
    yield None, state.enter
    yield from ((Cause("event", name), body) for name, body in state.arms.items())
    answers = " + ".join(slot.name for slot in state.slots) if state.complete_when is None else ""
    yield Cause("event", answers) if answers else Cause("automatic", "Complete"), state.on_complete
    yield from _clock_bodies("Expire", state.expire)
    for slot in state.slots:
        yield from _clock_bodies(f"{slot.name} unfinished", slot.finished)
    yield Cause("fault", "Faulted"), state.on_faulted


def _clock_bodies(name: str, budget: Budget | None) -> Iterator[tuple[Cause | None, Body | None]]:
    if budget is not None:
        length = _fixed_length(budget)
        yield Cause("clock", name if length is None else f"{name} after {_exactly(length)}"), budget.body
        yield from ((Cause("clock", f"reminder {each.name}"), each.body) for each in budget.reminders)


def _fixed_length(budget: Budget) -> timedelta | None:
    """The clock's length, if it is the same for every run: it is then known with no row and no surroundings."""
    try:
        return budget.within and Context().run(budget.within, object())
    except Exception:
        return None


def _exactly(length: timedelta) -> str:
    seconds = length.total_seconds()
    unit, size = next(((unit, size) for unit, size in _UNITS if seconds and seconds % size == 0), _UNITS[-1])
    return f"{seconds / size:g} {unit}"
