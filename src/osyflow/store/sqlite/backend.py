"""A `Backend` on one SQLite connection."""

import contextlib
import time
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

import apsw

from osyflow.store.backend import Lookup, Purpose, Refused
from osyflow.store.batches import Batch, Shape
from osyflow.store.dialects import SQLITE
from osyflow.store.errors import Superseded
from osyflow.store.protocol import Routine, Row, Statement
from osyflow.store.sqlite.arming import Arming
from osyflow.store.sqlite.connection import connect, sort_error
from osyflow.store.sqlite.statements import lookup_sql, write_sql
from osyflow.store.sqlite.violations import find_reference, find_unique
from osyflow.store.tables import ID, Table, quote
from osyflow.store.writes import Delete, Failure, Guard, Insert, Member, Upsert

_ROWS = 32
"""The most rows in one statement. Each count is compiled and cached apart, and a row may have 1,000 parameters."""
_STEPS_BETWEEN_LOOKS = 10_000
"""Instructions of SQLite's virtual machine, of which it runs tens of millions a second."""


class SqliteBackend:
    def __init__(self, path: str, patience: float) -> None:
        self.dialect = SQLITE
        self.location = f"the SQLite database {path}"
        self._connection = connect(path, self.location, patience)
        self._arming = Arming(self._connection)
        self._cursor = self._connection.cursor()
        self._has_savepoint = False
        self._is_altering = False
        self._data_version = 0
        self.changed()

    def _execute(self, sql: str, parameters: Sequence[Any] = ()) -> list[Row]:
        try:
            try:
                return self._cursor.execute(sql, parameters).fetchall()
            except apsw.AuthError:
                return self._arming.retry(sql, parameters)
        except apsw.Error as error:
            raise sort_error(error, self.location) from None
        except UnicodeEncodeError:
            raise Refused("Text with a lone surrogate cannot go to the database.", "ArgumentException") from None
        except OverflowError:
            raise Refused("", "OverflowException") from None
        except ZeroDivisionError:
            raise Refused("", "DivideByZeroException") from None

    def read(self, statements: Sequence[Statement], first: Sequence[Batch]) -> list[list[Row]] | None:
        if self._connection.in_transaction and not first:
            return self.run(statements)
        # Even one statement needs a transaction: if a function of ours throws, its locks must outlast the exception.
        # The overlays' tables are temporary, so writing to them leaves the file unlocked.
        self._execute("BEGIN")
        try:
            if first and not self.apply(first):
                return None
            results = self.run(statements)
            self._execute("COMMIT")
            return results
        finally:
            self.rollback()

    def read_within(self, statements: Sequence[Statement], seconds: float) -> list[list[Row]]:
        deadline = time.monotonic() + seconds
        self._connection.set_progress_handler(lambda: time.monotonic() > deadline, _STEPS_BETWEEN_LOOKS)
        try:
            return self.read(statements, ()) or []
        finally:
            self._connection.set_progress_handler(None)
            self.rollback()  # the handler may have cut that short too

    def begin(self, purpose: Purpose, version: int | None = None) -> None:
        self._has_savepoint = False
        if purpose == "definitions":
            # Dropping a table in order to rebuild it would otherwise clear the references to its rows.
            self._is_altering = True
            self._execute("PRAGMA foreign_keys = OFF")
        if version is None:
            self._execute("BEGIN IMMEDIATE")
        elif self._execute("BEGIN IMMEDIATE; SELECT 1 FROM osy_version WHERE number > ?", (version,)):
            raise Superseded

    def forget_definitions(self) -> None:
        """SQLite compiles its statements again by itself."""

    def run(self, statements: Sequence[Statement]) -> list[list[Row]]:
        return [self._execute(sql, parameters) for sql, parameters in statements]

    def apply(self, batches: Sequence[Batch]) -> bool:
        for shape, values in batches:
            values = _encode(shape, values)
            width = len(shape.names)
            step = _ROWS * width
            for start in range(0, len(values), step):
                chunk = values[start : start + step]
                rows = len(chunk) // width
                sql = shape.statements.get(rows) or shape.statements.setdefault(rows, write_sql(shape, rows))
                result = self._execute(sql, chunk)
                if not shape.matched(result[0][0] if shape.action is Guard else self._connection.changes(), rows):
                    return False
        return True

    def lock(self, lookups: Sequence[Lookup]) -> list[list[Row]]:
        results = []
        for table, names, keys in lookups:
            rows: list[Row] = []
            for start in range(0, len(keys), _ROWS):
                chunk = keys[start : start + _ROWS]
                rows += self._execute(lookup_sql(table, names, len(chunk)), list(chain.from_iterable(chunk)))
            results.append(rows)
        return results

    def apply_and_check(self, batches: Sequence[Batch]) -> None:
        try:
            self.apply(batches)
        except Refused as refused:
            if refused.cause != "unique" or not self.undo():
                raise
            self._vacate(batches)
            self.apply(batches)
        if self._connection.status(apsw.SQLITE_DBSTATUS_DEFERRED_FKS)[0]:
            raise Refused("a reference points at no row", "reference")

    def _vacate(self, batches: Sequence[Batch]) -> None:
        """Free the unique values that the batches, which are unguarded, give up.

        SQLite judges uniqueness row by row. After this, only what collides in the final state collides at all.
        """
        inserted: set[str] = set()
        for shape, values in batches:
            table = shape.table
            unique = {name for index in table.indexes if index.unique and table.entity for name in index.columns}
            row_ids = values[shape.names.index(ID) :: len(shape.names)] if unique else []
            if shape.action is Insert or shape.action is Upsert:
                inserted.update(row_ids)
            elif shape.action is Delete and unique:
                # A row that is inserted and then deleted has to keep its turn.
                self.apply([(shape, [row_id for row_id in row_ids if row_id not in inserted])])
            elif given_up := unique.intersection(shape.assigned):
                sets = ", ".join(f"{quote(name)} = 'osy-' || hex(randomblob(16))" for name in given_up)
                self.run([(f"UPDATE {quote(table.name)} SET {sets} WHERE {ID} = ?", (each,)) for each in row_ids])

    def savepoint(self) -> None:
        self._execute("RELEASE member; " * self._has_savepoint + "SAVEPOINT member")
        self._has_savepoint = True

    def undo(self) -> bool:
        if not self._connection.in_transaction:
            return False
        self._execute("ROLLBACK TO member")
        return True

    def explain(self, refused: Refused, member: Member, tables: Mapping[str, Table]) -> Failure | None:
        if refused.cause == "unique":
            return find_unique(refused.constraint, member)
        return find_reference(member, tables, self.run) if refused.cause == "reference" else None

    def commit(self) -> None:
        self._execute("COMMIT")
        if self._is_altering:
            self._stop_altering()

    def _stop_altering(self) -> None:
        self._execute("PRAGMA foreign_keys = ON; PRAGMA legacy_alter_table = OFF")
        self._is_altering = False

    def rollback(self) -> None:
        if self._connection.in_transaction:
            with contextlib.suppress(apsw.Error):
                self._cursor.execute("ROLLBACK")
        if self._is_altering:
            self._stop_altering()

    def cut(self) -> None:
        self.rollback()

    def landed(self) -> bool:
        """No reply is lost within one process: only a hook can say so, and it is called once COMMIT has succeeded."""
        return True

    def begin_snapshot(self) -> None:
        self._execute("BEGIN")

    def make_room(self) -> bool:
        self._execute("PRAGMA temp_store = FILE; PRAGMA cache_size = -65536")
        return True

    def has_table(self, name: str) -> bool:
        return bool(self._execute("SELECT 1 FROM sqlite_schema WHERE name = ?", (name,)))

    def define(self, routine: Routine) -> None:
        if routine.scalar is not None:
            self._connection.create_scalar_function(routine.name, routine.scalar, deterministic=True)
        if routine.aggregate is not None:
            self._connection.create_aggregate_function(routine.name, routine.aggregate)

    def announce(self) -> None:
        """Other processes see each commit in `data_version` by themselves."""

    def changed(self) -> bool:
        before = self._data_version
        with contextlib.suppress(apsw.Error):
            self._data_version = self._cursor.execute("PRAGMA data_version").get
        return self._data_version != before

    def close(self) -> None:
        self._connection.close()


def _encode(shape: Shape, values: list[Any]) -> list[Any]:
    encoded, width = values, len(shape.kinds)
    for position, kind in enumerate(shape.kinds):
        encoder = SQLITE.encoders.get(kind)
        if encoder is not None:
            if encoded is values:
                encoded = values.copy()  # the batch may be applied again
            encoded[position::width] = [None if value is None else encoder(value) for value in values[position::width]]
    return encoded
