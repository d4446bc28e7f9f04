"""Descriptions of tables, indexes and triggers, the same for both databases."""

import enum
import hashlib
from collections.abc import Callable, Iterable, Sequence
from operator import itemgetter
from typing import Any, Literal

from msgspec import Struct

ID = "id"
"""The key column of every entity table."""

TYPE = "osy_type"
"""The column that names a row's entity, in a table that subtypes share."""

ORDER = "osy_order"
"""An integer that grows with creation. The database fills it in: it can be queried, but is not among the `columns`."""

_LONGEST_NAME = 63  # PostgreSQL cuts longer names without a word


class Kind(enum.Enum):
    """What a column holds. `dialects` says how each kind is stored."""

    TEXT = "text"  # str; also enums, by name
    INTEGER = "integer"  # int, 64 bits
    DOUBLE = "double"  # float
    DECIMAL = "decimal"  # Decimal
    BOOLEAN = "boolean"  # bool
    INSTANT = "instant"  # datetime, aware, UTC
    DATE = "date"  # date
    TIME = "time"  # time
    DURATION = "duration"  # timedelta
    GUID = "guid"  # str, canonical and lower-case
    BYTES = "bytes"  # bytes or bytearray going in, bytearray when decoded


class Generated(enum.Enum):
    """A default that the database computes."""

    GUID = "guid"
    NOW = "now"


class Column(Struct, frozen=True):
    """`default` is a Python value of the kind, or `Generated`. It serves other writers: an `Insert` gives every column.

    `references` names an entity table whose `id` this column holds. Deleting the target sets the column to null if
    `cleared`, and is otherwise refused.
    """

    name: str
    kind: Kind
    nullable: bool = False
    default: object = None
    references: str | None = None
    cleared: bool = False


class Index(Struct, frozen=True):
    """`name` is unique in the database. `where` makes the index partial, in SQL that both databases accept."""

    name: str
    columns: tuple[str, ...]
    unique: bool = False
    where: str | None = None
    sorts_doubles: bool = False
    """It has not-a-number first, and so serves orders, but not searches."""


class Table:
    """A table. Compared and hashed by identity, so build each one once.

    `key` names the primary key's columns, which are text, integers or guids. An `entity` table has the key `("id",)`,
    also has the `ORDER` column, can be overlaid, and has its unique indexes judged on a commit's final state.
    """

    __slots__ = ("columns", "entity", "indexes", "key", "key_of", "name", "names", "positions")

    def __init__(
        self,
        name: str,
        columns: Iterable[Column],
        key: Iterable[str] = (ID,),
        indexes: Iterable[Index] = (),
        *,
        entity: bool = False,
    ) -> None:
        self.name = name
        self.columns = tuple(columns)
        self.key = tuple(key)
        self.indexes = tuple(indexes)
        self.entity = entity
        self.names = tuple(column.name for column in self.columns)
        self.positions = {name: position for position, name in enumerate(self.names)}
        at = [self.positions[name] for name in self.key]
        first = at[0]
        self.key_of: Callable[[Sequence[Any]], tuple[Any, ...]] = (
            itemgetter(*at) if at[1:] else lambda row: (row[first],)
        )
        """The key of a full row."""

    def column(self, name: str) -> Column:
        return self.columns[self.positions[name]]

    def __repr__(self) -> str:
        return f"Table({self.name!r})"


class Trigger(Struct, frozen=True):
    """Reacts to each row that another writer changes; the store's own writes never fire it.

    What a user's trigger writes in response to the store's own write fires it on PostgreSQL, but not on SQLite.

    `name` starts with `osy_`. `condition` and `statement` are SQL of the store's dialect over `NEW` and `OLD`. With a
    `refusal` the write fails with that message; otherwise `statement` runs.
    """

    name: str
    table: str
    event: Literal["INSERT", "UPDATE", "DELETE"]
    condition: str = ""
    statement: str = ""
    refusal: str = ""


def fit(name: str) -> str:
    """`name`, or if a database would cut it, a shorter name that is as distinct."""
    encoded = name.encode()
    if len(encoded) <= _LONGEST_NAME:
        return name
    digest = hashlib.sha256(encoded).hexdigest()[:10]
    return f"{encoded[: _LONGEST_NAME - 11].decode(errors='ignore')}_{digest}"


def quote(name: str) -> str:
    """A table's, column's or index's name as SQL."""
    return '"' + fit(name).replace('"', '""') + '"'


def quote_all(names: Iterable[str], prefix: str = "") -> str:
    """Names as a comma-separated SQL list, each after `prefix`."""
    return ", ".join(prefix + quote(name) for name in names)
