"""LINQ over sequences in memory."""

from collections.abc import Callable, Iterable
from decimal import Decimal
from functools import partial, reduce
from itertools import accumulate, islice, zip_longest
from operator import add
from typing import Any

from osyflow.library import arithmetic
from osyflow.library.comparison import compare, equals
from osyflow.library.declare import LibraryType
from osyflow.library.deferred import Deferred, Ordered, Selector, groups
from osyflow.library.errors import ArgumentOutOfRangeException, InvalidOperationException
from osyflow.library.guards import not_negative, required, within
from osyflow.library.members import collections, lists
from osyflow.library.members.sequences import Lookup
from osyflow.library.values import HashSet, Type, cast, is_instance, snapshot, walk

ENUMERABLE = LibraryType(
    "Enumerable", "static", "Every sequence has the methods whose first parameter is marked `this`."
)
_MISSING: Any = object()
_PREDICATE = "Func<T, bool> predicate"
_KEY = "Func<T, K> keySelector"
_COMPARER = "StringComparer comparer"
_SECOND = "IEnumerable<T> second"


def extend(head: str, rest: str, form: Callable[..., Any], needs: str = "", element: str = "T") -> None:
    """Declare an extension method. `head` is its result and name, and `rest` its parameters after the sequence."""
    signature = f"static {head}(this IEnumerable<{element}> source{rest and ', '}{rest})"
    ENUMERABLE.add(signature, form, needs=tuple(needs))


def _defer(operator: str, source: Any, *arguments: Any) -> Deferred:
    return Deferred(operator, required(source, "source"), *arguments)


def _items(source: Any, predicate: Selector | None = None) -> Iterable[Any]:
    items = walk(required(source, "source"))
    return items if predicate is None else filter(predicate, items)


_JOIN = "IEnumerable<U> inner, Func<T, K> outerKeySelector, Func<U, K> innerKeySelector"
for returns, name, rest, operator in (
    ("T", "Where<T>", _PREDICATE, "Where"),
    ("T", "Where<T>", "Func<T, int, bool> predicate", "WhereIndexed"),
    ("R", "Select<T, R>", "Func<T, R> selector", "Select"),
    ("R", "Select<T, R>", "Func<T, int, R> selector", "SelectIndexed"),
    ("R", "SelectMany<T, R>", "Func<T, IEnumerable<R>> selector", "SelectMany"),
    (
        "R",
        "SelectMany<T, U, R>",
        "Func<T, IEnumerable<U>> collectionSelector, Func<T, U, R> resultSelector",
        "SelectManyPaired",
    ),
    ("T", "Take<T>", "int count", "Take"),
    ("T", "Skip<T>", "int count", "Skip"),
    ("T", "TakeLast<T>", "int count", "TakeLast"),
    ("T", "SkipLast<T>", "int count", "SkipLast"),
    ("T", "TakeWhile<T>", _PREDICATE, "TakeWhile"),
    ("T", "SkipWhile<T>", _PREDICATE, "SkipWhile"),
    ("T", "Reverse<T>", "", "Reverse"),
    ("T", "Append<T>", "T element", "Append"),
    ("T", "Prepend<T>", "T element", "Prepend"),
    ("T", "Concat<T>", _SECOND, "Concat"),
    ("T", "DefaultIfEmpty<T>", "T defaultValue", "DefaultIfEmpty"),
    ("T", "Distinct<T>", "", "Distinct"),
    ("T", "DistinctBy<T, K>", _KEY, "Distinct"),
    ("T", "Union<T>", _SECOND, "Union"),
    ("T", "UnionBy<T, K>", f"{_SECOND}, {_KEY}", "Union"),
    ("T", "Except<T>", _SECOND, "Except"),
    ("T", "ExceptBy<T, K>", f"IEnumerable<K> second, {_KEY}", "Except"),
    ("T", "Intersect<T>", _SECOND, "Intersect"),
    ("T", "IntersectBy<T, K>", f"IEnumerable<K> second, {_KEY}", "Intersect"),
    ("R", "Zip<T, U, R>", "IEnumerable<U> second, Func<T, U, R> resultSelector", "Zip"),
    ("IGrouping<K, T>", "GroupBy<T, K>", _KEY, "GroupBy"),
    ("IGrouping<K, U>", "GroupBy<T, K, U>", f"{_KEY}, Func<T, U> elementSelector", "GroupBy"),
    ("R", "GroupBy<T, K, R>", f"{_KEY}, Func<K, IEnumerable<T>, R> resultSelector", "GroupByResult"),
    ("R", "Join<T, U, K, R>", f"{_JOIN}, Func<T, U, R> resultSelector", "Join"),
    ("R", "GroupJoin<T, U, K, R>", f"{_JOIN}, Func<T, IEnumerable<U>, R> resultSelector", "GroupJoin"),
):
    extend(f"IEnumerable<{returns}> {name}", rest, partial(_defer, operator))

