"""Fields, constants, properties and methods, wherever they may stand."""

from osyflow.check import typed, types
from osyflow.check.declarations.attributes import check_modifiers
from osyflow.check.declarations.declarer import Declarer, qualified
from osyflow.check.declarations.signatures import access_of, declare_function
from osyflow.check.names import Scope
from osyflow.check.symbols import Class, Code, Entity, Function, Overridable, Parameter, Property, Variable
from osyflow.syntax import tree

ACCESS = ("private", "protected")
_DISPATCH = ("virtual", "override", "abstract", "sealed")
_CONFLICTS = (
    ("static", "virtual"),
    ("static", "override"),
    ("static", "abstract"),
    ("virtual", "override"),
    ("virtual", "abstract"),
    ("sealed", "abstract"),
)


def declare_variable(declarer: Declarer, node: tree.Field, scope: Scope, owner: Class | Entity | None) -> Variable:
    name, is_const = node.name.text, "const" in node.modifiers
    allowed = ("const", *ACCESS) if is_const else ("static", "readonly", "required", *ACCESS)
    check_modifiers(node.name, node.modifiers, allowed, declarer.report)
    attributes = declarer.attributes(node, "a constant" if is_const else "a field or property of a class", scope)
    variable = Variable(
        name=name,
        span=node.name.span,
        key=qualified(scope, name) if owner is None else f"{owner.key}.{name}",
        owner=owner,
        access=access_of(node.modifiers, owner),
        is_static=is_const or "static" in node.modifiers,
        type=declarer.value_type(node.type, scope),
        is_const=is_const,
        is_required="required" in node.modifiers,
        is_readonly="readonly" in node.modifiers,
    )
    declarer.copy_text(attributes, "ExternalName", scope, variable, "external_name")
    if node.value is not None:
        variable.initializer = _initializer(declarer, variable, node.value, scope)
    elif is_const:
        message = f"the constant '{name}' has no value"
        declarer.report.error("constant-required", variable.span, message, f"Write '{name} = value'.")
        variable.initializer = _initializer(declarer, variable, tree.ErrorExpression(variable.span), scope)
    if is_const:
        declarer.postpone(_require_constant, declarer, variable.initializer)
    return variable


def _initializer(declarer: Declarer, member: Variable | Property, value: tree.Expression, scope: Scope) -> Code:
    # As in C#, an initialiser cannot see `this`.
    key, title = f"{member.key}.initializer", f"the value of '{member.name}'"
    return declarer.code(
        "value", key, title, value, scope, member.type, symbol=member, owner=member.owner, is_static=True
    )


def _require_constant(declarer: Declarer, code: Code) -> None:
    value = declarer.checker.check(code).expression
    if value is not None and not is_constant(value):
        hint = "Use literals and other constants, or make it a function."
        declarer.report.error("constant-required", code.syntax.span, f"{code.title} is not a constant", hint)


def is_constant(value: typed.Expression) -> bool:
    """True also if it has a mistake, about which enough has been said."""
    while isinstance(value, typed.Convert):
        value = value.operand
    if isinstance(value, typed.Constant | typed.EnumValue):
        return True
    return any(isinstance(node, typed.Invalid) for node in typed.walk(value))


def declare_method(declarer: Declarer, node: tree.Function, scope: Scope, owner: Class | Entity) -> Function:
    check_modifiers(node.name, node.modifiers, ("static", "async", "new", *ACCESS, *_DISPATCH), declarer.report)
    method = declare_function(declarer, node, declarer.attributes(node, "a method", scope), scope, owner)
    _set_dispatch(declarer, method, node.modifiers, has_body=node.body is not None)
    if node.body is None and not method.is_abstract and "extern" not in node.modifiers:
        hint = "Give it a body, or mark it 'abstract'."
        declarer.report.error("body-missing", method.span, f"'{method.name}' has no body", hint)
    return method


