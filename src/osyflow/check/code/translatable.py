"""Recognises the lambdas that the database certainly cannot run, so that a child collection can run them in memory."""

from collections.abc import Collection

from osyflow.check import symbols, typed
from osyflow.check.code import relations
from osyflow.check.code.context import Context
from osyflow.check.types import (
    BOOL,
    BYTES,
    CHAR,
    DECIMAL,
    ERROR,
    GUID,
    INTEGRAL,
    STRING,
    ClassType,
    Type,
    is_enum,
    underlying,
)
from osyflow.library import signatures

_Verdicts = dict[symbols.Code, bool]
_PRINTED_IN_SQL = INTEGRAL | {STRING, CHAR, DECIMAL, BOOL, GUID}
_ONLY_CODE = typed.Call | typed.LocalCall | typed.Invoke | typed.NewRow | typed.Collection | typed.Assign


def needs_memory(context: Context, function: typed.Expression) -> bool:
    """Whether a query operator's argument is a function value, or a lambda that runs code on each row."""
    if not isinstance(function, typed.Lambda):
        return True
    return _runs_code(context, function.closure.expression, function.closure.parameters, {})


def _runs_code(
    context: Context, value: typed.Expression | None, rows: Collection[typed.Local | None], seen: _Verdicts
) -> bool:
    if value is None or _is_list(value):
        return True
    nodes = list(typed.walk(value))
    varying = {*rows, *(each for node in nodes if isinstance(node, typed.Lambda) for each in node.closure.parameters)}
    return any(
        _is_code(context, node, seen)
        and any(isinstance(part, typed.Variable) and part.local in varying for part in typed.walk(node))
        for node in nodes
    )


def _is_code(context: Context, node: typed.Node, seen: _Verdicts) -> bool:
    match node:
        case typed.Hole():
            return node.format is not None or node.alignment is not None or not _prints(node.value.type)
        case typed.Assign(target=typed.Variable(local=local)):
            return local.reassigned
        case typed.NewObject():
            return bool(node.arguments) or any(_is_list(each.value) for each in node.members)
        case typed.NewAnonymous():
            return any(map(_is_list, node.values))
        case typed.PropertyAccess(property=symbols.Property(getter=symbols.Code() as getter)):
            if getter not in seen:
                seen[getter] = True  # for a member that leads back to itself
                body = context.program.checked_unless_begun(getter)
                seen[getter] = body is None or _runs_code(context, body.expression, [body.this], seen)
            return seen[getter]
        case typed.LibraryCall(member=member) if member.sql is None:
            name = signatures.parse(member.signature).name
            first = next(iter([node.receiver] if node.receiver else node.arguments), None)
            while isinstance(first, typed.Convert):
                first = first.operand
            if first is None or name == "this[]":
                return True
            if name in ("ToString", "Label") and not node.arguments:
                return not _prints(first.type)
            return not _is_list(first) or isinstance(relations.element_type(first.type), ClassType)
    return isinstance(node, _ONLY_CODE)


def _is_list(value: typed.Expression) -> bool:
    return value.type not in (STRING, BYTES, ERROR) and relations.element_type(value.type) is not None


def _prints(type_: Type) -> bool:
    return underlying(type_) in _PRINTED_IN_SQL or is_enum(underlying(type_))
