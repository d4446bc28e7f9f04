"""Which states, arms and clocks the tests reached."""

from collections.abc import Hashable, Iterator
from functools import partial
from typing import Any, Literal

from msgspec import Struct

from osyflow.engine.bodies import BodyContext
from osyflow.engine.engine import Engine
from osyflow.engine.strands import Pending
from osyflow.model.program import Body, Budget, Program, State, Workflow
from osyflow.testing.harness import Probe

Kind = Literal["state", "arm", "clock"]


class Part(Struct, frozen=True):
    """A part of a workflow. `state` is None for one that is written at the workflow's level."""

    kind: Kind
    workflow: str
    state: str | None
    name: str
    file: str
    line: int
    reached: bool


class Coverage(Probe):
    """Give it to `run_tests`, and then read `parts`. A part counts once it has begun, even if its stretch failed."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._reached: set[Hashable] = set()

    def equip(self, engine: Engine) -> None:
        engine.new_step = partial(_RecordedStep, self._reached)

    def parts(self) -> list[Part]:
        """In source order."""
        parts = [
            Part(kind, workflow.name, state, name, place.file, place.line, mark in self._reached)
            for workflow in self._program.workflows.values()
            for kind, state, name, place, mark in _declared(workflow)
        ]
        return sorted(parts, key=lambda part: (part.file, part.line))


_Declared = tuple[Kind, str | None, str, Body | State, Hashable]
"""A part's kind, state and name, what gives its line, and the mark that a step leaves on reaching it."""


def _declared(workflow: Workflow) -> Iterator[_Declared]:
    yield from _arms(None, {**workflow.arms, "Faulted": workflow.on_faulted})
    initial = workflow.states[workflow.initial]
    yield from _clocks(None, "Deadline", workflow.deadline, initial, (workflow.name, "Deadline"))
    for name, state in workflow.states.items():
        yield "state", name, name, state, state
        yield from _arms(name, {**state.arms, "Complete": state.on_complete, "Faulted": state.on_faulted})
        yield from _clocks(name, "Expire", state.expire, state, (state, "Expire"))
        for slot in state.slots:
            yield from _clocks(name, f"{slot.name}.Finished", slot.finished, state, (state, slot.name))


def _arms(state: str | None, arms: dict[str, Body | None]) -> Iterator[_Declared]:
    return (("arm", state, f"on {name}", body, body) for name, body in arms.items() if body is not None)


def _clocks(state: str | None, name: str, budget: Budget | None, near: State, breach: Hashable) -> Iterator[_Declared]:
    if budget is not None:
        if budget.within is not None:
            yield "clock", state, name, budget.body or near, budget.body or breach
        for reminder in budget.reminders:
            yield "clock", state, f"Remind {reminder.name}", reminder.body, reminder.body


class _RecordedStep(BodyContext):
    def __init__(self, reached: set[Hashable], *arguments: Any) -> None:
        self._reached = reached
        super().__init__(*arguments)

    @property
    def pending(self) -> Pending | None:
        return self._pending

    @pending.setter
    def pending(self, pending: Pending | None) -> None:
        self._pending = pending
        if pending is not None:
            self._reached.add(pending.body)

    def note(self, kind: str, **details: Any) -> None:
        super().note(kind, **details)
        if kind in ("Started", "Transitioned"):
            self._reached.add(self.workflow.states[details["target"]])
        elif kind == "Breached":  # for a clock that has no body
            owner = details["slot"]
            self._reached.add((self.workflow.name if owner == "Deadline" else self.state, owner))
