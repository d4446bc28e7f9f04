"""What becomes of a stretch that throws: the raiser hears of it, or it is retried, rescued or left `Faulted`."""

import logging
from contextlib import suppress
from datetime import timedelta
from random import Random
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from osyflow.engine import abandoning, clocks, moves, tasks
from osyflow.engine.children import WaitCycle
from osyflow.engine.records import ENDED, FOR_STRANDS, STARTS, Details, Fault, Job
from osyflow.engine.strands import BODIES, Pending
from osyflow.engine.world import LAST_INSTANT, MICROSECOND
from osyflow.library import errors
from osyflow.library.errors import OsyException

if TYPE_CHECKING:
    from osyflow.engine.step import Step

logger = logging.getLogger("osyflow")

_REFUSALS = (errors.ValidationException, errors.NotAuthorized, errors.RequirementsNotMet)
_NOT_RETRIED = (errors.WorkflowError, errors.WorkflowCancelled, errors.CompensationFailed, WaitCycle)
LONGEST_MESSAGE = 2000


class Policy(Struct, frozen=True):
    attempts: int = 30
    after: timedelta = timedelta(seconds=1)
    max_delay: timedelta = timedelta(hours=1)

    def next_attempt(self, now: int, failures: int, random: Random) -> int:
        """The delay doubles, and jitter shortens it by up to a half."""
        delay = min(self.after // MICROSECOND << min(failures - 1, 64), self.max_delay // MICROSECOND)
        return min(now + max(0, int(delay * (1 - random.random() / 2))), LAST_INSTANT)


def _policy(step: Step) -> Policy:
    given = {}
    for name in Policy.__struct_fields__:
        expression = getattr(step.workflow.retry, name)
        with suppress(Exception):  # a fault must be recorded even if its policy throws too
            if expression is not None and (value := expression(step.item)) is not None:
                given[name] = value
    return Policy(**given)


def is_suspect(step: Step) -> bool:
    """Whether the job may be what kills workers. Such jobs run one at a time, so that only the guilty one is blamed."""
    job = step.trigger.job
    return job.deaths >= 2 or job.attempts + job.deaths + 1 >= _policy(step).attempts


def refuse_killer(step: Step) -> None:
    job = step.trigger.job
    if job.deaths >= 2 and job.attempts + job.deaths >= _policy(step).attempts:
        raise errors.InvalidOperationException(f"The worker died {job.deaths} times while it ran this step.")


def fail(step: Step, error: OsyException) -> None:
    """Drop the stretch, and rest with a record of why."""
    trigger, job = step.trigger, step.trigger.job
    errors.keep_trace(error)
    cleanup = any(strand.cleanup for strand in step.ran[:1]) or (step.base is not None and step.base.status in ENDED)
    rescuing = job.kind == "rescue" or any(strand.rescuing for strand in step.ran)
    bodies = tuple({strand.number: None for strand in step.failed_bodies()})
    step.rely_on_item()
    step.roll_back()
    if job.kind == "migrate":
        step.former = step.workflow = step.workflow_of(step.key, step.base)
        logger.warning("%s on %s stays on its version: %s", step.key[1], step.key[0], step.printable(str(error)))
    elif trigger.direct and job.kind == "event":
        trigger.error = error
    elif job.kind == "event" and isinstance(error, _REFUSALS):
        step.note("Refused", source=step.run.state, slot=job.details.name, message=str(error))
    else:
        try:
            _keep_promises(step, job)
        except Exception:  # a clock's length cannot be read; the retry will meet the same error
            step.roll_back()
            if job.kind in STARTS:
                moves.admit_start(step, job)
        _record(step, error, bodies, cleanup=cleanup, rescuing=rescuing)
    step.rest_as_it_is()


def _keep_promises(step: Step, job: Job) -> None:
    """Do what does not depend on the failed body: slots and clocks stay live, and a parent goes on waiting."""
    if job.kind in STARTS:
        moves.admit_start(step, job)
    elif job.kind == "clock":
        clocks.expire(step, job)
    moves.open_visit(step)


def _record(step: Step, error: OsyException, bodies: tuple[int, ...], *, cleanup: bool, rescuing: bool) -> None:
    run, job, policy = step.run, step.trigger.job, _policy(step)
    failed = job.details.failed or job
    attempts = failed.attempts + 1
    message = step.fault = _brief(step, f"{errors.name_of(type(error))}: {error}")
    step.note("Faulted", source=run.state, message=_brief(step, str(error)), stack=f"{message}\n{error.trace}")
    exhausted = rescuing or attempts + job.deaths >= policy.attempts or isinstance(error, _NOT_RETRIED)
    now = step.engine.world.now()
    due_at = None if exhausted else policy.next_attempt(now, attempts, step.random)
    successor = replace(failed, due_at=due_at, attempts=attempts, holder=None)
    if failed.kind == "await":  # its waiter has been admitted, and may have left again by the time of the retry
        successor = replace(successor, details=replace(failed.details, waiter=None))
    if exhausted and not rescuing and not cleanup and step.on_faulted is not None:
        details = Details(values=_packed(step, error), strands=bodies, actor=job.details.actor, failed=successor)
        successor, exhausted = step.new_job("rescue", step.key, details), False
    stored = job if successor.key == job.key and not step.trigger.direct else None
    step.jobs[successor.key] = (stored, successor)
    arm = step.heard_by if failed.kind == "event" else "Complete" if failed.kind == "check" else ""
    reminder_of = failed.details.name if failed.kind == "clock" and failed.details.key else ""
    others = tuple(fault for fault in run.faults if fault.job != job.id)
    run.faults = (*others, Fault(successor.kind, successor.id, message, arm, exhausted, cleanup, reminder_of))
    in_process = failed.kind == "start" and step.trigger.awaited and failed.attempts == 0
    logger.log(
        logging.ERROR if exhausted else logging.WARNING,
        "%s: %s on %s, attempt %d: %s\n%s",
        "in-process autostart failed" if in_process else "a step failed",
        step.workflow.name,
        step.key[0],
        attempts,
        message,
        error.trace,
        extra={"workflow": step.key[1], "row_id": step.key[0]},
    )


def _brief(step: Step, message: str) -> str:
    """Secrets are hidden before it is cut, or the front of one would be left."""
    return step.printable(message)[:LONGEST_MESSAGE]


def _packed(step: Step, error: OsyException) -> object:
    try:
        return step.pack([error])
    except OsyException:  # too large, or it holds something that cannot be saved
        return step.pack([OsyException(_brief(step, str(error)))])


def rescue(step: Step, job: Job) -> None:
    """Run `on Faulted` in place of the body that has no attempt left."""
    body, failed = step.on_faulted, job.details.failed
    assert body is not None
    assert failed is not None
    [error] = step.unpack(job.details.values)
    pending = Pending(body, "stop" if failed.kind == "stop" else "arm", [error], rescuing=True)
    woken = failed.details.strands if failed.kind in FOR_STRANDS else ()
    to_replace = [step.strands.peek(number) for number in job.details.strands]
    if to_replace and all(strand is None or strand.cleanup for strand in to_replace):
        # Each task of a `WhenAny` can wake the body to its failure, and another's rescue has come first.
        step.send(failed.kind, step.key, failed.details)
        return
    found = map(step.strands.peek, dict.fromkeys((*job.details.strands, *woken)))
    strands = [strand for strand in found if strand is not None and strand.role != "done"]
    if bodies := [strand for strand in strands if strand.role in BODIES]:
        pending.role, pending.target = bodies[0].role, bodies[0].target
        if not step.run.undos_owed and not any(strand.child and strand.child.in_saga for strand in strands):
            abandoning.drop_strands(step, tasks.with_waiters(step, strands))
        else:  # a saga's finished steps are undone whatever becomes of its body
            abandoning.abandon(step, strands)
            if woken:
                step.send(failed.kind, step.key, failed.details)
    else:
        for strand in strands:
            tasks.finish(step, strand, None, error)
            strand.observed = True
    if step.run.state is None and pending.role != "stop":
        moves.place(step, step.workflow.initial)
        pending.role = "ending" if step.state.terminal else "enter"
    step.run.completed |= failed.kind == "check"
    step.pending = pending


def retry_now(step: Step) -> None:
    """Make each failed job due, with all its attempts."""
    run = step.run
    for fault in run.faults:
        if job := step.draft.job((*step.key, fault.kind, fault.job)):
            step.jobs[job.key] = (job, replace(job, due_at=step.began_at, attempts=0, deaths=0, holder=None))
    if run.faults:
        step.note("Resumed", source=run.state, message="Retried by an operator.")
    run.faults = tuple(replace(fault, exhausted=False) for fault in run.faults)
