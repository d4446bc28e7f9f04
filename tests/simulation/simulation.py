"""One seeded run of one program."""

import itertools
import logging
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from random import Random

from osyflow import data, project
from osyflow.engine import caller, doctor, inspection, opening
from osyflow.engine.records import ENDED
from osyflow.engine.signals import Outage
from osyflow.engine.versions import Version
from osyflow.engine.world import SECOND
from osyflow.library.errors import ConflictException, OsyException, ValidationException
from osyflow.store import engine_tables, open_throwaway
from osyflow.store.errors import ConnectionLost, StoreUnavailable
from tests.simulation.outside import Outside
from tests.simulation.workers import SETTINGS, Crash, Worker

PROGRAMS = sorted(Path(__file__).with_name("programs").glob("*.osy"))
assert PROGRAMS

CLIENTS = 3
WORKERS = 3
MOST_FAULTS = 25
MOST_TURNS = 20_000
VARYING_FIELDS = {"Link", "Remark"}
REPEATABLE_ENTRIES = {"Faulted", "Refused"}


class Breach(AssertionError):
    """The engine broke a promise."""


class Client:
    """Calls the program's Act0, Act1... for one key, repeating each until a worker says that it is done."""

    def __init__(self, simulation, key):
        self.simulation = simulation
        self.key = key
        functions = simulation.observer.engine.program.functions
        names = itertools.takewhile(functions.__contains__, (f"Act{number}" for number in itertools.count()))
        self.acts = list(names)
        self.worker = None
        self.not_before = 0

    def is_free(self):
        return self.acts and (self.worker is None or self.worker.is_dead) and self.not_before <= self.simulation.now

    def send(self, worker):
        self.worker, act = worker, self.acts[0]

        def request():
            try:
                done = caller.call(
                    worker.engine, data.SYSTEM, lambda c: c.program.functions[act][0].code(self.key), bool
                )
            except Outage, ConflictException, ValidationException:
                done = False
            except OsyException as error:
                self.simulation.breaches.append(f"{act} threw {error!r}: {error}")
                done = False
            if not worker.is_dead:
                self.worker = None
                self.not_before = 0 if done else self.simulation.now + SECOND // 2
                del self.acts[: int(done)]

        worker.engine.scheduler.spawn(request)


