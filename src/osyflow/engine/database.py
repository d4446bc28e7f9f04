"""The engine's way to the store: the reads and the commits of many fibers go in batches."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from msgspec import Struct

from osyflow.engine.hot_rows import HotRows
from osyflow.engine.scheduler import Latch, Scheduler
from osyflow.engine.signals import Outage
from osyflow.engine.slow_reads import BRIEF_SECONDS, SlowReads
from osyflow.library.context import current
from osyflow.library.errors import OsyException
from osyflow.store.errors import StoreError, StoreUnavailable, Superseded, TooSlow
from osyflow.store.protocol import Overlay, Routine, Row, Statement, Store
from osyflow.store.writes import Conflict, Locked, Member, Verdict

LOCK_PATIENCE_SECONDS = 30
MAX_READ_BATCHES = 8
"""In one round. Code that reads in a loop must not keep the round's commit waiting."""
STARVING_AFTER = 3
"""After this many lost races, code no longer gives way to other work, so that it can win."""

SUPERSEDED = Conflict("osy_version", ())
"""The verdict on writes that were made by a version which is no longer the current one."""


class _Batch(Latch, Struct):
    members: list[Member] = []
    urgent: list[Member] = []
    verdicts: list[Verdict] = []
    error: Exception | None = None
    noticed: bool = False


class _Reads(Latch, Struct):
    statements: list[Statement] = []
    results: list[list[Row]] | None = None


