"""`target[index]`, `target[^index]` and `target[start..end]`."""

from osyflow.check import typed
from osyflow.check.code import calls, members, relations
from osyflow.check.code.context import Context, Operand, after, discard, invalid
from osyflow.check.code.conversions import as_list, as_position, expect
from osyflow.check.code.overloads import Argument, Site
from osyflow.check.types import ERROR, INT, STRING, is_named
from osyflow.diagnostics import Span
from osyflow.syntax import tree

COUNTED = ("string", "List", "Array", "IList", "IReadOnlyList")
"""What has a length and is indexed by position."""


def index(
    context: Context, target: typed.Expression, position: Operand, span: Span, *more: Operand
) -> typed.Expression:
    found = members.overloads(context, target.type, "this[]", "indexer")
    if found:
        return calls.call(context, Site(span, "this[]", [*map(Argument, (position, *more))], target), found)
    discard(position, *more)
    if target.type == ERROR:
        return invalid(span)
    hint = "Remove the brackets." if relations.element_type(target.type) is None else "Call 'ToList()' on it first."
    return context.error("not-indexable", span, f"'{target.type}' cannot be indexed", hint)


def check_index(context: Context, target: typed.Expression, node: tree.Index) -> typed.Expression:
    span, written = node.span, node.index
    if is_named(target.type, "Query"):
        target = as_list(target, relations.element_type(target.type) or ERROR)
    if isinstance(written, tree.Coordinates):
        return index(context, target, context.operand(written.row), span, context.operand(written.column))
    if not isinstance(written, tree.FromEnd | tree.Range):
        operand = context.operand(written)
        return index(
            context, target, as_position(context, operand) if is_named(target.type, "Array") else operand, span
        )
    if target.type == ERROR:
        return invalid(span)
    if not is_named(target.type, *COUNTED):
        message = f"'^' and '..' cannot be used on '{target.type}'"
        return context.error("not-indexable", span, message, "Use them on a string, a list or an array.")
    effects: list[typed.Expression] = []
    held = context.spill(target, effects)
    # The effects go inside the receiver, so that the result is still a place that can be assigned.
    receiver = after(effects, held)
    length = length_of(context, held, span)

    def position(bound: tree.Expression) -> typed.Expression:
        if isinstance(bound, tree.FromEnd):
            return typed.Binary(bound.span, INT, "-", length, expect(context, bound.operand, INT), INT)
        return expect(context, bound, INT)

    if isinstance(written, tree.FromEnd):
        return index(context, receiver, position(written), span)
    first: list[typed.Expression] = []
    start = context.spill(typed.Constant(span, INT, 0) if written.start is None else position(written.start), first)
    count = typed.Binary(span, INT, "-", length if written.end is None else position(written.end), start, INT)
    return section(context, receiver, [after(first, start), count], span)


def length_of(context: Context, target: typed.Expression, span: Span) -> typed.Expression:
    return members.read_member(context, target, "Length" if target.type == STRING else "Count", span) or invalid(span)


def section(
    context: Context, receiver: typed.Expression, bounds: list[typed.Expression], span: Span
) -> typed.Expression:
    """A copy of the part with this start and count."""
    if receiver.type == STRING:
        return calls.call_method(context, receiver, "Substring", bounds, span)
    if is_named(receiver.type, "List"):
        return calls.call_method(context, receiver, "GetRange", bounds, span)
    items = calls.call_method(
        context, calls.call_method(context, receiver, "ToList", [], span), "GetRange", bounds, span
    )
    return calls.call_method(context, items, "ToArray", [], span)