class Simulation(logging.Handler):
    compiler = None

    def __init__(self, stage, seed, faults):
        super().__init__(logging.ERROR)
        self.stage = stage
        self.random = Random(seed)
        self.began = self.now = 1_900_000_000 * SECOND
        self.faults_left = MOST_FAULTS if faults else 0
        self.fault_rate = self.random.choice((0.002, 0.01, 0.04))
        self.breaches = []
        self.running = []
        self.is_observed = False
        self.outside = Outside(self)
        self.workers = [Worker(self) for _ in range(WORKERS if faults else 1)]
        self.observer = Worker(self)
        self.observer.engine.stop_dispatcher()
        self.clients = [Client(self, key) for key in range(CLIENTS)]

    def connect(self):
        """A new worker's store, and the version that it starts on."""
        self.stage.store.hook = self.at_database_call
        return self.stage.store, self.stage.version

    def emit(self, record):
        if record.exc_info:
            self.breaches.append(self.format(record))

    @contextmanager
    def unobserved(self):
        was_observed, self.is_observed = self.is_observed, False
        try:
            yield
        finally:
            self.is_observed = was_observed

    def _look(self, work):
        """Run engine code with no fault and no other worker in between."""
        engine, results = self.observer.engine, []
        engine.scheduler.spawn(lambda: results.append(engine.versions.refresh() or work(engine)))
        with self.unobserved():
            while not results and not self.breaches:
                self.observer.do(engine.run_once)
        return results[0] if results else []

    def _strikes(self):
        strikes = self.faults_left > 0 and self.random.random() < self.fault_rate
        self.faults_left -= strikes
        return strikes

    def at_database_call(self, point):
        if not self.is_observed:
            return
        worker = self.running[-1]
        if not worker.is_dead and self._strikes():
            fault = self.random.choice(("crash", "cut", "down"))
            if fault == "cut":
                raise ConnectionLost
            if fault == "down":  # after a commit, this is a reply that is lost for good
                raise StoreUnavailable("the database is down")
            worker.is_dead = True
        if worker.is_dead:
            raise Crash
        if point == "read" and self.faults_left and len(self.running) == 1 and self.random.random() < 0.2:
            for _ in range(self.random.randrange(1, 4)):
                self._take_turn()

    def _take_turn(self):
        """Let one worker do one thing. False if none can."""
        awake = [each for each in self.workers if each.paused_until <= self.now and not each.is_dead]
        awake = [each for each in awake if each not in self.running]
        for client in self.clients:
            if awake and client.is_free():
                client.send(self.random.choice(awake))
        choices = [(worker, action) for worker in awake for action in worker.possible_actions(self.random)]
        if choices:
            worker, action = self.random.choice(choices)
            self.running.append(worker)
            worker.do(action)
            self.running.pop()
        return bool(choices)

    def between_turns(self):
        if not self._strikes():
            return
        worker = self.random.choice(self.workers)
        if self.random.random() < 0.4:
            worker.is_dead = True
        else:
            worker.paused_until = self.now + int(self.random.uniform(0.1, 2.5) * SETTINGS.lease_seconds * SECOND)

    def _replace_the_dead(self):
        for place, worker in enumerate(self.workers):
            if worker.is_dead:
                with self.unobserved():
                    worker.kill()
                    self.workers[place] = Worker(self)

    def kill_all(self):
        for worker in (*self.workers, self.observer):
            worker.kill()

    def _is_over(self):
        if any(client.acts for client in self.clients):
            return False
        with self.unobserved():
            return self.observer.store.read(engine_tables.JOB_NEXT_DUE_AND_HELD) == [(None, False)]

    def run(self):
        """Gives the outcome. Raises `Breach`."""
        logger = logging.getLogger("osyflow")
        logger.addHandler(self)
        propagated, logger.propagate = logger.propagate, False
        try:
            prepare = self.observer.engine.program.functions["Prepare"][0].code
            self._look(lambda engine: caller.call(engine, data.SYSTEM, lambda _: prepare(), bool))
            self.is_observed = True
            self._run_turns()
            self.breaches += self._look(doctor.examine)
            outcome = self._look(self._outcome)
        finally:
            self.is_observed = False
            self.kill_all()
            logger.removeHandler(self)
            logger.propagate = propagated
        if self.breaches:
            raise Breach("\n".join(self.breaches))
        return outcome

    def _run_turns(self):
        for turn in range(MOST_TURNS):
            self.between_turns()
            self._replace_the_dead()
            if not self._take_turn():
                if self._is_over():
                    return
                self.now += int(self.random.choice((0.01, 0.3, 1.1, 2.0)) * SECOND)
            self.now += 50
            if turn % 100 == 99:
                self.breaches += self._look(doctor.examine)
            if self.breaches:
                return
        self.breaches.append("the work never finished")

    def _outcome(self, engine):
        """All rows, histories and calls, without what depends on chance: ids, times and the order of rows."""
        found = sorted(f"called {what}" for what in self.outside.keys)
        for entity in engine.program.schema.entities.values():
            fields = [
                f for f in entity.fields.values() if f.kind not in ("Guid", "row") and f.name not in VARYING_FIELDS
            ]
            columns = ", ".join(f'"{field.column}"' for field in fields)
            found += [f"{entity.name} {row}" for row in engine.database.read(f'SELECT {columns} FROM "{entity.table}"')]
        for key, run in inspection.all_runs(engine):
            if run.status not in ENDED or run.strands:
                self.breaches.append(f"{key[1]} is stuck in {run.state}: {run}")
            found.append(self.describe_run(key, run, inspection.read_history(engine, key, run)))
        return sorted(found)

    def describe_run(self, key, run, history):
        entries = sorted(f"{e.kind} {e.target or e.slot}" for e in history if e.kind not in REPEATABLE_ENTRIES)
        return f"{key[1]} {run.status} {run.message} {entries}"


class Stage:
    """A program on a throwaway database, and its outcome when nothing goes wrong."""

    def __init__(self, path, database):
        self.name = path.stem
        self.program = project.load(path).program
        self.store = open_throwaway(database)
        opening.prepare(self.store, self.program)
        self.version = Version(1, self.program, self.store.dialect)
        self.expected = self.simulate(0, faults=False)

    def simulate(self, seed, faults):
        self.store.hook = None
        self.store.reset()
        return Simulation(self, seed, faults).run()

    def close(self):
        self.store.close()

    def check(self, seed):
        try:
            outcome = self.simulate(seed, faults=True)
        except Breach as breach:
            raise Breach(f"seed {seed} ({self.name}): {breach}") from None
        if outcome != self.expected:
            lost = [line for line in self.expected if outcome.count(line) < self.expected.count(line)]
            extra = [line for line in outcome if outcome.count(line) > self.expected.count(line)]
            raise Breach(f"seed {seed} ({self.name}): the outcome differs.\nMissing: {lost}\nExtra: {extra}")


@contextmanager
def seeds_checker(database=None, kind=Stage):
    """Gives a function that checks one seed, which also chooses the program."""
    stages = []

    @cache
    def stage_of(path):
        stages.append(kind(path, database))
        return stages[-1]

    try:
        yield lambda seed: stage_of(PROGRAMS[seed % len(PROGRAMS)]).check(seed)
    finally:
        for stage in stages:
            stage.close()
