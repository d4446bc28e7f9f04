"""The names of tables and columns."""

import hashlib
import re

from osyflow.check.report import Report
from osyflow.check.symbols import Entity, Field
from osyflow.diagnostics import Label

_MOST_BYTES = 63  # PostgreSQL cuts a longer name without a word
_HASH_DIGITS = 8
_MOST_COLUMNS = 1500  # PostgreSQL takes 1,600, and the engine adds a few
_RESERVED_TABLE_PREFIXES = ("osy_", "sqlite_", "pg_")
_RESERVED_COLUMN_PREFIX = "osy_"
_POSTGRES_SYSTEM_COLUMNS = frozenset({"tableoid", "xmin", "cmin", "xmax", "cmax", "ctid"})
_WORD_START = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")


def sql_name(name: str, suffix: str = "") -> str:
    """`name` in snake_case. One that is too long keeps its start, and ends in a hash of the whole."""
    encoded = (_WORD_START.sub("_", name).lower() + suffix).encode()
    if len(encoded) <= _MOST_BYTES:
        return encoded.decode()
    start = encoded[: _MOST_BYTES - _HASH_DIGITS - 1].decode(errors="ignore")
    return f"{start}_{hashlib.sha256(encoded).hexdigest()[:_HASH_DIGITS]}"


def name_tables(entities: list[Entity], report: Report) -> None:
    """Name each table and column. Bases must come before their subtypes."""
    tables: dict[str, Entity] = {}
    # A row records its subtype by its bare name, so namespaces cannot tell two apart.
    subtypes = {entity.name: entity for entity in entities if entity.base is None}
    columns: dict[Entity, dict[str, Field]] = {}
    for entity in entities:
        root = entity.root
        if entity is root:
            _name_table(entity, tables, report)
        elif (first := subtypes.setdefault(entity.name, entity)) is not entity:
            report.duplicate(f"an entity called '{entity.name}'", entity.span, first.span)
        entity.table = root.table
        for field in entity.fields.values():
            _name_column(field, columns.setdefault(root, {}), report)
    for root, taken in columns.items():
        if len(taken) > _MOST_COLUMNS:
            message = f"the table of '{root.name}' would have {len(taken)} columns, and the limit is {_MOST_COLUMNS}"
            report.error("too-many-fields", root.span, message, "Move some of the fields to an entity of their own.")


def _name_table(entity: Entity, tables: dict[str, Entity], report: Report) -> None:
    entity.table = sql_name(entity.name)
    first = tables.setdefault(entity.table, entity)
    if entity.table.startswith(_RESERVED_TABLE_PREFIXES):
        message = f"the table of '{entity.name}' would be \"{entity.table}\", which is reserved"
        hint = f"Rename the entity. No table may start with {', '.join(_RESERVED_TABLE_PREFIXES)}."
        report.error("reserved-name", entity.span, message, hint)
    elif first is not entity:
        message = f"'{first.key}' and '{entity.key}' would both be stored in the table \"{entity.table}\""
        ours, other = (first, entity) if entity.built_in else (entity, first)
        related = [] if other.built_in else [Label(other.span, "the other entity")]
        report.error("table-name-collision", ours.span, message, "Rename one of the entities.", related)


def _name_column(field: Field, taken: dict[str, Field], report: Report) -> None:
    field.column = sql_name(field.name, "" if field.target is None else "_id")
    first = taken.setdefault(field.column, field)
    if field.column.startswith(_RESERVED_COLUMN_PREFIX) or field.column in _POSTGRES_SYSTEM_COLUMNS:
        message = f"the column of '{field.name}' would be \"{field.column}\", which is reserved"
        report.error("reserved-name", field.span, message, "Rename the field.")
    elif first is not field and (first.name, first.type) != (field.name, field.type):
        message = (
            f"'{first.entity.name}.{first.name}' and '{field.entity.name}.{field.name}' would both be stored in "
            f'the column "{field.column}" of "{field.entity.table}"'
        )
        shared = first.name == field.name
        hint = "Subtypes share one table: give the fields one type, or rename one." if shared else "Rename one."
        report.error("column-name-collision", field.span, message, hint, [Label(first.span, "the other field")])
