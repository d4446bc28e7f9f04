"""Finds the jobs that are due, claims them, and starts their flights."""

import logging
from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from osyflow.engine import background, moving
from osyflow.engine.changes import Trigger
from osyflow.engine.flight import Flight
from osyflow.engine.records import NO_WORKFLOW, TIMED, Job, RunKey, job_from_row
from osyflow.engine.scheduler import Latch
from osyflow.engine.signals import Outage, Shutdown
from osyflow.engine.world import SECOND
from osyflow.store import engine_tables as tables

if TYPE_CHECKING:
    from osyflow.engine.engine import Engine

logger = logging.getLogger("osyflow")

BATCH = 128
MAX_CLAIMED = 1024
RETRY_SECONDS = 0.01
HINT_SECONDS, QUIET_HINT_SECONDS = 0.025, 0.125
"""How often it looks for a hint of other processes' work: while they give some, and once they have been quiet."""
QUIET_AFTER_SECONDS = 2.0


class Dispatcher:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._claim = tables.job_claim_due(engine.database.dialect)
        self.claimed: Counter[RunKey] = Counter()
        """The runs whose claimed jobs are being worked on."""
        self.nudge = Latch()
        self._next_due: int | None = 0
        self._polled_at = self._hinted_at = float("-inf")

    def expect(self, due_at: int) -> None:
        """A job with this due time has been stored."""
        if self._next_due is None or due_at < self._next_due:
            self._next_due = due_at
            self._engine.scheduler.open(self.nudge)

    def run_once(self) -> float:
        """Start what is due. Gives the seconds until it should be called again."""
        engine = self._engine
        self.nudge = Latch()
        moment, now = engine.scheduler.monotonic(), engine.world.now()
        if hinted := engine.database.store.changed():
            self._hinted_at = moment
        if hinted or moment - self._polled_at >= engine.settings.poll_seconds:
            engine.versions.refresh()
            self._polled_at, self._next_due = moment, engine.database.read(tables.JOB_NEXT_DUE)[0][0]
        if self._next_due is not None and self._next_due <= now:
            if len(self.claimed) >= MAX_CLAIMED or not engine.has_room_for_errands:
                return RETRY_SECONDS
            self._next_due = engine.database.read(tables.JOB_NEXT_DUE)[0][0]
            if self._next_due is not None and self._next_due <= now:
                # Nothing claimed means that the due jobs are locked by other workers' claims.
                return 0 if self._start_due(now) else RETRY_SECONDS
        pause = HINT_SECONDS if moment - self._hinted_at < QUIET_AFTER_SECONDS else QUIET_HINT_SECONDS
        return pause if self._next_due is None else min(pause, (self._next_due - now) / SECOND)

    def _start_due(self, now: int) -> bool:
        engine = self._engine
        engine.leases.renew_if_due()
        try:
            [rows] = engine.database.transact([(self._claim, (engine.leases.worker, now, BATCH))])
        except Outage:
            engine.leases.tidy_soon()  # the claim may have landed
            raise
        runs: dict[RunKey, list[Job]] = {}
        for job in map(job_from_row, rows):
            runs.setdefault(job.run, []).append(job)
        for key, jobs in runs.items():
            self.claimed[key] += 1
            engine.scheduler.spawn(partial(self._work, key, jobs))
        return bool(rows)

    def _work(self, key: RunKey, jobs: list[Job]) -> None:
        try:
            perform_jobs(self._engine, jobs, awaited=False)
        except Outage as outage:
            logger.warning("a job will be run again, because %s", outage)
            self._engine.leases.tidy_soon()
        except Shutdown:
            pass
        finally:
            self.claimed[key] -= 1
            if not self.claimed[key]:
                del self.claimed[key]

    def is_idle(self) -> bool:
        """Whether nothing is due, or held by any worker."""
        engine = self._engine
        if self.claimed or engine.errands:
            return False
        [(due, held)] = engine.database.read(tables.JOB_NEXT_DUE_AND_HELD)
        return not held and (due is None or due > engine.world.now())


def perform_jobs(engine: Engine, jobs: Sequence[Job], awaited: bool) -> None:
    """Do these due jobs, in order."""
    flight = Flight(engine)
    todo = {job.key: job for job in jobs if job.workflow != NO_WORKFLOW}
    # Another worker may have claimed a clock of the same run that was due earlier.
    for key in {job.run: None for job in todo.values() if job.kind in TIMED}:
        todo |= {job.key: job for job in flight.draft.ordered_jobs(key, engine.world.now())}
    flight.todo.extend(Trigger(job, awaited, claimed=True) for job in sorted(todo.values(), key=lambda job: job.order))
    flight.drain()
    flight.wait_for_errands(None)
    for job in sorted((job for job in jobs if job.workflow == NO_WORKFLOW), key=lambda job: job.order):
        (moving.move_page if job.kind == "move" else background.perform)(engine, job)
