"""Hearing an event: who may raise it, and which slot or arm takes it."""

import hashlib
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from osyflow import data, query
from osyflow.engine import clocks, renaming
from osyflow.engine.records import ENDED, Details, Job, Run
from osyflow.engine.strands import Pending
from osyflow.library.errors import ConflictException, NotAuthorized, NotFoundException, RequirementsNotMet
from osyflow.model.program import Slot, Workflow

if TYPE_CHECKING:
    from osyflow.engine.activity import Activity
    from osyflow.engine.step import Step

UNHEARD = "unheard"
"""An attribute of the `ConflictException` for an event that nothing hears."""


def key_of(key: str | None) -> str | None:
    """A raise's key as it is stored: of one length, and with no secret in it."""
    return None if key is None else hashlib.sha256(key.encode(errors="surrogatepass")).hexdigest()[:40]


def correlated_rows(activity: Activity, workflow: str, event: str, arguments: Sequence[Any]) -> list[Any]:
    """The rows that an event's `[CorrelateOn]` finds, though two are enough."""
    find = activity.program.workflows[workflow].events[event].correlate
    assert find is not None
    with activity.as_system():
        return find(*arguments).take(2).to_list(activity.unit)  # type: ignore[no-any-return]


def authorize(unit: data.UnitOfWork, workflow: Workflow, job: Job, caller: str) -> None:
    """Throw unless the caller may raise the event on the row."""
    details = job.details
    if details.trusted:
        return
    with unit.acting_as(caller):
        if not details.explicit and unit.find(workflow.entity, job.row_id) is None:
            raise NotFoundException(f"{workflow.entity.name} {job.row_id} was not found.")
        item = unit.reference(workflow.entity, job.row_id)
        rules = workflow.events[details.name].authorize
        if not all(query.passes(unit, rule, item) for rule in rules):
            raise NotAuthorized(f"The caller may not raise '{details.name}' of {workflow.name}.")
    if details.public and not rules:
        slots = (slot for state in workflow.states.values() for slot in state.slots if slot.event == details.name)
        if all(slot.candidates is None for slot in slots):
            raise _closed(workflow, details.name)


def _closed(workflow: Workflow, event: str) -> NotAuthorized:
    return NotAuthorized(
        f"'{event}' of {workflow.name} is not open to HTTP. Give the event [Authorize], or its slot Candidates."
    )


def _listeners(workflow: Workflow, run: Run | None, event: str, retried: str = "") -> list[Slot | None]:
    """The slots that could take the event now. None stands for an arm with no slot."""
    if run is None or run.state is None or run.status in ENDED or workflow.states[run.state].terminal:
        return []
    state = workflow.states[run.state]
    busy = run.parked_arms
    if run.faults:
        busy += tuple(fault.arm for fault in run.faults if fault.job != retried)
    slots = [slot for slot in state.slots if slot.event == event]
    if len(slots) > 1:
        return [slot for slot in slots if slot.name not in busy and slot.name not in run.answers]
    if slots:
        return [] if slots[0].name in busy else [slots[0]]
    return [None] if (event in state.arms or event in workflow.arms) and event not in busy else []


def is_heard(workflow: Workflow, run: Run | None, event: str) -> bool:
    return bool(_listeners(workflow, run, event))


def heard_events(workflow: Workflow, run: Run) -> list[str]:
    return [event for event in workflow.events if is_heard(workflow, run, event)]


