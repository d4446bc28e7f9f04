"""The members that the engine supplies, not the library: `Workflow`, `Task`, sagas, slots, settings and stubs."""

from collections.abc import Sequence

from osyflow.check import symbols, typed
from osyflow.check.code import calls, fan_out, members, names, relations, workflows
from osyflow.check.code.context import Context, after, invalid
from osyflow.check.code.conversions import as_list
from osyflow.check.code.overloads import bind
from osyflow.check.code.signatures import Candidate, Formal
from osyflow.check.code.written_types import value_type
from osyflow.check.report import did_you_mean
from osyflow.check.types import (
    ERROR,
    OBJECT,
    SAGA,
    STRING,
    TASK,
    TIME_SPAN,
    VOID,
    Builtin,
    ClassType,
    EntityType,
    Type,
    TypeVariable,
    array_of,
    delegate_of,
    list_of,
    sequence_of,
    task_of,
)
from osyflow.diagnostics import Span
from osyflow.library.declare import Member
from osyflow.syntax import tree

_RESULT = TypeVariable("T")
_TASK_OF_RESULT = task_of(_RESULT)


def _over_tasks(operation: typed.Operation, with_results: Type, without: Type) -> list[Candidate]:
    return [
        Candidate((formal,), returns, operation, variables, rank=rank)
        for rank, task, returns, variables in ((0, _TASK_OF_RESULT, with_results, ("T",)), (1, TASK, without, ()))
        for formal in (Formal("tasks", array_of(task), "params"), Formal("tasks", sequence_of(task)))
    ]


def _plain(operation: typed.Operation, returns: Type = VOID, **formals: Type) -> tuple[str, list[Candidate]]:
    return operation, [Candidate(tuple(Formal(name, type_) for name, type_ in formals.items()), returns, operation)]


_FORMS: dict[str, list[Candidate]] = dict(
    [
        _plain("UnitOfWork.Commit"),
        _plain("UnitOfWork.Discard"),
        _plain("Background.Settle"),
        _plain("Workflow.Restart"),
        _plain("Workflow.Retarget"),
        _plain("Workflow.BeginSaga", SAGA),
        _plain("Workflow.Settle", row=OBJECT),
        _plain("Workflow.Redeem", token=STRING, json=STRING),
        _plain("Saga.Complete"),
        _plain("Row.Delete"),
        _plain("Task.Delay", TASK, delay=TIME_SPAN),
    ]
) | {
    "Task.WhenAll": _over_tasks("Task.WhenAll", task_of(array_of(_RESULT)), TASK),
    "Task.WhenAny": _over_tasks("Task.WhenAny", task_of(_TASK_OF_RESULT), task_of(TASK)),
    "Task.FromResult": [Candidate((Formal("result", _RESULT),), _TASK_OF_RESULT, "Task.FromResult", ("T",))],
}


def user_type(context: Context) -> Type:
    """Of `actor` and `Session.CurrentUser`, which are always null in a program that has no users."""
    entity = context.code.scope.model.user_entity
    return OBJECT if entity is None else EntityType(entity)


def operation(
    context: Context, name: str, node: tree.Call, receiver: typed.Expression | None = None
) -> typed.Expression:
    shown = name if receiver is None else name.partition(".")[2]
    binding = bind(context, calls.site_of(context, node, shown), _FORMS[name])
    if binding is None:
        return invalid(node.span)
    arguments = binding.arguments if receiver is None else (receiver, *binding.arguments)
    if name.startswith("Task.When"):
        tasks = fan_out.started(context, arguments[0]) or arguments[0]
        arguments = (as_list(tasks, relations.element_type(tasks.type) or ERROR),)
    elif name == "Workflow.Settle":
        row = arguments[0]
        row = row.operand if isinstance(row, typed.Convert) and row.kind in ("identity", "box") else row
        workflows.entity_row(context, row)
        arguments = (row,)
    elif name == "Workflow.BeginSaga" and context.resource is not node:
        message = "a saga must be begun by 'using', whose scope decides when its steps are undone"
        context.error("saga-needs-using", node.span, message, "Write 'using var saga = Workflow.BeginSaga();'.")
    return after(binding.effects, typed.Intrinsic(node.span, binding.returns, binding.candidate.target, arguments))


