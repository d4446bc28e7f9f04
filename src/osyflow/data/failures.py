"""Words for a commit that the store refused."""

from osyflow.data.tables import unique_index
from osyflow.library.errors import ConflictException, OsyException, ValidationException
from osyflow.model.schema import Entity, Schema
from osyflow.store.writes import Conflict, Failure, Locked, ReferenceViolation, Rejected, UniqueViolation


def explain(schema: Schema, failure: Failure) -> OsyException:
    """A `ConflictException` for a lost race, and otherwise a `ValidationException` that names the field."""
    if isinstance(failure, Rejected):
        return ValidationException(f"The database refused the change: {failure.message}")
    if isinstance(failure, Locked):
        return ConflictException("Someone else is changing one of the rows.")
    entities = [entity for entity in schema.entities.values() if entity.table == failure.table]
    if isinstance(failure, Conflict):
        name = f"{entities[0].name} {failure.key[0]}" if entities else "A row"
        return ConflictException(f"{name} was changed or deleted by someone else after it was read.")
    if isinstance(failure, UniqueViolation):
        return ValidationException(_describe_clash(entities, failure))
    return ValidationException(_describe_dangling(entities, failure))


def _describe_clash(entities: list[Entity], failure: UniqueViolation) -> str:
    for entity in entities:
        for unique in entity.uniques:
            if unique_index(entity, unique).name == failure.index:
                names = ", ".join(f"{entity.name}.{name}" for name in unique.fields)
                if unique.message:
                    return f"{unique.message} ({names})"
                return f"{names} must be unique, and another row has the same value."
    return f"Another row of '{failure.table}' has the same {', '.join(failure.columns)}."


def _describe_dangling(entities: list[Entity], failure: ReferenceViolation) -> str:
    fields = (field for entity in entities for field in entity.fields.values() if field.column == failure.column)
    field = next(fields, None)
    name = f"{field.owner}.{field.name}" if field else f"'{failure.table}'.{failure.column}"
    return f"{name} would refer to a row that does not exist, or that is being deleted."