class Database:
    """A store whose failures arrive as `Outage`, which Osy# code cannot catch."""

    def __init__(self, store: Store, scheduler: Scheduler, connect: Callable[[], Store] | None) -> None:
        """`connect` gives a further connection, if the database allows any."""
        self.store = store
        self._slow = None if connect is None else SlowReads(scheduler, connect)
        self.dialect = store.dialect
        self.overlay = store.overlay
        self._scheduler = scheduler
        self._batch = _Batch()
        self._reads: _Reads | None = None
        self._read_batches = 0
        self._deploys = 0
        self.hot_rows = HotRows(scheduler.monotonic)
        self.on_superseded: Callable[[], None] = lambda: None

    def read(self, sql: str, parameters: Sequence[Any] = (), overlay: Overlay | None = None) -> list[Row]:
        try:
            return self.store.read(sql, parameters, overlay)
        except StoreError as error:
            raise Outage(error) from error

    def read_in_turn(self, sql: str, parameters: Sequence[Any] = ()) -> list[Row]:
        """As `read`, but the fibers that are ready go first, so that all their reads share one round trip."""
        rows = self._read_with_others(sql, parameters)
        return self.read(sql, parameters) if rows is None else rows

    def query(self, sql: str, parameters: Sequence[Any] = (), overlay: Overlay | None = None) -> list[Row]:
        """As `read_in_turn`, for a program's statement, which may take any time."""
        slow = self._slow
        if overlay is not None:  # it belongs to this connection
            return self.read(sql, parameters, overlay)
        if slow is None:
            return self.read_in_turn(sql, parameters)
        try:
            if sql not in slow.known:
                if (rows := self._read_with_others(sql, parameters)) is not None:
                    return rows
                if sql not in slow.known:  # another fiber may have just found out
                    with suppress(TooSlow):
                        return self.store.read_within(((sql, parameters),), BRIEF_SECONDS)[0]
            if getattr(current.get(None), "lost_races", 0) >= STARVING_AFTER:
                # Being first in line for a row is no use if others commit to it while the query runs.
                return self.store.read(sql, parameters)
            return slow.read(sql, parameters)
        except StoreError as error:
            raise Outage(error) from error

    def _read_with_others(self, sql: str, parameters: Sequence[Any]) -> list[Row] | None:
        """None if it has to be read alone."""
        scheduler, reads = self._scheduler, self._reads
        if reads is None:
            if self._read_batches >= MAX_READ_BATCHES or not scheduler.has_queue:
                return None
            reads = self._reads = _Reads()
            self._read_batches += 1
            scheduler.spawn(self._read_batch)
        place = len(reads.statements)
        reads.statements.append((sql, parameters))
        scheduler.wait(reads)
        return None if reads.results is None else reads.results[place]

    def _read_batch(self) -> None:
        reads, self._reads = self._reads, None
        assert reads is not None
        self._scheduler.open(reads)
        if len(reads.statements) > 1:
            with suppress(OsyException, StoreError):  # then each reads alone, and learns whether the error is its own
                if self._slow is None:
                    reads.results = self.store.read_many(reads.statements)
                else:
                    reads.results = self.store.read_within(reads.statements, BRIEF_SECONDS)

    def define(self, routines: Sequence[Routine]) -> None:
        try:
            self.store.define(routines)
        except StoreError as error:
            raise Outage(error) from error
        if self._slow is not None:
            self._slow.routines |= {routine.name: routine for routine in routines}

    def read_many(self, statements: Sequence[Statement]) -> list[list[Row]]:
        """From one snapshot."""
        try:
            return self.store.read_many(statements)
        except StoreError as error:
            raise Outage(error) from error

    def transact(self, statements: Sequence[Statement]) -> list[list[Row]]:
        try:
            try:
                return self.store.transact(statements)
            except Superseded:
                self.on_superseded()
                return self.store.transact(statements)
        except StoreError as error:
            raise Outage(error) from error

    def commit(self, member: Member, *, urgent: bool = False) -> Verdict:
        """Wait until the writes have landed or failed. An `urgent` member goes first, and so wins its races."""
        deploys, verdict, waited = self._deploys, self._commit_once(member, urgent), 0.0
        while isinstance(verdict, Locked):
            if waited > LOCK_PATIENCE_SECONDS:
                raise Outage(StoreUnavailable(f"a row stayed locked for {LOCK_PATIENCE_SECONDS} seconds"))
            pause = min(waited + 0.01, 1.0)
            self._scheduler.sleep(pause)
            waited += pause
            verdict = self._commit_once(member, urgent) if deploys == self._deploys else SUPERSEDED
        return verdict

    def _commit_once(self, member: Member, urgent: bool) -> Verdict:
        batch = self._batch
        # Urgent members are numbered from the end, since their count is not known yet.
        place = -len(batch.urgent) - 1 if urgent else len(batch.members)
        (batch.urgent if urgent else batch.members).append(member)
        self._scheduler.wait(batch)
        if batch.error is None:
            return batch.verdicts[place]
        if isinstance(batch.error, Superseded):
            if not batch.noticed:
                self.on_superseded()
                batch.noticed = True
            return SUPERSEDED
        if isinstance(batch.error, StoreError):
            raise Outage(batch.error)
        raise Outage(StoreError(f"the commit failed: {batch.error!r}")) from batch.error

    @property
    def has_batch(self) -> bool:
        return bool(self._batch.waiters)

    def refuse_batch(self) -> None:
        """What is waiting was made by the version before the one that has just been loaded."""
        batch, self._batch = self._batch, _Batch()
        self.hot_rows.end_batch()
        self._deploys += 1
        if self._slow is not None:
            self._slow.disconnect()
        batch.error, batch.noticed = Superseded("a newer version has been deployed"), True
        self._scheduler.open(batch)

    def commit_batch(self) -> None:
        """Commit all that is waiting in one transaction. It never waits for more."""
        batch, self._read_batches = self._batch, 0
        if not batch.waiters:
            return
        self._batch = _Batch()
        self.hot_rows.end_batch()
        try:
            verdicts = self.store.commit(batch.urgent + batch.members)
            urgent = len(batch.urgent)
            batch.verdicts = verdicts[urgent:] + verdicts[:urgent][::-1]
        except Exception as error:
            batch.error = error
        self._scheduler.open(batch)

    def close(self) -> None:
        """The store itself stays open, for its owner to close."""
        if self._slow is not None:
            self._slow.close()


class UnitStore:
    """What a unit of work sees of the database."""

    def __init__(self, database: Database) -> None:
        self.dialect = database.dialect
        self.overlay = database.overlay
        self.define = database.define
        self.read = database.query
        self.hot_rows = database.hot_rows
