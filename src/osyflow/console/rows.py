"""An entity's stored rows, and what to call each one."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from msgspec import Struct

from osyflow.console import statements, wording
from osyflow.console.visit import Visit
from osyflow.model.schema import TYPE_COLUMN, Entity, Field
from osyflow.store import run_queries
from osyflow.store.protocol import Row

NEWEST = 2**63 - 1
"""Above every row's place in the order of creation."""

_NAMING = ("Name", "Title", "Reference", "Number", "Subject", "Label", "Email")
_LONGEST_LABEL = 60


class StoredRow(Struct, frozen=True):
    entity: Entity
    values: Sequence[Any]
    order: int

    @property
    def id(self) -> str:
        return str(self.values[0])

    @property
    def label(self) -> str:
        field = naming_field(self.entity)
        name = str(self.values[field.position] or "").strip() if field else ""
        return wording.shortened(name, _LONGEST_LABEL) or unnamed(self.entity.name, self.id)

    @property
    def fields(self) -> list[Field]:
        return list(self.entity.fields.values())[1:]


def unnamed(entity: str, row_id: str) -> str:
    return f"{entity} {wording.short_id(row_id)}"


def naming_field(entity: Entity) -> Field | None:
    """The text that people most likely know a row by: one with a telling name, or else a unique or a required one."""
    texts = [field for field in entity.fields.values() if field.kind == "string"]
    unique = {each.fields for member in entity.lineage() for each in member.uniques}
    ranked = [
        *(field for name in _NAMING for field in texts if field.name == name),
        *(field for field in texts if (field.name,) in unique),
        *(field for field in texts if field.required),
    ]
    return next(iter(ranked), None)


def types_of(entity: Entity) -> list[str] | None:
    """None for a whole table."""
    return [each.name for each in entity.family()] if entity.base else None


def scope_of(visit: Visit, entity: Entity) -> str:
    """SQL for "the row is of this entity, or of a subtype"."""
    return run_queries.of_types(visit.reader.dialect, types_of(entity))


def decode(visit: Visit, entity: Entity, found: list[Row]) -> list[StoredRow]:
    """`found` is from one of the statements that list rows."""
    schema = visit.program.schema
    table = schema.tables[entity.table]
    convert = visit.reader.dialect.row_decoder(column.kind for column in table.columns)
    typed = table.positions.get(TYPE_COLUMN)
    return [
        StoredRow(entity if typed is None else schema.entities.get(row[typed], entity), convert(row[:-1]), row[-1])
        for row in found
    ]


def load(visit: Visit, wanted: Iterable[tuple[Entity, str]]) -> dict[str, StoredRow]:
    """By id, those that exist."""
    ids: dict[Entity, set[str]] = defaultdict(set)
    for entity, row_id in wanted:
        ids[entity.root].add(row_id)
    rows: dict[str, StoredRow] = {}
    for entity, among in ids.items():
        table = visit.program.schema.tables[entity.table]
        found = visit.reader.read(*statements.row_list_among(visit.reader.dialect, table, list(among)))
        rows |= {row.id: row for row in decode(visit, entity, found)}
    return rows


def of_runs(visit: Visit, keys: Iterable[tuple[str, str]]) -> dict[str, StoredRow]:
    workflows = visit.program.workflows
    return load(visit, ((workflows[name].entity, row_id) for row_id, name in keys if name in workflows))


def referred_to(visit: Visit, rows: Iterable[StoredRow]) -> dict[str, StoredRow]:
    entities = visit.program.schema.entities
    references = ((field, row.values[field.position]) for row in rows for field in row.fields if field.kind == "row")
    return load(visit, ((entities[field.target], row_id) for field, row_id in references if row_id))
