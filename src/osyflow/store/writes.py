"""What a commit holds, and what can become of it.

A commit is a list of members, and a member is a list of writes that land together or not at all. Values are Python
values, by column name or in the table's column order. A key is always a tuple, in the order of `Table.key`. Nothing may
be changed while a commit runs. Text must hold no NUL and no lone surrogate: callers refuse or clean those.

Writes to one key apply in turn, within a member and from one member to the next. References and an entity's unique
indexes are judged once all of a member's writes are in, so their order is otherwise free. Rows are created in the order
of their inserts.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from msgspec import Struct

from osyflow.store.tables import Table

Key = tuple[Any, ...]
Values = Mapping[str, Any]


class Insert(Struct, gc=False):
    """Adds a row, given in full. A row that already has its key is a `Conflict`."""

    table: Table
    row: Sequence[Any]


class Upsert(Struct, gc=False):
    """Adds a row, given in full, or overwrites the one that has its key."""

    table: Table
    row: Sequence[Any]


class Update(Struct, gc=False):
    """Sets `values`: at least one column, and none of the key.

    Unless the row exists and holds `expected` (null equals null), that is a `Conflict`. So `{}` asks only that the row
    exists. With `expected=None` the write is unguarded, and does nothing if the row is missing.
    """

    table: Table
    key: Key
    values: Values
    expected: Values | None = None


class Delete(Struct, gc=False):
    """Removes a row. `expected` is as for `Update`."""

    table: Table
    key: Key
    expected: Values | None = None


class Guard(Struct, gc=False):
    """Writes nothing, but is a `Conflict` unless the row exists and holds `expected` until the commit ends.

    With `expected=None` the row must be absent. That locks nothing on PostgreSQL, where an insert that is not yet
    committed goes unseen: guard a row that the inserter writes too, if that matters.
    """

    table: Table
    key: Key
    expected: Values | None


Write = Insert | Upsert | Update | Delete | Guard
Member = Sequence[Write]


class Conflict(Struct, frozen=True):
    """The first write of the member whose row was not as it expected."""

    table: str
    key: Key


class UniqueViolation(Struct, frozen=True):
    """Two rows would be equal in the `Index` named `index`, which covers `columns`."""

    table: str
    index: str
    columns: tuple[str, ...]


class ReferenceViolation(Struct, frozen=True):
    """`column` of `table` would point at no row: the target is missing, or the member deletes it."""

    table: str
    column: str


class Rejected(Struct, frozen=True):
    """The database refused a value, or a constraint or trigger that is not ours refused the write."""

    message: str


class Locked(Struct, frozen=True):
    """Another transaction has one of its rows. The member can be committed again as it is."""


Failure = Conflict | UniqueViolation | ReferenceViolation | Rejected | Locked
Verdict = Failure | None
"""None means that the member is on disk."""
