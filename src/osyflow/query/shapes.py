"""What an expression stands for while SQL is written: a scalar `Term`, or one of these."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Literal

from msgspec import Struct
from msgspec.structs import replace

from osyflow.library.errors import NotSupportedException
from osyflow.model.schema import Entity
from osyflow.query.terms import Term

if TYPE_CHECKING:
    from osyflow.query.selects import Select


class Row(Struct, frozen=True):
    """A row that is being scanned, whose `column` gives each stored value; or else a row known only by its `key`.

    A `reference` may be to a row that the caller cannot see, and a `narrowed` one to a row of another type. Both then
    count as null.
    """

    entity: Entity
    key: Term
    column: Callable[[str], Term] | None = None
    doubt: Literal["reference", "narrowed"] | None = None


class Composite(Struct, frozen=True):
    """An object that the argument `builder` makes from the values. It is null where `present` is."""

    names: tuple[str, ...]
    values: tuple[Shape, ...]
    builder: int | Callable[..., object] | None = None
    anonymous: bool = True
    present: Term | None = None


class Group(Struct, frozen=True):
    key: Shape
    aggregate: Callable[[Callable[[Shape], Term]], Term]
    """Takes a function from a member to an SQL aggregate over it, and gives that aggregate's value."""
    everything: Callable[[], Select]
    """A new query of the members of all groups, each as a `Composite` of its key and itself."""


class Passed(Struct, frozen=True):
    """An argument that the database never sees."""

    index: int


Shape = Term | Row | Composite | Group | Passed


def transplant(shape: Shape, export: Callable[[Term], Term]) -> Shape:
    """The shape as seen from outside a subquery. A scanned row's columns are exported only when they are used."""
    match shape:
        case Term():
            return export(shape)
        case Row(column=column):
            return replace(shape, key=export(shape.key), column=column and (lambda name: export(column(name))))
        case Composite():
            values = tuple(transplant(value, export) for value in shape.values)
            return replace(shape, values=values, present=shape.present and export(shape.present))
        case Group(aggregate=aggregate):
            return Group(transplant(shape.key, export), lambda over: export(aggregate(over)), shape.everything)
    return shape


def terms_in(shape: Shape) -> Iterator[Term]:
    """What tells two values of this shape apart."""
    match shape:
        case Term():
            yield shape
        case Row() | Group():
            yield from terms_in(shape.key)
        case Composite():
            for value in shape.values if shape.present is None else (shape.present, *shape.values):
                yield from terms_in(value)


def scalar(shape: Shape) -> Term:
    if not isinstance(shape, Term):
        raise NotSupportedException("The database cannot order or add up whole objects. Use one of their members.")
    return shape