extend("IEnumerable<T> AsEnumerable<T>", "", lambda source: source)
extend("IEnumerable<T> DefaultIfEmpty<T>", "", lambda of, source: _defer("DefaultIfEmpty", source, of.default()), "T")
extend(
    "IEnumerable<T[]> Chunk<T>",
    "int size",
    lambda of, source, size: _defer("Chunk", source, within(size, 1, arithmetic.INT_MAX, "size"), repr(of) == "byte"),
    "T",
)
extend(
    "IEnumerable<R> OfType<R>",
    "",
    lambda of, source: [cast(item, of) for item in _items(source) if is_instance(item, of)],
    "R",
    "object",
)
extend("IEnumerable<R> Cast<R>", "", lambda of, source: [cast(item, of) for item in _items(source)], "R", "object")


def _order(descending: bool, source: Any, key: Selector | None = None) -> Ordered:
    return Ordered(required(source, "source"), [key], [descending])


for suffix in ("", "Descending"):
    extend(f"IOrderedEnumerable<T> OrderBy{suffix}<T, K>", _KEY, partial(_order, bool(suffix)))
    extend(f"IOrderedEnumerable<T> Order{suffix}<T>", "", partial(_order, bool(suffix)))
    extend(
        f"IOrderedEnumerable<T> OrderBy{suffix}<T>",
        f"Func<T, string> keySelector, {_COMPARER}",
        lambda source, key, comparer, down=bool(suffix): _order(down, source, comparer.over(key)),
    )
    extend(f"IOrderedEnumerable<string> Order{suffix}", _COMPARER, partial(_order, bool(suffix)), element="string")
extend("IEnumerable<string> Distinct", _COMPARER, partial(_defer, "Distinct"), element="string")
extend(
    "bool Contains",
    f"string value, {_COMPARER}",
    lambda source, value, key: key(value) in map(key, _items(source)),
    element="string",
)

ENUMERABLE.add("static IEnumerable<T> Empty<T>()", list)
ENUMERABLE.add(
    "static IEnumerable<int> Range(int start, int count)",
    lambda start, size: Deferred("Range", start, within(size, 0, arithmetic.INT_MAX - start + 1, "count")),
)
ENUMERABLE.add(
    "static IEnumerable<T> Repeat<T>(T element, int count)",
    lambda item, size: Deferred("Repeat", item, not_negative(size, "count")),
)


def to_list(source: Any) -> list[Any]:
    return snapshot(required(source, "source"))


def to_dictionary(source: Any, key: Selector, value: Selector | None = None) -> dict[Any, Any]:
    table: dict[Any, Any] = {}
    for item in _items(source):
        collections.add(table, key(item), item if value is None else value(item))
    return table


extend("List<T> ToList<T>", "", to_list)
extend("T[] ToArray<T>", "", lambda of, source: lists.as_array(of, to_list(source)), "T")
extend("HashSet<T> ToHashSet<T>", "", collections.to_set)
extend("Dictionary<K, T> ToDictionary<T, K>", _KEY, to_dictionary)
extend("Dictionary<K, V> ToDictionary<T, K, V>", f"{_KEY}, Func<T, V> elementSelector", to_dictionary)
extend("Dictionary<K, V> ToDictionary<K, V>", "", collections.from_pairs, element="KeyValuePair<K, V>")
for head, rest in (("T> ToLookup<T, K>", _KEY), ("V> ToLookup<T, K, V>", f"{_KEY}, Func<T, V> elementSelector")):
    extend(
        f"ILookup<K, {head}", rest, lambda source, *selectors: Lookup(groups(required(source, "source"), *selectors))
    )


def first(source: Any, predicate: Selector | None) -> Any:
    if predicate is None and type(source) in (list, HashSet):
        return next(iter(source), _MISSING)
    return next(iter(_items(source, predicate)), _MISSING)


def last(source: Any, predicate: Selector | None) -> Any:
    if predicate is None and type(source) is list:
        return source[-1] if source else _MISSING
    return first(to_list(source)[::-1], predicate)


def single(source: Any, predicate: Selector | None) -> Any:
    found = list(islice(_items(source, predicate), 2))
    if len(found) > 1:
        raise InvalidOperationException(f"Sequence contains more than one {'matching ' * bool(predicate)}element")
    return found[0] if found else _MISSING


def _present(value: Any, matching: bool = False) -> Any:
    if value is _MISSING:
        raise InvalidOperationException("Sequence contains no " + ("matching element" if matching else "elements"))
    return value


def _or(value: Any, default: Any) -> Any:
    return default if value is _MISSING else value


