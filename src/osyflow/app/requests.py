"""The work behind each method of `App`. All of it runs on the engine's thread, as the request's caller."""

from collections.abc import Mapping, Sequence
from typing import Any

from osyflow import query
from osyflow.app import arguments
from osyflow.app.snapshots import Snapshot, identify
from osyflow.data import Row
from osyflow.engine.caller import Caller
from osyflow.library.errors import InvalidOperationException, NotAuthorized, NotFoundException, ValidationException
from osyflow.model.program import Function, Program, Workflow
from osyflow.model.schema import Entity


def function_for(program: Program, name: str, positional: Sequence[Any], named: Mapping[str, Any]) -> Function:
    overloads = program.functions.get(name)
    if not overloads:
        raise NotFoundException(arguments.unknown("function", name, program.functions))
    function = overloads[0]
    if len(overloads) > 1:
        fitting = [each for each in overloads if arguments.mismatch(each.parameters, positional, named) is None]
        if len(fitting) > 1:
            raise ValidationException(f"The arguments' names fit {len(fitting)} overloads of {name}. Rename one.")
        function = fitting[0] if fitting else function
    if function.only_in_workflows:
        raise InvalidOperationException(f"{name} waits, so only a workflow's body can call it.")
    return function


def entity_named(program: Program, name: str) -> Entity:
    if name not in program.schema.entities:
        raise NotFoundException(arguments.unknown("entity", name, program.schema.entities))
    return program.schema.entities[name]


def check_caller(context: Caller) -> None:
    unit = context.unit
    if unit.user_id is not None and unit.current_user() is None:
        principal = unit.schema.principal
        missing = f"there is no {principal.name} {unit.user_id}" if principal else "no entity is marked [Principal]"
        raise NotAuthorized(f"The user is not known: {missing}.")


def _identify(context: Caller, row: Snapshot) -> tuple[Entity, str]:
    """By name, since the snapshot may come from another app, or from before a deploy."""
    entity, row_id = identify(row)
    return entity_named(context.program, context.engine.versions.renames.entities.get(entity.name, entity.name)), row_id


def find_row(context: Caller, row: Any) -> Any:
    """The row of a snapshot, or of an id."""
    if isinstance(row, Snapshot):
        return arguments.find(context.unit, *_identify(context, row))
    row_id = arguments.row_id(row)
    roots = (entity for entity in context.unit.schema.entities.values() if entity.base is None)
    found = next(filter(None, (context.unit.find(entity, row_id) for entity in roots)), None)
    if found is None:
        raise NotFoundException(f"There is no row with the id {row_id}.")
    return found


def workflow_of(context: Caller, entity: Entity, name: str | None, event: str | None = None) -> Workflow:
    tracking = context.current.reactions[entity].tracking
    if name is not None and all(each.name != name for each in tracking):
        raise NotFoundException(arguments.unknown(f"workflow on {entity.name}", name, (each.name for each in tracking)))
    tracking = [each for each in tracking if name in (None, each.name)]
    if not tracking:
        raise NotFoundException(f"No workflow tracks {entity.name}.")
    found = [each for each in tracking if event is None or event in each.events]
    if not found:
        raise NotFoundException(arguments.unknown("event", str(event), (n for each in tracking for n in each.events)))
    if len(found) > 1:
        example = f"'{found[0].name}.{event}'" if event else f"workflow='{found[0].name}'"
        raise ValidationException(f"{' and '.join(each.name for each in found)} all fit. Name one, as in {example}.")
    return found[0]


def run_key(context: Caller, row: Any, workflow: str | None) -> tuple[str, str]:
    """A snapshot is enough even if its row has been deleted, since the run's record outlives the row."""
    if isinstance(row, Snapshot):
        entity, row_id = _identify(context, row)
    else:
        found = find_row(context, row)
        entity, row_id = found.entity, found.id
    return row_id, workflow_of(context, entity, workflow).name


def create(context: Caller, name: str, fields: Mapping[str, Any]) -> Any:
    entity = entity_named(context.program, name)
    if entity.is_abstract:
        raise ValidationException(f"{name} is abstract, so a row must be of one of its subtypes.")
    return context.unit.create(entity, arguments.field_values(context.unit, entity, fields))


def update(context: Caller, row: Any, fields: Mapping[str, Any]) -> Any:
    found = find_row(context, row)
    if "Id" in fields:
        raise ValidationException("A row's Id cannot change.")
    assign(found, arguments.field_values(context.unit, found.entity, fields))
    return found


def assign(row: Row, values: Mapping[str, Any]) -> None:
    for name, value in values.items():
        setattr(row, f"m_{name}", value)


def search(context: Caller, name: str, equal: Mapping[str, Any], skip: int, take: int | None) -> list[Any]:
    entity = entity_named(context.program, name)
    values = arguments.field_values(context.unit, entity, equal)
    filters = [(field, "==", value.id if isinstance(value, Row) else value) for field, value in values.items()]
    for option, count in (("skip", skip), ("take", take or 0)):
        if type(count) is not int or count < 0:
            raise ValidationException(f"'{option}' must be a whole number that is not negative, and is {count!r}.")
    return query.search(entity, filters=filters, skip=skip, take=take).to_list(context.unit)


def raise_event(context: Caller, row: Any, name: str, positional: Sequence[Any], named: Mapping[str, Any]) -> Any:
    found = find_row(context, row)
    qualifier, _, name = name.rpartition(".")
    workflow = workflow_of(context, found.entity, qualifier or None, name)
    parameters, given, key = workflow.events[name].parameters, dict(named), None
    if (
        all(parameter.name != "key" for parameter in parameters[len(positional) :])
        and (named_key := given.pop("key", None)) is not None
    ):
        key = str(named_key)
    context.raise_event(
        workflow.name, found, name, arguments.bind(context.unit, name, parameters, positional, given), key
    )
    return found
