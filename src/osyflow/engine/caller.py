"""Application code: a function called from outside, a handler, a schedule or a test."""

import logging
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from osyflow import data
from osyflow.engine import callbacks, events
from osyflow.engine.activity import Activity
from osyflow.engine.changes import Change, Trigger
from osyflow.engine.database import SUPERSEDED
from osyflow.engine.flight import Flight
from osyflow.engine.reactions import jobs_with_reactions
from osyflow.engine.records import Details, Job, RunKey
from osyflow.engine.signals import Outage, Rerun
from osyflow.library.context import current
from osyflow.library.errors import ConflictException, InvalidOperationException, NotAuthorized, translate
from osyflow.store.writes import Conflict, Guard, Write

if TYPE_CHECKING:
    from osyflow.engine.engine import Engine

logger = logging.getLogger("osyflow")


class Caller(Activity):
    """Its commits are durable when they return, and run the steps that they set off."""

    repeatable = False
    """A function called from outside is, until it commits or calls out."""
    contested: Conflict | None = None
    reruns = 0
    starts_at_once = True
    """False for a write that is not Osy#'s own, such as an import: the dispatcher starts its rows' runs."""
    origin: RunKey | None = None
    """The job that it is doing, if any."""

    def __init__(self, engine: Engine, caller: str) -> None:
        Activity.__init__(self, engine, caller)
        self.writes: list[Write] = []
        """They land with its next commit. If one conflicts, the commit fails as after a lost race."""
        self._recent: dict[data.RowKey, list[Any]] = {}

    @property
    def has_changes(self) -> bool:
        return bool(self.unit.has_changes or self.jobs or self.writes)

    @property
    def lost_races(self) -> int:
        return 0 if self.contested is None else self.reruns

    def recent(self, key: data.RowKey) -> list[Any] | None:
        return self._recent.get(key)

    def rely_on(self, guard: Guard) -> None:
        self.writes.append(guard)

    def confirm_reads(self) -> None:
        """Before a throw or an outside call, which no commit of its own precedes."""
        if guards := [write for write in self.writes if isinstance(write, Guard)]:
            self.writes = [write for write in self.writes if not isinstance(write, Guard)]
            if failure := self.engine.database.commit(guards):
                raise Rerun(failure)

    def before_call(self) -> None:
        self.confirm_reads()
        self.repeatable = False
        self.leave_contest()
        self._recent = {}

    def yield_turn(self) -> None:
        self.leave_contest()
        super().yield_turn()

    def leave_contest(self) -> None:
        if self.contested is not None:
            self.engine.contests.give_back(self.contested)
            self.contested = None

    def refresh(self) -> None:
        """See what others have committed."""
        self._recent = {}
        self.unit.expire()

    def keep_rows_as_committed(self) -> None:
        self._recent = {key: row.stored for key, row in self.unit.rows.items() if row.stored}
        self.unit.expire()

    def commit(self) -> None:
        self._fly(None, patience=None)

    def discard(self) -> None:
        self.unit.discard()
        self.jobs = {}
        self.refresh()

    def _fly(self, direct: Trigger | None, patience: float | None) -> None:
        """Commit, run first steps and `direct`, and wait for their outside calls: with `direct`, however long."""
        engine = self.engine
        has_changes = self.has_changes
        if not (direct or has_changes):
            self.refresh()
            return
        if has_changes and self.is_superseded:
            raise Rerun(None)
        flight = Flight(engine, patience)
        began = engine.scheduler.monotonic()
        change = self._stage(flight) if has_changes else None
        if direct is not None:
            self._lend_row(flight, direct.job)
            direct.follows = change
            flight.todo.append(direct)
        flight.contested, self.contested = self.contested, None
        try:
            flight.drain()
            if flight.errands:
                flight.wait_for_errands(None if direct else engine.deadline(began, patience))
        except Outage as outage:
            if change is not None and change.landed:
                self.repeatable = False
            if not (direct.landed if direct else change and change.landed):
                raise
            logger.warning("the work that follows a commit is left to the dispatcher, because %s", outage)
        if change is not None and change.failure is not None:
            if change.failure is SUPERSEDED:
                raise Rerun(None)
            if isinstance(change.failure, Conflict) and self.repeatable:
                raise Rerun(change.failure)
            raise data.explain(self.program.schema, change.failure)
        self.jobs, self.writes, self.repeatable, self.computed = {}, [], False, 0.0
        self.unit.expire()
        self._recent = {} if self.is_superseded else flight.landed_rows

    def _lend_row(self, flight: Flight, job: Job) -> None:
        """Spare the step from reading a row that this call has only just read."""
        if job.details.key is not None:  # it may be a repeat, whose reply has to show what the first raise did
            return
        workflow = self.program.workflows[job.workflow]
        row = self.unit.rows.get(key := (workflow.entity.table, job.row_id))
        if (
            self.repeatable
            and row is not None
            and row.stored
            and row.epoch == self.unit.epoch
            and not self.is_superseded
        ):
            flight.draft.rows.setdefault(key, row.stored)

    def _stage(self, flight: Flight) -> Change:
        rows = self.unit.prepare()
        change = Change(
            None, rows, jobs_with_reactions(self, rows), writes=self.writes, unit=self.unit, origin=self.origin
        )
        flight.draft.stage(change)
        if self.starts_at_once:
            flight.todo.extend(flight.triggers_from(change, awaited=True))
        return change

    def deliver(self, job: Job) -> bool:
        """Run a raise's or a stop's step now. False means that the run stayed busy, and the job is stored."""
        trigger = Trigger(job, awaited=True, direct=True, caller=self.unit.caller)
        self._fly(trigger, patience=None)
        if trigger.postponed:
            if job.kind == "event":
                events.authorize(self.unit, self.program.workflows[job.workflow], job, self.unit.caller)
            self.jobs[job.key] = (None, job)
            self._fly(None, patience=0)
        elif trigger.error is not None:
            raise trigger.error
        return not trigger.postponed

    def run_workflow(self, workflow: str, row: Any) -> None:
        if not self.unit.is_system:
            self.require(row)
            if not self.unit.may_read(row):
                self.commit()
        job = self.send("start", self.readable_run(workflow, row), Details(explicit=True))
        try:
            self._fly(None, patience=0)
        finally:
            self.jobs.pop(job.key, None)

    def event_job(
        self, workflow: str, row: Any, event: str, arguments: Sequence[Any], key: str | None, **options: Any
    ) -> Job:
        """For `deliver`. `options` are further `Details`."""
        unit = self.unit
        details = self.event_details(
            workflow, event, arguments, events.key_of(key), actor=unit.user_id, trusted=unit.is_system, **options
        )
        return self.new_job("event", (self.require(row).id, workflow), details)

    def raise_event(self, workflow: str, row: Any, event: str, arguments: Sequence[Any], key: str | None) -> None:
        self.deliver(self.event_job(workflow, row, event, arguments, key))

    def correlate(self, workflow: str, event: str, arguments: Sequence[Any], key: str | None) -> str:
        self.commit()
        rows = events.correlated_rows(self, workflow, event, arguments)
        if len(rows) != 1:
            return "Ambiguous" if rows else "NoSuchKey"
        try:
            self.deliver(self.event_job(workflow, rows[0], event, arguments, key, explicit=True))
        except ConflictException as error:
            if not hasattr(error, events.UNHEARD):
                raise
            return "NotRunning"
        return "Deposited"

    def redeem(self, token: str, json: str) -> None:
        self.deliver(self.new_job("event", *callbacks.read_link(self, token, json)))

    def stop(self, workflow: str | None, row: Any, *, terminate: bool = False) -> None:
        self.commit()
        for name in self.workflows_of(workflow, row):
            key = self.readable_run(name, row)
            if not self.unit.may_update(row):
                raise NotAuthorized(f"Stopping a run needs the right to update {row!r}.")
            message = "It was terminated." if terminate else None
            self.deliver(
                self.new_job("stop", key, Details(actor=self.unit.user_id, explicit=terminate, message=message))
            )

    def retry(self, workflow: str, row: Any) -> None:
        self.deliver(self.new_job("retry", self.readable_run(workflow, row)))


