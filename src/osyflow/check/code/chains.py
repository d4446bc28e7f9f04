"""A name, and the members, calls and indexes after it. A chain is walked in a loop, so it may be of any length."""

from osyflow.check import typed
from osyflow.check.code import calls, extensions, fan_out, indexing, intrinsics, members, names, queries
from osyflow.check.code.context import Context, Operand, Pending, after, invalid, read
from osyflow.check.code.conversions import convert, default_value, enum_names, retype, unwrap
from osyflow.check.code.names import EngineName, Name, NamespaceName, Qualifier, SlotName, TypeName, WorkflowName
from osyflow.check.code.overloads import Argument
from osyflow.check.code.workflows import saga_step
from osyflow.check.types import (
    ERROR,
    INT,
    OBJECT,
    SAGA,
    STRING,
    ClassType,
    EntityType,
    Nullable,
    Type,
    delegate_signature,
    is_named,
    nullable,
    query_of,
    underlying,
)
from osyflow.diagnostics import Span
from osyflow.syntax import tree

Step = tree.MemberAccess | tree.Call | tree.Index
Meaning = Operand | Qualifier


def check_chain(context: Context, node: tree.Expression) -> Operand:
    return as_operand(context, meaning_of(context, node))


def check_name(context: Context, node: tree.Name) -> Operand:
    found = context.scope.find(node.text)
    if isinstance(found, typed.Local) and not node.type_arguments:
        return typed.Variable(node.span, found.type, found)
    return as_operand(context, _alone(context, Name(node.span, node.text, node.type_arguments)))


def meaning_of(context: Context, node: tree.Expression) -> Meaning:
    """What the chain means, which may be a type or something else that is no value."""
    steps: list[Step] = []
    while True:
        if isinstance(node, tree.MemberAccess | tree.Index):
            steps.append(node)
            node = node.target
        elif isinstance(node, tree.Call):
            steps.append(node)
            node = node.callee
        elif isinstance(node, tree.NullForgiving):
            node = node.operand
        else:
            break
    through_base = isinstance(node, tree.Base)
    if (observe := context.program.observe) is not None:
        observe(context, node, None)
    current = _start(context, node, steps)
    guards: list[tuple[typed.Expression, typed.Local]] = []
    while steps:
        step = steps.pop()
        if not isinstance(step, tree.Call) and step.conditional:
            target = _as_value(context, current)
            current = context.temporary(target.span, underlying(target.type))
            guards.append((target, current.local))
        if observe is not None:
            observe(context, step, current)
        current = _follow(context, current, step, steps, through_base)
        through_base = False
    for target, local in reversed(guards):
        access = as_operand(context, current)
        access = context.settle(access) if isinstance(access, Pending) else access
        type_ = nullable(access.type)
        current = typed.ConditionalAccess(target.span.to(access.span), type_, target, local, access)
    return current


def _start(context: Context, node: tree.Expression, steps: list[Step]) -> Meaning:
    if isinstance(node, tree.Name):
        return _named(context, Name(node.span, node.text, node.type_arguments), steps)
    following = steps[-1] if steps else None
    if isinstance(node, tree.This) and context.item is not None and isinstance(following, tree.MemberAccess):
        steps.pop()
        if following.name.text == "Item":
            return read(context.item, following.span)
        message = f"in a workflow 'this' has only 'Item', not '{following.name.text}'"
        return context.error(
            "unknown-member", following.name.span, message, f"Write 'this.Item.{following.name.text}'."
        )
    if isinstance(node, tree.Base) and isinstance(following, tree.MemberAccess):
        return _base(context, node)
    return context.operand(node)


def _base(context: Context, node: tree.Base) -> typed.Expression:
    this = names.this(context, node.span)
    base: Type | None = None
    if this is not None and isinstance(this.type, ClassType):
        declaration = this.type.declaration
        base = declaration.library_base or OBJECT if declaration.base is None else ClassType(declaration.base)
    elif this is not None and isinstance(this.type, EntityType) and this.type.entity.base is not None:
        base = EntityType(this.type.entity.base)
    if this is None or base is None:
        return context.error("not-a-value", node.span, "there is no 'base' here", "Use it in a type that has a base.")
    return retype(this, base)


def _named(context: Context, name: Name, steps: list[Step]) -> Meaning:
    following = steps[-1] if steps else None
    if isinstance(following, tree.Call):
        steps.pop()
        return _call_name(context, name, following)
    if isinstance(following, tree.MemberAccess) and not following.conditional:
        if following.name.text == "Stub" and (found := names.find_functions(context, name)):
            return calls.Group(context, name.span, name.text, found, None)
        meaning = names.before_dot(context, name, following.name.text)
        if meaning is not None:
            return meaning
    return _alone(context, name)


