"""What a test runs in: the production engine, with no dispatcher, a clock that can be set, and stubs."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, cast

from greenlet import greenlet
from msgspec.structs import replace

from osyflow import data
from osyflow.engine import background, inspection, opening
from osyflow.engine.caller import Caller
from osyflow.engine.changes import Change, Trigger
from osyflow.engine.dispatcher import perform_jobs
from osyflow.engine.engine import Engine
from osyflow.engine.flight import Flight
from osyflow.engine.records import Job, job_from_row
from osyflow.engine.scheduler import Latch
from osyflow.engine.settings import Settings
from osyflow.engine.signals import Outage
from osyflow.engine.versions import Version
from osyflow.engine.watchdog import Watchdog
from osyflow.engine.world import World, to_datetime
from osyflow.library.context import current
from osyflow.library.errors import AssertionFailed
from osyflow.linker import forget_statics
from osyflow.model.program import Program, Test
from osyflow.store import engine_tables as tables
from osyflow.store.protocol import Store

MAX_STEPS = 100_000
MOST_TIMELINES = 200

Stubs = dict[str, Callable[..., Any]]


class Probe:
    """Looks into the engine that a test runs on. This one leaves it as it is."""

    wants_crash = False
    """Once it is set, the harness commits nothing more, and replaces the engine."""

    def new_stubs(self) -> Stubs:
        """An empty table, for a test that is about to begin."""
        return {}

    def equip(self, engine: Engine) -> None:
        """A test, or the rest of one after a crash, is about to run on this engine."""


class _Crash(BaseException):
    """The engine that the test was waiting for is gone."""


class _TestWorld(World):
    def __init__(self, stubs: Stubs) -> None:
        super().__init__()
        self.stubs = stubs

    def secret(self, name: str) -> str | None:
        stub = self.stubs.get(f"Secret.{name}")
        return super().secret(name) if stub is None else stub()


class _Ties:
    """Which rows' runs have sent each other jobs, at any distance."""

    def __init__(self) -> None:
        self._leaders: dict[str, str] = {}
        self.steps = 0

    def leader(self, row_id: str) -> str:
        while (parent := self._leaders.get(row_id, row_id)) != row_id:
            grandparent = self._leaders[row_id] = self._leaders.get(parent, parent)
            row_id = grandparent
        return row_id

    def observe(self, changes: Sequence[Change]) -> None:
        for change in changes:
            if sender := change.key or change.origin:
                for row_id, *_ in change.jobs:
                    self._leaders[self.leader(row_id)] = self.leader(sender[0])
        self.steps += len(changes)
        if self.steps > MAX_STEPS:
            self.steps = 0
            raise AssertionFailed(f"The work did not settle within {MAX_STEPS:,} steps.")


class _TestContext(Caller):
    """The test's own code. It stands for a client in another process, so it outlives a crash."""

    def __init__(self, engine: Engine, ties: _Ties) -> None:
        super().__init__(engine, data.SYSTEM)
        self._ties = ties
        self._has_schedules = False

    def _reconnect(self, crash: _Crash) -> None:
        [engine] = crash.args
        self.engine = engine
        current.set(cast("Any", self))
        engine.scheduler.yield_turn()

    def _fly(self, direct: Trigger | None, patience: float | None) -> None:
        try:
            super()._fly(direct, patience)
        except _Crash as crash:
            self._reconnect(crash)
            self._recover(direct, patience)

    def _recover(self, direct: Trigger | None, patience: float | None) -> None:
        """Do what the lost call would have done before it returned. The test's own changes had landed by then."""
        self.jobs, self.writes = {}, []
        left = Change(None, None, {job.key: (None, job) for job in self._due_jobs() if not job.attempts})
        owed = Flight(self.engine).triggers_from(left, awaited=True)
        perform_jobs(self.engine, [trigger.job for trigger in owed], awaited=True)
        self.refresh()
        if direct is not None and not direct.landed:
            # A client that got no reply asks again, and to the engine that is a new raise.
            job = replace(direct.job, id=self.engine.world.new_token())
            again = Trigger(job, awaited=True, direct=True, caller=direct.caller)
            self._fly(again, patience)
            direct.error = again.error

    def _due_jobs(self) -> Iterator[Job]:
        return map(job_from_row, self.engine.database.read(tables.JOB_LIST_DUE, (self.engine.world.now(),)))

    def commit(self) -> None:
        self._ties.steps = 0
        super().commit()

    def settle(self, row: Any) -> None:
        self._settle(self.require(row).id)

    def settle_all(self) -> None:
        if not self._has_schedules:
            self._has_schedules = True
            background.install_schedules(self.engine)
        self._settle(None)

    def _settle(self, row_id: str | None) -> None:
        self.commit()
        leader = self._ties.leader
        while True:
            jobs = [job for job in self._due_jobs() if row_id is None or leader(job.row_id) == leader(row_id)]
            if not jobs:
                break
            try:
                perform_jobs(self.engine, jobs, awaited=True)
            except _Crash as crash:
                self._reconnect(crash)
        current.set(cast("Any", self))
        self.refresh()

    def restart(self) -> None:
        """Between steps the engine holds nothing of a run, so only the test's own view of the rows has to go."""
        self.commit()
        self.refresh()

    @contextmanager
    def runas(self, caller: Any) -> Iterator[None]:
        self.commit()
        name = data.ANONYMOUS if caller is None else caller if isinstance(caller, str) else caller.id
        with self.unit.acting_as(name):
            try:
                yield
                self.commit()
            except Exception:
                self.discard()  # or the enclosing caller would commit them in its own name
                raise


