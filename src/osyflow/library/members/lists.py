"""`List<T>`, arrays, and the interfaces that they share."""

from collections.abc import Callable
from functools import cmp_to_key
from typing import Any

from osyflow.library.comparison import compare, equals, sort_key
from osyflow.library.declare import LibraryType
from osyflow.library.errors import ArgumentOutOfRangeException, IndexOutOfRangeException
from osyflow.library.guards import list_section, not_negative, required, section, within
from osyflow.library.values import MUTABLE, HashSet, Type, not_null, snapshot

Predicate = Callable[[Any], bool]
_T = ("T",)

READ_ONLY_COLLECTION = LibraryType("IReadOnlyCollection", "interface", parameters=_T, bases=("IEnumerable<T>",))
READ_ONLY_LIST = LibraryType("IReadOnlyList", "interface", parameters=_T, bases=("IReadOnlyCollection<T>",))
COLLECTION = LibraryType("ICollection", "interface", parameters=_T, bases=("IReadOnlyCollection<T>",))
LIST_INTERFACE = LibraryType("IList", "interface", parameters=_T, bases=("ICollection<T>", "IReadOnlyList<T>"))
_SEQUENCE_BASES = ("IList<T>", "ICollection<T>", "IReadOnlyList<T>", "IReadOnlyCollection<T>", "IEnumerable<T>")
LIST = LibraryType("List", "class", parameters=_T, bases=_SEQUENCE_BASES)
ARRAY = LibraryType("T[]", "class", "Every array has these.", parameters=_T, bases=_SEQUENCE_BASES)
ARRAYS = LibraryType("Array", "static")


def _position(items: list[Any], index: int) -> int:
    if 0 <= index < len(items):
        return index
    message = "Index was out of range. Must be non-negative and less than the size of the collection."
    raise ArgumentOutOfRangeException(message).about("index")


def get_item(items: list[Any], index: int) -> Any:
    return items[index if 0 <= index < len(items) else _position(items, index)]


def set_item(items: list[Any], index: int, value: Any) -> None:
    items[_position(items, index)] = value


def get_element(array: list[Any], index: int) -> Any:
    if 0 <= index < len(array):
        return array[index]
    raise IndexOutOfRangeException


def set_element(array: list[Any], index: int, value: Any) -> None:
    get_element(array, index)
    array[index] = value


def index_of(items: Any, value: Any, start: int = 0) -> int:
    within(start, 0, len(items), "index")
    if type(value) in MUTABLE or value != value:
        return next((at for at in range(start, len(items)) if equals(items[at], value)), -1)
    try:
        return int(items.index(value, start))
    except ValueError:
        return -1


def last_index_of(items: list[Any], value: Any) -> int:
    return find_last_index(items, lambda item: equals(item, value))


def contains(items: Any, value: Any) -> bool:
    return value in items if type(items) is HashSet else index_of(items, value) >= 0


def add(items: Any, value: Any) -> None:
    if type(items) is HashSet:
        items[value] = None
    else:
        items.append(value)


def remove(items: Any, value: Any) -> bool:
    if type(items) is HashSet:
        return items.pop(value, True) is None
    at = index_of(items, value)
    if at >= 0:
        del items[at]
    return at >= 0


def find_index(items: list[Any], match: Predicate, start: int = 0) -> int:
    within(start, 0, len(items), "startIndex")
    return next((at for at, item in enumerate(items[start:], start) if match(item)), -1)


def find_last_index(items: list[Any], match: Predicate) -> int:
    return next((at for at, item in reversed([*enumerate(items)]) if match(item)), -1)


def find(element: Type, items: list[Any], match: Predicate) -> Any:
    return next(filter(match, items[:]), element.default())


def sort(items: list[Any], comparison: Callable[[Any, Any], int] | None = None) -> None:
    items[:] = sorted(items, key=sort_key(items) if comparison is None else cmp_to_key(comparison))


def binary_search(items: list[Any], value: Any) -> int:
    low, high = 0, len(items) - 1
    while low <= high:
        middle = (low + high) // 2
        order = compare(items[middle], value)
        if not order:
            return middle
        low, high = (middle + 1, high) if order < 0 else (low, middle - 1)
    return ~low


def for_each(items: list[Any], action: Callable[[Any], object]) -> None:
    for item in items[:]:
        action(item)


def as_array(element: Type, items: list[Any]) -> Any:
    return bytearray(items) if element.kind == "byte" and not element.nullable else items


for owner in (READ_ONLY_COLLECTION, LIST):
    owner.add("int Count { get; }", len, inline="len({0})")
READ_ONLY_LIST.add("T this[int index] { get; }", get_item)
COLLECTION.add("void Add(T item)", add)
LIST.add("void Add(T item)", add, inline="{0}.append({1})")
for owner in (COLLECTION, LIST):
    owner.add("bool Remove(T item)", remove)
    owner.add("bool Contains(T item)", contains)
    owner.add("void Clear()", lambda items: items.clear())
