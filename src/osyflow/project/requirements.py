"""What an old version's code needs of the current program, and whether a new program still offers it."""

from collections.abc import Iterator

from msgspec import Struct

from osyflow.library.values import Enum
from osyflow.model.present import NUMBERS, Present
from osyflow.model.program import Program, Workflow
from osyflow.model.renames import Renames
from osyflow.model.schema import Entity, Field


class FieldType(Struct, frozen=True):
    """`of` is the entity of a `row`, or the key of an `enum`."""

    kind: str
    of: str = ""


class Needs(Struct):
    """In the old version's own names. Dictionaries with no values are sets that keep their order."""

    entities: dict[str, tuple[str, ...]] = {}
    """With the bases of each."""
    fields: dict[tuple[str, str], FieldType] = {}
    written: dict[tuple[str, str], bool] = {}
    """The fields that it sets, and whether it ever sets one to null."""
    creations: dict[tuple[str, tuple[str, ...], tuple[str, ...]], None] = {}
    """For each `new`: the entity, the fields that it gives, and those that it had to give even then."""
    members: dict[tuple[str, str], None] = {}
    enums: dict[str, dict[str, int]] = {}
    """With the numbers of their members."""
    ordered: dict[str, None] = {}
    """The enums whose order it leaves to the database or to the library, which know only the present one."""
    numbered: dict[str, None] = {}
    """The enums that it has the database cast to or from numbers."""
    workflows: dict[str, tuple[str, str]] = {}
    """Those that it runs, starts or asks about, with the entity and field that each tracks."""
    own: dict[str, None] = {}
    """The workflows that it is the code of."""
    events: dict[tuple[str, str], None] = {}
    externs: dict[str, None] = {}


class Audit:
    def __init__(self, new: Program, renames: Renames) -> None:
        self._new = new
        self._renames = renames
        self._present = Present.of(new, renames)

    def unmet(self, needs: Needs) -> Iterator[str]:
        for name, bases in needs.entities.items():
            yield from self._check_entity(name, bases)
        for (entity, name), type_ in needs.fields.items():
            yield from self._check_field(entity, name, type_)
        yield from self._check_writes(needs)
        for entity, given, demanded in needs.creations:
            yield from self._check_creation(entity, given, demanded)
        yield from self._check_enums(needs)
        yield from self._check_workflows(needs)
        yield from (
            f"calls the extern {name}, which is gone" for name in needs.externs if name not in self._new.externs
        )

    def _entity(self, name: str) -> Entity | None:
        return self._new.schema.entities.get(self._renames.entities.get(name, name))

    def _field(self, entity_name: str, name: str) -> Field | None:
        entity = self._entity(entity_name)
        if entity is None:
            return None
        return entity.fields.get(self._renames.fields_of(each.name for each in entity.lineage()).get(name, name))

    def _workflow(self, name: str) -> Workflow | None:
        return self._new.workflows.get(self._renames.workflows.get(name, name))

    def _check_entity(self, name: str, bases: tuple[str, ...]) -> Iterator[str]:
        entity = self._entity(name)
        if entity is None:
            yield f"uses the entity {name}, which is gone"
            return
        for base in filter(None, map(self._entity, bases)):
            if base not in entity.lineage():
                yield f"uses {name} as a kind of {base.name}, which it no longer is"

    def _check_field(self, entity: str, name: str, was: FieldType) -> Iterator[str]:
        field = self._field(entity, name)
        if field is None:
            if self._entity(entity) is not None:
                yield f"uses the field {entity}.{name}, which is gone"
            return
        now = field.enum.__qualname__ if field.enum else field.target or field.kind
        before = self._renames.entities.get(was.of, was.of) if was.kind == "row" else was.of or was.kind
        if before != now and not (before in NUMBERS and now in NUMBERS):
            yield f"uses the field {entity}.{name} as {before}, and it is now {now}"

    def _check_writes(self, needs: Needs) -> Iterator[str]:
        for (entity, name), sets_null in needs.written.items():
            field = self._field(entity, name)
            if field is None:
                continue
            if field.tracked_by and not any(
                self._renames.workflows.get(each, each) == field.tracked_by for each in needs.own
            ):
                yield f"sets {entity}.{name}, which only the workflow {field.tracked_by} may now set"
            elif sets_null and (field.required or not (field.nullable or field.kind in ("string", "bytes", "row"))):
                yield f"sets {entity}.{name} to null, which it can no longer be"

    def _check_creation(self, name: str, given: tuple[str, ...], demanded: tuple[str, ...]) -> Iterator[str]:
        entity = self._entity(name)
        if entity is None:
            return
        if entity.is_abstract:
            yield f"creates rows of {name}, which is now abstract"
        # What was required before, and is not given here, the code sets afterwards.
        supplied = {self._field(name, each) for each in (*given, *demanded)}
        for field in entity.fields.values():
            starts_null = field.default is None and (field.nullable or field.kind in ("string", "bytes", "row", "enum"))
            must_have_value = field.required or (field.kind == "enum" and not field.nullable)
            if starts_null and must_have_value and not field.stamp and field not in supplied:
                yield f"creates rows of {name} without {field.name}, which is now required and has no default"

    def _check_enums(self, needs: Needs) -> Iterator[str]:
        for key, numbers in needs.enums.items():
            if not issubclass(self._new.types.get(key, object), Enum):
                continue
            renamed = self._renames.members.get(key, {})
            numbers = {renamed.get(name, name): number for name, number in numbers.items()}
            if key in needs.ordered and self._present.is_reordered(key, list(numbers)):
                yield f"sorts or queries by the order of the enum {key}, which has changed"
            if key in needs.numbered and self._present.is_renumbered(key, numbers):
                yield f"queries by the numbers of the enum {key}, which have changed"
        for key, name in needs.members:
            now = self._present.enums.get(key)
            if now is not None and self._renames.members.get(key, {}).get(name, name) not in now:
                yield f"uses the enum member {key}.{name}, which is gone"

    def _check_workflows(self, needs: Needs) -> Iterator[str]:
        for name, (entity, field) in needs.workflows.items():
            workflow = self._workflow(name)
            if workflow is None:
                yield f"uses the workflow {name}, which is gone"
            elif workflow.field is not self._field(entity, field):
                yield f"uses the workflow {name}, which no longer tracks {entity}.{field}"
        for name, event in needs.events:
            workflow = self._workflow(name)
            if workflow and self._renames.events.get(workflow.name, {}).get(event, event) not in workflow.events:
                yield f"raises the event {name}.{event}, which is gone"
