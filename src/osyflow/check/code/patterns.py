"""Patterns, lowered to conditions: `is`, `as`, and switch expressions."""

import math

from osyflow.check import typed
from osyflow.check.code import chains, indexing, members, names, operators, relations, targeted
from osyflow.check.code.context import Context, Operand, after, invalid, read
from osyflow.check.code.conversions import coerce, condition, convert, fits, retype, unwrap
from osyflow.check.code.written_types import value_type
from osyflow.check.types import (
    BOOL,
    ERROR,
    INT,
    NULL,
    OBJECT,
    Builtin,
    EntityType,
    Nullable,
    Type,
    has_error,
    is_named,
    is_value_type,
    underlying,
)
from osyflow.diagnostics import Label, Span
from osyflow.syntax import tree

_ANYTHING = object()
"""Stands among the constants that a switch has taken, once a case takes every value."""


def check_is(context: Context, node: tree.Is) -> typed.Expression:
    subject = context.value(node.operand)
    effects: list[typed.Expression] = []
    if not _reads_once(node.pattern, subject.type):
        subject = context.repeatable(subject, effects)
    return after(effects, match(context, subject, node.pattern))


def _reads_once(pattern: tree.Pattern, type_: Type) -> bool:
    """Such a pattern needs no temporary, so a query can apply it to any expression."""
    if isinstance(pattern, tree.NotPattern):
        return _reads_once(pattern.operand, type_)
    if not isinstance(pattern, tree.ConstantPattern | tree.RelationalPattern) or isinstance(pattern.value, tree.Name):
        return False
    return type_ != OBJECT or (isinstance(pattern.value, tree.Literal) and pattern.value.kind == "null")


def check_as(context: Context, node: tree.As) -> typed.Expression:
    value, type_ = context.value(node.operand), value_type(context, node.type)
    if has_error(value.type) or has_error(type_):
        return invalid(node.span)
    if is_value_type(type_):
        message = f"'as' may give null, which '{type_}' cannot be"
        return context.error("invalid-cast", node.span, message, f"Write 'as {type_}?'.")
    if relations.converts(value.type, type_):
        return retype(coerce(value, type_), type_)
    if not _could_be(context, value, underlying(type_), node.span):
        return invalid(node.span)
    return typed.TryCast(node.span, type_, value)


def _could_be(context: Context, subject: typed.Expression, type_: Type, span: Span) -> bool:
    if relations.is_reference(subject.type) and relations.may_be(subject.type, type_):
        return True
    message = f"a value of type '{subject.type}' is never of type '{type_}'"
    context.error("invalid-cast", span, message, "Test for a type that derives from it.")
    return False


def match(context: Context, subject: typed.Expression, pattern: tree.Pattern) -> typed.Expression:
    """Whether the subject, which may be read many times, matches. The condition assigns the pattern's variables."""
    span = pattern.span
    if isinstance(pattern, tree.ConstantPattern):
        meaning = _constant_or_type(context, pattern.value)
        if isinstance(meaning, names.TypeName):
            return _narrow(context, subject, meaning.type, span)[0]
        return _compare(context, subject, "==", meaning, span)
    if isinstance(pattern, tree.RelationalPattern):
        return _compare(context, subject, pattern.operator, context.value(pattern.value), span)
    if isinstance(pattern, tree.NotPattern):
        return operators.negate(match(context, subject, pattern.operand))
    if isinstance(pattern, tree.BinaryPattern):
        written = []
        first: tree.Pattern = pattern
        while isinstance(first, tree.BinaryPattern) and first.operator == pattern.operator:
            written.append(first.right)
            first = first.left
        operands = [match(context, subject, each) for each in (first, *reversed(written))]
        return operators.logical("&&" if pattern.operator == "and" else "||", operands, span)
    if isinstance(pattern, tree.DiscardPattern):
        return typed.Constant(span, BOOL, True)
    if isinstance(pattern, tree.VarPattern):
        return _bind(context, pattern.name, subject)
    if isinstance(pattern, tree.ListPattern):
        return _match_list(context, subject, pattern)
    type_ = underlying(subject.type if pattern.type is None else value_type(context, pattern.type))
    test, narrowed = _narrow(context, subject, type_, span)
    operands = [test]
    if isinstance(pattern, tree.PropertyPattern):
        operands += [_match_property(context, narrowed, each) for each in pattern.properties]
    if pattern.name is not None:
        operands.append(_bind(context, pattern.name, narrowed))
    return operators.logical("&&", operands, span)


