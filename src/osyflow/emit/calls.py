"""Calls of the program's own functions, methods, constructors and closures.

In resumable code, a call of something that can checkpoint is itself a checkpoint: the engine runs the callee's frame.
"""

import ast
from collections.abc import Callable, Sequence

from osyflow.check import symbols, typed, types
from osyflow.check.symbols import Effect
from osyflow.check.types import Type
from osyflow.emit import flow, names, places, runtime, values
from osyflow.emit import python as py
from osyflow.emit.lowering import Lowering, Rules
from osyflow.emit.module import Module, Routine
from osyflow.emit.type_values import of_declaration

_CHECKPOINTS = (typed.Await, typed.AwaitRun, typed.Once, typed.SagaScope)


def can_checkpoint(function: symbols.Function) -> bool:
    return function.is_async or Effect.CHECKPOINT in function.effects


def _closure_can_checkpoint(module: Module, closure: typed.Closure) -> bool:
    found, pending = {closure}, [closure]
    while pending:
        current = pending.pop()
        if current.is_async:
            return True
        for node in module.routine(current).nodes():
            match node:
                case typed.LocalCall(closure=called) if called not in found:
                    found.add(called)
                    pending.append(called)
                case (
                    typed.Call(function=symbols.Function() as function)
                    | typed.NewObject(constructor=symbols.Function() as function)
                ) if can_checkpoint(function):
                    return True
                case typed.Intrinsic(operation="UnitOfWork.Commit"):
                    return True
                case _ if isinstance(node, _CHECKPOINTS):
                    return True
    return False


def frame(module: Module, routine: Routine, arguments: Sequence[ast.expr]) -> ast.expr:
    """A frame of the routine that has not started."""
    pairs = zip((*routine.captures, *routine.parameters), arguments, strict=True)
    given = {str(names.of_local(local)): argument for local, argument in pairs if local is not None}
    return runtime.signal("Frame", module.imports, module.resumable(routine), py.dict_of(given))


def refuse_waiting(module: Module) -> ast.stmt:
    message = "Only the body of a workflow can wait, or start a task."
    return ast.Raise(runtime.new_error("InvalidOperationException", message, module.imports))


def _with_arguments(
    lowering: Lowering, sources: Sequence[typed.Expression], type_: Type, call: Callable[[list[ast.expr]], ast.expr]
) -> ast.expr:
    """An `out` or `ref` argument is a local's own cell, an alias, or a cell that is copied back after the call."""
    copies: list[tuple[typed.Expression, ast.expr]] = []

    def lower(source: typed.Expression) -> ast.expr:
        if not isinstance(source, typed.Reference):
            return lowering.value(source)
        if isinstance(source.target, typed.Variable):
            return py.load(lowering.name(source.target.local))
        if (alias := places.alias(lowering, source.target)) is not None:
            return lowering.hold(alias, f"ref {source.type}")
        cell = lowering.imports.call("library.values", "Cell", lowering.value(source.target))
        copies.append((source.target, lowering.hold(cell, f"ref {source.type}")))
        return copies[-1][1]

    result = call(lowering.operands(sources, lower))
    if copies:
        result = lowering.hold(result, type_)
    for target, cell in copies:
        places.store(lowering, target, py.attribute(cell, "value"))
    return result


def _run_frame(
    lowering: Lowering, name: str, routine: Routine, arguments: list[ast.expr], type_: Type, *, awaited: bool
) -> ast.expr:
    signal, verb = ("Spawn", "start") if routine.is_async and not awaited else ("Call", "call")
    started = frame(lowering.module, routine, arguments)
    return lowering.suspend(
        f"{verb} {name}", runtime.signal(signal, lowering.imports, started), type_, [routine], starts=signal == "Spawn"
    )


def _overrides(module: Module, function: symbols.Overridable) -> list[Routine]:
    """The function and all that override it."""
    found = [function]
    for each in found:
        found += [other for other in each.implementers if other not in found]
    return [module.routine(each.code) for each in found if isinstance(each, symbols.Function) and each.code]


def _enter(lowering: Lowering, function: symbols.Function, entered: ast.expr, type_: Type) -> ast.expr:
    """`entered` gives either the signal that runs the callee, or its result if it had no need of a frame."""
    result = lowering.hold(entered, type_)
    with lowering.apart() as steps:
        callees = _overrides(lowering.module, function)
        answer = lowering.suspend(f"call {function.name}", result, type_, callees, starts=function.is_async)
        lowering.add(py.assign(result, answer))
    signals = py.tuple_of(lowering.imports.name("model.resumable", each) for each in ("Call", "Spawn"))
    lowering.add(flow.only_if(py.call(py.load("isinstance"), result, signals), steps))
    return result


def _is_dispatched(node: typed.Call) -> bool:
    return node.function.is_virtual and node.receiver is not None and not node.through_base


def _call_directly(
    lowering: Lowering, function: symbols.Function, arguments: list[ast.expr], type_: Type, *, awaited: bool = False
) -> ast.expr:
    module = lowering.module
    if function.code is None:
        return runtime.ask(lowering.imports, "call_extern", py.constant(function.name), py.tuple_of(arguments))
    routine = module.routine(function.code)
    if not (lowering.resumable and can_checkpoint(function)):
        if routine is lowering.routine and lowering.depth_argument is not None:
            arguments = [*arguments, lowering.depth_argument]
        return py.call(module.plain(routine), *arguments)
    if function in module.stubbed:
        module.resumable(routine)
        return _enter(lowering, function, py.call(py.load(names.of_entry(routine.name)), *arguments), type_)
    return _run_frame(lowering, function.name, routine, arguments, type_, awaited=awaited)


