"""Finds, in the new version, what a name in the old version stands for."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property

import msgspec

from osyflow.model.outline import Class, Closure, Function, Outline
from osyflow.model.program import Program


class Misfit(Exception):
    """The run must stay. The message says why, to the person who deploys."""


class Side:
    """One of the two versions."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self.outline = msgspec.json.decode(program.outline, type=Outline)

    @cached_property
    def functions(self) -> dict[str, list[str]]:
        return _by_identity(self.outline.functions)

    @cached_property
    def closures(self) -> dict[str, list[str]]:
        return _by_identity(self.outline.closures)

    @cached_property
    def classes(self) -> dict[str, list[str]]:
        return _by_identity(self.outline.classes)


def _by_identity(described: Mapping[str, Function | Closure | Class]) -> dict[str, list[str]]:
    names = defaultdict(list)
    for name, each in described.items():
        names[each.identity].append(name)
    return dict(names)


def counterpart(place: int, olds: Sequence[tuple[str, ...]], news: Sequence[tuple[str, ...]]) -> int | None:
    """Which of the new namesakes is the old one at `place`. None if their numbering could have shifted.

    Each is given as its marks, the most telling first. Any after the second are hints, which any edit may change.
    """
    if len(olds) == len(news) == 1:
        return 0
    for depth in range(1, len(olds[place]) + 1):
        marks = olds[place][:depth]
        found = [index for index, each in enumerate(news) if each[:depth] == marks]
        if len(found) == sum(each[:depth] == marks for each in olds) == 1:
            return found[0]
    if len(olds) == len(news) and sum(old[:2] != new[:2] for old, new in zip(olds, news, strict=True)) <= 1:
        return place
    return None


def find_closure(old: Side, new: Side, name: str) -> tuple[str, list[int]]:
    """The closure's new name, and where among its saved captures each of the new ones is."""
    before = old.outline.closures[name]
    namesakes = new.closures.get(before.identity, [])
    digests = [new.outline.closures[each].digest for each in namesakes]
    same = [each for each, digest in zip(namesakes, digests, strict=True) if digest == before.digest]
    what = f"the saved lambda {before.identity}"
    if before.serves_plan:
        same = [each for each in same if new.outline.closures[each].captures == before.captures]
        if not same:
            raise Misfit(f"it holds a query from {name.rpartition('/')[0]}, whose arguments have changed")
    elif not namesakes:
        raise Misfit(f"{what} is gone, or has another type")
    siblings = old.closures[before.identity]
    marks = [(old.outline.closures[each].digest,) for each in siblings]
    index = None if before.serves_plan else counterpart(siblings.index(name), marks, [(each,) for each in digests])
    if index is None and not same:
        raise Misfit(f"{what} has changed, and cannot be told from others like it. Give each a variable of its own")
    found = same[0] if index is None else namesakes[index]
    after = new.outline.closures[found]
    if after.captures == before.captures:
        return found, list(range(len(before.captures)))
    for capture in after.captures:
        if before.captures.count(capture) != 1 or not capture[0]:
            raise Misfit(f"{what} now captures '{capture[0]}' as {capture[1]}, which it was not saved with")
    return found, [before.captures.index(capture) for capture in after.captures]


def find_class(old: Side, new: Side, name: str) -> tuple[str, list[str]]:
    """The class's new name, and the saved members that it no longer has."""
    before = old.outline.classes[name]
    namesakes = new.classes.get(before.identity, [])
    if name not in namesakes and len(namesakes) != 1:
        raise Misfit(f"it holds an instance of {before.identity}, which is gone")
    found = name if name in namesakes else namesakes[0]
    after = new.outline.classes[found]
    for attribute, type_ in after.members.items():
        member = f"{before.identity}.{attribute.partition('_')[2]}"
        if attribute not in before.members:
            raise Misfit(f"it holds an instance that was saved without the new member {member}")
        if before.members[attribute] != type_:
            raise Misfit(f"it holds {member} as {before.members[attribute]}, and that is now {type_}")
    for ancestor in before.ancestors:
        if ancestor not in after.ancestors and (ancestor in new.outline.classes or ancestor not in old.outline.classes):
            raise Misfit(f"it holds an instance of {before.identity}, which is no longer a kind of {ancestor}")
    return found, [attribute for attribute in before.members if attribute not in after.members]
