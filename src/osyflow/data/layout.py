"""All that the hot paths need to know about one entity, worked out once."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Any

from osyflow.data.constraints import make_check, only_refuses_null
from osyflow.data.rows import to_held
from osyflow.data.tables import bare_value
from osyflow.library.errors import InvalidOperationException
from osyflow.model import plan
from osyflow.model.schema import TYPE_COLUMN, Entity, Field, Schema
from osyflow.store.dialects import Dialect
from osyflow.store.tables import Table


def bits(fields: Iterable[Field]) -> int:
    return sum({1 << field.position for field in fields})


class Layout:
    """Each list covers inherited members too."""

    def __init__(self, schema: Schema, entity: Entity) -> None:
        self._schema = schema
        self.entity = entity
        self.table: Table = schema.tables[entity.table]
        self.fields = fields = [field for field in entity.fields.values() if field.position]
        """Without `Id`."""
        lineage = list(entity.lineage())[::-1]
        self.type_position = self.table.positions.get(TYPE_COLUMN)
        self.family = {member.name: member for member in entity.root.family()}

        self.template: list[Any] = [None] * len(entity.columns)
        """A new row, before the defaults that have to be computed."""
        if self.type_position is not None:
            self.template[self.type_position] = entity.name
        for field in fields:
            if field.default is None or field.constant_default:
                self.template[field.position] = default_of(field)
        self.computed = [field for field in fields if field.default and not field.constant_default]
        self.stamps = [field for field in fields if field.stamp]
        self.modified = bits(field for field in fields if field.stamp == "modified")

        self.checks = [
            (field.position, check, only_refuses_null(entity, field))
            for field in fields
            if (check := make_check(entity, field))
        ]
        self.invariants = [invariant for owner in lineage for invariant in owner.invariants]
        self.immutable = [field for field in fields if field.immutable or field.stamp == "created"]
        self.tracked = [field for field in fields if field.tracked_by]
        self.owned = bits(self.tracked)
        self.texts = [field.position for field in fields if field.kind == "string"]
        self.arrays = [field for field in fields if field.kind == "bytes"]
        self.concurrency = bits(field for field in fields if field.concurrency_check)
        unique = [name for owner in lineage for each in owner.uniques for name in each.fields]
        self.constrained = self.bits_of(unique) | bits(field for field in fields if field.kind == "row")
        """The fields that a unique index or a foreign key judges."""
        denials = [rule for owner in lineage for rule in owner.rules if "read" in rule.verbs]
        self.maskable = self.bits_of(name for rule in denials for name in rule.fields)
        self.security_message = next((own.security_message for own in entity.lineage() if own.security_message), None)
        names = {owner.name for owner in lineage}
        self.referrers = [
            (other, field)
            for other in schema.entities.values()
            for field in other.fields.values()
            if field.owner == other.name and field.target in names
        ]
        self.judged: dict[str, int] = {}
        """The fields that the rules of each verb read, once that has been asked."""
        self._enums = [field for field in fields if field.kind == "enum"]
        self._decoders: dict[Dialect, Callable[[Sequence[Any]], list[Any]]] = {}

    @cached_property
    def governing(self) -> int:
        """The fields that could decide what someone may read: those that any read rule names, on whichever entity."""
        rules = (each for entity in self._schema.entities.values() for each in entity.rules if "read" in each.verbs)
        nodes = (node for each in rules for node in plan.walk(plan.read_plan(each.rule.plan)))
        return self.bits_of(node.name for node in nodes if isinstance(node, plan.Member))

    def bits_of(self, names: Iterable[str]) -> int:
        fields = self.entity.fields
        return bits(fields[name] for name in names if name in fields)

    def entity_of(self, record: Sequence[Any]) -> Entity:
        """The entity of a stored row of this table."""
        if self.type_position is None:
            return self.entity
        name = record[self.type_position]
        if name not in self.family:
            raise self._unusable(record, f"its {TYPE_COLUMN} {name!r} is no entity")
        return self.family[name]

    def decode(self, dialect: Dialect, record: Sequence[Any]) -> list[Any]:
        """The values of a row of exactly this entity, from the database's form."""
        decoder = self._decoders.get(dialect)
        if decoder is None:
            decoder = self._decoders[dialect] = dialect.row_decoder(column.kind for column in self.table.columns)
        try:
            values = decoder(record)
        except (ArithmeticError, TypeError, ValueError) as error:
            raise self._unusable(record, "it holds a value of the wrong type") from error
        for field in self._enums:
            if (name := values[field.position]) is not None:
                if name not in field.enum.members:
                    raise self._unusable(record, f"its {field.column} {name!r} is no {field.enum.__name__}")
                values[field.position] = field.enum.members[name]
        return values

    def _unusable(self, record: Sequence[Any], reason: str) -> InvalidOperationException:
        """Other tools write these tables too."""
        return InvalidOperationException(f"Row {record[0]} of the table '{self.table.name}' cannot be read: {reason}.")


def default_of(field: Field) -> Any:
    """The field's default, computed now, as a row holds it."""
    return bare_value(field) if field.default is None else to_held(field, field.default())