def _constant_or_type(context: Context, node: tree.Expression) -> names.TypeName | typed.Expression:
    """A name that is a constant is that constant. Any other is a type, if there is one of that name."""
    if isinstance(node, tree.Name):
        name = names.Name(node.span, node.text, node.type_arguments)
        qualifier = next(names.find_qualifiers(context, name), None)
        is_constant = context.code.scope.values(node.text) or isinstance(
            context.scope.find(node.text), typed.Expression
        )
        if isinstance(qualifier, names.TypeName) and not is_constant:
            return qualifier
    meaning = chains.meaning_of(context, node)
    return meaning if isinstance(meaning, names.TypeName) else context.settle(chains.as_operand(context, meaning))


def _bind(context: Context, name: tree.Identifier, value: typed.Expression) -> typed.Expression:
    variable = read(context.declare(name, value.type, assigned=False), name.span)
    return after([typed.Assign(name.span, value.type, variable, value)], typed.Constant(name.span, BOOL, True))


def _narrow(
    context: Context, subject: typed.Expression, type_: Type, span: Span
) -> tuple[typed.Expression, typed.Expression]:
    """The test that the subject is a `type_`, and its value as one."""
    source = subject.type
    if has_error(source) or has_error(type_):
        return typed.Invalid(span, BOOL), typed.Invalid(span, type_)
    plain = underlying(source)
    if plain == type_ or (relations.is_reference(type_) and relations.converts(plain, type_)):
        is_present = (
            typed.Constant(span, BOOL, True) if is_value_type(source) else typed.IsNull(span, BOOL, subject, True)
        )
        return is_present, retype(coerce(retype(subject, plain), type_), type_)
    if not _could_be(context, subject, type_, span):
        return typed.Invalid(span, BOOL), typed.Invalid(span, type_)
    kind: typed.ConversionKind = "cast" if is_value_type(type_) or isinstance(type_, EntityType) else "identity"
    return typed.TypeTest(span, BOOL, subject, type_), typed.Convert(span, type_, kind, subject)


def _compare(
    context: Context, subject: typed.Expression, symbol: str, constant: typed.Expression, span: Span
) -> typed.Expression:
    if ERROR in (subject.type, constant.type):
        return typed.Invalid(span, BOOL)
    if not isinstance(constant, typed.Constant | typed.EnumValue):
        hint = "Use '==', or a 'when' guard, to compare with something that is computed."
        return context.error("constant-required", constant.span, "a pattern needs a constant", hint)
    plain = underlying(subject.type)
    if constant.type == NULL or plain == constant.type:
        return _relate(context, symbol, subject, constant, span)
    if is_value_type(plain) or not fits(constant, plain):
        return operators.binary(context, symbol, subject, convert(context, constant, plain), span)
    test, narrowed = _narrow(context, subject, constant.type, span)
    return operators.logical("&&", [test, _relate(context, symbol, narrowed, constant, span)], span)


def _relate(
    context: Context, symbol: str, subject: typed.Expression, constant: typed.Expression, span: Span
) -> typed.Expression:
    """Unlike `==`, a pattern takes not-a-number to be itself."""
    value = constant.value if isinstance(constant, typed.Constant) else None
    if symbol != "==" or not (isinstance(value, float) and math.isnan(value)):
        return operators.binary(context, symbol, subject, constant, span)
    effects: list[typed.Expression] = []
    subject = context.repeatable(subject, effects)
    return after(effects, operators.binary(context, "!=", subject, subject, span))


def _match_property(context: Context, owner: typed.Expression, node: tree.Subpattern) -> typed.Expression:
    """`A.B: pattern`, which does not match if `A` is null."""
    operands: list[typed.Expression] = []
    for position, name in enumerate(node.path, 1):
        value = members.read_member(context, owner, name.text, name.span)
        value = value or members.unknown_member(context, owner.type, name, members.member_names(owner.type))
        effects: list[typed.Expression] = []
        owner = context.repeatable(value, effects)
        if position == len(node.path):
            operands.append(after(effects, match(context, owner, node.pattern)))
        else:
            operands.append(after(effects, _narrow(context, owner, underlying(owner.type), name.span)[0]))
            owner = unwrap(owner) if isinstance(owner.type, Nullable) else owner
    return operators.logical("&&", operands, node.span)


