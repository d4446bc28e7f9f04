"""What a commit of rows means for workflows: starts, completion checks and the end of deleted rows' runs."""

from typing import TYPE_CHECKING

from msgspec import Struct

from osyflow import data
from osyflow.engine import inspection, renaming
from osyflow.engine.changes import JobChange
from osyflow.engine.records import NO_DETAILS, Details, JobKey, JobKind, RunKey
from osyflow.library.errors import ValidationException
from osyflow.model.program import OfItem, Program, Workflow
from osyflow.model.schema import Entity

if TYPE_CHECKING:
    from osyflow.engine.activity import Activity


class Reactions(Struct):
    """The workflows that care about one entity's rows."""

    tracking: list[Workflow]
    watching: list[tuple[str, int]]
    """A workflow with `complete when`, and the position of the value that names its row."""


def plan_reactions(program: Program) -> dict[Entity, Reactions]:
    plans = {entity: Reactions([], []) for entity in program.schema.entities.values()}
    for workflow in program.workflows.values():
        completes = any(state.complete_when for state in workflow.states.values())
        for entity in workflow.entity.family():
            plans[entity].tracking.append(workflow)
            if completes:
                plans[entity].watching.append((workflow.name, 0))
        for child, reference in workflow.watches:
            for entity in child.family():
                plans[entity].watching.append((workflow.name, reference.position))
    return plans


def jobs_with_reactions(activity: Activity, changes: data.Changes) -> dict[JobKey, JobChange]:
    """The activity's jobs, and those that its changes call for."""
    found: dict[tuple[JobKind, RunKey], Details] = {}
    for change in changes.rows:
        plan, row_id = activity.current.reactions[change.entity], change.row.id
        for workflow in plan.tracking:
            key, autostart = (row_id, workflow.name), workflow.autostart
            if change.kind == "deleted":
                _refuse_while_owing(activity, change, key)
                found["deleted", key] = NO_DETAILS
            elif autostart is False or key == activity.key:
                continue
            elif change.kind == "created":
                if autostart is True or _holds(activity, autostart, change):
                    found["start", key] = NO_DETAILS if activity.key is None else Details(creator=activity.key)
                else:
                    activity.note_unstarted(row_id)
            elif autostart is not True and activity.peek_run(key) is None and _holds(activity, autostart, change):
                found["start", key] = NO_DETAILS
        for name, position in plan.watching:
            if position == 0 and (change.kind != "updated" or (row_id, name) == activity.key):
                continue
            for values in (change.old, change.new):
                if values and values[position] is not None:
                    found["check", (values[position], name)] = NO_DETAILS
    jobs = activity.jobs
    if not found:
        return jobs
    explicit = {job.run for _, job in jobs.values() if job is not None and job.details.explicit} if jobs else ()
    added: dict[JobKey, JobChange] = {}
    for (kind, key), details in found.items():
        job = activity.new_job(kind, key, Details(explicit=True) if kind == "start" and key in explicit else details)
        added[job.key] = (None, job)
    return added | jobs if jobs else added


def _holds(activity: Activity, condition: OfItem, change: data.Change) -> bool:
    with activity.as_system():
        return bool(condition(change.row))


def _refuse_while_owing(activity: Activity, change: data.Change, key: RunKey) -> None:
    run = activity.peek_run(key)
    if run is not None and (run.undos_owed > 0 or (run.strands and _has_unseen_step(activity, key))):
        raise ValidationException(
            f"{change.row!r} cannot be deleted while its run of {key[1]} has saga steps to undo."
            " Stop the run, and let the undos finish first."
        )


def _has_unseen_step(activity: Activity, key: RunKey) -> bool:
    """Whether a saga's child has succeeded, though its parent has not yet resumed."""
    activity.land()
    waits = (strand.child for strand in inspection.read_strands(activity.engine, key) if strand.child)
    children = (
        activity.peek_run(renaming.run_key(activity.engine.versions.renames, wait.run))
        for wait in waits
        if wait.in_saga
    )
    return any(child is not None and child.status == "Succeeded" for child in children)
