"""The rule for each kind of statement."""

from collections.abc import Callable, Mapping
from typing import Any

from osyflow.check import typed
from osyflow.check.code import (
    assignments,
    blocks,
    case_jumps,
    intrinsics,
    names,
    operators,
    patterns,
    relations,
    targeted,
)
from osyflow.check.code.blocks import check_block
from osyflow.check.code.context import Context, after, invalid, read
from osyflow.check.code.conversions import as_list, cast, condition, expect
from osyflow.check.code.lambdas import can_stand_alone, check_return, evaluate
from osyflow.check.code.workflows import check_goto
from osyflow.check.code.written_types import value_type
from osyflow.check.types import BOOL, ERROR, EXCEPTION, OBJECT, STRING, Type
from osyflow.diagnostics import Span
from osyflow.syntax import tree

Statements = list[typed.Statement]


def _effect(context: Context, node: tree.Expression) -> typed.Statement:
    if isinstance(node, tree.Increment):
        return typed.Evaluate(node.span, assignments.check_increment(context, node, is_used=False))
    return evaluate(context, context.operand(node), can_stand_alone(node))


def _if(context: Context, node: tree.If, into: Statements) -> None:
    """What the first condition declares outlives the statement. What a later one does is seen only further on in it."""
    outermost = context.scope
    branches: list[typed.Branch] = []
    for branch in node.branches:
        if len(branches) == 1:
            context.enter(sharing_locals=True)
        test = condition(context, branch.condition)
        branches.append(typed.Branch(branch.span, test, check_block(context, branch.body)))
    otherwise = None if node.otherwise is None else check_block(context, node.otherwise)
    context.scope = outermost
    into.append(typed.If(node.span, tuple(branches), otherwise))


def _loop_body(context: Context, node: tree.Statement) -> typed.Block:
    frame = context.scope.frame
    around = frame.breakable, frame.in_loop, frame.case_jumps
    frame.breakable, frame.in_loop, frame.case_jumps = True, True, None
    body = check_block(context, node)
    frame.breakable, frame.in_loop, frame.case_jumps = around
    return body


def _close(context: Context, span: Span, statements: Statements, into: Statements) -> None:
    """Leave the scope that a statement opened. It needs a block only if it declared something."""
    declared = context.leave()
    into.extend([typed.Block(span, tuple(statements), declared)] if declared else statements)


def _while(context: Context, node: tree.While, into: Statements) -> None:
    context.enter()
    test = condition(context, node.condition)
    _close(context, node.span, [typed.Loop(node.span, test, _loop_body(context, node.body))], into)


def _do_while(context: Context, node: tree.DoWhile, into: Statements) -> None:
    body = _loop_body(context, node.body)
    context.enter()
    _close(
        context, node.span, [typed.Loop(node.span, condition(context, node.condition), body, tests_first=False)], into
    )


def _for(context: Context, node: tree.For, into: Statements) -> None:
    context.enter()
    statements = list(blocks.check_statements(context, node.initializers))
    test = None if node.condition is None else condition(context, node.condition)
    effects = [_effect(context, step) for step in node.steps]
    steps = tuple(each.expression for each in effects if isinstance(each, typed.Evaluate))
    statements.append(typed.Loop(node.span, test, _loop_body(context, node.body), steps))
    _close(context, node.span, statements, into)


def _for_each(context: Context, node: tree.ForEach, into: Statements) -> None:
    context.enter()
    collection = context.value(node.collection)
    element = relations.element_type(collection.type)
    if element is None:
        message = f"'foreach' needs a sequence, but this is '{collection.type}'"
        element = context.error("not-a-sequence", collection.span, message, "Give it a list, an array or a query.").type
    span = node.name.span
    item = context.temporary(span, element)
    type_ = element if node.type is None else value_type(context, node.type)
    context.enter()
    local = context.declare(node.name, type_)
    context.read_only[local] = "a 'foreach' variable"
    first = typed.Evaluate(span, typed.Assign(span, type_, read(local, span), cast(context, item, type_, span)))
    body = _loop_body(context, node.body)
    body = typed.Block(body.span, (first, *body.statements), (*context.leave(), *body.locals))
    _close(context, node.span, [typed.ForEach(node.span, item.local, as_list(collection, element), body)], into)


