"""An autostarted run's first step holds up the commit that creates its row, so it should not call out."""

from collections.abc import Iterator

from msgspec import Struct

from osyflow.check.effects.graph import CallGraph, Step, Unit
from osyflow.check.lints.moves import leaves, on_arrival, opening
from osyflow.check.lints.stretch import Opening
from osyflow.check.report import Report
from osyflow.check.symbols import Code, Effect, State, Workflow
from osyflow.diagnostics import Label


class _Link(Struct, frozen=True):
    """The last link of a chain from the start of the run."""

    text: str
    previous: _Link | None

    def __str__(self) -> str:
        texts = []
        link: _Link | None = self
        while link is not None:
            texts.append(link.text)
            link = link.previous
        return " -> ".join(reversed(texts))


def lint_first_step(workflow: Workflow, graph: CallGraph, report: Report) -> None:
    """One warning for a workflow, with a shortest chain."""
    if workflow.autostart is False:
        return
    seen: set[Unit] = set()
    for code, link in _first_bodies(workflow):
        pending: list[tuple[Unit, _Link, Step | None]] = [(graph.of_code[code], link, None)]
        for unit, route, first in pending:
            if unit in seen or Effect.OUTSIDE not in unit.effects:
                continue
            seen.add(unit)
            early = Opening(unit.block).nodes if unit.block else None
            for step in unit.steps:
                if early is not None and step.node not in early:
                    continue
                is_named = step.node is not None and step.what != "a lambda"
                onward = _Link(step.what, route) if is_named else route
                if Effect.OUTSIDE in step.effect:
                    _warn(workflow, onward, first or step, step, report)
                    return
                if step.target is not None:
                    pending.append((step.target, onward, first or (step if is_named else None)))


def _warn(workflow: Workflow, route: _Link, first: Step, last: Step, report: Report) -> None:
    related = [Label(last.span, "the outside call")] if last is not first else []
    report.warning(
        "workflow-first-step-waits-on-a-slow-call",
        first.span,
        f"the first step of workflow '{workflow.name}' calls out, and the commit that starts it waits: {route}",
        "Let the run rest first: add 'Expire { Within = TimeSpan.Zero; Accrues = false; }' and call from 'on Expire'.",
        related,
    )


def _first_bodies(workflow: Workflow) -> Iterator[tuple[Code, _Link]]:
    assert workflow.initial is not None
    arrivals: list[tuple[State, _Link | None]] = []
    start = opening(workflow.start) if workflow.start else None
    if workflow.start and start:
        link = _Link("Start", None)
        yield workflow.start, link
        arrivals += [(workflow.states[goto.state], _Link(f"goto {goto.state}", link)) for goto in start.gotos]
    if start is None or start.can_finish:
        arrivals.insert(0, (workflow.initial, None))
    seen: set[str] = set()
    for state, previous in arrivals:
        if state.name in seen:
            continue
        seen.add(state.name)
        for code, early in on_arrival(state):
            link = _Link(f"{state.name}'s {'enter' if code is state.enter else 'on Complete'}", previous)
            yield code, link
            for goto in early.gotos:
                if leaves(state, code, goto.state, goto.fresh):
                    move = _Link(f"goto {goto.state}", link)
                    if state.exit is not None:
                        yield state.exit, _Link(f"{state.name}'s exit", move)
                    arrivals.append((workflow.states[goto.state], move))
