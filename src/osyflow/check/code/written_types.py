"""What a type means where it is written."""

from collections.abc import Sequence

from osyflow.check import symbols
from osyflow.check.code.context import Context
from osyflow.check.code.signatures import library_type
from osyflow.check.names import Scope, TypeSymbol
from osyflow.check.report import did_you_mean, quoted
from osyflow.check.types import (
    BOOL,
    ERROR,
    INT,
    VOID,
    Builtin,
    ClassType,
    EntityType,
    EnumType,
    Type,
    array_of,
    delegate_of,
    has_error,
    nullable,
)
from osyflow.diagnostics import Diagnostic, Label, Span
from osyflow.library import declare
from osyflow.syntax import tree

BUILT_IN_NAMESPACES = frozenset({"System", "Osysharp"})

_OWN_TYPES: dict[str, tuple[str, Sequence[int]]] = {
    "void": ("void", [0]),
    "Func": ("Func", range(1, 18)),
    "Action": ("Action", range(17)),
    "Task": ("Task", [0, 1]),
    "Saga": ("Saga", [0]),
    "Query": ("Query", [1]),
    "IQueryable": ("Query", [1]),
    "IOrderedQueryable": ("Query", [1]),
}
"""The types that the library does not declare: the name that each goes by, and how many type arguments it takes."""

SUBSTITUTES = {
    "float": "double",
    "short": "int",
    "ushort": "int",
    "sbyte": "int",
    "uint": "long",
    "ulong": "long",
    "nint": "long",
    "nuint": "long",
    "dynamic": "object",
    "DateTimeOffset": "DateTime",
    "HttpClient": "Http",
    "JsonDocument": "JsonSerializer.Deserialize<T>",
    "JsonElement": "JsonSerializer.Deserialize<T>",
    "LinkedList": "List<T>",
    "SortedDictionary": "Dictionary<K, V>",
    "ISet": "HashSet<T>",
    "IReadOnlySet": "HashSet<T>",
    "SortedSet": "HashSet<T>",
    "IComparer": "Comparison<T>",
}


def type_of(symbol: TypeSymbol) -> Type:
    if isinstance(symbol, symbols.Entity):
        return EntityType(symbol)
    return EnumType(symbol) if isinstance(symbol, symbols.Enum) else ClassType(symbol)


def resolve_type(written: tree.Type, scope: Scope, diagnostics: list[Diagnostic]) -> Type:
    """`ERROR` once a mistake is reported. A bare `void` is `VOID`: the caller judges whether it may stand there."""
    if isinstance(written, tree.NamedType):
        return _named(written, scope, diagnostics)
    if isinstance(written, tree.ErrorType):
        return ERROR
    if isinstance(written, tree.NullableType):
        return nullable(_of_value(written.inner, scope, diagnostics))
    element = _of_value(written.element, scope, diagnostics)
    return ERROR if element == ERROR else array_of(element)


def value_type(context: Context, written: tree.Type) -> Type:
    """A type that a value can have."""
    return _of_value(written, context.code.scope, context.program.diagnostics)


def _of_value(written: tree.Type, scope: Scope, diagnostics: list[Diagnostic]) -> Type:
    found = resolve_type(written, scope, diagnostics)
    if found == VOID:
        return _refuse(diagnostics, "void-value", written.span, "no value has the type 'void'", "Use another type.")
    return found


def _refuse(diagnostics: list[Diagnostic], code: str, span: Span, message: str, hint: str) -> Type:
    diagnostics.append(Diagnostic(code, message, Label(span), hint=hint))
    return ERROR


def _named(written: tree.NamedType, scope: Scope, diagnostics: list[Diagnostic]) -> Type:
    name, span = written.name, written.span
    arguments = tuple([_of_value(argument, scope, diagnostics) for argument in written.arguments])
    own = scope.types(name, written.qualifier)
    if own and not arguments:
        if len(own) > 1:
            message = f"'{name}' could be any of {quoted(symbol.key for symbol in own)}"
            return _refuse(diagnostics, "ambiguous-name", span, message, "Write its namespace before it.")
        return type_of(own[0])
    if not written.qualifier or written.qualifier[0] in BUILT_IN_NAMESPACES:
        if name == "Nullable" and len(arguments) == 1:
            return nullable(arguments[0])
        if name == "Predicate" and len(arguments) == 1:
            return ERROR if has_error(arguments[0]) else delegate_of(arguments, BOOL)
        if name == "Comparison" and len(arguments) == 1:
            return ERROR if has_error(arguments[0]) else delegate_of(arguments * 2, INT)
        declared = library_type(name)
        if declared is not None and declared.kind == "static" and name not in _OWN_TYPES:
            message = f"no value has the type '{name}', which only holds functions"
            return _refuse(diagnostics, "unknown-type", span, message, "Use another type.")
        known = _OWN_TYPES.get(name) or (declared and (declared.name, [len(declared.parameters)]))
        if known and len(arguments) in known[1]:
            found = Builtin(known[0], arguments)
            return ERROR if has_error(found) else found
        if known and not own:
            message = f"'{name}' cannot take {len(arguments)} type argument{'s' * (len(arguments) != 1)}"
            return _refuse(diagnostics, "type-arguments", span, message, f"Give it {known[1][0] or 'none'}.")
    if own:
        return _refuse(diagnostics, "type-arguments", span, f"'{name}' takes no type arguments", "Remove them.")
    if not name:
        return ERROR
    if name in SUBSTITUTES:
        hint = f"Use '{SUBSTITUTES[name]}'."
        return _refuse(diagnostics, "not-supported", span, f"the type '{name}' is not supported", hint)
    namespace = scope.missing_using(name)
    if namespace is not None:
        hint = f"Add 'using {namespace};' at the top of the file."
    else:
        hint = did_you_mean(name, [*scope.type_names(), *declare.type_names(), *_OWN_TYPES], "Declare it first.")
    message = f"there is no type named '{'.'.join((*written.qualifier, name))}'"
    return _refuse(diagnostics, "unknown-type", span, message, hint)
