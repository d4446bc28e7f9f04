"""Awaiting a child run. Parent and child only send each other jobs, so each step changes one run."""

from typing import TYPE_CHECKING

from msgspec.structs import replace

from osyflow.engine import renaming, sagas
from osyflow.engine.records import ENDED, Details, Job, Run, RunKey, Waiter
from osyflow.engine.strands import ChildWait, Strand, read_strand
from osyflow.library.errors import (
    InvalidOperationException,
    NullReferenceException,
    OsyException,
    WorkflowCancelled,
    WorkflowError,
)
from osyflow.model.resumable import AwaitRun

if TYPE_CHECKING:
    from osyflow.engine.step import Step

ROW_DELETED = "The row was deleted."


class WaitCycle(InvalidOperationException):
    """Runs that await each other. It is a fault at once: no `catch` sees it, and no retry would help."""


def await_run(step: Step, strand: Strand, signal: AwaitRun) -> OsyException | None:
    """Park the strand on the child, unless that has already ended."""
    if signal.row is None:
        return NullReferenceException(f"The row to await at '{signal.label}' is null.")
    key = renaming.run_key(step.engine.versions.renames, (signal.row.id, signal.workflow))
    child = None if signal.row.stored is None else step.draft.peek_run(key)
    step.note("Awaiting", slot=signal.label, message=f"{signal.workflow} on {key[0]}")
    if child is not None and child.status in ENDED and _shows_its_end(step, signal, child):
        return _resume(step, signal.label, sagas.step_of(signal), child.status, child.message)
    wait = step.engine.world.new_token()
    strand.child, strand.value = ChildWait(key, wait, signal.label, signal.undo is not None), sagas.step_of(signal)
    step.send("await", key, Details(waiter=Waiter(step.key, strand.number, wait)))
    return None


def _shows_its_end(step: Step, signal: AwaitRun, child: Run) -> bool:
    """False if the child ended after this stretch read its row. Only a real wait brings the rows up to date."""
    row = step.unit.find(signal.row.entity, signal.row.id)
    position = step.program.workflows[signal.workflow].field.position
    return row is None or child.agrees_with(row.values[position])


def _resume(
    step: Step, label: str, saga_step: tuple[object, ...] | None, outcome: str | None, message: str | None
) -> OsyException | None:
    if outcome != "Released":
        step.note("Resumed", slot=label, message=outcome)
    if outcome == "Succeeded":
        sagas.finish_step(step, saga_step)
        return None
    return WorkflowError(message) if outcome == "Failed" else WorkflowCancelled(message)


def wake(step: Step, job: Job) -> None:
    """The parent hears how its child ended."""
    details = job.details
    strand = step.strands.peek(details.strands[0])
    if strand is None or strand.child is None or strand.child.wait != details.name:
        return
    if details.outcome == "Cycle" and not strand.doomed:
        step.enter_strand(strand)
        raise WaitCycle(details.message)
    step.strands.thaw(strand)
    strand.error = _resume(step, strand.child.label, strand.value, details.outcome, details.message)
    strand.child = strand.value = None
    step.strands.ready.append(strand)


def stop_waiting(step: Step, strand: Strand) -> None:
    """Let go of the strand's child. A saga's step goes on waiting, to learn whether it has to be undone."""
    if strand.child is not None:
        waiter = Waiter(step.key, strand.number, strand.child.wait, releasing=strand.child.in_saga and strand.doomed)
        creator = step.key if strand.child.run[0] in step.run.made else None
        step.send("release", strand.child.run, Details(waiter=waiter, creator=creator))
        if not waiter.releasing:
            strand.child = None


def answer(step: Step, waiter: Waiter, details: Details) -> None:
    step.send(
        "wake",
        renaming.run_key(step.engine.versions.renames, waiter.run),
        replace(details, name=waiter.wait, strands=(waiter.strand,)),
    )


def answer_all(step: Step) -> None:
    """The run has ended."""
    run = step.run
    for waiter in run.waiters:
        answer(step, waiter, Details(outcome=run.status, message=run.message))
    run.waiters = ()


def admit_waiter(step: Step, waiter: Waiter) -> None:
    """The child learns that it is awaited."""
    run = step.run
    if run.status in ENDED:
        answer(step, waiter, Details(outcome=run.status, message=run.message))
    elif run.strands and (cycle := _waits_leading_to(step, waiter.run)):
        path = " awaits ".join(f"{workflow} on {row_id}" for row_id, workflow in (waiter.run, *cycle))
        answer(step, waiter, Details(outcome="Cycle", message=f"A cycle of waits: {path}."))
    elif waiter not in run.waiters:
        run.waiters += (waiter,)


def _waits_leading_to(step: Step, goal: RunKey) -> list[RunKey]:
    """The chain of awaited children from this run to `goal`, if there is one."""
    if not step.draft.creates(step.key[0]):
        step.land()  # of two workers that close one cycle at once, one then sees the other's wait
    parents: dict[RunKey, RunKey | None] = {step.key: None}
    todo = [step.key]
    while todo and goal not in parents:
        key = todo.pop()
        for number, text in step.draft.parts(key).items():
            child = read_strand(text).child if number > 0 else None
            if (
                child is not None
                and (awaited := renaming.run_key(step.engine.versions.renames, child.run)) not in parents
            ):
                parents[awaited] = key
                todo.append(awaited)
    chain = [goal] if goal in parents else []
    while chain and (parent := parents[chain[-1]]):
        chain.append(parent)
    return chain[::-1]


def release_waiter(step: Step, waiter: Waiter, creator: RunKey | None) -> None:
    """The child learns that a wait for it is over, and is called off if it ran only for that."""
    run = step.run
    others = tuple(other for other in run.waiters if other.wait != waiter.wait)
    if len(others) == len(run.waiters):
        return
    waiter = replace(waiter, run=renaming.run_key(step.engine.versions.renames, waiter.run))
    run.waiters = others
    owned = run.origin == "await" or (run.origin == "autostart" and (creator is not None or run.creator == waiter.run))
    if owned and all(other.releasing for other in others):
        step.send("stop", step.key, Details(message=f"Called off by {waiter.run[1]} on {waiter.run[0]}."))
        if waiter.releasing:
            run.waiters += (waiter,)
    elif waiter.releasing:
        answer(step, waiter, Details(outcome="Released"))
