"""A flight: some steps and all that they set off, merged into as few commits as possible."""

import logging
from collections import deque
from functools import partial
from typing import TYPE_CHECKING, Any

from msgspec import Struct, field
from msgspec.structs import replace

from osyflow import data
from osyflow.engine.changes import Change, Trigger, migration_of
from osyflow.engine.database import SUPERSEDED
from osyflow.engine.draft import MAX_QUEUED, Draft
from osyflow.engine.records import NO_WORKFLOW, STARTS, TIMED, Job, JobKey, RunKey
from osyflow.engine.scheduler import Latch
from osyflow.engine.signals import Outage, Shutdown
from osyflow.engine.turns import Rider
from osyflow.store.writes import Conflict

if TYPE_CHECKING:
    from osyflow.engine.engine import Engine

logger = logging.getLogger("osyflow")

SIDE_BY_SIDE = 8
"""How many starts go apart in one round. More would keep other work waiting."""
_AT_ONCE = frozenset({"event", "stop", "deleted", "resume"})
"""With autostarts, the jobs that are done before the outermost commit or raise returns."""


class Errand(Struct, eq=False):
    """A step that has left its flight, because it calls out or computes for long."""

    awaited: bool
    rested: Latch = field(default_factory=Latch)
    """The step is durable."""
    done: Latch = field(default_factory=Latch)
    """So is all that its caller waits for."""
    error: BaseException | None = None


