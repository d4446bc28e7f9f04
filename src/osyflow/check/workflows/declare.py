"""A workflow's settings, events and states."""

from osyflow.check import types
from osyflow.check.declarations.attributes import check_modifiers
from osyflow.check.declarations.declarer import Declarer, qualified
from osyflow.check.declarations.signatures import declare_parameters, require_plain_parameters
from osyflow.check.declarations.top_level import File
from osyflow.check.symbols import Event, State, Workflow
from osyflow.check.workflows import tracking
from osyflow.check.workflows.arms import ENGINE_TRIGGERS, Listeners
from osyflow.check.workflows.parts import Parts
from osyflow.syntax import tree


def declare_workflows(declarer: Declarer, files: list[File]) -> None:
    # A run records its workflow by its bare name, so namespaces cannot tell two apart.
    by_name: dict[str, Workflow] = {}
    for file in files:
        for node in file.declarations:
            if isinstance(node, tree.Workflow):
                name, span = node.name.text, node.name.span
                tracks_span = node.tracks.span if node.tracks else span
                workflow = Workflow(name=name, span=span, key=qualified(file.scope, name), tracks_span=tracks_span)
                file.namespace.workflows.setdefault(name, workflow)
                if (first := by_name.setdefault(name, workflow)) is not workflow:
                    declarer.report.duplicate(f"the workflow '{name}'", span, first.span)
                else:
                    declarer.model.workflows.append(workflow)
                    _declare(Parts(declarer, workflow, file.scope), node)


def _declare(parts: Parts, node: tree.Workflow) -> None:
    declarer, workflow, scope = parts.declarer, parts.workflow, parts.scope
    check_modifiers(node.name, node.modifiers, (), parts.report)
    declarer.copy_text(declarer.attributes(node, "a workflow", scope), "RenamedFrom", scope, workflow, "renamed_from")
    tracking.bind_field(declarer, workflow, node.tracks, scope)
    _declare_settings(parts, node)
    tracking.check_default(declarer, workflow)
    for event in node.events:
        _add_event(parts, event)
    workflow.start = parts.body("Start", "Start", node.start, may_goto=True) if node.start else None
    workflow.arms = Listeners(parts).declare_arms(node.arms)
    workflow.on_faulted = workflow.arms.pop("Faulted", None)
    on_deadline = workflow.arms.pop("Deadline", None)
    if (
        not any(
            arm.trigger.text == "Deadline"
            for state in node.states
            if isinstance(state, tree.State)
            for arm in state.arms
        )
        or on_deadline
    ):
        parts.pair("Deadline", workflow.deadline, on_deadline)
    for written in node.states:
        name, span = written.name.text, written.name.span
        state = State(name=name, span=span, key=f"{workflow.key}.state.{name}")
        if name and (first := workflow.states.setdefault(name, state)) is not state:
            parts.report.duplicate(f"the state '{name}'", span, first.span)
        declarer.attributes(written, "a state", scope)
        _declare_state(Parts(declarer, workflow, scope, state), state, written)
    for state in workflow.states.values():
        tracking.check_state_name(parts.report, workflow, state)
    tracking.bind_initial(parts.report, workflow, node.initial)
    if node.accrues is not None:
        tracking.bind_accrues(parts.report, workflow, node.accrues)


def _declare_settings(parts: Parts, node: tree.Workflow) -> None:
    workflow, autostart = parts.workflow, node.autostart
    while isinstance(autostart, tree.Parenthesized):
        autostart = autostart.inner
    if isinstance(autostart, tree.Literal) and isinstance(autostart.value, bool):
        workflow.autostart = autostart.value
    elif autostart is not None:
        workflow.autostart = parts.setting("Autostart", autostart, types.BOOL)
    if node.service_hours is not None:
        [hours] = [each for each in parts.declarer.model.entities if each.built_in and each.name == "ServiceHours"]
        workflow.service_hours = parts.setting("ServiceHours", node.service_hours, types.EntityType(hours))
    if (deadline := node.deadline) is not None:
        workflow.deadline = parts.budget("Deadline", deadline.span, deadline.within, None, deadline.reminders)
    if (retry := node.retry) is not None:
        workflow.retry_attempts = parts.setting("Retry.Attempts", retry.attempts, types.INT) if retry.attempts else None
        workflow.retry_after = parts.setting("Retry.After", retry.after, types.TIME_SPAN) if retry.after else None
        workflow.retry_max_delay = (
            parts.setting("Retry.MaxDelay", retry.max_delay, types.TIME_SPAN) if retry.max_delay else None
        )


def _add_event(parts: Parts, node: tree.Event) -> None:
    declarer, scope, name, span = parts.declarer, parts.scope, node.name.text, node.name.span
    parameters, _ = declare_parameters(declarer, name, f"{parts.key}.event.", node.parameters, scope)
    require_plain_parameters(declarer, parameters, "an event")
    event = Event(name=name, span=span, key=f"{parts.key}.event.{name}", parameters=parameters)
    if name in ENGINE_TRIGGERS:
        message = f"an event cannot be called '{name}', because 'on {name}' means something else"
        parts.report.error("reserved-name", span, message, "Choose another name.")
    if name and (first := parts.workflow.events.setdefault(name, event)) is not event:
        parts.report.duplicate(f"the event '{name}'", span, first.span)
    attributes = declarer.attributes(node, "an event", scope)
    declarer.copy_text(attributes, "RenamedFrom", scope, event, "renamed_from")
    for number, attribute in enumerate(attributes.all("Authorize")):
        title = f"the [Authorize] of event '{name}'"
        event.authorize.append(parts.rule(f"event.{name}.authorize{number}", attribute.arguments[0], title))
    if (correlate := attributes.get("CorrelateOn")) is not None:
        [condition] = correlate.arguments
        event.correlate = parts.setting(f"event.{name}.CorrelateOn", condition, types.BOOL, parameters=parameters)


def _declare_state(parts: Parts, state: State, node: tree.State | tree.Terminal) -> None:
    if isinstance(node, tree.Terminal):
        state.terminal = node.outcome
        state.message = parts.setting("Message", node.message, types.STRING) if node.message else None
        state.enter = parts.body("enter", "enter", node.enter) if node.enter else None
        return
    state.enter = parts.body("enter", "enter", node.enter, may_goto=True, may_wait=True) if node.enter else None
    state.exit = parts.body("exit", "exit", node.exit) if node.exit else None
    state.complete_when = parts.setting("complete_when", node.complete_when, types.BOOL) if node.complete_when else None
    if (expire := node.expire) is not None:
        state.expire = parts.budget("Expire", expire.span, expire.within, expire.accrues, ())
    listeners = Listeners(parts)
    for subscription in node.subscriptions:
        listeners.add_slot(state, subscription)
    state.arms = listeners.declare_arms(node.arms)
    state.on_complete = state.arms.pop("Complete", None)
    state.on_faulted = state.arms.pop("Faulted", None)
    parts.pair("Expire", state.expire, state.arms.pop("Expire", None))
