"""A `Backend` on one PostgreSQL connection, made again whenever it is lost."""

import contextlib
import os
import time
from collections.abc import Mapping, Sequence
from typing import get_args

from psycopg.pq.abc import PGresult

from osyflow.store.backend import Busy, Lookup, Purpose, Refused
from osyflow.store.batches import Batch, Shape
from osyflow.store.ddl import OWN_WRITE, reference_name
from osyflow.store.dialects import POSTGRESQL
from osyflow.store.errors import ConnectionLost, StoreError, StoreUnavailable
from osyflow.store.postgresql.hints import Hints
from osyflow.store.postgresql.link import Address, Link
from osyflow.store.postgresql.statements import lookup_sql, write_sql
from osyflow.store.protocol import Routine, Row, Statement
from osyflow.store.tables import Table, fit
from osyflow.store.writes import Failure, Member, ReferenceViolation, UniqueViolation

_ROWS = 1000
"""The most writes in one statement, which bounds what a bad plan can cost."""

_PLAN_LIFETIME = 0.5
"""Seconds. A plan made while a table was small would otherwise go on scanning it, until the next ANALYZE."""

_BRIEF_WAIT = "50ms"
"""For a row's lock. The caller's other work waits meanwhile, and a hopeful commit locks rows in no set order."""

_DEFINITIONS_LOCK = int.from_bytes(b"osyflow")
_FORGET_PLANS = ("DISCARD PLANS", ())

# Each transaction numbers itself in a row of this connection's own. If the reply to COMMIT is lost, that row says
# whether it landed, and its lock makes the question wait for the answer. Transaction ids cannot serve: a crash can
# have one handed out again.
_RECEIPT = (
    "INSERT INTO osy_meta SELECT $1, $2 WHERE pg_current_xact_id_if_assigned() IS NOT NULL"
    " ON CONFLICT (key) DO UPDATE SET value = excluded.value"
)
_ASK = "INSERT INTO osy_meta VALUES ($1, '') ON CONFLICT (key) DO UPDATE SET value = osy_meta.value RETURNING value"

_FAILURES = (Busy, Refused, ConnectionLost, StoreError)


