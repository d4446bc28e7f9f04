"""The description of each entity, as `model.schema` has it."""

import ast

from osyflow.check import symbols, typed, types
from osyflow.emit import functions, names
from osyflow.emit import python as py
from osyflow.emit.module import Module
from osyflow.emit.type_values import of_declaration


def _make(module: Module, name: str, /, *fields: ast.expr, **named: ast.expr) -> ast.expr:
    return module.imports.call("model.schema", name, *fields, **named)


def of_entity(entity: symbols.Entity | None) -> ast.expr:
    return py.null() if entity is None else py.load(names.of_entity(entity))


def of_field(entity: symbols.Entity, field: symbols.Field) -> ast.expr:
    return py.item(py.attribute(of_entity(entity), "fields"), py.constant(field.name))


def schema(module: Module) -> tuple[list[ast.stmt], ast.expr]:
    """The statements that describe the entities and bind their rows, and then the `Schema`."""
    entities, held = module.model.entities, py.load("$schema")
    made = _make(module, "Schema", py.tuple_of(map(of_entity, entities)), of_entity(module.model.user_entity))
    statements = [py.assign(of_entity(entity), _entity(module, entity)) for entity in entities]
    return [*statements, py.assign(held, made), ast.Expr(module.imports.call("data", "bind", held))], held


def _field_names(fields: tuple[symbols.Field, ...]) -> ast.expr:
    return py.constant(tuple(field.name for field in fields))


def _entity(module: Module, entity: symbols.Entity) -> ast.expr:
    rules = functions.define_query(
        module, f"security of {entity.key}", entity.span, (), lambda host: module.queries.access_rules(entity, host)
    )
    return _make(
        module,
        "Entity",
        py.constant(entity.name),
        py.constant(entity.table),
        of_declaration(entity),
        py.tuple_of(_field(module, field) for field in entity.fields.values() if not field.is_id),
        base=of_entity(entity.base),
        collections=py.tuple_of(
            _make(module, "Collection", *map(py.constant, (each.name, each.child.name, each.foreign_key.name)))
            for each in entity.collections.values()
        ),
        uniques=py.tuple_of(
            _make(module, "Unique", _field_names(each.fields), py.constant(each.message)) for each in entity.uniques
        ),
        indexes=py.tuple_of(map(_field_names, entity.indexes)),
        invariants=py.tuple_of(_invariant(module, each) for each in entity.invariants),
        rules=py.call(rules),
        security_message=py.constant(entity.security_message),
        is_abstract=py.constant(entity.is_abstract),
        renamed_from=py.constant(entity.renamed_from),
    )


def _invariant(module: Module, invariant: symbols.Invariant) -> ast.expr:
    holds = module.plain(invariant.condition)
    if invariant.guard is not None:
        row = py.load("$row")
        verdict = py.any_of([py.negate(py.call(module.plain(invariant.guard), row)), py.call(holds, row)])
        holds = module.define(py.define(f"invariant {invariant.condition.key}", [row.id], [ast.Return(verdict)]))
    return _make(module, "Invariant", holds, py.constant(invariant.text), py.constant(invariant.message))


def _field(module: Module, field: symbols.Field) -> ast.expr:
    type_ = types.underlying(field.type)
    kind = (
        "row" if field.target else "enum" if types.is_enum(type_) else "bytes" if type_ == types.BYTES else str(type_)
    )
    messages = field.messages | ({"Required": field.required_message} if field.required_message else {})
    facts = {
        "name": field.name,
        "column": field.column,
        "kind": kind,
        "nullable": type_ is not field.type,
        "target": field.target and field.target.name,
        "tracked_by": field.tracked_by and field.tracked_by.name,
        "required": field.required,
        "max_length": field.max_length,
        "minimum": field.minimum,
        "maximum": field.maximum,
        "precision": field.precision,
        "immutable": field.immutable,
        "concurrency_check": field.concurrency_check,
        "stamp": field.stamp,
        "external_name": field.external_name,
        "renamed_from": field.renamed_from,
    }
    named = {name: module.types.literal(fact) for name, fact in facts.items() if fact is not None and fact is not False}
    if messages:
        named["messages"] = py.dict_of({name: py.constant(text) for name, text in messages.items()})
    if kind == "enum":
        named["enum"] = module.types.class_of(type_) or py.null()
    return _make(module, "Field", **named, **_default(module, field))


def _default(module: Module, field: symbols.Field) -> dict[str, ast.expr]:
    workflow = field.tracked_by
    if workflow is not None and workflow.autostart is True and workflow.initial is not None:
        initial = module.imports.call("linker", "giving", module.types.member(field.type, workflow.initial.name))
        return {"default": initial, "constant_default": py.constant(True)}
    if field.default is None or field.default.checked is None:
        return {}
    is_constant = isinstance(field.default.checked.expression, typed.Constant | typed.EnumValue | typed.Default)
    return {"default": module.plain(field.default), "constant_default": py.constant(is_constant)}