for owner in (LIST_INTERFACE, LIST):
    owner.add("T this[int index] { get; set; }", get_item, setter=set_item)
    owner.add("int IndexOf(T item)", index_of)
    owner.add(
        "void Insert(int index, T item)", lambda items, at, item: items.insert(within(at, 0, len(items), "index"), item)
    )
    owner.add("void RemoveAt(int index)", lambda items, at: items.__delitem__(_position(items, at)))

LIST.add("new()", list, inline="[]")
LIST.add("new(int capacity)", lambda capacity: [] * not_negative(capacity, "capacity"))
LIST.add("new(IEnumerable<T> collection)", lambda items: snapshot(required(items, "collection")))
LIST.add("int IndexOf(T item, int index)", index_of)
LIST.add(
    "int FindIndex(int startIndex, Func<T, bool> match)", lambda items, start, match: find_index(items, match, start)
)
LIST.add("T[] ToArray()", lambda element, items: as_array(element, items[:]), needs=_T)
LIST.add("IReadOnlyList<T> AsReadOnly()", not_null)
LIST.add(
    "void AddRange(IEnumerable<T> collection)", lambda items, more: items.extend(snapshot(required(more, "collection")))
)
LIST.add("List<T> GetRange(int index, int count)", lambda items, at, count: items[list_section(len(items), at, count)])
LIST.add(
    "void RemoveRange(int index, int count)",
    lambda items, at, count: items.__delitem__(list_section(len(items), at, count)),
)


@LIST.member("void InsertRange(int index, IEnumerable<T> collection)")
def insert_range(items: list[Any], index: int, more: Any) -> None:
    items[section(len(items), index, 0, "index")] = snapshot(required(more, "collection"))


@LIST.member("int RemoveAll(Func<T, bool> match)")
def remove_all(items: list[Any], match: Predicate) -> int:
    before = len(items)
    items[:] = [item for item in items[:] if not match(item)]
    return before - len(items)


_MATCH = "Func<T, bool> match"
_SHARED: tuple[tuple[str, str, str, Callable[..., Any]], ...] = (
    ("int", "LastIndexOf", "T item", last_index_of),
    ("int", "BinarySearch", "T item", binary_search),
    ("int", "FindIndex", _MATCH, find_index),
    ("int", "FindLastIndex", _MATCH, find_last_index),
    ("bool", "Exists", _MATCH, lambda items, match: any(map(match, items[:]))),
    ("bool", "TrueForAll", _MATCH, lambda items, match: all(map(match, items[:]))),
    ("T", "Find", _MATCH, find),
    ("T", "FindLast", _MATCH, lambda element, items, match: find(element, items[::-1], match)),
    ("void", "ForEach", "Action<T> action", for_each),
    ("void", "Sort", "", sort),
    ("void", "Sort", "Func<T, T, int> comparison", sort),
    ("void", "Reverse", "", lambda items: items.reverse()),
)
for returns, name, parameter, form in _SHARED:
    needs = _T if returns == "T" else ()
    LIST.add(f"{returns} {name}({parameter})", form, needs=needs)
    ARRAYS.add(f"static {returns} {name}<T>(T[] array{parameter and ', '}{parameter})", form, needs=needs)
LIST.add(f"List<T> FindAll({_MATCH})", lambda items, match: list(filter(match, items[:])))
LIST.add("List<R> ConvertAll<R>(Func<T, R> converter)", lambda items, convert: list(map(convert, items[:])))


@ARRAYS.member("static void Fill<T>(T[] array, T value)")
def fill(array: list[Any], value: Any) -> None:
    array[:] = [value] * len(array)


@ARRAYS.member(
    "static void Copy<T>(T[] sourceArray, int sourceIndex, T[] destinationArray, int destinationIndex, int length)"
)
def copy(source: list[Any], start: int, target: list[Any], at: int, count: int) -> None:
    target[list_section(len(target), at, count)] = source[list_section(len(source), start, count)]


ARRAY.add("int Length { get; }", len, inline="len({0})")
ARRAY.add("T this[int index] { get; set; }", get_element, setter=set_element)
ARRAY.add("void CopyTo(T[] array, int index)", lambda source, target, at: copy(source, 0, target, at, len(source)))
ARRAYS.add("static T[] Empty<T>()", lambda element: as_array(element, []), needs=_T)
ARRAYS.add("static int IndexOf<T>(T[] array, T value)", index_of)
ARRAYS.add(f"static T[] FindAll<T>(T[] array, {_MATCH})", lambda array, match: type(array)(filter(match, array[:])))
ARRAYS.add(
    "static R[] ConvertAll<T, R>(T[] array, Func<T, R> converter)",
    lambda element, array, convert: as_array(element, list(map(convert, array[:]))),
    needs=("R",),
)
ARRAYS.add("static void Clear<T>(T[] array)", lambda element, array: fill(array, element.default()), needs=_T)
ARRAYS.add(
    "static void Copy<T>(T[] sourceArray, T[] destinationArray, int length)",
    lambda source, target, count: copy(source, 0, target, 0, count),
)


ARRAY.add("object Clone()", lambda items: items.copy())

TYPES = (LIST, ARRAY, ARRAYS, READ_ONLY_COLLECTION, READ_ONLY_LIST, COLLECTION, LIST_INTERFACE)
