"""What queries need from a unit of work."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    from osyflow.model.schema import Entity
    from osyflow.query.catalog import Catalog
    from osyflow.store.protocol import Routine


class Reader(Protocol):
    """A caller's view of the database. A row object has its id in `m_Id`."""

    @property
    def catalog(self) -> Catalog:
        """Shared by every unit of work of one program on one store."""

    @property
    def is_system(self) -> bool:
        """Whether security is bypassed."""

    @property
    def user_id(self) -> str | None:
        """The id of the caller's principal row."""

    def before_read(self, tables: frozenset[str]) -> frozenset[str]:
        """Get ready for a statement that reads `tables`, and give those of them that have pending rows.

        It flushes what the engine has queued for them, and brings the store's overlay up to date. No other unit of
        work runs between this call's return and the next `fetch`.
        """

    def children(self, parent: Any, entity: Entity, reference: str) -> list[Any]:
        """A whole child collection, loaded together with those of the rows that came with the parent."""

    def for_neighbours(self, row: Any, purpose: Hashable, compute: Callable[[list[str]], Mapping[str, Any]]) -> Any:
        """What `compute` gives for the row's id.

        It is given the ids of some rows that came with this one too. Those answers serve later calls with an equal
        `purpose`, until anything changes. A row that came alone has nothing remembered.
        """

    def define(self, routines: Sequence[Routine]) -> None:
        """As `Store.define`."""

    def fetch(self, sql: str, parameters: Sequence[Any]) -> list[tuple[Any, ...]]: ...

    def adopt(self, entity: Entity, record: Sequence[Any], masked: frozenset[str]) -> Any:
        """The one object for a row that the caller may read.

        `record` holds every column of the table, in the table's order and the store's encoding, as the overlay shows
        it. `entity` is the type that was asked for, which may be a base of the row's own. `masked` names the fields
        that must read as null for this caller. Their true values are in `record`.
        """
