"""The table that holds an entity and its subtypes."""

from collections.abc import Iterator
from typing import Any

from osyflow.data.constraints import takes_null
from osyflow.library.values import Type
from osyflow.model.schema import TYPE_COLUMN, Entity, Field, Schema, Unique
from osyflow.store.tables import Column, Generated, Index, Kind, Table, fit, quote

KINDS = {
    "string": Kind.TEXT,
    "enum": Kind.TEXT,
    "int": Kind.INTEGER,
    "long": Kind.INTEGER,
    "decimal": Kind.DECIMAL,
    "double": Kind.DOUBLE,
    "bool": Kind.BOOLEAN,
    "DateTime": Kind.INSTANT,
    "DateOnly": Kind.DATE,
    "TimeOnly": Kind.TIME,
    "TimeSpan": Kind.DURATION,
    "Guid": Kind.GUID,
    "row": Kind.GUID,
    "bytes": Kind.BYTES,
}


def bare_value(field: Field) -> Any:
    """What a field with no default starts as. A bare enum has to be given."""
    if field.kind == "enum" or field.kind == "row":
        return None
    return Type(field.kind, nullable=field.nullable).default()


def describe_table(schema: Schema, root: Entity) -> Table:
    columns = [_describe_column(schema, root, field) for field in root.columns]
    indexes = {index.name: index for index in _describe_indexes(root)}
    doubles = {column.name for column in columns if column.kind is Kind.DOUBLE}
    for names in [index.columns for index in indexes.values() if doubles.intersection(index.columns)]:
        name = _index_name("sorted", root.table, names)
        indexes[name] = Index(name, names, sorts_doubles=True)
    return Table(root.table, columns, indexes=indexes.values(), entity=True)


def unique_index(entity: Entity, unique: Unique) -> Index:
    """A subtype's `Unique` covers the rows of that subtype only."""
    columns = _columns(entity, unique.fields)
    if entity.base is None:
        return Index(_index_name("unique", entity.table, columns), columns, unique=True)
    names = ", ".join("'" + member.name.replace("'", "''") + "'" for member in entity.family())
    name = _index_name("unique", f"{entity.table}.{entity.name.lower()}", columns)
    return Index(name, columns, unique=True, where=f"{quote(TYPE_COLUMN)} IN ({names})")


def _describe_column(schema: Schema, root: Entity, field: Field) -> Column:
    kind = KINDS[field.kind]
    if field.position == 0:
        return Column(field.column, kind, default=Generated.GUID)
    if field.column == TYPE_COLUMN:
        return Column(field.column, kind, default=root.name)
    # The rows of other entities in the table have nothing to put in a subtype's column.
    nullable = takes_null(field) or field.owner != root.name
    if field.kind == "row":
        sharers = [
            other for member in root.family() for other in member.fields.values() if other.column == field.column
        ]
        cleared = not any(other.required for other in sharers)
        return Column(field.column, kind, nullable, references=schema.entities[field.target].table, cleared=cleared)
    return Column(field.column, kind, nullable, _column_default(field))


def _column_default(field: Field) -> object:
    if field.stamp:
        return Generated.NOW
    if field.default is None:
        return bare_value(field)
    return field.default() if field.constant_default else None


def _describe_indexes(root: Entity) -> Iterator[Index]:
    wanted: list[tuple[str, ...]] = []
    for entity in root.family():
        yield from (unique_index(entity, unique) for unique in entity.uniques)
        wanted += [_columns(entity, names) for names in entity.indexes]
    whole = [_columns(root, unique.fields) for unique in root.uniques]
    leading = {columns[0] for columns in (*wanted, *whole)}
    # Collections and deletes look rows up by their references.
    wanted += [(field.column,) for field in root.columns if field.kind == "row" and field.column not in leading]
    for columns in wanted:
        if columns not in whole:
            yield Index(_index_name("index", root.table, columns), columns)


def _columns(entity: Entity, names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(entity.fields[name].column for name in names)


def _index_name(purpose: str, table: str, columns: tuple[str, ...]) -> str:
    """No name holds a colon or a comma, so different indexes never get the same one."""
    return fit(f"osy_{purpose}:{table}:{','.join(columns)}")
