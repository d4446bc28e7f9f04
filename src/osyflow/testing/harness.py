"""What a test runs in: the production engine, with no dispatcher, a clock that can be set, and stubs."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, cast

from osyflow import data
from osyflow.engine import background, inspection, opening
from osyflow.engine.caller import Caller
from osyflow.engine.changes import Change
from osyflow.engine.dispatcher import perform_jobs
from osyflow.engine.engine import Engine
from osyflow.engine.records import job_from_row
from osyflow.engine.settings import load_settings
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


class _TestWorld(World):
    def __init__(self) -> None:
        super().__init__()
        self.stubs: dict[str, Callable[..., Any]] = {}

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
    def __init__(self, engine: Engine, world: _TestWorld) -> None:
        super().__init__(engine, data.SYSTEM)
        self._world = world
        self._ties = _Ties()
        self._has_schedules = False
        engine.stubs = world.stubs
        engine.observer = self._ties.observe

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
            due = map(job_from_row, self.engine.database.read(tables.JOB_LIST_DUE, (self._world.now(),)))
            jobs = [job for job in due if row_id is None or leader(job.row_id) == leader(row_id)]
            if not jobs:
                break
            perform_jobs(self.engine, jobs, awaited=True)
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
    """Runs one program's tests on a throwaway store, which the caller empties between them."""

    def __init__(self, program: Program, store: Store) -> None:
        opening.prepare(store, program)
        self._program = program
        self._version = Version(1, program, store.dialect)
        self._store = store
        self._settings = load_settings()
        self._engine: Engine | None = None
        self._watchdog = Watchdog(lambda: program.namespace.update(alarm=True))

    def run(self, test: Test) -> None:
        """Throws what the test throws."""
        world = _TestWorld()
        forget_statics(self._program)
        secret = world.random.randbytes(32).hex()
        engine = self._engine = Engine(self._version, self._store, world, self._settings, link_secret=secret)
        outcome: list[BaseException | None] = []

        def main() -> None:
            context = _TestContext(engine, world)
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

        engine.scheduler.spawn(main)
        self._watchdog.busy()
        try:
            while not outcome:
                engine.scheduler.idle()
                engine.run_once()
        finally:
            self._watchdog.is_busy = False
            engine.scheduler.kill()
        if outcome[0] is not None:
            raise outcome[0]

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
