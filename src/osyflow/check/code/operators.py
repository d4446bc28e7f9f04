"""Unary and binary operators."""

from typing import Literal

from osyflow.check import typed
from osyflow.check.code import constants, relations, text
from osyflow.check.code.context import Context, Operand, Pending, discard, invalid
from osyflow.check.code.conversions import cast, coerce, condition, convert, fits, is_zero
from osyflow.check.code.relations import NUMERIC_OR_CHAR
from osyflow.check.types import (
    BOOL,
    CHAR,
    DATE_ONLY,
    DATE_TIME,
    DECIMAL,
    DOUBLE,
    ERROR,
    GUID,
    INT,
    LONG,
    NULL,
    OBJECT,
    STRING,
    TIME_ONLY,
    TIME_SPAN,
    Nullable,
    Type,
    delegate_signature,
    has_error,
    is_enum,
    nullable,
    underlying,
)
from osyflow.diagnostics import Span
from osyflow.library.errors import DivideByZeroException, OsyException
from osyflow.syntax import tree

_EQUALITY = frozenset({"==", "!="})
_COMPARISONS = _EQUALITY | {"<", "<=", ">", ">="}
_BITWISE = frozenset({"&", "|", "^"})
_SHIFTS = frozenset({"<<", ">>", ">>>"})
_ORDERED: frozenset[Type] = frozenset({CHAR, STRING, DATE_TIME, DATE_ONLY, TIME_ONLY, TIME_SPAN, GUID})
_TIME_ARITHMETIC: dict[tuple[Type, str, Type], Type] = {
    (DATE_TIME, "+", TIME_SPAN): DATE_TIME,
    (DATE_TIME, "-", TIME_SPAN): DATE_TIME,
    (DATE_TIME, "-", DATE_TIME): TIME_SPAN,
    (TIME_ONLY, "-", TIME_ONLY): TIME_SPAN,
    (TIME_SPAN, "+", TIME_SPAN): TIME_SPAN,
    (TIME_SPAN, "-", TIME_SPAN): TIME_SPAN,
    (TIME_SPAN, "*", DOUBLE): TIME_SPAN,
    (DOUBLE, "*", TIME_SPAN): TIME_SPAN,
    (TIME_SPAN, "/", DOUBLE): TIME_SPAN,
    (TIME_SPAN, "/", TIME_SPAN): DOUBLE,
}


def check_unary(context: Context, node: tree.Unary) -> typed.Expression:
    operand, symbol, span = context.value(node.operand), node.operator, node.span
    plain = underlying(operand.type)
    if plain == ERROR:
        return invalid(span)
    type_ = _promote(plain, INT)
    if symbol == "!":
        type_ = BOOL if plain == BOOL else None
    elif symbol == "~":
        type_ = type_ if type_ in (INT, LONG) else None
    elif plain == TIME_SPAN:
        type_ = plain
    if type_ is None:
        hint = "Write a comparison, such as '== null' or '== 0'." if symbol == "!" else "Use it on a number."
        return context.error("invalid-operands", span, f"'{symbol}' cannot be used on '{operand.type}'", hint)
    lifted = isinstance(operand.type, Nullable)
    operand = _as(operand, type_)
    if symbol == "+":
        return typed.Convert(span, operand.type, "identity", operand) if _constant(operand) is None else operand
    if _constant(operand) is not None:
        try:
            return typed.Constant(span, type_, constants.unary(symbol, _constant(operand), type_))
        except OsyException as failure:
            return _constant_failure(context, span, failure)
    return typed.Unary(span, operand.type, symbol, operand, type_, lifted)


def negate(value: typed.Expression) -> typed.Expression:
    """`!value`, for a bool."""
    if isinstance(value, typed.Constant):
        return typed.Constant(value.span, BOOL, not value.value)
    if isinstance(value, typed.IsNull):
        return typed.IsNull(value.span, BOOL, value.operand, not value.negated)
    return typed.Unary(value.span, BOOL, "!", value, BOOL)


def logical(symbol: Literal["&&", "||"], operands: list[typed.Expression], span: Span) -> typed.Expression:
    """A chain of bools, less the constants that make no difference."""
    neutral = symbol == "&&"
    kept = [each for each in operands if _constant(each) is not neutral]
    if all(isinstance(each, typed.Constant) for each in kept):
        return typed.Constant(span, BOOL, neutral != bool(kept))
    return kept[0] if len(kept) == 1 else typed.Logical(span, BOOL, symbol, tuple(kept))


