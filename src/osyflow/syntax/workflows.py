"""Workflows: settings, events, states, slots, clocks and arms."""

from osyflow.syntax import expressions, functions, recovery, statements, tokens, tree, worded
from osyflow.syntax.cursor import Cursor
from osyflow.syntax.worded import Member, setting

_OUTCOMES: dict[str, tree.Outcome] = {"success": "success", "error": "error", "cancel": "cancel"}
_REMINDER_SETTINGS = ("After", "ThenEvery", "Accrues")


def workflow(
    cursor: Cursor, first: int, attributes: tuple[tree.Attribute, ...], modifiers: frozenset[str]
) -> tree.Workflow:
    """The rest of a workflow, after the word."""
    name = cursor.identifier("the workflow's name")
    tracks, initial, autostart = setting("Tracks"), setting("Initial"), setting("Autostart")
    accrues, service_hours = setting("Accrues"), setting("ServiceHours")
    deadline, retry, start = Member("Deadline", _deadline), Member("Retry", _retry), Member("Start", _body)
    events = Member("event", _event, repeats=True, attributed=True)
    arms = Member("on", _arm, repeats=True)
    states = Member("state", _state, repeats=True, attributed=True)
    terminals = Member("terminal", _terminal, repeats=True, attributed=True)
    settings = (tracks, initial, autostart, accrues, service_hours)
    worded.read(cursor, "a workflow", *settings, deadline, retry, start, events, arms, states, terminals)
    all_states: list[tree.State | tree.Terminal] = [*states.found, *terminals.found]
    return tree.Workflow(
        cursor.span_from(first),
        attributes,
        modifiers,
        name,
        tracks=tracks.first,
        initial=initial.first,
        autostart=autostart.first,
        accrues=accrues.first,
        service_hours=service_hours.first,
        deadline=deadline.first,
        retry=retry.first,
        start=start.first,
        events=tuple(events.found),
        arms=tuple(arms.found),
        states=tuple(sorted(all_states, key=lambda state: state.span.start)),
    )


def _body(cursor: Cursor) -> tree.Block:
    cursor.advance()
    return statements.block(cursor)


def _or_error(cursor: Cursor, value: tree.Expression | None) -> tree.Expression:
    return value or tree.ErrorExpression(cursor.gap())


def _deadline(cursor: Cursor) -> tree.Deadline:
    first = cursor.advance()
    within, reminders = setting("Within"), Member("Remind", _remind, repeats=True)
    worded.read(cursor, "'Deadline'", within, reminders, required=[within])
    return tree.Deadline(cursor.span_from(first), _or_error(cursor, within.first), tuple(reminders.found))


def _retry(cursor: Cursor) -> tree.Retry:
    first = cursor.advance()
    attempts, after, max_delay = setting("Attempts"), setting("After"), setting("MaxDelay")
    worded.read(cursor, "'Retry'", attempts, after, max_delay)
    return tree.Retry(cursor.span_from(first), attempts.first, after.first, max_delay.first)


def _event(cursor: Cursor) -> tree.Event:
    first = cursor.position
    attributes = functions.attributes(cursor)
    cursor.advance()
    name = cursor.identifier("the event's name")
    if cursor.kind != "(":
        cursor.fail_expecting("'('", f"Write 'event {name.text}();', with any parameters between the parentheses.")
    parameters = functions.parameters(cursor)
    cursor.semicolon()
    return tree.Event(cursor.span_from(first), attributes, name, parameters)


def _state(cursor: Cursor) -> tree.State:
    first = cursor.position
    attributes = functions.attributes(cursor)
    cursor.advance()
    name = cursor.identifier("the state's name")
    enter, leave = Member("enter", _body), Member("exit", _body)
    subscriptions, arms = Member("subscribe", _subscribe, repeats=True), Member("on", _arm, repeats=True)
    expire, complete = Member("Expire", _expire), Member("complete", _complete_when)
    worded.read(cursor, "a state", enter, leave, subscriptions, expire, complete, arms)
    return tree.State(
        cursor.span_from(first),
        attributes,
        name,
        enter=enter.first,
        exit=leave.first,
        subscriptions=tuple(subscriptions.found),
        expire=expire.first,
        complete_when=complete.first,
        arms=tuple(arms.found),
    )


def _terminal(cursor: Cursor) -> tree.Terminal:
    first = cursor.position
    attributes = functions.attributes(cursor)
    cursor.advance()
    if cursor.kind != tokens.NAME or (cursor.text not in _OUTCOMES and cursor.peek() != tokens.NAME):
        cursor.fail_expecting("'success', 'error' or 'cancel'", "Say how the run ends: 'terminal success Done { }'.")
    word = cursor.text
    if word not in _OUTCOMES:
        word = worded.meant_word(cursor, cursor.here(), "a kind of terminal", _OUTCOMES, "unknown-outcome")
    cursor.advance()
    name = cursor.identifier("the terminal's name")
    message, enter = setting("Message"), Member("enter", _body)
    worded.read(cursor, "a terminal", message, enter)
    return tree.Terminal(cursor.span_from(first), attributes, _OUTCOMES[word], name, message.first, enter.first)


def _expire(cursor: Cursor) -> tree.Expire:
    first = cursor.position
    if cursor.peek() != "{":
        duration = worded.setting_value(cursor)
        return tree.Expire(cursor.span_from(first), duration, None)
    cursor.advance()
    within, accrues = setting("Within"), setting("Accrues")
    worded.read(cursor, "'Expire'", within, accrues, required=[within])
    return tree.Expire(cursor.span_from(first), _or_error(cursor, within.first), accrues.first)


