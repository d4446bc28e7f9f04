"""Where code may not wait, checkpoint, or use what belongs to tests."""

from osyflow.check import typed
from osyflow.check.effects.cycles import cycles
from osyflow.check.effects.graph import CallGraph, Step, Unit
from osyflow.check.effects.propagation import chain, labels, reach, steps_with, words
from osyflow.check.report import Report
from osyflow.check.symbols import Effect, Function, Model, Policy
from osyflow.diagnostics import Label

_WHERE_TO_WAIT = "Only a state's 'enter', an arm, and the functions that they call can wait."


def workflow_units(graph: CallGraph) -> list[Unit]:
    return [unit for code, unit in graph.of_code.items() if code.workflow is not None]


def check_effects(graph: CallGraph, model: Model, in_workflows: dict[Unit, Unit], report: Report) -> None:
    def units_of(functions: list[Function]) -> list[Unit]:
        return [graph.of_code[function.code] for function in functions if function.code is not None]

    served = units_of(
        [function for function in model.functions if function.open_to_http]
        + [schedule.function for schedule in model.schedules]
        + [handler.function for handler in model.handlers]
    )
    tests = units_of([test.function for test in model.tests] + model.fixtures)
    # A mistake in a workflow may be the very call that would have reached a function.
    is_reach_known = not report.has_error_in(unit.code.syntax.span for unit in in_workflows if unit.code)
    reached = _check_waits(graph, [*served, *tests], report)
    if is_reach_known:
        _check_unreached(graph, reached, in_workflows, report)
    _check_checkpoints(in_workflows, report)
    _check_test_only([*workflow_units(graph), *served], report)
    _check_policies(model, report)


def _check_waits(graph: CallGraph, entry_points: list[Unit], report: Report) -> dict[Unit, Unit]:
    """Judge the bodies, the entry points and all that cannot be saved in a frame, and give what those reach."""
    bodies = {unit: code for code, unit in graph.of_code.items() if code.kind == "body"}
    roots = dict.fromkeys([*entry_points, *bodies, *(unit for unit in graph.units() if not unit.resumable)])
    for unit in roots:
        if Effect.WAIT in unit.reasons and not (unit in bodies and bodies[unit].may_wait):
            for step in steps_with(unit, Effect.WAIT):
                _refuse_wait(unit, step, report)
    return reach(roots)


def _check_unreached(
    graph: CallGraph, reached: dict[Unit, Unit], in_workflows: dict[Unit, Unit], report: Report
) -> None:
    for unit in graph.units():
        if unit.code is None or unit in in_workflows:
            continue
        if Effect.WAIT not in unit.reasons:
            for step in unit.steps:
                if step.needs_a_run:
                    message = f"{step.what} needs a run, and no workflow reaches this code"
                    hint = "Use it in a body of a workflow, or in a function that one calls."
                    report.error("workflow-only", step.span, message, hint)
        elif unit not in reached:
            for step in steps_with(unit, Effect.WAIT):
                # A call of another function that nothing reaches is reported there, once.
                if step.target is None or step.target in reached or Effect.WAIT not in step.target.reasons:
                    message = f"{unit.title} waits, and no workflow calls it"
                    hint = f"{_WHERE_TO_WAIT} To start a run and carry on, write 'Workflow.Run(row);'."
                    report.error("await-not-allowed", step.span, message, hint, labels(chain(step, Effect.WAIT)))


def _refuse_wait(unit: Unit, step: Step, report: Report) -> None:
    steps = chain(step, Effect.WAIT)
    if unit.closure is not None:
        hint = (
            "Use a 'foreach' loop. To wait for several things at once, move the waits to an 'async' function, and "
            "write 'await Task.WhenAll(items.Select(item => Work(item)))'."
        )
    elif unit.code is not None and unit.code.workflow is not None:
        hint = f"{_WHERE_TO_WAIT} Move the wait to the 'enter' of a state."
    else:
        hint = f"{_WHERE_TO_WAIT} Start the run without 'await', and read its outcome from the row."
    message = f"{unit.title} cannot wait" + (f": {words(steps)}" if len(steps) > 1 else "")
    report.error("await-not-allowed", step.span, message, hint, labels(steps))


def _check_checkpoints(in_workflows: dict[Unit, Unit], report: Report) -> None:
    for unit, root in in_workflows.items():
        if not unit.resumable and Effect.WAIT not in unit.reasons:
            for step in steps_with(unit, Effect.CHECKPOINT):
                steps = chain(step, Effect.CHECKPOINT)
                message = f"a run cannot be saved inside {unit.title}, and this is a checkpoint: {words(steps)}"
                hint = "Move it out, into the body or a function." + " Use 'foreach' for a loop." * bool(unit.closure)
                related = labels(steps)
                if root.code is not None and root.code is not unit.code:
                    related.append(Label(root.code.heading, f"reached from {root.title}"))
                report.error("checkpoint-not-allowed", step.span, message, hint, related)


def _check_test_only(roots: list[Unit], report: Report) -> None:
    for unit in dict.fromkeys(roots):
        for step in steps_with(unit, Effect.TEST_ONLY):
            steps = chain(step, Effect.TEST_ONLY)
            message = f"{unit.title} runs outside tests, and uses what only a test may: {words(steps)}"
            hint = "Keep this in tests, fixtures, and functions that only they call."
            report.error("test-only", step.span, message, hint, labels(steps))


def _check_policies(model: Model, report: Report) -> None:
    """A policy is written out into each query that uses it, which a cycle would never finish."""

    def used_by(policy: Policy) -> list[Policy]:
        nodes = typed.walk(policy.code.checked.block) if policy.code.checked else ()
        return [node.policy for node in nodes if isinstance(node, typed.PolicyCall)]

    for first, *others in cycles(model.policies, used_by):
        related = [Label(other.span, "part of the cycle") for other in others]
        message = f"the policy '{first.name}' depends on itself"
        report.error("policy-cycle", first.span, message, "Write the condition out without the cycle.", related)
