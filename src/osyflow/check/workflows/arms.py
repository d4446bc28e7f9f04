"""Slots and arms: what a workflow and its states listen for."""

from collections.abc import Sequence

from osyflow.check import types
from osyflow.check.report import did_you_mean, first_word, quoted
from osyflow.check.symbols import Code, Event, Parameter, Requirement, Slot, State
from osyflow.check.workflows.parts import Parts
from osyflow.diagnostics import Label, Span
from osyflow.syntax import tree

ENGINE_TRIGGERS = ("Expire", "Deadline", "Complete", "Faulted")

_DECLARES_A_LOCAL = (
    tree.Declarator
    | tree.ForEach
    | tree.Parameter
    | tree.OutVariable
    | tree.Catch
    | tree.Function
    | tree.TypePattern
    | tree.VarPattern
    | tree.PropertyPattern
)


class Listeners:
    """Declares the slots, and then the arms, of one state or of the workflow itself."""

    def __init__(self, parts: Parts) -> None:
        self._parts = parts
        self._report = parts.report
        self._events = parts.workflow.events
        self._slot_parameters: dict[str, tuple[Parameter, ...]] = {}
        """By slot, under the names that its `subscribe` gives them."""

    def add_slot(self, state: State, node: tree.Subscribe) -> None:
        parts, name = self._parts, node.alias or node.event
        event = self._events.get(node.event.text)
        if event is None:
            event = self._unknown_event(node.event, self._events)
            event.parameters = self._as_written(node.parameters)
        if name.text in ENGINE_TRIGGERS or (name.text != event.name and name.text in self._events):
            message = f"a slot cannot be called '{name.text}', because 'on {name.text}' means something else"
            self._report.error("reserved-name", name.span, message, "Choose another alias.")
        slot = Slot(name=name.text, span=name.span, key=f"{state.key}.{name.text}", event=event)
        if (first := state.slots.setdefault(slot.name, slot)) is not slot:
            message = f"state '{state.name}' has two slots called '{slot.name}'"
            hint = f"Give each its own alias: 'subscribe {event.name}() as Name'."
            self._report.error("duplicate-name", name.span, message, hint, [Label(first.span, "the first one")])
        parameters = self._repeated(event, node.parameters, node.event.span)
        self._slot_parameters.setdefault(slot.name, parameters)
        path = f"slot.{slot.name}"
        if node.candidates is not None:
            slot.candidates = parts.rule(f"{path}.Candidates", node.candidates, f"'Candidates' of slot '{slot.name}'")
        named: dict[str, Span] = {}
        for rule in node.requirements:
            if (earlier := named.setdefault(rule.name.text, rule.name.span)) is not rule.name.span:
                self._report.duplicate(f"the rule '{rule.name.text}'", rule.name.span, earlier)
            key, visible = f"{path}.{rule.name.text}", parameters if node.parameters else _yielding(parameters, rule)
            must = parts.setting(f"{key}.Must", rule.must, types.BOOL, parameters=visible, has_actor=True)
            text = parts.setting(f"{key}.Message", rule.message, types.STRING, parameters=visible, has_actor=True)
            slot.requires.append(
                Requirement(name=rule.name.text, span=rule.name.span, key=f"{state.key}.{key}", must=must, message=text)
            )
        if (finished := node.finished) is not None:
            slot.finished = parts.budget(path, finished.span, finished.within, finished.accrues, finished.reminders)
            if finished.unfinished is not None:
                slot.finished.body = parts.body(f"{path}.Unfinished", "Unfinished", finished.unfinished, may_goto=True)
                if finished.within is None:
                    message = f"slot '{slot.name}' has 'Unfinished', and no 'Within' to set it off"
                    hint = "Add 'Within = TimeSpan.FromDays(1);'."
                    self._report.error("arm-without-clock", first_word(finished.span), message, hint)

    def declare_arms(self, nodes: Sequence[tree.Arm]) -> dict[str, Code]:
        """By the name that each is written on, the engine's own triggers included."""
        arms: dict[str, Code] = {}
        first_seen: dict[str, Span] = {}
        for node in nodes:
            name = node.trigger.text
            parameters, is_sound = self._parameters(node)
            code = self._parts.body(
                f"on.{name}",
                f"on {name}",
                node,
                parameters=parameters if node.parameters else _yielding(parameters, node),
                has_actor=True,
                may_goto=True,
                may_wait=True,
            )
            self._check_cases(node)
            if (first := first_seen.setdefault(name, node.trigger.span)) is not node.trigger.span:
                message = f"{self._parts.title} has two arms for '{name}'"
                hint = "Merge them, with 'when (...) { }' for each case."
                self._report.error("duplicate-name", node.trigger.span, message, hint, [Label(first, "the first")])
            elif is_sound:
                arms[name] = code
        return arms

    def _parameters(self, node: tree.Arm) -> tuple[tuple[Parameter, ...], bool]:
        """What the arm takes, and whether it belongs here."""
        state, trigger, written = self._parts.state, node.trigger, node.parameters or ()
        name, slots = trigger.text, state.slots if state else {}
        if name in ENGINE_TRIGGERS:
            return self._engine_parameters(trigger, written), self._is_well_placed(trigger)
        if name in slots:
            return self._repeated(slots[name].event, written, trigger.span) if written else self._slot_parameters[
                name
            ], True
        if name not in self._events:
            self._unknown_event(trigger, [*self._events, *slots, *ENGINE_TRIGGERS])
            return self._as_written(written), False
        if aliases := [slot.name for slot in slots.values() if slot.event.name == name]:
            message = f"this state hears '{name}' as {quoted(aliases)}"
            hint = f"Write the arm on the alias: 'on {aliases[0]}'."
            self._report.error("arm-needs-alias", trigger.span, message, hint, [Label(slots[aliases[0]].span)])
        return self._repeated(self._events[name], written, trigger.span), not aliases

    def _unknown_event(self, name: tree.Identifier, known: Sequence[str] | dict[str, Event]) -> Event:
        """Report it, and give a stand-in."""
        if name.text:
            message = f"workflow '{self._parts.workflow.name}' has no event '{name.text}'"
            hint = did_you_mean(name.text, known, f"Declare it: 'event {name.text}();'.")
            self._report.error("unknown-event", name.span, message, hint)
        return Event(name=name.text, span=name.span, parameters=())

    def _is_well_placed(self, trigger: tree.Identifier) -> bool:
        in_state = self._parts.state is not None
        if trigger.text == "Faulted" or in_state != (trigger.text == "Deadline"):
            return True
        place = "the workflow itself, outside its states" if in_state else "a state"
        self._report.error("arm-misplaced", trigger.span, f"'on {trigger.text}' belongs to {place}", "Move it there.")
        return False

    def _engine_parameters(self, trigger: tree.Identifier, written: Sequence[tree.Parameter]) -> tuple[Parameter, ...]:
        given = self._as_written(written)
        if trigger.text != "Faulted":
            if given:
                message = f"'on {trigger.text}' takes no parameters"
                self._report.error("arm-parameters", given[0].span, message, "Remove them.")
            return given
        if given and [parameter.type for parameter in given] not in ([types.EXCEPTION], [types.ERROR]):
            hint = "Write 'on Faulted(Exception e)', and test its type with 'is'."
            self._report.error(
                "arm-parameters", given[0].span, "'on Faulted' takes one parameter, an 'Exception'", hint
            )
        return given or (Parameter(name="_fault", span=trigger.span, type=types.EXCEPTION),)

    def _as_written(self, written: Sequence[tree.Parameter]) -> tuple[Parameter, ...]:
        declarer, scope = self._parts.declarer, self._parts.scope
        named: dict[str, Span] = {}
        for name in (each.name for each in written):
            if (first := named.setdefault(name.text, name.span)) is not name.span:
                self._report.duplicate(f"the parameter '{name.text}'", name.span, first)
        return tuple(
            Parameter(
                name=each.name.text,
                span=each.name.span,
                type=declarer.value_type(each.type, scope) if each.type else types.ERROR,
            )
            for each in written
        )

    def _repeated(self, event: Event, written: Sequence[tree.Parameter], span: Span) -> tuple[Parameter, ...]:
        """The event's parameters, under the names written here if there are any."""
        if not written or event.name not in self._events:
            return event.parameters
        given = self._as_written(written)
        ours, theirs = [each.type for each in given], [each.type for each in event.parameters]
        names = {each.name: position for position, each in enumerate(event.parameters)}
        # Arguments go by position, so a name in another's place would silently get the wrong value.
        is_shuffled = any(names.get(each.name, position) != position for position, each in enumerate(given))
        if (ours != theirs or is_shuffled) and not any(map(types.has_error, ours + theirs)):
            listed = ", ".join(f"{each.type} {each.name}" for each in event.parameters)
            message = f"these are not the parameters of '{event.name}({listed})'"
            hint = "Repeat them all, in order, or leave them out."
            self._report.error("arm-parameters", span, message, hint, [Label(event.span, "declared here")])
        return given

    def _check_cases(self, node: tree.Arm) -> None:
        defaults = [case for case in node.cases if case.condition is None]
        for later in defaults[1:]:
            self._report.duplicate("the 'default' case", first_word(later.span), first_word(defaults[0].span))


def _yielding(parameters: tuple[Parameter, ...], syntax: tree.Node) -> tuple[Parameter, ...]:
    """Parameters that were left out are in scope, but give way to a local of the same name."""
    if not parameters:
        return ()
    taken = {node.name.text for node in tree.walk(syntax) if isinstance(node, _DECLARES_A_LOCAL) and node.name}
    return tuple(
        Parameter(name=f"_unnamed{position}" if each.name in taken else each.name, span=each.span, type=each.type)
        for position, each in enumerate(parameters)
    )
