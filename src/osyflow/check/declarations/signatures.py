"""Parameters, and functions of every kind: top-level ones, methods and constructors."""

from collections.abc import Sequence

from osyflow.check import types
from osyflow.check.declarations.attributes import Attributes
from osyflow.check.declarations.declarer import Declarer, qualified
from osyflow.check.names import Scope
from osyflow.check.symbols import Access, Class, Entity, Function, Parameter
from osyflow.check.types import Type
from osyflow.syntax import tree


def access_of(modifiers: frozenset[str], owner: Class | Entity | None) -> Access:
    if modifiers & {"public", "internal"} or owner is None:
        return "public"
    if "protected" in modifiers:
        return "protected"
    return "private" if "private" in modifiers or (isinstance(owner, Class) and not owner.is_interface) else "public"


def _type_key(type_: Type) -> str:
    """As `str`, with namespaces."""
    match type_:
        case types.EntityType(symbol) | types.ClassType(symbol) | types.EnumType(symbol):
            return symbol.key
        case types.Nullable(inner):
            return f"{_type_key(inner)}?"
        case types.Builtin(name, arguments) if arguments:
            return f"{name}<{','.join(map(_type_key, arguments))}>"
    return str(type_)


def declare_parameters(
    declarer: Declarer,
    name: str,
    prefix: str,
    nodes: Sequence[tree.Parameter],
    scope: Scope,
    owner: Class | Entity | None = None,
) -> tuple[tuple[Parameter, ...], str]:
    """The parameters of `name`, and its signature. `prefix` is the start of its key, up to the name."""
    parameters = tuple(
        Parameter(
            name=node.name.text,
            span=node.name.span,
            type=types.ERROR if node.type is None else declarer.value_type(node.type, scope),
            mode=node.mode,
        )
        for node in nodes
    )
    listed = (("ref " if each.mode in ("out", "ref") else "") + _type_key(each.type) for each in parameters)
    signature = f"{name}({','.join(listed)})"
    seen: dict[str, Parameter] = {}
    for parameter, node in zip(parameters, nodes, strict=True):
        parameter.key = f"{prefix}{signature}.{parameter.name}"
        if parameter.name and (first := seen.setdefault(parameter.name, parameter)) is not parameter:
            declarer.report.duplicate(f"the parameter '{parameter.name}'", parameter.span, first.span)
        if node.is_receiver and not _can_receive(node, nodes, owner):
            message = "only a plain first parameter of a method in a static class can be 'this'"
            hint = "Remove 'this', or move the method to a 'static class'."
            declarer.report.error("invalid-parameter", parameter.span, message, hint)
        if node.default is not None:
            key, title = f"{parameter.key}.default", f"the default of '{parameter.name}'"
            parameter.default = declarer.code(
                "value", key, title, node.default, scope, parameter.type, owner=owner, is_static=True
            )
    _check_order(declarer, parameters)
    return parameters, signature


def _can_receive(node: tree.Parameter, nodes: Sequence[tree.Parameter], owner: Class | Entity | None) -> bool:
    is_plain = node.mode == "value" and node.default is None
    return is_plain and node is nodes[0] and isinstance(owner, Class) and owner.is_static


def _check_order(declarer: Declarer, parameters: tuple[Parameter, ...]) -> None:
    after_optional = False
    for parameter in parameters:
        problem = hint = ""
        if parameter.default is not None and parameter.mode != "value":
            problem, hint = f"is '{parameter.mode}', so it cannot have a default", "Remove the default."
        elif parameter.mode == "params" and parameter is not parameters[-1]:
            problem, hint = "is 'params', so it must come last", "Move it to the end."
        elif parameter.mode == "params" and not types.is_named(parameter.type, "Array", "List", "IEnumerable", "?"):
            problem, hint = "is 'params', so it must be an array", f"Write '{parameter.type}[]'."
        elif after_optional and parameter.default is None and parameter.mode != "params":
            problem, hint = "has no default, and follows one that has", "Give it a default, or move it forward."
        if problem:
            message = f"the parameter '{parameter.name}' {problem}"
            declarer.report.error("invalid-parameter", parameter.span, message, hint)
        after_optional |= parameter.default is not None


