"""The description of its tables and triggers that a database keeps."""

from collections.abc import Sequence

from msgspec import Struct

from osyflow.store import ddl
from osyflow.store.dialects import Dialect
from osyflow.store.tables import Column, Index, Kind, Table, Trigger


class ColumnLayout(Struct, frozen=True):
    kind: Kind
    nullable: bool
    default: str | None
    """As SQL."""
    references: str | None
    cleared: bool


class TableLayout(Struct, frozen=True):
    columns: dict[str, ColumnLayout]
    key: tuple[str, ...]
    indexes: frozenset[Index]
    entity: bool


class Layout(Struct, frozen=True):
    """It is stored as JSON. The order of tables and columns does not count."""

    tables: dict[str, TableLayout] = {}
    triggers: frozenset[Trigger] = frozenset()


def describe_column(dialect: Dialect, column: Column) -> ColumnLayout:
    default = ddl.default_sql(dialect, column)
    return ColumnLayout(column.kind, column.nullable, default, column.references, column.cleared)


def describe(dialect: Dialect, tables: Sequence[Table], triggers: Sequence[Trigger]) -> Layout:
    def table(of: Table) -> TableLayout:
        columns = {column.name: describe_column(dialect, column) for column in of.columns}
        return TableLayout(columns, of.key, frozenset(of.indexes), of.entity)

    return Layout({each.name: table(each) for each in tables}, frozenset(triggers))
