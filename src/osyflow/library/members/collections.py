"""`Dictionary`, `HashSet`, `Queue` and `Stack`. All keep their insertion order."""

from collections.abc import Callable, Iterator
from functools import partial
from operator import eq, ge, gt, le, lt
from typing import Any

from osyflow.library.declare import LibraryType
from osyflow.library.errors import ArgumentException, InvalidOperationException, KeyNotFoundException
from osyflow.library.formatting import to_text
from osyflow.library.guards import required
from osyflow.library.members import lists
from osyflow.library.values import HashSet, KeyValuePair, Object, Type, snapshot, walk

_T, _V, _KV = ("T",), ("V",), ("K", "V")
_PAIRS = "IEnumerable<KeyValuePair<K, V>>"
Table = dict[Any, Any]

PAIR = LibraryType("KeyValuePair", "struct", parameters=_KV, python=KeyValuePair)
PAIR.add("new(K key, V value)", KeyValuePair)
PAIR.attribute("K Key")
PAIR.attribute("V Value")

READ_ONLY = LibraryType("IReadOnlyDictionary", "interface", parameters=_KV, bases=(_PAIRS,))
INTERFACE = LibraryType("IDictionary", "interface", parameters=_KV, bases=("IReadOnlyDictionary<K, V>", _PAIRS))
DICTIONARY = LibraryType(
    "Dictionary",
    "class",
    "Keeps its insertion order. `Keys` and `Values` are copies.",
    parameters=_KV,
    bases=("IDictionary<K, V>", "IReadOnlyDictionary<K, V>", _PAIRS),
)


def get(table: Table, key: Any) -> Any:
    try:
        return table[key]
    except KeyError:
        required(key, "key")
        raise KeyNotFoundException(f"The given key '{to_text(key)}' was not present in the dictionary.") from None


def put(table: Table, key: Any, value: Any) -> None:
    table[required(key, "key")] = value


def has(table: Table, key: Any) -> bool:
    return required(key, "key") in table


def try_add(table: Table, key: Any, value: Any) -> bool:
    absent = not has(table, key)
    if absent:
        table[key] = value
    return absent


def add(table: Table, key: Any, value: Any) -> None:
    if not try_add(table, key, value):
        raise ArgumentException(f"An item with the same key has already been added. Key: {to_text(key)}")


def take(table: Table, key: Any, default: Any = None) -> tuple[bool, Any]:
    return has(table, key), table.pop(key, default)


@DICTIONARY.member(f"new({_PAIRS} collection)")
def from_pairs(pairs: Any) -> Table:
    table: Table = {}
    for pair in walk(required(pairs, "collection")):
        add(table, pair.m_Key, pair.m_Value)
    return table


DICTIONARY.add("new()", dict)
DICTIONARY.add("new(int capacity)", lambda _: {})
DICTIONARY.add("bool ContainsValue(V value)", lambda table, value: lists.contains([*table.values()], value))
READ_ONLY.add("V this[K key] { get; }", get)
for owner in (READ_ONLY, DICTIONARY):
    owner.add("int Count { get; }", len, inline="len({0})")
    owner.add("IReadOnlyCollection<K> Keys { get; }", list)
    owner.add("IReadOnlyCollection<V> Values { get; }", lambda table: list(table.values()))
    owner.add("bool ContainsKey(K key)", has)
    owner.add(
        "bool TryGetValue(K key, out V value)",
        lambda value, table, key: (True, table[key]) if has(table, key) else (False, value.default()),
        needs=_V,
    )
    owner.add(
        "V GetValueOrDefault(K key)",
        lambda value, table, key: table.get(required(key, "key"), value.default()),
        needs=_V,
    )
    owner.add(
        "V GetValueOrDefault(K key, V defaultValue)", lambda table, key, other: table.get(required(key, "key"), other)
    )
for owner in (INTERFACE, DICTIONARY):
    owner.add("V this[K key] { get; set; }", get, setter=put)
    owner.add("void Add(K key, V value)", add)
    owner.add("bool TryAdd(K key, V value)", try_add)
    owner.add("bool Remove(K key)", lambda table, key: take(table, key)[0])
    owner.add("bool Remove(K key, out V value)", lambda value, table, key: take(table, key, value.default()), needs=_V)
    owner.add("void Clear()", lambda table: table.clear())