def _switch(context: Context, node: tree.Switch, into: Statements) -> None:
    effects: list[typed.Expression] = []
    subject = context.repeatable(context.value(node.subject), effects)
    into += [typed.Evaluate(effect.span, effect) for effect in effects]
    shared = context.enter()
    shared.statements = [statement for section in node.sections for statement in section.statements]
    blocks.declare_functions(context, shared.statements)
    frame = context.scope.frame
    around, frame.breakable = (frame.breakable, frame.case_jumps), True
    jumps = case_jumps.begin(context, subject, node.span, into) if node.has_jumps else None
    frame.case_jumps = jumps or frame.case_jumps
    sections_by_key: dict[object, typed.Block] = {}
    seen: dict[object, Span] = {}
    sections: list[typed.Branch] = []
    otherwise = None
    skip_rest: list[typed.Expression] = []
    for section in node.sections:
        own = context.enter(sharing_locals=True)
        tests = [_case(context, subject, label, seen) for label in section.labels]
        test = operators.logical("||", [each for each in tests if each is not None], section.span)
        pattern_names = set(own.names)
        body = typed.Block(section.span, blocks.check_statements(context, section.statements))
        context.leave()
        if jumps is not None:
            sections_by_key = dict.fromkeys(seen, body) | sections_by_key
        # A section's variables are in scope in the sections after it, but those of its patterns are not.
        shared.names.update({name: meaning for name, meaning in own.names.items() if name not in pattern_names})
        if None not in tests:
            sections.append(typed.Branch(section.span, operators.logical("&&", [*skip_rest, test], test.span), body))
            skip_rest[:] = [each.result if isinstance(each, typed.Sequence) else each for each in skip_rest]
            continue
        otherwise = body
        if len(tests) > 1 and not _has_only_constants(node):
            # `case ...: default:` keeps what its own cases match from the sections that follow it.
            first: list[typed.Expression] = []
            skip_rest.append(after(first, operators.negate(context.spill(test, first))))
    if otherwise is None and subject.type == BOOL and True in seen and False in seen:
        sections[-1] = typed.Branch(
            sections[-1].span, after([sections[-1].condition], typed.Constant(node.span, BOOL, True)), sections[-1].body
        )
    frame.breakable, frame.case_jumps = around
    context.unassigned.update(shared.locals)
    switch = typed.Switch(node.span, tuple(sections), otherwise)
    statements = [switch] if jumps is None else case_jumps.finish(context, jumps, switch, sections_by_key)
    _close(context, node.span, [*statements], into)


def _has_only_constants(node: tree.Switch) -> bool:
    labels = (label for section in node.sections for label in section.labels)
    return all(label.guard is None and isinstance(label.pattern, tree.ConstantPattern | None) for label in labels)


def _case(
    context: Context, subject: typed.Expression, label: tree.CaseLabel, seen: dict[object, Span]
) -> typed.Expression | None:
    """None for `default:`."""
    if label.pattern is not None:
        return patterns.match_case(context, subject, label.pattern, label.guard, seen)
    if seen.setdefault(None, label.span) is not label.span:
        context.error("duplicate-case", label.span, "this switch already has a 'default'", "Remove one.")
    return None


def _jump(context: Context, node: tree.Break | tree.Continue, into: Statements) -> None:
    frame = context.scope.frame
    is_break = isinstance(node, tree.Break)
    if frame.breakable if is_break else frame.in_loop:
        into += [typed.Break(node.span)] if is_break else case_jumps.continue_loop(context, node.span)
        return
    word, needs = ("break", "a loop or a 'switch'") if is_break else ("continue", "a loop")
    message = f"'{word}' cannot leave 'finally'" if frame.in_finally else f"'{word}' must be inside {needs}"
    context.error("misplaced-jump", node.span, message, "Remove it, or use 'if' to skip what follows.")


def _return(context: Context, node: tree.Return, into: Statements) -> None:
    frame = context.scope.frame
    if frame.in_finally:
        context.error("misplaced-jump", node.span, "'return' cannot leave 'finally'", "Move it after the 'try'.")
    statement = typed.Return(node.span, None)
    operand = None if node.value is None else context.operand(node.value)
    if frame.result is None:
        frame.returns.append((statement, operand))
    else:
        check_return(context, statement, operand, frame.result)
    into.append(statement)


def _throw(context: Context, node: tree.Throw, into: Statements) -> None:
    if node.exception is None and not context.scope.frame.in_catch:
        context.error("misplaced-jump", node.span, "'throw;' must be inside a 'catch'", "Name the exception to throw.")
    into.append(typed.Throw(node.span, None if node.exception is None else targeted.thrown(context, node.exception)))


def _try(context: Context, node: tree.Try, into: Statements) -> None:
    body = check_block(context, node.body)
    frame = context.scope.frame
    around = frame.in_catch, frame.in_finally, frame.breakable, frame.in_loop
    frame.in_catch = True
    taken: list[Type] = []
    catches = tuple([_catch(context, each, taken) for each in node.catches])
    frame.in_catch, frame.in_finally, frame.breakable, frame.in_loop = False, True, False, False
    jumps, frame.case_jumps = frame.case_jumps, None
    finally_body = None if node.finally_body is None else check_block(context, node.finally_body)
    frame.case_jumps = jumps
    frame.in_catch, frame.in_finally, frame.breakable, frame.in_loop = around
    into.append(typed.Try(node.span, body, catches, finally_body))


