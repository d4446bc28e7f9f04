"""Starting, awaiting, raising on and stopping runs, and the other calls that name a workflow's row."""

from osyflow.check import symbols, typed
from osyflow.check.code import calls
from osyflow.check.code.context import Context, Pending, after, discard, invalid
from osyflow.check.code.conversions import convert
from osyflow.check.code.lambdas import PendingFunction
from osyflow.check.code.overloads import Argument, Site, bind
from osyflow.check.code.signatures import Candidate, Formal, Literal, formals_of
from osyflow.check.code.written_types import value_type
from osyflow.check.report import did_you_mean, quoted
from osyflow.check.types import ERROR, STRING, VOID, Builtin, EntityType, delegate_signature, task_result
from osyflow.diagnostics import Label, Span
from osyflow.syntax import tree


def _without_parentheses(node: tree.Expression) -> tree.Expression:
    while isinstance(node, tree.Parenthesized):
        node = node.inner
    return node


def check_await(context: Context, node: tree.Await) -> typed.Expression:
    context.awaited = _without_parentheses(node.operand)
    operand = context.operand(node.operand)
    value = operand.natural() if isinstance(operand, Pending) else operand
    if isinstance(value, typed.AwaitRun | typed.Invalid) or value.type == ERROR:
        return value
    result = task_result(value.type)
    if result is None:
        message = f"'await' takes a run or a task, but this is '{value.type}'"
        return context.error("await-not-allowed", node.span, message, "Remove 'await': everything else runs in place.")
    if isinstance(value, typed.Sequence):
        return after(value.effects, typed.Await(node.span, result, value.result))
    return typed.Await(node.span, result, value)


def _wrong_form(context: Context, node: tree.Call, message: str, form: str) -> typed.Invalid:
    calls.abandon(context, node)
    return context.error("wrong-arguments", node.span, message, f"Write '{form}'.")


def _is_plain(node: tree.Call, *counts: int) -> bool:
    return len(node.arguments) in counts and all(argument.mode == "value" for argument in node.arguments)


def _label(context: Context, node: tree.Expression, kind: str) -> str:
    """A step's label, which no other step of this kind in the body has."""
    if not (isinstance(node, tree.Literal) and node.kind == "string" and node.value):
        if context.value(node).type != ERROR:
            hint = "Write it as plain text in quotes: parked runs are stored under it."
            context.error(
                "label-required", node.span, "a step's label must be a string literal that is not empty", hint
            )
        return ""
    label = str(node.value)
    first = context.labels.setdefault((kind, label), node.span)
    if first is not node.span:
        message = f"two {kind}s in one body have the label '{label}'"
        context.error("duplicate-label", node.span, message, "Give each its own.", [Label(first, "first used here")])
    return label


def entity_row(context: Context, row: typed.Expression) -> symbols.Entity | None:
    if isinstance(row.type, EntityType):
        return row.type.entity
    if row.type != ERROR:
        message = f"this must be a row of an entity that a workflow tracks, but it is '{row.type}'"
        context.error("workflow-target-missing", row.span, message, "Pass the row itself.")
    return None


def _no_workflow(context: Context, entity: symbols.Entity, span: Span) -> None:
    # A workflow whose `Tracks` is mistaken has been reported, and may be the one that was meant.
    if all(workflow.entity is not None for workflow in context.code.scope.model.workflows):
        hint = f"Declare one with 'Tracks = {entity.name}.<Field>;', or pass another row."
        context.error("workflow-target-missing", span, f"no workflow tracks '{entity.name}'", hint)


def tracked_entity(context: Context, entity: symbols.Entity, span: Span) -> bool:
    """Whether some row of this type can have a run. It reports if none can."""
    related = [entity]
    for each in related:
        related += each.subtypes
    if any(each.nearest_workflows() for each in related):
        return True
    _no_workflow(context, entity, span)
    return False


def _infer_workflow(context: Context, row: typed.Expression, use: str) -> symbols.Workflow | None:
    """`use` is the method that would name the workflow. An event narrows the choice to those that have it."""
    entity = entity_row(context, row)
    if entity is None:
        return None
    found = entity.nearest_workflows()
    if (event := use.removeprefix("Raise")) != use:
        having = ([each for each in owner.workflows if event in each.events] for owner in entity.lineage())
        found = next(filter(None, having), found)
    if len(found) == 1:
        return found[0]
    if found:
        message = f"'{entity.name}' has more than one workflow: {quoted(workflow.name for workflow in found)}"
        related = [Label(workflow.tracks_span, f"'{workflow.name}' tracks it") for workflow in found]
        hint = f"Name the one that you mean, as in '{found[0].name}.{use}(...)'."
        context.error("workflow-target-ambiguous", row.span, message, hint, related)
    else:
        _no_workflow(context, entity, row.span)
    return None


