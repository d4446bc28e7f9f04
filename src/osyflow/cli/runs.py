"""`osy runs`. It works with the database's stored version, whatever the source on disk says."""

import re
import sys
from argparse import Namespace
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import redirect_stdout
from datetime import timedelta
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

from msgspec.structs import replace

from osyflow import project
from osyflow.cli import run_views as views
from osyflow.cli.arguments import UsageError
from osyflow.cli.output import complain, counted, show_json
from osyflow.cli.running import json_object, open_stored
from osyflow.engine.records import RunKey
from osyflow.library import json
from osyflow.library.errors import NotFoundException
from osyflow.library.parsing import parse_guid
from osyflow.operations import FailedJob, Filter, Operations, Outcome
from osyflow.operations.filters import LIVE

_RUN = re.compile(r"(?i)(?:(\w+):)?([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{32})").fullmatch
_DONE = {"raise": "raised", "retry": "retried", "stop": "stopped", "terminate": "terminated"}
_KEPT_BY_DEFAULT = timedelta(days=30)
_PAGE, _JSON_PAGE, _JOBS_MENTIONED = 50, 1000, 10


def runs(arguments: Namespace) -> int:
    command = _Command(arguments, sys.stdout)
    runs_code = arguments.action in _DONE
    # What an extern prints must not end up in the JSON.
    with (
        redirect_stdout(sys.stderr if runs_code else sys.stdout),
        open_stored(command.path, arguments, runs_code=runs_code) as app,
        Operations(app) as operations,
    ):
        perform = {"list": command.list_runs, "show": command.show, "prune": command.prune}
        return perform.get(arguments.action, command.act)(operations)


