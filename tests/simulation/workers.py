"""A logical worker, whose clock, randomness, outside calls and turns all come from the simulation."""

from random import Random

from greenlet import greenlet

from osyflow.engine.engine import Engine
from osyflow.engine.settings import Settings
from osyflow.engine.world import SECOND, World

SETTINGS = Settings()


class Crash(BaseException):
    """The worker's process dies here."""


class SimulatedWorld(World):
    def __init__(self, simulation):
        super().__init__()
        self.random = Random(simulation.random.getrandbits(64))
        self.simulation = simulation
        self.calls = []

    def now(self):
        return self.simulation.now

    wall = now

    def monotonic(self):
        return (self.simulation.now - self.simulation.began) / SECOND

    def lease_clock(self, database_clock):
        return self.simulation.now

    def start_call(self, call):
        self.calls.append(call)


class Worker:
    def __init__(self, simulation):
        self.world = SimulatedWorld(simulation)
        self.store, version = simulation.connect()
        self.engine = Engine(
            version,
            self.store,
            self.world,
            SETTINGS,
            link_secret="simulated",
            compiler=simulation.compiler,
            externs={"Call": simulation.outside.extern},
        )
        self.engine.unit_store.read = self._query
        self.engine.start_dispatcher()
        self.is_dead = False
        self.paused_until = 0
        # One worker's turn can come in the middle of another's, so each needs a stack of its own.
        self._hub = greenlet(self._serve)

    def _query(self, sql, parameters, overlay):
        """Some queries are slow, so this worker's other fibers go on and commit before the answer comes."""
        rows, simulation = self.engine.database.query(sql, parameters, overlay), self.world.simulation
        if overlay is None and simulation.is_observed and simulation.faults_left and simulation.random.random() < 0.05:
            self.engine.scheduler.sleep(simulation.random.choice((0.0002, 0.001, 0.2)))
        return rows

    def _serve(self, action):
        while True:
            try:
                action()
            except Crash:
                assert self.is_dead
            action = self._hub.parent.switch()

    def do(self, action):
        self._hub.parent = greenlet.getcurrent()
        self._hub.switch(action)

    def possible_actions(self, random):
        engine, calls = self.engine, self.world.calls
        deadline = engine.scheduler.next_deadline
        actions = []
        if engine.scheduler.has_ready or (deadline is not None and deadline <= self.world.monotonic()):
            actions.append(engine.scheduler.run_ready)
        if engine.database.has_batch:
            actions.append(engine.database.commit_batch)
        if calls:
            actions.append(lambda: calls.pop(random.randrange(len(calls)))())
        return actions

    def kill(self):
        self.is_dead = True
        self.do(self.engine.scheduler.kill)
        self._hub.parent = greenlet.getcurrent()
        self._hub.throw()