def declare_property(declarer: Declarer, node: tree.Property, scope: Scope, owner: Class | Entity) -> Property:
    in_class = isinstance(owner, Class)
    check_modifiers(
        node.name, node.modifiers, (*ACCESS, *_DISPATCH, *(["static", "required"] * in_class)), declarer.report
    )
    attributes = declarer.attributes(node, "a field or property of a class" if in_class else "a computed member", scope)
    name = node.name.text
    member = Property(
        name=name,
        span=node.name.span,
        key=f"{owner.key}.{name}",
        signature=name,
        slot=name,
        owner=owner,
        access=access_of(node.modifiers, owner),
        is_static="static" in node.modifiers,
        type=declarer.value_type(node.type, scope),
        readable=node.getter is not None,
        is_required="required" in node.modifiers,
    )
    declarer.copy_text(attributes, "ExternalName", scope, member, "external_name")
    has_body = [accessor.body is not None for accessor in (node.getter, node.setter) if accessor is not None]
    _set_dispatch(declarer, member, node.modifiers, has_body=any(has_body))
    member.is_auto = not any(has_body) and not member.is_abstract
    if any(has_body) != all(has_body) or (member.is_auto and not member.readable):
        hint = "Write '{ get; set; }', or give each accessor a body."
        declarer.report.error("body-missing", member.span, f"the accessors of '{name}' do not go together", hint)
    member.getter = _accessor(declarer, member, node.getter, scope)
    member.setter = _accessor(declarer, member, node.setter, scope)
    if node.setter is not None:
        member.writable = "init" if node.setter.kind == "init" else "set"
        member.setter_access = access_of(node.setter.modifiers, owner) if node.setter.modifiers else member.access
    if node.value is not None and member.is_auto:
        member.initializer = _initializer(declarer, member, node.value, scope)
    elif node.value is not None:
        message = f"'{name}' stores nothing, so it cannot have a first value"
        declarer.report.error("invalid-member", node.value.span, message, "Put the value on a field.")
    return member


def _accessor(declarer: Declarer, member: Property, node: tree.Accessor | None, scope: Scope) -> Code | None:
    if node is None or node.body is None:
        return None
    gets = node.kind == "get"
    return declarer.code(
        "accessor",
        f"{member.key}.{'get' if gets else 'set'}",
        f"the property '{member.name}'",
        node.body,
        scope,
        member.type if gets else types.VOID,
        parameters=() if gets else (Parameter(name="value", span=node.span, type=member.type),),
        symbol=member,
        owner=member.owner,
        is_static=member.is_static,
    )


def _set_dispatch(declarer: Declarer, member: Overridable, modifiers: frozenset[str], *, has_body: bool) -> None:
    owner, report = member.owner, declarer.report
    assert owner is not None
    in_interface = isinstance(owner, Class) and owner.is_interface and not member.is_static
    member.is_abstract = ("abstract" in modifiers or in_interface) and not has_body
    member.is_virtual = in_interface or bool(modifiers & {"virtual", "abstract", "override"})
    declarer.modifiers[member] = modifiers
    if conflict := next((pair for pair in _CONFLICTS if modifiers.issuperset(pair)), None):
        message = f"'{member.name}' cannot be both '{conflict[0]}' and '{conflict[1]}'"
        report.error("modifier-not-allowed", member.span, message, "Keep one of them.")
    elif member.is_virtual and member.access == "private" and not in_interface and "override" not in modifiers:
        message = f"'{member.name}' is private, so nothing can override it"
        report.error("modifier-not-allowed", member.span, message, "Make it 'public' or 'protected'.")
    elif "abstract" in modifiers and has_body:
        message = f"'{member.name}' is abstract, and has a body"
        report.error("body-not-allowed", member.span, message, "Remove the body, or write 'virtual'.")
    elif member.is_abstract and not owner.is_abstract:
        message = f"'{member.name}' is abstract, and '{owner.name}' is not"
        report.error("modifier-not-allowed", member.span, message, f"Mark '{owner.name}' abstract too.")
