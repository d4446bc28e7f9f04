"""The state machine: starting, moving between states, completing, stopping and ending."""

from typing import TYPE_CHECKING

from osyflow.engine import abandoning, children, clocks
from osyflow.engine.records import ENDED, Fault, Job, Status
from osyflow.engine.strands import Pending, Role
from osyflow.library.errors import InvalidOperationException
from osyflow.model.resumable import Goto

if TYPE_CHECKING:
    from osyflow.engine.step import Step

MAX_MOVES = 10_000
_OUTCOMES: dict[str | None, Status] = {"success": "Succeeded", "error": "Failed", "cancel": "Cancelled"}


def admit_start(step: Step, job: Job) -> bool:
    """Note who asks for the run, and tell whether this job is the one that starts it."""
    run, details = step.run, job.details
    starts = not run.begun and run.status not in ENDED and (not run.faults or _only_its_own(run.faults, job))
    if starts:
        run.origin = "await" if job.kind == "await" else "bare" if details.explicit else "autostart"
        run.creator = details.creator
    if details.waiter is not None:
        children.admit_waiter(step, details.waiter)
    return starts


def _only_its_own(faults: tuple[Fault, ...], job: Job) -> bool:
    return all(fault.job == job.id for fault in faults)


def start(step: Step) -> None:
    step.run.begun = True
    step.item.rely_on_existence()  # a delete that lands first finds no run to end
    if step.workflow.watches:  # until the run has landed, the check for a child's change finds nothing to tell
        step.send("check", step.key)
    if step.workflow.start is None:
        arrive(step, step.workflow.initial)
    else:
        step.pending = Pending(step.workflow.start, "start")


def follow(step: Step, role: Role, target: str, goto: Goto | None) -> None:
    """Do what comes after a body."""
    run = step.run
    if step.item.deleted:  # by the body itself; the run ends once that has landed
        return
    if role == "start":
        arrive(step, goto.state if goto else step.workflow.initial)
    elif role == "exit":
        _end_visit(step)
        arrive(step, goto.state if goto else target)
    elif role == "stop":
        _cancel(step)
    elif role == "ending":
        _end_at_terminal(step)
    elif goto is None:
        run.entered = run.entered or role == "enter"
    elif goto.state == run.state and role == "arm" and not goto.fresh:
        if run.opened_at is not None:
            clocks.arm(step, "Expire")
    elif step.state.exit is None:
        _end_visit(step)
        arrive(step, goto.state)
    else:
        step.pending = Pending(step.state.exit, "exit", target=goto.state)


def place(step: Step, name: str) -> None:
    """Begin a visit, without running its `enter`."""
    run = step.run
    step.note("Transitioned" if run.state else "Started", source=run.state, target=name)
    run.state, run.begun = name, True
    run.visit += 1
    step.unit.force(step.item, step.workflow.field, step.workflow.enum.members[name])
    if run.clocks:
        clocks.follow_state(step)


def arrive(step: Step, name: str) -> None:
    step.trail.append(name)
    if len(step.trail) >= MAX_MOVES:
        raise _endless(step, name)
    if step.program.namespace["alarm"]:
        step.tick()
    place(step, name)
    state = step.workflow.states[name]
    if state.enter is not None:
        step.pending = Pending(state.enter, "ending" if state.terminal else "enter")
    elif state.terminal:
        _end_at_terminal(step)
    else:
        step.run.entered = True


def _endless(step: Step, name: str) -> InvalidOperationException:
    trail = step.trail
    earlier = trail[-2::-1]
    cycle = " -> ".join(trail[-2 - earlier.index(name) :] if name in earlier else trail[-3:])
    return InvalidOperationException(f"{step.workflow.name} made {MAX_MOVES:,} moves without resting: {cycle}.")


def _end_visit(step: Step) -> None:
    run = step.run
    if run.strands or run.faults:
        abandoning.abandon_visit(step)
    if run.clocks:
        clocks.disarm(step, [clock for clock in run.clocks if clock.owner != "Deadline"])
    run.entered = run.completed = False
    run.opened_at = None
    if run.answers or run.breaches:
        run.answers, run.breaches = {}, {}


def open_visit(step: Step) -> None:
    """Open the visit's slots and arm its clocks, unless that has been done."""
    run = step.run
    if run.clocks:
        clocks.arm_repeats(step)
    if run.opened_at is not None or run.state is None or run.status in ENDED or (state := step.state).terminal:
        return
    run.opened_at = step.engine.world.now()
    if step.workflow.deadline and not run.deadline_armed:
        run.deadline_armed = True
        clocks.arm(step, "Deadline")
    if state.expire:
        clocks.arm(step, "Expire")
    for slot in state.slots:
        if slot.finished and slot.name not in run.answers:
            clocks.arm(step, slot.name)


def is_complete(step: Step) -> bool:
    """Whether the visit's `on Complete` is owed."""
    run = step.run
    if not run.entered or run.completed or (state := step.state).on_complete is None:
        return False
    if any(fault.arm == "Complete" and fault.job != step.trigger.job.id for fault in run.faults):
        return False
    condition = state.complete_when
    return bool(condition(step.item)) if condition else all(slot.name in run.answers for slot in state.slots)


def complete_if_due(step: Step) -> bool:
    if step.run.entered and is_complete(step) and (body := step.state.on_complete):
        step.run.completed = True
        step.pending = Pending(body, "arm")
    return step.pending is not None


def stop(step: Step, reason: str | None) -> None:
    run = step.run
    if run.status in ENDED or (run.state is not None and step.state.terminal):
        return
    step.note("Cancelled", source=run.state, message=reason)
    if run.state is not None and step.state.exit is not None:
        step.pending = Pending(step.state.exit, "stop")
    else:
        _cancel(step)


def _cancel(step: Step) -> None:
    _end_visit(step)
    terminal = next((state for state in step.workflow.states.values() if state.terminal == "cancel"), None)
    if terminal is None:
        _end(step, "Cancelled", f"{step.workflow.name} was stopped.")
    else:
        arrive(step, terminal.name)


def terminate(step: Step, reason: str) -> None:
    """End the run where it stands, and run no body."""
    abandoning.drop_everything(step)
    if step.run.status not in ENDED:
        step.note("Cancelled", source=step.run.state, message=reason)
        _end_visit(step)
        _end(step, "Cancelled", reason)


def _end_at_terminal(step: Step) -> None:
    state = step.state
    message = state.message(step.item) if state.message else None
    _end_visit(step)  # the terminal's `enter` may have left tasks
    _end(step, _OUTCOMES[state.terminal], state.name if message is None else message)


def _end(step: Step, status: Status, message: str) -> None:
    run = step.run
    run.status, run.message, run.begun = status, step.printable(message), True
    if run.clocks:
        clocks.disarm(step, run.clocks)
    if run.faults:
        abandoning.drop_failed_stops(step)
    if run.waiters:
        children.answer_all(step)
