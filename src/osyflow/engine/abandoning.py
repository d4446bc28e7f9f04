"""What becomes of a visit's parked bodies and tasks when the visit ends."""

from typing import TYPE_CHECKING

from osyflow.engine import children, tasks
from osyflow.engine.records import FOR_STRANDS, Details
from osyflow.engine.strands import Strand

if TYPE_CHECKING:
    from osyflow.engine.step import Step


def abandon_visit(step: Step) -> None:
    """Call off what the visit's strands await, and leave their `finally` blocks to run in steps of their own."""
    _drop_retries(step)
    if not step.run.strands:
        return
    everything = step.strands.peek_all()
    tasks.record_unawaited_failures(step, everything)
    abandon(step, [strand for strand in everything if strand.role != "done" and not strand.cleanup])


def abandon(step: Step, live: list[Strand]) -> None:
    strands = step.strands
    going_on = _already_cleaning(step, [strands.thaw(strand) for strand in live])
    doomed = [strand for strand in live if strand.number not in going_on]
    arms = {strand.arm for strand in live}
    step.run.parked_arms = tuple(arm for arm in step.run.parked_arms if arm not in arms)
    for strand in live:
        strand.cleanup = True
        strands.touch(strand)
    for strand in doomed:
        strand.doomed, strand.unwinding = True, len(strand.frames)
        if strand.role == "any":  # its awaiter's `finally` follows the clean-up of all its tasks
            members = (strands.peek(task.number) for task in tasks.members_of(step, strand))
            strand.remaining = sum(member is not None and member.role != "done" for member in members)
    for strand in doomed:
        _interrupt(step, strand)
    _schedule_ready(step)


def _drop_retries(step: Step) -> None:
    """A retry ends with its visit. One that was to wake a strand is sent afresh, since the strand may have clean-up."""
    kept = []
    for fault in step.run.faults:
        if fault.cleanup or fault.kind == "stop" or fault.job == step.trigger.job.id:
            kept.append(fault)
            continue
        job = step.draft.job((*step.key, fault.kind, fault.job))
        step.drop(fault.kind, fault.job)
        job = job and (job.details.failed or job)
        if job is not None and job.kind in FOR_STRANDS:
            step.send(job.kind, step.key, job.details)
    step.run.faults = tuple(kept)


def drop_failed_stops(step: Step) -> None:
    """A stop's retry outlasts the visit, but has nothing to do once the run has ended."""
    for fault in step.run.faults:
        if fault.kind == "stop":
            step.drop(fault.kind, fault.job)
    step.run.faults = tuple(fault for fault in step.run.faults if fault.kind != "stop")


def _already_cleaning(step: Step, live: list[Strand]) -> set[int]:
    """The strands that are parked in a `finally` or an undo, and the tasks that those await."""
    todo = []
    for strand in live:
        for depth, frame in enumerate(strand.frames, 1):
            if frame.label is not None and frame.function.labels[frame.label].cleaning:
                frame.abandoned, strand.unwinding = True, depth
                todo.append(strand)
                break
    found = set()
    while todo:
        strand = todo.pop()
        if strand.number not in found and strand.role != "done":
            found.add(strand.number)
            joins = strand.role in ("all", "any")
            awaited = [task.number for task in tasks.members_of(step, strand)] if joins else [strand.awaits or 0]
            todo += filter(None, map(step.strands.peek, filter(None, awaited)))
    return found


def _interrupt(step: Step, strand: Strand) -> None:
    """End a wait for a child or a timer. A wait for a task ends by itself, once that task's clean-up has."""
    if strand.timer is not None:
        step.drop("timer", strand.timer)
        tasks.finish(step, strand, None, None)
    elif strand.child is not None:
        children.stop_waiting(step, strand)
        if strand.is_ready:
            step.strands.ready.append(strand)


def _schedule_ready(step: Step) -> None:
    ready = step.strands.ready
    while ready:
        strand = ready.pop()
        if not strand.doomed or any(
            frame.label and frame.function.labels[frame.label].guarded for frame in strand.frames
        ):
            step.send("resume", step.key, Details(strands=(strand.number,)))
        elif strand.role == "task":
            tasks.finish(step, strand, None, None)
        else:
            step.strands.remove(strand)


def drop_everything(step: Step) -> None:
    """Forget all strands and retries, clean-up included, without running any code."""
    for fault in step.run.faults:
        step.drop(fault.kind, fault.job)
    step.run.faults = ()
    if step.run.strands:
        drop_strands(step, step.strands.peek_all())


def drop_strands(step: Step, strands: list[Strand]) -> None:
    for strand in strands:
        strand.doomed = False
        children.stop_waiting(step, strand)
        if strand.timer is not None:
            step.drop("timer", strand.timer)
        step.strands.remove(strand)
