"""Clocks: `Expire`, `Deadline`, a slot's `Finished`, and their reminders. Each running clock has one job."""

from collections.abc import Sequence
from datetime import timedelta
from typing import TYPE_CHECKING

from msgspec.structs import replace

from osyflow.engine import renaming
from osyflow.engine.records import Clock, Details, Job
from osyflow.engine.strands import Pending
from osyflow.engine.world import LAST_INSTANT, MICROSECOND
from osyflow.library.errors import ArgumentOutOfRangeException
from osyflow.model.program import Budget, Reminder, Workflow

# Time zones are slow to import.
lazy from osyflow.engine.hours import Hours, hours_of

if TYPE_CHECKING:
    from osyflow.engine.step import Step

UNMEASURED = -1


def due_after(since: int, span: timedelta) -> int:
    due_at = since + span // MICROSECOND
    if due_at > LAST_INSTANT:
        raise ArgumentOutOfRangeException(f"A wait of {span.days:,} days would end after the year 9999.")
    return due_at


def _budgets(workflow: Workflow, state: str | None) -> dict[str, Budget]:
    """The budgets that apply in a state, by their clocks' owner."""
    declared = workflow.states[state or workflow.initial]
    slots = {slot.name: slot.finished for slot in declared.slots}
    budgets = {"Deadline": workflow.deadline, "Expire": declared.expire, **slots}
    return {owner: budget for owner, budget in budgets.items() if budget is not None}


def _budget(step: Step, owner: str) -> Budget | None:
    return _budgets(step.workflow, step.run.state).get(owner)


def _names(budget: Budget) -> tuple[str, ...]:
    """The `reminder` of each of a budget's clocks."""
    return "", *(reminder.name for reminder in budget.reminders)


def _declaration(step: Step, owner: str, name: str) -> tuple[Budget, Reminder | None]:
    budget = _budget(step, owner)
    assert budget is not None, "a clock is disarmed with its visit"
    return budget, next((reminder for reminder in budget.reminders if reminder.name == name), None)


def _accrues(step: Step, clock: Clock) -> bool:
    budget, reminder = _declaration(step, clock.owner, clock.reminder)
    return budget.accrues if reminder is None or reminder.accrues is None else reminder.accrues


def _runs_here(step: Step, clock: Clock) -> bool:
    states = step.workflow.accrues
    return states is None or step.run.state in states or not _accrues(step, clock)


def _hours(step: Step, clock: Clock) -> Hours | None:
    if step.workflow.service_hours is None or not _accrues(step, clock):
        return None
    row = step.workflow.service_hours(step.item)
    return None if row is None else hours_of(row, step.unit)


