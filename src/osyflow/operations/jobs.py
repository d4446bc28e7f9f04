"""Handlers and schedules that have failed. They belong to no run."""

from collections.abc import Callable, Iterator
from datetime import datetime

from msgspec import Struct

from osyflow.engine.records import job_from_row
from osyflow.engine.world import to_datetime
from osyflow.library.values import EMPTY_GUID
from osyflow.store import run_queries as queries
from osyflow.store.protocol import Row

_PAGE = 500


class FailedJob(Struct, frozen=True):
    """`id` is a schedule's name, or a handler's own id. Without `retry_at` it waits for an operator."""

    id: str
    kind: str
    name: str
    attempts: int
    retry_at: datetime | None
    message: str | None
    key: tuple[str, str, str]


def failed_jobs(read: Callable[..., list[Row]]) -> Iterator[FailedJob]:
    key = (EMPTY_GUID, "", "")
    while True:
        page = read(queries.JOB_LIST_FAILED_AFTER, (*key, _PAGE))
        for job in map(job_from_row, page):
            key = (job.row_id, job.kind, job.id)
            job_id, kind = (job.id, "schedule") if job.kind == "tick" else (job.row_id, job.kind)
            retry_at = None if job.due_at is None else to_datetime(job.due_at)
            yield FailedJob(job_id, kind, job.details.name, job.attempts, retry_at, job.details.message, key)
        if len(page) < _PAGE:
            return
