"""Pages that cost the same at any depth.

Rows are in the order of their sort keys, and then of their creation. What follows a given row is cut into stretches,
each of which an index can serve from its first entry: the rest of the rows with the same keys, then those with a later
last key, and so on. One condition with ORs would say the same, but both databases would then read from the start.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from osyflow.model.schema import Entity, Field
from osyflow.query.catalog import execute
from osyflow.query.encoding import LONG
from osyflow.query.reader import Reader
from osyflow.query.results import select_elements
from osyflow.query.scalars import compare
from osyflow.query.scopes import Frame, Outline, Scope, outline
from osyflow.query.shapes import Composite
from osyflow.query.statements import Draft, Statement
from osyflow.query.translator import Translator
from osyflow.query.value import search

Filter = tuple[str, str, Any]
"""As `search` takes it."""
SortKey = tuple[Field, bool]
"""A field, and whether it descends."""


class Place(Struct, frozen=True):
    """Where a row stands: the values of its sort keys, and its number in the order of creation."""

    values: Sequence[Any]
    number: int


class _Stretch(Struct, frozen=True):
    filters: list[Filter]
    order: Sequence[SortKey]
    beyond: int | None = None
    """A number in the order of creation."""
    is_range: bool = False
    """Its first key is bounded, and so is never not-a-number."""


def read_page(
    reader: Reader,
    entity: Entity,
    filters: Sequence[Filter],
    order: Sequence[SortKey],
    after: Place | None,
    size: int,
) -> list[tuple[Any, int]]:
    """The first `size` readable rows after a place, each with its number. Ties run the way that the last key does."""
    backwards = bool(order) and order[-1][1]
    found: list[tuple[Any, int]] = []
    for stretch in _from_start([], order) if after is None else _following(order, after):
        keys = [(field.name, descends) for field, descends in stretch.order]
        query = search(entity, [*filters, *stretch.filters], keys, take=size - len(found))
        shape, values = outline(query.plan, query.arguments())
        bound = None if stretch.beyond is None else len(values)
        found += execute(
            reader, (Place, shape, bound, backwards, stretch.is_range), _compose, (*values, stretch.beyond)
        )
        if len(found) == size:
            break
    return found


def _following(order: Sequence[SortKey], after: Place) -> Iterator[_Stretch]:
    same = [_same(field, value) for (field, _), value in zip(order, after.values, strict=True)]
    yield _Stretch(same, (), after.number)
    for level in reversed(range(len(order))):
        (field, descends), value, rest = order[level], after.values[level], order[level + 1 :]
        choices = _choices(field, descends)
        if choices:
            for choice in choices[choices.index(value) + 1 :]:
                yield from _from_start([*same[:level], (field.name, "==", choice)], rest)
        elif value is not None:
            if value == value:
                beyond = (field.name, "<" if descends else ">", value)
                yield _Stretch([*same[:level], beyond], order[level:], is_range=True)
                if descends and field.kind == "double":
                    yield from _from_start([*same[:level], _same(field, math.nan)], rest)
            elif not descends:
                yield _Stretch([*same[:level], (field.name, ">=", -math.inf)], order[level:], is_range=True)
            if descends:  # nulls come last, and any field reads as null where it is masked
                yield from _from_start([*same[:level], (field.name, "==", None)], rest)
        elif not descends:
            yield _Stretch([*same[:level], (field.name, "!=", None)], order[level:])


def _same(field: Field, value: Any) -> Filter:
    """Not-a-number equals nothing, but a list can contain it."""
    return (field.name, "==", value) if value == value else (field.name, "in", [value])


def _from_start(filters: list[Filter], order: Sequence[SortKey]) -> Iterator[_Stretch]:
    choices = _choices(*order[0]) if order else []
    if not choices:
        yield _Stretch(filters, order)
    for choice in choices:
        yield from _from_start([*filters, (order[0][0].name, "==", choice)], order[1:])


def _choices(field: Field, descends: bool) -> list[Any]:
    """All that an enum or a bool can be, in order. An index holds an enum's names, and so cannot sort it."""
    if field.kind not in ("enum", "bool"):
        return []
    choices = [None, *(field.enum.members.values() if field.enum else (False, True))]
    return choices[::-1] if descends else choices


def _compose(draft: Draft, key: tuple[type, Outline, int | None, bool, bool]) -> Statement:
    _, shape, bound, backwards, is_range = key
    translator, scope = Translator(draft), Scope(Frame(shape))
    select = translator.operators.sequence(scope.frame.root, scope)
    first, descends = select.order[0]
    if is_range and first.kind.name == "double":
        # Sorted as any other number is, it is served by the index that serves the range.
        select.order[0] = (replace(first, kind=LONG), descends)
    number, _ = select.order[-1]
    select.order[-1] = (number, backwards)
    if bound is not None:
        select.where(compare(draft, "<" if backwards else ">", number, draft.parameter(bound, LONG, nullable=False)))
    select.element = Composite((), (select.element, number), lambda *pair: pair)
    return select_elements(translator, select, scope)
