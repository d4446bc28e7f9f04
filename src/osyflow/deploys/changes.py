"""The differences between two schemas, in the program's own words."""

from collections.abc import Iterator
from decimal import Decimal
from types import CodeType, FunctionType
from typing import Any

from osyflow.data.constraints import takes_null
from osyflow.deploys.matching import Matching, declared_fields
from osyflow.model.program import Program
from osyflow.model.schema import Entity, Field, Invariant


def limits(field: Field) -> dict[str, object]:
    """The attributes that restrict a field's values."""
    found = {"MaxLength": field.max_length, "Min": field.minimum, "Max": field.maximum, "Precision": field.precision}
    return {name: limit for name, limit in found.items() if limit is not None}


def type_text(field: Field) -> str:
    name = field.enum.__name__ if field.kind == "enum" else field.target or field.kind.replace("bytes", "byte[]")
    return name + "?" * (field.nullable and takes_null(field))


def declaration(field: Field) -> str:
    attributes = ["Required"] * field.required
    attributes += [f"{name}({str(limit).strip('()')})" for name, limit in limits(field).items()]
    default = ""
    if field.default is not None and field.constant_default and (value := field.default()) is not None:
        default = (
            f' = "{value}"' if field.kind == "string" else f" = {str(value).lower() if field.kind == 'bool' else value}"
        )
    return (f"[{', '.join(attributes)}] " if attributes else "") + type_text(field) + default


def new_invariants(old: Program, new: Program, before: Entity, entity: Entity) -> list[Invariant]:
    """Those of the entity's invariants, inherited ones too, whose code its rows have not been held to."""
    known = [_fingerprint(old, each.holds) for owner in before.lineage() for each in owner.invariants]
    return [
        each for owner in entity.lineage() for each in owner.invariants if _fingerprint(new, each.holds) not in known
    ]


def _fingerprint(program: Program, function: Any) -> list[object]:
    """Equal for code that is the same wherever it stands, as are the constants and functions that it names."""
    parts: list[object] = []
    pending: list[CodeType] = [function.__code__]
    classes = [entity.row_class for entity in program.schema.entities.values()] + list(program.types.values())
    for code in pending:
        parts += [code.co_code, code.co_names, [each for each in code.co_consts if not isinstance(each, CodeType)]]
        named = [program.namespace.get(name) for name in code.co_names]
        parts.append([each for each in named if isinstance(each, str | int | float | Decimal)])
        named += [vars(cls).get(name) for name in code.co_names for cls in classes]
        functions = [getattr(each, "fget", each) for each in named]
        reached = [each.__code__ for each in functions if isinstance(each, FunctionType) and _is_own(program, each)]
        for each in (*reached, *code.co_consts):
            if isinstance(each, CodeType) and each not in pending:
                pending.append(each)
    return parts


def _is_own(program: Program, function: FunctionType) -> bool:
    return function.__globals__ is program.namespace


def describe_changes(old: Program, new: Program, matching: Matching) -> Iterator[str]:
    yield from (f"drop entity {entity.name}" for entity in matching.dropped)
    for entity in new.schema.entities.values():
        if entity in matching.entities:
            yield from _entity_changes(matching, entity)
            added = new_invariants(old, new, matching.entities[entity], entity)
            yield from (f"check invariant of {entity.name}: {each.text}" for each in added if each in entity.invariants)
        else:
            yield f"add entity {entity.name}"
    renames = matching.renames
    for name, enum in new.types.items():
        if hasattr(enum, "members") and hasattr(old.types.get(name), "members"):
            yield from _enum_changes(old.types[name], enum, renames.members.get(name, {}))
    yield from (f"rename workflow {former} to {name}" for former, name in renames.workflows.items())
    for workflow, events in renames.events.items():
        yield from (f"rename event {workflow}.{former} to {name}" for former, name in events.items())
    lasting = [renames.workflows.get(name, name) for name in old.workflows]
    yield from (f"drop workflow {name}" for name in lasting if name not in new.workflows)
    yield from (f"add workflow {name}" for name in new.workflows if name not in lasting)


def _entity_changes(matching: Matching, entity: Entity) -> Iterator[str]:
    before = matching.entities[entity]
    if before.name != entity.name:
        yield f"rename entity {before.name} to {entity.name}"
    for field in matching.dropped_fields(entity):
        if field.owner == before.name:
            yield f"drop field {entity.name}.{field.name}: {type_text(field)}"
    for field in declared_fields(entity):
        former = matching.former(entity, field)
        if former is None:
            yield f"add field {entity.name}.{field.name}: {declaration(field)}"
            continue
        if former.name != field.name:
            yield f"rename field {entity.name}.{former.name} to {field.name}"
        if declaration(former) != declaration(field):
            yield f"change field {entity.name}.{field.name}: {declaration(former)} -> {declaration(field)}"
    names = {former.name: each.name for each in entity.fields.values() if (former := matching.former(entity, each))}
    had, has = _indexes(before, names), _indexes(entity, {})
    yield from (f"drop {kind} on {entity.name}({fields})" for kind, fields in had if (kind, fields) not in has)
    yield from (f"add {kind} on {entity.name}({fields})" for kind, fields in has if (kind, fields) not in had)


def _indexes(entity: Entity, names: dict[str, str]) -> list[tuple[str, str]]:
    found = [("unique index", each.fields) for each in entity.uniques] + [("index", each) for each in entity.indexes]
    return [(kind, ", ".join(names.get(name, name) for name in fields)) for kind, fields in found]


def _enum_changes(before: Any, enum: Any, renamed: dict[str, str]) -> Iterator[str]:
    name, had = enum.__name__, [renamed.get(member, member) for member in before.members]
    yield from (f"rename member {name}.{former} to {member}" for former, member in renamed.items())
    yield from (f"drop member {name}.{member}" for member in had if member not in enum.members)
    yield from (f"add member {name}.{member}" for member in enum.members if member not in had)
    if [each for each in had if each in enum.members] != [each for each in enum.members if each in had]:
        yield f"reorder enum {name}"
