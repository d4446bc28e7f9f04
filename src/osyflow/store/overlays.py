"""Pending rows, kept in side tables that a query can join and that no commit locks.

The side tables are scratch space, which a database restart may empty. So an overlay keeps its rows in memory too, and
each read checks a marker that would have gone with them.
"""

import os
import time
from collections.abc import Iterable, Sequence
from typing import Any

from osyflow.store.dialects import pending_name
from osyflow.store.errors import Superseded
from osyflow.store.tables import ID, ORDER, Column, Index, Kind, Table
from osyflow.store.writes import Delete, Guard, Insert, Upsert, Write

UNIT = "osy_unit"
MARKERS = Table("osy_overlay", [Column(UNIT, Kind.INTEGER), Column("opened_at", Kind.INTEGER)], key=(UNIT,))
"""One row for each overlay that has rows in the side tables. `opened_at` is in seconds."""

_AFTER_STORED_ROWS = 2**62


def side_table(table: Table) -> Table:
    """Where the pending rows of `table` go. A row without an order is one that the overlay hides.

    No index has the unit, so that no planner can prefer it to the index that a query means to use.
    """
    columns = [Column(column.name, column.kind, nullable=True) for column in table.columns]
    indexes = [
        Index(pending_name(index.name) + "_index", index.columns, sorts_doubles=index.sorts_doubles)
        for index in table.indexes
    ]
    return Table(
        pending_name(table.name),
        [*columns, Column(UNIT, Kind.INTEGER), Column(ORDER, Kind.INTEGER, nullable=True)],
        key=(ID, UNIT),
        indexes=indexes,
    )


class Overlays:
    """What the overlays of one store share."""

    def __init__(self) -> None:
        self.sides: dict[str, Table] = {}
        """By the name of the entity table."""
        self.litter: list[Write] = []
        """Deletes for what cleared overlays left in the side tables. They go with the next overlay's read."""
        self._last_unit = int.from_bytes(os.urandom(7))  # other processes use the same tables

    def cover(self, tables: Iterable[Table]) -> None:
        self.sides = {table.name: side_table(table) for table in tables if table.entity}
        self.litter.clear()

    def next_unit(self) -> int:
        self._last_unit += 1
        return self._last_unit


class PendingRows:
    """An `Overlay`."""

    __slots__ = ("_marked", "_rows", "_shared", "_tables", "_unsent", "unit")

    def __init__(self, shared: Overlays) -> None:
        self._shared = shared
        self._rows: dict[tuple[str, str], tuple[int, tuple[Any, ...] | None]] = {}
        self._unsent: set[tuple[str, str]] = set()
        self._tables: set[Table] = set()
        self._marked = False
        self.unit = 0
        """What tells this overlay's rows from others'. Zero while none may have been sent."""

    def put(self, table: Table, row: Sequence[Any]) -> None:
        self._set(table, row[table.positions[ID]], tuple(row))

    def remove(self, table: Table, row_id: str) -> None:
        self._set(table, row_id, None)

    def _set(self, table: Table, row_id: str, row: tuple[Any, ...] | None) -> None:
        self._tables.add(table)
        identity = (table.name, row_id)
        known = self._rows.get(identity)
        self._rows[identity] = (known[0] if known else _AFTER_STORED_ROWS + len(self._rows), row)
        self._unsent.add(identity)

    def clear(self) -> None:
        self.resend()
        self._rows.clear()
        self._unsent.clear()

    __del__ = clear

    def writes(self) -> list[Write]:
        """What brings the side tables up to date, or fails its guard if they were emptied. Safe to apply twice."""
        for table in self._tables:
            side = self._shared.sides.get(table.name)
            if side is None or side.names[:-2] != table.names:
                raise Superseded  # the store has adopted other tables since these rows were made
        unit = self.unit = self.unit or self._shared.next_unit()
        writes: list[Write] = [
            Guard(MARKERS, (unit,), {}) if self._marked else Upsert(MARKERS, (unit, int(time.time())))
        ]
        for identity in self._unsent:
            side = self._shared.sides[identity[0]]
            order, row = self._rows[identity]
            if row is None:
                hidden = {ID: identity[1], UNIT: unit}
                row = tuple(map(hidden.get, side.names))
            else:
                row = (*row, unit, order)
            writes += (Delete(side, (identity[1], unit)), Insert(side, row))
        return writes

    def sent(self) -> None:
        self._marked = True
        self._unsent = set()  # a cleared set would keep its size, and be as slow to walk

    def resend(self) -> None:
        """Give up on what was sent, so that the next read sends everything."""
        if self.unit:
            sides, litter = self._shared.sides, self._shared.litter
            litter += [Delete(sides[name], (row_id, self.unit)) for name, row_id in self._rows if name in sides]
            litter.append(Delete(MARKERS, (self.unit,)))
            self._unsent = set(self._rows)
        self.unit = 0
        self._marked = False
