"""Blocks, and what is declared in them: locals, constants, resources and local functions."""

from collections.abc import Sequence

from osyflow.check import typed
from osyflow.check.code import calls, members
from osyflow.check.code.context import Context, Frame, LocalFunction, Scope, read
from osyflow.check.code.conversions import expect
from osyflow.check.code.lambdas import can_stand_alone, give
from osyflow.check.code.signatures import Candidate, Formal
from osyflow.check.code.written_types import resolve_type, value_type
from osyflow.check.types import BOOL, ERROR, NULL, SAGA, Type, task_result
from osyflow.diagnostics import Span
from osyflow.syntax import tree


def check_block(context: Context, node: tree.Statement) -> typed.Block:
    """A block, or a single statement as one."""
    statements = node.statements if isinstance(node, tree.Block) else (node,)
    context.enter().statements = statements
    declare_functions(context, statements)
    checked = check_statements(context, statements)
    return typed.Block(node.span, checked, context.leave())


def check_statements(context: Context, statements: Sequence[tree.Statement]) -> tuple[typed.Statement, ...]:
    """Whatever follows a `using` declaration goes inside its scope."""
    into: list[typed.Statement] = []
    resources: list[tuple[list[typed.Statement], typed.Local]] = []
    for statement in statements:
        if isinstance(statement, tree.LocalDeclaration) and statement.kind == "using":
            for declarator in statement.declarators:
                resources.append((into, declare_resource(context, statement.type, declarator, into)))
                into = []
        else:
            context.statement(statement, into)
    for outer, resource in reversed(resources):
        outer.append(release(context, resource, typed.Block(resource.span, tuple(into))))
        into = outer
    return tuple(into)


def declare_resource(
    context: Context, written: tree.Type | None, declarator: tree.Declarator, into: list[typed.Statement]
) -> typed.Local:
    context.resource = declarator.value
    if declarator.value is None:
        context.error("value-required", declarator.span, "a 'using' variable needs a value", "Give it one with '='.")
    local = _declare(context, None if written is None else value_type(context, written), declarator, into)
    context.read_only[local] = "a 'using' variable"
    return local


def release(context: Context, resource: typed.Local, body: typed.Block) -> typed.Statement:
    """`body`, and then the end of the saga or the resource's `Dispose`."""
    span = resource.span
    if resource.type == SAGA:
        return typed.SagaScope(span, resource, body)
    if resource.type == ERROR:
        return body
    if not members.overloads(context, resource.type, "Dispose"):
        message = f"'using' takes a saga or something with a 'Dispose' method, but this is '{resource.type}'"
        context.error("type-mismatch", span, message, "Remove 'using'.")
        return body
    value = read(resource, span)
    dispose = typed.Block(span, (typed.Evaluate(span, calls.call_method(context, value, "Dispose", [], span)),))
    if_present = typed.If(span, (typed.Branch(span, typed.IsNull(span, BOOL, value, True), dispose),), None)
    return typed.Try(span, body, (), typed.Block(span, (if_present,)))


def check_declaration(context: Context, node: tree.LocalDeclaration, into: list[typed.Statement]) -> None:
    type_ = None if node.type is None else value_type(context, node.type)
    for declarator in node.declarators:
        if node.kind == "const":
            context.name(declarator.name, _constant(context, declarator.value, type_, declarator.span))
        else:
            _declare(context, type_, declarator, into)


def _constant(context: Context, node: tree.Expression | None, type_: Type | None, span: Span) -> typed.Expression:
    if node is None:
        return context.error("value-required", span, "a constant needs a value", "Give it one with '='.")
    value = context.value(node) if type_ is None else expect(context, node, type_)
    if isinstance(value, typed.Constant | typed.EnumValue | typed.Default) or value.type == ERROR:
        return value
    message = "this must be known when the program is compiled"
    return context.error("constant-required", node.span, message, "Use only literals and other constants in it.")


def _declare(context: Context, type_: Type | None, node: tree.Declarator, into: list[typed.Statement]) -> typed.Local:
    name = node.name
    if node.value is None:
        if type_ is None:
            context.error(
                "cannot-infer", node.span, f"'var {name.text}' needs a value", "Give it one, or name its type."
            )
        return context.declare(name, type_ or ERROR, assigned=type_ is None)
    value = context.value(node.value) if type_ is None else expect(context, node.value, type_)
    if type_ is None and value.type == NULL:
        value = context.error("cannot-infer", value.span, "null has no type for 'var' to take", "Name the type.")
    local = context.declare(name, type_ or value.type)
    into.append(typed.Evaluate(node.span, typed.Assign(node.span, local.type, read(local, name.span), value)))
    return local


def declare_functions(context: Context, statements: Sequence[tree.Statement]) -> None:
    """A local function can be called from anywhere in its block."""
    for node in statements:
        if isinstance(node, tree.Function):
            function = context.functions[node] = _signature(context, node)
            context.name(node.name, function)


def _signature(context: Context, node: tree.Function) -> LocalFunction:
    returns = resolve_type(node.return_type, context.code.scope, context.program.diagnostics)
    is_async = "async" in node.modifiers
    result = task_result(returns) if is_async and returns != ERROR else returns
    if result is None:
        hint = "Make it 'Task', or 'Task<T>' if it gives a value."
        result = context.error("type-mismatch", node.return_type.span, "an 'async' function returns a task", hint).type
    if node.attributes or node.modifiers - {"async", "static"}:
        context.unsupported(node.name.span, "an attribute or modifier on a local function", "Move it to the top level.")
    formals, parameters = [], []
    for each in node.parameters:
        if each.is_receiver:
            context.unsupported(each.span, "'this' on a local function's parameter", "Move it to a 'static class'.")
        type_ = ERROR if each.type is None else value_type(context, each.type)
        default = None if each.default is None else _constant(context, each.default, type_, each.span)
        formals.append(Formal(each.name.text, type_, each.mode, default))
        parameters.append(parameter_local(each.name.text, type_, each.name.span, each.mode))
    closure = typed.Closure(node.name.text, node.name.span, tuple(parameters), result, is_async)
    return LocalFunction(closure, Candidate(tuple(formals), returns, closure))


def parameter_local(name: str, type_: Type, span: Span, mode: tree.ParameterMode) -> typed.Local:
    return typed.Local(name, type_, span, "parameter", "value" if mode == "params" else mode)


def check_function(context: Context, node: tree.Function, into: list[typed.Statement]) -> None:
    closure = context.functions[node].closure
    context.closures.append(closure)
    frame = Frame(closure.returns, closure)
    around = context.scope
    context.scope = Scope(around, frame)
    for written, local in zip(node.parameters, closure.parameters, strict=True):
        context.name(written.name, local)
    if node.body is None:
        context.error("value-required", node.name.span, f"'{node.name.text}' needs a body", "Write one in '{ }'.")
    closure.body = check_body(context, node.body or tree.ErrorExpression(node.span), closure.returns)
    closure.locals = tuple(frame.locals)
    context.scope = around
    into.append(typed.DeclareFunction(node.span, closure))


def check_body(context: Context, node: tree.Block | tree.Expression, result: Type | None) -> typed.Block:
    """A function's block, or its `=> expression`. With no `result`, an expression keeps its own type."""
    if isinstance(node, tree.Block):
        return check_block(context, node)
    context.enter()
    statement: typed.Statement
    if result is None:
        statement = typed.Return(node.span, context.value(node))
    else:
        statement = give(context, context.operand(node), result, can_stand_alone(node))
    return typed.Block(node.span, (statement,), context.leave())
