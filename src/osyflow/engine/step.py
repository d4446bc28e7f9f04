"""A step: one run, from a trigger to rest, in stretches that each end at a checkpoint."""

from collections.abc import Callable, Sequence
from copy import copy
from datetime import datetime
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from osyflow import data
from osyflow.engine import moves, tasks
from osyflow.engine.activity import Activity
from osyflow.engine.changes import Change, Trigger
from osyflow.engine.draft import MAX_QUEUED, Draft
from osyflow.engine.flight import Errand, Flight
from osyflow.engine.inspection import version_of
from osyflow.engine.reactions import jobs_with_reactions
from osyflow.engine.records import ENDED, NO_DETAILS, Details, Entry, Fault, Job, JobKind, Run, RunKey
from osyflow.engine.scheduler import Latch
from osyflow.engine.signals import Rerun
from osyflow.engine.strands import BODIES, Pending, Strand, Strands
from osyflow.engine.world import to_datetime
from osyflow.library.errors import OsyException
from osyflow.store.writes import Conflict, Guard

if TYPE_CHECKING:
    from osyflow.model.program import Body, State

MAX_RECENT = 12
MAX_MADE = 100


def _is_autostart(trigger: Trigger) -> bool:
    return trigger.job.kind == "start" and not trigger.job.details.deferred


def _without(faults: tuple[Fault, ...], job: Job) -> tuple[Fault, ...]:
    return tuple(fault for fault in faults if (fault.kind, fault.job) != (job.kind, job.id))


