"""Checks each `Code` of one program."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from osyflow.check import symbols, typed
from osyflow.check.code import blocks, creation, expressions, intrinsics, statements
from osyflow.check.code.captures import find_captures
from osyflow.check.code.context import Context, Frame, Scope, invalid
from osyflow.check.code.flow import Flow
from osyflow.check.code.signatures import Candidate
from osyflow.check.code.written_types import type_of
from osyflow.check.types import ERROR, VOID, EntityType, Type
from osyflow.diagnostics import Diagnostic, Label, Span
from osyflow.syntax import tree


class CodeChecker:
    def __init__(self, diagnostics: list[Diagnostic]) -> None:
        self.diagnostics = diagnostics
        self.candidates: dict[object, Sequence[Candidate]] = {}
        self.rules: Mapping[type, Callable[..., Any]] = {**expressions.RULES, **statements.RULES}
        self.observe: Callable[[Context, tree.Expression, Any], None] | None = None
        self._in_progress: set[symbols.Code] = set()
        self._not_constant: set[symbols.Code] = set()

    def check(self, code: symbols.Code) -> typed.Body:
        """Check the code unless that has been done, and set `code.checked`."""
        if code.checked is None:
            self._in_progress.add(code)
            try:
                code.checked = _check(Context(self, code))
            except RecursionError:
                code.checked = _too_complex(Context(self, code))
            self._in_progress.remove(code)
        return code.checked

    def checked_unless_begun(self, code: symbols.Code) -> typed.Body | None:
        """None for code whose checking has led here."""
        return None if code in self._in_progress else self.check(code)

    def constant(self, code: symbols.Code, used_at: Span) -> typed.Expression:
        """The value of a constant or of a parameter's default, to stand where it is used."""
        if code in self._in_progress:
            message = f"{code.title} depends on itself"
            self.diagnostics.append(
                Diagnostic("constant-cycle", message, Label(used_at), hint="Give it a plain value.")
            )
            return invalid(used_at)
        body = self.check(code)
        if body.expression is not None and not body.locals and not body.closures:
            return typed.relocate(body.expression, used_at)
        if code not in self._not_constant:
            self._not_constant.add(code)
            message, hint = f"{code.title} must be a constant", "Use only literals and other constants in it."
            self.diagnostics.append(Diagnostic("constant-required", message, Label(code.syntax.span), hint=hint))
        return invalid(used_at)


def _too_complex(context: Context) -> typed.Body:
    code = context.code
    span = code.syntax.span
    context.error("too-complex", span, f"{code.title} is too deeply nested to compile", "Split it into statements.")
    return typed.Body(typed.Block(span, (typed.Return(span, invalid(span)),)), _parameters(context), (), ())


def _parameters(context: Context) -> tuple[typed.Local, ...]:
    code = context.code
    declared = tuple(blocks.parameter_local(each.name, each.type, each.span, each.mode) for each in code.parameters)
    context.scope.names.update({local.name: local for local in declared})
    return declared


def _ambient(context: Context, name: str, type_: Type, role: typed.Role) -> typed.Local:
    local = typed.Local(name, type_, context.code.syntax.span, role)
    context.read_only[local] = "given by its surroundings"
    if role in ("actor", "user"):
        context.scope.names[name] = local
    return local


def _check(context: Context) -> typed.Body:
    code = context.code
    syntax = code.syntax
    actor = user = None
    if code.owner is not None and not code.is_static:
        context.this = _ambient(context, "this", type_of(code.owner), "this")
    if code.workflow is not None:
        entity = code.workflow.entity
        context.item = _ambient(context, "this.Item", ERROR if entity is None else EntityType(entity), "item")
    if code.has_actor:
        actor = _ambient(context, "actor", intrinsics.user_type(context), "actor")
    if code.kind == "rule" and (code.scope.model.user_entity is not None or code.user_parameter is not None):
        user = _ambient(context, "user", intrinsics.user_type(context), "user")
        if code.user_parameter is not None:
            context.scope.names[code.user_parameter.name] = user
    # These names are contextual, so the program may use them for its own variables.
    context.scope = Scope(context.scope, Frame(code.result))
    parameters = _parameters(context)
    first = None
    if code.kind == "constructor" and isinstance(code.owner, symbols.Class) and not code.is_static:
        first = creation.chain_constructor(context, code.owner, code.symbol.span if code.symbol else syntax.span)
    if isinstance(syntax, tree.Arm):
        block = statements.check_arm(context, syntax)
    else:
        block = blocks.check_body(context, syntax, code.result)
    if first is not None:
        block = typed.Block(block.span, (typed.Evaluate(first.span, first), block), tuple(context.scope.locals))
    closures = sorted(context.closures, key=lambda closure: closure.span.start)
    find_captures(closures)
    _check_captures(context, closures)
    if not context.after_syntax_error:
        flow = Flow(context)
        flow.check(block, parameters, code.result or VOID, code.title, code.symbol.span if code.symbol else syntax.span)
        for closure in closures:
            if closure.body is not None:
                title = "this lambda" if closure.name is None else f"'{closure.name}'"
                flow.check(closure.body, closure.parameters, closure.returns, title, closure.span)
    declared = tuple(context.scope.frame.locals)
    return typed.Body(block, parameters, declared, tuple(closures), context.this, context.item, actor, user)


def _check_captures(context: Context, closures: Sequence[typed.Closure]) -> None:
    refused = {local: closure for closure in closures for local in closure.captures if local.mode != "value"}
    for local, closure in refused.items():
        message = f"a lambda or a local function cannot use the '{local.mode}' parameter '{local.name}'"
        context.error("not-capturable", closure.span, message, "Copy it into a variable first.")