class Harness:
    """Runs one program's tests on a throwaway store, which it empties between them."""

    def __init__(self, program: Program, store: Store, probe: Probe | None = None) -> None:
        opening.prepare(store, program)
        self._program = program
        self._version = Version(1, program, store.dialect)
        self._store = store
        self._probe = probe or Probe()
        self._settings = Settings.load()
        self._engine: Engine | None = None
        self._watchdog = Watchdog(lambda: program.namespace.update(alarm=True))

    def run(self, test: Test) -> None:
        """Throws what the test throws."""
        if self._engine is not None:
            self._store.reset()
        forget_statics(self._program)
        world, ties = _TestWorld(self._probe.new_stubs()), _Ties()
        secret = world.random.randbytes(32).hex()
        engine = self._start_engine(world, ties, secret)
        outcome: list[BaseException | None] = []

        def main() -> None:
            context = _TestContext(engine, ties)
            current.set(cast("Any", context))
            try:
                for fixture in test.fixtures:
                    fixture()
                context.commit()
                context.unit.switch(data.ANONYMOUS)
                test.code()
                context.commit()
                outcome.append(None)
            except (Exception, AssertionFailed, Outage) as error:
                outcome.append(error.cause if isinstance(error, Outage) else error)
            finally:
                context.unit.close()

        # The scheduler runs this fiber but does not own it, so a crash leaves it alive.
        fiber, start = greenlet(main), Latch()
        start.waiters.append(fiber)
        engine.scheduler.open(start)
        self._watchdog.is_busy = True
        self._watchdog.wake()
        try:
            while not outcome:
                engine.scheduler.idle()
                engine.scheduler.run_ready()
                if self._probe.wants_crash:
                    engine.close()
                    engine = self._start_engine(world, ties, secret)
                    fiber.throw(_Crash, _Crash(engine))
                else:
                    engine.database.commit_batch()
        finally:
            self._watchdog.is_busy = False
            engine.scheduler.kill()
            fiber.throw()
        if outcome[0] is not None:
            raise outcome[0]

    def _start_engine(self, world: _TestWorld, ties: _Ties, secret: str) -> Engine:
        engine = self._engine = Engine(self._version, self._store, world, self._settings, link_secret=secret)
        engine.stubs, engine.observer = world.stubs, ties.observe
        self._probe.equip(engine)
        return engine

    def timelines(self) -> Iterator[tuple[str, str, str, str, str | None, list[tuple[Any, ...]]]]:
        """The last test's runs: (workflow, entity, row id, status, state, history)."""
        assert self._engine is not None
        for (key, run), _ in zip(inspection.all_runs(self._engine), range(MOST_TIMELINES), strict=False):
            history = [
                (
                    entry.kind,
                    to_datetime(entry.at),
                    entry.source,
                    entry.target,
                    entry.slot,
                    entry.actor,
                    entry.stack or entry.message,
                )
                for entry in inspection.read_history(self._engine, key, run)
            ]
            yield key[1], self._program.workflows[key[1]].entity.name, key[0], run.status, run.state, history

    def close(self) -> None:
        self._watchdog.close()