def deliver(step: Step, job: Job) -> None:
    workflow, run, details = step.workflow, step.run, job.details
    if (renames := step.engine.versions.renames).events:
        details = replace(details, name=renaming.event(renames, workflow.name, details.name))
    if step.trigger.direct and not details.trusted:  # the current version has the say, even on a run that stayed behind
        authorize(
            step.unit, step.current.program.workflows[workflow.name], replace(job, details=details), step.trigger.caller
        )
    if details.key is not None and step.base is not None and step.draft.has_used(step.key, details.key):
        if details.link is not None:
            _refuse(step, details, NotFoundException("The link has already been used."))
        return
    listeners = _listeners(workflow, step.base and run, details.name, job.id)
    if details.link is not None:
        visit, state, name = details.link
        if (visit, state) != (run.visit, run.state) or run.status in ENDED:
            _refuse(step, details, ConflictException(f"The link is no longer valid: the run has left '{state}'."))
            return
        listeners = [slot for slot in listeners if slot is not None and slot.name == name]
    if not listeners:
        _refuse(step, details, _unheard(step, details.name))
        return
    if details.public and not step.current.program.workflows[workflow.name].events[details.name].authorize:
        listeners = [slot for slot in listeners if slot is not None and slot.candidates is not None]
        if not listeners:
            raise _closed(workflow, details.name)
    slot = _choose(step, listeners, details)
    arguments = _arguments(step, details) if workflow.events[details.name].parameters else ()
    name = details.name if slot is None else slot.name
    step.heard_by = name
    if slot is not None:
        _check_requirements(step, slot, arguments)
        run.answers = run.answers | {name: details.actor}
        clocks.stop(step, name)
    if details.key is not None:
        step.used_keys.append(details.key)
    step.note("Deposited", slot=name, message=details.message)
    arms = step.state.arms
    body = arms.get(name) or arms.get(details.name) or (workflow.arms.get(name) if slot is None else None)
    if body is not None:
        step.pending = Pending(body, "arm", arguments, arm=name)


def _arguments(step: Step, details: Details) -> Sequence[Any]:
    """By name, since the raiser's version of the event may differ. A renamed parameter goes by its place."""
    values, parameters = step.unpack(details.values), step.workflow.events[details.name].parameters
    names = tuple([parameter.name for parameter in parameters])
    if names == details.parameters:
        return values
    given = dict(zip(details.parameters, values, strict=True))
    if len(names) == len(values):
        given |= {
            new: given[old]
            for old, new in zip(details.parameters, names, strict=True)
            if old not in names and new not in given
        }
    return [
        given[each.name] if each.name in given else each.default() if each.default else each.type.default()
        for each in parameters
    ]


def _choose(step: Step, listeners: list[Slot | None], details: Details) -> Slot | None:
    if details.trusted and len(listeners) == 1:
        return listeners[0]
    with step.unit.acting_as(details.actor or data.ANONYMOUS):
        for slot in listeners:
            if slot is None or slot.candidates is None or query.passes(step.unit, slot.candidates, step.item):
                return slot
    if details.trusted:
        return listeners[0]
    raise NotAuthorized(f"The caller is not a candidate to answer '{details.name}' in '{step.run.state}'.")


def _check_requirements(step: Step, slot: Slot, arguments: Sequence[Any]) -> None:
    if slot.requires:
        scope = (step.item, step.principal(step.actor), *arguments)
        if unmet := [rule.message(*scope) or rule.name for rule in slot.requires if not rule.must(*scope)]:
            raise RequirementsNotMet(" ".join(unmet))


def _unheard(step: Step, event: str) -> ConflictException:
    workflow, run = step.workflow, step.run
    if step.base is None:
        reason = f"{step.item!r} has no run"
    elif run.state is None:
        reason = "the run's first step has not landed"
    elif run.status in ENDED:
        reason = f"the run has ended in '{run.state}', and takes no events"
    else:
        reason = f"the run is in '{run.state}', which now takes {', '.join(heard_events(workflow, run)) or 'no events'}"
    error = ConflictException(f"{workflow.name} cannot hear '{event}': {reason}.")
    setattr(error, UNHEARD, True)
    return error


def _refuse(step: Step, details: Details, error: Exception) -> None:
    step.note("Refused", source=step.run.state, slot=details.name, message=str(error))
    step.trigger.error = error


def refuse_without_a_row(step: Step, job: Job) -> None:
    _refuse(step, job.details, NotFoundException(f"{step.workflow.entity.name} {job.row_id} was not found."))