class Flight:
    """Steps run one after another on a shared `Draft`, which lands only before an outside call or a reply.

    When a change fails, those before it land and the rest are done again.
    """

    def __init__(self, engine: Engine, patience: float | None = None) -> None:
        self.engine = engine
        self.patience = patience
        """How many seconds an awaited trigger waits for a busy run, if not the usual."""
        self.draft = Draft(engine, engine.versions.current)
        self.todo: deque[Trigger] = deque()
        self.redo: list[Trigger] = []
        self.errands: list[Errand] = []
        self.setbacks = 0
        self.contested: Conflict | None = None
        """The row for which it is first in line. It gives that place up before any wait but a commit."""
        self.landed_rows: dict[data.RowKey, list[Any]] = {}
        """The rows of the last commit, if they are known to be current."""
        self._held: dict[RunKey, None] = {}
        self._blocked: dict[RunKey, list[Trigger]] = {}
        self._riders: list[Rider] = []
        self._sure = True
        self._taken = 0

    def triggers_from(self, change: Change, awaited: bool) -> list[Trigger]:
        """What this flight should go on to do, of the jobs that a change sends. The dispatcher gets the others."""
        triggers = []
        for before, job in change.jobs.values():
            if before is None and job is not None and job.kind not in TIMED and job.workflow != NO_WORKFLOW:
                if job.kind in _AT_ONCE or job.kind == "rescue" or (job.kind == "start" and not job.details.deferred):
                    triggers.append(Trigger(job, awaited))
                elif self.engine.dispatching:
                    triggers.append(Trigger(job))
        return triggers

    def drain(self, rested: Latch | None = None) -> None:
        """Do all that there is to do, and return when it is durable. Errands may still be out."""
        began = self.engine.scheduler.turn_began
        try:
            while True:
                while self.todo or self.redo:
                    while self.redo:
                        self.todo.appendleft(self.redo.pop())
                        self.todo[0].error = None  # a refusal that did not land is no answer
                    trigger = self.todo.popleft()
                    if len(self.todo) >= SIDE_BY_SIDE and self._may_go_apart(trigger):
                        self._send_apart(trigger)
                    else:
                        self.perform(trigger)
                    if len(self.draft.queue) >= MAX_QUEUED:
                        self.flush()
                    if self.todo and not self.draft.queue:
                        self._stop_if_late(began)
                self.flush()
                if not self.redo:
                    self._release()
                    if rested is not None:
                        self.engine.scheduler.open(rested)
                    if not (self._blocked and self._unblock()):
                        return
        except BaseException as error:
            self.engine.leases.tidy_soon()
            self._release()
            for rider in self._riders:
                rider.error = error
            raise
        finally:
            for rider in self._riders:
                rider.errands = self.errands
                self.engine.scheduler.open(rider)

    def _may_go_apart(self, trigger: Trigger) -> bool:
        engine, job = self.engine, trigger.job
        calls_out = job.kind in STARTS and job.workflow in engine.calling_workflows
        return calls_out and engine.dispatching and engine.has_room_for_errands and job.run not in self._held

    def _send_apart(self, trigger: Trigger) -> None:
        """Give one of many starts a flight of its own, so that their leases share a commit."""
        if not self.flush():
            self.redo.append(trigger)
            return
        self.end_contest()
        engine, errand = self.engine, Errand(trigger.awaited)
        own = Flight(engine, self.patience)
        own._sure = False
        own.todo.append(trigger)
        self.errands.append(errand)
        engine.errands += 1
        engine.scheduler.spawn(partial(own.finish_errand, errand, None))
        if len(self.errands) % SIDE_BY_SIDE == 0:
            engine.scheduler.yield_turn()

    def _stop_if_late(self, began: float) -> None:
        """What the caller will wait for no longer is left to the dispatcher."""
        deadline = self.engine.deadline(began)
        if deadline is not None and self.engine.scheduler.monotonic() > deadline and not self.todo[-1].claimed:
            self.todo = deque(trigger for trigger in self.todo if trigger.direct or trigger.claimed)

    def perform(self, trigger: Trigger) -> None:
        """Run one step, unless its job is gone, its run is busy, or older mail has to go first."""
        engine, job = self.engine, trigger.job
        versions = engine.versions
        if self.draft.current is not versions.current and not self.flush():
            self.redo.append(trigger)
            return
        if job.workflow in versions.renames.workflows:
            job = trigger.job = replace(job, workflow=versions.renames.workflows[job.workflow])
        if not (trigger.awaited or trigger.claimed):
            self._taken += 1
            if self._taken > MAX_QUEUED or engine.closing:
                return
        if trigger.follows is not None and trigger.follows.failure is not None:
            return
        draft, key = self.draft, (job.row_id, job.workflow)
        if key not in self._held:
            if key in self._blocked or not engine.runs.try_take(key):
                self._block(key, trigger)
                return
            self._held[key] = None
        run = draft.run(key, job)
        if run is not None and run.holder is not None and run.holder != engine.leases.worker:
            del self._held[key]
            engine.runs.give_back(key)
            self._block(key, trigger)
            return
        if not trigger.direct:
            # Only its claimer takes a wake-up, so waiting is no reason to doubt that it is still there.
            is_sure = self._sure or (job.kind == "wake" and job.holder is not None and not self.setbacks)
            stored = draft.job(job.key, job if is_sure else None)
            if stored is None or stored.attempts != job.attempts or stored.due_at != job.due_at:
                return
        if run is not None and run.code != versions.current.number and not (trigger.offered_move or run.holder):
            trigger.offered_move = True
            self.todo.extendleft((trigger, migration_of(key)))
        elif (mail := draft.mail(key)) and (first := _ahead_of(trigger, mail)):
            self.todo.extendleft((trigger, Trigger(first, trigger.awaited, claimed=True)))
        else:
            engine.run_step(self, trigger, key, run)

    def _block(self, key: RunKey, trigger: Trigger) -> None:
        """The run is busy. What nobody waits for, and this worker has not claimed, is left to the dispatcher."""
        if trigger.awaited or trigger.claimed:
            self._blocked.setdefault(key, []).append(trigger)

    def _unblock(self) -> bool:
        """Wait for a busy run, while holding no other. Tells whether there is more to do."""
        engine = self.engine
        began = engine.scheduler.monotonic()
        while self._blocked:
            key = next(iter(self._blocked))
            triggers = self._blocked.pop(key)
            deadline = None if not any(each.awaited for each in triggers) else engine.deadline(began, self.patience)
            rider = Rider(triggers) if key[1] not in engine.calling_workflows else None
            if engine.leases.take_run(key, deadline, rider):
                self._held[key] = None
                riders = engine.runs.take_riders(key, MAX_QUEUED // 2) if rider is not None else []
                self._riders += riders
                self.todo.extend(triggers + [trigger for each in riders for trigger in each.triggers])
                self._renew_draft()
                return True
            if rider is not None and rider.is_carried:
                self.errands += rider.errands
                self.landed_rows = {}
                if rider.error is not None:
                    raise rider.error
                continue
            for trigger in triggers:
                trigger.postponed = True
                if trigger.claimed:
                    engine.leases.tidy_soon()
        return False

    def _release(self) -> None:
        for key in self._held:
            self.engine.runs.give_back(key)
        self._held.clear()
        self.end_contest()

    def _renew_draft(self) -> None:
        self.draft, self._sure = Draft(self.engine, self.engine.versions.current), False

    def flush(self) -> bool:
        """Land the draft. False means that some of it failed, and is now in `redo`."""
        draft = self.draft
        if not draft.queue:
            if draft.current is not self.engine.versions.current:
                self._renew_draft()
            return True
        self._renew_draft()
        self.landed_rows = {}
        try:
            draft.land(urgent=self.contested is not None)
        except Outage as outage:
            outage.cut_a_commit = True
            raise
        if draft.queue[-1].landed:
            self.landed_rows = draft.rows
            self.end_contest()
            return True
        self.setbacks += 1
        failed = [change for change in draft.queue if not change.landed]
        self.redo += [change.trigger for change in failed if change.trigger is not None]
        failure, trigger = failed[0].failure, failed[0].trigger
        if isinstance(failure, Conflict):
            if failed[0].unit is None and failure is not SUPERSEDED:
                self._contest(failure)
        elif trigger is not None and not trigger.careful:
            trigger.careful = True
        elif trigger is not None and failure is not None:  # not even its fault can be recorded
            self.redo.remove(trigger)
            trigger.error = data.explain(self.engine.program.schema, failure)
            logger.error("the database refused a step of %s on %s: %s", *trigger.job.run[::-1], trigger.error)
        return False

    def _contest(self, conflict: Conflict) -> None:
        """Queue up with the others who lost this row. The first in line commits first, so nobody starves."""
        if conflict != self.contested:
            self.end_contest()
            self.engine.contests.take(conflict)
            self.contested = conflict

    def end_contest(self) -> None:
        if self.contested is not None:
            self.engine.contests.give_back(self.contested)
            self.contested = None

    def hand_over(self, key: RunKey, errand: Errand) -> Flight:
        """Let a step go on in a flight of its own. The draft must have landed."""
        self.errands.append(errand)
        self.engine.errands += 1
        own = Flight(self.engine, self.patience)
        own._held[key] = self._held.pop(key)
        own._sure, own.setbacks = False, self.setbacks
        return own

    def finish_errand(self, errand: Errand, error: BaseException | None) -> None:
        """Do what the errand's step set off, and tell whoever waits for it."""
        scheduler = self.engine.scheduler
        try:
            if error is not None:
                self._release()
                self.engine.leases.tidy_soon()
                raise error
            self.drain(errand.rested)
            self.wait_for_errands(None)
        except BaseException as thrown:
            errand.error = thrown
            if isinstance(thrown, Outage):
                logger.warning("a step will be run again, because %s", thrown)
            elif not isinstance(thrown, Shutdown) and not errand.awaited:
                raise
        finally:
            self.engine.errands -= 1
            scheduler.open(errand.rested)
            scheduler.open(errand.done)

    def wait_for_errands(self, deadline: float | None) -> None:
        """Wait for those that the caller's reply depends on, and throw what stopped one."""
        for errand in self.errands:
            self.landed_rows = {}
            if errand.awaited and self.engine.scheduler.wait(errand.done, deadline) and errand.error is not None:
                raise errand.error


def _ahead_of(trigger: Trigger, mail: dict[JobKey, Job]) -> Job | None:
    """The message that must be taken before this trigger. An interrupted step always finishes first."""
    job, first = trigger.job, next(iter(mail.values()))
    if first is job or first.key == job.key or job.kind == "migrate":
        return None
    if first.kind == "resume":
        return first
    if trigger.responses:  # it has called out and then lost a race, and the mail may be the answer to that call
        return None
    return first if job.key in mail or trigger.direct or first.order < job.order else None
