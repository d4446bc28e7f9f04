"""Children and tasks whose outcome nobody looks at."""

from collections import defaultdict

from osyflow.check import typed, types
from osyflow.check.effects.graph import CallGraph, Step, Unit
from osyflow.check.report import Report
from osyflow.check.symbols import Effect
from osyflow.diagnostics import Label
from osyflow.syntax import tree

_CATCH_A_FAILURE = ("Exception", "WorkflowError")


def lint_uncaught_failures(graph: CallGraph, report: Report) -> None:
    """A child's `terminal error` that no `catch` or `on Faulted` meets leaves its parent `Faulted`, with no retry."""
    callers: dict[Unit, list[tuple[Unit, Step]]] = defaultdict(list)
    pending: list[tuple[Unit, Step, typed.AwaitRun]] = []
    for unit in graph.units():
        for step in _unguarded_steps(unit) if Effect.WAIT in unit.effects else ():
            if step.target is not None:
                callers[step.target].append((unit, step))
            elif isinstance(step.node, typed.AwaitRun) and any(
                state.terminal == "error" for state in step.node.workflow.states.values()
            ):
                pending.append((unit, step, step.node))
    passed_on: set[Unit] = set()
    warned: set[Step] = set()
    for unit, step, wait in pending:
        code = unit.code
        if code is None or code.workflow is None or unit.closure is not None:
            if unit not in passed_on:
                passed_on.add(unit)
                pending += [(caller, call, wait) for caller, call in callers[unit]]
        elif step not in warned and not (code.workflow.on_faulted or (code.state and code.state.on_faulted)):
            warned.add(step)
            related = [] if wait is step.node else [Label(wait.span, "awaited here")]
            message = f"workflow '{wait.workflow.name}' can end in an error, and nothing catches it here"
            hint = "Put the wait in 'try { ... } catch (WorkflowError e) { ... }', or add an 'on Faulted' arm."
            report.warning("workflow-child-failure-uncaught", step.span, message, hint, related)


def _unguarded_steps(unit: Unit) -> list[Step]:
    if unit.block is None:
        return unit.steps
    guarded: set[typed.Node] = set()
    for node in typed.walk(unit.block, into_closures=False):
        if (
            isinstance(node, typed.Try)
            and node not in guarded
            and any(types.is_named(catch.type, *_CATCH_A_FAILURE) for catch in node.catches)
        ):
            guarded.update(typed.walk(node.body, into_closures=False))
    # A task's failure comes out where the task is awaited, which may be any of the unit's awaits.
    awaits = [step.node for step in unit.steps if isinstance(step.node, typed.Await)]
    awaited_at_once = {each.task for each in awaits}
    tasks_are_guarded = not awaits or not guarded.isdisjoint(awaits)
    return [
        step
        for step in unit.steps
        if step.node not in guarded
        and not (tasks_are_guarded and step.target and Effect.WAIT in step.effect and step.node not in awaited_at_once)
    ]


def lint_unawaited_tasks(graph: CallGraph, report: Report) -> None:
    for code in graph.of_code:
        if code.checked is None or Effect.WAIT not in code.effects:
            continue
        nodes = list(typed.walk(code.checked.block))
        written = {node.target for node in nodes if isinstance(node, typed.Assign)}
        read = {node.local for node in nodes if isinstance(node, typed.Variable) and node not in written}
        assigned = {each.value.span for each in tree.walk(code.syntax) if isinstance(each, tree.Assignment)}
        for node in nodes:
            # A bare call that was written as the value of an assignment stood after `_ =`.
            if isinstance(node, typed.Evaluate) and node.expression.span not in assigned and _drops_a_task(node, read):
                message = "this task is never awaited, so its failure goes unseen and leaving the state abandons it"
                hint = "Write 'await' before it, or '_ =' if that is meant."
                report.warning("workflow-task-never-awaited", node.expression.span, message, hint)


def _drops_a_task(statement: typed.Evaluate, read: set[typed.Local]) -> bool:
    value = statement.expression
    if isinstance(value, typed.Assign):
        target = value.target
        if (
            not isinstance(target, typed.Variable)
            or target.local in read
            or target.local.role != "variable"
            or target.local.name == "_"
        ):
            return False
        value = value.value
    return (
        isinstance(value, typed.Call | typed.LocalCall | typed.Intrinsic) and types.task_result(value.type) is not None
    )
