"""One worker: a program, a store, and the loop that runs them."""

import gc
import logging
import sys
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from osyflow.engine import background, moving, stepping
from osyflow.engine.bodies import BodyContext
from osyflow.engine.changes import Change, Trigger
from osyflow.engine.database import Database, UnitStore
from osyflow.engine.dispatcher import Dispatcher
from osyflow.engine.endings import Endings
from osyflow.engine.flight import Flight
from osyflow.engine.leases import Leases
from osyflow.engine.outside import Extern, Outside
from osyflow.engine.records import ENDED, Run, RunKey
from osyflow.engine.scheduler import Latch, Scheduler
from osyflow.engine.secrets import Secrets
from osyflow.engine.settings import Settings
from osyflow.engine.signals import Outage
from osyflow.engine.turns import Turns
from osyflow.engine.versions import Compiler, Version, Versions
from osyflow.engine.world import World
from osyflow.model.program import Program
from osyflow.store import engine_tables as tables
from osyflow.store.protocol import Store
from osyflow.store.writes import Insert, Update, Write

logger = logging.getLogger("osyflow")

RECURSION_LIMIT = 20_000
"""Python frames. Osy# allows 1,000 calls, and a call through a lambda and the library takes several."""
YOUNG_OBJECTS = 50_000
"""Python's default of 700 is less than one batch holds, so it would promote every batch to the oldest generation."""
ERRANDS_A_THREAD = 16
"""How many steps may queue for each outside-call thread before no more background work is begun."""
LONGEST_BACKOFF = 5.0
StepListener = Callable[[RunKey, str, int, float, str | None], None]
"""Told of each step: its run, its job's kind, when it began, how many seconds it took, and its fault if any."""
_DUE_AT = tables.JOB.positions["due_at"]
_HOLDER = tables.JOB.positions["holder"]


class Engine:
    """Only the scheduler's `post` methods may be called from another thread than the one that calls `run_once`."""

    run_step = staticmethod(stepping.run_step)

    def __init__(
        self,
        version: Version,
        store: Store,
        world: World,
        settings: Settings,
        *,
        link_secret: str,
        externs: Mapping[str, Extern] | None = None,
        compiler: Compiler | None = None,
        connect: Callable[[], Store] | None = None,
    ) -> None:
        sys.setrecursionlimit(max(sys.getrecursionlimit(), RECURSION_LIMIT))
        if 0 < gc.get_threshold()[0] < YOUNG_OBJECTS:
            gc.set_threshold(YOUNG_OBJECTS)
        self.world = world
        self.settings = settings
        self.link_secret = link_secret
        self.scheduler = Scheduler(world.monotonic)
        self.database = Database(store, self.scheduler, connect)
        self.unit_store = UnitStore(self.database)
        self.versions = Versions(self, version, compiler)
        self.database.on_superseded = self.versions.refresh
        self.secrets = Secrets(version.program.secrets, world.secret)
        self.outside = Outside(self, externs or {})
        self.leases = Leases(self)
        self.dispatcher = Dispatcher(self)
        self.endings = Endings(self)
        self.runs = Turns(self.scheduler)
        """The runs that a flight of this process is on."""
        self.contests = Turns(self.scheduler)
        self.errands = 0
        self.calling_workflows: set[str] = set()
        """Those that have been seen to call out. Their steps are better run side by side than one after another."""
        self.dispatching = False
        self.closing = False
        """No new background work is begun."""
        self.abandoning = False
        """Long computations are cut short too."""
        self.stubs: dict[str, Callable[..., Any]] | None = None
        """In a test, they take the place of all outside calls, and no wait is bounded."""
        self.new_step: Callable[[Flight, Trigger, RunKey, Run | None], BodyContext] = BodyContext
        """The test runner puts a subclass here, to watch steps."""
        self.observer: Callable[[Sequence[Change]], None] | None = None
        """Told of every change that lands."""
        self.step_listeners: list[StepListener] = []
        self.scheduler.spawn(partial(self._serve, self._maintain, Latch))

    @property
    def program(self) -> Program:
        """The current version's. A deploy replaces it."""
        return self.versions.current.program

    @property
    def has_room_for_errands(self) -> bool:
        return self.errands < ERRANDS_A_THREAD * self.settings.outside_calls

    def _maintain(self) -> float:
        self.versions.refresh()
        return self.leases.run_once()

    def follow_deploy(self) -> None:
        """A newer version has just been loaded."""
        self.database.refuse_batch()
        self.secrets.watch(self.program.secrets)
        self.leases.tidy_soon()
        if self.dispatching:
            self.scheduler.spawn(partial(self._serve, self._install_jobs, Latch))

    def start_dispatcher(self) -> None:
        if not self.dispatching:
            self.dispatching = True
            self.scheduler.spawn(partial(self._serve, self._install_jobs, Latch))
            self.scheduler.spawn(partial(self._serve, self._dispatch, lambda: self.dispatcher.nudge))

    def stop_dispatcher(self) -> None:
        self.dispatching = False

    def _dispatch(self) -> float | None:
        return self.dispatcher.run_once() if self.dispatching else None

    def _install_jobs(self) -> None:
        self.leases.release_unattended()
        background.install_schedules(self)
        moving.begin(self)

    def _serve(self, run_once: Callable[[], float | None], nudge: Callable[[], Latch]) -> None:
        """Run a background service, which gives the seconds until its next turn, or None when it is done."""
        backoff = 0.0
        while True:
            try:
                pause, backoff = run_once(), 0.0
            except Outage as outage:
                if not backoff:
                    logger.warning("waiting for the database: %s", outage)
                pause = backoff = min(2 * backoff + 0.05, LONGEST_BACKOFF)
            if pause is None:
                return
            if pause > 0:
                self.scheduler.wait(Latch() if backoff else nudge(), self.scheduler.monotonic() + pause)
            else:
                self.scheduler.yield_turn()

    def deadline(self, began: float, patience: float | None = None) -> float | None:
        """When a wait that began then is given up."""
        if self.stubs is not None:
            return None
        return began + (self.settings.wait_seconds if patience is None else patience)

    def announce(self, changes: Sequence[Change], writes: Sequence[Write]) -> None:
        """These changes have landed."""
        for change in changes:
            change.landed = True
            if change.trigger is not None:
                change.trigger.landed = True
            if change.unit is not None and change.rows is not None:
                change.unit.accept(change.rows)
            if self.endings.awaited and change.key and change.after and change.after.status in ENDED:
                self.endings.tell(change.key, change.after)
        for write in writes:
            if write.table is tables.JOB:
                if isinstance(write, Insert):
                    self._expect(write.row[_DUE_AT], write.row[_HOLDER])
                elif isinstance(write, Update):
                    self._expect(write.values["due_at"], write.values["holder"])
        if self.observer is not None:
            self.observer(changes)

    def _expect(self, due_at: int | None, holder: str | None) -> None:
        if due_at is not None and holder is None:
            if self.dispatching:
                self.dispatcher.expect(due_at)
            else:
                self.database.store.announce()

    def run_once(self) -> None:
        """Run all that is ready, and commit what it wrote."""
        self.scheduler.run_ready()
        self.database.commit_batch()

    def sound_alarm(self) -> None:
        """From any thread: make running code call `tick`."""
        for version in self.versions.loaded():
            version.program.namespace["alarm"] = True

    def close(self) -> None:
        """Drop what is still running, and hand back its leases."""
        self.scheduler.kill()
        self.endings.close()
        self.world.close()
        self.database.close()
        try:
            self.leases.resign()
        except Outage as outage:
            logger.warning("this worker's leases will run out by themselves, because %s", outage)
