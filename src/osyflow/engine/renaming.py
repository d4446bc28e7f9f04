"""Names in stored data, as they are now. Stored JSON is not rewritten when something is renamed."""

from msgspec.structs import replace

from osyflow.engine.records import Run, RunKey
from osyflow.model.renames import Renames


def run_key(renames: Renames, key: RunKey) -> RunKey:
    return (key[0], renames.workflows[key[1]]) if key[1] in renames.workflows else key


def event(renames: Renames, workflow: str, name: str) -> str:
    """An event, or a slot, clock or arm that is named after one."""
    return renames.events.get(workflow, {}).get(name, name)


def first_name(renames: Renames, workflow: str) -> str:
    """The name that a workflow was born with."""
    return next((former for former, name in reversed(renames.workflows.items()) if name == workflow), workflow)


def apply_to_run(renames: Renames, workflow: str, enum: str, run: Run) -> None:
    events = renames.events.get(workflow, {})
    run.creator = run.creator and run_key(renames, run.creator)
    run.waiters = tuple(replace(waiter, run=run_key(renames, waiter.run)) for waiter in run.waiters)
    run.assigned = run.assigned and renames.members.get(enum, {}).get(run.assigned, run.assigned)
    run.answers = {events.get(slot, slot): actor for slot, actor in run.answers.items()}
    run.breaches = {events.get(slot, slot): at for slot, at in run.breaches.items()}
    run.parked_arms = tuple(events.get(arm, arm) for arm in run.parked_arms)
    run.clocks = tuple(replace(clock, owner=events.get(clock.owner, clock.owner)) for clock in run.clocks)
    run.faults = tuple(
        replace(
            fault, arm=events.get(fault.arm, fault.arm), reminder_of=events.get(fault.reminder_of, fault.reminder_of)
        )
        for fault in run.faults
    )