def _match_list(context: Context, subject: typed.Expression, node: tree.ListPattern) -> typed.Expression:
    span, count = node.span, len(node.elements)
    if subject.type != ERROR and not is_named(subject.type, *indexing.COUNTED):
        message = f"a list pattern cannot match '{subject.type}'"
        subject = context.error("not-indexable", span, message, "Use it on a string, a list or an array.")
    length = indexing.length_of(context, subject, span)
    gap = next((at for at, each in enumerate(node.elements) if isinstance(each, tree.SlicePattern)), count)

    def number(value: int) -> typed.Expression:
        return typed.Constant(span, INT, value)

    def from_end(offset: int) -> typed.Expression:
        return operators.binary(context, "-", length, number(offset), span)

    is_long_enough = operators.binary(
        context, "==" if gap == count else ">=", length, number(count - (gap < count)), span
    )
    operands = [typed.IsNull(span, BOOL, subject, True), is_long_enough]
    for at, element in enumerate(node.elements):
        if not isinstance(element, tree.SlicePattern):
            inner, part = (
                element,
                indexing.index(context, subject, number(at) if at < gap else from_end(count - at), span),
            )
        elif element.pattern is not None:
            inner, part = element.pattern, indexing.section(context, subject, [number(at), from_end(count - 1)], span)
        else:
            continue
        effects: list[typed.Expression] = []
        held = context.spill(part, effects)
        operands.append(after(effects, match(context, held, inner)))
    if node.name is not None:
        operands.append(_bind(context, node.name, subject))
    return operators.logical("&&", operands, span)


def match_case(
    context: Context,
    subject: typed.Expression,
    pattern: tree.Pattern,
    guard: tree.Expression | None,
    seen: dict[object, Span],
) -> typed.Expression:
    """One case of a switch. `seen` holds the constants that earlier cases have taken."""
    test = match(context, subject, pattern)
    if _ANYTHING in seen:
        related = [Label(seen[_ANYTHING], "taken here")]
        context.error(
            "duplicate-case", pattern.span, "an earlier case takes every value", "Move this above it.", related
        )
    elif guard is None and isinstance(pattern, tree.DiscardPattern | tree.VarPattern):
        seen[_ANYTHING] = pattern.span
    if guard is not None:
        return operators.logical("&&", [test, condition(context, guard)], pattern.span)
    if isinstance(pattern, tree.ConstantPattern) and (key := case_key(test)) is not None:
        first = seen.setdefault(key, pattern.span)
        if first is not pattern.span:
            message = f"an earlier case already takes {pattern.span.text}"
            context.error("duplicate-case", pattern.span, message, "Remove one.", [Label(first, "taken here")])
    return test


def case_key(test: typed.Expression) -> object | None:
    """What tells the test of a constant pattern from that of another constant."""
    match test:
        case typed.Binary(right=typed.Constant(value=value)):
            return value
        case typed.Binary(right=typed.EnumValue(name=name)):
            return name
    return None


def check_switch_expression(context: Context, node: tree.SwitchExpression) -> Operand:
    span = node.span
    effects: list[typed.Expression] = []
    subject = context.repeatable(context.value(node.subject), effects)
    tests, values = [], []
    seen: dict[object, Span] = {}
    for arm in node.arms:
        context.enter(sharing_locals=True)
        tests.append(match_case(context, subject, arm.pattern, arm.guard, seen))
        values.append(context.operand(arm.value))
        context.leave()

    def build(converted: list[typed.Expression], type_: Type) -> typed.Expression:
        failure = targeted.construct(span, Builtin("SwitchExpressionException"))
        result: typed.Expression = typed.Raise(span, type_, failure)
        for test, value in zip(reversed(tests), reversed(converted), strict=True):
            always = isinstance(test, typed.Constant) and test.value is True
            result = retype(value, type_) if always else typed.Conditional(span, type_, test, value, result)
        return after(effects, result)

    return targeted.choose(context, span, values, build)