def _catch(context: Context, node: tree.Catch, taken: list[Type]) -> typed.Catch:
    type_ = EXCEPTION if node.type is None else value_type(context, node.type)
    where = node.span if node.type is None else node.type.span
    if not relations.is_exception(type_):
        type_ = context.error("type-mismatch", where, f"'{type_}' is not an exception", "Catch 'Exception'.").type
    earlier = next((each for each in taken if relations.is_subtype(type_, each)), None)
    if earlier is not None and node.type is not None and type_ != ERROR:
        message = f"an earlier 'catch' of '{earlier}' takes every '{type_}'"
        context.error("unreachable-catch", where, message, "Put this 'catch' before it.")
    if node.filter is None and type_ != ERROR:
        taken.append(type_)
    context.enter()
    caught, bind = None, []
    if node.name is not None:
        span = node.name.span
        caught = context.temporary(span, type_)
        bind.append(typed.Assign(span, type_, read(context.declare(node.name, type_), span), caught))
    test = None if node.filter is None else after(bind, condition(context, node.filter))
    body = check_block(context, node.body)
    if test is None and bind:
        body = typed.Block(body.span, (typed.Evaluate(bind[0].span, bind[0]), *body.statements), body.locals)
    return typed.Catch(node.span, type_, None if caught is None else caught.local, test, body, context.leave())


def _using(context: Context, node: tree.Using, into: Statements) -> None:
    resource = node.resource
    if isinstance(resource, tree.LocalDeclaration):
        declaration = tree.LocalDeclaration(resource.span, resource.type, resource.declarators, "using")
    else:
        declarator = tree.Declarator(resource.span, tree.Identifier(resource.span, ""), resource)
        declaration = tree.LocalDeclaration(resource.span, None, (declarator,), "using")
    body = node.body if isinstance(node.body, tree.Block) else tree.Block(node.body.span, (node.body,))
    into.append(check_block(context, tree.Block(node.span, (declaration, body))))


def _run_as(context: Context, node: tree.RunAs, into: Statements) -> None:
    written = node.principal
    caller: typed.Expression
    word = written.text if isinstance(written, tree.Name) else ""
    if word in ("System", "Anonymous") and names.find_value(context, names.Name(written.span, word)) is None:
        caller = typed.Constant(written.span, STRING, word)
    elif intrinsics.user_type(context) == OBJECT:
        caller = invalid(written.span)
        if context.value(written).type != ERROR:
            hint = "Mark the entity of your users with '[Principal]', or run as 'System' or 'Anonymous'."
            context.error("type-mismatch", written.span, "this program has no users to run as", hint)
    else:
        caller = expect(context, written, intrinsics.user_type(context))
    into.append(typed.RunAs(node.span, caller, check_block(context, node.body)))


def _syntax_error(context: Context, node: tree.ErrorStatement, into: Statements) -> None:
    context.after_syntax_error = True


def check_arm(context: Context, node: tree.Arm) -> typed.Block:
    """Each case is a body of its own, with its own labels."""
    context.enter()
    branches, otherwise = [], None
    for case in node.cases:
        context.labels.clear()
        context.enter(sharing_locals=True)
        if case.condition is None:
            otherwise = check_block(context, case.body)
        else:
            branches.append(
                typed.Branch(case.span, condition(context, case.condition), check_block(context, case.body))
            )
        context.leave()
    declared = context.leave()
    if branches:
        return typed.Block(node.span, (typed.If(node.span, tuple(branches), otherwise),), declared)
    return otherwise or typed.Block(node.span, ())


RULES: Mapping[type, Callable[[Context, Any, Statements], None]] = {
    tree.Block: lambda context, node, into: into.append(check_block(context, node)),
    tree.ExpressionStatement: lambda context, node, into: into.append(_effect(context, node.expression)),
    tree.LocalDeclaration: blocks.check_declaration,
    tree.Function: blocks.check_function,
    tree.If: _if,
    tree.While: _while,
    tree.DoWhile: _do_while,
    tree.For: _for,
    tree.ForEach: _for_each,
    tree.Switch: _switch,
    tree.Break: _jump,
    tree.Continue: _jump,
    tree.Return: _return,
    tree.Throw: _throw,
    tree.Try: _try,
    tree.Using: _using,
    tree.RunAs: _run_as,
    tree.Goto: check_goto,
    tree.GotoCase: case_jumps.check_goto_case,
    tree.ErrorStatement: _syntax_error,
}
