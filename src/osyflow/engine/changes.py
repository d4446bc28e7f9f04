"""What a checkpoint changes, and how a series of checkpoints becomes one set of writes."""

from collections.abc import Sequence
from typing import Any, Literal

from msgspec import Struct

from osyflow import data
from osyflow.engine.records import Entry, Job, JobKey, Run, RunKey, job_to_row, run_to_row, to_json
from osyflow.model.program import Workflow
from osyflow.store import engine_tables as tables
from osyflow.store.tables import Table
from osyflow.store.writes import Delete, Failure, Guard, Insert, Update, Upsert, Write

JobChange = tuple[Job | Literal["any"] | None, Job | None]
"""A job before and after. The commit is conditional on the first, unless that is "any"."""


class Trigger(Struct, eq=False):
    """The cause of a stretch, and what its attempts in this process have in common."""

    job: Job
    awaited: bool = False
    """A caller's reply waits for it."""
    claimed: bool = False
    direct: bool = False
    """A raise or stop from application code. Its job is not stored, and a throw goes to the raiser."""
    caller: str = data.SYSTEM
    follows: Change | None = None
    """The raiser's own changes. If they fail, there is no raise."""
    began_at: int | None = None
    responses: list[Any] = []
    careful: bool = False
    """The database has refused its writes, so its checkpoint must learn its verdict before the body goes on."""
    error: BaseException | None = None
    postponed: bool = False
    """The run stayed busy for too long."""
    offered_move: bool = False
    landed: bool = False


def migration_of(key: RunKey, *, awaited: bool = False) -> Trigger:
    return Trigger(Job(*key, "migrate", "", None), awaited, claimed=not awaited, direct=True, offered_move=True)


class Change(Struct, eq=False):
    """All that one checkpoint writes. It touches at most one run."""

    trigger: Trigger | None
    """What to do again if it does not land."""
    rows: data.Changes | None
    jobs: dict[JobKey, JobChange]
    key: RunKey | None = None
    before: Run | None = None
    after: Run | None = None
    """The same object as `before` only guards it."""
    former: Workflow | None = None
    workflow: Workflow | None = None
    """The workflow as the run's version has it, before and after."""
    parts: dict[int, str | None] | None = None
    history: Sequence[Entry] = ()
    used_keys: Sequence[str] = ()
    writes: Sequence[Write] = ()
    unit: data.UnitOfWork | None = None
    """A unit that keeps its changes pending until they land."""
    origin: RunKey | None = None
    """The handler's or schedule's job that made it."""
    landed: bool = False
    failure: Failure | None = None


def writes_of(changes: Sequence[Change], now: int) -> list[Write]:
    """The net effect of the changes. A job that one sends and a later one consumes is never written."""
    runs: dict[RunKey, list[Change]] = {}
    jobs: dict[JobKey, JobChange] = {}
    rows: list[data.Changes] = []
    writes: list[Write] = []
    for change in changes:
        writes += change.writes
        if change.rows is not None:
            rows.append(change.rows)
        if change.key is not None:
            runs.setdefault(change.key, []).append(change)
        for key, states in change.jobs.items():
            if (earlier := jobs.setdefault(key, states)) is not states:
                jobs[key] = (earlier[0], states[1])
    writes += data.coalesce(rows)
    for run_key, series in runs.items():
        _write_run(writes, run_key, series, now)
    for key, (before, after) in jobs.items():
        if before is not None:
            expected = None if before == "any" else {"attempts": before.attempts, "due_at": before.due_at}
            if after is None:
                writes.append(Delete(tables.JOB, key, expected))
            else:
                writes.append(Update(tables.JOB, key, _values(tables.JOB, job_to_row(after)), expected))
        elif after is not None:
            writes.append(Insert(tables.JOB, job_to_row(after)))
    return writes


def _values(table: Table, row: Sequence[Any]) -> dict[str, Any]:
    """The columns that follow the key."""
    first = len(table.key)
    return dict(zip(table.names[first:], row[first:]))  # noqa: B905 (the keyword doubles its cost)


def _write_run(writes: list[Write], key: RunKey, series: list[Change], now: int) -> None:
    before, after = series[0].before, series[-1].after
    assert after is not None
    if before is None:
        writes.append(Insert(tables.RUN, run_to_row(key, after, now)))
    elif before is after:
        writes.append(Guard(tables.RUN, key, {"version": before.version}))
    else:
        values = _values(tables.RUN, run_to_row(key, after, now))
        writes.append(Update(tables.RUN, key, values, {"version": before.version}))
    parts: dict[int, str | None] = {}
    history: list[Entry] = []
    for change in series:
        history += change.history
        if change.parts:
            parts.update(change.parts)
        for used in change.used_keys:
            writes.append(Insert(tables.KEY, (*key, used)))
    if history:
        writes.append(Insert(tables.HISTORY, (*key, after.version, to_json(history).decode())))
    for number, text in parts.items():
        if text is not None:
            writes.append(Upsert(tables.PART, (*key, number, text)))
        elif before is not None and abs(number) <= before.last_part:
            writes.append(Delete(tables.PART, (*key, number)))
    if after.opened_at is not None or (before is not None and before.opened_at is not None):
        old = _inbox_slots(series[0].former, before)
        for slot, row in _inbox_slots(series[-1].workflow, after).items():
            if old.pop(slot, None) != row:
                writes.append(Upsert(tables.SLOT, (*key, slot, *row)))
        for slot in old:
            writes.append(Delete(tables.SLOT, (*key, slot)))


def _inbox_slots(workflow: Workflow | None, run: Run | None) -> dict[str, tuple[Any, ...]]:
    slots: dict[str, tuple[Any, ...]] = {}
    if workflow is not None and run is not None and run.state is not None and run.opened_at is not None:
        for slot in workflow.states[run.state].slots:
            if slot.candidates is not None and slot.name not in run.answers:
                breach = (clock.due_at for clock in run.clocks if clock.owner == slot.name and not clock.reminder)
                slots[slot.name] = (run.state, run.opened_at, next(breach, run.breaches.get(slot.name)))
    return slots
