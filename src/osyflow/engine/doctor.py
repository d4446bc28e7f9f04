"""Checks a database against the engine's invariants."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import msgspec

from osyflow.engine import inspection, renaming
from osyflow.engine.children import ROW_DELETED
from osyflow.engine.records import ENDED, FOR_STRANDS, Job, Run, RunKey, Waiter, job_from_row, run_from_row
from osyflow.engine.strands import Strand, read_strand
from osyflow.library.values import EMPTY_GUID
from osyflow.model.program import Workflow
from osyflow.store import engine_tables as tables

if TYPE_CHECKING:
    from osyflow.engine.engine import Engine

RUNS_A_TURN = 100


def examine(engine: Engine) -> list[str]:
    """A sentence for each breach. Workers may go on meanwhile: each finding rests on one snapshot."""
    breaches = []
    key = (EMPTY_GUID, "")
    while page := engine.database.read(tables.RUN_LIST_CODE_AFTER, (*key, RUNS_A_TURN)):
        for key in (row[:2] for row in page):
            try:
                found = list(_examine_run(engine, key))
            except msgspec.DecodeError as error:
                found = [f"what is stored of it cannot be read: {error}"]
            breaches += [f"{key[1]} on {key[0]}: {breach}." for breach in found]
        engine.scheduler.yield_turn()
    for workflow in engine.program.workflows.values():
        if workflow.autostart is True:
            entity = workflow.entity
            statement = tables.row_list_never_started(
                entity.table, with_type=entity.base is not None, all_rows=engine.versions.current.number == 1
            )
            for row_id, *kind in engine.database.read(statement, (workflow.name,)):
                if not kind or any(kind[0] == member.name for member in entity.family()):
                    breaches.append(f"{workflow.name} on {row_id}: the row has no run, and nothing will start one.")
    return breaches


def _examine_run(engine: Engine, key: RunKey) -> Iterator[str]:
    workflow = engine.program.workflows.get(key[1])
    if workflow is None:
        if (run := inspection.read_run(engine, key)) and run.status not in ENDED:
            yield "the program has no such workflow"
        return
    field = tables.row_get_column(workflow.entity.table, workflow.field.column)
    statements = [(sql, key) for sql in (tables.RUN_GET, tables.JOB_LIST_OF_RUN, tables.PART_LIST, tables.SLOT_LIST)]
    runs, job_rows, parts, slots, rows = engine.database.read_many([*statements, (field, key[:1])])
    if not runs:
        return
    run, jobs = inspection.decode_run(engine, key, runs[0]), [job_from_row(row) for row in job_rows]
    strands = [strand for number, text in parts if number > 0 and (strand := read_strand(text)).role != "done"]
    yield from _field(workflow, run, jobs, rows[0][0] if rows else None)
    yield from _jobs(run, jobs)
    yield from _strands(engine, key, run, jobs, strands)
    for waiter in run.waiters:
        if not _still_waits(engine, key, run, waiter):
            yield f"it runs on for {waiter.run[1]} on {waiter.run[0]}, which no longer awaits it"
    if run.status in ENDED:
        left: dict[str, object] = {"a clock": run.clocks, "an open slot": slots, "a waiting parent": run.waiters}
        left |= {"a lease": run.holder and not jobs, "a parked body": [each for each in strands if not each.cleanup]}
        yield from (f"it has ended, and still has {what}" for what, found in left.items() if found)


def _field(workflow: Workflow, run: Run, jobs: list[Job], held: str | None) -> Iterator[str]:
    if run.message == ROW_DELETED or any(job.kind == "deleted" for job in jobs):
        return
    if held is None:
        if run.status not in ENDED:
            yield "its row is gone, and nothing will end the run"
    elif not run.agrees_with(held):
        yield f"{workflow.field.name} is '{held}', but the run last wrote '{run.assigned or run.state}'"


def _jobs(run: Run, jobs: list[Job]) -> Iterator[str]:
    stored, faulted = {job.id for job in jobs}, {fault.job for fault in run.faults}
    if run.state is None and run.status not in ENDED and not jobs:
        yield "it is in no state, and has no job to take it to one"
    for clock in run.clocks:
        if clock.job is not None and clock.job not in stored:
            yield f"the clock {clock.reminder or clock.owner} has no job, and will never fire"
    if not faulted <= stored:
        yield "a fault has lost its job, and can never be retried"
    armed = faulted | {clock.job for clock in run.clocks}
    for job in jobs:
        if job.due_at is None and job.id not in faulted:
            yield f"a job of the kind '{job.kind}' will never be due, and no fault says why"
        if job.kind == "clock" and job.id not in armed:
            yield f"the clock {job.details.name} has outlived its visit"


def _strands(engine: Engine, key: RunKey, run: Run, jobs: list[Job], strands: list[Strand]) -> Iterator[str]:
    if len(strands) != run.strands:
        yield f"it counts {run.strands} bodies and tasks under way, but {len(strands)} are stored"
    causes = [job.details.failed or job for job in jobs]
    woken = {number for job in causes if job.kind in FOR_STRANDS for number in job.details.strands}
    live = {strand.number for strand in strands}
    for strand in strands:
        if strand.number in woken or strand.role in ("all", "any") or strand.awaits in live:
            continue
        if strand.child is None:
            yield "a body or task has nothing to wait for, and no job to resume it"
        elif not _is_watched(
            engine, key, run, renaming.run_key(engine.versions.renames, strand.child.run), strand.child.wait
        ):
            yield f"it awaits '{strand.child.label}', which will never tell it of its end"


def _is_watched(engine: Engine, key: RunKey, run: Run, child: RunKey, wait: str) -> bool:
    reads = [(sql, each) for each in (child, key) for sql in (tables.RUN_GET, tables.JOB_LIST_OF_RUN)]
    children, child_jobs, parents, parent_jobs = engine.database.read_many(reads)
    if not parents or run_from_row(parents[0]).version != run.version:
        return True
    waiters = [waiter for row in children for waiter in run_from_row(row).waiters]
    jobs = [job_from_row(row) for row in child_jobs + parent_jobs]
    waiters += [job.details.waiter for job in jobs if job.kind == "await" and job.details.waiter]
    return any(waiter.wait == wait for waiter in waiters) or any(job.details.name == wait for job in jobs)


def _still_waits(engine: Engine, key: RunKey, run: Run, waiter: Waiter) -> bool:
    """Whether the parent is parked on this wait, or has at least told the child that it is not."""
    reads = [(tables.RUN_GET, key), (tables.JOB_LIST_OF_RUN, key), (tables.PART_GET, (*waiter.run, waiter.strand))]
    runs, jobs, parts = engine.database.read_many(reads)
    if not runs or run_from_row(runs[0]).version != run.version:
        return True
    told = any(job.kind == "release" for job in map(job_from_row, jobs))
    return told or any((child := read_strand(text).child) and child.wait == waiter.wait for (text,) in parts)
