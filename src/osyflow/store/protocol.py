"""What a store does. Calls are synchronous, and come from one thread at a time (not always the same one).

SQL has one placeholder style for both databases: `?1`, `?2`, ... (each may repeat, and the highest is the number of
parameters), or plain `?` throughout. Parameters and results are database values: see `dialects`.

Any call may raise `errors.StoreUnavailable`. Busy locks, deadlocks and dropped connections are retried inside.
"""

from collections.abc import Callable, Generator, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any, Literal, Protocol

from msgspec import Struct

from osyflow.store.dialects import Dialect
from osyflow.store.tables import Table, Trigger
from osyflow.store.writes import Member, Verdict

if TYPE_CHECKING:
    from osyflow.store.altering import Alteration
    from osyflow.store.layouts import Layout
    from osyflow.store.staging import Staging

Row = tuple[Any, ...]
Statement = tuple[str, Sequence[Any]]
"""SQL and its parameters."""

Point = Literal["read", "begin", "write", "before-commit", "after-commit"]
Hook = Callable[[Point], None]
"""Called before each database call, and after a commit. This is where a simulator injects failures.

Raising `errors.ConnectionLost` cuts the connection there, and the store recovers as it would from the real thing; at
"after-commit" that is a commit whose reply was lost. Anything else (`StoreUnavailable`, a crash) rolls back what is
not committed, and reaches the store's caller.
"""


class Routine(Struct, frozen=True):
    """A function for SQL to call, on database values. Its `name` starts with `osy_`.

    On SQLite it is `scalar`, or `aggregate`: a class with `step(*values)` and `final()`. What they raise reaches the
    reader. On PostgreSQL, `definition` is its CREATE OR REPLACE FUNCTION statement; to throw an Osy# exception, it says
    `RAISE EXCEPTION USING ERRCODE = 'OSY01', MESSAGE = '...', HINT = 'OverflowException'`.
    """

    name: str
    scalar: Callable[..., Any] | None = None
    aggregate: Callable[[], Any] | None = None
    definition: str = ""


class Overlay(Protocol):
    """One unit of work's pending rows, for queries that select from `Dialect.overlaid(table)`.

    Making one and changing it cost no database call: what changed since the last read is sent with the next.
    """

    def put(self, table: Table, row: Sequence[Any]) -> None:
        """Show this row (Python values, every column; copied), whether it is new or edited.

        An edited row keeps its place in the order of creation. New rows come last, in the order first put.
        """

    def remove(self, table: Table, row_id: str) -> None:
        """Hide the row, whether it is stored or was put."""

    def clear(self) -> None:
        """Forget everything, after a commit or a discard, and when the unit ends. The overlay can be used again."""


class Viewer(Protocol):
    """What planning a deploy needs, from a `Store` or from within the deploy's own transaction."""

    dialect: Dialect

    def layout(self) -> Layout | None:
        """The tables that Osyflow has made here, if any. Raises `StoreError` if the database has a newer format."""

    def define(self, routines: Sequence[Routine]) -> None: ...

    def read(self, sql: str, parameters: Sequence[Any] = ()) -> list[Row]: ...


class Store(Viewer, Protocol):
    hook: Hook | None

    def prepare(self, tables: Sequence[Table], triggers: Sequence[Trigger] = ()) -> None:
        """Create what is missing of these tables, and make these the triggers. Call it before using any table.

        Safe when several processes do it at once, and only reads when nothing changed. Raises `SchemaMismatch`, having
        changed nothing, if more than adding is needed, and `StoreError` if the database has a newer format.
        """

    def alter[T](self, work: Callable[[Alteration], T]) -> T:
        """Do the work in one transaction that may change definitions. It may be called more than once."""

    def is_prepared(self) -> bool:
        """Whether Osyflow has made its tables here. Raises `StoreError` if the database has a newer format."""

    def adopt(self, tables: Sequence[Table], triggers: Sequence[Trigger] = ()) -> None:
        """Use these tables, which the database already has, from now on. It changes nothing there."""

    def fence(self, number: int) -> None:
        """From now on, a write raises `Superseded` unless `number` is still the latest version.

        No deploy can come between that check and the commit. A read raises it too, if it fails after a deploy.
        """

    def define(self, routines: Sequence[Routine]) -> None:
        """Make functions available to later statements. Call it after `prepare`; repeats cost nothing."""

    def read(self, sql: str, parameters: Sequence[Any] = (), overlay: Overlay | None = None) -> list[Row]:
        """The rows of one SELECT, from the latest committed state. Arithmetic errors arrive as Osy# exceptions."""

    def read_many(self, statements: Sequence[Statement], overlay: Overlay | None = None) -> list[list[Row]]:
        """As `read` for each, in one round trip and from one snapshot."""

    def read_within(self, statements: Sequence[Statement], seconds: float) -> list[list[Row]]:
        """As `read_many`, but a statement that takes longer is cut short, and raises `TooSlow`."""

    def overlay(self) -> Overlay:
        """A new, empty overlay."""

    def commit(self, members: Sequence[Member]) -> list[Verdict]:
        """Apply the members in one durable transaction, and say what became of each.

        A member that fails leaves nothing behind and fails no other; later members are judged as if it had not been
        there. If the reply to the commit is lost, the database is asked what happened.
        """

    def transact(self, statements: Sequence[Statement]) -> list[list[Row]]:
        """Run write statements in one durable transaction, and give the rows that each returns."""

    def stage(self, table: Table) -> Staging:
        """A place to gather any number of rows for an entity table. Use it on a store that serves nothing else."""

    def scan(self, sql: str) -> Generator[list[Row]]:
        """Pages of a SELECT, all from one snapshot. Until the last, the store can do nothing else.

        Each page's `?1` is the last value of the page before, and at first the lowest integer.
        """

    def now(self) -> datetime:
        """The database's live clock. `Dialect.now` is the same in SQL."""

    def announce(self) -> None:
        """Hint to other processes that there is work for them. Cheap to call often; never raises."""

    def changed(self) -> bool:
        """Whether another process seems to have left work since the last call. Never raises, and waits only to connect.

        Only a hint, wrong either way at times and always false behind a pooler: poll as well.
        """

    def reset(self) -> None:
        """Empty every prepared table, between tests. Only a throwaway store allows it."""

    def close(self) -> None:
        """Release the connections. A throwaway store's data goes too."""
