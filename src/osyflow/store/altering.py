"""The transaction of a deploy."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from osyflow.store.backend import Backend
from osyflow.store.batches import Batcher
from osyflow.store.carrying import Carry
from osyflow.store.catalog import Catalog
from osyflow.store.layouts import Layout
from osyflow.store.protocol import Routine, Row, Statement
from osyflow.store.tables import Table, Trigger, quote
from osyflow.store.writes import Member

_LONGEST_WAIT = "250ms"
"""Others queue behind a lock that is waited for, so the deploy soon gives way and tries again later."""


class Alteration:
    """A `Viewer` that can also write. No other deploy runs meanwhile."""

    def __init__(
        self, backend: Backend, catalog: Catalog, bind: Callable[[Sequence[Statement]], list[Statement]]
    ) -> None:
        self.dialect = backend.dialect
        self._backend = backend
        self._catalog = catalog
        self._bind = bind
        self._batcher = Batcher()

    def layout(self) -> Layout | None:
        return self._catalog.layout()

    def read(self, sql: str, parameters: Sequence[Any] = (), overlay: object = None) -> list[Row]:
        """The statement may also be one that writes."""
        return self._backend.run(self._bind([(sql, parameters)]))[0]

    def define(self, routines: Sequence[Routine]) -> None:
        for routine in routines:
            self._backend.define(routine)
        if self.dialect.name == "postgresql":
            self._catalog.install([routine for routine in routines if routine.definition])

    def stop_writes(self, tables: Iterable[str]) -> None:
        """Hold back every fenced commit until the end, and all other writers of these tables too."""
        if self.dialect.name == "sqlite":
            return
        names = ", ".join(map(quote, ("osy_version", *tables)))
        statements = [
            # This one holds up no reader or writer, so it may wait for as long as it takes to stop a vacuum.
            f"LOCK TABLE {names} IN SHARE UPDATE EXCLUSIVE MODE",
            f"SET LOCAL lock_timeout = '{_LONGEST_WAIT}'",
            f"LOCK TABLE {names} IN EXCLUSIVE MODE",
        ]
        self._backend.run([(sql, ()) for sql in statements])

    def write(self, member: Member) -> None:
        """Make writes that expect nothing."""
        self._backend.apply(self._batcher.batches((member,), guarded=False))

    def extend(self, tables: Sequence[Table], triggers: Sequence[Trigger]) -> None:
        """As `Store.prepare`."""
        self._catalog.extend(tables, triggers)

    def migrate(
        self,
        tables: Sequence[Table],
        triggers: Sequence[Trigger],
        carries: Mapping[str, Carry],
        fill: Callable[[], None],
    ) -> None:
        """As `migration.Migration` says. `fill` may write the new columns, before they are indexed."""
        self._catalog.migrate(tables, triggers, carries, fill)
