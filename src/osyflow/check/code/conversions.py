"""Implicit conversions and casts, as nodes."""

from osyflow.check import typed
from osyflow.check.code import constants, relations
from osyflow.check.code.context import Context, Operand, Pending, invalid
from osyflow.check.code.relations import NUMERIC_OR_CHAR
from osyflow.check.code.signatures import declaration_of
from osyflow.check.types import (
    BOOL,
    BYTE,
    BYTES,
    INT,
    LONG,
    NULL,
    STRING,
    VOID,
    Builtin,
    EnumType,
    Nullable,
    Type,
    has_error,
    is_enum,
    is_named,
    is_value_type,
    list_of,
    nullable,
    underlying,
)
from osyflow.diagnostics import Span
from osyflow.library.errors import OsyException
from osyflow.syntax import tree

_SAME_AT_RUN_TIME = frozenset({(BYTE, INT), (BYTE, LONG), (INT, LONG)})


def fits(operand: Operand, target: Type, loose: bool = True) -> bool:
    if isinstance(operand, Pending):
        return operand.fits(target, loose)
    source = operand.type
    if source == target or (relations.converts_loosely if loose else relations.converts)(source, target):
        return True
    if isinstance(operand, typed.Constant) and source == INT and underlying(target) == BYTE:
        return isinstance(operand.value, int) and 0 <= operand.value <= 255
    return is_zero(operand) and is_enum(underlying(target))


def is_zero(value: typed.Expression) -> bool:
    """The constant 0, which converts to any enum."""
    return isinstance(value, typed.Constant) and value.type == INT and value.value == 0


def as_position(context: Context, operand: Operand) -> Operand:
    """An array's index or size, which may be a `long`."""
    is_long = not isinstance(operand, Pending) and underlying(operand.type) == LONG
    return cast(context, operand, INT, operand.span) if is_long else operand


def expect(context: Context, node: tree.Expression, target: Type) -> typed.Expression:
    return convert(context, context.operand(node), target)


def condition(context: Context, node: tree.Expression) -> typed.Expression:
    return convert(context, context.operand(node), BOOL)


def convert(context: Context, operand: Operand, target: Type) -> typed.Expression:
    if isinstance(operand, Pending):
        return operand.to(target)
    if operand.type == target:
        return operand
    if operand.type == VOID:
        return context.settle(operand)
    if fits(operand, target):
        return coerce(operand, target)
    message = f"expected '{target}', but this is {'null' if operand.type == NULL else repr(str(operand.type))}"
    return context.error("type-mismatch", operand.span, message, mismatch_hint(operand, target))


def mismatch_hint(operand: typed.Expression, target: Type) -> str:
    source = operand.type
    if source == NULL:
        return f"Declare it as '{target}?' if it may be null."
    if isinstance(operand, typed.Constant) and isinstance(operand.value, float) and is_named(target, "decimal"):
        return "Put 'm' after the number to make it a decimal."
    if _casts(source, target):
        return f"Convert it with a cast: '({target})'."
    if target == STRING:
        return "Call '.ToString()' on it."
    if is_named(source, "Task"):
        return "Put 'await' before it."
    if isinstance(target, Builtin) and is_named(target, "List", "Array") and relations.element_type(source) is not None:
        return f"Call '.To{target.name}()' on it, and see that its items are '{target.arguments[0]}'."
    if target == BOOL:
        return "Write a comparison, such as '!= null' or '> 0'."
    return f"Give a value of type '{target}' here."


