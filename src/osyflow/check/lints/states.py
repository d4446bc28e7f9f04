"""The shape of a workflow: what cannot be reached, left, heard or timed."""

from collections import defaultdict

from osyflow.check import typed
from osyflow.check.effects.cycles import cycles
from osyflow.check.lints.moves import leaves, on_arrival
from osyflow.check.report import Report, first_word, quoted
from osyflow.check.symbols import Budget, Code, Model, State, Workflow
from osyflow.diagnostics import Label


def lint_states(model: Model, report: Report) -> None:
    bodies: dict[Workflow, list[Code]] = defaultdict(list)
    for code in model.code:
        if code.kind == "body" and code.workflow is not None:
            bodies[code.workflow].append(code)
    for workflow in model.workflows:
        targets = {code: _read_body(workflow, code, report) for code in bodies[workflow]}
        _lint_reach(workflow, targets, report)
        _lint_events(workflow, report)
        _lint_cycles(workflow, report)
        for state in workflow.states.values():
            _lint_state(workflow, state, report)


def _read_body(workflow: Workflow, code: Code, report: Report) -> set[str]:
    """Warn of each write to the tracked field, and give the states that the body can go to."""
    assert code.checked is not None
    targets = set()
    for node in typed.walk(code.checked.block):
        if isinstance(node, typed.Goto):
            targets.add(node.state)
        elif (
            isinstance(node, typed.Assign)
            and isinstance(node.target, typed.FieldAccess)
            and node.target.field is workflow.field
        ):
            message = f"assigning '{node.target.field.name}' does not move the run, and the next move overwrites it"
            hint = (
                f"Write 'goto {node.value.name if isinstance(node.value, typed.EnumValue) else 'State'};' to move it."
            )
            report.warning("workflow-assigns-its-tracked-field", node.span, message, hint)
    return targets


def _lint_reach(workflow: Workflow, targets: dict[Code, set[str]], report: Report) -> None:
    assert workflow.initial is not None
    moves: dict[State | None, set[str]] = defaultdict(set)
    for code, names in targets.items():
        moves[code.state] |= names
    # A run that is stopped goes to its first `terminal cancel`, with no `goto`.
    on_stop = [state.name for state in workflow.states.values() if state.terminal == "cancel"][:1]
    pending = [workflow.initial.name, *on_stop, *moves[None]]
    reached = set(pending)
    for name in pending:
        pending += (new := moves[workflow.states[name]] - reached)
        reached |= new
    shared = {
        code: names
        for code, names in targets.items()
        if code.state is None and code is not workflow.start and code is not workflow.on_faulted and names
    }
    for state in workflow.states.values():
        if state.name not in reached:
            message = f"no run of workflow '{workflow.name}' can reach '{state.name}'"
            report.warning(
                "workflow-state-unreachable", state.span, message, f"Add a 'goto {state.name};', or remove it."
            )
        elif state.terminal is None and not moves[state] - {state.name}:
            replaced = {workflow.arms.get(name) for name in state.arms}
            if not any(names - {state.name} for code, names in shared.items() if code not in replaced):
                message = f"a run that reaches '{state.name}' can never leave it"
                hint = f"Add an arm with a 'goto'. If the run ends here, write 'terminal success {state.name}'."
                report.warning("workflow-state-cannot-be-left", state.span, message, hint)


def _lint_events(workflow: Workflow, report: Report) -> None:
    heard = set(workflow.arms)
    for state in workflow.states.values():
        heard.update(state.arms, (slot.event.name for slot in state.slots.values()))
    for event in workflow.events.values():
        if event.name not in heard:
            message = f"nothing in workflow '{workflow.name}' hears '{event.name}', so raising it always fails"
            hint = f"Add 'on {event.name} {{ ... }}' to a state or to the workflow, or remove the event."
            report.warning("workflow-event-unheard", event.span, message, hint)


def _lint_cycles(workflow: Workflow, report: Report) -> None:
    """Find the groups of states that always move on at once, and only to each other."""
    onward = {name: _certain_moves(state) for name, state in workflow.states.items()}
    for group in cycles(onward, onward.__getitem__):
        if set(group).issuperset(target for name in group for target in onward[name]):
            first, *others = (workflow.states[name] for name in group)
            message = f"a run that enters '{first.name}' goes round for ever: {' -> '.join([*group, group[0]])}"
            hint = "Give one of these states a way out, or let the run rest on an event or a clock."
            report.warning("workflow-goto-cycle", first.span, message, hint, [Label(each.span) for each in others])


def _certain_moves(state: State) -> list[str]:
    """Where entering the state leads, if it cannot rest there."""
    targets: list[str] = []
    for code, early in on_arrival(state):
        if not early.endings <= {"goto", "next", "return"} or not all(
            leaves(state, code, each.state, each.fresh) for each in early.gotos
        ):
            break
        targets += [goto.state for goto in early.gotos]
        if not early.can_finish:
            return targets
    return []


def _lint_state(workflow: Workflow, state: State, report: Report) -> None:
    if state.complete_when is not None and state.on_complete is None:
        message = f"state '{state.name}' has 'complete when', and no 'on Complete' to run"
        report.warning(
            "workflow-completion-unheard", state.complete_when.syntax.span, message, "Add 'on Complete { ... }'."
        )
    if workflow.accrues is None or state.name in workflow.accrues:
        return
    for budget in filter(None, [state.expire, *(slot.finished for slot in state.slots.values())]):
        if _accrues(budget):
            listed = quoted(name for name in workflow.states if name in workflow.accrues) or "no state"
            message = f"this clock never runs, because time accrues in {listed} and not in '{state.name}'"
            hint = f"Give the clock 'Accrues = false', or add '{state.name}' to the workflow's 'Accrues'."
            report.warning("workflow-clock-never-accrues", first_word(budget.span), message, hint)


def _accrues(budget: Budget) -> bool:
    reminders = (budget.accrues if each.accrues is None else each.accrues for each in budget.reminders)
    return (budget.accrues and budget.within is not None) or any(reminders)