def check_binary(context: Context, node: tree.Binary) -> Operand:
    """A chain leans left and may be very long, so it is walked in a loop, and its strings are joined only once."""
    if node.operator == "??":
        return coalesce(context, context.value(node.left), context.operand(node.right), node.span)
    if node.operator in ("&&", "||"):
        return _check_logical(context, node)
    chain = [node]
    while isinstance(chain[-1].left, tree.Binary) and chain[-1].left.operator not in ("&&", "||", "??"):
        chain.append(chain[-1].left)
    left = context.operand(chain[-1].left)
    joined: list[typed.Expression] = []
    for step in reversed(chain):
        right = context.operand(step.right)
        if joined and step.operator == "+":
            joined.append(context.settle(right))
            continue
        if joined:
            left, joined = text.concatenate(joined, step.left.span), []
        if step.operator == "+" and _is_string(left, right):
            joined = [context.settle(left), context.settle(right)]
        else:
            left = binary(context, step.operator, left, right, step.span)
    return text.concatenate(joined, node.span) if joined else left


def _is_string(*operands: Operand) -> bool:
    return any(not isinstance(operand, Pending) and operand.type == STRING for operand in operands)


def _check_logical(context: Context, node: tree.Binary) -> typed.Expression:
    written = []
    current: tree.Expression = node
    while isinstance(current, tree.Binary) and current.operator == node.operator:
        written.append(current.right)
        current = current.left
    operands = [condition(context, each) for each in (current, *reversed(written))]
    return logical("&&" if node.operator == "&&" else "||", operands, node.span)


def coalesce(context: Context, left: typed.Expression, right: Operand, span: Span) -> typed.Expression:
    if left.type == NULL:
        return context.settle(right)
    for target in (underlying(left.type), nullable(left.type)):
        if fits(right, target, False):
            right = convert(context, right, target)
            return invalid(span) if ERROR in (target, right.type) else typed.Coalesce(span, target, left, right)
    right = context.settle(right)
    if relations.converts_loosely(underlying(left.type), right.type):
        return typed.Coalesce(span, right.type, _as(left, underlying(right.type)), right)
    return _refuse(context, "??", left.type, right.type, span)


def _constant(value: typed.Expression) -> typed.Value:
    return value.value if isinstance(value, typed.Constant) else None


def _as(value: typed.Expression, type_: Type) -> typed.Expression:
    """Convert to an operator's type, keeping null."""
    return coerce(value, nullable(type_) if isinstance(value.type, Nullable) or value.type == NULL else type_)


def _promote(left: Type, right: Type) -> Type | None:
    if left not in NUMERIC_OR_CHAR or right not in NUMERIC_OR_CHAR:
        return None
    pair = (left, right)
    if DECIMAL in pair:
        return None if DOUBLE in pair else DECIMAL
    return DOUBLE if DOUBLE in pair else LONG if LONG in pair else INT


def binary(context: Context, symbol: str, first: Operand, second: Operand, span: Span) -> typed.Expression:
    """Any operator but `&&`, `||` and `??`."""
    if symbol in _EQUALITY and isinstance(second, Pending) and not isinstance(first, Pending):
        second = second.to(first.type) if second.natural_type() is None else second
    left = context.settle(first)
    if left.type == ERROR:
        discard(second)
        return invalid(span)
    right = context.settle(second)
    if symbol == "+" and _is_string(left, right):
        return text.concatenate([left, right], span)
    if has_error(left.type) or has_error(right.type):
        return invalid(span)
    if symbol in _EQUALITY and NULL in (left.type, right.type):
        return typed.IsNull(span, BOOL, right if left.type == NULL else left, symbol == "!=")
    one, other = underlying(left.type), underlying(right.type)
    one, other = other if one == NULL else one, one if other == NULL else other
    if is_enum(one) or is_enum(other):
        if symbol not in _COMPARISONS:
            return _enum_arithmetic(context, symbol, left, right, span)
        if is_zero(left) or is_zero(right):
            one = other = other if is_zero(left) else one
            left, right = _as(left, one), _as(right, one)
    if symbol in ("+", "-") and delegate_signature(one) is not None:
        return context.unsupported(span, "combining functions with '+' or '-'", "Keep them in a list, and call each.")
    found = _resolve(symbol, one, other)
    if found is None:
        return _refuse(context, symbol, left.type, right.type, span)
    type_, right_type, result = found
    if type_ in constants.FOLDABLE or right_type != type_ or NULL in (left.type, right.type):
        left, right = _as(left, type_), _as(right, right_type)
    if type_ in constants.FOLDABLE and _constant(left) is not None and _constant(right) is not None:
        try:
            return typed.Constant(span, result, constants.binary(symbol, _constant(left), _constant(right), type_))
        except OsyException as failure:
            return _constant_failure(context, span, failure)
    lifted = any(isinstance(each.type, Nullable) or each.type == NULL for each in (left, right))
    lifted = lifted or (type_ == STRING and symbol not in _EQUALITY)
    if lifted and symbol not in _COMPARISONS:
        result = nullable(result)
    return typed.Binary(span, result, symbol, left, right, type_, lifted)


