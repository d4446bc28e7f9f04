"""The description of each workflow, as `model.program` has it."""

import ast
from collections.abc import Mapping

from osyflow.check import symbols, typed
from osyflow.emit import calls, entities, functions
from osyflow.emit import python as py
from osyflow.emit.module import Module
from osyflow.emit.type_values import of_declaration


def describe(module: Module, name: str, /, *fields: ast.expr, **named: ast.expr) -> ast.expr:
    return module.imports.call("model.program", name, *fields, **named)


def parameters(module: Module, declared: tuple[symbols.Parameter, ...]) -> ast.expr:
    return py.tuple_of(
        describe(
            module, "Parameter", py.constant(each.name), module.types.describe(each.type), module.optional(each.default)
        )
        for each in declared
    )


def workflow(module: Module, declared: symbols.Workflow) -> ast.expr:
    assert declared.entity is not None
    assert declared.field is not None
    assert declared.enum is not None
    assert declared.initial is not None
    autostart = declared.autostart
    retry = map(module.optional, (declared.retry_attempts, declared.retry_after, declared.retry_max_delay))
    accrues = declared.accrues
    return describe(
        module,
        "Workflow",
        name=py.constant(declared.name),
        entity=entities.of_entity(declared.entity),
        field=entities.of_field(declared.entity, declared.field),
        enum=of_declaration(declared.enum),
        initial=py.constant(declared.initial.name),
        states=py.dict_of({name: _state(module, state) for name, state in declared.states.items()}),
        autostart=py.constant(autostart) if isinstance(autostart, bool) else module.plain(autostart),
        start=_body(module, declared.start),
        events=py.dict_of({name: _event(module, event) for name, event in declared.events.items()}),
        arms=_arms(module, declared.arms),
        on_faulted=_body(module, declared.on_faulted),
        deadline=_budget(module, declared.deadline),
        retry=describe(module, "Retry", *retry),
        accrues=py.null() if accrues is None else py.call(py.load("frozenset"), py.constant(tuple(sorted(accrues)))),
        service_hours=module.optional(declared.service_hours),
        watches=py.tuple_of(
            py.tuple_of([entities.of_entity(each.child), entities.of_field(each.child, each.foreign_key)])
            for each in declared.watches
            if not module.is_gone(each.child) and not module.is_gone(each.foreign_key)
        ),
    )


def _body(module: Module, code: symbols.Code | None) -> ast.expr:
    if code is None:
        return py.null()
    routine = module.routine(code)
    if symbols.Effect.CHECKPOINT in code.effects:
        arguments = functions.arguments_of(routine)
        frame = calls.frame(module, routine, [py.load(each) for each in arguments])
        start = module.define(py.define(f"start {routine.name}", arguments, [ast.Return(frame)]))
    else:
        start = module.plain(routine)
    assert code.checked is not None
    targets = dict.fromkeys(node.state for node in typed.walk(code.checked.block) if isinstance(node, typed.Goto))
    place = py.constant(routine.span.source.path), py.constant(routine.span.line)
    return describe(module, "Body", start, *place, py.constant(tuple(targets)))


def _arms(module: Module, arms: Mapping[str, symbols.Code]) -> ast.expr:
    return py.dict_of({name: _body(module, code) for name, code in arms.items()})


def _rule(module: Module, code: symbols.Code) -> ast.expr:
    name = module.unique(f"rule {code.key}")
    return py.call(
        functions.define_query(module, name, code.syntax.span, (), lambda host: module.queries.rule(code, host))
    )


def _correlation(module: Module, code: symbols.Code) -> ast.expr:
    assert code.checked is not None
    name, span = module.unique(f"correlate {code.key}"), code.syntax.span
    return functions.define_query(
        module, name, span, code.checked.parameters, lambda host: module.queries.correlation(code, host)
    )


def _event(module: Module, event: symbols.Event) -> ast.expr:
    return describe(
        module,
        "Event",
        py.constant(event.name),
        parameters(module, event.parameters),
        py.tuple_of(_rule(module, code) for code in event.authorize),
        py.null() if event.correlate is None else _correlation(module, event.correlate),
    )


def _state(module: Module, state: symbols.State) -> ast.expr:
    return describe(
        module,
        "State",
        name=py.constant(state.name),
        terminal=py.constant(state.terminal),
        enter=_body(module, state.enter),
        exit=_body(module, state.exit),
        message=module.optional(state.message),
        arms=_arms(module, state.arms),
        slots=py.tuple_of(_slot(module, slot) for slot in state.slots.values()),
        expire=_budget(module, state.expire),
        complete_when=module.optional(state.complete_when),
        on_complete=_body(module, state.on_complete),
        on_faulted=_body(module, state.on_faulted),
        file=py.constant(state.span.source.path),
        line=py.constant(state.span.line),
    )


def _slot(module: Module, slot: symbols.Slot) -> ast.expr:
    return describe(
        module,
        "Slot",
        name=py.constant(slot.name),
        event=py.constant(slot.event.name),
        candidates=py.null() if slot.candidates is None else _rule(module, slot.candidates),
        requires=py.tuple_of(
            describe(module, "Requirement", py.constant(each.name), module.plain(each.must), module.plain(each.message))
            for each in slot.requires
        ),
        finished=_budget(module, slot.finished),
    )


def _budget(module: Module, budget: symbols.Budget | None) -> ast.expr:
    if budget is None:
        return py.null()
    return describe(
        module,
        "Budget",
        within=module.optional(budget.within),
        body=_body(module, budget.body),
        accrues=py.constant(budget.accrues),
        reminders=py.tuple_of(_reminder(module, each) for each in budget.reminders),
        position=py.constant(budget.span.start),
    )


def _reminder(module: Module, reminder: symbols.Reminder) -> ast.expr:
    return describe(
        module,
        "Reminder",
        name=py.constant(reminder.name),
        after=module.plain(reminder.after),
        body=_body(module, reminder.body),
        then_every=module.optional(reminder.then_every),
        accrues=py.constant(reminder.accrues),
    )