class PostgresqlBackend:
    def __init__(self, url: str, patience: float, stall: float, *, throwaway: bool) -> None:
        self.dialect = POSTGRESQL
        self._address = Address(url)
        self.location = self._address.location
        self._patience = patience
        token = os.urandom(8).hex()
        self._schema = f"osy_test_{token}" if throwaway else None
        self._hints = Hints(self._address, self._schema or "osy_work")
        self._receipt = f"receipt:{token}"
        self._transactions = 0
        self._has_receipt = False
        self._purpose: Purpose = "statements"
        self._has_savepoint = False
        self._queued: list[Statement] = []
        """Statements that go ahead of the next ones, in the same round trip."""
        self._plans_expire = 0.0
        self._open_link: Link | None = None

        self._session = {"jit": "'off'", "extra_float_digits": "'3'"}
        if self._schema:
            self._session["search_path"] = f"'{self._schema}'"
        self._settings = {purpose: self._settings_for(purpose, patience, stall) for purpose in get_args(Purpose)}
        try:
            self._send([(f"CREATE SCHEMA {self._schema}", ())] if self._schema else [("SELECT 1", ())], prepare=False)
        except (Busy, Refused, ConnectionLost, StoreUnavailable) as error:
            self.cut()
            if isinstance(error, StoreUnavailable):
                raise
            raise StoreUnavailable(f"{self.location} is unavailable: {error}") from None

    def _settings_for(self, purpose: Purpose, patience: float, stall: float) -> Statement:
        if purpose == "definitions":
            stall = max(stall, patience / 2)  # a deploy computes between its statements
        durable = "replace(current_setting('synchronous_commit'), 'off', 'on')"
        settings = self._session | {
            OWN_WRITE: "'on'",
            "synchronous_commit": "'off'" if self._schema else durable,
            "lock_timeout": f"'{_BRIEF_WAIT}'"
            if purpose in ("hopeful", "careful")
            else f"'{max(round(patience * 1000), 1)}ms'",
            "idle_in_transaction_session_timeout": f"'{round(stall * 1000)}ms'",
        }
        if purpose in ("hopeful", "careful"):
            # Every write is by key. Left to itself, a plan made while a table is small would scan it.
            settings["plan_cache_mode"] = "'force_generic_plan'"
            settings |= dict.fromkeys(("enable_seqscan", "enable_hashjoin", "enable_mergejoin"), "'off'")
        if purpose == "definitions" and not self._schema:
            # Triggers keep this path, so that it does not matter who fires them.
            settings["search_path"] = "quote_ident(current_schema()) || ', pg_temp'"
        return _set(settings, local=True)

    def _link(self) -> Link:
        if self._open_link is None:
            link = self._open_link = Link(self._address, self._patience)
            if not link.pooled:
                link.send([_set(self._session, local=False)], prepare=False)
        return self._open_link

    def _send(self, statements: Sequence[Statement], *, prepare: bool = True) -> list[PGresult]:
        queued, self._queued = self._queued, []
        link = self._link()
        if not link.in_transaction:
            if link.pooled and not queued:
                queued.append(_set(self._session, local=True))  # one round trip is one implicit transaction
            elif not link.pooled and (now := time.monotonic()) > self._plans_expire:
                self._plans_expire = now + _PLAN_LIFETIME
                link.send([_FORGET_PLANS])
        return link.send([*queued, *statements], prepare=prepare)[len(queued) :]

    def read(self, statements: Sequence[Statement], first: Sequence[Batch]) -> list[list[Row]] | None:
        if len(statements) == 1 and not first:
            return [self._link().rows(self._send(statements)[0])]
        writes, expectations = _write_statements(first)
        self._queued = [("BEGIN ISOLATION LEVEL REPEATABLE READ", ())]
        if self._link().pooled:
            self._queued.append(_set(self._session, local=True))
        try:
            results = self._send([*writes, *statements, ("COMMIT", ())])
        finally:
            self.rollback()
        if not _all_matched(expectations, results):
            return None
        return [self._link().rows(result) for result in results[len(writes) : -1]]

    def read_within(self, statements: Sequence[Statement], seconds: float) -> list[list[Row]]:
        limit = ("SELECT set_config('statement_timeout', $1, true)", (str(round(seconds * 1000)),))
        if len(statements) == 1:  # one round trip is one implicit transaction
            return [self._link().rows(self._send([limit, *statements])[1])]
        return (self.read([limit, *statements], ()) or [])[1:]

    def begin(self, purpose: Purpose, version: int | None = None) -> None:
        self._purpose = purpose
        self._has_savepoint = False
        self._transactions += 1
        self._queued = [("BEGIN ISOLATION LEVEL READ COMMITTED", ()), self._settings[purpose]]
        if purpose == "definitions":
            self._queued.append((f"SELECT pg_advisory_xact_lock({_DEFINITIONS_LOCK})", ()))
        if version is not None:
            self._queued.append((f"SELECT osy_fence({version})", ()))

    def forget_definitions(self) -> None:
        # A prepared statement fails for good once the type of one of its columns has changed.
        self.cut()

    def _write(self, statements: Sequence[Statement]) -> list[PGresult]:
        """Send statements that may write, and with them the receipt, which is left only if some did."""
        *results, receipt = self._send([*statements, (_RECEIPT, (self._receipt, str(self._transactions)))])
        if receipt.command_tuples:
            self._has_receipt = True
        return results

    def run(self, statements: Sequence[Statement]) -> list[list[Row]]:
        writing = self._purpose == "statements" and (self._queued or self._link().in_transaction)
        results = self._write(statements) if writing else self._send(statements, prepare=False)
        return [self._link().rows(result) for result in results]

    def apply(self, batches: Sequence[Batch]) -> bool:
        statements, expectations = _write_statements(batches)
        return _all_matched(expectations, self._write(statements + _replanning(expectations)))

    def lock(self, lookups: Sequence[Lookup]) -> list[list[Row]]:
        statements: list[Statement] = []
        owners = []
        for number, (table, names, keys) in enumerate(lookups):
            sql, kinds = lookup_sql(table, names), [table.column(name).kind for name in table.key]
            keys = sorted(keys)
            for start in range(0, len(keys), _ROWS):
                columns = zip(*keys[start : start + _ROWS], strict=True)
                statements.append((sql, list(map(POSTGRESQL.encode_list, kinds, columns, strict=True))))
                owners.append(number)
        found: list[list[Row]] = [[] for _ in lookups]
        for number, result in zip(owners, self._send(statements), strict=True):
            found[number] += self._link().rows(result)
        return found

    def apply_and_check(self, batches: Sequence[Batch]) -> None:
        statements, expectations = _write_statements(batches)
        statements += _replanning(expectations)
        self._write([*statements, ("SET CONSTRAINTS ALL IMMEDIATE", ()), ("SET CONSTRAINTS ALL DEFERRED", ())])

    def savepoint(self) -> None:
        if self._has_savepoint:
            self._queued.append(("RELEASE member", ()))
        self._queued.append(("SAVEPOINT member", ()))
        self._has_savepoint = True
        # Sent now, so that it exists even if what follows is refused before it leaves this process.
        self._send([])

    def undo(self) -> bool:
        self._send([("ROLLBACK TO member", ())], prepare=False)
        return True

    def explain(self, refused: Refused, member: Member, tables: Mapping[str, Table]) -> Failure | None:
        for table in tables.values():
            if fit(table.name) != refused.table:
                continue
            for index in table.indexes:
                if refused.cause == "unique" and fit(index.name) == refused.constraint:
                    return UniqueViolation(table.name, index.name, index.columns)
            for column in table.columns:
                if refused.cause == "reference" and fit(reference_name(column.name)) == refused.constraint:
                    return ReferenceViolation(table.name, column.name)
        return None

    def commit(self) -> None:
        self._send([("COMMIT", ())])

    def rollback(self) -> None:
        self._queued = []
        try:
            if self._open_link is not None and self._open_link.in_transaction:
                self._open_link.send([("ROLLBACK", ())], prepare=False)
        except _FAILURES:
            self.cut()

    def cut(self) -> None:
        self._queued = []
        if self._open_link is not None:
            self._open_link.close()
            self._open_link = None

    def landed(self) -> bool:
        self._queued = [("BEGIN ISOLATION LEVEL READ COMMITTED", ()), self._settings["statements"]]
        # Committed, not rolled back: its sync also makes sure of the transaction asked about.
        answer, _ = self._send([(_ASK, (self._receipt,)), ("COMMIT", ())])
        self._has_receipt = True
        return bool(self._link().rows(answer)[0][0] == str(self._transactions))

    def begin_snapshot(self) -> None:
        self._queued = [("BEGIN ISOLATION LEVEL REPEATABLE READ", ()), _set(self._session, local=True)]
        self._send([])

    def make_room(self) -> bool:
        return not self._link().pooled

    def has_table(self, name: str) -> bool:
        catalog = "SELECT 1 FROM pg_tables WHERE schemaname = current_schema() AND tablename = $1"
        return bool(self._send([(catalog, (name,))])[0].ntuples)

    def define(self, routine: Routine) -> None:
        """PostgreSQL's routines are SQL, which the catalog installs."""

    def announce(self) -> None:
        if self._can_hint():
            self._hints.announce()

    def changed(self) -> bool:
        return self._can_hint() and self._hints.changed()

    def _can_hint(self) -> bool:
        # A pooler delivers no notifications, and a LISTEN would stay behind in one of its sessions.
        return self._open_link is not None and not self._open_link.pooled

    def close(self) -> None:
        self._hints.close()
        self.rollback()
        with contextlib.suppress(*_FAILURES):
            if self._schema:
                self._send([(f"DROP SCHEMA {self._schema} CASCADE", ())], prepare=False)
            elif self._has_receipt and self._open_link is not None:
                self._send([("DELETE FROM osy_meta WHERE key = $1", (self._receipt,))], prepare=False)
        self.cut()


