"""What a unit of work has changed, and the store's writes that carry it out."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any, Literal

from msgspec import Struct

from osyflow.data.rows import Row
from osyflow.data.source import RowKey
from osyflow.model.schema import Entity
from osyflow.store.merging import merge
from osyflow.store.writes import Delete, Guard, Insert, Update, Write

ChangeKind = Literal["created", "updated", "deleted", "guarded"]


@lru_cache(4096)
def positions(bits: int) -> tuple[int, ...]:
    return tuple(position for position in range(bits.bit_length()) if bits >> position & 1)


class Change(Struct, eq=False):
    """One row's change. `old` and `new` hold values by `Field.position` (references as ids), and must not be modified.

    `old` is empty for a created row, and `new` for a deleted one. The fields of `new` that the commit neither writes
    nor is conditional on are as this unit last loaded them. `changed` has the bit `1 << position` for each written.
    """

    kind: ChangeKind
    row: Row
    entity: Entity
    key: RowKey
    old: list[Any]
    new: list[Any]
    changed: int = 0
    guarded: int | None = None
    """The fields that the commit is conditional on, once the unit has accepted the change. Until then they can grow."""

    def write(self) -> Write | None:
        """None for a guard on no field."""
        table = self.row.layout.table
        if self.kind == "created":
            return Insert(table, self.new)
        guarded = self.row.relied_on() if self.guarded is None else self.guarded
        if self.kind == "guarded" and not guarded:
            return None
        names, old, new, expected, values = table.names, self.old, self.new, {}, {}
        for position in positions(guarded & ~1):
            expected[names[position]] = old[position]
        if self.kind != "updated":
            return (Delete if self.kind == "deleted" else Guard)(table, self.key[1:], expected)
        for position in positions(self.changed):
            values[names[position]] = new[position]
        return Update(table, self.key[1:], values, expected)


class Changes(Struct, eq=False):
    """What one `prepare` found.

    `rows` are created, updated or deleted, and `guards` only have to be as they were read. Until the changes are
    accepted, whatever else is read of these rows, as by an `Autostart` condition, is guarded too.

    `hides_violations` is true if a row is deleted, or an existing row changes in a unique field or a reference.
    Merged after earlier changes, such changes could repair a violation for which those should have failed.
    """

    rows: list[Change] = []
    guards: list[Change] = []
    hides_violations: bool = False


def coalesce(successive: Iterable[Changes]) -> list[Write]:
    """The writes that have the effect of committing each in turn, with one write a row wherever that is possible."""
    writes: list[Write] = []
    latest: dict[RowKey, int] = {}
    for changes in successive:
        for change in changes.rows + changes.guards:
            place = latest.get(change.key)
            earlier = None if place is None else writes[place]
            if type(earlier) is Insert and earlier.row is change.old and change.kind != "deleted":
                earlier.row = change.new  # it began from these very values, so all that it expects holds
            elif (write := change.write()) is None:
                continue
            elif place is not None and (merged := merge(writes[place], write)) is not None:
                writes[place] = merged
            else:
                latest[change.key] = len(writes)
                writes.append(write)
    return writes
