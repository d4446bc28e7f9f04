"""Functions and lambdas, with their parameters, and the arguments of calls and attributes."""

from osyflow.syntax import expressions, recovery, statements, tokens, tree, type_names, unsupported
from osyflow.syntax.cursor import Cursor
from osyflow.syntax.tokens import NAME

_ARGUMENT_MODES: dict[str, tree.ArgumentMode] = {"out": "out", "ref": "ref"}
_PARAMETER_MODES: dict[str, tree.ParameterMode] = {"out": "out", "ref": "ref", "params": "params"}
_UNSUPPORTED_ON_PARAMETERS = {"in": "in", "[": "parameter attribute"}


def function(
    cursor: Cursor,
    first: int,
    attributes: tuple[tree.Attribute, ...],
    modifiers: frozenset[str],
    return_type: tree.Type,
    name: tree.Identifier,
) -> tree.Function:
    """The rest of a function whose name has been read."""
    if cursor.kind == "<":
        unsupported.refuse(cursor, "generic")
    declared = parameters(cursor)
    code = optional_body(cursor)
    return tree.Function(cursor.span_from(first), attributes, modifiers, return_type, name, declared, code)


def optional_body(cursor: Cursor) -> tree.Block | tree.Expression | None:
    if cursor.kind in (";", "}", tokens.END) or (
        cursor.kind not in ("{", "=>") and cursor.starts_line(cursor.position)
    ):
        cursor.semicolon()
        return None
    return body(cursor)


def body(cursor: Cursor) -> tree.Block | tree.Expression:
    return expressions.terminated(cursor) if cursor.accept("=>") else statements.block(cursor)


def parameters(cursor: Cursor) -> tuple[tree.Parameter, ...]:
    return recovery.separated(cursor, "(", _parameter)


def _parameter(cursor: Cursor) -> tree.Parameter:
    first = cursor.position
    if cursor.kind in _UNSUPPORTED_ON_PARAMETERS:
        unsupported.refuse(cursor, _UNSUPPORTED_ON_PARAMETERS[cursor.kind])
    is_receiver = cursor.accept("this")
    mode = _PARAMETER_MODES.get(cursor.kind, "value")
    if mode != "value":
        cursor.advance()
    written = type_names.type_name(cursor)
    if cursor.kind in (",", ")", ":"):
        cursor.fail_expecting("a parameter's name", "Write each parameter as a type and then a name: 'int count'.")
    name = cursor.identifier("a parameter's name")
    default = expressions.expression(cursor) if cursor.accept("=") else None
    return tree.Parameter(cursor.span_from(first), written, name, default, mode, is_receiver)


def starts_lambda(cursor: Cursor) -> bool:
    index, kinds = cursor.position, cursor.kinds
    while cursor.texts[index] in ("async", "static") and kinds[index + 1] != "=>" and index < cursor.position + 2:
        index += 1
    if kinds[index] == NAME:
        return kinds[index + 1] == "=>"
    return kinds[index] == "(" and cursor.after_group(index) == "=>"


def lambda_expression(cursor: Cursor) -> tree.Lambda:
    first = cursor.position
    is_async = False
    while cursor.kind != "(" and cursor.peek() != "=>":
        is_async |= cursor.texts[cursor.advance()] == "async"
    declared = recovery.separated(cursor, "(", _lambda_parameter) if cursor.kind == "(" else (_untyped(cursor),)
    cursor.expect("=>")
    code = statements.block(cursor) if cursor.kind == "{" else cursor.nested(expressions.expression)
    return tree.Lambda(cursor.span_from(first), declared, code, is_async)


def _lambda_parameter(cursor: Cursor) -> tree.Parameter:
    return _untyped(cursor) if cursor.peek() in (",", ")") else _parameter(cursor)


def _untyped(cursor: Cursor) -> tree.Parameter:
    name = cursor.identifier("a parameter's name")
    return tree.Parameter(name.span, None, name)


def arguments(cursor: Cursor) -> tuple[tree.Argument, ...]:
    """Those that a mistake made it skip count as one mistaken argument, so that the call is not judged."""

    def lost() -> tree.Argument:
        return tree.Argument(span=cursor.gap(), name=None, mode="value", value=tree.ErrorExpression(cursor.gap()))

    return recovery.separated(cursor, "(", argument, lost)


def argument(cursor: Cursor) -> tree.Argument:
    first = cursor.position
    name = None
    if cursor.kind == NAME and cursor.kinds[first + 1] == ":":
        name = cursor.identifier()
        cursor.advance()
    if cursor.kind == "in":
        unsupported.refuse(cursor, "in")
    mode = _ARGUMENT_MODES.get(cursor.kind, "value")
    if mode != "value":
        cursor.advance()
    value = _out_value(cursor) if mode == "out" else expressions.expression(cursor)
    return tree.Argument(value.span if name is None and mode == "value" else cursor.span_from(first), value, name, mode)


def _out_value(cursor: Cursor) -> tree.Expression:
    first = cursor.position
    if cursor.text == "_" and cursor.peek() in (",", ")"):
        return tree.OutVariable(cursor.token_span(cursor.advance()), None, None)
    end = type_names.type_end(cursor, first)
    if end is None or cursor.kinds[end] != NAME:
        return expressions.expression(cursor)
    written = type_names.type_or_var(cursor)
    name = None if cursor.accept("_") else cursor.identifier()
    return tree.OutVariable(cursor.span_from(first), written, name)


def setting_argument(cursor: Cursor) -> tree.Argument:
    """An argument of an attribute or a reminder, where `Name = value` names it."""
    if cursor.kind != NAME or cursor.peek() != "=":
        return argument(cursor)
    first = cursor.position
    name = cursor.identifier()
    cursor.advance()
    value = expressions.expression(cursor)
    return tree.Argument(cursor.span_from(first), value, name)


def attributes(cursor: Cursor) -> tuple[tree.Attribute, ...]:
    """Any number of `[A, B(arguments)]`."""
    found: list[tree.Attribute] = []
    while cursor.kind == "[":
        found += recovery.separated(cursor, "[", _attribute)
    return tuple(found)


def _attribute(cursor: Cursor) -> tree.Attribute:
    first = cursor.position
    name = cursor.dotted_name("an attribute's name")
    arguments = recovery.separated(cursor, "(", setting_argument) if cursor.kind == "(" else ()
    return tree.Attribute(cursor.span_from(first), name, arguments)
