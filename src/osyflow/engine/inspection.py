"""Reading what is stored about runs."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from osyflow.engine.records import Entry, Job, Run, RunKey, job_from_row, read_entries, run_from_row
from osyflow.library.values import EMPTY_GUID
from osyflow.store import engine_tables as tables

if TYPE_CHECKING:
    from osyflow.engine.engine import Engine

PAGE = 1000


def read_run(engine: Engine, key: RunKey) -> Run | None:
    return next(map(run_from_row, engine.database.read(tables.RUN_GET, key)), None)


def read_history(engine: Engine, key: RunKey, run: Run | None) -> list[Entry]:
    """The history up to the moment at which `run` was read."""
    if run is None:
        return []
    earlier = engine.database.read(tables.HISTORY_LIST_BEFORE, (*key, run.version)) if run.spilled else []
    return [*(entry for (text,) in earlier for entry in read_entries(text)), *run.recent]


def read_jobs(engine: Engine, key: RunKey) -> list[Job]:
    return [job_from_row(row) for row in engine.database.read(tables.JOB_LIST_OF_RUN, key)]


def all_runs(engine: Engine) -> Iterator[tuple[RunKey, Run]]:
    """Every run, a page at a time."""
    key = (EMPTY_GUID, "")
    while rows := engine.database.read(tables.RUN_LIST_AFTER, (*key, PAGE)):
        for row in rows:
            key = (row[0], row[1])
            yield key, run_from_row(row[2:])
