"""From the description of the tables that a database has to the statements that give it a program's."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from osyflow.store import ddl
from osyflow.store.dialects import Dialect
from osyflow.store.errors import SchemaMismatch
from osyflow.store.tables import Column, Generated, Index, Kind, Table, Trigger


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
    """A database's tables and triggers, as it records them in JSON. The order of tables and columns does not count."""

    tables: dict[str, TableLayout] = {}
    triggers: frozenset[Trigger] = frozenset()


def describe(dialect: Dialect, tables: Sequence[Table], triggers: Sequence[Trigger]) -> Layout:
    def column(of: Column) -> ColumnLayout:
        return ColumnLayout(of.kind, of.nullable, ddl.default_sql(dialect, of), of.references, of.cleared)

    def table(of: Table) -> TableLayout:
        return TableLayout({each.name: column(each) for each in of.columns}, of.key, frozenset(of.indexes), of.entity)

    return Layout({each.name: table(each) for each in tables}, frozenset(triggers))


def additions(dialect: Dialect, old: Layout, tables: Sequence[Table], triggers: Sequence[Trigger]) -> list[str]:
    """Statements that add tables and columns, and replace indexes and triggers.

    Raises `SchemaMismatch` with every difference that they cannot bridge.
    """
    new = describe(dialect, tables, triggers)
    if reasons := list(_obstacles(old, new, tables)):
        raise SchemaMismatch(reasons)
    drops = [ddl.drop_trigger(dialect, trigger) for trigger in old.triggers - new.triggers]
    creations: list[str] = []
    constraints: list[str] = []
    for table in tables:
        before = old.tables.get(table.name)
        columns = [column for column in table.columns if before is None or column.name not in before.columns]
        indexes = before.indexes if before else frozenset()
        if before is None:
            creations += ddl.create_table(dialect, table)
        else:
            creations += [ddl.add_column(dialect, table, column) for column in columns]
        drops += [ddl.drop_index(dialect, table, index) for index in indexes.difference(table.indexes)]
        constraints += [ddl.create_index(dialect, table, index) for index in table.indexes if index not in indexes]
        constraints += ddl.add_references(dialect, table, columns)
    for trigger in triggers:
        if trigger not in old.triggers:
            constraints += ddl.create_trigger(dialect, trigger)
    return drops + creations + constraints


def _obstacles(old: Layout, new: Layout, tables: Sequence[Table]) -> Iterator[str]:
    for name in sorted(old.tables.keys() - new.tables.keys()):
        yield f"table '{name}' is no longer in the program"
    for table in tables:
        before, after = old.tables.get(table.name), new.tables[table.name]
        if before is None:
            continue
        if (before.key, before.entity) != (after.key, after.entity):
            yield f"table '{table.name}' has a different key"
        for name in sorted(before.columns.keys() - after.columns.keys()):
            yield f"column '{table.name}.{name}' is no longer in the program"
        for column in table.columns:
            if obstacle := _column_obstacle(column, before.columns.get(column.name), after.columns[column.name]):
                yield f"column '{table.name}.{column.name}' {obstacle}"


def _column_obstacle(column: Column, before: ColumnLayout | None, after: ColumnLayout) -> str | None:
    if before is None:
        if isinstance(column.default, Generated) or (column.default is None and not column.nullable):
            return "is new, and needs a constant default or to be optional, for the rows that exist"
        return None
    if before.kind is not after.kind:
        return f"changes from {before.kind.value} to {after.kind.value}"
    if before.references != after.references:
        return "refers to a different table"
    if (before.nullable, before.cleared) != (after.nullable, after.cleared):
        return f"becomes {'optional' if after.cleared or after.nullable > before.nullable else 'required'}"
    if before.default != after.default:
        return "has a different default"
    return None