class Step(Activity):
    """Holds the stretch in progress. `run` is its working copy of `base`, the run as of the last checkpoint."""

    __slots__ = (
        "_unused_responses", "actor", "base", "began_at", "calls", "entries", "errand", "fault", "flight", "former",
        "heard_by", "item", "key", "outbox", "pending", "ran", "returned", "rewritten", "run", "strand", "strands",
        "thrown", "trail", "trigger", "used_keys", "workflow",
    )  # fmt: skip

    key: RunKey

    def __init__(self, flight: Flight, trigger: Trigger, key: RunKey, base: Run | None) -> None:
        engine = flight.engine
        is_current = base is None or trigger.job.kind == "migrate"
        Activity.__init__(self, engine, data.SYSTEM, None if is_current else version_of(engine, base))
        self.key = key
        self.base = base
        self.flight = flight
        self.item: Any = None
        self.actor: str | None = None
        self.strand: Strand | None = None
        """The strand that is running, unless it is a body that cannot checkpoint."""
        self.errand: Errand | None = None
        self.thrown: BaseException | None = None
        """A signal that ended it, for its flight to throw in turn."""
        self.fault: str | None = None
        self.heard_by = ""
        """The slot or arm that has taken this step's event."""
        self.returned = Latch()
        """Opened when the flight that started this step may go on."""
        self.workflow = self.former = self.program.workflows[key[1]]
        self.outbox: list[Trigger] = []
        """What its checkpoints have sent, to be taken up once it rests."""
        self._begin_stretch(trigger)
        self._forget_progress()

    def go_on(self, trigger: Trigger) -> None:
        """Take the run's next trigger with the strands as they are, which saves decoding what was just encoded."""
        self.returned, self.outbox, self.strand, self.heard_by = Latch(), [], None, ""
        self.unit.expire()
        self._begin_stretch(trigger)

    def _begin_stretch(self, trigger: Trigger) -> None:
        self.trigger = trigger
        if trigger.began_at is None:
            trigger.began_at = self.engine.world.now()
        self.began_at = trigger.began_at
        self.calls = 0
        self.computed = 0.0
        self.ran: list[Strand] = []
        self._unused_responses = trigger.responses.copy()
        self._forget_changes()

    def _forget_changes(self) -> None:
        self.run = replace(self.base) if self.base else self._new_run()
        self.jobs = {}
        self.entries: list[Entry] = []
        self.used_keys: list[str] = []
        self.trail: list[str] = []

    def _new_run(self) -> Run:
        return Run(started_at=self.began_at, code=self.current.number)

    def _forget_progress(self) -> None:
        self.strands = Strands(self)
        self.pending: Pending | None = None
        self.rewritten: dict[int, str] = {}
        """Parts as a move to another version has translated them."""

    def close(self) -> None:
        Activity.close(self)
        del self.strands, self.item, self.strand, self.ran

    def roll_back(self) -> None:
        """Go back to the last checkpoint."""
        self.unit.discard()
        self.unit.expire()
        self._forget_changes()
        self._forget_progress()

    @property
    def state(self) -> State:
        return self.workflow.states[self.run.state or self.workflow.initial]

    @property
    def on_faulted(self) -> Body | None:
        return self.state.on_faulted or self.workflow.on_faulted

    @property
    def draft(self) -> Draft:
        return self.flight.draft

    @property
    def lost_races(self) -> int:
        return 0 if self.flight.contested is None else self.flight.setbacks

    def enter_strand(self, strand: Strand) -> None:
        self.strand, self.actor = strand, strand.actor
        self.ran.append(strand)

    def failed_bodies(self) -> list[Strand]:
        """The bodies that were already under way at the last checkpoint, and have run since."""
        last_part = self.base.last_part if self.base else 0
        return [strand for strand in self.ran if strand.number <= last_part and strand.role in BODIES]

    def note(
        self,
        kind: str,
        *,
        source: str | None = None,
        target: str | None = None,
        slot: str | None = None,
        message: str | None = None,
        stack: str | None = None,
    ) -> None:
        """Add a line to the run's history."""
        message = message and self.printable(message)
        self.entries.append(Entry(kind, self.began_at, source, target, slot, self.actor, message, stack))

    def new_job(self, kind: JobKind, run: RunKey, details: Details = NO_DETAILS, due_at: int | None = None) -> Job:
        """Messages sort in the order sent, even if the run's last step was on a worker whose clock is ahead."""
        job, last = Activity.new_job(self, kind, run, details, due_at), self.run.last_sent
        if due_at is not None or kind == "resume" or (last is None and kind != "event"):
            return job
        if last is not None and (job.order[0], job.id) < last:
            last_at, last_id = last
            job = replace(job, due_at=last_at if job.id > last_id else last_at + 1)
        self.run.last_sent = (job.order[0], job.id)
        return job

    def drop(self, kind: JobKind, job_id: str) -> None:
        """Remove one of this run's jobs."""
        key = (*self.key, kind, job_id)
        self.jobs[key] = (self.jobs[key][0] if key in self.jobs else "any", None)

    # Checkpoints.

    def checkpoint(self) -> None:
        """End the stretch in the middle of a body. If it is refused, it stays as it was and the refusal is thrown."""
        ready = tuple(strand.number for strand in self.strands.ready)
        resume = self.new_job("resume", self.key, Details(strands=ready))
        if self.base is not None and self.base.holder is not None:
            resume = replace(resume, holder=self.base.holder)
        triggers = self._queue(resume=Trigger(resume, self.trigger.awaited, claimed=True))
        if self.strand is not None:
            self.ran.append(self.strand)
        self.outbox += [each for each in triggers if not _is_autostart(each)]
        if starts := [each for each in triggers if _is_autostart(each)]:
            self.start_first(starts)
        if len(self.draft.queue) >= MAX_QUEUED:
            self.before_call()

    def rest(self) -> None:
        """End the step."""
        moves.open_visit(self)
        self.rest_as_it_is()

    def rest_as_it_is(self) -> None:
        self.outbox += self._queue(resume=None)

    def _queue(self, resume: Trigger | None) -> list[Trigger]:
        trigger, job, run = self.trigger, self.trigger.job, self.run
        if self.is_superseded:
            raise Rerun
        rows = self.unit.prepare(self.workflow.name, self.item)
        jobs = jobs_with_reactions(self, rows).copy()
        sends = bool(jobs)
        if not trigger.direct and jobs.setdefault(job_key := job.key, (job, None))[1] is None:
            jobs[job_key] = (job, None)
            if run.faults:
                run.faults = _without(run.faults, job)
        change = Change(None if trigger.careful else trigger, rows, jobs)
        if self.base is not None or run.begun or run.faults:
            self._describe_run(change, resting=resume is None)
        triggers = self.flight.triggers_from(change, trigger.awaited) if sends else []
        if resume is not None:
            if starts := tuple(each.job.key for each in triggers if _is_autostart(each)):
                resume.job = replace(resume.job, details=replace(resume.job.details, starts=starts))
            jobs[resume.job.key] = (None, resume.job)
        if trigger.careful or rows.hides_violations:
            self.land()
        self.flight.draft.stage(change)
        if trigger.careful:
            self._land_carefully(change)
        self.unit.accept(rows)
        self.base = change.after
        if run.strands:
            self.strands.mark_saved(change.parts or {})
        if resume is not None:
            self._begin_stretch(resume)
        return triggers

    def _describe_run(self, change: Change, resting: bool) -> None:
        run, base = self.run, self.base
        if resting and run.litter and not run.strands:
            tasks.record_unawaited_failures(self, self.strands.peek_all())
            change.parts, run.litter, run.undos_owed = self.strands.clear(), False, 0
        else:
            change.parts = self.strands.save()
            if self.rewritten:
                change.parts |= self.rewritten
        if self.item is not None and run.state is not None and self.item in self.unit.pending:
            held = self.item.values[self.workflow.field.position]
            run.assigned = None if held == run.state else "".join(held)
        if run.status not in ENDED:
            stuck = run.faults and any(fault.exhausted and not fault.cleanup for fault in run.faults)
            run.status = "Faulted" if stuck else "Running"
        if resting and not run.strands:
            run.undos_owed = 0
        run.version = base.version if base else 0
        run.holder = None if resting or base is None else base.holder
        change.key, change.before, change.after = self.key, base, base
        change.former, change.workflow = self.former, self.workflow
        if self.entries or self.used_keys or change.parts or run != base or self._has_seen_children_change():
            after = change.after = replace(run, version=run.version + 1, recent=(*run.recent, *self.entries))
            change.used_keys = self.used_keys
            if len(after.recent) > MAX_RECENT:
                change.history, after.recent, after.spilled = after.recent, (), True

    def _has_seen_children_change(self) -> bool:
        """No commit guards a collection, so a check raises the version, and stops a step that read it too early."""
        return self.trigger.job.kind == "check" and bool(self.workflow.watches) and self.run.status not in ENDED

    def _land_carefully(self, change: Change) -> None:
        if self.flight.flush():
            self.trigger.landed = True
        elif change.failure is None or isinstance(change.failure, Conflict):
            raise Rerun
        else:
            raise data.explain(self.program.schema, change.failure)

    def start_first(self, starts: list[Trigger]) -> None:
        """Run the first steps of the rows that this checkpoint autostarts, before the body goes on."""
        flight, scheduler = self.flight, self.engine.scheduler
        setbacks, errands = flight.setbacks, len(flight.errands)
        deadline = self.engine.deadline(scheduler.monotonic())
        for position, start in enumerate(starts):
            start.claimed = True
            flight.perform(start)
            if flight.setbacks != setbacks or (len(flight.draft.queue) >= MAX_QUEUED and not flight.flush()):
                self.outbox += starts[position + 1 :]
                raise Rerun
        if len(flight.errands) > errands:
            started = flight.errands[errands:]
            self.before_call()
            for errand in started:
                scheduler.wait(errand.rested, deadline)
        self.unit.expire()

    # Waiting.

    def land(self) -> None:
        if not self.flight.flush() or self.is_superseded:
            raise Rerun

    def recent(self, key: data.RowKey) -> list[Any] | None:
        return self.flight.draft.rows.get(key)

    def before_read(self, tables: frozenset[str]) -> None:
        if not tables.isdisjoint(self.flight.draft.tables):
            self.land()

    def note_unstarted(self, row_id: str) -> None:
        self.run.made = (*self.run.made[1 - MAX_MADE :], row_id)

    def rely_on(self, guard: Guard) -> None:
        self.draft.stage(Change(None, None, {}, writes=[guard]))

    def rely_on_item(self) -> None:
        """What follows is conditional on what the stretch has read of its row, even if the stretch is dropped."""
        item = self.item
        if item is not None and item.stored and item.read and item.epoch == self.unit.epoch:
            guard = data.Change("guarded", item, item.entity, item.key, item.stored, item.stored, guarded=item.read)
            self.draft.stage(Change(None, data.Changes(guards=[guard]), {}))

    def peek_run(self, key: RunKey) -> Run | None:
        return self.draft.peek_run(key)

    def before_call(self) -> None:
        """Take the run's lease, make all that came before durable, and stop holding up the flight."""
        worker, base, job = self.engine.leases.worker, self.base, self.trigger.job
        self.engine.leases.renew_if_due()
        leased = base
        if base is None or base.holder != worker:
            leased = replace(base or self._new_run(), holder=worker, version=base.version + 1 if base else 1)
            held = {} if self.trigger.direct else {job.key: (job, replace(job, holder=worker))}
            self.draft.stage(Change(None, None, held, self.key, base, leased, self.former, self.former))  # type: ignore[arg-type]
        self.land()
        self.flight.end_contest()
        self.base = leased
        if self.errand is None:
            self.errand = Errand(self.trigger.awaited)
            self.flight = self.flight.hand_over(self.key, self.errand)
            self.engine.scheduler.open(self.returned)

    def yield_turn(self) -> None:
        self.before_call()
        super().yield_turn()

    def call_outside(self, name: str, arguments: Sequence[Any], perform: Callable[[], Any]) -> Any:
        self.calls += 1
        self.engine.calling_workflows.add(self.key[1])
        response = next((each for each in self._unused_responses if each[:2] == (name, arguments)), None)
        if response is not None:
            self._unused_responses.remove(response)
        else:
            asked = [copy(argument) if isinstance(argument, list | dict) else argument for argument in arguments]
            try:
                response = (name, type(arguments)(asked), super().call_outside(name, arguments, perform), None)  # type: ignore[call-arg]
            except OsyException as error:
                response = (name, type(arguments)(asked), None, error)  # type: ignore[call-arg]
            self.trigger.responses.append(response)
        if response[3] is not None:
            raise response[3]
        return response[2]

    def durable_now(self) -> datetime:
        return to_datetime(self.began_at)
