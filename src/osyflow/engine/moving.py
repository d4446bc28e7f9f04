"""The pass that follows a deploy, offering each live run the new version. It is a job, so a crash only pauses it."""

from functools import partial
from typing import TYPE_CHECKING

from msgspec.structs import replace

from osyflow.engine.changes import Change, migration_of
from osyflow.engine.flight import Flight
from osyflow.engine.records import ENDED, NO_WORKFLOW, Details, Job, RunKey
from osyflow.library.values import EMPTY_GUID
from osyflow.store import engine_tables as tables
from osyflow.store.writes import Update, Write

if TYPE_CHECKING:
    from osyflow.engine.engine import Engine

RUNS_A_PAGE = 1000
RUNS_TOGETHER = 200
"""They share their reads and their commit, which other work waits for."""
WAIT_SECONDS = 0.05


def _first_page(engine: Engine) -> Job:
    number = engine.versions.current.number
    return Job(
        EMPTY_GUID, NO_WORKFLOW, "move", str(number), engine.world.now(), details=Details(creator=(EMPTY_GUID, ""))
    )


def _is_finished(engine: Engine) -> bool:
    number = engine.versions.current.number
    return number <= 1 or bool(engine.database.read(tables.VERSION_GET_MOVED, (number,))[0][0])


def _change(engine: Engine, before: Job | None, after: Job | None, *writes: Write) -> bool:
    flight, job = Flight(engine), before or after
    assert job is not None
    flight.draft.stage(Change(None, None, {job.key: (before, after)}, writes=writes))
    return flight.flush()


def begin(engine: Engine) -> None:
    """Store the job, unless the pass is under way or over."""
    job = _first_page(engine)
    if not _is_finished(engine) and Flight(engine).draft.job(job.key) is None:
        _change(engine, None, job)


def move_page(engine: Engine, job: Job, next_holder: str | None = None) -> Job | None:
    """Gives the job for the next page, if it stored one. `details.creator` is the last run that has had its turn."""
    number = engine.versions.current.number
    page = engine.database.read(tables.RUN_LIST_CODE_AFTER, (*(job.details.creator or ()), RUNS_A_PAGE))
    if job.id != str(number):
        _change(engine, job, None)
    elif not page:
        _change(engine, job, None, Update(tables.VERSION, (number,), {"moved": 1}))
    else:
        keys = [(row_id, workflow) for row_id, workflow, code, status in page if code < number and status not in ENDED]
        for first in range(0, len(keys), RUNS_TOGETHER):
            engine.scheduler.gather([partial(_offer, engine, key) for key in keys[first : first + RUNS_TOGETHER]])
        following = replace(job, due_at=engine.world.now(), holder=next_holder, details=Details(creator=page[-1][:2]))
        if _change(engine, job, following):
            return following
    return None


def _offer(engine: Engine, key: RunKey) -> None:
    """A run that is busy is passed over, since its own step ends by trying the same."""
    flight = Flight(engine, patience=0)
    flight.todo.append(migration_of(key, awaited=True))
    flight.drain()


def finish(engine: Engine) -> None:
    """Do the pass here, which spares the servers, or wait for the worker that is doing it."""
    while not _is_finished(engine):
        begin(engine)
        job = Flight(engine).draft.job(_first_page(engine).key)
        if job is not None and job.holder is None:
            engine.leases.renew_if_due()
            held = replace(job, holder=engine.leases.worker, due_at=engine.world.now())
            job = held if _change(engine, job, held) else None
            while job is not None:
                job = move_page(engine, job, job.holder)
        else:
            engine.scheduler.sleep(WAIT_SECONDS)
            engine.leases.release_unattended()
