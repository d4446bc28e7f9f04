"""Queries and security rules as data.

A plan travels as its JSON text: a constant that costs nothing to load, keys the SQL cache, and can be saved in a
frame. It is parsed only when SQL is first rendered. A plan holds no values but constants of the source. All others are
`Argument`s, computed by ordinary code.
"""

from collections.abc import Callable, Iterator
from typing import Any, Literal, cast

import msgspec
from msgspec import Struct

Verb = Literal["read", "create", "update", "delete"]
ROW_BY_ROW = frozenset({"Where", "Select", "OrderBy", "OrderByDescending", "ThenBy", "ThenByDescending"})
"""The operators that treat a row the same whatever other rows there are."""


class Node(Struct, frozen=True, tag=True, array_like=True):
    """A part of a plan."""


class Kind(Struct, frozen=True, array_like=True):
    """The type of a value: a scalar by its Osy# name, or `enum` or `row` with the declaration's name in `of`.

    Anything else is an `object`, which the database cannot work with.
    """

    name: str
    of: str = ""
    nullable: bool = False


class Argument(Node, frozen=True):
    """A value that does not depend on any row. A negative index counts from the end of the arguments."""

    index: int
    kind: Kind


class Constant(Node, frozen=True):
    value: bool | None
    kind: Kind


class Variable(Node, frozen=True):
    """The element that a lambda's parameter stands for. In a rule, number 0 is the row being judged."""

    number: int


class User(Node, frozen=True):
    """The caller's principal row."""


class Authenticated(Node, frozen=True):
    """Whether there is a caller. It is never unknown."""


class Member(Node, frozen=True):
    """A row's field or `Id`, a member of a `Construct`, or a group's `Key`.

    A saved plan outlives deploys, so a field also has the entity that declares it, and its kind when this was written.
    """

    target: Expression
    name: str
    entity: str = ""
    kind: Kind | None = None


class Operation(Node, frozen=True):
    """C#'s operator, or `negate`, `convert`, `is null`, `?:`, `concat`, `text`, `label` or `unmatched`."""

    operator: str
    operands: tuple[Expression, ...]
    kind: Kind


class Call(Node, frozen=True):
    """A library member, by the key of its declaration. An instance member's receiver is the first operand."""

    member: str
    operands: tuple[Expression, ...]
    kind: Kind


class Narrow(Node, frozen=True):
    """`target as Entity`."""

    target: Expression
    entity: str


class Construct(Node, frozen=True):
    """An object. The argument `builder` makes it from the values, in order. An anonymous one compares by them."""

    builder: int
    names: tuple[str, ...]
    values: tuple[Expression, ...]
    anonymous: bool


class Trusted(Node, frozen=True):
    """A policy in a query: unfiltered and three-valued within, and false if unknown."""

    condition: Expression


class Filtered(Node, frozen=True):
    """What a query passes to a policy. It is read as the caller, although it stands inside a `Trusted`."""

    value: Expression


class Rows(Node, frozen=True):
    """All rows of an entity."""

    entity: str


class Children(Node, frozen=True):
    """The rows of `entity` whose `reference` is `parent`."""

    parent: Expression
    entity: str
    reference: str


class Items(Node, frozen=True):
    """An argument that is a collection in memory, with elements of `kind`."""

    index: int
    kind: Kind


class Kept(Node, frozen=True):
    """An argument that is a `Query`."""

    index: int


class Apply(Node, frozen=True):
    """A query operator. `operand` is the body of its lambda, whose parameter is `variable`, or else its value."""

    source: Expression
    operator: str
    variable: int = -1
    operand: Expression | None = None
    kind: Kind | None = None
    """The type of the result, where that is one value."""


Expression = (
    Argument
    | Constant
    | Variable
    | User
    | Authenticated
    | Member
    | Operation
    | Call
    | Narrow
    | Construct
    | Trusted
    | Filtered
    | Rows
    | Children
    | Items
    | Kept
    | Apply
)


class Rule(Struct, frozen=True):
    """A three-valued condition on the caller and, perhaps, a row."""

    plan: str
    arguments: Callable[[], tuple[Any, ...]] | None = None
    """Gives the arguments -1, -2 and so on."""


class AccessRule(Struct, frozen=True):
    """One line of a `security` block. Without `fields` it is about the whole row."""

    allow: bool
    verbs: tuple[Verb, ...]
    fields: tuple[str, ...]
    rule: Rule


def read_as_before(member: Member, now: str) -> Expression:
    """A field that is now of the kind `now`, as the kind that the plan was written for."""
    if member.kind is None or member.kind.name == now:
        return member
    widened = Member(member.target, member.name, member.entity, Kind(now, nullable=member.kind.nullable))
    return Operation("convert", (widened,), member.kind)


def write_plan(expression: Expression) -> str:
    return msgspec.json.encode(expression).decode()


def read_plan(plan: str) -> Expression:
    expression: Expression = msgspec.json.decode(plan, type=Expression)
    return expression


def walk(expression: Expression) -> Iterator[Expression]:
    """`expression` and everything in it."""
    pending: list[Any] = [expression]
    while pending:
        current = pending.pop()
        if isinstance(current, tuple):
            pending += current
        elif isinstance(current, Node):
            pending += msgspec.structs.astuple(current)
            yield cast(Expression, current)
