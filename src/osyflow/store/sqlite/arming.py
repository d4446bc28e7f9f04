"""Decides which of our triggers fire in the store's own statements: those that a user's trigger sets off.

SQLite has no trigger depth, so this is settled while a statement is compiled, and commits pay nothing for it. Where a
user's trigger makes the same kind of write to the same table as the statement does, the two cannot be told apart. Both
then leave jobs, of which a spare one finds nothing to do, and neither is refused.
"""

from collections.abc import Sequence
from typing import Any

import apsw

_EVENTS = {apsw.SQLITE_INSERT: "INSERT", apsw.SQLITE_UPDATE: "UPDATE", apsw.SQLITE_DELETE: "DELETE"}
_OURS = (
    "SELECT name, instr(sql, ' BEGIN SELECT RAISE(') FROM sqlite_schema WHERE type = 'trigger' AND name GLOB 'osy_*'"
    " AND tbl_name = ?1 COLLATE NOCASE AND instr(sql, ' AFTER ' || ?2 || ' ON ')"
)

_Write = tuple[str, str]
"""A table and an event."""


class Arming:
    """The connection's authorizer. A statement in which a user's trigger writes raises `AuthError`: `retry` it."""

    def __init__(self, connection: apsw.Connection) -> None:
        self._connection = connection
        self._own: set[_Write] = set()
        self._theirs: set[_Write] | None = None
        self._armed: set[str] = set()
        connection.authorizer = self._authorize

    def retry(self, sql: str, parameters: Sequence[Any]) -> list[Any]:
        """Compile the statement once to learn who writes what. Then run it, which caches it as it is armed."""
        execute = self._connection.execute
        self._own, self._theirs = set(), set()
        try:
            execute(sql, parameters, can_cache=False, explain=1).fetchall()
            self._armed = {
                name
                for write in self._theirs
                for name, refuses in execute(_OURS, write)
                if not (refuses and write in self._own)
            }
            return execute(sql, parameters).fetchall()
        finally:
            self._theirs, self._armed = None, set()

    def _authorize(self, action: int, table: str | None, _: str | None, __: str | None, trigger: str | None) -> int:
        if trigger is not None and trigger.startswith("osy_"):
            # Each column then reads as null, and each insert does nothing.
            if action in (apsw.SQLITE_READ, apsw.SQLITE_INSERT) and trigger not in self._armed:
                return apsw.SQLITE_IGNORE
        elif action in _EVENTS and table is not None:
            if self._theirs is None:
                return apsw.SQLITE_OK if trigger is None else apsw.SQLITE_DENY
            (self._own if trigger is None else self._theirs).add((table, _EVENTS[action]))
        return apsw.SQLITE_OK
