"""Statements. `Block` and `Return` are in `base`."""

from osyflow.check.typed.base import Block, Closure, Expression, Local, Node, Statement
from osyflow.check.types import Type


class Evaluate(Statement, frozen=True):
    """An expression for its effect. `T x = value;` is an `Assign`, and `T x;` is nothing."""

    expression: Expression


class DeclareFunction(Statement, frozen=True):
    """Where a local function is written. It does nothing at run time."""

    closure: Closure


class Branch(Node, frozen=True):
    condition: Expression
    body: Block


class If(Statement, frozen=True):
    branches: tuple[Branch, ...]
    otherwise: Block | None


class Loop(Statement, frozen=True):
    """`while`, `for` and `do`. `continue` goes to the steps and then to the condition; None is always true."""

    condition: Expression | None
    body: Block
    steps: tuple[Expression, ...] = ()
    tests_first: bool = True
    is_switch: bool = False
    """It only carries out `goto case`. Its condition fails just for a `continue` of the loop around it."""


class ForEach(Statement, frozen=True):
    """Walks a snapshot of `collection`, a `list` at run time. `item` is a temporary, and is never captured."""

    item: Local
    collection: Expression
    body: Block


class Switch(Statement, frozen=True):
    """Runs the first section whose condition holds, else `otherwise`. A `Break` leaves it. None runs off its end."""

    sections: tuple[Branch, ...]
    otherwise: Block | None


class Break(Statement, frozen=True):
    """Leaves the innermost `Loop`, `ForEach` or `Switch`."""


class Continue(Statement, frozen=True):
    pass


class Throw(Statement, frozen=True):
    """With no exception, throws again what the innermost `Catch` caught."""

    exception: Expression | None


class Catch(Node, frozen=True):
    """`local`, if any, is a temporary that holds the exception. `locals` begin anew before the filter runs."""

    type: Type
    local: Local | None
    filter: Expression | None
    body: Block
    locals: tuple[Local, ...] = ()


class Try(Statement, frozen=True):
    body: Block
    catches: tuple[Catch, ...]
    finally_body: Block | None


class SagaScope(Statement, frozen=True):
    """The scope of `using var saga = ...`, which has just been assigned. Leaving it unwinds the saga."""

    saga: Local
    body: Block


class RunAs(Statement, frozen=True):
    """The caller is a principal row, or the `Constant` "System" or "Anonymous"."""

    caller: Expression
    body: Block


class Goto(Statement, frozen=True):
    state: str
    fresh: bool
