"""The unit of work: one caller's rows, and the changes to them that are not yet committed."""

from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from osyflow import query
from osyflow.data import loading, preparing
from osyflow.data.changes import Changes
from osyflow.data.constraints import is_storable
from osyflow.data.layout import default_of
from osyflow.data.loading import ANY_TABLE, FILTERED, STALE, Batch, View
from osyflow.data.rows import CONVERTED, Row, to_held
from osyflow.data.source import ANONYMOUS, SYSTEM, RowKey, Source
from osyflow.model.schema import Entity, Field, Schema

if TYPE_CHECKING:
    from osyflow.store.protocol import Overlay, Routine

_NO_TABLES: frozenset[str] = frozenset()


class UnitOfWork:
    """It never writes: `prepare` gives the changes, and `accept` is told that they were taken. It is a `query.Reader`.

    `caller` is `SYSTEM`, `ANONYMOUS` or the id of a principal row. Change it with `switch` or `acting_as`.
    """

    __slots__ = (
        "_overlaid",
        "_overlay",
        "_unsynced",
        "_views",
        "answers",
        "arrays",
        "arriving",
        "caller",
        "epoch",
        "is_system",
        "pending",
        "reads_only_stored",
        "regroups",
        "rows",
        "schema",
        "source",
        "view",
    )

    def __init__(self, schema: Schema, source: Source, caller: str = SYSTEM) -> None:
        self.schema = schema
        self.source = source
        self.caller = caller
        self.is_system = caller == SYSTEM
        self.rows: dict[RowKey, Row] = {}
        self.pending: dict[Row, None] = {}
        """The rows that were created, assigned or deleted, in the order first touched."""
        self.arrays: dict[tuple[Row, str], tuple[bytearray, bytes]] = {}
        """Each `byte[]` that code shares with a row's field until the next commit, and what the field then held."""
        self.epoch = 0
        self.view = View()
        self._views: dict[str, View] = {}
        self.answers: dict[str, dict[object, tuple[dict[str, Any], dict[Any, int]]]] = {}
        """Child collections and totals over them, filed under the table whose changes spoil them."""
        self.arriving: list[Row] | None = None
        """The cohort of the rows that the last statement found."""
        self.regroups = True
        self.reads_only_stored = False
        """The next statement asks by id for rows that the source has nothing queued for."""
        self._unsynced: dict[Row, None] = {}
        self._overlay: Overlay | None = None
        self._overlaid = _NO_TABLES

    # The caller.

    def switch(self, caller: str) -> None:
        """Go on as another caller, with the same pending changes and the same record of what was read."""
        self._views[self.caller] = self.view
        self.caller = caller
        self.is_system = caller == SYSTEM
        self.view = self._views.get(caller) or View()

    @contextmanager
    def acting_as(self, caller: str) -> Iterator[None]:
        previous = self.caller
        self.switch(caller)
        try:
            yield
        finally:
            self.switch(previous)

    @property
    def user_id(self) -> str | None:
        return None if self.is_system or self.caller == ANONYMOUS else self.caller

    def current_user(self) -> Any:
        """`Session.CurrentUser`: the caller's own row, which it may hold whatever the read rules say."""
        principal, id = self.schema.principal, self.user_id
        if principal is None or id is None:
            return None
        if (row := self.find(principal, id)) is None:
            with self.acting_as(SYSTEM):
                row = self.find(principal, id)
        return row

    # Finding rows.

    def reference(self, entity: Entity, id: str) -> Any:
        """The row's object, loaded on first use, which throws `NotFoundException` if there is no such row.

        Only where `entity` has subtypes is the row loaded at once, to learn its class.
        """
        key = (entity.table, id)
        row = self.rows.get(key)
        if row is None and entity.subtypes:
            with self.acting_as(SYSTEM):
                row = self.find(entity.root, id)
            if row is not None:
                row.seen_by = self.caller
        if row is None:
            unloaded: list[Any] = []
            row = self.rows[key] = entity.row_class(self, key, unloaded, unloaded)
            row.epoch = STALE
            row.view = None
        return row

    find = loading.find

    def may_read(self, row: Row) -> bool:
        return self.find(row.entity, row.id) is not None

    def may_update(self, row: Row) -> bool:
        """Whether the caller's rules let it update the row as that is stored."""
        return self.is_system or row.id in query.judge_writes(self, row.entity, "update", [row.id], stored=True)

    def refresh(self, row: Row) -> None:
        loading.refresh(self, row)

    def follow(self, row: Row, field: Field, target: Entity, id: str) -> Row | None:
        return loading.follow(self, row, field, target, id)

    def children(self, parent: Row, entity: Entity, reference: str) -> list[Any]:
        """A whole child collection, loaded together with those of the parent's neighbours."""
        return loading.children(self, self.reference(parent.entity, parent.id), entity, reference)

    def for_neighbours(self, row: Row, purpose: Hashable, compute: Batch) -> Any:
        """The row's answer, computed together with those of its neighbours and kept until anything changes."""
        row = self.reference(row.entity, row.id)
        if len(row.cohort) < 2:
            return compute([row.id])[row.id]
        return loading.for_neighbours(self, row, purpose, compute)

    # Changing rows.

    def create(self, entity: Entity, given: dict[str, Any]) -> Any:
        """A new row. `given` holds values by field name, and the other fields get their defaults."""
        layout = entity.row_class.layout
        values = layout.template.copy()
        for field in layout.computed:
            if field.name not in given:
                values[field.position] = default_of(field)
        written = 0
        fields = entity.fields
        for name, value in given.items():
            field = fields[name]
            values[field.position] = to_held(field, value) if field.kind in CONVERTED else value
            written |= 1 << field.position
        for field in layout.stamps:
            values[field.position] = self.source.now()
        id = values[0] = values[0] or self.source.new_id()
        key = (entity.table, id)
        row = self.rows[key] = entity.row_class(self, key, values, None)
        row.written = written
        for field in layout.arrays:
            self.share_array(row, field, given.get(field.name))
        self._touch(row)
        return row

    def assign(self, row: Row, field: Field, held: Any) -> None:
        """Put a value, in the form that rows hold, into a row that is up to date."""
        if row.deleted:
            raise loading.not_found(row)
        if row.values is row.stored:
            row.values = row.values.copy()
        row.values[field.position] = held
        self.pending[row] = self._unsynced[row] = None
        if self.answers:
            self._spoil_answers(row, field)

    def share_array(self, row: Row, field: Field, array: bytearray | None) -> None:
        """The field has just been given this array, so a later change to an element is a change to the field."""
        if array is None:
            self.arrays.pop((row, field.name), None)
        else:
            self.arrays[row, field.name] = array, row.values[field.position]

    def _collect_arrays(self) -> None:
        for (row, name), (array, held) in list(self.arrays.items()):
            if array != held and not row.deleted:
                setattr(row, f"m_{name}", array)

    def force(self, row: Row, field: Field, held: Any) -> None:
        """Set a field as the platform, which no write rule or tracking workflow objects to. A run moves by this."""
        if row.view is not self.view:
            self.refresh(row)
        self.assign(row, field, held)
        row.forced |= 1 << field.position

    def delete(self, row: Row) -> None:
        if row.view is not self.view:
            self.refresh(row)
        row.deleted = True
        self._touch(row)

    def _touch(self, row: Row) -> None:
        """Note that the row was created or deleted."""
        self.pending[row] = self._unsynced[row] = None
        if self.answers:
            self._spoil_answers(row, None)

    def _spoil_answers(self, row: Row, field: Field | None) -> None:
        self.answers.pop(ANY_TABLE, None)
        if field is None or field.kind == "row":
            self.answers.pop(row.entity.table, None)
            self.answers.pop(FILTERED, None)
        elif FILTERED in self.answers and row.layout.governing >> field.position & 1:
            del self.answers[FILTERED]

    # Committing.

    @property
    def has_changes(self) -> bool:
        if self.arrays:
            self._collect_arrays()
        return bool(self.pending)

    def prepare(self, owner: str = "", item: Row | None = None) -> Changes:
        """Check all that is pending, and give it as changes. It stays pending.

        `item` is `this.Item`: the commit is conditional on what was read of it, even if it has not changed, and the
        workflow `owner` may have assigned its tracked field. Throws `NotAuthorized` or `ValidationException`.
        """
        if self.arrays:
            self._collect_arrays()
        return preparing.prepare(self, owner, item)

    def accept(self, changes: Changes) -> None:
        """The changes from the last `prepare` are committed, or queued to be. Nothing may have been changed since."""
        for change in changes.rows + changes.guards:
            change.guarded = change.row.relied_on()
        cohort: list[Row] = []
        for row in self.pending:
            if row.stored is None:
                row.cohort = cohort
                row.place = len(cohort)
                cohort.append(row)
            row.stored = row.values
            if row.seen_by == self.caller:
                row.last_seen = row.values
            row.written = row.forced = 0
            if row.deleted:
                row.view = None
        self._clear_pending()
        if self._views or not self.is_system:
            self._forget_views()

    def discard(self, item: Row | None = None, field: Field | None = None) -> None:
        """Drop all that is pending, except what `force` put in this `field` of `item`."""
        kept = item.values[field.position] if item and field and item.forced >> field.position & 1 else None
        for row in self.pending:
            row.deleted = row.stored is None
            row.values = row.stored = row.stored or row.values
            row.written = row.forced = 0
        self._clear_pending()
        self._forget_views()
        if item and field and kept is not None and not item.deleted:
            self.force(item, field, kept)

    def expire(self) -> None:
        """Rows with no pending change are loaded again on their next use, and what was read of them is forgotten."""
        self.epoch += 1
        self._forget_views()

    def close(self) -> None:
        """Give back what the store holds for this unit, and let its rows be freed without a garbage collection."""
        if self.pending:
            self._clear_pending()
        if self._views or self.answers or not self.is_system:
            self._forget_views()
        self.arriving = None
        for row in self.rows.values():
            row.cohort = ()
            row.view = None
        self.rows.clear()

    def _forget_views(self) -> None:
        self.view = View()
        if self._views or self.answers:
            self._views.clear()
            self.answers.clear()

    def _clear_pending(self) -> None:
        self.pending.clear()
        self.arrays.clear()
        self._unsynced.clear()
        if self._overlaid and self._overlay is not None:
            self._overlay.clear()
            self._overlaid = _NO_TABLES

    # What queries need.

    @property
    def catalog(self) -> query.Catalog:
        return self.source.catalog

    def before_read(self, tables: frozenset[str]) -> frozenset[str]:
        if not self.reads_only_stored:
            self.source.before_read(tables)
        if self._unsynced:
            self._sync_overlay()
        return tables & self._overlaid

    def define(self, routines: Sequence[Routine]) -> None:
        self.source.store.define(routines)

    def fetch(self, sql: str, parameters: Sequence[Any]) -> list[tuple[Any, ...]]:
        self.arriving = [] if self.regroups else None
        return self.source.store.read(sql, parameters, self._overlay if self._overlaid else None)

    def adopt(self, entity: Entity, record: Sequence[Any], masked: frozenset[str]) -> Any:
        return loading.adopt(self, entity, record, masked)

    def _sync_overlay(self) -> None:
        if self._overlay is None:
            self._overlay = self.source.store.overlay()
        for row in self._unsynced:
            table = row.layout.table
            if row.deleted:
                self._overlay.remove(table, row.id)
            else:
                self._overlay.put(table, _fit_for_overlay(row))
            if table.name not in self._overlaid:
                self._overlaid |= {table.name}
        self._unsynced.clear()


def _fit_for_overlay(row: Row) -> list[Any]:
    """Text that the commit will refuse must not break the queries that come before it."""
    values = row.values
    for position in row.layout.texts:
        if (text := values[position]) and not is_storable(text):
            values = values.copy()
            values[position] = text.replace("\0", "\ufffd").encode(errors="replace").decode()
    return values