def _measured(step: Step, clock: Clock) -> Clock | None:
    """The clock with its length read from the program, or None if that says it is not armed."""
    budget, reminder = _declaration(step, clock.owner, clock.reminder)
    span = budget.within(step.item) if budget.within else None
    if reminder is not None:
        expression = reminder.then_every if clock.repeating else reminder.after
        span = expression(step.item, span) if expression else None
    if span is None or (clock.repeating and span <= timedelta(0)):
        return None
    due_after(step.engine.world.now(), span)
    return replace(clock, length=max(0, span // MICROSECOND))


def _set(step: Step, clock: Clock | None) -> None:
    """Add a clock to the run, running or paused as the state requires."""
    if clock is None:
        return
    due_at = job = None
    if clock.since is not None and _runs_here(step, clock):
        left, hours = clock.length - clock.used, _hours(step, clock)
        due_at = clock.since + left if hours is None or left <= 0 else hours.after(clock.since, left)
    else:
        clock = replace(clock, since=None)
    if due_at is not None:
        budget, reminder = _declaration(step, clock.owner, clock.reminder)
        # A breach goes before its reminders, and so cancels one that is due with it.
        rank = (budget.position, 0 if reminder is None else 1 + budget.reminders.index(reminder))
        job = step.send("clock", step.key, Details(name=clock.owner, key=clock.reminder, rank=rank), due_at=due_at).id
    step.run.clocks += (replace(clock, due_at=due_at, job=job),)


def arm(step: Step, owner: str) -> None:
    """Start a budget's clocks from zero."""
    stop(step, owner)
    budget = _budget(step, owner)
    if budget is not None:
        since = step.run.started_at if owner == "Deadline" else step.engine.world.now()
        for reminder in _names(budget):
            _set(step, _measured(step, Clock(owner, 0, since, reminder)))


def stop(step: Step, owner: str) -> None:
    """Stop a budget's clocks, and the retries of its reminders."""
    run = step.run
    if run.clocks:
        disarm(step, [clock for clock in run.clocks if clock.owner == owner])
    for fault in run.faults:
        if fault.reminder_of == owner:
            step.drop(fault.kind, fault.job)
            run.faults = tuple(other for other in run.faults if other is not fault)


def disarm(step: Step, clocks: Sequence[Clock]) -> None:
    for clock in clocks:
        if clock.job is not None and clock.job != step.trigger.job.id:
            step.drop("clock", clock.job)
    step.run.clocks = tuple(clock for clock in step.run.clocks if clock not in clocks)


def follow_state(step: Step) -> None:
    """Pause or resume the clocks that outlast a visit, as the new state requires."""
    now = step.engine.world.now()
    for clock in step.run.clocks:
        if step.state.terminal:
            disarm(step, [clock])
        elif clock.length == UNMEASURED:
            continue
        elif clock.since is None and _runs_here(step, clock):
            disarm(step, [clock])
            _set(step, replace(clock, since=now))
        elif clock.since is not None and not _runs_here(step, clock) and (clock.due_at is None or clock.due_at > now):
            hours = _hours(step, clock)
            used = clock.used + (max(0, now - clock.since) if hours is None else hours.between(clock.since, now))
            disarm(step, [clock])
            _set(step, replace(clock, since=None, used=used))


def carry_over(step: Step, former: Workflow) -> None:
    """On a move to another version, clocks that are still declared keep their due time, and new ones are armed."""
    run = step.run
    old, new = (
        [(owner, name) for owner, budget in _budgets(workflow, run.state).items() for name in _names(budget)]
        for workflow in (former, step.workflow)
    )
    disarm(step, [clock for clock in run.clocks if (clock.owner, clock.reminder) not in new])
    for fault in run.faults:
        job = step.draft.job((*step.key, "clock", fault.job)) if fault.kind == "clock" else None
        if job is not None:
            owner = renaming.event(step.engine.versions.renames, step.key[1], job.details.name)
            if (owner, job.details.key or "") not in new:
                step.drop("clock", fault.job)
                run.faults = tuple(other for other in run.faults if other is not fault)
    if step.state.terminal:
        return
    follow_state(step)
    if run.opened_at is not None:
        run.deadline_armed = step.workflow.deadline is not None
        for owner, name in new:
            if (owner, name) not in old and owner not in run.answers and owner not in run.breaches:
                _set(step, _measured(step, Clock(owner, 0, step.engine.world.now(), name)))


def retarget(step: Step) -> None:
    step.note("Retargeted")
    for clock in step.run.clocks:
        disarm(step, [clock])
        _set(step, _measured(step, clock))


def expire(step: Step, job: Job) -> None:
    """Take a due clock off the run. Its job remains, for as long as its body has to be retried."""
    run = step.run
    clock = next((clock for clock in run.clocks if clock.job == job.id), None)
    if clock is None:
        return
    if not clock.reminder:
        stop(step, clock.owner)
        if clock.owner not in ("Expire", "Deadline") and clock.due_at is not None:
            run.breaches = run.breaches | {clock.owner: clock.due_at}
        return
    disarm(step, [clock])
    run.clocks += (Clock(clock.owner, UNMEASURED, step.engine.world.now(), clock.reminder, repeating=True),)


def arm_repeats(step: Step) -> None:
    """A reminder's `ThenEvery` is read once its body has run, since the body may change what it says."""
    for clock in step.run.clocks:
        if clock.length == UNMEASURED:
            disarm(step, [clock])
            _set(step, _measured(step, clock))


def fire(step: Step, job: Job) -> None:
    run = step.run
    if not any(clock.job == job.id for clock in run.clocks) and not any(fault.job == job.id for fault in run.faults):
        return
    expire(step, job)
    owner = renaming.event(step.engine.versions.renames, step.key[1], job.details.name)
    budget, reminder = _declaration(step, owner, job.details.key or "")
    if reminder is not None:
        step.note("Reminded", slot=owner, message=reminder.name)
    elif owner != "Expire":
        step.note("Breached", slot=owner)
    body = reminder.body if reminder else budget.body
    if body is not None:
        step.pending = Pending(body, "arm")
