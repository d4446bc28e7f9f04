"""Visiting and copying nodes."""

from collections.abc import Iterator

from msgspec import structs

from osyflow.check.typed.base import Expression, Node
from osyflow.check.typed.expressions import Lambda
from osyflow.check.typed.statements import DeclareFunction
from osyflow.diagnostics import Span

_CLOSURES = (Lambda, DeclareFunction)


def children(node: Node) -> list[Node]:
    """The nodes directly under `node`. A closure's body is under its `Lambda` or its `DeclareFunction`."""
    if isinstance(node, _CLOSURES):
        return [] if node.closure.body is None else [node.closure.body]
    found = []
    for value in structs.astuple(node)[1:]:
        if type(value) is tuple:
            found += [item for item in value if isinstance(item, Node)]
        elif isinstance(value, Node):
            found.append(value)
    return found


def walk(node: Node, *, into_closures: bool = True) -> Iterator[Node]:
    """`node` and everything under it, parents first and in source order. It does not recurse."""
    pending = [node]
    while pending:
        current = pending.pop()
        yield current
        if into_closures or not isinstance(current, _CLOSURES):
            pending += children(current)[::-1]


def relocate(value: Expression, span: Span) -> Expression:
    """The same value, as if written at `span`."""
    return structs.replace(value, span=span)
