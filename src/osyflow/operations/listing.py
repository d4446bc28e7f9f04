"""Finds runs by a filter, in descending order of their rows' ids. Generated ids grow with time."""

import heapq
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from typing import Any

from msgspec import Struct

from osyflow.engine.records import Run, RunKey, run_from_row
from osyflow.engine.world import to_datetime
from osyflow.model.program import Program
from osyflow.operations.filters import Filter
from osyflow.store import run_queries as queries
from osyflow.store.protocol import Row, Store
from osyflow.store.run_queries import Condition

TOP: RunKey = ("ffffffff-ffff-ffff-ffff-ffffffffffff", "\U0010ffff")
"""Above every key."""
_FIRST_PAGE, _LARGEST_PAGE = 16, 1024

Search = tuple[str, list[Condition]]


class RunSummary(Struct, frozen=True):
    """`id` is the row's. `status` is None for a run that is yet to start. `fault` is the latest that it still has."""

    id: str
    workflow: str
    status: str | None = None
    state: str | None = None
    started_at: datetime | None = None
    updated_at: datetime | None = None
    message: str | None = None
    fault: str | None = None

    @property
    def key(self) -> RunKey:
        return self.id, self.workflow


def run_of(row: Sequence[Any]) -> Run:
    """From a row of `run_queries.SUMMARY`."""
    return run_from_row(row[2:-1])


def summarise(row: Sequence[Any]) -> RunSummary:
    run = run_of(row)
    times, fault = (to_datetime(run.started_at), to_datetime(row[-1])), run.faults[-1].message if run.faults else None
    return RunSummary(row[0], row[1], run.status, run.state, *times, run.message, fault)


def plan_searches(store: Store, program: Program, wanted: Filter, now: int) -> list[Search]:
    """Searches that between them find each wanted run once, each by walking an index in order."""
    ages = wanted.by_age_and_fault(now)
    if not (wanted.workflow or wanted.state or wanted.statuses):
        return [("1 = 1", ages)]
    groups = (queries.of_group(group) for group in queries.run_groups(store) if wanted.admits(*group))
    searches = [(scope, conditions + ages) for scope, conditions in groups]
    if any(
        wanted.admits(workflow.name, "Succeeded", state.name)
        for workflow in program.workflows.values()
        for state in workflow.states.values()
        if state.terminal == "success"
    ):
        searches.append((queries.NOT_INDEXED, wanted.by_name() + ages))
    return searches


def walk(read: Callable[..., list[Row]], search: Search, below: RunKey = TOP) -> Iterator[Row]:
    size = _FIRST_PAGE
    while True:
        page = read(*queries.run_list_before(*search, below, size))
        yield from page
        if len(page) < size:
            return
        below, size = page[-1][:2], min(4 * size, _LARGEST_PAGE)


def merged(read: Callable[..., list[Row]], searches: Sequence[Search], below: RunKey) -> Iterator[RunSummary]:
    walks = (walk(read, search, below) for search in searches)
    return map(summarise, heapq.merge(*walks, key=lambda row: row[:2], reverse=True))
