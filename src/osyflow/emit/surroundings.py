"""Expressions that the engine carries out: commits, workflows, tasks, secrets and stubs."""

import ast

from osyflow.check import symbols, typed, types
from osyflow.emit import calls, names, runtime
from osyflow.emit import python as py
from osyflow.emit.lowering import Lowering, Rules

_CONTEXT_METHODS: dict[typed.Operation, str] = {
    "UnitOfWork.Commit": "commit",
    "UnitOfWork.Discard": "discard",
    "Raise": "publish",
    "Workflow.Settle": "settle",
    "Workflow.Restart": "restart",
    "Workflow.Retarget": "retarget",
    "Workflow.Redeem": "redeem",
    "Workflow.IdempotencyKey": "idempotency_key",
    "Workflow.BeginSaga": "begin_saga",
    "Background.Settle": "settle_all",
    "Saga.Complete": "complete_saga",
    "Task.Delay": "delay",
    "Task.WhenAll": "when_all",
    "Task.WhenAny": "when_any",
    "Task.FromResult": "completed_task",
    "Task.Result": "task_result",
}


def _ask(lowering: Lowering, operation: str, *arguments: ast.expr | str | None) -> ast.expr:
    values = [each if isinstance(each, ast.expr) else py.constant(each) for each in arguments]
    return runtime.ask(lowering.imports, operation, *values)


def _present(lowering: Lowering, value: ast.expr) -> ast.expr:
    return runtime.not_null(value, lowering.imports)


def _intrinsic(lowering: Lowering, node: typed.Intrinsic) -> ast.expr:
    arguments = lowering.operands(node.arguments)
    if arguments and node.operation != "Task.FromResult":
        arguments[0] = _present(lowering, arguments[0])
    unit = py.attribute(runtime.context(lowering.imports), "unit")
    match node.operation:
        case "UnitOfWork.Commit" if lowering.resumable:
            return lowering.suspend("commit", runtime.signal("Checkpoint", lowering.imports), node.type)
        case "Row.Delete":
            return py.method(arguments[0], "delete")
        case "IsAuthenticated":
            return py.is_not_null(py.attribute(unit, "user_id"))
        case "IsAnonymous":
            return py.is_null(py.attribute(unit, "user_id"))
        case "Session.CurrentUser":
            return py.method(unit, "current_user")
        case "Task.IsCompleted" | "Task.IsFaulted":
            return py.item(
                _ask(lowering, "task_state", *arguments), py.constant(int(node.operation == "Task.IsFaulted"))
            )
        case "Task.IsCompletedSuccessfully":
            return lowering.imports.call("linker", "task_succeeded", *arguments)
        case "Task.WhenAll" | "Task.WhenAny":
            arguments = [lowering.imports.call("library.values", "snapshot", *arguments)]
    return _ask(lowering, _CONTEXT_METHODS[node.operation], *arguments)


def _once(lowering: Lowering, node: typed.Once) -> ast.expr:
    value = calls.invoke_action(lowering, node.action)
    if not lowering.resumable:
        return value
    return lowering.suspend(f"once {node.label}", runtime.signal("Checkpoint", lowering.imports, value), node.type)


def _await_run(lowering: Lowering, node: typed.AwaitRun) -> ast.expr:
    if not lowering.resumable:
        lowering.add(calls.refuse_waiting(lowering.module))
        return py.null()
    written = [each for each in (node.saga, node.row, node.undo) if each is not None]
    values = dict(zip(written, lowering.operands(written), strict=True))
    fields = [py.constant(node.label), py.constant(node.workflow.name), _present(lowering, values[node.row])]
    if node.saga is not None:
        fields.append(_present(lowering, values[node.saga]))
    if node.undo is not None and node.undo_workflow is not None:
        fields += [values[node.undo], py.constant(node.undo_workflow.name)]
    return lowering.suspend(f"run {node.label}", runtime.signal("AwaitRun", lowering.imports, *fields), node.type)


def _row(lowering: Lowering, row: typed.Expression) -> ast.expr:
    return _present(lowering, lowering.value(row))


def _raise_event(lowering: Lowering, node: typed.RaiseEvent) -> ast.expr:
    values = lowering.operands(each for each in (node.row, *node.arguments, node.key) if each is not None)
    key = None if node.key is None else values.pop()
    if node.row is None:
        outcome = _ask(lowering, "correlate", node.workflow.name, node.event.name, py.tuple_of(values), key)
        return py.item(lowering.module.types.members(node.type), outcome)
    row = _present(lowering, values[0])
    return _ask(lowering, "raise_event", node.workflow.name, row, node.event.name, py.tuple_of(values[1:]), key)


def _run_info(lowering: Lowering, node: typed.RunInfo) -> ast.expr:
    return py.call(
        lowering.imports.library_class("WorkflowRun"), py.constant(node.workflow.name), _row(lowering, node.row)
    )


def _slot_info(lowering: Lowering, node: typed.SlotInfo) -> ast.expr:
    if node.member == "CallbackUrl":
        return _ask(lowering, "callback_url", node.slot)
    return lowering.imports.call("linker", "principal_row", _ask(lowering, "answered_by", node.slot))


def _stub(lowering: Lowering, node: typed.Stub) -> ast.expr:
    stub = lowering.value(node.stub)
    if types.delegate_signature(node.stub.type) is None:
        stub = lowering.imports.call("linker", "giving", stub)
    name = names.of_stub(node.target) if isinstance(node.target, symbols.Function) else node.target
    return _ask(lowering, "set_stub", name, stub)


def _policy_call(lowering: Lowering, node: typed.PolicyCall) -> ast.expr:
    return py.call(lowering.module.plain(node.policy.code), *lowering.operands(node.arguments))


def _principal(lowering: Lowering, node: typed.PrincipalValue) -> ast.expr:
    return lowering.imports.call("linker", "as_system", lowering.module.plain(node.principal.code))


def _stop(lowering: Lowering, node: typed.StopRun) -> ast.expr:
    return _ask(lowering, "stop", None if node.workflow is None else node.workflow.name, _row(lowering, node.row))


RULES: Rules = {
    typed.Intrinsic: _intrinsic,
    typed.Once: _once,
    typed.AwaitRun: _await_run,
    typed.StartRun: lambda lowering, node: _ask(lowering, "run_workflow", node.workflow.name, _row(lowering, node.row)),
    typed.RaiseEvent: _raise_event,
    typed.StopRun: _stop,
    typed.RunInfo: _run_info,
    typed.SlotInfo: _slot_info,
    typed.Stub: _stub,
    typed.SecretValue: lambda lowering, node: _ask(lowering, "secret", node.name),
    typed.PolicyCall: _policy_call,
    typed.PrincipalValue: _principal,
}
