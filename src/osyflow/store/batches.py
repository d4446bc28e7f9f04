"""Turns the writes of many members into a few batches, each of which is one set-based statement."""

from collections.abc import Iterable
from typing import Any

from osyflow.store.tables import Table, quote, quote_all
from osyflow.store.writes import Delete, Guard, Insert, Member, Update, Upsert

_ACTIONS = (Guard, Update, Upsert, Insert, Delete)


class Shape:
    """What the writes of one batch have in common.

    Each write gives a value for each of `names`: a whole row, or else the key, then `assigned`, then `expected`.
    """

    __slots__ = ("action", "assigned", "counted", "expected", "kinds", "names", "rank", "statements", "table")

    def __init__(self, action: type, table: Table, assigned: tuple[str, ...], expected: tuple[str, ...] | None) -> None:
        self.action = action
        self.table = table
        self.assigned = assigned
        self.expected = expected or ()
        self.counted = expected is not None
        """Whether each write must match a row."""
        self.names = table.names if action in (Insert, Upsert) else table.key + assigned + self.expected
        self.kinds = tuple(table.column(name).kind for name in self.names)
        # Deletes go last, so that they also clear the references written alongside them.
        self.rank = (action is Delete, table.name, _ACTIONS.index(action))
        self.statements: dict[int, str] = {}
        """For the backend to keep its SQL in."""

    def matched(self, rows: int, writes: int) -> bool:
        """Whether `writes` writes of this shape were as expected, given that they met `rows` rows."""
        return rows == writes if self.counted else self.action is not Guard or rows == 0


Batch = tuple[Shape, list[Any]]
"""A shape, and the Python values of its writes, end to end."""

_MOST_SHAPES = 4096


class Batcher:
    """Groups writes, and remembers the shapes that it has met."""

    def __init__(self) -> None:
        self._shapes: dict[tuple[Any, ...], Shape] = {}

    def batches(self, members: Iterable[Member], *, guarded: bool = True) -> list[Batch]:
        """The batches, in the order to run them. A key's second write is in a later batch than its first.

        Unless `guarded`, expectations are left out, having been judged already.
        """
        turns: dict[tuple[Table, Any], int] = {}
        groups: dict[tuple[Any, ...], list[Any]] = {}
        write: Any
        for member in members:
            for write in member:
                action = type(write)
                table = write.table
                if action is Insert or action is Upsert:
                    values = write.row
                    identity = (table, table.key_of(values))
                    turn = turns[identity] = turns.get(identity, -1) + 1
                    signature: tuple[Any, ...] = (turn, action, table, (), None)
                else:
                    if action is Guard and not guarded:
                        continue
                    values = write.key
                    identity = (table, values)
                    turn = turns[identity] = turns.get(identity, -1) + 1
                    assigned = ()
                    if action is Update:
                        assigned = tuple(write.values)
                        values = (*values, *write.values.values())
                    expected = write.expected
                    if guarded and expected is not None:
                        signature = (turn, action, table, assigned, tuple(expected))
                        values = (*values, *expected.values())
                    else:
                        signature = (turn, action, table, assigned, None)
                group = groups.get(signature)
                if group is None:
                    groups[signature] = list(values)
                else:
                    group += values
        ordered = [(signature[0], self._shape(signature[1:]), values) for signature, values in groups.items()]
        ordered.sort(key=lambda entry: (entry[0], entry[1].rank))
        return [(shape, values) for _, shape, values in ordered]

    def _shape(self, signature: tuple[Any, ...]) -> Shape:
        shape = self._shapes.get(signature)
        if shape is None:
            if len(self._shapes) >= _MOST_SHAPES:
                self._shapes.clear()
            shape = self._shapes[signature] = Shape(*signature)
        return shape


def upsert_clause(table: Table) -> str:
    """What makes an INSERT an upsert, in both databases."""
    sets = ", ".join(f"{quote(name)} = excluded.{quote(name)}" for name in table.names if name not in table.key)
    return f" ON CONFLICT ({quote_all(table.key)}) DO " + (f"UPDATE SET {sets}" if sets else "NOTHING")