def _declare_choice(name: str, choose: Callable[[Any, Selector | None], Any]) -> None:
    for rest in ("", _PREDICATE):
        extend(f"T {name}<T>", rest, lambda source, test=None: _present(choose(source, test), test is not None))
        extend(
            f"T {name}OrDefault<T>", rest, lambda of, source, test=None: _or(choose(source, test), of.default()), "T"
        )
    extend(f"T {name}OrDefault<T>", "T defaultValue", lambda source, default: _or(choose(source, None), default))
    extend(
        f"T {name}OrDefault<T>",
        f"{_PREDICATE}, T defaultValue",
        lambda source, test, default: _or(choose(source, test), default),
    )


_declare_choice("First", first)
_declare_choice("Last", last)
_declare_choice("Single", single)


def _at(source: Any, index: int) -> Any:
    if index < 0:
        return _MISSING
    return first(source[index : index + 1] if type(source) is list else _defer("Skip", source, index), None)


def element_at(source: Any, index: int) -> Any:
    found = _at(source, index)
    if found is _MISSING:
        raise ArgumentOutOfRangeException("Index was out of range.").about("index")
    return found


def count(source: Any, predicate: Selector | None = None) -> int:
    if predicate is None and isinstance(source, list | dict):
        return len(source)
    return sum(1 for _ in _items(source, predicate))


def contains(source: Any, value: Any) -> bool:
    if type(source) in (list, HashSet):
        return lists.contains(source, value)
    return any(equals(item, value) for item in _items(source))


def fold(source: Any, combine: Callable[[Any, Any], Any]) -> Any:
    items = iter(_items(source))
    return reduce(combine, items, _present(next(items, _MISSING)))


extend("T ElementAt<T>", "int index", element_at)
extend("T ElementAtOrDefault<T>", "int index", lambda of, source, index: _or(_at(source, index), of.default()), "T")
for rest in ("", _PREDICATE):
    extend("int Count<T>", rest, count)
    extend("long LongCount<T>", rest, count)
    extend("bool Any<T>", rest, lambda source, test=None: first(source, test) is not _MISSING)
extend("bool All<T>", _PREDICATE, lambda source, test: all(map(test, _items(source))))
extend("bool Contains<T>", "T value", contains)
extend(
    "bool SequenceEqual<T>",
    _SECOND,
    lambda source, other: all(equals(*pair) for pair in zip_longest(_items(source), _items(other), fillvalue=_MISSING)),
)
extend("T Aggregate<T>", "Func<T, T, T> func", fold)
extend("A Aggregate<T, A>", "A seed, Func<A, T, A> func", lambda source, seed, step: reduce(step, _items(source), seed))
extend(
    "R Aggregate<T, A, R>",
    "A seed, Func<A, T, A> func, Func<A, R> resultSelector",
    lambda source, seed, step, finish: finish(reduce(step, _items(source), seed)),
)


def _values(source: Any, select: Selector | None) -> list[Any]:
    """Aggregates pass over nulls."""
    return [value for value in (_items(source) if select is None else map(select, _items(source))) if value is not None]


def _extreme_by(sign: int, of: Type, source: Any, key: Selector | None = None) -> Any:
    best, best_key = _MISSING, None
    for item in _items(source):
        value = item if key is None else key(item)
        if best is _MISSING or (value is not None and (best_key is None or compare(value, best_key) * sign > 0)):
            best, best_key = item, value
    return _or(best, None) if of.takes_null else _present(best)


def _extreme(sign: int, of: Type, source: Any, select: Selector | None = None) -> Any:
    return _extreme_by(sign, of, _values(source, select))


for name, sign in (("Min", -1), ("Max", 1)):
    extend(f"T {name}<T>", "", partial(_extreme, sign), "T")
    extend(f"R {name}<T, R>", "Func<T, R> selector", partial(_extreme, sign), "R")
    extend(f"T {name}By<T, K>", _KEY, partial(_extreme_by, sign), "T")


def total(kind: str, source: Any, select: Selector | None = None) -> Any:
    values = _values(source, select)
    if kind == "decimal":
        return reduce(arithmetic.add_decimal, values, Decimal(0))
    if kind == "double":
        return reduce(add, values, 0.0)
    check = arithmetic.check_int if kind == "int" else arithmetic.check_long
    totals = list(accumulate(values, initial=0))
    check(min(totals))
    check(max(totals))
    return totals[-1]


def average(kind: str, nullable: bool, source: Any, select: Selector | None = None) -> Any:
    values = _values(source, select)
    if not values:
        return None if nullable else _present(_MISSING)
    if kind == "decimal":
        return arithmetic.divide_decimal(total(kind, values), Decimal(len(values)))
    return total("long" if kind == "int" else kind, values) / len(values)


for mark in ("", "?"):
    for kind in ("int", "long", "double", "decimal"):
        mean = ("decimal" if kind == "decimal" else "double") + mark
        for head, form in (
            (f"{kind}{mark} Sum", partial(total, kind)),
            (f"{mean} Average", partial(average, kind, bool(mark))),
        ):
            extend(head, "", form, element=kind + mark)
            extend(f"{head}<T>", f"Func<T, {kind}{mark}> selector", form)

TYPES = (ENUMERABLE,)
