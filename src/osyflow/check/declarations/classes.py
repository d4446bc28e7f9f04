"""The members of classes and interfaces."""

from osyflow.check.declarations.attributes import check_modifiers
from osyflow.check.declarations.declarer import Declarer
from osyflow.check.declarations.members import ACCESS, declare_method, declare_property, declare_variable
from osyflow.check.declarations.signatures import add_overload, declare_constructor
from osyflow.check.names import Scope
from osyflow.check.symbols import Class, Function, Property, Variable
from osyflow.check.types import VOID
from osyflow.diagnostics import Label
from osyflow.syntax import tree


def declare_class(declarer: Declarer, declared: Class, node: tree.Class | tree.Interface, scope: Scope) -> None:
    """Its base must have been declared already."""
    allowed = () if declared.is_interface else ("abstract", "static", "sealed")
    check_modifiers(node.name, node.modifiers, allowed, declarer.report)
    attributes = declarer.attributes(node, "an interface" if declared.is_interface else "a class", scope)
    declared.is_event = "Event" in attributes or (declared.base is not None and declared.base.is_event)
    declarer.copy_text(attributes, "AppSetting", scope, declared, "setting_name")
    for written in node.members:
        if not written.name.text:
            continue
        if isinstance(written, tree.Constructor):
            _add_constructor(declarer, declared, written, scope)
        elif isinstance(written, tree.Field):
            _add_member(declarer, declared, declare_variable(declarer, written, scope, declared))
        elif isinstance(written, tree.Property):
            _add_member(declarer, declared, declare_property(declarer, written, scope, declared))
        else:
            method = declare_method(declarer, written, scope, declared)
            _add_member(declarer, declared, method)
            if written.parameters and written.parameters[0].is_receiver:
                scope.add_extension(method)
    base = declared.base
    if base is not None and not declared.constructors and declared.library_base is None and not is_made_bare(base):
        message = f"'{declared.name}' needs a constructor, because that of '{base.name}' takes arguments"
        hint = f"Add 'public {declared.name}(...) : base(...) {{ }}'."
        declarer.report.error("constructor-missing", declared.span, message, hint, [Label(base.constructors[0].span)])


def is_made_bare(declared: Class) -> bool:
    """Whether it can be constructed with no arguments."""
    return not declared.constructors or any(constructor.needs_no_arguments for constructor in declared.constructors)


def _add_member(declarer: Declarer, declared: Class, member: Variable | Property | Function) -> None:
    report, name = declarer.report, member.name
    if declared.is_static and not member.is_static:
        message = f"'{declared.name}' is static, so '{name}' must be too"
        report.error("invalid-member", member.span, message, "Add 'static'.")
        member.is_static = True
    elif declared.is_interface and isinstance(member, Variable) and not member.is_static:
        hint = f"Write a property: '{member.type} {name} {{ get; set; }}'."
        report.error("invalid-member", member.span, "an interface cannot have a field", hint)
    if name in declared.values:
        report.duplicate(f"the member '{name}'", member.span, declared.values[name].span)
    elif isinstance(member, Function):
        add_overload(declarer, declared.methods.setdefault(name, []), member)
    elif name in declared.methods:
        report.duplicate(f"the member '{name}'", member.span, declared.methods[name][0].span)
    else:
        declared.values[name] = member


def _add_constructor(declarer: Declarer, declared: Class, node: tree.Constructor, scope: Scope) -> None:
    report, span = declarer.report, node.name.span
    if node.name.text != declared.name:
        hint = f"Give it a result type, such as 'void', or name it '{declared.name}' to make it a constructor."
        report.error("invalid-member", span, f"'{node.name.text}' has no result type", hint)
    elif "static" in node.modifiers:
        _add_static_constructor(declarer, declared, node, scope)
    elif declared.is_interface or declared.is_static:
        report.error("invalid-member", span, f"'{declared.name}' cannot have a constructor", "Remove it.")
    else:
        check_modifiers(node.name, node.modifiers, ACCESS, report)
        declarer.attributes(node, "a constructor", scope)
        add_overload(declarer, declared.constructors, declare_constructor(declarer, node, scope, declared))


def _add_static_constructor(declarer: Declarer, declared: Class, node: tree.Constructor, scope: Scope) -> None:
    title = f"the static constructor of '{declared.name}'"
    if node.parameters or node.chained or node.attributes or node.modifiers != {"static"}:
        hint = f"Write 'static {declared.name}() {{ ... }}'."
        declarer.report.error("invalid-member", node.name.span, f"{title} can have only a body", hint)
    elif declared.static_constructor is not None:
        declarer.report.duplicate(title, node.name.span, declared.static_constructor.heading)
    else:
        declared.static_constructor = declarer.code(
            "constructor", f"{declared.key}.static()", title, node.body, scope, VOID, owner=declared, is_static=True
        )
