"""Functions and named values at top level."""

from osyflow.check import types
from osyflow.check.declarations.attributes import check_modifiers
from osyflow.check.declarations.declarer import Declarer, qualified
from osyflow.check.declarations.entry_points import declare_entry_point
from osyflow.check.declarations.members import declare_variable
from osyflow.check.declarations.signatures import (
    add_overload,
    declare_function,
    declare_parameters,
    require_plain_parameters,
)
from osyflow.check.declarations.top_level import File
from osyflow.check.names import ValueSymbol
from osyflow.check.symbols import Function, Policy, Principal
from osyflow.diagnostics import Label
from osyflow.syntax import tree


def declare_functions_and_values(declarer: Declarer, files: list[File]) -> None:
    externs: dict[str, Function] = {}
    for file in files:
        for node in file.declarations:
            if isinstance(node, tree.Function):
                _add_function(declarer, node, file, externs)
            elif isinstance(node, tree.Field):
                constant = declare_variable(declarer, node, file.scope, None)
                declarer.model.constants.append(constant)
                _publish(declarer, constant, file)
            elif isinstance(node, tree.Policy):
                _add_policy(declarer, node, file)
            elif isinstance(node, tree.Principal):
                _add_principal(declarer, node, file)


def _publish(declarer: Declarer, value: ValueSymbol, file: File) -> None:
    first = file.namespace.values.setdefault(value.name, value)
    if first is not value:
        declarer.report.duplicate(f"'{value.name}'", value.span, first.span)


def _add_function(declarer: Declarer, node: tree.Function, file: File, externs: dict[str, Function]) -> None:
    report, name = declarer.report, node.name.text
    allowed = ("static", "private", "extern" if "extern" in node.modifiers else "async")
    check_modifiers(node.name, node.modifiers, allowed, report)
    attributes = declarer.attributes(node, "a function", file.scope)
    function = declare_function(declarer, node, attributes, file.scope, None)
    overloads = file.namespace.functions.setdefault(name, [])
    add_overload(declarer, overloads, function)
    declarer.model.functions.append(function)
    if function.is_extern:
        require_plain_parameters(declarer, function.parameters, "an extern")
        for guard in (*attributes.all("Authorize"), *attributes.all("AllowAnonymous")):
            hint = "Put it on a function that calls the extern."
            report.error("attribute-misplaced", guard.node.span, f"[{guard.name}] cannot stand on an extern", hint)
        if node.body is not None:
            message = f"'{name}' is extern, so Python supplies its body"
            report.error("body-not-allowed", function.span, message, "End it with ';', or remove 'extern'.")
        if (first := externs.setdefault(name, function)) is not function and overloads[-1] is function:
            message = f"two externs are called '{name}', and Python supplies each by its name alone"
            report.error("duplicate-name", function.span, message, "Rename one.", [Label(first.span, "the other")])
    elif node.body is None:
        hint = "Give it a body, or mark it 'extern' if Python supplies it."
        report.error("body-missing", function.span, f"'{name}' has no body", hint)
    elif function.open_to_http:
        require_plain_parameters(declarer, function.parameters, "a function that is open to HTTP")
    declare_entry_point(declarer, function, attributes, file.scope)


def _add_policy(declarer: Declarer, node: tree.Policy, file: File) -> None:
    name, scope = node.name.text, file.scope
    check_modifiers(node.name, node.modifiers, (), declarer.report)
    declarer.attributes(node, "a policy", scope)
    parameters, _ = declare_parameters(declarer, name, qualified(scope, ""), node.parameters, scope)
    require_plain_parameters(declarer, parameters, "a policy")
    key = qualified(scope, name)
    code = declarer.code(
        "rule", f"{key}.policy", f"the policy '{name}'", node.body, scope, types.BOOL, parameters=parameters
    )
    code.symbol = policy = Policy(name=name, span=node.name.span, key=key, parameters=parameters, code=code)
    declarer.model.policies.append(policy)
    _publish(declarer, policy, file)


def _add_principal(declarer: Declarer, node: tree.Principal, file: File) -> None:
    name, scope = node.name.text, file.scope
    check_modifiers(node.name, node.modifiers, (), declarer.report)
    declarer.attributes(node, "a principal", scope)
    key, title = qualified(scope, name), f"the principal '{name}'"
    if name in ("Anonymous", "System"):
        declarer.report.error("reserved-name", node.name.span, f"'runas' has its own '{name}'", "Rename the principal.")
    user = declarer.user_type(node.name.span, title)
    code = declarer.code("value", f"{key}.principal", title, node.body, scope, user)
    code.symbol = principal = Principal(name=name, span=node.name.span, key=key, type=user, code=code)
    declarer.model.principals.append(principal)
    _publish(declarer, principal, file)
