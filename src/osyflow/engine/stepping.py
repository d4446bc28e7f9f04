"""Runs a step on a fiber of its own, so that it can leave its flight when it has to wait."""

from functools import partial

from greenlet import GreenletExit
from msgspec.structs import replace

from osyflow.engine import children, clocks, events, faults, migrating, moves, running, tasks
from osyflow.engine.changes import Trigger, migration_of
from osyflow.engine.flight import Flight
from osyflow.engine.records import ENDED, Details, Job, Run, RunKey
from osyflow.engine.signals import Outage, Rerun
from osyflow.engine.step import Step
from osyflow.engine.world import SECOND
from osyflow.library.context import current
from osyflow.library.errors import translate

_ALONE = "alone"


def run_step(flight: Flight, trigger: Trigger, key: RunKey, run: Run | None) -> None:
    """Return once the step has rested or has become an errand."""
    step = flight.draft.parked.pop(key, None)
    if step is not None and trigger.job.kind != "migrate":
        step.go_on(trigger)
    else:
        step = flight.engine.new_step(flight, trigger, key, run)
    flight.engine.scheduler.call(partial(_perform_apart, step), step.returned)
    if step.errand is None and step.thrown is not None:
        raise step.thrown


def _perform_apart(step: Step) -> None:
    try:
        _perform(step)
    except GreenletExit:
        raise
    except BaseException as caught:
        step.thrown = caught
    if step.errand is not None:
        step.flight.finish_errand(step.errand, step.thrown)


def _perform(step: Step) -> None:
    current.set(step)  # type: ignore[arg-type]
    parked = False
    alone, kind, began_at = False, step.trigger.job.kind, step.began_at
    try:
        try:
            _find_item(step)
            if step.trigger.job.deaths and faults.is_suspect(step):
                step.flight.end_contest()
                alone = step.engine.contests.take(_ALONE)
            if step.trigger.job.kind == "migrate":
                if step.item is not None:
                    migrating.migrate(step)
                if step.entries:
                    step.rest_as_it_is()
            else:
                _dispatch(step, step.trigger.job)
                running.run_to_rest(step)
                step.rest()
                if step.version is not step.current:
                    step.outbox.append(migration_of(step.key))
                else:
                    parked = step.run.strands > 0 and step.errand is None and not step.trigger.careful
        except Exception as error:
            faults.fail(step, translate(error))
    except Rerun:
        step.flight.redo.append(step.trigger)
    except Outage as outage:
        if not step.has_met_a_deploy(outage):
            raise
        step.flight.redo.append(step.trigger)
    finally:
        step.flight.todo.extend(step.outbox)
        if parked:
            step.flight.draft.parked[step.key] = step
        else:
            step.close()
        for listener in step.engine.step_listeners:
            listener(step.key, kind, began_at, (step.engine.world.now() - began_at) / SECOND, step.fault)
        if alone:
            step.engine.contests.give_back(_ALONE)


def _find_item(step: Step) -> None:
    """The row must be no older than the run, whose version is all that guards the tracked field."""
    item = step.item = step.unit.find(step.workflow.entity, step.key[0])
    if item is None:
        return
    rows, run = step.flight.draft.rows, step.base
    if item.key not in rows:
        rows[item.key] = item.stored  # for the run's next step in this draft
    elif run and not run.agrees_with(item.values[step.workflow.field.position]):
        del rows[item.key]  # whoever put it there had read it before the run's last move
        step.land()
        raise Rerun


def _dispatch(step: Step, job: Job) -> None:
    details = job.details
    step.actor = details.actor
    if step.item is None or job.kind == "deleted":
        _without_a_row(step, job)
        return
    if job.deaths:
        faults.refuse_killer(step)
    match job.kind:
        case "start" | "await" | "consider":
            if (job.kind != "consider" or _is_wanted(step, job)) and moves.admit_start(step, job):
                moves.start(step)
        case "event":
            events.deliver(step, job)
        case "wake":
            children.wake(step, job)
        case "resume":
            if owed := [Trigger(start, step.trigger.awaited) for start in map(step.draft.job, details.starts) if start]:
                step.start_first(owed)
            strands = map(step.strands.peek, details.strands)
            step.strands.ready += [strand for strand in strands if strand is not None and strand.is_ready]
        case "check" if step.workflow.watches and step.base is None:
            _confirm_no_run(step)
        case "check" if step.workflow.watches and step.draft.hides_run(step.key):
            step.land()
        case "clock":
            clocks.fire(step, job)
        case "timer":
            tasks.end_delay(step, job)
        case "release" if details.waiter is not None:
            children.release_waiter(step, details.waiter, details.creator)
        case "stop" if step.base is not None:
            (moves.terminate if details.explicit else moves.stop)(step, details.message or "It was stopped.")
        case "retry":
            faults.retry_now(step)
        case "rescue":
            faults.rescue(step, job)


def _confirm_no_run(step: Step) -> None:
    """No commit guards a run's absence. So the rows that the job tells of land first, and the run is read again."""
    if step.draft.tables and not step.draft.creates(step.key[0]):
        step.land()
        raise Rerun


def _is_wanted(step: Step, job: Job) -> bool:
    """Once the condition has held, it is not asked again: a lease or a fault leaves a run that only this can start."""
    condition = step.workflow.autostart
    if not (job.details.has_held or (condition(step.item) if callable(condition) else condition)):
        return False
    step.trigger.job = replace(job, details=replace(job.details, has_held=True))
    return True


def _without_a_row(step: Step, job: Job) -> None:
    if job.kind == "event":
        events.refuse_without_a_row(step, job)
    if job.kind == "await" and job.details.waiter is not None and job.details.waiter not in step.run.waiters:
        if step.run.status in ENDED:
            children.admit_waiter(step, job.details.waiter)
        else:
            children.answer(step, job.details.waiter, Details(outcome="Cancelled", message=children.ROW_DELETED))
    if step.base is not None:
        moves.terminate(step, children.ROW_DELETED)
    elif job.kind == "deleted":
        _confirm_no_run(step)
