"""Reading what is stored about runs."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from osyflow.engine import renaming
from osyflow.engine.records import ENDED, Entry, Job, Run, RunKey, job_from_row, read_entries, run_from_row
from osyflow.engine.strands import Strand, read_strand
from osyflow.library.values import EMPTY_GUID
from osyflow.model.renames import NO_RENAMES
from osyflow.store import engine_tables as tables

if TYPE_CHECKING:
    from osyflow.engine.engine import Engine
    from osyflow.engine.versions import Version

PAGE = 1000


def read_run(engine: Engine, key: RunKey) -> Run | None:
    return next((decode_run(engine, key, row) for row in engine.database.read(tables.RUN_GET, key)), None)


def decode_run(engine: Engine, key: RunKey, row: Sequence[Any]) -> Run:
    run, renames = run_from_row(row), engine.versions.renames
    if renames is not NO_RENAMES and (workflow := engine.program.workflows.get(key[1])):
        renaming.apply_to_run(renames, workflow.name, workflow.enum.__qualname__, run)
    return run


def version_of(engine: Engine, run: Run | None) -> Version:
    """The version whose code the run would run. One that has ended, clean-up and all, needs no old code."""
    current = engine.versions.current
    if run is None or run.code == current.number or (run.status in ENDED and not run.strands):
        return current
    return engine.versions.get(run.code)


def read_history(engine: Engine, key: RunKey, run: Run | None) -> list[Entry]:
    """The history up to the moment at which `run` was read."""
    if run is None:
        return []
    earlier = engine.database.read(tables.HISTORY_LIST_BEFORE, (*key, run.version)) if run.spilled else []
    return [*(entry for (text,) in earlier for entry in read_entries(text)), *run.recent]


def read_jobs(engine: Engine, key: RunKey) -> list[Job]:
    return [job_from_row(row) for row in engine.database.read(tables.JOB_LIST_OF_RUN, key)]


def read_strands(engine: Engine, key: RunKey) -> list[Strand]:
    return [read_strand(text) for number, text in sorted(engine.database.read(tables.PART_LIST, key)) if number > 0]


def all_runs(engine: Engine) -> Iterator[tuple[RunKey, Run]]:
    """Every run, a page at a time."""
    key = (EMPTY_GUID, "")
    while rows := engine.database.read(tables.RUN_LIST_AFTER, (*key, PAGE)):
        for row in rows:
            key = (row[0], row[1])
            yield key, decode_run(engine, key, row[2:])
