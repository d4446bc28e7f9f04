"""Rows that many commits fight over.

Left alone, all who read such a row in one round would read the same value, and only one would win. So a reader is given
the value that the commits ahead of it in the batch will leave, and its own commit is made conditional on that value.
"""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, cast

from osyflow import data
from osyflow.data import RowKey
from osyflow.data.changes import positions
from osyflow.engine.changes import Change
from osyflow.model.schema import Entity
from osyflow.store.tables import quote
from osyflow.store.writes import Conflict, Guard

if TYPE_CHECKING:
    from osyflow.engine.activity import Activity

COOLING_SECONDS = 1.0


class HotRows:
    def __init__(self, monotonic: Callable[[], float]) -> None:
        self._monotonic = monotonic
        self.warm_until: dict[RowKey, float] = {}
        self.queued: dict[RowKey, tuple[Sequence[Any], int]] = {}
        """For each hot row in the batch: its values afterwards, and the set of fields that the batch changes."""

    def note_conflict(self, conflict: Conflict) -> None:
        if len(conflict.key) == 1:
            self.warm((conflict.table, conflict.key[0]))

    def warm(self, key: RowKey) -> None:
        self.warm_until[key] = self._monotonic() + COOLING_SECONDS

    def note_queued(self, changes: Sequence[Change]) -> None:
        for change in changes:
            if change.rows is None or change.rows.hides_violations:
                continue  # a reader could overwrite a value before the database had judged it
            for row in change.rows.rows:
                if row.kind == "updated" and row.key in self.warm_until:
                    self.queued[row.key] = (row.new, row.changed | self.queued.get(row.key, ((), 0))[1])

    def end_batch(self) -> None:
        self.queued.clear()
        if self.warm_until:
            now = self._monotonic()
            self.warm_until = {key: until for key, until in self.warm_until.items() if until > now}


class Unit(data.UnitOfWork):
    """A unit of work that reads hot rows as the batch will leave them."""

    __slots__ = ("_statement",)

    def fetch(self, sql: str, parameters: Sequence[Any]) -> list[tuple[Any, ...]]:
        self._statement = sql
        return super().fetch(sql, parameters)

    def adopt(self, entity: Entity, record: Sequence[Any], masked: frozenset[str]) -> Any:
        activity, key = cast("Activity", self.source), (entity.table, record[0])
        hot_rows = activity.store.hot_rows
        if key in hot_rows.queued and key not in self.rows and activity.repeatable:
            values, changed = hot_rows.queued[key]
            table = self.schema.tables[entity.table]
            # A statement that names a changed column twice has filtered or sorted by the old value.
            if all(self._statement.count(quote(table.names[position])) == 1 for position in positions(changed)):
                hot_rows.warm(key)
                activity.rely_on(Guard(table, key[1:], dict(zip(table.names[1:], values[1:], strict=True))))
                record = activity.store.dialect.row_encoder(column.kind for column in table.columns)(values)
        return super().adopt(entity, record, masked)