def _alone(context: Context, name: Name) -> Meaning:
    value = names.find_value(context, name)
    if value is not None:
        return value
    qualifier = next(names.find_qualifiers(context, name), None)
    found = names.find_functions(context, name)
    if found and not (isinstance(qualifier, TypeName) and members.owner_of(qualifier.type) is not None):
        return calls.Group(context, name.span, name.text, found, names.this(context, name.span))
    return qualifier or names.unknown_name(context, name)


def _call_name(context: Context, name: Name, node: tree.Call) -> typed.Expression:
    local = None if name.qualifier else context.scope.find(name.text)
    is_callable_local = isinstance(local, typed.Local) and delegate_signature(local.type) is not None
    found = () if is_callable_local else names.find_functions(context, name)
    if found:
        return calls.call(context, calls.site_of(context, node, name.text, names.this(context, name.span)), found)
    value = names.find_value(context, name)
    if value is not None:
        return calls.invoke(context, value, node)
    if name.text == "Raise":
        return intrinsics.raise_app_event(context, node)
    if isinstance(next(names.find_qualifiers(context, name), None), TypeName):
        message = f"'{name.text}' is a type, which cannot be called"
        context.error("not-callable", name.span, message, f"Write 'new {name.text}(...)' to make one.")
    else:
        names.unknown_name(context, name)
    return calls.abandon(context, node)


def as_operand(context: Context, meaning: Meaning) -> Operand:
    if isinstance(meaning, typed.Expression | Pending):
        return meaning
    span = meaning.span
    if isinstance(meaning, TypeName):
        if isinstance(meaning.type, EntityType):
            return typed.QueryRoot(span, query_of(meaning.type), meaning.type.entity)
        if meaning.type == ERROR:
            return invalid(span)
        what, hint = "a type", "Name one of its members, or make one with 'new'."
    elif isinstance(meaning, NamespaceName):
        return names.unknown_name(context, Name(span, meaning.parts[-1], (), meaning.parts[:-1]))
    else:
        what = {WorkflowName: "a workflow", SlotName: "a slot"}.get(type(meaning), "a built-in type")
        hint = "Name one of its members after a dot."
    return context.error("not-a-value", span, f"'{span.text}' is {what}, not a value", hint)


def _as_value(context: Context, meaning: Meaning) -> typed.Expression:
    return context.settle(as_operand(context, meaning))


def _follow(context: Context, current: Meaning, step: Step, steps: list[Step], through_base: bool) -> Meaning:
    if isinstance(step, tree.Call):
        return calls.invoke(context, _as_value(context, current), step)
    if isinstance(step, tree.Index):
        return indexing.check_index(context, _as_value(context, current), step)
    name = step.name
    if isinstance(current, NamespaceName):
        return _named(context, Name(step.span, name.text, step.type_arguments, current.parts), steps)
    if isinstance(current, TypeName) and not _is_static_use(context, current.type, name.text):
        current = _as_value(context, current)
    following = steps[-1] if steps else None
    if isinstance(following, tree.Call):
        steps.pop()
        return fan_out.collected(context, _call_member(context, current, name, following, through_base))
    return _read_member(context, current, name, step.span, through_base)


def _is_static_use(context: Context, type_: Type, name: str) -> bool:
    """Otherwise the name of an entity is the root of a query."""
    return type_ != ERROR and (
        not isinstance(type_, EntityType) or members.has_member(context, type_, name, static=True)
    )


def _read_member(context: Context, owner: Meaning, name: tree.Identifier, span: Span, through_base: bool) -> Operand:
    if isinstance(owner, EngineName):
        return intrinsics.read_engine(context, owner.name, name, span)
    if isinstance(owner, WorkflowName):
        return intrinsics.must_be_called(context, owner.workflow.name, name, names.workflow_members(owner.workflow))
    if isinstance(owner, SlotName):
        return intrinsics.read_slot(context, owner.name, name, span)
    if isinstance(owner, TypeName):
        target, type_ = None, owner.type
        value = members.read_static(context, type_, name.text, span)
    else:
        target = _as_value(context, owner)
        value = members.read_member(context, target, name.text, span, through_base=through_base)
        target = unwrap(target)
        type_ = target.type
    if value is not None:
        return value
    found = members.overloads(context, type_, name.text)
    return calls.Group(context, span, name.text, found, target) if found else _unknown_member(context, type_, name)