def _target(
    context: Context, named: symbols.Workflow | None, node: tree.Expression, use: str
) -> tuple[symbols.Workflow | None, typed.Expression]:
    """The row, and the workflow that is named or that its type implies. That is None once a mistake is reported."""
    if named is None:
        row = context.value(node)
        return _infer_workflow(context, row, use), row
    row = convert(context, context.operand(node), ERROR if named.entity is None else EntityType(named.entity))
    return (None if row.type == ERROR else named), row


def run(context: Context, node: tree.Call, named: symbols.Workflow | None) -> typed.Expression:
    """`Workflow.Run` or `Flow.Run`, bare or awaited."""
    owner = "Workflow" if named is None else named.name
    awaited_form = f'await {owner}.Run("label", row)'
    if context.awaited is node:
        if _is_plain(node, 1):
            _target(context, named, node.arguments[0].value, "Run")
            return context.error(
                "label-required", node.span, "an awaited run needs a label", f"Write '{awaited_form}'."
            )
        if not _is_plain(node, 2):
            return _wrong_form(context, node, "an awaited run takes a label and a row", awaited_form)
        label = _label(context, node.arguments[0].value, "wait")
        workflow, row = _target(context, named, node.arguments[1].value, "Run")
        return invalid(node.span) if workflow is None else typed.AwaitRun(node.span, VOID, label, workflow, None, row)
    if not _is_plain(node, 1):
        message = "a run that is not awaited takes only its row"
        return _wrong_form(context, node, message, f"{owner}.Run(row)' or '{awaited_form}")
    written = node.arguments[0].value
    workflow, row = _target(context, named, written, "Run")
    if isinstance(_without_parentheses(written), tree.New):
        hint = f"Put the new row in a variable, and pass that: 'var row = new ...; {owner}.Run(row);'."
        return context.error("workflow-run-new", written.span, f"'{owner}.Run' without 'await' cannot take 'new'", hint)
    return invalid(node.span) if workflow is None else typed.StartRun(node.span, VOID, workflow, row)


def saga_step(context: Context, saga: typed.Expression, node: tree.Call) -> typed.Expression:
    form = 'await saga.Run("label", row, () => new Undo { ... })'
    if context.awaited is not node:
        return _wrong_form(context, node, "a saga's step must be awaited", form)
    if not _is_plain(node, 2, 3):
        return _wrong_form(context, node, "a saga's step takes a label, a row, and perhaps an undo", form)
    label = _label(context, node.arguments[0].value, "wait")
    workflow, row = _target(context, None, node.arguments[1].value, "Run")
    undo = undo_workflow = None
    if len(node.arguments) == 3:
        undo = _thunk(context, node.arguments[2].value, "an undo")
        signature = delegate_signature(undo.type)
        if signature is not None:
            undo_workflow = _infer_workflow(context, typed.Invalid(undo.span, signature[1]), "Run")
    if workflow is None or (undo is not None and undo_workflow is None):
        return invalid(node.span)
    return typed.AwaitRun(node.span, VOID, label, workflow, saga, row, undo, undo_workflow)


def _thunk(context: Context, node: tree.Expression, what: str) -> typed.Expression:
    """A function without parameters."""
    operand = context.operand(node)
    if isinstance(operand, PendingFunction) and not operand.takes(0):
        operand.discard()
    else:
        value = context.settle(operand)
        signature = delegate_signature(value.type)
        if value.type == ERROR or (signature is not None and not signature[0]):
            return value
    return context.error(
        "type-mismatch", node.span, f"{what} must be a lambda without parameters", "Write '() => ...'."
    )


def once(context: Context, node: tree.Call) -> typed.Expression:
    if not _is_plain(node, 2):
        return _wrong_form(context, node, "'Once' takes a label and a lambda", 'Workflow.Once("label", () => value)')
    label = _label(context, node.arguments[0].value, "'Once' step")
    written = node.arguments[1].value
    callee = node.callee
    if isinstance(callee, tree.MemberAccess) and len(callee.type_arguments) == 1:
        wanted = Builtin("Func", (value_type(context, callee.type_arguments[0]),))
        action = convert(context, context.operand(written), wanted)
    else:
        action = _thunk(context, written, "what 'Once' runs")
    signature = delegate_signature(action.type)
    return invalid(node.span) if signature is None else typed.Once(node.span, signature[1], label, action)


def stop(context: Context, node: tree.Call, named: symbols.Workflow | None) -> typed.Expression:
    if not _is_plain(node, 1):
        return _wrong_form(context, node, "'Stop' takes one row", "Workflow.Stop(row)")
    if named is not None:
        return typed.StopRun(node.span, VOID, *_target(context, named, node.arguments[0].value, "Stop"))
    row = context.value(node.arguments[0].value)
    entity = entity_row(context, row)
    if entity is None or not tracked_entity(context, entity, row.span):
        return invalid(node.span)
    return typed.StopRun(node.span, VOID, None, row)