_COUNTED = ("IReadOnlyCollection<T>", "IEnumerable<T>")
SET = LibraryType("HashSet", "class", parameters=_T, bases=("ICollection<T>", *_COUNTED), python=HashSet)
SET.add("new()", HashSet)
SET.add("new(int capacity)", lambda _: HashSet())
SET.add("bool Contains(T item)", lists.contains, inline="{0}.__contains__({1})")
SET.add("bool Remove(T item)", lists.remove)


@SET.member("new(IEnumerable<T> collection)")
def to_set(items: Any) -> Any:
    return HashSet.fromkeys(walk(required(items, "collection")))


@SET.member("bool Add(T item)")
def include(items: HashSet, item: Any) -> bool:
    before = len(items)
    items[item] = None
    return len(items) > before


@SET.member("int RemoveWhere(Func<T, bool> match)")
def remove_where(items: HashSet, match: Callable[[Any], bool]) -> int:
    return sum(lists.remove(items, item) for item in list(items) if match(item))


def _toggle(items: HashSet, other: HashSet) -> None:
    for item in other:
        if not lists.remove(items, item):
            items[item] = None


_WITH_OTHER: dict[str, Callable[[HashSet, HashSet], Any]] = {
    "void UnionWith": lambda items, other: items.update(other),
    "void IntersectWith": lambda items, other: remove_where(items, lambda item: item not in other),
    "void ExceptWith": lambda items, other: [items.pop(item, None) for item in other],
    "void SymmetricExceptWith": _toggle,
    "bool Overlaps": lambda items, other: not items.keys().isdisjoint(other),
}
for name, relation in (
    ("IsSubsetOf", le),
    ("IsProperSubsetOf", lt),
    ("IsSupersetOf", ge),
    ("IsProperSupersetOf", gt),
    ("SetEquals", eq),
):
    _WITH_OTHER[f"bool {name}"] = partial(lambda relation, items, other: relation(items.keys(), other.keys()), relation)
for head, form in _WITH_OTHER.items():
    SET.add(f"{head}(IEnumerable<T> other)", lambda items, other, form=form: form(items, to_set(other)))


class Stack(Object):
    __slots__ = ("items",)

    def __init__(self, items: Any = ()) -> None:
        self.items = snapshot(required(items, "collection"))

    def __len__(self) -> int:
        return len(self.items)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.items[::-1])

    def clear(self) -> None:
        self.items = []

    def next(self, remove: bool) -> Any:
        return self.items.pop() if remove else self.items[-1]


class Queue(Object):
    """Elements arrive in `items`, and move to `leaving` in reverse, so that both ends take constant time."""

    __slots__ = ("items", "leaving")

    def __init__(self, items: Any = ()) -> None:
        self.items = snapshot(required(items, "collection"))
        self.leaving: list[Any] = []

    def __len__(self) -> int:
        return len(self.items) + len(self.leaving)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.leaving[::-1] + self.items)

    def clear(self) -> None:
        self.items, self.leaving = [], []

    def next(self, remove: bool) -> Any:
        if not self.leaving:
            self.items, self.leaving = [], self.items[::-1]
        return self.leaving.pop() if remove else self.leaving[-1]


def _next(remove: bool, line: Stack | Queue) -> Any:
    if not len(line):
        raise InvalidOperationException(f"{type(line).__name__} empty.")
    return line.next(remove)


def _try_next(remove: bool, element: Type, line: Stack | Queue) -> tuple[bool, Any]:
    return (True, line.next(remove)) if len(line) else (False, element.default())


def _declare_line(cls: type, arrive: str, leave: str) -> LibraryType:
    declared = LibraryType(cls.__name__, "class", parameters=_T, bases=_COUNTED, python=cls)
    declared.member("new()", "new(IEnumerable<T> collection)")(cls)
    declared.add(f"void {arrive}(T item)", lambda line, item: line.items.append(item))
    for name, remove in ((leave, True), ("Peek", False)):
        declared.add(f"T {name}()", partial(_next, remove))
        declared.add(f"bool Try{name}(out T result)", partial(_try_next, remove), needs=_T)
    return declared


QUEUE = _declare_line(Queue, "Enqueue", "Dequeue")
STACK = _declare_line(Stack, "Push", "Pop")
for owner in (SET, QUEUE, STACK):
    owner.add("int Count { get; }", len, inline="len({0})")
    owner.add("void Clear()", lambda items: items.clear())

TYPES = (DICTIONARY, READ_ONLY, INTERFACE, PAIR, SET, QUEUE, STACK)
