"""Calls of the program's own extension methods."""

from osyflow.check import typed
from osyflow.check.code import calls, members
from osyflow.check.code.context import Context
from osyflow.check.code.conversions import fits
from osyflow.check.code.overloads import Argument
from osyflow.check.code.relations import NUMERIC_OR_CHAR
from osyflow.check.code.signatures import function_candidate
from osyflow.check.types import Type, underlying
from osyflow.syntax import tree


def call_extension(context: Context, receiver: typed.Expression, name: str, node: tree.Call) -> typed.Expression | None:
    """None if no such method takes the receiver, or if a field or a property has the name."""
    for level in context.code.scope.extensions(name):
        found = [function_candidate(method) for method in level if _takes(method.parameters[0].type, receiver)]
        if found and name not in members.member_names(underlying(receiver.type)):
            site = calls.site_of(context, node, name)
            site.arguments = [Argument(receiver), *site.arguments]
            return calls.call(context, site, found)
    return None


def _takes(type_: Type, receiver: typed.Expression) -> bool:
    """A receiver is never converted to another kind of number."""
    if underlying(type_) in NUMERIC_OR_CHAR:
        return underlying(type_) == underlying(receiver.type)
    return fits(receiver, type_)
