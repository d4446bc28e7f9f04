"""An operator's handle on an app."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from functools import partial
from itertools import islice
from threading import RLock
from typing import Any, Self

from msgspec import Struct
from msgspec.structs import replace

from osyflow.app import App, arguments, requests
from osyflow.engine.caller import Caller
from osyflow.engine.records import ENDED, Details, RunKey
from osyflow.library.errors import NotFoundException, OsyException, name_of
from osyflow.operations import details, jobs, listing, pruning
from osyflow.operations.details import RunDetail
from osyflow.operations.filters import Filter, spelled
from osyflow.operations.jobs import FailedJob
from osyflow.operations.listing import TOP, RunSummary
from osyflow.store import run_queries as queries
from osyflow.store.protocol import Row

IN_FLIGHT = 200
"""How many runs are acted on together, and so share a commit."""
PRUNED_TOGETHER = 1000

Action = Callable[[Caller, RunSummary], str | None]
"""Acts on a run, or says why it does not apply."""


class Outcome(Struct, frozen=True):
    """`run` is as it was afterwards. `skipped` says why there was nothing to do, and `error` why it failed."""

    run: RunSummary
    skipped: str | None = None
    error: str | None = None


class Operations:
    """Any thread may use it, other than the engine's. Its methods block. Close it before the app.

    An action takes the keys of runs, or a filter. It gives an outcome for each run, and acts only as those are drawn.
    """

    def __init__(self, app: App) -> None:
        self._app = app
        self._store = app.connect()
        self._lock = RLock()

    def _read(self, sql: str, parameters: Sequence[Any] = ()) -> list[Row]:
        with self._lock:
            return self._store.read(sql, parameters)

    def _searches(self, wanted: Filter) -> list[listing.Search]:
        program = self._app.program
        with self._lock:
            return listing.plan_searches(self._store, program, wanted.checked(program), self._app.engine.world.now())

    # Looking.

    def runs(self, wanted: Filter, *, after: RunKey | None = None) -> Iterator[RunSummary]:
        """Newest first, read as they are drawn. To go on from a run, give its key as `after`."""
        return listing.merged(self._read, self._searches(wanted), after or TOP)

    def count(self, wanted: Filter) -> int:
        return sum(self._read(*queries.run_count(*search))[0][0] for search in self._searches(wanted))

    def keys_of(self, row_id: str, workflow: str | None = None) -> list[RunKey]:
        """A row's runs, and those that are about to start. The row may be gone. Raises `NotFoundException`."""
        row_id, wanted = arguments.row_id(row_id), Filter(workflow=workflow).checked(self._app.program)
        names = sorted(name for (name,) in self._read(queries.WORKFLOW_LIST_OF_ROW, (row_id,)))
        if keys := [(row_id, name) for name in names if wanted.workflow in (None, name)]:
            return keys
        raise NotFoundException(f"No row with the id {row_id} has a run{f' of {wanted.workflow}' * bool(workflow)}.")

    def workflows_of(self, name: str) -> list[str]:
        """The workflow of this name, and those that track the entity of this name."""
        program = self._app.program
        entity = program.schema.entities.get(name)
        lineage = entity.lineage() if entity else ()
        return [each.name for each in program.workflows.values() if each.name == name or each.entity in lineage]

    def show(self, key: RunKey, latest: int | None = None) -> RunDetail:
        """With `latest`, only so many entries of the history are read, and earlier children are not found."""
        return self.complete(
            self._app.submit_work(lambda context: details.outline(context.engine, key)).result(), latest
        )

    def complete(self, outline: details.Outline, latest: int | None = None) -> RunDetail:
        return details.complete(self._read, outline, latest)

    def count_due_jobs(self) -> int:
        """How many are due, and not taken by any worker."""
        return int(self._read(queries.JOB_COUNT_DUE, (self._app.engine.world.now(),))[0][0])

    def failed_jobs(self) -> Iterator[FailedJob]:
        return jobs.failed_jobs(self._read)

    # Acting.

    def raise_event(
        self,
        runs: Iterable[RunKey] | Filter,
        event: str,
        given: Mapping[str, Any],
        key: str | None = None,
        *,
        dry_run: bool = False,
    ) -> Iterator[Outcome]:
        """`event` is `Event` or `Workflow.Event`. Runs of workflows that have no such event are passed over."""
        qualifier, _, event = event.rpartition(".")
        workflows = self._app.program.workflows
        names = [spelled("workflow", qualifier, workflows)] if qualifier else list(workflows)
        event = spelled("event", event, (each for name in names for each in workflows[name].events))
        names = [name for name in names if event in workflows[name].events]

        def action(context: Caller, run: RunSummary) -> None:
            row = requests.find_row(context, run.id)
            declared = context.program.workflows[run.workflow].events[event].parameters
            values = arguments.bind(context.unit, event, declared, (), given)
            context.deliver(context.event_job(run.workflow, row, event, values, key, message="Raised by an operator."))

        if isinstance(runs, Filter):
            return self._act(runs, action, dry_run, names)
        keys = list(runs)
        if strangers := {row_id for row_id, _ in keys} - {row_id for row_id, name in keys if name in names}:
            raise NotFoundException(
                f"The row {min(strangers)} has no run of {' or '.join(names)}, which has '{event}'."
            )
        return self._act(keys, action, dry_run, names)

    def retry(self, runs: Iterable[RunKey] | Filter, *, dry_run: bool = False) -> Iterator[Outcome]:
        """Make each run's failed steps due now, with all their attempts. A filter picks only runs that have one."""

        def action(context: Caller, run: RunSummary) -> str | None:
            if run.fault is None:
                return "it has no failed step"
            context.deliver(context.new_job("retry", run.key))
            return None

        return self._act(replace(runs, failing=True) if isinstance(runs, Filter) else runs, action, dry_run)

    def stop(self, runs: Iterable[RunKey] | Filter, *, dry_run: bool = False) -> Iterator[Outcome]:
        """As Osy#'s `Workflow.Stop`: `exit`, clean-up and the first `terminal cancel` run."""
        return self._act(runs, partial(_stop, terminate=False), dry_run)

    def terminate(self, runs: Iterable[RunKey] | Filter, *, dry_run: bool = False) -> Iterator[Outcome]:
        """End each run as `Cancelled` where it stands, and run none of its bodies."""
        return self._act(runs, partial(_stop, terminate=True), dry_run)

    def retry_job(self, job: FailedJob) -> bool:
        """Make it due now, with all its attempts. False if a worker has taken it since it was read."""
        with self._lock:
            [found] = self._store.transact([(queries.JOB_RETRY_IF_FAILED, (*job.key, self._app.engine.world.now()))])
            self._store.announce()
        return bool(found)

    def _act(
        self,
        runs: Iterable[RunKey] | Filter,
        action: Action,
        dry_run: bool,
        workflows: Sequence[str] | None = None,
    ) -> Iterator[Outcome]:
        wanted = None
        if isinstance(runs, Filter):
            wanted = runs.checked(self._app.program)
            runs = (run.key for run in self.runs(wanted))
        waiting: deque[Future[Outcome]] = deque()
        for key in runs:
            if workflows is None or key[1] in workflows:
                waiting.append(self._app.submit_work(partial(_perform, None if dry_run else action, key, wanted)))
            if len(waiting) >= IN_FLIGHT:
                yield from (waiting.popleft().result() for _ in range(IN_FLIGHT // 2))
        yield from (future.result() for future in waiting)

    # Pruning.

    def prune(self, runs: Iterable[RunKey] | Filter, *, dry_run: bool = False) -> Iterator[int]:
        """Drop ended runs' history, event keys and saved values, and give how many runs each batch covered."""
        if isinstance(runs, Filter):
            wanted = runs.checked(self._app.program)
            search = (queries.PRUNABLE, wanted.by_name() + wanted.by_age_and_fault(self._app.engine.world.now()))
            rows = (row for row in listing.walk(self._read, search) if wanted.admits(*row[1:4]))
        else:
            searches = ((queries.PRUNABLE, queries.of_run(key)) for key in runs)
            rows = (row for search in searches for row in listing.walk(self._read, search))
        while batch := list(islice(rows, PRUNED_TOGETHER)):
            ready = pruning.prunable(batch)
            with self._lock:
                count = len(ready) if dry_run else pruning.prune_batch(self._store, ready)
            yield count

    def close(self) -> None:
        with self._lock:
            self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _stop(context: Caller, run: RunSummary, *, terminate: bool) -> str | None:
    # Terminating a run that has ended drops a clean-up that keeps failing.
    if run.status in ENDED and not (terminate and run.fault):
        return "it has already ended"
    if run.status is None:
        return "it has not started"
    message = f"It was {'terminated' if terminate else 'stopped'} by an operator."
    context.deliver(context.new_job("stop", run.key, Details(explicit=terminate, message=message)))
    return None


def _perform(action: Action | None, key: RunKey, wanted: Filter | None, context: Caller) -> Outcome:
    engine, skipped, error = context.engine, None, None
    run = details.summary_of(engine.database.read, key)
    if wanted is not None and not wanted.admits(run.workflow, run.status or "", run.state):
        return Outcome(run, "it has moved on since it was found")
    if action is None:
        return Outcome(run)
    try:
        skipped = action(context, run)
    except OsyException as thrown:
        error = context.printable(f"{name_of(type(thrown))}: {thrown}")
    return Outcome(details.summary_of(engine.database.read, key), skipped, error)
