"""What differs between the databases. `database.Database` makes a store out of either."""

import re
from collections.abc import Mapping, Sequence
from typing import Literal, Protocol

from osyflow.store.batches import Batch
from osyflow.store.dialects import Dialect
from osyflow.store.protocol import Routine, Row, Statement
from osyflow.store.tables import Table
from osyflow.store.writes import Failure, Key, Member

Purpose = Literal["hopeful", "careful", "statements", "definitions"]
"""Why a transaction begins: a commit that expects no trouble, one that does, `transact`, or a change of schema."""

Lookup = tuple[Table, tuple[str, ...], list[Key]]
"""Columns to read from the rows that have these keys."""


class Busy(Exception):
    """A lock, a deadlock or a serialization failure: the transaction may work if it is run again."""


class Refused(Exception):
    """The database would not run a statement.

    `cause` is "unique", "reference", the name of an Osy# exception, or empty. `table` and `constraint` are as the
    database names them, where it does. An Osy# exception for a value out of range may have no message.
    """

    def __init__(self, message: str, cause: str = "", table: str = "", constraint: str = "") -> None:
        super().__init__(message)
        self.cause = cause
        self.table = table
        self.constraint = constraint


class Backend(Protocol):
    """One connection. A method may raise `Busy`, `Refused`, `ConnectionLost` or `StoreUnavailable`."""

    dialect: Dialect
    location: str
    """Names the database in messages."""

    def read(self, statements: Sequence[Statement], first: Sequence[Batch]) -> list[list[Row]] | None:
        """Outside a transaction, apply `first` to the overlays' tables and read. None if a guard did not hold."""

    def read_within(self, statements: Sequence[Statement], seconds: float) -> list[list[Row]]:
        """As `read`, but a statement that takes longer raises `TooSlow`."""

    def begin(self, purpose: Purpose, version: int | None = None) -> None:
        """This call or the next raises `Superseded` if there is a later version. None can come before the end."""

    def forget_definitions(self) -> None:
        """Drop what was compiled for the tables as they were."""

    def run(self, statements: Sequence[Statement]) -> list[list[Row]]: ...

    def apply(self, batches: Sequence[Batch]) -> bool:
        """Write, and say whether every expectation held. If not, the transaction must be rolled back."""

    def lock(self, lookups: Sequence[Lookup]) -> list[list[Row]]:
        """Read rows, and keep others from changing them. Locks are taken in the order of tables, then keys."""

    def apply_and_check(self, batches: Sequence[Batch]) -> None:
        """Write, then judge the constraints that would otherwise wait for the commit."""

    def savepoint(self) -> None:
        """Mark the state that `undo` returns to."""

    def undo(self) -> bool:
        """Return to the last savepoint. False if the whole transaction has been rolled back instead."""

    def explain(self, refused: Refused, member: Member, tables: Mapping[str, Table]) -> Failure | None:
        """The unique index or reference of ours that the member broke, if that was it. Called before `undo`."""

    def commit(self) -> None: ...

    def rollback(self) -> None:
        """End any transaction. Never raises."""

    def cut(self) -> None:
        """Behave as if the connection broke. Never raises."""

    def landed(self) -> bool:
        """Whether the transaction whose `commit` was last called did commit."""

    def begin_snapshot(self) -> None:
        """Until `rollback`, reads of one statement all see the same state."""

    def make_room(self) -> bool:
        """Get ready for a large scratch table, and say whether a temporary one outlasts a transaction."""

    def has_table(self, name: str) -> bool: ...

    def define(self, routine: Routine) -> None:
        """Register a routine's Python form, if this database calls Python."""

    def announce(self) -> None: ...

    def changed(self) -> bool: ...

    def close(self) -> None: ...


_PLACEHOLDER = re.compile(r"""'[^']*'|"[^"]*"|\?(\d*)""")


def number_placeholders(sql: str, sigil: str, parameters: int) -> tuple[str, bool]:
    """`sql` with numbered placeholders, and whether it has `?0`: the overlay, which follows the `parameters`."""
    position = 0
    overlaid = False

    def replace(match: re.Match[str]) -> str:
        nonlocal position, overlaid
        number = match[1]
        if number is None:
            return match[0]
        if number == "0":
            overlaid = True
            return f"{sigil}{parameters + 1}"
        position += 1
        return f"{sigil}{number or position}"

    return _PLACEHOLDER.sub(replace, sql), overlaid
