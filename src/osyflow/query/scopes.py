"""What a plan's arguments and variables stand for while it is translated."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from osyflow.model import plan
from osyflow.query.shapes import Shape
from osyflow.query.statements import Origin

Outline = str | tuple[str, tuple[Any, ...]]
"""All that a query's SQL depends on: its plan, and if any argument matters, a mark for each.

A mark is None for null, a bool's value, whether a list holds null, a kept query's own `Outline`, and otherwise `ANY`.
SQL that is written for these marks can use indexes, where one text for all of them could not.
"""

ANY = ...


class Parsed(Struct, frozen=True):
    """A plan, and the indexes of the arguments that have marks of their own."""

    root: plan.Expression
    switches: tuple[int, ...]
    lists: tuple[int, ...]
    kept: tuple[int, ...]
    is_plain: bool
    makes_objects: bool
    starts_from_children: bool


@lru_cache(maxsize=4096)
def parse(text: str) -> Parsed:
    root = plan.read_plan(text)
    nodes = list(plan.walk(root))
    switches = tuple(each.index for each in nodes if isinstance(each, plan.Argument) and each.kind.name == "bool")
    lists = tuple({each.index for each in nodes if isinstance(each, plan.Items)})
    kept = tuple({each.index for each in nodes if isinstance(each, plan.Kept)})
    source = root
    while isinstance(source, plan.Apply):
        source = source.source
    return Parsed(
        root,
        switches,
        lists,
        kept,
        is_plain=not (switches or lists or kept),
        makes_objects=any(_is_object(each) for each in nodes),
        starts_from_children=isinstance(source, plan.Children),
    )


def _is_object(node: plan.Expression) -> bool:
    return isinstance(node, plan.Construct) or (isinstance(node, plan.Argument) and node.kind.name == "object")


def outline(text: str, arguments: Sequence[Any], *, nested: bool = False) -> tuple[Outline, Sequence[Any]]:
    """A query's outline, and its arguments followed by those of the kept queries among them."""
    parsed = parse(text)
    if parsed.is_plain and not nested:
        for argument in arguments:
            if argument is None:
                break
        else:
            return text, arguments
    values = list(arguments)
    marks: list[Any] = [None if value is None else ANY for value in values]
    for index in parsed.switches:
        marks[index] = values[index]
    for index in parsed.lists:
        if values[index] is not None:
            values[index] = list(values[index])
            marks[index] = any(item is None for item in values[index])
    for index in sorted(index % len(marks) for index in parsed.kept):
        if (query := values[index]) is not None:
            marks[index], inner = outline(query.plan, query.arguments(), nested=True)
            values += inner
    return (text, tuple(marks)), values


class Frame:
    """The arguments of one plan: a query's, which begin at `offset` in the statement's, or a rule's."""

    def __init__(self, shape: Outline | plan.Rule, offset: int = 0) -> None:
        self.rule = shape if isinstance(shape, plan.Rule) else None
        text, marks = (
            (shape.plan, ()) if isinstance(shape, plan.Rule) else (shape, ()) if isinstance(shape, str) else shape
        )
        self.root = parse(text).root
        self._marks = marks
        self._offset = offset
        self.end = offset + len(marks)
        self._kept: dict[int, Frame] = {}
        for index, mark in enumerate(marks):
            if isinstance(mark, tuple):
                frame = self._kept[index] = Frame(mark, self.end)
                self.end = frame.end

    def mark(self, index: int) -> Any:
        return self._marks[index] if self._marks else ANY

    def position(self, index: int) -> int:
        return self._offset + index % len(self._marks) if self._marks else index

    def origin(self, index: int) -> Origin:
        return self.position(index) if self.rule is None else (self.rule, index)

    def kept(self, index: int) -> Frame | None:
        return self._kept.get(index % len(self._marks)) if self._marks else None


NO_FRAME = Frame(plan.write_plan(plan.Authenticated()))
"""For a statement that is not written from a plan."""


class World(Struct, frozen=True):
    """Which reads see pending rows. `settled` is a table whose searches do not, although references into it do."""

    pending: bool = True
    settled: str = ""


PENDING = World()
STORED = World(pending=False)


class Scope(Struct, frozen=True):
    """In a `trusted` scope nothing is hidden, and comparisons with null are unknown."""

    frame: Frame
    variables: dict[int, Shape] = {}
    trusted: bool = False
    world: World = PENDING

    def bind(self, number: int, shape: Shape) -> Scope:
        return replace(self, variables={**self.variables, number: shape})
