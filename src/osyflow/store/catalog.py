"""The `osy_meta` table, where a database records its format, its layout and its routines."""

import time
from collections.abc import Callable, Mapping, Sequence

import msgspec

from osyflow.store import ddl, migration
from osyflow.store.backend import Backend, Refused
from osyflow.store.carrying import Carry
from osyflow.store.dialects import pending_name
from osyflow.store.errors import SchemaMismatch, StoreError
from osyflow.store.layouts import Layout, describe
from osyflow.store.overlays import MARKERS, UNIT, side_table
from osyflow.store.protocol import Routine, Row, Statement
from osyflow.store.tables import Column, Kind, Table, Trigger, quote

FORMAT = 1
"""The version of the encodings and of the engine's tables."""

META = Table("osy_meta", [Column("key", Kind.TEXT), Column("value", Kind.TEXT)], key=("key",))
"""Once a store is prepared, others may keep keys of their own here."""

_ABANDONED_AFTER = 3600


class Catalog:
    """Reads and changes definitions. Those methods that change them run in a "definitions" transaction."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._dialect = backend.dialect

    def layout(self) -> Layout | None:
        """What the database has, or None if it has never been prepared."""
        if not self._backend.has_table(META.name):
            return None
        [rows] = self._backend.run([("SELECT key, value FROM osy_meta WHERE key IN ('format', 'layout')", ())])
        values: dict[str, str] = dict(rows)
        if len(values) != 2:
            raise StoreError(f"{self._backend.location} has an osy_meta table without its format and layout")
        if int(values["format"]) > FORMAT:
            raise StoreError(
                f"{self._backend.location} has format {values['format']}, and this version of Osyflow reads up to"
                f" {FORMAT}: upgrade Osyflow"
            )
        return msgspec.json.decode(values["layout"], type=Layout)

    def extend(self, tables: Sequence[Table], triggers: Sequence[Trigger]) -> None:
        """Migrate, if that takes only adding."""
        old = self.layout() or Layout()
        reasons = [
            *migration.obstacles(self._dialect, old, tables),
            *migration.foreign_tables(self._dialect, old, tables, self._read),
        ]
        if reasons:
            raise SchemaMismatch(reasons)
        self.migrate(tables, triggers, migration.carry_by_name(old, tables), lambda: None)

    def migrate(
        self,
        tables: Sequence[Table],
        triggers: Sequence[Trigger],
        carries: Mapping[str, Carry],
        fill: Callable[[], None],
    ) -> None:
        dialect = self._dialect
        old, new = self.layout(), describe(dialect, tables, triggers)
        steps = migration.Migration(dialect, old or Layout(), tables, triggers, carries)
        try:
            if old is None:
                self._run(ddl.create_table(dialect, META) + [ddl.FENCE] * (dialect.name == "postgresql"))
            if dialect.name == "postgresql" and (old is None or old.tables != new.tables):
                # First, because a query locks these before the tables that they stand beside.
                gone = old.tables.keys() - new.tables.keys() if old else ()
                self._run(self.scratch([side_table(table) for table in tables if table.entity]))
                self._run([f"DROP TABLE IF EXISTS {quote(pending_name(name))}" for name in gone])
            for statements in steps.stages(self._read):
                self._run(statements)
            fill()
            self._run(steps.constraints())
        except Refused as refused:
            reason = "rows that exist break a new unique index: " * (refused.cause == "unique") + str(refused)
            raise SchemaMismatch([reason]) from None
        self._backend.run([self._set("format", str(FORMAT)), self._set("layout", msgspec.json.encode(new).decode())])

    def _run(self, statements: Sequence[str]) -> list[list[Row]]:
        return self._backend.run([(sql, ()) for sql in statements]) if statements else []

    def _read(self, sql: str) -> list[Row]:
        return self._run([sql])[0]

    def scratch(self, sides: Sequence[Table]) -> list[str]:
        """Statements that make the overlays' tables afresh: PostgreSQL's are shared, SQLite's are per connection."""
        return [sql for table in (MARKERS, *sides) for sql in ddl.recreate_scratch_table(self._dialect, table)]

    def has_abandoned_overlays(self) -> bool:
        """Whether there are overlays so old that their process has probably died. If not, it will send them again."""
        [rows] = self._backend.run([(f"SELECT 1 FROM {MARKERS.name} WHERE {self._abandoned()} LIMIT 1", ())])
        return bool(rows)

    def sweep_overlays(self, sides: Sequence[Table]) -> None:
        statements = [f"DELETE FROM {MARKERS.name} WHERE {self._abandoned()}"]
        marked = f"SELECT {UNIT} FROM {MARKERS.name}"
        statements += [f"DELETE FROM {quote(side.name)} WHERE {UNIT} NOT IN ({marked})" for side in sides]
        self._backend.run([(sql, ()) for sql in statements])

    def lacks(self, routines: Sequence[Routine]) -> list[Routine]:
        """Those routines that the database does not have as they are defined."""
        [rows] = self._backend.run([("SELECT key, value FROM osy_meta WHERE key LIKE 'routine:%'", ())])
        stored: dict[str, str] = dict(rows)
        return [routine for routine in routines if stored.get(f"routine:{routine.name}") != routine.definition]

    def install(self, routines: Sequence[Routine]) -> None:
        for routine in self.lacks(routines):
            self._backend.run([(routine.definition, ()), self._set(f"routine:{routine.name}", routine.definition)])

    def _abandoned(self) -> str:
        return f"opened_at < {int(time.time()) - _ABANDONED_AFTER}"

    def _set(self, key: str, value: str) -> Statement:
        values = f"{self._dialect.sigil}1, {self._dialect.sigil}2"
        return f"INSERT INTO osy_meta VALUES ({values}) ON CONFLICT (key) DO UPDATE SET value = excluded.value", (
            key,
            value,
        )
