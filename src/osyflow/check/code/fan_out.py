"""`items.Select(item => Work(item))`, where `Work` starts a task.

A run cannot be saved inside a lambda. So where the sequence is walked at once and to its end, the lambda's body becomes
the body of a loop in the function around it.
"""

from msgspec.structs import replace

from osyflow.check import typed
from osyflow.check.code import calls, operators
from osyflow.check.code.context import Context, after, read
from osyflow.check.code.conversions import as_list
from osyflow.check.types import INT, Type, is_named, list_of

_STARTS = ("Task.Delay", "Task.WhenAll", "Task.WhenAny")


def collected(context: Context, call: typed.Expression) -> typed.Expression:
    """Any call of a member. It is changed only if it is the `ToList` or `ToArray` of such a `Select`."""
    match call:
        case typed.LibraryCall(arguments=(source,)) if _is_linq(call, "ToList", "ToArray"):
            tasks = started(context, source)
            return call if tasks is None else replace(call, arguments=(tasks,))
        case typed.QueryOperator(operator="ToList"):
            return started(context, call.source) or call
    return call


def started(context: Context, sequence: typed.Expression) -> typed.Expression | None:
    """The list of the tasks, if the sequence is such a `Select`."""
    match sequence:
        case typed.Convert(kind="identity" | "materialize"):
            return started(context, sequence.operand)
        case typed.LibraryCall(arguments=(source, selector)) if _is_linq(sequence, "Select"):
            pass
        case typed.QueryOperator(operator="Select", source=source, arguments=(selector,)):
            pass
        case _:
            return None
    # A method that is given by name comes after the evaluation of its receiver.
    receiving, function = (
        (selector.effects, selector.result) if isinstance(selector, typed.Sequence) else ((), selector)
    )
    if not isinstance(function, typed.Lambda) or not _only_starts(function.closure):
        return None
    effects: list[typed.Expression] = []
    items = as_list(source, function.closure.parameters[0].type)
    items = context.spill(items, effects) if receiving else items
    return after([*effects, *receiving], _loop(context, items, function.closure, list_of(function.closure.returns)))


def _is_linq(call: typed.LibraryCall, *names: str) -> bool:
    owner = call.member.owner
    return owner.name == "Enumerable" and any(call.member in owner.members[name] for name in names)


def _only_starts(closure: typed.Closure) -> bool:
    """Whether it is one expression that starts a task, and writes out no other checkpoint."""
    if closure.expression is None or not is_named(closure.returns, "Task"):
        return False
    starts = False
    for node in typed.walk(closure.expression, into_closures=False):
        match node:
            case typed.Await() | typed.AwaitRun() | typed.Once() | typed.Intrinsic(operation="UnitOfWork.Commit"):
                return False
            case typed.Call(function=callee):
                starts |= callee.is_async
            case typed.LocalCall(closure=local):
                starts |= local.is_async
            case typed.Intrinsic(operation=operation):
                starts |= operation in _STARTS
    return starts


def _loop(context: Context, items: typed.Expression, closure: typed.Closure, type_: Type) -> typed.Expression:
    assert closure.body is not None
    assert closure.expression is not None
    span, (parameter, *index) = closure.span, closure.parameters
    context.closures.remove(closure)
    context.scope.frame.locals += [*closure.parameters, *closure.locals]

    def assign(target: typed.Variable, value: typed.Expression) -> typed.Statement:
        return typed.Evaluate(span, typed.Assign(span, target.type, target, value))

    tasks, item = context.temporary(span, type_), context.temporary(span, parameter.type)
    before, each = [assign(tasks, typed.Collection(span, type_, ()))], [assign(read(parameter, span), item)]
    if index:
        count = context.temporary(span, INT)
        count.local.reassigned = True
        following = operators.binary(context, "+", count, typed.Constant(span, INT, 1), span)
        before.append(assign(count, typed.Constant(span, INT, 0)))
        each += [assign(read(index[0], span), count), assign(count, following)]
    each.append(typed.Evaluate(span, calls.call_method(context, tasks, "Add", [closure.expression], span)))
    loop = typed.ForEach(
        span, item.local, items, typed.Block(span, tuple(each), (*closure.parameters, *closure.body.locals))
    )
    return typed.Perform(span, type_, typed.Block(span, (*before, loop)), tasks)
