"""`Workflow.Inbox<T>()` is a list. Where it is at once cut, counted or picked from, the database does that instead."""

import ast

from msgspec import Struct

from osyflow.check import symbols, typed
from osyflow.emit import python as py
from osyflow.emit.queries.host import Host
from osyflow.emit.queries.lowering import parts_of

_TOTALS = {"Count": "count", "LongCount": "count", "Length": "count", "Any": "any"}
_PICKS = ("First", "FirstOrDefault", "Single", "SingleOrDefault")
_PLAIN = (
    typed.Constant,
    typed.Variable,
    typed.FieldAccess,
    typed.ObjectField,
    typed.Binary,
    typed.Unary,
    typed.Convert,
    typed.Conditional,
    typed.Coalesce,
)
"""What a count may be made of. None of these waits, which would leave half an inbox to be saved in a frame."""


class Use(Struct, frozen=True):
    entity: symbols.Entity
    cuts: list[tuple[str, typed.Expression]]
    """Each `Skip` and `Take`, with its count."""
    final: str


def recognise(node: typed.Expression) -> Use | None:
    final, cuts = "", []
    if isinstance(node, typed.LibraryCall):
        name, operands = parts_of(node)
        if len(operands) == 1 and (name in _TOTALS or name in _PICKS):
            final, node = name, operands[0]
    while not isinstance(node, typed.Inbox):
        if isinstance(node, typed.Convert) and node.kind == "identity":
            node = node.operand
            continue
        name, operands = parts_of(node) if isinstance(node, typed.LibraryCall) else ("", ())
        if name not in ("Skip", "Take") or len(operands) != 2:
            return None
        node, count = operands
        if any(isinstance(part, typed.Expression) and not isinstance(part, _PLAIN) for part in typed.walk(count)):
            return None
        cuts.append((name, count))
    return Use(node.entity, cuts[::-1], final)


def emit(use: Use, inbox: ast.expr, host: Host) -> ast.expr:
    for name, count in use.cuts:
        inbox = py.method(inbox, name.lower(), host.value(count))
    if use.final in _PICKS:
        return py.method(inbox, "pick", py.constant(use.final))
    return py.method(inbox, _TOTALS.get(use.final, "to_list"))