def call_engine(context: Context, owner: str, name: tree.Identifier, node: tree.Call) -> typed.Expression:
    full = f"{owner}.{name.text}"
    if full in _FORMS:
        return operation(context, full, node)
    if full == "Workflow.Once":
        return workflows.once(context, node)
    if full == "Workflow.Inbox":
        return _inbox(context, node)
    if full == "App.Setting":
        return _setting(context, node)
    if owner == "Workflow" and name.text in ("Run", "Raise", "Stop", "For"):
        return call_workflow(context, None, name, node)
    return calls.invoke(context, read_engine(context, owner, name, node.callee.span), node)


def call_workflow(
    context: Context, workflow: symbols.Workflow | None, name: tree.Identifier, node: tree.Call
) -> typed.Expression:
    method = name.text
    if method == "Run":
        return workflows.run(context, node, workflow)
    if method == "Raise":
        return workflows.raise_constructed(context, node, workflow)
    if method == "Stop":
        return workflows.stop(context, node, workflow)
    if method == "For":
        return workflows.run_of(context, node, workflow)
    assert workflow is not None
    known = names.workflow_members(workflow)
    if method in known:
        return workflows.raise_named(context, node, workflow, method)
    event = method.removeprefix("Correlate")
    if event != method and event in workflow.events:
        hint = f"Put '[CorrelateOn(this.Item.<Field> == <parameter>)]' on the event '{event}'."
        context.error("unknown-member", name.span, f"the event '{event}' does not say how to find its row", hint)
    else:
        members.unknown_member(context, workflow.name, name, known)
    return calls.abandon(context, node)


def read_engine(context: Context, owner: str, name: tree.Identifier, span: Span) -> typed.Expression:
    full, known = f"{owner}.{name.text}", names.engine_members(context, owner)
    if owner == "Secret":
        if name.text in known:
            return typed.SecretValue(span, STRING, name.text)
        hint = did_you_mean(name.text, known, f"Declare it: 'app.Secrets = [ new Secret(\"{name.text}\") ];'.")
        return context.error("unknown-member", name.span, f"there is no secret named '{name.text}'", hint)
    if full == "Session.CurrentUser":
        return typed.Intrinsic(span, user_type(context), "Session.CurrentUser")
    if full == "Workflow.IdempotencyKey":
        return typed.Intrinsic(span, STRING, "Workflow.IdempotencyKey")
    if full == "Task.CompletedTask":
        return typed.Intrinsic(span, TASK, "Task.FromResult", (typed.Constant(span, OBJECT, None),))
    return must_be_called(context, owner, name, known)


def must_be_called(context: Context, owner: str, name: tree.Identifier, known: Sequence[str]) -> typed.Invalid:
    if name.text in known:
        return context.error("not-a-value", name.span, f"'{owner}.{name.text}' must be called", "Add its parentheses.")
    return members.unknown_member(context, owner, name, known)


def read_slot(context: Context, slot: str, name: tree.Identifier, span: Span) -> typed.Expression:
    if name.text == "AnsweredBy":
        return typed.SlotInfo(span, user_type(context), "AnsweredBy", slot)
    return must_be_called(context, slot, name, names.SLOT_MEMBERS)


def call_slot(context: Context, slot: str, name: tree.Identifier, node: tree.Call) -> typed.Expression:
    if name.text != "CallbackUrl":
        return calls.invoke(context, read_slot(context, slot, name, node.callee.span), node)
    bind(context, calls.site_of(context, node, name.text), [Candidate((), STRING)])
    return typed.SlotInfo(node.span, STRING, "CallbackUrl", slot)


