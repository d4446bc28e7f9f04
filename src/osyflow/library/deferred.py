"""LINQ's deferred operators. A deferred sequence is data, so a frame can hold one; each walk runs it afresh."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain, count, dropwhile, islice, repeat, takewhile
from typing import Any

from osyflow.library.comparison import sort_key
from osyflow.library.values import Grouping, Object, hash_key, snapshot, walk

Selector = Callable[[Any], Any]


class Deferred(Object):
    """`operator` is a key of `OPERATORS`. It is saved with parked runs, so the keys must stay as they are."""

    __slots__ = ("arguments", "operator")

    def __init__(self, operator: str, *arguments: Any) -> None:
        self.operator = operator
        self.arguments = list(arguments)

    def __iter__(self) -> Iterator[Any]:
        return iter(OPERATORS[self.operator](*self.arguments))


class Ordered(Object):
    """A sequence with its keys, most significant first. A key of None is the element itself."""

    __slots__ = ("descending", "keys", "source")

    def __init__(self, source: Any, keys: list[Selector | None], descending: list[bool]) -> None:
        self.source = source
        self.keys = keys
        self.descending = descending

    def __iter__(self) -> Iterator[Any]:
        items = snapshot(self.source)
        columns = [items if key is None else list(map(key, items)) for key in self.keys]
        order = list(range(len(items)))
        for column, descending in zip(columns[::-1], self.descending[::-1], strict=True):
            order.sort(key=list(map(sort_key(column), column)).__getitem__, reverse=descending)
        return map(items.__getitem__, order)


def groups(source: Any, key: Selector, element: Selector | None = None) -> dict[Any, Grouping]:
    """By the `hash_key` of each group's key, in order of first appearance."""
    found: dict[Any, Grouping] = {}
    for item in walk(source):
        value = key(item)
        group = found.get(hash_key(value)) or found.setdefault(hash_key(value), Grouping(value, []))
        group.items.append(item if element is None else element(item))
    return found


def _distinct(items: Iterable[Any], key: Selector | None = None, without: Any = ()) -> Iterator[Any]:
    seen = {hash_key(value): value for value in walk(without)}
    for item in items:
        value = item if key is None else key(item)
        if hash_key(value) not in seen:
            seen[hash_key(value)] = value
            yield item


def _intersect(source: Any, other: Any, key: Selector | None = None) -> Iterator[Any]:
    wanted = {hash_key(value): value for value in walk(other)}
    for item in walk(source):
        value = hash_key(item if key is None else key(item))
        if value in wanted:
            del wanted[value]
            yield item


def _matches(outer: Any, inner: Any, outer_key: Selector, inner_key: Selector) -> Iterator[tuple[Any, list[Any]]]:
    found = groups(inner, inner_key)
    found.pop(None, None)
    for item in walk(outer):
        group = found.get(hash_key(outer_key(item)))
        yield item, [] if group is None else group.items


def _chunks(source: Any, size: int, of_bytes: bool) -> Iterator[Any]:
    items = iter(walk(source))
    while chunk := list(islice(items, size)):
        yield bytearray(chunk) if of_bytes else chunk


OPERATORS: dict[str, Callable[..., Iterable[Any]]] = {
    "Range": lambda start, size: range(start, start + size),
    "Repeat": repeat,
    "Where": lambda source, test: filter(test, walk(source)),
    "WhereIndexed": lambda source, test: (item for at, item in enumerate(walk(source)) if test(item, at)),
    "Select": lambda source, select: map(select, walk(source)),
    "SelectIndexed": lambda source, select: map(select, walk(source), count()),
    "SelectMany": lambda source, select: (inner for item in walk(source) for inner in walk(select(item))),
    "SelectManyPaired": lambda source, select, pair: (
        pair(item, inner) for item in walk(source) for inner in walk(select(item))
    ),
    "Take": lambda source, size: islice(walk(source), size) if size > 0 else (),
    "Skip": lambda source, size: islice(walk(source), max(size, 0), None),
    "TakeLast": lambda source, size: snapshot(source)[-size:] if size > 0 else (),
    "SkipLast": lambda source, size: snapshot(source)[: -size if size > 0 else None],
    "TakeWhile": lambda source, test: takewhile(test, walk(source)),
    "SkipWhile": lambda source, test: dropwhile(test, walk(source)),
    "Reverse": lambda source: reversed(snapshot(source)),
    "Append": lambda source, item: chain(walk(source), [item]),
    "Prepend": lambda source, item: chain([item], walk(source)),
    "Concat": lambda source, other: chain(walk(source), walk(other)),
    "DefaultIfEmpty": lambda source, default: snapshot(source) or [default],
    "Distinct": lambda source, key=None: _distinct(walk(source), key),
    "Union": lambda source, other, key=None: _distinct(chain(walk(source), walk(other)), key),
    "Except": lambda source, other, key=None: _distinct(walk(source), key, other),
    "Intersect": _intersect,
    "Zip": lambda source, other, pair: map(pair, walk(source), walk(other), strict=False),
    "Chunk": _chunks,
    "GroupBy": lambda *arguments: groups(*arguments).values(),
    "GroupByResult": lambda source, key, result: (result(group.m_Key, group) for group in groups(source, key).values()),
    "Join": lambda outer, inner, outer_key, inner_key, pair: (
        pair(item, other) for item, others in _matches(outer, inner, outer_key, inner_key) for other in others
    ),
    "GroupJoin": lambda outer, inner, outer_key, inner_key, pair: (
        pair(item, others) for item, others in _matches(outer, inner, outer_key, inner_key)
    ),
}
