"""What all nodes share, locals, closures and bodies."""

import typing
from decimal import Decimal

from msgspec import Struct

from osyflow.check.types import Type
from osyflow.diagnostics import Span

Role = typing.Literal["variable", "parameter", "temporary", "this", "item", "actor", "user"]
Value = bool | int | float | Decimal | str | None


class Local(Struct, eq=False):
    """One declaration of a variable. Names repeat within a body: `Body.locals` gives an order to tell them apart."""

    name: str
    type: Type
    span: Span
    role: Role = "variable"
    mode: typing.Literal["value", "out", "ref"] = "value"
    """For a parameter of a function of the program: whether the caller passes a `Reference`."""
    captured: bool = False
    """A lambda or a local function other than the one that declares it uses it."""
    reassigned: bool = False
    """It is written somewhere other than where it is declared. If also captured, it must live in a cell."""


class Closure(Struct, eq=False):
    """A lambda or a local function."""

    name: str | None
    span: Span
    parameters: tuple[Local, ...]
    returns: Type
    """What its `return`s give. If it is async, a call gives the task of that."""
    is_async: bool = False
    body: Block | None = None
    """Always there once checking is over."""
    captures: tuple[Local, ...] = ()
    """The outer locals that it needs, including those of the closures that it makes or calls."""
    locals: tuple[Local, ...] = ()
    """What it declares itself, apart from parameters."""

    @property
    def expression(self) -> Expression | None:
        """The value, if the body is a single `return` or `=> value`."""
        return _sole_value(self.body)


class Body(Struct, frozen=True, eq=False):
    """A checked `Code`. An expression is a block that returns it, and an arm's cases are an `If`.

    A constructor's block always begins with the `Evaluate` of its `: this(...)` or `: base(...)`, written or implied,
    if there is one to run. Field initialisers are not in it: they all run first, when the object is made.
    """

    block: Block
    parameters: tuple[Local, ...]
    """One for each of the `Code`'s parameters."""
    locals: tuple[Local, ...]
    """All that it declares outside closures, temporaries included, in source order."""
    closures: tuple[Closure, ...]
    """Its lambdas and local functions at any depth, in source order."""
    this: Local | None = None
    """In an instance member, and in a rule or an invariant of an entity."""
    item: Local | None = None
    """`this.Item`, in any part of a workflow."""
    actor: Local | None = None
    user: Local | None = None
    """In a rule, whatever name it goes by there."""

    @property
    def expression(self) -> Expression | None:
        """The value, if the body is a single `return` or an expression."""
        return _sole_value(self.block)


def _sole_value(block: Block | None) -> Expression | None:
    if block is not None and len(block.statements) == 1 and isinstance(block.statements[0], Return):
        return block.statements[0].value
    return None


class Node(Struct, frozen=True, eq=False):
    span: Span


class Expression(Node, frozen=True):
    type: Type


class Statement(Node, frozen=True):
    pass


class Block(Statement, frozen=True):
    """`locals` begin anew each time it is entered, which is where their cells are made. They include no temporary."""

    statements: tuple[Statement, ...]
    locals: tuple[Local, ...] = ()


class Return(Statement, frozen=True):
    value: Expression | None