def _resolve(symbol: str, one: Type, other: Type) -> tuple[Type, Type, Type] | None:
    """The types of the left operand, the right operand and the result."""
    number = _promote(one, other)
    if symbol in _COMPARISONS:
        type_ = one if one == other and (one in _ORDERED or is_enum(one)) else number
        if type_ is None and symbol in _EQUALITY:
            type_ = _comparable(one, other)
        return None if type_ is None else (type_, type_, BOOL)
    if symbol in _SHIFTS:
        shifted = _promote(one, INT)
        return (shifted, INT, shifted) if shifted in (INT, LONG) and shifted and _promote(other, INT) == INT else None
    if symbol in _BITWISE:
        number = BOOL if one == other == BOOL else number if number in (INT, LONG) else None
    if number is not None:
        return number, number, number
    one, other = (DOUBLE if _promote(each, DOUBLE) else each for each in (one, other))
    result = _TIME_ARITHMETIC.get((one, symbol, other))
    return None if result is None else (one, other, result)


def _comparable(one: Type, other: Type) -> Type | None:
    if one == other == BOOL:
        return BOOL
    if not (relations.is_reference(one) and relations.is_reference(other) and relations.may_be(one, other)):
        return None
    return other if relations.is_subtype(one, other) else one if relations.is_subtype(other, one) else OBJECT


def _enum_arithmetic(
    context: Context, symbol: str, left: typed.Expression, right: typed.Expression, span: Span
) -> typed.Expression:
    one, other = underlying(left.type), underlying(right.type)
    result: Type | None = None
    if one == other:
        result = one if symbol in _BITWISE else INT if symbol == "-" else None
    elif other == INT and symbol in ("+", "-"):
        result = one
    elif one == INT and symbol == "+":
        result = other
    if result is None:
        return _refuse(context, symbol, left.type, right.type, span)
    numbers = [
        cast(context, each, nullable(INT) if isinstance(each.type, Nullable) else INT, span) for each in (left, right)
    ]
    number = binary(context, symbol, numbers[0], numbers[1], span)
    return cast(context, number, nullable(result) if isinstance(number.type, Nullable) else result, span)


def _refuse(context: Context, symbol: str, left: Type, right: Type, span: Span) -> typed.Invalid:
    pair = {underlying(left), underlying(right)}
    hint = "Convert one side so that the types suit each other."
    if pair == {DECIMAL, DOUBLE}:
        hint = "Use decimals on both sides, as in '1.5m', or cast one side."
    elif STRING in pair and any(map(is_enum, pair)):
        hint = "Compare it with a member of its enum, not with text."
    elif pair == {STRING, CHAR}:
        hint = "A char is in single quotes, and a string in double quotes."
    return context.error("invalid-operands", span, f"'{symbol}' cannot be used on '{left}' and '{right}'", hint)


def _constant_failure(context: Context, span: Span, failure: OsyException) -> typed.Invalid:
    if isinstance(failure, DivideByZeroException):
        return context.error("constant-overflow", span, "this divides a constant by zero", "Change the divisor.")
    return context.error("constant-overflow", span, "this constant overflows its type", "Use a wider type, as in '1L'.")
