"""Leases and claims. Each names a worker, and lasts as long as that worker's one heartbeat."""

import logging
from typing import TYPE_CHECKING

from osyflow.engine import inspection
from osyflow.engine.records import RunKey
from osyflow.engine.signals import Outage, Shutdown
from osyflow.engine.turns import Rider
from osyflow.engine.world import SECOND, to_microseconds
from osyflow.store import engine_tables as tables
from osyflow.store.errors import StoreError

if TYPE_CHECKING:
    from osyflow.engine.engine import Engine

logger = logging.getLogger("osyflow")

BEATS_A_LEASE = 4


class Leases:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self.worker = engine.world.new_id()
        self.period = engine.settings.lease_seconds / BEATS_A_LEASE
        self._renewed_at: float | None = None
        self._untidy = False

    def _now(self) -> int:
        """The database's clock, on which all workers agree."""
        try:
            return self._engine.world.lease_clock(lambda: to_microseconds(self._engine.database.store.now()))
        except StoreError as error:
            raise Outage(error) from error

    def renew_if_due(self) -> None:
        """Call this before taking a lease or a claim."""
        engine = self._engine
        moment = engine.scheduler.monotonic()
        if self._renewed_at is None or moment - self._renewed_at >= self.period:
            expires_at = self._now() + int(engine.settings.lease_seconds * SECOND)
            engine.database.transact([(tables.WORKER_RENEW, (self.worker, expires_at))])
            self._renewed_at = moment

    def run_once(self) -> float:
        """Keep what this worker holds, and free what dead ones held. Gives the seconds until it is due again."""
        engine = self._engine
        if self._untidy:
            self._tidy()
        if engine.errands or engine.dispatcher.claimed:
            self.renew_if_due()
        if engine.dispatching:
            self.release_unattended()
        return self.period / 2

    def release_unattended(self) -> None:
        engine, now = self._engine, self._now()
        if engine.database.read(tables.HOLD_EXISTS_UNATTENDED, (now,))[0][0]:
            logger.warning("taking over the work of a worker that has stopped answering")
            engine.database.transact([(statement, (now,)) for statement in tables.HOLD_RELEASE_UNATTENDED])
            engine.dispatcher.expect(0)

    def take_run(self, key: RunKey, deadline: float | None, rider: Rider | None) -> bool:
        """Wait until no other flight is on the run and no other worker has its lease, and take this process's turn."""
        engine, scheduler = self._engine, self._engine.scheduler
        pause = 0.005
        while engine.runs.take(key, deadline, rider):
            try:
                run = inspection.read_run(engine, key)
            except BaseException:
                engine.runs.give_back(key)
                raise
            if run is None or run.holder in (None, self.worker):
                return True
            engine.runs.give_back(key)
            if deadline is not None and scheduler.monotonic() >= deadline:
                break
            if engine.abandoning or (engine.closing and deadline is None):
                raise Shutdown
            scheduler.sleep(pause)
            pause = min(2 * pause, 0.2)
            self.release_unattended()
        return False

    def tidy_soon(self) -> None:
        """Some work was cut short, and may have left a lease or a claim in this worker's name."""
        self._untidy = True

    def _tidy(self) -> None:
        engine = self._engine
        held = engine.database.read(tables.HOLD_LIST_OF_WORKER, (self.worker,))
        idle = [key for key in held if key not in engine.runs and key not in engine.dispatcher.claimed]
        self._release(idle)
        self._untidy = len(idle) < len(held)

    def _release(self, keys: list[tuple[str, ...]]) -> None:
        if keys:
            statements = [(sql, (*key, self.worker)) for key in keys for sql in tables.HOLD_RELEASE_OF_RUN]
            self._engine.database.transact(statements)
            self._engine.dispatcher.expect(0)

    def resign(self) -> None:
        """Hand back all that this worker holds, so that others need not wait for its lease to run out."""
        if self._renewed_at is not None:
            self._release(self._engine.database.read(tables.HOLD_LIST_OF_WORKER, (self.worker,)))
            self._engine.database.transact([(tables.WORKER_REMOVE, (self.worker,))])
            self._engine.database.store.announce()
