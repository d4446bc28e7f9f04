"""Puts the parts of the generated module in the order in which they must run."""

import ast

import msgspec

from osyflow.check import symbols
from osyflow.emit import calls, classes, entities, functions, inheriting, names, outlines, runtime, workflows
from osyflow.emit import python as py
from osyflow.emit.module import GENERATED, Module
from osyflow.emit.type_values import of_declaration
from osyflow.emit.workflows import describe
from osyflow.linker import PROGRAM


def generate(module: Module) -> list[tuple[str, ast.Module]]:
    """Parts to run in turn in one namespace, each with its file's name, since a Python code object has only one."""
    model = module.model
    describing, schema = ([], inheriting.current_schema()) if module.onto else entities.schema(module)
    parts = _parts(module)
    _define_all_code(module)
    declaring = [
        *(statement for each in model.enums for statement in classes.enum_class(module, each)),
        *(statement for each in model.classes for statement in classes.object_class(module, each)),
        *(classes.row_class(module, each) for each in model.entities),
        *(inheriting.adopt_rows(module) if module.onto else ()),
    ]
    functions.define_owed(module)
    program = describe(module, "Program", schema=schema, **parts, **_tables(module))
    finish = [
        *declaring,
        *(py.assign(name, cls) for name, cls in module.types.anonymous.items()),
        *module.imports.constants,
        *(py.assign(names.of_resumable(name), made) for name, made in module.resumables.items()),
        *describing,
        py.assign(PROGRAM, program),
    ]
    ordered = [(GENERATED, module.imports.imports), *module.definitions.items(), (GENERATED, finish)]
    return [(path, ast.Module(list(statements), [])) for path, statements in ordered]


def _define_all_code(module: Module) -> None:
    """Code that nothing calls is defined too, since that is where its queries are checked."""
    model = module.model
    owners: list[symbols.Class | symbols.Entity] = [*model.classes, *model.entities]
    methods = [method for owner in owners for method in classes.methods_of(owner)]
    properties = [each for owner in model.entities for each in owner.computed.values()]
    properties += [
        each for owner in model.classes for each in owner.values.values() if isinstance(each, symbols.Property)
    ]
    for code in (
        *(each.code for each in methods),
        *(each.code for owner in model.classes for each in owner.constructors),
        *(accessor for each in properties for accessor in (each.getter, each.setter)),
        *(each.setting_value for each in model.classes),
        *(each.code for each in model.policies),
        *(each.code for each in model.principals if module.with_tests),
    ):
        module.optional(code)
    while module.owed:
        functions.define_owed(module)
        for method in methods:
            if method.code and names.method_attribute(method) in module.entered_slots and calls.can_checkpoint(method):
                module.resumable(module.routine(method.code))


def _parts(module: Module) -> dict[str, ast.expr]:
    model = module.model
    for_tests = {*model.fixtures, *(test.function for test in model.tests)}
    overloads: dict[str, list[ast.expr]] = {}
    for function in model.functions:
        if function not in for_tests and not function.is_extern:
            overloads.setdefault(function.name, []).append(_function(module, function))
    if module.with_tests:
        for fixture in model.fixtures:
            module.optional(fixture.code)
    return {
        "name": py.constant(model.name),
        "namespace": py.call(py.load("globals")),
        "functions": py.dict_of({name: py.tuple_of(each) for name, each in overloads.items()}),
        "externs": py.dict_of({each.name: _function(module, each) for each in model.functions if each.is_extern}),
        "workflows": py.dict_of(
            {each.name: workflows.workflow(module, each) for each in model.workflows if _can_run(module, each)}
        ),
        "schedules": py.tuple_of(_schedule(module, each) for each in model.schedules),
        "handlers": py.tuple_of(_handler(module, each) for each in model.handlers),
        "tests": py.tuple_of(_test(module, each) for each in model.tests if module.with_tests),
        "secrets": py.constant(tuple(model.secrets)),
        "egress": py.constant(model.egress),
        "renames": inheriting.renames(module),
    }


def _can_run(module: Module, workflow: symbols.Workflow) -> bool:
    """An old version leaves out a workflow whose tracked field is gone."""
    return not any(module.is_gone(each) for each in (workflow.entity, workflow.field, workflow.enum) if each)


def _tables(module: Module) -> dict[str, ast.expr]:
    """What a saved frame needs to find its code and its types again."""
    model = module.model
    declarations: list[symbols.Enum | symbols.Class] = [*model.enums, *model.classes]
    types = {each.key: of_declaration(each) for each in declarations}
    types |= {name.removeprefix("type "): py.load(name) for name in module.types.anonymous}
    if module.onto is not None:
        # The current schema's rules may name enums that this version never had.
        types = {key: inheriting.current_enum(key) for key in module.onto.enums} | types
    return {
        "outline": py.constant(msgspec.json.encode(outlines.describe(module))),
        "resumables": py.dict_of({name: py.load(names.of_resumable(name)) for name in module.resumables}),
        "closures": py.dict_of({each.name: py.load(each.name) for each in module.closures}),
        "types": py.dict_of(types),
    }


def _function(module: Module, function: symbols.Function) -> ast.expr:
    if function.code is None:
        arguments = [f"${number}" for number, _ in enumerate(function.parameters)]
        given = py.constant(function.name), py.tuple_of(map(py.load, arguments))
        call = ast.Return(runtime.ask(module.imports, "call_extern", *given))
        code = module.define(py.define(f"extern {function.key}", arguments, [call]))
    else:
        code = module.plain(function.code)
    return describe(
        module,
        "Function",
        name=py.constant(function.name),
        parameters=workflows.parameters(module, function.parameters),
        returns=module.types.describe(function.returns),
        code=code,
        open_to_http=py.constant(function.open_to_http),
        only_in_workflows=py.constant(function.code is not None and functions.waits(module.routine(function.code))),
    )


def _schedule(module: Module, schedule: symbols.Schedule) -> ast.expr:
    facts = map(py.constant, (schedule.function.name, schedule.cron, schedule.zone))
    return describe(module, "Schedule", *facts, module.optional(schedule.function.code))


def _handler(module: Module, handler: symbols.Handler) -> ast.expr:
    function = handler.function
    return describe(
        module, "Handler", py.constant(function.key), of_declaration(handler.event), module.optional(function.code)
    )


def _test(module: Module, test: symbols.Test) -> ast.expr:
    function = test.function
    code = module.optional(function.code)
    if test.run_as is not None:
        caller = py.constant(test.run_as) if isinstance(test.run_as, str) else module.plain(test.run_as.code)
        code = py.call(
            module.imports.foreign("functools", "partial"), module.imports.name("linker", "run_as"), caller, code
        )
    place = map(py.constant, (function.name, function.span.source.path, function.span.line))
    return describe(module, "Test", *place, code, py.tuple_of(module.optional(each.code) for each in test.fixtures))
