"""Successive writes to one row, as one write."""

from collections.abc import Iterable
from decimal import Decimal
from typing import Any

from osyflow.store.tables import Table
from osyflow.store.writes import Guard, Insert, Key, Member, Update, Write

_CONDITIONAL = (Update, Guard)


def differs(old: Any, new: Any) -> bool:
    """A decimal's scale is part of its value."""
    return old is not new and (old != new or (type(old) is Decimal and not old.same_quantum(new)))


def merge(first: Write, second: Write) -> Write | None:
    """None if they must stay apart, as when the second expects what the first rules out."""
    if not isinstance(second, _CONDITIONAL) or second.expected is None:
        return None
    table = second.table
    values = second.values if isinstance(second, Update) else {}
    if isinstance(first, Insert):
        row = list(first.row)
        for name, value in second.expected.items():
            if differs(row[table.positions[name]], value):
                return None
        for name, value in values.items():
            row[table.positions[name]] = value
        return Insert(table, row)
    if not isinstance(first, _CONDITIONAL) or first.expected is None:
        return None
    earlier = first.values if isinstance(first, Update) else {}
    guard = dict(first.expected)
    for name, value in second.expected.items():
        if differs(earlier[name] if name in earlier else guard.setdefault(name, value), value):
            return None
    if earlier or values:
        return Update(table, second.key, {**earlier, **values}, guard)
    return Guard(table, second.key, guard)


def merge_members(members: Iterable[Member]) -> Member:
    """One member that lands only if all of these could, so that the callers of a hot row share its statement."""
    writes: list[Write] = []
    latest: dict[tuple[Table, Key], int] = {}
    for member in members:
        for write in member:
            key = (write.table, write.key if hasattr(write, "key") else write.table.key_of(write.row))
            place = latest.get(key)
            if place is not None and (merged := merge(writes[place], write)) is not None:
                writes[place] = merged
            else:
                latest[key] = len(writes)
                writes.append(write)
    return writes
