"""Tasks: `async` calls, `Task.Delay`, `WhenAll` and `WhenAny`."""

from collections.abc import Sequence
from datetime import timedelta
from typing import TYPE_CHECKING, Any, Literal

from osyflow.engine.clocks import due_after
from osyflow.engine.records import Details, Job
from osyflow.engine.strands import Strand
from osyflow.library.errors import (
    ArgumentException,
    ArgumentOutOfRangeException,
    InvalidOperationException,
    NullReferenceException,
    OsyException,
    stack_trace,
)
from osyflow.model.resumable import Frame, Task

if TYPE_CHECKING:
    from osyflow.engine.step import Step

READ_TOGETHER = 16
"""From this many tasks on, one statement for all of a run's parts is cheaper than one for each."""


def _add(step: Step, role: Literal["task", "delay", "all", "any", "done"]) -> Strand:
    strand = step.strands.add(role)
    strand.cleanup = step.strand is not None and step.strand.cleanup
    return strand


def _find(step: Step, task: Task | None) -> Strand:
    if task is None:
        raise NullReferenceException
    strand = step.strands.peek(task.number)
    if strand is None:
        raise InvalidOperationException("The task belongs to a visit that has ended.")
    return strand


def spawn(step: Step, caller: Strand, frame: Frame) -> None:
    """Start an `async` function. Its caller goes on when it parks or ends."""
    step.strands.heap.share(tuple(frame.locals.values()))
    strand = _add(step, "task")
    strand.frames, strand.actor = [frame], caller.actor
    caller.value = step.strands.heap.task(strand.number)
    step.strands.ready.append(strand)


def completed(step: Step, value: Any) -> Task:
    strand = _add(step, "done")
    strand.value = value
    step.strands.heap.share(value)
    return step.strands.heap.task(strand.number)


def delay(step: Step, span: timedelta) -> Task:
    if span < timedelta(0):
        raise ArgumentOutOfRangeException(f"Task.Delay needs a span that is not negative, and got {span}.")
    due_at = due_after(step.engine.world.now(), span)
    strand = _add(step, "delay")
    strand.timer = step.send("timer", step.key, Details(strands=(strand.number,)), due_at=due_at).id
    return step.strands.heap.task(strand.number)


def end_delay(step: Step, job: Job) -> None:
    strand = step.strands.peek(job.details.strands[0])
    if strand is not None and strand.role == "delay":
        strand.timer = None
        finish(step, strand, None, None)


def join(step: Step, role: Literal["all", "any"], members: Sequence[Task]) -> Task:
    """`WhenAll` or `WhenAny`. The list is a part apart from the count, so that a member's end rewrites only that."""
    if role == "any" and not members:
        raise ArgumentException("Task.WhenAny needs at least one task.")
    unfinished = [strand for strand in _find_all(step, members) if strand.role != "done"]
    joined = _add(step, role)
    if not unfinished or (role == "any" and len(unfinished) < len(members)):
        finish(step, joined, *_joined_result(step, role, members))
    else:
        joined.awaits = completed(step, tuple(members)).number
        joined.remaining = len(unfinished) if role == "all" else 1
        for strand in unfinished:
            strand.waiters += (joined.number,)
            step.strands.touch(strand)
    return step.strands.heap.task(joined.number)


def _find_all(step: Step, members: Sequence[Task]) -> list[Strand]:
    if len(members) >= READ_TOGETHER:
        step.strands.peek_all()
    return [_find(step, member) for member in members]


def members_of(step: Step, joined: Strand) -> Sequence[Task]:
    listing = step.strands.peek(joined.awaits or 0)
    return step.strands.thaw(listing).value if listing else ()


def _joined_result(step: Step, role: str, members: Sequence[Task]) -> tuple[Any, OsyException | None]:
    strands = _find_all(step, members)
    if role == "any":
        return next(task for task, strand in zip(members, strands, strict=True) if strand.role == "done"), None
    results = [_observe(step, strand) for strand in strands]
    return [value for value, _ in results], next((error for _, error in results if error is not None), None)


def _observe(step: Step, strand: Strand) -> tuple[Any, OsyException | None]:
    step.strands.thaw(strand)
    if strand.error is not None and not strand.observed:
        strand.observed = True
        step.strands.touch(strand)
    return strand.value, strand.error


def state(step: Step, task: Task) -> tuple[bool, bool]:
    strand = _find(step, task)
    return strand.role == "done", strand.role == "done" and step.strands.thaw(strand).error is not None


def result(step: Step, task: Task) -> Any:
    strand = _find(step, task)
    if strand.role != "done":
        raise InvalidOperationException("The task has not finished. Await it instead of reading its Result.")
    value, error = _observe(step, strand)
    if error is not None:
        raise error
    return value


def await_task(step: Step, waiter: Strand, task: Task) -> tuple[Any, OsyException | None]:
    """Give the task's result, or park `waiter` until there is one."""
    try:
        strand = _find(step, task)
    except OsyException as error:
        return None, error
    if strand.role == "done":
        return _observe(step, strand)
    if _waits_for(step, strand, waiter):
        return None, InvalidOperationException("The task awaits itself, so it would never finish.")
    strand.waiters += (waiter.number,)
    waiter.awaits = strand.number
    step.strands.touch(strand)
    return None, None


def _waits_for(step: Step, task: Strand, strand: Strand) -> bool:
    """Whether `task` is `strand`, or cannot finish before it."""
    seen, todo = set(), [strand]
    while todo:
        found = todo.pop()
        if found is task:
            return True
        if found.number not in seen:
            seen.add(found.number)
            waiters = map(step.strands.peek, found.waiters)
            todo += [waiter for waiter in waiters if waiter and waiter.role != "any"]
    return False


def with_waiters(step: Step, strands: Sequence[Strand]) -> list[Strand]:
    """The strands, and all that wait for them at any distance."""
    found, todo = dict[int, Strand](), list(strands)
    while todo:
        strand = todo.pop()
        if strand.number not in found and strand.role != "done":
            found[strand.number] = strand
            todo += filter(None, map(step.strands.peek, strand.waiters))
    return list(found.values())


def finish(step: Step, task: Strand, value: Any, error: OsyException | None) -> None:
    """Record a task's result, and make ready whoever that frees."""
    strands = step.strands
    strands.heap.share(value)  # each awaiter gets the same object
    finished = [(task, value, error)]
    while finished:
        task, value, error = finished.pop()
        waiters = task.waiters
        step.run.strands -= 1
        task.role, task.awaits, task.child, task.waiters = "done", None, None, ()
        task.saved, task.frames, task.value, task.error = None, [], value, error
        strands.touch(task)
        for waiter in map(strands.peek, reversed(waiters)):
            if waiter is None or waiter.role == "done":
                continue
            strands.touch(waiter)
            if waiter.role not in ("all", "any"):
                strands.thaw(waiter).awaits = None
                if not waiter.doomed:
                    waiter.value, waiter.error = _observe(step, task)
                strands.ready.append(waiter)
                continue
            waiter.remaining -= 1
            if waiter.remaining == 0:
                joined = (None, None) if waiter.doomed else _joined_result(step, waiter.role, members_of(step, waiter))
                finished.append((waiter, joined[0], joined[1]))


def record_unawaited_failures(step: Step, strands: Sequence[Strand]) -> None:
    for strand in strands:
        if strand.role == "done" and not strand.observed and step.strands.thaw(strand).error is not None:
            _observe(step, strand)
            message = f"A task that nobody awaited failed: {strand.error}"
            step.note("Faulted", message=message, stack=stack_trace(strand.error))
