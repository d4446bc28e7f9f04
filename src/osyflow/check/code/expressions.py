"""The rule for each kind of expression, and those rules that are too small for a module of their own."""

from collections.abc import Callable, Mapping
from typing import Any

from osyflow.check import typed
from osyflow.check.code import assignments, chains, creation, members, names, operators, patterns, targeted, text
from osyflow.check.code.context import Context, Operand, discard, invalid
from osyflow.check.code.conversions import cast, condition, default_value, retype
from osyflow.check.code.lambdas import PendingLambda
from osyflow.check.code.workflows import check_await
from osyflow.check.code.written_types import value_type
from osyflow.check.types import STRING, Builtin, Type, has_error
from osyflow.syntax import tree

_LITERAL_TYPES = {
    kind: Builtin(kind) for kind in ("null", "bool", "int", "long", "double", "decimal", "char", "string")
}


def _literal(context: Context, node: tree.Literal) -> Operand:
    return typed.Constant(node.span, _LITERAL_TYPES[node.kind], node.value)


def _this(context: Context, node: tree.This) -> Operand:
    hint = "Use it in an instance member." if context.item is None else "Write 'this.Item' for the run's row."
    return names.this(context, node.span) or context.error("not-a-value", node.span, "there is no 'this' here", hint)


def _base(context: Context, node: tree.Base) -> Operand:
    return context.error("not-a-value", node.span, "'base' is not a value", "Name one of its members after a dot.")


def _outside_brackets(context: Context, node: tree.FromEnd | tree.Range) -> Operand:
    return context.unsupported(node.span, "'^' or '..' as a value", "Write it directly inside '[ ]'.")


def _out_variable(context: Context, node: tree.OutVariable) -> Operand:
    return context.error("wrong-arguments", node.span, "this cannot be an 'out' argument", "Pass a value here.")


def _conditional(context: Context, node: tree.Conditional) -> Operand:
    test = condition(context, node.condition)

    def build(values: list[typed.Expression], type_: Type) -> typed.Expression:
        if isinstance(test, typed.Constant) and all(
            isinstance(each, typed.Constant | typed.EnumValue) for each in values
        ):
            return retype(values[0 if test.value else 1], type_)
        return typed.Conditional(node.span, type_, test, values[0], values[1])

    return targeted.choose(
        context, node.span, [context.operand(node.when_true), context.operand(node.when_false)], build
    )


def _cast(context: Context, node: tree.Cast) -> Operand:
    type_ = value_type(context, node.type)
    return cast(context, context.operand(node.operand), type_, node.span)


def _default(context: Context, node: tree.Default) -> Operand:
    if node.type is None:
        return targeted.PendingDefault(context, node.span)
    return default_value(value_type(context, node.type), node.span)


def _throw(context: Context, node: tree.ThrowExpression) -> Operand:
    return targeted.PendingThrow(context, node.span, targeted.thrown(context, node.exception))


def _name_of(context: Context, node: tree.NameOf) -> Operand:
    operand = node.operand
    if isinstance(operand, tree.Name):
        name = operand.text
        owner = names.owner_type(context)
        if owner is None or name not in members.member_names(owner):
            _mention(context, operand)
    elif isinstance(operand, tree.MemberAccess):
        name = operand.name.text
        meaning = chains.meaning_of(context, operand.target) if isinstance(operand.target, tree.Name) else None
        if not isinstance(meaning, typed.Invalid) and not (
            isinstance(meaning, names.TypeName) and name in members.member_names(meaning.type)
        ):
            _mention(context, operand)
    else:
        return context.error("wrong-arguments", operand.span, "'nameof' takes a name", "Give it a name or a member.")
    return typed.Constant(node.span, STRING, name)


def _type_of(context: Context, node: tree.TypeOf) -> Operand:
    type_, [found] = value_type(context, node.type), members.overloads(context, Builtin("Type"), "Of")
    if has_error(type_):
        return invalid(node.span)
    return members.library_use(found, node.span, found.returns, None, (), {"T": type_})


def _coordinates(context: Context, node: tree.Coordinates) -> Operand:
    return context.error("wrong-arguments", node.span, "this takes one index, and is given two", "Write '[a][b]'.")


def _mention(context: Context, node: tree.Expression) -> None:
    """Report a name that means nothing. It is not evaluated, so any closure that checking it makes is dropped."""
    count = len(context.closures)
    meaning = chains.meaning_of(context, node)
    if isinstance(meaning, Operand):
        discard(meaning)
    del context.closures[count:]


RULES: Mapping[type, Callable[[Context, Any], Operand]] = {
    tree.Literal: _literal,
    tree.InterpolatedString: text.check_interpolation,
    tree.Name: chains.check_name,
    tree.This: _this,
    tree.Base: _base,
    tree.Parenthesized: lambda context, node: context.operand(node.inner),
    tree.Checked: lambda context, node: context.operand(node.operand),
    tree.MemberAccess: chains.check_chain,
    tree.Call: chains.check_chain,
    tree.Index: chains.check_chain,
    tree.NullForgiving: chains.check_chain,
    tree.OutVariable: _out_variable,
    tree.FromEnd: _outside_brackets,
    tree.Range: _outside_brackets,
    tree.Unary: operators.check_unary,
    tree.Binary: operators.check_binary,
    tree.Increment: assignments.check_increment,
    tree.Assignment: assignments.check_assignment,
    tree.Conditional: _conditional,
    tree.Cast: _cast,
    tree.As: patterns.check_as,
    tree.Is: patterns.check_is,
    tree.SwitchExpression: patterns.check_switch_expression,
    tree.ThrowExpression: _throw,
    tree.Await: check_await,
    tree.Lambda: PendingLambda,
    tree.New: creation.check_new,
    tree.NewArray: creation.check_new_array,
    tree.AnonymousObject: creation.check_anonymous,
    tree.Collection: targeted.PendingCollection,
    tree.NameOf: _name_of,
    tree.TypeOf: _type_of,
    tree.Coordinates: _coordinates,
    tree.Default: _default,
    tree.ErrorExpression: lambda context, node: invalid(node.span),
}