def coerce(value: typed.Expression, target: Type) -> typed.Expression:
    """The nodes for a conversion that is known to exist. A constant that does not fit throws an `OsyException`."""
    source, span = value.type, value.span
    if source == target:
        return value
    if has_error(source) or has_error(target):
        return invalid(span)
    if source == NULL:
        return typed.Constant(span, target, None)
    if isinstance(source, Nullable) and is_value_type(target):
        return coerce(unwrap(value), target)
    plain, wanted = underlying(source), underlying(target)
    is_constant = isinstance(value, typed.Constant | typed.EnumValue) and source == plain
    if plain == wanted:
        return value if is_constant else typed.Convert(span, target, "identity", value)
    if is_enum(wanted) and is_zero(value):
        return default_value(wanted, span)
    kind: typed.ConversionKind = "identity"
    if plain in NUMERIC_OR_CHAR and wanted in NUMERIC_OR_CHAR:
        if is_constant and isinstance(value, typed.Constant):
            return typed.Constant(span, wanted, constants.cast(value.value, wanted))
        kind = "identity" if (plain, wanted) in _SAME_AT_RUN_TIME else "numeric"
    elif is_value_type(plain):
        kind = "box"
    elif relations.needs_materializing(source, target):
        kind = "materialize"
    return typed.Convert(span, target, kind, value)


def retype(value: typed.Expression, target: Type) -> typed.Expression:
    """The same value, with exactly this static type."""
    return value if value.type == target else typed.Convert(value.span, target, "identity", value)


def unwrap(value: typed.Expression) -> typed.Expression:
    source = value.type
    return typed.Convert(value.span, source.inner, "unwrap", value) if isinstance(source, Nullable) else value


def as_list(value: typed.Expression, element: Type) -> typed.Expression:
    """A sequence as something that is a `list` at run time."""
    if is_named(value.type, "List", "Array") and value.type != BYTES:
        return value
    return typed.Convert(value.span, list_of(element), "materialize", value)


def _casts(source: Type, target: Type) -> bool:
    plain, wanted = underlying(source), underlying(target)
    if all(each in NUMERIC_OR_CHAR or is_enum(each) for each in (plain, wanted)):
        return True
    return relations.is_reference(source) and source != NULL and relations.may_be(source, wanted)


def cast(context: Context, operand: Operand, target: Type, span: Span) -> typed.Expression:
    """`(target)operand`"""
    if isinstance(operand, Pending) and (operand.fits(target, True) or operand.natural_type() is None):
        return retype(operand.to(target), target)
    value = context.settle(operand)
    source = value.type
    if fits(value, target):
        return retype(coerce(value, target), target)
    if not _casts(source, target):
        hint = mismatch_hint(value, target) if source != STRING else f"Use '{target}.Parse' to read it from text."
        return context.error("invalid-cast", span, f"'{source}' cannot be converted to '{target}'", hint)
    if relations.is_reference(source):
        return typed.Convert(span, target, "cast", value)
    try:
        return retype(_cast_number(value if isinstance(target, Nullable) else unwrap(value), target), target)
    except OsyException:
        message = f"this constant does not fit in '{target}'"
        return context.error("constant-overflow", span, message, "Use a wider type.")


def _cast_number(value: typed.Expression, target: Type) -> typed.Expression:
    number = nullable(INT) if isinstance(value.type, Nullable) else INT
    if isinstance(value, typed.EnumValue) and isinstance(value.type, EnumType):
        value = typed.Constant(value.span, INT, value.type.enum.members[value.name].number)
    elif is_enum(underlying(value.type)):
        value = typed.Convert(value.span, number, "enum", value)
    if is_enum(underlying(target)):
        return typed.Convert(value.span, target, "enum", coerce(value, number))
    return coerce(value, target)


def enum_names(type_: Type) -> list[str]:
    """The members of an enum in order, or none for any other type."""
    if isinstance(type_, EnumType):
        return list(type_.enum.members)
    declared = declaration_of(type_) if isinstance(type_, Builtin) and is_enum(type_) else None
    return [] if declared is None else list(declared.python.members)


def default_value(type_: Type, span: Span) -> typed.Expression:
    if has_error(type_):
        return invalid(span)
    if not is_value_type(type_):
        return typed.Constant(span, type_, None)
    if type_ in constants.ZEROS:
        return typed.Constant(span, type_, constants.ZEROS[type_])
    for member in type_.enum.members.values() if isinstance(type_, EnumType) else ():
        if member.number == 0:
            return typed.EnumValue(span, type_, member.name)
    return typed.Default(span, type_)