def _sole_type_argument(context: Context, node: tree.Call, form: str) -> Type:
    callee = node.callee
    if isinstance(callee, tree.MemberAccess) and len(callee.type_arguments) == 1 and not node.arguments:
        return value_type(context, callee.type_arguments[0])
    return context.error("wrong-arguments", node.span, "this takes one type and no arguments", f"Write '{form}'.").type


def _inbox(context: Context, node: tree.Call) -> typed.Expression:
    type_ = _sole_type_argument(context, node, "Workflow.Inbox<Entity>()")
    entity = workflows.entity_row(context, typed.Invalid(node.span, type_))
    if entity is None or not workflows.tracked_entity(context, entity, node.span):
        return invalid(node.span)
    return typed.Inbox(node.span, list_of(Builtin("InboxItem", (type_,))), entity)


def _setting(context: Context, node: tree.Call) -> typed.Expression:
    type_ = _sole_type_argument(context, node, "App.Setting<Class>()")
    if isinstance(type_, ClassType) and type_.declaration.setting_name is not None:
        return typed.SettingValue(node.span, type_, type_.declaration)
    if type_ == ERROR:
        return invalid(node.span)
    hint = "Give a class that is marked '[AppSetting(\"Name\")]'."
    return context.error("type-mismatch", node.span, f"'{type_}' is not a setting", hint)


def raise_app_event(context: Context, node: tree.Call) -> typed.Expression:
    if len(node.arguments) != 1:
        calls.abandon(context, node)
        hint = "Write 'Raise(new Event { ... })', or 'Workflow.Raise(row, Event())' for a workflow's event."
        return context.error("wrong-arguments", node.span, "'Raise' takes one app event", hint)
    event = context.value(node.arguments[0].value)
    type_ = event.type
    if type_ != ERROR and not (isinstance(type_, ClassType) and any(c.is_event for c in type_.declaration.lineage())):
        return context.error("type-mismatch", event.span, f"'{type_}' is not an app event", "Mark its class '[Event]'.")
    return typed.Intrinsic(node.span, VOID, "Raise", (event,))


def stub_secret(context: Context, secret: typed.SecretValue, node: tree.Call) -> typed.Expression:
    return _stub(context, node, [Candidate((Formal("value", STRING),), VOID, f"Secret.{secret.name}")])


def stub_function(context: Context, group: calls.Group, node: tree.Call) -> typed.Expression:
    forms = [
        Candidate((Formal("stub", delegate_of(parameters, candidate.returns)),), VOID, target)
        for candidate in group.candidates
        for target, parameters in _stub_forms(candidate)
    ]
    if not forms:
        message = f"'{group.name}' cannot be stubbed"
        context.error("not-stubbable", group.span, message, "Stub a top-level function, an extern, 'Http' or a secret.")
        return calls.abandon(context, node)
    return _stub(context, node, list({(form.target, form.formals): form for form in forms}.values()))


def _stub_forms(candidate: Candidate) -> list[tuple[symbols.Function | str, tuple[Type, ...]]]:
    target = candidate.target
    if isinstance(target, symbols.Function) and target.owner is None:
        if any(formal.mode in ("out", "ref") for formal in candidate.formals):
            return []
        return [(target, tuple(formal.type for formal in candidate.formals))]
    if isinstance(target, Member) and target.owner.name == "Http":
        name = "Http." + target.signature.partition("(")[0].rpartition(" ")[2]
        start = (STRING, STRING) if name in ("Http.Post", "Http.Put", "Http.Patch") else (STRING,)
        return [(name, start), (name, (*start, Builtin("Dictionary", (STRING, STRING))))]
    return []


def _stub(context: Context, node: tree.Call, forms: list[Candidate]) -> typed.Expression:
    binding = bind(context, calls.site_of(context, node, "Stub"), forms)
    if binding is None:
        return invalid(node.span)
    return typed.Stub(node.span, VOID, binding.candidate.target, binding.arguments[0])
