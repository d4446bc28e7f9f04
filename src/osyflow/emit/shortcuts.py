"""In-line forms of much-used library members, for the ordinary case. The member itself handles every other."""

import ast
from collections.abc import Callable

from osyflow.check import typed
from osyflow.emit import elements, members
from osyflow.emit import python as py
from osyflow.emit.lowering import Lowering

Form = Callable[[Lowering, typed.LibraryCall], ast.expr | None]
"""None, having lowered nothing, if the call does not suit it."""


def _change_case(method: str) -> Form:
    def form(lowering: Lowering, node: typed.LibraryCall) -> ast.expr:
        first, again = lowering.twice(*lowering.operands(members.inputs(node)))
        slowly = members.apply(lowering, node.member, [again])
        return ast.IfExp(py.method(first, "isascii"), py.method(again, method), slowly)

    return form


def _split(lowering: Lowering, node: typed.LibraryCall) -> ast.expr | None:
    text, separators = members.inputs(node)
    match separators:
        case typed.Constant(value=str(only)) | typed.Collection(elements=(typed.Constant(value=str(only)),)) if only:
            return py.method(lowering.value(text), "split", py.constant(only))
    return None


def _value_or_default(lowering: Lowering, node: typed.LibraryCall) -> ast.expr:
    table, key, *other = elements.simple_inputs(lowering, node)
    slowly = members.apply(lowering, node.member, [*members.type_arguments(lowering, node), table, key, *other])
    default = other[0] if other else lowering.module.types.zero(node.type)
    return ast.IfExp(py.is_null(key), slowly, py.method(table, "get", key, default))


FORMS: dict[str, Form] = {
    "string|string ToLower()": _change_case("lower"),
    "string|string ToLowerInvariant()": _change_case("lower"),
    "string|string ToUpper()": _change_case("upper"),
    "string|string ToUpperInvariant()": _change_case("upper"),
    "string|string[] Split(params char[] separator)": _split,
    "string|string[] Split(string separator)": _split,
    "Dictionary|V GetValueOrDefault(K key)": _value_or_default,
    "Dictionary|V GetValueOrDefault(K key, V defaultValue)": _value_or_default,
}
"""By the member's key."""
