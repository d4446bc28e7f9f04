"""What all nodes share, names, and written types."""

from collections.abc import Iterator

from msgspec import Struct, structs

from osyflow.diagnostics import Span


class Node(Struct, frozen=True, eq=False):
    """Nodes are immutable, and compare and hash by identity."""

    span: Span


class Identifier(Node, frozen=True):
    """A name where it is declared or selected, without any leading `@`."""

    text: str


class NamedType(Node, frozen=True):
    """`int`, `void`, `List<Hive>` or `Farm.Bees.Hive`, whose qualifier is `("Farm", "Bees")`."""

    name: str
    arguments: tuple[Type, ...] = ()
    qualifier: tuple[str, ...] = ()


class NullableType(Node, frozen=True):
    inner: Type


class ArrayType(Node, frozen=True):
    element: Type


class ErrorType(Node, frozen=True):
    """Stands where the parser has already reported a mistake."""


Type = NamedType | NullableType | ArrayType | ErrorType


def children(node: Node) -> Iterator[Node]:
    """The nodes directly under `node`, in the order of its fields."""
    for value in structs.astuple(node):
        if isinstance(value, Node):
            yield value
        elif isinstance(value, tuple):
            yield from (item for item in value if isinstance(item, Node))


def walk(node: Node) -> Iterator[Node]:
    """`node` and everything under it, parents first. It does not recurse, so any depth is fine."""
    pending = [node]
    while pending:
        current = pending.pop()
        yield current
        pending.extend(reversed(list(children(current))))
