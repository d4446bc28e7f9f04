"""How Osy# values look at run time.

| Osy# | Python |
|---|---|
| int, long, byte | `int` |
| bool, double, decimal | `bool`, `float`, `Decimal` |
| string, char | `str`; a char is one UTF-16 unit, and a string holds a surrogate pair as one code point |
| DateTime | `datetime`, aware and in UTC |
| DateOnly, TimeOnly, TimeSpan | `date`, `time`, `timedelta` |
| Guid | `str`, canonical and lower case |
| byte[] | `bytearray` |
| List<T>, T[] | `list` |
| Dictionary<K, V>, HashSet<T> | `dict`, `HashSet` |
| IEnumerable<T> | any of the enumerable values, unconverted: walk it with `snapshot` or `walk` |
| an enum, a class | a subclass of `Enum`, of `Object` |
| Func, Action | any callable |

A library class's whole state is in its slots, and `declare.find_class(cls.__name__)` finds the class again.
"""

from collections.abc import Callable, Iterable
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from typing import Any, ClassVar, Literal, Self

from osyflow.library import utf16
from osyflow.library.errors import InvalidCastException, NullReferenceException, OsyException

Kind = Literal[
    "void", "object", "bool", "byte", "int", "long", "double", "decimal", "char", "string",
    "DateTime", "DateOnly", "TimeOnly", "TimeSpan", "Guid", "bytes", "enum", "class", "entity",
    "list", "array", "sequence", "set", "dictionary", "function", "other",
]  # fmt: skip

EMPTY_GUID = "00000000-0000-0000-0000-000000000000"


class Type:
    """A static type at run time.

    `name` is for enums, classes and entities, and `cls` is their Python class (the row class, for an entity).
    Interfaces, exceptions and library classes are of kind `class`. `arguments` holds the element type of a `list`,
    `array`, `sequence` or `set`, and the key and value types of a `dictionary`. `nullable` says that `?` was written.
    """

    __slots__ = ("arguments", "cls", "kind", "name", "nullable")

    def __init__(
        self, kind: Kind, name: str = "", nullable: bool = False, arguments: tuple[Type, ...] = (), cls: Any = None
    ) -> None:
        self.kind = kind
        self.name = name or kind
        self.nullable = nullable
        self.arguments = arguments
        self.cls = cls

    def __repr__(self) -> str:
        """The type as Osy# writes it."""
        if self.kind == "array":
            text = f"{self.arguments[0]}[]"
        else:
            text = _KIND_NAMES.get(self.kind, self.name)
            if self.arguments:
                text += f"<{', '.join(map(repr, self.arguments))}>"
        return text + "?" * self.nullable

    @property
    def takes_null(self) -> bool:
        return self.nullable or not (self.kind in _DEFAULTS or self.kind == "enum")

    def default(self) -> Any:
        """`default(T)`."""
        if self.nullable:
            return None
        if self.kind == "enum":
            return self.cls.at(0)
        if self.cls is KeyValuePair:
            return KeyValuePair(*(argument.default() for argument in self.arguments))
        return _DEFAULTS.get(self.kind)


_KIND_NAMES = {
    "bytes": "byte[]",
    "list": "List",
    "sequence": "IEnumerable",
    "set": "HashSet",
    "dictionary": "Dictionary",
}
_DEFAULTS: dict[str, Any] = {
    "bool": False,
    "byte": 0,
    "int": 0,
    "long": 0,
    "double": 0.0,
    "decimal": Decimal(0),
    "char": "\0",
    "DateTime": datetime.min.replace(tzinfo=UTC),
    "DateOnly": date.min,
    "TimeOnly": time.min,
    "TimeSpan": timedelta(0),
    "Guid": EMPTY_GUID,
}


class Enum(str):
    """A member of an enum: equal to its name, and ordered by `position`. `make_enum` makes the subclasses."""

    members: ClassVar[dict[str, Any]]
    """By name, in order."""
    by_number: ClassVar[dict[int, Any]]
    position: int
    number: int
    """What a cast to `int` gives."""
    label: str

    @classmethod
    def at(cls, number: int) -> Self:
        """The cast from `int`. A number that no member has gives a value that prints as that number."""
        member: Self | None = cls.by_number.get(number)
        if member is None:
            member = cls(number)
            member.position = member.number = number
            member.label = str(number)
        return member

    def __lt__(self, other: Any) -> bool:
        return bool(self.position < other.position)

    def __le__(self, other: Any) -> bool:
        return bool(self.position <= other.position)

    def __gt__(self, other: Any) -> bool:
        return bool(self.position > other.position)

    def __ge__(self, other: Any) -> bool:
        return bool(self.position >= other.position)