def _unknown_member(context: Context, type_: Type, name: tree.Identifier) -> typed.Invalid:
    known = [*enum_names(type_), *members.member_names(type_)]
    if isinstance(type_, EntityType):
        known.append("Delete")
    elif is_named(type_, "Query"):
        known += queries.NAMES
    elif type_ == SAGA:
        known += ["Run", "Complete"]
    return members.unknown_member(context, type_, name, known)


def _call_member(
    context: Context, owner: Meaning, name: tree.Identifier, node: tree.Call, through_base: bool
) -> typed.Expression:
    if isinstance(owner, EngineName):
        return intrinsics.call_engine(context, owner.name, name, node)
    if isinstance(owner, WorkflowName):
        return intrinsics.call_workflow(context, owner.workflow, name, node)
    if isinstance(owner, SlotName):
        return intrinsics.call_slot(context, owner.name, name, node)
    if isinstance(owner, calls.Group) and name.text == "Stub":
        return intrinsics.stub_function(context, owner, node)
    target = None
    if isinstance(owner, TypeName):
        found = members.overloads(context, owner.type, name.text)
    else:
        owner = _as_value(context, owner)
        special = _call_special(context, owner, name.text, node)
        if special is not None:
            return special
        target = unwrap(owner)
        found = members.overloads(context, target.type, name.text)
        if not found and (extended := extensions.call_extension(context, owner, name.text, node)) is not None:
            return extended
    if not found:
        callee = _as_value(context, _read_member(context, owner, name, node.callee.span, through_base))
        return calls.invoke(context, callee, node)
    suited = [candidate for candidate in found if candidate.is_static == (target is None)]
    if not suited:
        members.wrong_side(context, name.text, name.span, is_static=target is not None)
        return calls.abandon(context, node)
    return calls.call(context, calls.site_of(context, node, name.text, target), suited, through_base=through_base)


def _call_special(context: Context, target: typed.Expression, name: str, node: tree.Call) -> typed.Expression | None:
    """The methods that neither the program nor the library declares."""
    type_ = target.type
    if type_ == ERROR:
        return calls.abandon(context, node)
    if isinstance(type_, Nullable):
        return _call_on_nullable(context, target, type_.inner, name, node)
    if isinstance(type_, EntityType):
        deletes = name == "Delete" and type_.entity.member(name) is None
        return intrinsics.operation(context, "Row.Delete", node, target) if deletes else None
    if is_named(type_, "Query"):
        return queries.call_on_query(context, target, name, node)
    if type_ == SAGA and name == "Run":
        return saga_step(context, target, node)
    if type_ == SAGA and name == "Complete":
        return intrinsics.operation(context, "Saga.Complete", node, target)
    if name == "Stub" and isinstance(target, typed.SecretValue):
        return intrinsics.stub_secret(context, target, node)
    if name == "Invoke" and delegate_signature(type_) is not None:
        return calls.invoke(context, target, node)
    return None


def _call_on_nullable(
    context: Context, target: typed.Expression, inner: Type, name: str, node: tree.Call
) -> typed.Expression | None:
    span = node.span
    if name == "ToString" and not node.arguments:
        return typed.Concatenate(span, STRING, (typed.Hole(span, target),))
    if name == "GetValueOrDefault" and not node.arguments:
        return typed.Coalesce(span, inner, target, default_value(inner, span))
    if name == "GetValueOrDefault" and len(node.arguments) == 1:
        fallback = convert(context, context.operand(node.arguments[0].value), inner)
        effects: list[typed.Expression] = []
        if not isinstance(fallback, typed.Constant | typed.EnumValue | typed.Variable):
            target, fallback = context.spill(target, effects), context.spill(fallback, effects)
        return after(effects, typed.Coalesce(span, inner, target, fallback))
    if name == "Equals" and len(node.arguments) == 1:
        site = calls.site_of(context, node, name)
        site.arguments = [Argument(convert(context, target, OBJECT)), *site.arguments]
        return calls.call(context, site, [each for each in members.overloads(context, OBJECT, name) if each.is_static])
    if name == "GetHashCode" and not node.arguments:
        held = context.temporary(span, inner)
        access = calls.call_method(context, held, name, [], span)
        hashed = typed.ConditionalAccess(span, nullable(INT), target, held.local, access)
        return typed.Coalesce(span, INT, hashed, default_value(INT, span))
    return None