def _complete_when(cursor: Cursor) -> tree.Expression:
    cursor.advance()
    cursor.expect("when", "Write 'complete when (condition);'.")
    condition = expressions.parenthesized(cursor)
    cursor.semicolon()
    return condition


def _subscribe(cursor: Cursor) -> tree.Subscribe:
    first = cursor.advance()
    event = cursor.identifier("an event's name")
    parameters = functions.parameters(cursor) if cursor.kind == "(" else ()
    alias = cursor.identifier("the slot's name") if cursor.accept("as") else None
    candidates, requires, finished = setting("Candidates"), Member("Requires", _requires), Member("Finished", _finished)
    if cursor.kind == "{":
        worded.read(cursor, "a slot", candidates, requires, finished)
    else:
        cursor.semicolon()
    span = cursor.span_from(first)
    return tree.Subscribe(span, event, parameters, alias, candidates.first, requires.first or (), finished.first)


def _requires(cursor: Cursor) -> tuple[tree.Requirement, ...]:
    word = cursor.token_span(cursor.advance())
    if cursor.kind == "{" and cursor.peek() == "}":
        cursor.report("missing-member", word, "'Requires' needs a rule", "Add 'Name { Must = ...; Message = ...; }'.")
    return tuple(recovery.braced(cursor, _requirement))


def _requirement(cursor: Cursor) -> tree.Requirement:
    first = cursor.position
    name = cursor.identifier("a rule's name")
    must, message = setting("Must"), setting("Message")
    worded.read(cursor, "a rule", must, message, required=[must, message])
    span = cursor.span_from(first)
    return tree.Requirement(span, name, _or_error(cursor, must.first), _or_error(cursor, message.first))


def _finished(cursor: Cursor) -> tree.Finished:
    first = cursor.advance()
    within, accrues = setting("Within"), setting("Accrues")
    reminders, unfinished = Member("Remind", _remind, repeats=True), Member("Unfinished", _body)
    worded.read(cursor, "'Finished'", within, accrues, reminders, unfinished)
    return tree.Finished(cursor.span_from(first), within.first, accrues.first, tuple(reminders.found), unfinished.first)


def _remind(cursor: Cursor) -> tree.Remind:
    first = cursor.advance()
    name = cursor.identifier("the reminder's name")
    mistakes = cursor.mistakes
    given: dict[str, tree.Argument] = {}
    for word, argument in recovery.separated(cursor, "(", _reminder_setting):
        if word in given:
            worded.report_repeated(cursor, argument.span, given[word].span, "a reminder", word)
        given.setdefault(word, argument)
    if "After" not in given and cursor.mistakes == mistakes:
        worded.report_missing(cursor, name.span, "a reminder", "After")
    after, then_every, accrues = (given[word].value if word in given else None for word in _REMINDER_SETTINGS)
    after = _or_error(cursor, after)
    body = statements.block(cursor)
    return tree.Remind(cursor.span_from(first), name, after, then_every, accrues, body)


def _reminder_setting(cursor: Cursor) -> tuple[str, tree.Argument]:
    if cursor.kind != tokens.NAME or cursor.peek() != "=":
        cursor.fail_expecting("a setting", "Write 'After = ...', and then 'ThenEvery = ...' if it repeats.")
    word = cursor.text
    if word not in _REMINDER_SETTINGS:
        word = worded.meant_word(cursor, cursor.here(), "a setting of a reminder", _REMINDER_SETTINGS)
    return word, functions.setting_argument(cursor)


def _arm(cursor: Cursor) -> tree.Arm:
    first = cursor.advance()
    trigger = cursor.identifier("the name of an event or a slot")
    parameters = functions.parameters(cursor) if cursor.kind == "(" else None
    if cursor.kind == "{" and _starts_case(cursor, cursor.position + 1):
        cases = recovery.braced(cursor, _case)
        defaults = [case for case in cases if case.condition is None]
        for extra in defaults[1:]:
            worded.report_repeated(cursor, extra.span, defaults[0].span, "an arm", "default")
        cases = [case for case in cases if case.condition is not None] + defaults[:1]
    else:
        body = statements.block(cursor)
        cases = [tree.ArmCase(body.span, None, body)]
    return tree.Arm(cursor.span_from(first), trigger, parameters, tuple(cases))


def _starts_case(cursor: Cursor, index: int) -> bool:
    """A function may be called `when`, but its call is not followed by a block."""
    if cursor.kinds[index] == "default":
        return cursor.kinds[index + 1] != "("
    if cursor.texts[index] != "when":
        return False
    if cursor.kinds[index + 1] == "(":
        return cursor.after_group(index + 1) not in (";", ".")
    return cursor.kinds[index + 1] in tokens.OPERAND_STARTS


def _case(cursor: Cursor) -> tree.ArmCase:
    first = cursor.position
    condition = None
    if cursor.accept("when"):
        condition = expressions.parenthesized(cursor)
    elif not cursor.accept("default"):
        cursor.fail_expecting("'when' or 'default'", "An arm holds either statements or cases. Move this into a case.")
    body = statements.block(cursor)
    return tree.ArmCase(cursor.span_from(first), condition, body)