def make_enum(
    name: str, names: Iterable[str], labels: dict[str, str] | None = None, numbers: Iterable[int] | None = None
) -> type[Enum]:
    """Make an enum's class. Its members are `cls.members[name]`, numbered from zero unless `numbers` is given."""
    cls: type[Enum] = type(name, (Enum,), {"members": {}, "by_number": {}})
    given = None if numbers is None else list(numbers)
    for position, text in enumerate(names):
        member = cls.members[text] = cls(text)
        member.position = position
        member.number = position if given is None else given[position]
        member.label = labels.get(text, text) if labels else text
        cls.by_number.setdefault(member.number, member)
    return cls


class Property:
    """A public field or property as JSON sees it: `name` is the declared or external one, `attribute` is `m_X`."""

    __slots__ = ("attribute", "name", "type", "writable")

    def __init__(self, name: str, attribute: str, type: Type, writable: bool = True) -> None:
        self.name = name
        self.attribute = attribute
        self.type = type
        self.writable = writable


class Shape:
    """What JSON needs to know of a class, inherited members included.

    `create` runs the parameterless constructor, or else the only one, whose `parameters` are filled from the members
    of the same names. It is None for a class that cannot be made.
    """

    __slots__ = ("create", "parameters", "properties")

    def __init__(
        self,
        properties: tuple[Property, ...],
        create: Callable[..., Any] | None = None,
        parameters: tuple[tuple[str, Type], ...] = (),
    ) -> None:
        self.properties = properties
        self.create = create
        self.parameters = parameters


class Object:
    """An instance of a class. Member `X` is the attribute `m_X`, which may be a Python property.

    The library calls a class's overrides by these names: `m_ToString()`, `m_Equals(other)`, `m_GetHashCode()`,
    `m_CompareTo(other)` and `m_Dispose()`.
    Python's `==` follows `m_Equals`, so Osy#'s `==` on classes is Python's `is`.
    """

    __slots__ = ()

    def __init_subclass__(cls) -> None:
        if "m_Equals" in vars(cls):
            cls.__eq__ = lambda self, other: self.m_Equals(other)  # type: ignore[method-assign, attr-defined]
        if "m_GetHashCode" in vars(cls):
            cls.__hash__ = lambda self: self.m_GetHashCode()  # type: ignore[method-assign, attr-defined]

    @staticmethod
    def shape() -> Shape:
        """Generated classes override this. It is a function so that classes can name each other."""
        return Shape(())


class Anonymous(Object):
    """The base of `new { ... }` classes, which compare and print by their members, in the order of `shape()`."""

    __slots__ = ()

    def _key(self) -> tuple[Any, ...]:
        return tuple([hash_key(getattr(self, slot)) for slot in self.__slots__])  # type: ignore[var-annotated]

    def __eq__(self, other: Any) -> bool:
        return type(other) is type(self) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())


class Cell:
    """A captured variable that is assigned more than once."""

    __slots__ = ("value",)

    def __init__(self, value: Any = None) -> None:
        self.value = value


class Alias:
    """What a `ref` or `out` parameter holds in place of a `Cell`, if its argument is a field or an array's element."""

    __slots__ = ("holder", "key")

    def __init__(self, holder: Any, key: str | int) -> None:
        self.holder = holder
        self.key = key

    @property
    def value(self) -> Any:
        return getattr(self.holder, self.key) if isinstance(self.key, str) else self.holder[self.key]

    @value.setter
    def value(self, value: Any) -> None:
        if isinstance(self.key, str):
            setattr(self.holder, self.key, value)
        else:
            self.holder[self.key] = value


class Comparable:
    """A base of each class that names `IComparable<T>`."""

    __slots__ = ()


class Equatable:
    """A base of each class that names `IEquatable<T>`."""

    __slots__ = ()


class Disposable:
    """A base of each class that names `IDisposable`."""

    __slots__ = ()


class HashSet(dict[Any, None]):
    """Its elements are its keys, in insertion order."""

    __slots__ = ()


class KeyValuePair(Object):
    __slots__ = ("m_Key", "m_Value")

    def __init__(self, key: Any = None, value: Any = None) -> None:
        self.m_Key = key
        self.m_Value = value

    def __eq__(self, other: Any) -> bool:
        return type(other) is KeyValuePair and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def _key(self) -> tuple[Any, Any]:
        return hash_key(self.m_Key), hash_key(self.m_Value)


