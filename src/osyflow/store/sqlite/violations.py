"""Finds which unique index or reference a member broke, since SQLite's errors say little."""

from collections.abc import Callable, Mapping, Sequence

from osyflow.store.protocol import Row, Statement
from osyflow.store.tables import ID, Table, fit, quote
from osyflow.store.writes import Delete, Insert, Member, ReferenceViolation, UniqueViolation, Update, Upsert


def find_unique(constraint: str, member: Member) -> UniqueViolation | None:
    """`constraint` is the end of SQLite's message, which has either the index's name or its columns."""
    for table in {write.table for write in member}:
        for index in table.indexes:
            columns = ", ".join(f"{fit(table.name)}.{fit(column)}" for column in index.columns)
            if index.unique and constraint in (columns, f"index '{fit(index.name)}'"):
                return UniqueViolation(table.name, index.name, index.columns)
    return None


def find_reference(
    member: Member, tables: Mapping[str, Table], run: Callable[[Sequence[Statement]], list[list[Row]]]
) -> ReferenceViolation | None:
    """Looks for a dangling reference from or to the member's rows, while its writes are still in place."""
    among: tuple[str, ...]
    references = [(table, column) for table in tables.values() for column in table.columns if column.references]
    for write in member:
        for table, column in references:
            if isinstance(write, Delete) and column.references == write.table.name:
                among, key = (column.name,), write.key
            elif isinstance(write, Insert | Upsert) and table.name == write.table.name:
                among, key = table.key, write.table.key_of(write.row)
            elif isinstance(write, Update) and table.name == write.table.name and column.name in write.values:
                among, key = table.key, write.key
            else:
                continue
            reference = f"t.{quote(column.name)}"
            dangling = (
                f"SELECT 1 FROM {quote(table.name)} AS t WHERE {' AND '.join(f't.{quote(name)} = ?' for name in among)}"
                f" AND {reference} IS NOT NULL"
                f" AND NOT EXISTS (SELECT 1 FROM {quote(column.references or '')} WHERE {ID} = {reference}) LIMIT 1"
            )
            if run([(dangling, key)])[0]:
                return ReferenceViolation(table.name, column.name)
    return None
