"""`=`, the compound assignments, `++` and `--`."""

from osyflow.check import typed
from osyflow.check.code import operators, places
from osyflow.check.code.context import Context, after, discard, invalid
from osyflow.check.code.conversions import cast, convert, expect, fits
from osyflow.check.code.relations import NUMERIC_OR_CHAR
from osyflow.check.types import BYTE, CHAR, ERROR, INT, Nullable, is_enum, nullable, underlying
from osyflow.syntax import tree


def check_assignment(context: Context, node: tree.Assignment) -> typed.Expression:
    symbol, written = node.operator, node.target
    if symbol is None and isinstance(written, tree.Name) and written.text == "_" and context.scope.find("_") is None:
        return context.value(node.value)
    context.assigned = written.span if symbol is None else None
    return _assign(context, context.value(written), node)


def _assign(context: Context, place: typed.Expression, node: tree.Assignment) -> typed.Expression:
    span, symbol = node.span, node.operator
    if isinstance(place, typed.ConditionalAccess):
        stored = _assign(context, place.access, node)
        if stored.type == ERROR:
            return stored
        return typed.ConditionalAccess(span, nullable(stored.type), place.target, place.local, stored)
    if not places.check_writable(context, place):
        discard(context.operand(node.value))
        return invalid(span)
    if symbol is None:
        return typed.Assign(span, place.type, place, expect(context, node.value, place.type))
    operand = context.operand(node.value)
    effects: list[typed.Expression] = []
    place = places.stabilize(context, place, effects)
    if symbol == "??":
        type_ = underlying(place.type) if fits(operand, underlying(place.type), False) else place.type
        store = typed.Assign(span, type_, place, convert(context, operand, type_))
        return after(effects, typed.Coalesce(span, type_, place, store))
    narrows = underlying(place.type) in (BYTE, CHAR) and (symbol in ("<<", ">>", ">>>") or fits(operand, place.type))
    value = operators.binary(context, symbol, place, operand, span)
    value = cast(context, value, place.type, span) if narrows else convert(context, value, place.type)
    return after(effects, typed.Assign(span, place.type, place, value))


def check_increment(context: Context, node: tree.Increment, *, is_used: bool = True) -> typed.Expression:
    span = node.span
    place = context.value(node.operand)
    if not places.check_writable(context, place):
        return invalid(span)
    type_ = place.type
    plain = type_.inner if isinstance(type_, Nullable) else type_
    if plain not in NUMERIC_OR_CHAR and not is_enum(plain):
        return context.error(
            "invalid-operands", span, f"'{node.operator}' cannot be used on '{type_}'", "Use a number."
        )
    effects: list[typed.Expression] = []
    place = places.stabilize(context, place, effects)
    gives_old_value = is_used and not node.prefix
    old = context.spill(place, effects) if gives_old_value else place
    changed = operators.binary(context, node.operator[0], old, typed.Constant(span, INT, 1), span)
    store = typed.Assign(span, type_, place, cast(context, changed, type_, span))
    return after([*effects, store], old) if gives_old_value else after(effects, store)
