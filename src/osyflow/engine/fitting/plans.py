"""Saved queries after a deploy."""

from typing import Any

from msgspec import Struct, structs

from osyflow.engine.fitting.matching import Misfit
from osyflow.model import plan as plans
from osyflow.model.present import NUMBERS
from osyflow.model.renames import Renames
from osyflow.model.schema import Field, Schema


def rename_plan(plan: str, renames: Renames, schema: Schema | None = None) -> str:
    """A plan in the present names. Given the schema, it also reads each widened field as the number that it was."""
    return plans.write_plan(_rename(plans.read_plan(plan), renames, schema))


def _rename(part: Any, renames: Renames, schema: Schema | None) -> Any:
    if isinstance(part, tuple):
        return tuple(_rename(each, renames, schema) for each in part)
    if isinstance(part, plans.Kind):
        return structs.replace(part, of=renames.entities.get(part.of, part.of)) if part.name == "row" else part
    if not isinstance(part, Struct):
        return part
    node = type(part)(*(_rename(each, renames, schema) for each in structs.astuple(part)))
    if not isinstance(node, plans.Rows | plans.Narrow | plans.Children | plans.Member):
        return node
    entity = renames.entities.get(node.entity, node.entity)
    known = schema.entities.get(entity) if schema else None
    fields = renames.fields_of([each.name for each in known.lineage()] if known else [entity])
    if isinstance(node, plans.Children):
        return plans.Children(node.parent, entity, fields.get(node.reference, node.reference))
    if not isinstance(node, plans.Member):
        return structs.replace(node, entity=entity)
    member = structs.replace(node, entity=entity, name=fields.get(node.name, node.name))
    field = known.fields.get(member.name) if known else None
    if field and member.kind and field.kind in NUMBERS and member.kind.name in NUMBERS:
        return plans.read_as_before(member, field.kind)
    return member


def refuse_stale_plan(plan: str, renames: Renames, schema: Schema) -> None:
    for node in plans.walk(_rename(plans.read_plan(plan), renames, schema)):
        if not isinstance(node, plans.Rows | plans.Narrow | plans.Children | plans.Member) or not node.entity:
            continue
        if node.entity not in schema.entities:
            raise Misfit(f"it holds a query of {node.entity}, which is gone")
        if isinstance(node, plans.Children | plans.Member):
            name = node.name if isinstance(node, plans.Member) else node.reference
            field = schema.entities[node.entity].fields.get(name)
            if field is None or (isinstance(node, plans.Member) and node.kind and not _is_of(field, node.kind)):
                raise Misfit(f"it holds a query that reads {node.entity}.{name}, which is gone or has another type")


def _is_of(field: Field, kind: plans.Kind) -> bool:
    return (field.kind, field.enum.__qualname__ if field.enum else field.target) == (kind.name, kind.of)
