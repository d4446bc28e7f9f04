"""Says in words what a run is waiting for."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from osyflow.engine import events, inspection
from osyflow.engine.records import ENDED, TIMED, Job, Run, RunKey
from osyflow.engine.strands import Strand
from osyflow.engine.world import to_datetime

if TYPE_CHECKING:
    from osyflow.engine.engine import Engine

MOST_CHILDREN = 10


def _instant(microseconds: int) -> str:
    return f"{to_datetime(microseconds):%Y-%m-%d %H:%M:%S} UTC"


def waiting_for(engine: Engine, key: RunKey, run: Run | None) -> list[str]:
    """One phrase for each thing that could move the run. It is empty only once the run and its clean-up have ended."""
    if run is not None and run.status in ENDED and not (run.strands or run.faults):
        return []
    jobs = inspection.read_jobs(engine, key)
    if run is None:
        return ["its start, which is due" if jobs else "its start: nothing has started it"]
    phrases = [*_faults(run, jobs), *_children(engine, key, run), *_clocks(run, jobs)]
    if run.holder is not None:
        phrases.insert(0, "a step that is running now")
    elif any(job.attempts == 0 and job.kind not in TIMED for job in jobs):
        phrases.insert(0, "a worker, to do what is due")
    if run.status in ENDED or run.state is None:
        return phrases
    workflow = inspection.version_of(engine, run).program.workflows[key[1]]
    if heard := events.heard_events(workflow, run):
        phrases.append(f"the event {' or '.join(heard)}")
    if workflow.states[run.state].complete_when and not run.completed:
        phrases.append("its 'complete when' condition")
    return phrases or [f"a stop: nothing else leaves '{run.state}'"]


def _faults(run: Run, jobs: list[Job]) -> Iterator[str]:
    due = {job.id: job.due_at for job in jobs}
    for fault in run.faults:
        due_at = due.get(fault.job)
        retry = "an operator, since no attempt is left" if due_at is None else f"a retry at {_instant(due_at)}"
        yield f"{retry}, after {fault.message}"


def _children(engine: Engine, key: RunKey, run: Run) -> Iterator[str]:
    waiting = [
        (strand, strand.child)
        for strand in (inspection.read_strands(engine, key) if run.strands else ())
        if strand.child
    ]
    for strand, child in waiting[:MOST_CHILDREN]:
        yield f"the child '{child.label}' ({child.run[1]} on {child.run[0]}){_place(engine, run, strand)}"
    if len(waiting) > MOST_CHILDREN:
        yield f"{len(waiting) - MOST_CHILDREN:,} more children"


def _place(engine: Engine, run: Run, strand: Strand) -> str:
    for function, label in reversed(strand.places()):
        place = inspection.version_of(engine, run).resumables[function].labels[label]
        if place.file:
            return f" at {place.file}:{place.line}"
    return ""


def _clocks(run: Run, jobs: list[Job]) -> Iterator[str]:
    for clock in run.clocks:
        name = f"the reminder {clock.reminder}" if clock.reminder else f"the clock {clock.owner}"
        yield f"{name}, which is paused" if clock.due_at is None else f"{name} at {_instant(clock.due_at)}"
    if delays := [job.due_at for job in jobs if job.kind == "timer" and not job.attempts and job.due_at is not None]:
        yield f"a delay that ends at {_instant(min(delays))}"
