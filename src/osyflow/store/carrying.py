"""How the rows of a table get from one version's columns to the next's."""

from collections.abc import Mapping

from msgspec import Struct

from osyflow.store.dialects import Dialect
from osyflow.store.tables import TYPE, Column, Kind, quote


class Origin(Struct, frozen=True):
    """A former `column`, in which each text of `renamed` gives way to its partner, or else one `value` for all rows.

    The column has the same kind as the new one, or holds integers that become decimals or doubles.
    """

    column: str | None = None
    value: object = None
    renamed: tuple[tuple[str, str], ...] = ()


Origins = dict[str, Origin]
"""By the former name of the rows' entity. The rows of an entity that is left out may get anything."""


class Carry(Struct, frozen=True):
    """`origins` has every new column. The rows of the `dropped` entities, which shared the table, are deleted."""

    former: str
    origins: dict[str, Origins]
    dropped: tuple[str, ...] = ()


def among_texts(dialect: Dialect, sql: str, texts: tuple[str, ...] | list[str]) -> str:
    return f"{sql} IN ({', '.join(dialect.literal(Kind.TEXT, text) for text in texts)})" if texts else "1 = 0"


def value_sql(dialect: Dialect, column: Column, origins: Origins, stored: Mapping[str, tuple[str, Kind]]) -> str:
    """A column's new value. `stored` says by what name and as what kind each former column is found."""
    groups: dict[str, list[str]] = {}
    for entity, origin in origins.items():
        groups.setdefault(_origin_sql(dialect, column, origin, stored), []).append(entity)
    *special, usual = groups or [_origin_sql(dialect, column, Origin(), stored)]
    cases = "".join(f" WHEN {among_texts(dialect, TYPE, groups[sql])} THEN {sql}" for sql in special)
    return f"CASE{cases} ELSE {usual} END" if special else usual


def _origin_sql(dialect: Dialect, column: Column, origin: Origin, stored: Mapping[str, tuple[str, Kind]]) -> str:
    wanted = dialect.types[column.kind]
    if origin.column is None:
        return f"CAST(NULL AS {wanted})" if origin.value is None else dialect.literal(column.kind, origin.value)
    name, kind = stored[origin.column]
    if kind is not column.kind:
        return f"CAST({quote(name)} AS {wanted})"
    cases = "".join(
        f" WHEN {dialect.literal(kind, former)} THEN {dialect.literal(kind, text)}" for former, text in origin.renamed
    )
    return f"CASE {quote(name)}{cases} ELSE {quote(name)} END" if cases else quote(name)
