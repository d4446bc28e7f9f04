"""The globals by which an old version's code reaches the current program's schema, in place of making its own."""

import ast
from collections.abc import Iterable

from osyflow.check import symbols
from osyflow.emit import names
from osyflow.emit import python as py
from osyflow.emit.module import Module
from osyflow.emit.type_values import of_declaration
from osyflow.linker import CURRENT

_Renamable = symbols.Entity | symbols.Field | symbols.EnumMember | symbols.Workflow | symbols.Event


def current_enum(key: str) -> ast.expr:
    return py.item(py.attribute(py.load(CURRENT), "types"), py.constant(key))


def current_schema() -> ast.expr:
    return py.attribute(py.load(CURRENT), "schema")


def widened_fields(module: Module, entity: symbols.Entity) -> dict[str, ast.expr]:
    return {
        f"m_{field.name}": module.imports.call(
            "model.former", "widened_field", *map(py.constant, (field.name, str(field.type).rstrip("?"), kind))
        )
        for field in entity.fields.values()
        if (kind := module.widened_to(field))
    }


def adopt_rows(module: Module) -> list[ast.stmt]:
    """To follow the version's own row classes, which are then kept only for their members."""
    statements: list[ast.stmt] = []
    known = [entity for entity in module.model.entities if not module.is_gone(entity)]
    for entity in module.model.entities:
        statements.append(py.assign(names.of_former_class(entity), of_declaration(entity)))
    for entity in known:
        described = py.item(py.attribute(current_schema(), "entities"), py.constant(entity.name))
        statements.append(py.assign(names.of_entity(entity), described))
        statements.append(py.assign(of_declaration(entity), py.attribute(described, "row_class")))
    classes = ast.Dict([*map(of_declaration, known)], [py.load(names.of_former_class(each)) for each in known])
    view = py.call(module.imports.foreign("functools", "partial"), module.imports.name("model.former", "View"), classes)
    return [*statements, py.assign(names.VIEW, view)]


def renames(module: Module) -> ast.expr:
    """The program's own `[RenamedFrom]` attributes."""
    model = module.model
    workflows = model.workflows

    def former_names(declared: Iterable[_Renamable]) -> dict[str, str]:
        return {
            each.renamed_from: each.name for each in declared if each.renamed_from and each.renamed_from != each.name
        }

    def table(found: dict[str, str]) -> ast.expr:
        return py.dict_of({former: py.constant(name) for former, name in found.items()})

    def tables(found: dict[str, dict[str, str]]) -> ast.expr:
        return py.dict_of({owner: table(each) for owner, each in found.items() if each})

    return module.imports.call(
        "model.renames",
        "Renames",
        table(former_names(model.entities)),
        tables({entity.name: former_names(entity.fields.values()) for entity in model.entities}),
        tables({enum.key: former_names(enum.members.values()) for enum in model.enums}),
        table(former_names(workflows)),
        tables({workflow.name: former_names(workflow.events.values()) for workflow in workflows}),
    )