class _Command:
    """The words may come in any order: an id is known by its shape, and an event comes after the path."""

    def __init__(self, arguments: Namespace, output: TextIO) -> None:
        self._arguments = arguments
        self._output = output
        self._ids = [(parse_guid(found[2]), found[1]) for word in arguments.words if (found := _RUN(word))]
        others = [word for word in arguments.words if not _RUN(word)]
        if arguments.action == "raise":
            if not (arguments.event or others):
                raise UsageError("name the event to raise")
            self._event = arguments.event or others.pop()
            self._given = json.parse(json_object(arguments.args))
        # In `osy runs show PATH Shipping ID`, the name is that of the row's workflow or entity.
        is_named = bool(self._ids and others) and others[-1].isidentifier() and not Path(others[-1]).exists()
        self._owner = others.pop() if is_named else None
        if others[1:] or (others and not Path(others[0]).exists()):
            raise project.ProjectError(f"'{others[-1]}' is neither a project's path nor a row's whole id")
        self.path = others[0] if others else "."
        option = vars(arguments).get
        self._filter = Filter(
            workflow=arguments.workflow,
            state=option("state"),
            statuses=tuple(status.strip() for each in option("status") or () for status in each.split(",")),
            older_than=option("older_than"),
            newer_than=option("newer_than"),
            idle_for=option("idle_for"),
            failing=bool(option("failing")),
        )
        self._wants_jobs = bool(option("jobs") or option("job"))
        self._check_usage()

    def _check_usage(self) -> None:
        arguments, unfiltered = self._arguments, self._filter == Filter()
        if arguments.action == "show" and len(self._ids) != 1:
            raise UsageError("give the id of one row. `osy runs list` shows them")
        if self._ids and (replace(self._filter, workflow=None) != Filter() or vars(arguments).get("all")):
            raise UsageError("give either ids or filters")
        if self._wants_jobs and not unfiltered:
            raise UsageError("handlers and schedules belong to no run, so the filters do not apply to them")
        if arguments.action in _DONE and unfiltered and not (self._ids or self._wants_jobs or arguments.all):
            raise UsageError("say which runs: give their rows' ids, a filter such as --state, or --all")

    def _keys(self, operations: Operations, passed_over: frozenset[str] = frozenset()) -> list[RunKey]:
        named = ((row_id, workflow or self._filter.workflow) for row_id, workflow in self._ids)
        keys = {key: None for each in named if each[0] not in passed_over for key in operations.keys_of(*each)}
        if self._owner is None:
            return list(keys)
        workflows = operations.workflows_of(self._owner)
        if not (chosen := [key for key in keys if key[1] in workflows]):
            raise NotFoundException(f"'{self._owner}' is neither a project's path, nor the row's workflow or entity.")
        return chosen

    def list_runs(self, operations: Operations) -> int:
        arguments = self._arguments
        found: Iterator[Any]
        if self._wants_jobs:
            found = operations.failed_jobs()
        elif self._ids:
            found = (operations.show(key).run for key in self._keys(operations))
        elif arguments.count:
            print(operations.count(self._filter))
            return 0
        else:
            found = operations.runs(self._filter, after=_cursor(arguments.after))
        if arguments.count:
            print(sum(1 for _ in found))
            return 0
        limit = (_JSON_PAGE if arguments.json else _PAGE) if arguments.limit is None else arguments.limit
        show: Callable[[Any], Any] = (
            views.show_json_array if arguments.json else views.show_jobs if self._wants_jobs else views.show_runs
        )
        last = show(islice(found, limit or None))
        if next(found, None) is not None:
            onward = "" if self._wants_jobs else f"--after {last.workflow}:{last.id} for the next, or "
            complain(f"there are more than {limit}. Pass {onward}--limit 0 for all.")
        if self._filter == Filter() and not (arguments.json or self._wants_jobs or self._ids):
            jobs = [*islice(operations.failed_jobs(), _JOBS_MENTIONED)]
            if jobs:
                print("\nFailed handlers and schedules (--jobs lists them all):")
                views.show_jobs(jobs)
            if due := operations.count_due_jobs():
                complain(f"waiting for a worker: {counted(due, 'job')}. A run is listed once it has started.")
        return 0

    def show(self, operations: Operations) -> int:
        try:
            details = [operations.show(key) for key in self._keys(operations)]
        except NotFoundException:
            job = next((job for job in operations.failed_jobs() if job.id == self._ids[0][0]), None)
            if job is None:
                raise
            if self._arguments.json:
                show_json(views.as_data(job))
            else:
                print(views.describe_job(job))
            return 0
        if not self._arguments.json:
            print("\n\n".join("\n".join(views.describe_run(detail)) for detail in details))
        elif details[1:]:
            names = " and ".join(detail.run.workflow for detail in details)
            raise UsageError(f"the row has runs of {names}. Name one with --workflow")
        else:
            data = views.as_data(details[0])
            show_json(data.pop("run") | data)
        return 0

    def prune(self, operations: Operations) -> int:
        arguments, age = self._arguments, self._filter.older_than
        if age is None and not (arguments.all or self._ids):
            age = _KEPT_BY_DEFAULT
        chosen = self._keys(operations) or replace(self._filter, older_than=None, idle_for=age)
        count = sum(operations.prune(chosen, dry_run=arguments.dry_run))
        if arguments.json:
            show_json({"ok": True, "dry_run": arguments.dry_run, "pruned": count})
        else:
            kept = " Runs that ended in the last 30 days were left (--older-than)." * (age is _KEPT_BY_DEFAULT)
            print(f"{'Would prune' if arguments.dry_run else 'Pruned'} {counted(count, 'run')}.{kept}")
        return 0

    def _jobs(self, operations: Operations) -> list[FailedJob]:
        arguments, ids = self._arguments, {row_id for row_id, _ in self._ids}
        if arguments.action != "retry":
            return []
        every = arguments.jobs or (arguments.all and self._filter == Filter())
        if not (every or arguments.job or ids):
            return []
        jobs = [
            job
            for job in operations.failed_jobs()
            if every or job.id in ids or arguments.job in (job.id, job.name, job.name.partition("(")[0])
        ]
        if arguments.job and not jobs:
            raise NotFoundException(f"No handler or schedule named '{arguments.job}' has a failed job.")
        return jobs

    def _outcomes(self, operations: Operations, jobs: list[FailedJob]) -> Iterator[Outcome]:
        arguments, wanted = self._arguments, self._filter
        if arguments.action != "retry":  # a run that has ended may still have a failed clean-up
            wanted = replace(wanted, statuses=wanted.statuses or LIVE)
        by_id = self._ids or (self._wants_jobs and not arguments.all)
        chosen = self._keys(operations, frozenset(job.id for job in jobs)) if by_id else wanted
        if arguments.action == "raise":
            return operations.raise_event(chosen, self._event, self._given, arguments.key, dry_run=arguments.dry_run)
        outcomes: Iterator[Outcome] = getattr(operations, arguments.action)(chosen, dry_run=arguments.dry_run)
        return outcomes

    def act(self, operations: Operations) -> int:
        arguments = self._arguments
        done = ("would be " if arguments.dry_run else "") + _DONE[arguments.action]
        jobs = self._jobs(operations)
        outcomes = self._outcomes(operations, jobs)
        tally: Counter[str] = Counter()

        def reports() -> Iterator[dict[str, Any]]:
            for outcome in outcomes:
                result = "failed" if outcome.error else "skipped" if outcome.skipped else done
                yield views.as_data(outcome.run) | {"result": result, "reason": outcome.error or outcome.skipped}
            for job in jobs:
                taken = not (arguments.dry_run or operations.retry_job(job))
                reason = "a worker has taken it" if taken else None
                yield views.as_data(job) | {"result": "skipped" if taken else done, "reason": reason}

        def tallied() -> Iterator[dict[str, Any]]:
            for report in reports():
                tally[report["result"]] += 1
                yield report

        if arguments.json:
            views.show_json_array(tallied(), self._output)
        else:
            for report in tallied():
                print(views.describe_result(report), file=sys.stderr if report["result"] == "failed" else self._output)
            if tally.total() != 1:
                totals = ", ".join(f"{count} {result}" for result, count in tally.items())
                print(totals or "No run matches.", file=self._output)
        return 1 if tally["failed"] else 0


def _cursor(text: str | None) -> RunKey | None:
    if text is None:
        return None
    if not (found := _RUN(text)):
        raise UsageError("--after takes a run as Workflow:ID, or a row's id")
    return parse_guid(found[2]), found[1] or ""