def run_of(context: Context, node: tree.Call, named: symbols.Workflow | None) -> typed.Expression:
    if not _is_plain(node, 1):
        return _wrong_form(context, node, "'For' takes one row", "Flow.For(row)")
    workflow, row = _target(context, named, node.arguments[0].value, "For")
    return invalid(node.span) if workflow is None else typed.RunInfo(node.span, Builtin("WorkflowRun"), workflow, row)


def raise_constructed(context: Context, node: tree.Call, named: symbols.Workflow | None) -> typed.Expression:
    """`Workflow.Raise(row, Ship(arguments), key: ...)`"""
    arguments = node.arguments
    written = arguments[1].value if _is_plain(node, 2, 3) else None
    callee = written.callee if isinstance(written, tree.Call) else written
    if written is None or not isinstance(callee, tree.Name) or any(_name(each) != "key" for each in arguments[2:]):
        message = "'Raise' takes a row and an event, and perhaps a 'key:'"
        return context.error("wrong-arguments", node.span, message, "Write 'Workflow.Raise(row, Event(arguments))'.")
    workflow, row = _target(context, named, arguments[0].value, f"Raise{callee.text}")
    given = calls.check_arguments(context, written.arguments if isinstance(written, tree.Call) else ())
    event = None if workflow is None else workflow.events.get(callee.text)
    if workflow is None or event is None:
        discard(*(argument.operand for argument in given))
        if workflow is None:
            return invalid(node.span)
        hint = did_you_mean(callee.text, workflow.events, f"Its events are {quoted(workflow.events) or 'none'}.")
        return context.error(
            "unknown-event", callee.span, f"'{workflow.name}' has no event named '{callee.text}'", hint
        )
    given += [Argument(each.operand, _key_name(event)) for each in calls.check_arguments(context, arguments[2:])]
    return _raise(context, Site(node.span, event.name, given, row), workflow, event)


def _name(argument: tree.Argument) -> str | None:
    return None if argument.name is None else argument.name.text


def _key_name(event: symbols.Event) -> str:
    """An event's own parameter named `key` takes the name, unless it is given by position."""
    return "key:" if any(parameter.name == "key" for parameter in event.parameters) else "key"


def raise_named(context: Context, node: tree.Call, workflow: symbols.Workflow, method: str) -> typed.Expression:
    """`Flow.RaiseShip(row, arguments)` or `Flow.CorrelateShip(arguments)`"""
    if not method.startswith("Raise"):
        event = workflow.events[method.removeprefix("Correlate")]
        return _raise(context, calls.site_of(context, node, method), workflow, event)
    if not node.arguments or node.arguments[0].mode != "value":
        return _wrong_form(context, node, f"'{method}' takes the row first", f"{workflow.name}.{method}(row, ...)")
    _, row = _target(context, workflow, node.arguments[0].value, method)
    site = Site(node.span, method, calls.check_arguments(context, node.arguments[1:]), row)
    return _raise(context, site, workflow, workflow.events[method.removeprefix("Raise")])


def _raise(context: Context, site: Site, workflow: symbols.Workflow, event: symbols.Event) -> typed.Expression:
    formals = formals_of(event.parameters)
    by_position = [formal.name for formal, each in zip(formals, site.arguments, strict=False) if each.name is None]
    for argument in site.arguments if "key" in by_position else ():
        argument.name = _key_name(event) if argument.name == "key" else argument.name
    has_key = any(argument.name == _key_name(event) for argument in site.arguments)
    if has_key:
        formals += (Formal(_key_name(event), STRING, default=Literal(None)),)
    binding = bind(context, site, [Candidate(formals, VOID)])
    if binding is None:
        return invalid(site.span)
    returns = Builtin("CorrelationOutcome") if site.receiver is None else VOID
    arguments, key = (binding.arguments[:-1], binding.arguments[-1]) if has_key else (binding.arguments, None)
    return after(
        binding.effects, typed.RaiseEvent(site.span, returns, workflow, event, binding.receiver, arguments, key)
    )


def check_goto(context: Context, node: tree.Goto, into: list[typed.Statement]) -> None:
    into.append(typed.Goto(node.span, node.state.text, node.fresh))
    code, frame = context.code, context.scope.frame
    workflow = code.workflow
    problem = None
    if workflow is None:
        problem = "outside a workflow", "Return a result, and let the workflow's own body 'goto' on it."
    elif not code.may_goto:
        problem = f"in {code.title}", "Move the run from 'Start', a state's 'enter', an arm, 'Unfinished' or 'Remind'."
    elif frame.closure is not None:
        problem = "in a lambda or a local function", "Return a result, and 'goto' on it in the body itself."
    elif frame.in_finally:
        problem = "in 'finally'", "Move it after the 'try' statement."
    if problem is not None:
        context.error("goto-not-allowed", node.span, f"'goto' is not allowed {problem[0]}", problem[1])
    elif workflow is not None and node.state.text not in workflow.states:
        message = f"'{workflow.name}' has no state named '{node.state.text}'"
        hint = did_you_mean(node.state.text, workflow.states, f"Its states are {quoted(workflow.states)}.")
        context.error("unknown-state", node.state.span, message, hint)