def _set(settings: Mapping[str, str], *, local: bool) -> Statement:
    return "SELECT " + ", ".join(f"set_config('{name}', {value}, {local})" for name, value in settings.items()), ()


def _write_statements(batches: Sequence[Batch]) -> tuple[list[Statement], list[tuple[Shape, int]]]:
    """The statements, and for each its shape and number of writes."""
    statements: list[Statement] = []
    expectations = []
    encode = POSTGRESQL.encode_list
    for shape, values in batches:
        sql = shape.statements.get(0) or shape.statements.setdefault(0, write_sql(shape))
        width = len(shape.kinds)
        for start in range(0, len(values), _ROWS * width):
            stop = min(start + _ROWS * width, len(values))
            arrays = [encode(kind, values[at:stop:width]) for at, kind in enumerate(shape.kinds, start)]
            statements.append((sql, arrays))
            expectations.append((shape, (stop - start) // width))
    return statements, expectations


def _replanning(expectations: Sequence[tuple[Shape, int]]) -> list[Statement]:
    """After many writes, the plans that check references must not be those made for the tables as they were."""
    return [_FORGET_PLANS] if any(writes == _ROWS for _, writes in expectations) else []


def _all_matched(expectations: Sequence[tuple[Shape, int]], results: Sequence[PGresult]) -> bool:
    return all(
        shape.matched(result.command_tuples or 0, writes)
        for (shape, writes), result in zip(expectations, results, strict=False)
    )
