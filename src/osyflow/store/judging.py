"""Judges members' expectations in turn, against rows read under lock."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from osyflow.store.backend import Lookup
from osyflow.store.dialects import Dialect
from osyflow.store.protocol import Row
from osyflow.store.tables import Table
from osyflow.store.writes import Conflict, Delete, Insert, Key, Member, Update, Upsert, Write

_State = dict[tuple[Table, Key], Mapping[str, Any] | None]


def find_conflicts(
    members: Sequence[Member], dialect: Dialect, lock: Callable[[Sequence[Lookup]], list[list[Row]]]
) -> list[Conflict | None]:
    """For each member, its conflict if every earlier member that has none were applied."""
    lookups = _lookups(members)
    state: _State = {}
    for (table, names, _), rows in zip(lookups, lock(lookups), strict=True):
        decode = dialect.row_decoder(table.column(name).kind for name in names)
        for row in rows:
            state[table, row[: len(table.key)]] = dict(zip(names, decode(row), strict=True))
    return [_apply(member, state) for member in members]


def _key(write: Write) -> Key:
    return write.table.key_of(write.row) if isinstance(write, Insert | Upsert) else write.key


def _lookups(members: Sequence[Member]) -> list[Lookup]:
    wanted: dict[Table, tuple[set[str], dict[Key, None]]] = {}
    for member in members:
        for write in member:
            if write.table not in wanted:
                wanted[write.table] = (set(), {})
            names, keys = wanted[write.table]
            keys[_key(write)] = None
            names.update(getattr(write, "expected", None) or ())
    return [
        (table, table.key + tuple(sorted(names.difference(table.key))), list(keys))
        for table, (names, keys) in sorted(wanted.items(), key=lambda entry: entry[0].name)
    ]


def _apply(member: Member, state: _State) -> Conflict | None:
    changes: _State = {}
    for write in member:
        table, key = identity = write.table, _key(write)
        row = changes[identity] if identity in changes else state.get(identity)
        if not _allows(write, row):
            return Conflict(table.name, key)
        if isinstance(write, Insert | Upsert):
            changes[identity] = dict(zip(table.names, write.row, strict=True))
        elif isinstance(write, Delete):
            changes[identity] = None
        elif isinstance(write, Update) and row is not None:
            changes[identity] = {**row, **write.values}
    state.update(changes)
    return None


def _allows(write: Write, row: Mapping[str, Any] | None) -> bool:
    if isinstance(write, Insert | Upsert):
        return row is None or isinstance(write, Upsert)
    if write.expected is None:
        return row is None or isinstance(write, Update | Delete)
    return row is not None and all(_same(row[name], value) for name, value in write.expected.items())


def _same(stored: Any, expected: Any) -> bool:
    return bool(stored == expected or (stored != stored and expected != expected))  # not-a-number equals itself