class Grouping(Object):
    """An `IGrouping<K, T>`."""

    __slots__ = ("items", "m_Key")

    def __init__(self, key: Any, items: list[Any]) -> None:
        self.m_Key = key
        self.items = items

    def __iter__(self) -> Any:
        return iter(self.items)


class Long(int):
    """A `long` held as `object`."""

    __slots__ = ()


class Byte(int):
    """A `byte` held as `object`."""

    __slots__ = ()


class Char(str):
    """A `char` held as `object`."""

    __slots__ = ()


class Guid(str):
    """A `Guid` held as `object`."""

    __slots__ = ()


BOXES: dict[str, type] = {"long": Long, "byte": Byte, "char": Char, "Guid": Guid}
"""The kinds that need `box` when they are converted to `object`."""

MUTABLE = frozenset({list, dict, HashSet, bytearray})
"""The classes that Python compares by content, and Osy# by identity."""

_SCALARS: dict[str, type] = BOXES | {
    "bool": bool,
    "int": int,
    "double": float,
    "decimal": Decimal,
    "string": str,
    "DateTime": datetime,
    "DateOnly": date,
    "TimeOnly": time,
    "TimeSpan": timedelta,
    "bytes": bytearray,
    "list": list,
    "array": list,
    "set": HashSet,
    "dictionary": dict,
}
_KINDS = {cls: kind for kind, cls in _SCALARS.items() if kind != "array"}


def box(value: Any, kind: str) -> Any:
    """Convert a value of a kind, or null, to `object`."""
    marker = BOXES.get(kind)
    return value if marker is None or value is None else marker(value)


def kind_of(value: Any) -> str:
    """The kind of a value held as `object`. Rows, exceptions and functions are all `class`."""
    return _KINDS.get(type(value)) or ("enum" if isinstance(value, Enum) else "class")


def type_name(value: Any) -> str:
    """The name of a value's own type, for messages."""
    kind = kind_of(value)
    if kind in ("enum", "class"):
        return "Exception" if type(value) is OsyException else type(value).__name__
    return _KIND_NAMES.get(kind, kind)


def is_instance(value: Any, target: Type) -> bool:
    """`value is T`, for a value held as `object` or as a class. A collection is judged by its first element."""
    if value is None:
        return False
    if target.cls is not None:
        return isinstance(value, target.cls)
    if len(target.arguments) == 1 and type(value) in (list, HashSet, str, bytearray):
        element, first = target.arguments[0], next(iter(value), None)
        fits = element.kind == "char" if type(value) is str else first is None or _may_hold(element, first)
        if not fits:
            return False
    if target.kind == "sequence":
        return hasattr(value, "__iter__") and not isinstance(value, Enum | Char | Guid)
    if target.kind == "function":
        return callable(value)
    return target.kind == "object" or type(value) is _SCALARS.get(target.kind)


def _may_hold(element: Type, value: Any) -> bool:
    """An element is not boxed, unless the collection is of `object`."""
    marker = BOXES.get(element.kind)
    if marker is not None:
        return type(value) is marker.__base__
    return element.kind == "other" or is_instance(value, element)


def cast(value: Any, target: Type) -> Any:
    """`(T)value` from `object` or a base class. It takes the value out of its box."""
    if value is None:
        return None if target.takes_null else not_null(None)
    if not is_instance(value, target):
        if target.kind == "enum" and type(value) is int:
            return target.cls.at(value)
        if target.kind == "int" and isinstance(value, Enum):
            return value.number
        raise InvalidCastException(f"Unable to cast object of type '{type_name(value)}' to type '{target}'.")
    if target.kind in BOXES:
        return int(value) if isinstance(value, int) else str(value)
    return value


def not_null(value: Any) -> Any:
    """Use a `T?` as a `T`."""
    if value is None:
        raise NullReferenceException
    return value


def hash_key(value: Any) -> Any:
    """A hashable stand-in that is equal where Osy# values are. It is good only while the value is alive."""
    return (MUTABLE, id(value)) if type(value) in MUTABLE else value


def walk(sequence: Any) -> Iterable[Any]:
    """The elements of any enumerable value, to be read once. A collection may change meanwhile."""
    cls = type(sequence)
    if cls is list:
        return sequence.copy()  # type: ignore[no-any-return]
    if cls is dict:
        return [KeyValuePair(key, value) for key, value in sequence.items()]
    if cls is str:
        return utf16.split_pairs(sequence)
    return list(sequence) if cls in MUTABLE else iter(sequence)


def snapshot(sequence: Any) -> list[Any]:
    """A new list of the elements of any enumerable value: what `foreach` walks."""
    elements = walk(sequence)
    return elements if type(elements) is list else list(elements)