def call[Result](engine: Engine, caller: str, work: Callable[[Caller], Any], finish: Callable[[Any], Result]) -> Result:
    """Run `work` in a unit of work of its own, commit, and give its result to `finish`. Only call this on a fiber."""
    contested, reruns = None, 0
    while True:
        context = Caller(engine, caller)
        context.repeatable, context.contested, context.reruns = True, contested, reruns
        current.set(context)
        try:
            return _reported(context, _committed(context, work), finish)
        except Rerun as lost:
            [contested] = lost.args
        except Outage as outage:
            if not context.has_met_a_deploy(outage):
                raise
            contested = None
        except Exception as error:
            if context.repeatable and isinstance(error, InvalidOperationException):
                engine.versions.refresh()  # a row may hold what only a newer version can read
            if not (context.repeatable and context.is_superseded):
                raise translate(error) from error.__cause__
            contested = None
        finally:
            context.leave_contest()
            context.close()
        if not context.repeatable:
            raise ConflictException("A new version was deployed during the call. Its earlier commits stand.")
        if contested is not None:
            reruns += 1
            engine.contests.take(contested)


def _reported[Result](context: Caller, result: Any, finish: Callable[[Any], Result]) -> Result:
    """A call that has committed must not fail just because its rows cannot be read again."""
    try:
        reply = finish(result)
        if context.writes:  # a query in the result has only now been run
            context.confirm_reads()
        return reply
    except Outage, InvalidOperationException:
        if context.repeatable:
            raise
    context.keep_rows_as_committed()
    return finish(result)


def _committed(context: Caller, work: Callable[[Caller], Any]) -> Any:
    try:
        result = work(context)
        if context.has_changes:
            context.commit()
    except Exception:
        context.confirm_reads()
        raise
    return result