def _call(lowering: Lowering, node: typed.Call, awaited_type: Type | None = None) -> ast.expr:
    function, type_ = node.function, awaited_type or node.type

    def call(arguments: list[ast.expr]) -> ast.expr:
        if _is_dispatched(node):
            attribute, holder = names.method_attribute(function), lowering.module.holder(function, arguments[0])
            if not (lowering.resumable and can_checkpoint(function)):
                return py.method(holder, attribute, *arguments[1:])
            lowering.module.entered_slots.add(attribute)
            entered = py.method(holder, names.of_entry(attribute), *arguments[1:])
            return _enter(lowering, function, entered, type_)
        if node.receiver is not None and not _is_this(node.receiver):
            first, again = lowering.twice(arguments[0])
            arguments[0] = ast.IfExp(py.is_not_null(first), again, runtime.not_null(again, lowering.imports))
        return _call_directly(lowering, function, arguments, type_, awaited=awaited_type is not None)

    receiver = [] if node.receiver is None else [node.receiver]
    return _with_arguments(lowering, [*receiver, *node.arguments], type_, call)


def _is_this(expression: typed.Expression) -> bool:
    return isinstance(expression, typed.Variable) and expression.local.role == "this"


def _local_call(lowering: Lowering, node: typed.LocalCall, awaited_type: Type | None = None) -> ast.expr:
    routine, type_ = lowering.module.routine(node.closure), awaited_type or node.type

    def call(arguments: list[ast.expr]) -> ast.expr:
        arguments = [*values.captures(lowering, routine), *arguments]
        if lowering.resumable and _closure_can_checkpoint(lowering.module, node.closure):
            name = str(node.closure.name)
            return _run_frame(lowering, name, routine, arguments, type_, awaited=awaited_type is not None)
        return py.call(lowering.module.plain(routine), *arguments)

    return _with_arguments(lowering, node.arguments, type_, call)


def _await(lowering: Lowering, node: typed.Await) -> ast.expr:
    if not lowering.resumable:
        lowering.add(refuse_waiting(lowering.module))
        return py.null()
    name = "a task"
    match node.task:
        case typed.Call(function=function) as call:
            if function.is_async and not _is_dispatched(call) and function not in lowering.module.stubbed:
                return _call(lowering, call, node.type)
            name = function.name
        case typed.LocalCall() as local_call if local_call.closure.is_async:
            return _local_call(lowering, local_call, node.type)
        case typed.Intrinsic(operation=name) | typed.Variable(local=typed.Local(role="variable", name=name)):
            pass
    task = runtime.not_null(lowering.value(node.task), lowering.imports)
    return lowering.suspend(f"await {name}", runtime.signal("AwaitTask", lowering.imports, task), node.type)


def _invoke(lowering: Lowering, node: typed.Invoke) -> ast.expr:
    return py.call(*lowering.operands([node.callee, *node.arguments]))


def invoke_action(lowering: Lowering, action: typed.Expression) -> ast.expr:
    """Call a function value that takes nothing, without making the value if it is a lambda."""
    if not isinstance(action, typed.Lambda):
        return py.call(lowering.value(action))
    routine = lowering.module.routine(action.closure)
    return py.call(lowering.module.plain(routine), *values.captures(lowering, routine))


def _new_object(lowering: Lowering, node: typed.NewObject) -> ast.expr:
    def construct(arguments: list[ast.expr]) -> ast.expr:
        held = [lowering.simple(each, source.type) for each, source in zip(arguments, node.arguments, strict=True)]
        made = lowering.hold(py.call(py.load(names.of_allocator(node.declaration))), node.type)
        if node.constructor is not None:
            lowering.discard(_call_directly(lowering, node.constructor, [made, *held], types.VOID))
        elif held:
            lowering.discard(py.method(made, "__init__", *held))
        return made

    made = _with_arguments(lowering, node.arguments, node.type, construct)
    for each in node.members:
        assert not isinstance(each.member, symbols.Field)
        value = lowering.value(each.value)
        lowering.add(py.assign(py.attribute(made, names.value_attribute(each.member)), value))
    return made


def _base_exception(lowering: Lowering, node: typed.InitializeException) -> ast.expr:
    receiver, model = lowering.operands([node.receiver, node.model])
    return py.method(receiver, "take_after", model)


def _setting(lowering: Lowering, node: typed.SettingValue) -> ast.expr:
    if node.declaration.setting_value is not None:
        return py.call(lowering.module.plain(node.declaration.setting_value))
    return py.call(py.attribute(py.method(of_declaration(node.declaration), "shape"), "create"))


RULES: Rules = {
    typed.Call: _call,
    typed.LocalCall: _local_call,
    typed.Await: _await,
    typed.Invoke: _invoke,
    typed.NewObject: _new_object,
    typed.InitializeException: _base_exception,
    typed.SettingValue: _setting,
}
