"""Reads a database as a migration would leave it, without changing or locking anything, and finds rows in it."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from msgspec import Struct

from osyflow.store.carrying import Carry, among_texts, value_sql
from osyflow.store.dialects import Dialect
from osyflow.store.layouts import Layout
from osyflow.store.protocol import Routine, Row, Viewer
from osyflow.store.run_queries import of_types
from osyflow.store.tables import ID, ORDER, TYPE, Column, Index, Table, quote, quote_all

NAMED_ROWS = 10
_PAGE = 5000

Types = Sequence[str] | None
"""Some of the entities that share a table, or None for all."""


class Found(Struct, frozen=True):
    """How many rows there are, and the ids of the first few. It is false if there are none."""

    count: int = 0
    ids: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return self.count > 0

    def add(self, row_id: str) -> Found:
        return Found(self.count + 1, (*self.ids, row_id)[:NAMED_ROWS])


def find(viewer: Viewer, source: str, parameters: Sequence[Any] = (), key: str = ID) -> Found:
    """`source` is what follows FROM."""
    rows = viewer.read(f"SELECT {key}, count(*) OVER () FROM {source} ORDER BY 1 LIMIT {NAMED_ROWS}", parameters)
    return Found(rows[0][1] if rows else 0, tuple(row_id for row_id, _ in rows))


def find_rows(viewer: Viewer, table: str, types: Types, condition: str = "1 = 1") -> Found:
    return find(viewer, f"{quote(table)} AS item WHERE {of_types(viewer.dialect, types)} AND {condition}")


def find_holding(viewer: Viewer, table: str, types: Types, column: str) -> Found:
    return find_rows(viewer, table, types, f"{quote(column)} IS NOT NULL")


def find_repeated(viewer: Viewer, table: Table, index: Index) -> Found:
    """The rows that equal another in a unique index."""
    terms = [viewer.dialect.equatable(quote(name), table.column(name).kind) for name in index.columns]
    covered = " AND ".join([*(f"{term} IS NOT NULL" for term in terms), index.where or "1 = 1"])
    source, key = f"{quote(table.name)} WHERE {covered}", ", ".join(terms)
    repeats = f"SELECT {key} FROM {source} GROUP BY {key} HAVING count(*) > 1"
    return find(viewer, f"{source} AND ({key}) IN ({repeats})") if viewer.read(f"{repeats} LIMIT 1") else Found()


def find_dangling(viewer: Viewer, table: str, types: Types, column: Column, target_types: Types) -> Found:
    value = f"item.{quote(column.name)}"
    wanted = f"target.{ID} = {value} AND {of_types(viewer.dialect, target_types, 'target.')}"
    target = f"SELECT 1 FROM {quote(column.references or '')} AS target WHERE {wanted}"
    return find_rows(viewer, table, types, f"{value} IS NOT NULL AND NOT EXISTS ({target})")


def is_null(column: str) -> str:
    return f"{quote(column)} IS NULL"


def is_other_than(dialect: Dialect, column: str, texts: list[str]) -> str:
    return f"NOT ({among_texts(dialect, quote(column), texts)})"


def pages(
    viewer: Viewer, table: str, types: Types, columns: Sequence[str], condition: str = "1 = 1"
) -> Iterator[list[Row]]:
    """The rows' database values for these columns, followed by their place in the order of creation."""
    sql = (
        f"SELECT {quote_all(columns)}, {ORDER} FROM {quote(table)} WHERE {ORDER} > ?1 AND ({condition})"
        f" AND {of_types(viewer.dialect, types)} ORDER BY {ORDER} LIMIT {_PAGE}"
    )
    after = -(2**63)
    while page := viewer.read(sql, (after,)):
        yield page
        after = page[-1][-1]


class Preview:
    """A `Viewer`. Each statement gets a WITH clause, whose names hide the stored tables."""

    def __init__(self, viewer: Viewer, old: Layout, tables: Sequence[Table], carries: Mapping[str, Carry]) -> None:
        self.dialect = viewer.dialect
        self._viewer = viewer
        self._views = {
            quote(table.name): _view(self.dialect, old, table, carries.get(table.name))
            for table in tables
            if table.entity
        }

    def layout(self) -> Layout | None:
        return self._viewer.layout()

    def define(self, routines: Sequence[Routine]) -> None:
        self._viewer.define(routines)

    def read(self, sql: str, parameters: Sequence[Any] = (), overlay: object = None) -> list[Row]:
        views = [f"{name} AS NOT MATERIALIZED ({view})" for name, view in self._views.items() if name in sql]
        if views:
            query = f"SELECT * FROM ({sql}) AS osy_query" if sql.startswith("WITH") else sql
            sql = f"WITH {', '.join(views)} {query}"
        return self._viewer.read(sql, parameters)


def _view(dialect: Dialect, old: Layout, table: Table, carry: Carry | None) -> str:
    stored = {name: (name, each.kind) for name, each in old.tables[carry.former].columns.items()} if carry else {}
    values = ", ".join(
        f"{value_sql(dialect, column, carry.origins[column.name] if carry else {}, stored)} AS {quote(column.name)}"
        for column in table.columns
    )
    if carry is None:
        return f"SELECT {values}, 0 AS {ORDER} WHERE 1 = 0"
    source = ("main." if dialect.name == "sqlite" else "") + quote(carry.former)
    return f"SELECT {values}, {ORDER} FROM {source} WHERE NOT ({among_texts(dialect, TYPE, carry.dropped)})"