def require_plain_parameters(declarer: Declarer, parameters: Sequence[Parameter], of: str) -> None:
    """For what takes its arguments as data, from elsewhere. `of` reads like "an event"."""
    for parameter in parameters:
        if parameter.mode in ("out", "ref"):
            message = f"a parameter of {of} cannot be '{parameter.mode}'"
            declarer.report.error("invalid-parameter", parameter.span, message, f"Remove '{parameter.mode}'.")
        elif not _is_data(parameter.type):
            message = f"a parameter of {of} cannot be a '{parameter.type}'"
            hint = "Pass data: values, rows, lists, or objects of a class."
            declarer.report.error("invalid-parameter", parameter.span, message, hint)


def _is_data(type_: Type) -> bool:
    if not isinstance(type_, types.Builtin):
        return True
    return not types.is_named(type_, "Func", "Action", "Task", "Saga") and all(map(_is_data, type_.arguments))


def declare_function(
    declarer: Declarer, node: tree.Function, attributes: Attributes, scope: Scope, owner: Class | Entity | None
) -> Function:
    """The function with its body, if it has one. Whether it should is for the caller to judge."""
    name = node.name.text
    prefix = qualified(scope, "") if owner is None else f"{owner.key}."
    parameters, signature = declare_parameters(declarer, name, prefix, node.parameters, scope, owner)
    function = Function(
        name=name,
        span=node.name.span,
        key=prefix + signature,
        signature=signature,
        slot=signature,
        owner=owner,
        access=access_of(node.modifiers, owner),
        is_static=owner is None or "static" in node.modifiers,
        parameters=parameters,
        returns=declarer.result_type(node.return_type, scope),
        is_async="async" in node.modifiers,
        is_extern=owner is None and "extern" in node.modifiers,
        allow_anonymous="AllowAnonymous" in attributes,
    )
    title = f"'{name}'" if owner is None else f"'{owner.name}.{name}'"
    if node.body is not None:
        result = _async_result(declarer, function, node) if function.is_async else function.returns
        function.code = declarer.code(
            "function",
            function.key,
            title,
            node.body,
            scope,
            result,
            parameters=parameters,
            symbol=function,
            owner=owner,
            is_static=function.is_static,
        )
    for number, attribute in enumerate(attributes.all("Authorize")):
        key = f"{function.key}.authorize{number}"
        [rule] = attribute.arguments
        # A rule that is only about the caller takes no arguments, so it costs nothing to pass them.
        named = {each.text for each in tree.walk(rule) if isinstance(each, tree.Name)}
        used = named.intersection(each.name for each in parameters)
        if "user" in used:
            message = f"'user' in this rule could mean the caller or the parameter of {title}"
            declarer.report.error("ambiguous-name", rule.span, message, "Rename the parameter.")
        what = f"the [Authorize] of {title}"
        function.authorize.append(declarer.caller_rule(key, what, rule, scope, parameters=parameters if used else ()))
    return function


def _async_result(declarer: Declarer, function: Function, node: tree.Function) -> Type:
    for parameter in function.parameters:
        if parameter.mode in ("out", "ref"):
            message = f"a parameter of an async function cannot be '{parameter.mode}'"
            declarer.report.error("invalid-parameter", parameter.span, message, "Return the value instead.")
    result = types.task_result(function.returns)
    if result is not None:
        return result
    result = function.returns
    if result != types.ERROR:
        function.returns = types.task_of(result)
        message = f"'{function.name}' is async, so it must return a task"
        declarer.report.error("async-result", node.return_type.span, message, f"Write '{function.returns}'.")
    return result


def declare_constructor(declarer: Declarer, node: tree.Constructor, scope: Scope, owner: Class) -> Function:
    parameters, signature = declare_parameters(declarer, "new", f"{owner.key}.", node.parameters, scope, owner)
    constructor = Function(
        name=owner.name,
        span=node.name.span,
        key=f"{owner.key}.{signature}",
        signature=signature,
        slot=f"{signature}@{owner.key}",
        owner=owner,
        access=access_of(node.modifiers, owner),
        parameters=parameters,
        returns=types.VOID,
        is_constructor=True,
    )
    constructor.code = declarer.code(
        "constructor",
        constructor.key,
        f"the constructor of '{owner.name}'",
        node.body,
        scope,
        types.VOID,
        parameters=parameters,
        symbol=constructor,
        owner=owner,
        chained=node.chained,
    )
    return constructor


def add_overload(declarer: Declarer, overloads: list[Function], function: Function) -> None:
    same = next((other for other in overloads if other.signature == function.signature), None)
    if same is None:
        overloads.append(function)
    elif not any(types.has_error(parameter.type) for parameter in function.parameters):
        listed = ", ".join(str(parameter.type) for parameter in function.parameters)
        declarer.report.duplicate(f"'{function.name}({listed})'", function.span, same.span)
