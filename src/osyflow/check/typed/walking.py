"""Visiting and copying nodes."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec import structs

from osyflow.check.typed.base import Expression, Node
from osyflow.check.typed.expressions import Lambda
from osyflow.check.typed.statements import DeclareFunction
from osyflow.diagnostics import Span


def children(node: Node) -> Iterator[Node]:
    """The nodes directly under `node`. A closure's body is under its `Lambda` or its `DeclareFunction`."""
    if isinstance(node, Lambda | DeclareFunction):
        if node.closure.body is not None:
            yield node.closure.body
        return
    for value in structs.astuple(node):
        if isinstance(value, Node):
            yield value
        elif type(value) is tuple:
            for item in value:
                if isinstance(item, Node):
                    yield item


def walk(node: Node, *, into_closures: bool = True) -> Iterator[Node]:
    """`node` and everything under it, parents first and in source order. It does not recurse."""
    pending = [node]
    while pending:
        current = pending.pop()
        yield current
        if into_closures or not isinstance(current, Lambda | DeclareFunction):
            pending.extend(reversed(list(children(current))))


def relocate(value: Expression, span: Span) -> Expression:
    """The same value, as if written at `span`."""
    return structs.replace(value, span=span)
