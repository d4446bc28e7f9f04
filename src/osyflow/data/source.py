"""What a unit of work needs from the engine."""

from datetime import datetime
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    from osyflow.query import Catalog
    from osyflow.store import Store

SYSTEM = "System"
ANONYMOUS = "Anonymous"
"""A caller is one of these two, or the id of a principal row."""

RowKey = tuple[str, str]
"""A table and an id."""


class Source(Protocol):
    @property
    def store(self) -> Store: ...

    @property
    def catalog(self) -> Catalog: ...

    def recent(self, key: RowKey) -> list[Any] | None:
        """A row that is queued or was just committed: its `Change.new`, which is empty if it was deleted.

        None sends the reader to the database.
        """

    def before_read(self, tables: frozenset[str]) -> None:
        """A statement is about to read these tables, so what is queued for them must land. Other work may run."""

    def new_id(self) -> str: ...

    def now(self) -> datetime: ...
