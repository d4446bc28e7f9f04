"""What a unit of work has changed, and the store's writes that carry it out."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from decimal import Decimal
from functools import lru_cache
from typing import Any, Literal

from osyflow.data.rows import Row
from osyflow.store.writes import Delete, Guard, Insert, Update, Write

ChangeKind = Literal["created", "updated", "deleted", "guarded"]
_CONDITIONAL = (Update, Guard)


@lru_cache(4096)
def positions(bits: int) -> tuple[int, ...]:
    return tuple(position for position in range(bits.bit_length()) if bits >> position & 1)


def differs(old: Any, new: Any) -> bool:
    """A decimal's scale is part of its value."""
    return old is not new and (old != new or (type(old) is Decimal and not old.same_quantum(new)))


class Change:
    """One row's change. `old` and `new` hold values by `Field.position` (references as ids), and must not be modified.

    `old` is empty for a created row, and `new` for a deleted one. The fields of `new` that the commit neither writes
    nor is conditional on are as this unit last loaded them. `changed` has the bit `1 << position` for each written.
    """

    __slots__ = ("changed", "entity", "guarded", "id", "kind", "new", "old", "row")

    def __init__(self, row: Row, kind: ChangeKind, changed: int = 0) -> None:
        self.row = row
        self.entity = row.entity
        self.id = row.id
        self.kind = kind
        self.old: Sequence[Any] = row.stored or ()
        self.new: Sequence[Any] = () if kind == "deleted" else row.values
        self.changed = changed
        self.guarded = row.written | row.layout.concurrency

    def write(self) -> Write:
        table = self.row.layout.table
        if self.kind == "created":
            return Insert(table, self.new)
        names = table.names
        expected = {names[position]: self.old[position] for position in positions(self.guarded & ~1)}
        if self.kind == "updated":
            values = {names[position]: self.new[position] for position in positions(self.changed)}
            return Update(table, (self.id,), values, expected)
        return (Delete if self.kind == "deleted" else Guard)(table, (self.id,), expected)


class Changes:
    """What one `prepare` found.

    `rows` are created, updated or deleted, and `guards` only have to be as they were read. Until the changes are
    accepted, whatever else is read of these rows, as by an `Autostart` condition, is guarded too.

    `hides_violations` is true if a row is deleted, or an existing row changes in a unique field or a reference.
    Merged after earlier changes, such changes could repair a violation for which those should have failed.
    """

    __slots__ = ("_sealed", "guards", "hides_violations", "rows")

    def __init__(self) -> None:
        self.rows: list[Change] = []
        self.guards: list[Change] = []
        self.hides_violations = False
        self._sealed = False

    def seal(self) -> None:
        self._note_reads()
        self._sealed = True

    def writes(self) -> list[Write]:
        self._note_reads()
        writes = [change.write() for change in self.rows]
        if self.guards:
            writes += [change.write() for change in self.guards if change.guarded]
        return writes

    def _note_reads(self) -> None:
        if not self._sealed:
            for change in self.rows:
                change.guarded |= change.row.read
            for change in self.guards:
                change.guarded |= change.row.read


def coalesce(successive: Iterable[Changes]) -> list[Write]:
    """The writes that have the effect of committing each in turn, with one write a row wherever that is possible."""
    writes: list[Write] = []
    latest: dict[tuple[object, str], int] = {}
    for changes in successive:
        for write in changes.writes():
            key = (write.table, write.row[0] if isinstance(write, Insert) else write.key[0])  # type: ignore[union-attr]
            place = latest.get(key)
            if place is not None and (merged := _merge(writes[place], write)) is not None:
                writes[place] = merged
            else:
                latest[key] = len(writes)
                writes.append(write)
    return writes


def _merge(first: Write, second: Write) -> Write | None:
    """None leaves both to the store, which also reports the conflict if the second expects what the first rules out."""
    if not isinstance(second, _CONDITIONAL):
        return None
    table = second.table
    expected = second.expected or {}
    values = second.values if isinstance(second, Update) else {}
    if isinstance(first, Insert):
        row = list(first.row)
        for name, value in expected.items():
            if differs(row[table.positions[name]], value):
                return None
        for name, value in values.items():
            row[table.positions[name]] = value
        return Insert(table, row)
    if not isinstance(first, _CONDITIONAL):
        return None
    earlier = first.values if isinstance(first, Update) else {}
    guard = dict(first.expected or {})
    for name, value in expected.items():
        if differs(earlier[name] if name in earlier else guard.setdefault(name, value), value):
            return None
    if earlier or values:
        return Update(table, second.key, {**earlier, **values}, guard)
    return Guard(table, second.key, guard)
