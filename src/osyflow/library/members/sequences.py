"""The interfaces of sequences."""

from collections.abc import Iterator
from typing import Any

from osyflow.library.declare import LibraryType
from osyflow.library.deferred import Deferred, Ordered
from osyflow.library.values import Grouping, Object


class Lookup(Object):
    __slots__ = ("groups",)

    def __init__(self, groups: dict[Any, Grouping]) -> None:
        self.groups = {group.m_Key: group for group in groups.values()}

    def __iter__(self) -> Iterator[Grouping]:
        return iter(self.groups.values())


SEQUENCE = LibraryType(
    "IEnumerable", "interface", "Has the methods of `Enumerable`.", parameters=("T",), python=Deferred
)

ORDERED = LibraryType("IOrderedEnumerable", "interface", parameters=("T",), bases=("IEnumerable<T>",), python=Ordered)
for name, descending in (("ThenBy", False), ("ThenByDescending", True)):
    ORDERED.add(
        f"IOrderedEnumerable<T> {name}<K>(Func<T, K> keySelector)",
        lambda first, key, down=descending: Ordered(first.source, [*first.keys, key], [*first.descending, down]),
    )
    ORDERED.add(
        f"IOrderedEnumerable<T> {name}(Func<T, string> keySelector, StringComparer comparer)",
        lambda first, key, comparer, down=descending: Ordered(
            first.source, [*first.keys, comparer.over(key)], [*first.descending, down]
        ),
    )

GROUPING = LibraryType("IGrouping", "interface", parameters=("K", "T"), bases=("IEnumerable<T>",), python=Grouping)
GROUPING.attribute("K Key")

LOOKUP = LibraryType(
    "ILookup", "interface", parameters=("K", "T"), bases=("IEnumerable<IGrouping<K, T>>",), python=Lookup
)
LOOKUP.add("int Count { get; }", lambda lookup: len(lookup.groups))
LOOKUP.add("IEnumerable<T> this[K key] { get; }", lambda lookup, key: lookup.groups.get(key, []))
LOOKUP.add("bool Contains(K key)", lambda lookup, key: key in lookup.groups)

TYPES = (SEQUENCE, ORDERED, GROUPING, LOOKUP)
