"""The store itself: transactions, retries and the fault hook, over either backend."""

import contextlib
import functools
import time
from collections.abc import Callable, Generator, Sequence
from datetime import datetime
from typing import Any

from osyflow.library import errors as osy
from osyflow.store.altering import Alteration
from osyflow.store.backend import Backend, Busy, Purpose, Refused, number_placeholders
from osyflow.store.batches import Batcher
from osyflow.store.catalog import Catalog
from osyflow.store.errors import ConnectionLost, OutcomeUnknown, StoreError, StoreUnavailable, Superseded
from osyflow.store.layouts import Layout, describe
from osyflow.store.merging import merge_members
from osyflow.store.overlays import Overlays, PendingRows
from osyflow.store.protocol import Hook, Overlay, Point, Routine, Row, Statement
from osyflow.store.settling import Settlement
from osyflow.store.staging import Staging
from osyflow.store.tables import Kind, Table, Trigger, quote
from osyflow.store.writes import Member, Verdict

_MOST_LOSSES = 5
_BETWEEN_ALTERATIONS = 0.5
"""Seconds in which the commits that a failed attempt held back catch up."""
_WARY_COMMITS = 4
"""Trouble comes in runs, on a hot row for one. After some, this many commits go straight to the careful way."""


class Database:
    """A `Store`."""

    def __init__(self, backend: Backend, patience: float, *, throwaway: bool) -> None:
        self.dialect = backend.dialect
        self.hook: Hook | None = None
        self._backend = backend
        self._patience = patience
        self._throwaway = throwaway
        self._closed = False
        self._catalog = Catalog(backend)
        self._batcher = Batcher()
        self._overlays = Overlays()
        self._needs_scratch = False
        self._tables: dict[str, Table] = {}
        self._routines: set[str] = set()
        self._wary = 0
        self._version: int | None = None
        self._numbered = functools.lru_cache(4096)(number_placeholders)

    def prepare(self, tables: Sequence[Table], triggers: Sequence[Trigger] = ()) -> None:
        if self.layout() != describe(self.dialect, tables, triggers):
            self.alter(lambda alteration: alteration.extend(tables, triggers))
        self.adopt(tables)

    def alter[T](self, work: Callable[[Alteration], T]) -> T:
        alteration = Alteration(self._backend, self._catalog, self._bind)

        def attempt() -> T:
            try:
                return self._transaction("definitions", lambda: work(alteration))
            except Busy:
                if self.dialect.name == "postgresql":
                    time.sleep(_BETWEEN_ALTERATIONS)
                raise

        return self._persist(attempt)

    def layout(self) -> Layout | None:
        return self._persist(self._catalog.layout)

    def is_prepared(self) -> bool:
        return self.layout() is not None

    def fence(self, number: int) -> None:
        self._version = number

    def adopt(self, tables: Sequence[Table], triggers: Sequence[Trigger] = ()) -> None:
        catalog, overlays = self._catalog, self._overlays
        if self._tables:
            self._backend.forget_definitions()
        self._tables = {table.name: table for table in tables}
        overlays.cover(tables)
        if self.dialect.name == "sqlite":
            self._needs_scratch = True
        elif self._persist(catalog.has_abandoned_overlays):
            sweep = functools.partial(catalog.sweep_overlays, list(overlays.sides.values()))
            with contextlib.suppress(StoreUnavailable):  # a read-only database can still be read
                self._persist(self._transaction, "definitions", sweep)

    def define(self, routines: Sequence[Routine]) -> None:
        new = [routine for routine in routines if routine.name not in self._routines]
        for routine in new:
            self._backend.define(routine)
        stored = [routine for routine in new if routine.definition and self.dialect.name == "postgresql"]
        if stored and self._persist(self._catalog.lacks, stored):
            self._persist(self._transaction, "definitions", lambda: self._catalog.install(stored))
        self._routines.update(routine.name for routine in new)

    def overlay(self) -> Overlay:
        return PendingRows(self._overlays)

    def read(self, sql: str, parameters: Sequence[Any] = (), overlay: Overlay | None = None) -> list[Row]:
        return self.read_many(((sql, parameters),), overlay)[0]

    def read_many(self, statements: Sequence[Statement], overlay: Overlay | None = None) -> list[list[Row]]:
        return self._persist_in_reading(self._read, statements, overlay)

    def read_within(self, statements: Sequence[Statement], seconds: float) -> list[list[Row]]:
        return self._persist_in_reading(self._read_within, statements, seconds)

    def _read_within(self, statements: Sequence[Statement], seconds: float) -> list[list[Row]]:
        self._pass("read")
        return self._backend.read_within(self._bind(statements), seconds)

    def _persist_in_reading[T](self, attempt: Callable[..., T], *arguments: Any) -> T:
        try:
            return self._persist(attempt, *arguments)
        except StoreError as error:
            if type(error) is StoreError and self._is_superseded():
                raise Superseded from None
            raise

    def _is_superseded(self) -> bool:
        later = (("SELECT 1 FROM osy_version WHERE number > ?1", (self._version,)),)
        return self._version is not None and bool(self._persist(self._read, later, None)[0])

    def _read(self, statements: Sequence[Statement], overlay: PendingRows | None) -> list[list[Row]]:
        self._pass("read")
        if overlay is None:
            return self._backend.read(self._bind(statements), ()) or []
        if self._needs_scratch:
            self._backend.run([(sql, ()) for sql in self._catalog.scratch(list(self._overlays.sides.values()))])
            self._needs_scratch = False
        litter = self._overlays.litter
        swept = len(litter)  # the garbage collector may add more meanwhile
        batches = self._batcher.batches((litter[:swept], overlay.writes()))
        results = self._backend.read(self._bind(statements, overlay.unit), batches)
        if results is None:
            overlay.resend()
            return self._read(statements, overlay)
        del litter[:swept]
        overlay.sent()
        return results

    def _bind(self, statements: Sequence[Statement], unit: int = 0) -> list[Statement]:
        bound: list[Statement] = []
        for sql, parameters in statements:
            numbered, overlaid = self._numbered(sql, self.dialect.sigil, len(parameters))
            bound.append((numbered, (*parameters, unit) if overlaid else parameters))
        return bound

    def commit(self, members: Sequence[Member]) -> list[Verdict]:
        if not any(members):
            return [None] * len(members)
        if self._wary:
            self._wary -= 1
        elif self._persist(self._commit_hopefully, members):
            return [None] * len(members)
        else:
            self._wary = _WARY_COMMITS
        settlement = Settlement(members, self._backend, self._batcher, self._tables, lambda: self._pass("write"))
        verdicts: list[Verdict] = self._persist(self._transaction, "careful", settlement.run)
        if any(verdicts):
            self._wary = _WARY_COMMITS
        return verdicts

    def _commit_hopefully(self, members: Sequence[Member]) -> bool:
        """Write everything at once. False, with nothing written, unless every member succeeds."""
        batches = self._batcher.batches(members)
        if len(batches) >= len(members) > 1:
            batches = self._batcher.batches((merge_members(members),))

        def write() -> None:
            self._pass("write")
            if not self._backend.apply(batches):
                raise Refused("a row was not as expected")

        try:
            self._transaction("hopeful", write)
        except Refused, Busy:
            return False
        return True

    def transact(self, statements: Sequence[Statement]) -> list[list[Row]]:
        def write() -> list[list[Row]]:
            self._pass("write")
            return self._backend.run(self._bind(statements))

        return self._persist(self._transaction, "statements", write)

    def stage(self, table: Table) -> Staging:
        temporary = self._persist(self._backend.make_room)
        return Staging(self, table, lambda batch: self._persist(self._backend.read, (), (batch,)), temporary=temporary)

    def scan(self, sql: str) -> Generator[list[Row]]:
        self._persist(self._backend.begin_snapshot)
        after = -(2**63)
        try:
            # Not persisted: a new connection would go on from another snapshot.
            while page := self._read(((sql, (after,)),), None)[0]:
                after = page[-1][-1]
                yield page
        except Refused as refused:
            raise _public(refused) from None
        except (Busy, ConnectionLost) as error:
            raise StoreUnavailable(f"{self._backend.location} broke off a long read: {error}") from None
        finally:
            self._backend.rollback()

    def now(self) -> datetime:
        instant: datetime = self.dialect.decode(Kind.INSTANT, self.read(f"SELECT {self.dialect.now}")[0][0])
        return instant

    def announce(self) -> None:
        if not self._closed:
            self._backend.announce()

    def changed(self) -> bool:
        return not self._closed and self._backend.changed()

    def reset(self) -> None:
        if not self._throwaway:
            raise StoreError("only a throwaway store can be reset")
        self.transact([(f"DELETE FROM {quote(name)}", ()) for name in self._tables])
        self._wary = 0

    def close(self) -> None:
        if self._closed:
            return
        self._closed = True
        if self._overlays.litter and self.dialect.name == "postgresql" and not self._throwaway:
            with contextlib.suppress(StoreError, Busy, Refused, ConnectionLost):
                self._backend.read((), self._batcher.batches((self._overlays.litter,)))
        self._backend.close()

    def _pass(self, point: Point) -> None:
        if self.hook is not None:
            self.hook(point)

    def _transaction[T](self, purpose: Purpose, work: Callable[[], T]) -> T:
        """One attempt. If it raises anything but `OutcomeUnknown` or a hook's own error, nothing was written."""
        backend = self._backend
        self._pass("begin")
        try:
            backend.begin(purpose, None if purpose == "definitions" else self._version)
            result = work()
            self._pass("before-commit")
            try:
                backend.commit()
                self._pass("after-commit")
            except ConnectionLost:
                backend.cut()
                # Definitions leave no receipt, but are safe to make again.
                if purpose == "definitions" or not self._landed():
                    raise
        except BaseException:
            backend.rollback()
            raise
        return result

    def _landed(self) -> bool:
        deadline = time.monotonic() + self._patience
        while True:
            try:
                self._pass("read")
                return self._backend.landed()
            except (ConnectionLost, Busy, Refused, StoreUnavailable) as error:
                self._backend.cut()
                if time.monotonic() > deadline:
                    raise OutcomeUnknown(
                        f"{self._backend.location} went away during a commit, which may or may not have landed: {error}"
                    ) from None
                time.sleep(0.02)

    def _persist[T](self, attempt: Callable[..., T], *arguments: Any) -> T:
        """Call `attempt` until it gets an answer from the database, and word what it cannot get past."""
        if self._closed:
            raise StoreError("the store is closed")
        started = time.monotonic()
        losses = waits = 0
        while True:
            try:
                return attempt(*arguments)
            except Refused as refused:
                raise _public(refused) from None
            except ConnectionLost as lost:
                self._backend.cut()
                losses += 1
                if losses > _MOST_LOSSES:
                    raise StoreUnavailable(f"{self._backend.location} keeps dropping the connection: {lost}") from None
            except Busy as busy:
                if time.monotonic() - started > self._patience:
                    raise StoreUnavailable(
                        f"{self._backend.location} stayed locked for {self._patience:g} seconds: {busy}"
                    ) from None
                time.sleep(min(waits, 20) * 0.001)
                waits += 1


def _public(refused: Refused) -> Exception:
    thrown = getattr(osy, refused.cause, None)
    if isinstance(thrown, type) and issubclass(thrown, osy.OsyException):
        return thrown(str(refused) or None)
    return StoreError(f"the database refused a statement: {refused}")
