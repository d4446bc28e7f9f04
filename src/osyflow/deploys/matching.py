"""Which old entity and field each new one continues, and so how the rows are carried across."""

from collections.abc import Callable, Iterator

from osyflow.deploys.names import former_name
from osyflow.model.renames import Renames
from osyflow.model.schema import TYPE_COLUMN, Entity, Field, Schema
from osyflow.store.carrying import Carry, Origin, Origins

_CONVERSIONS = {
    *(("int", kind) for kind in ("long", "decimal", "double")),
    *(("long", kind) for kind in ("int", "decimal", "double")),
    ("enum", "string"),
    ("string", "enum"),
    ("Guid", "row"),
    ("row", "Guid"),
}
"""The changes of type that keep a field's values, though some only if the rows allow it. Others drop the field."""


def own_type(entity: Entity) -> list[str] | None:
    """What selects the rows of exactly this entity in its table."""
    return [entity.name] if entity.root.subtypes else None


def family_types(entity: Entity) -> list[str] | None:
    return [member.name for member in entity.family()] if entity.base else None


def declared_fields(entity: Entity) -> Iterator[Field]:
    return (field for field in entity.fields.values() if field.owner == entity.name and field.name != "Id")


class Matching:
    """An entity is continued only if its table is: one that moves to another hierarchy is dropped and made anew."""

    def __init__(self, old: Schema, new: Schema, renames: Renames) -> None:
        self.old, self.new, self.renames = old, new, renames
        namesakes = {
            entity: before
            for entity in new.entities.values()
            if (before := old.entities.get(former_name(renames.entities, entity.name)))
        }
        self.tables: dict[str, str] = {}
        """The former name of each table that is continued."""
        for entity, before in sorted(namesakes.items(), key=lambda pair: pair[0].table != pair[1].table):
            if entity.table not in self.tables and before.table not in self.tables.values():
                self.tables[entity.table] = before.table
        self.entities = {new: old for new, old in namesakes.items() if self.tables.get(new.table) == old.table}
        """The old entity, for each new one that continues one."""
        self.dropped = [entity for entity in old.entities.values() if entity not in self.entities.values()]

    def namesake(self, entity: Entity, field: Field) -> Field | None:
        """The field that the entity's rows had under this one's name, whatever its type."""
        name = former_name(self.renames.fields.get(field.owner, {}), field.name)
        fields = self.entities[entity].fields
        return fields.get(name) or fields.get(field.name)

    def former(self, entity: Entity, field: Field) -> Field | None:
        """The field whose values this one gets, in the entity's rows."""
        before = self.namesake(entity, field)
        return before if before and (before.kind == field.kind or (before.kind, field.kind) in _CONVERSIONS) else None

    def dropped_fields(self, entity: Entity) -> list[Field]:
        kept = {self.former(entity, field) for field in entity.fields.values()}
        return [field for field in self.entities[entity].fields.values() if field not in kept]

    def renamed_members(self, before: Field) -> dict[str, str]:
        return self.renames.members.get(before.enum.__qualname__, {}) if before.kind == "enum" else {}

    def carries(self, value_of: Callable[[Entity, Field], object]) -> dict[str, Carry]:
        """`value_of` gives what a new field holds in the entity's existing rows."""
        carries = {}
        for table, former in self.tables.items():
            origins: dict[str, Origins] = {name: {} for name in self.new.tables[table].names}
            family = {new: old for new, old in self.entities.items() if new.table == table}
            types = tuple((old.name, new.name) for new, old in family.items() if old.name != new.name)
            for entity, before in family.items():
                for field in self.dropped_fields(entity):
                    if field.column in origins:
                        origins[field.column][before.name] = Origin()
                for field in entity.fields.values():
                    source = self.former(entity, field)
                    origins[field.column][before.name] = (
                        Origin(source.column, renamed=tuple(self.renamed_members(source).items()))
                        if source
                        else Origin(value=value_of(entity, field))
                    )
                if TYPE_COLUMN in origins:
                    named = Origin(TYPE_COLUMN, renamed=types) if before.root.subtypes else Origin(value=entity.name)
                    origins[TYPE_COLUMN][before.name] = named
            dropped = tuple(entity.name for entity in self.dropped if entity.table == former)
            carries[table] = Carry(former, origins, dropped)
        return carries
