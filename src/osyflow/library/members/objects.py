"""What every value has, and what every enum has."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any
from zlib import crc32

from osyflow.library import comparison, errors
from osyflow.library.arithmetic import wrap
from osyflow.library.declare import LibraryType
from osyflow.library.formatting import format_value, to_text
from osyflow.library.guards import required
from osyflow.library.parsing import attempt, parse_enum
from osyflow.library.values import (
    Comparable,
    Disposable,
    Enum,
    Equatable,
    Object,
    Type,
    hash_key,
    not_null,
    type_name,
)

_DOTNET_NAMES = {
    "bool": "Boolean",
    "byte": "Byte",
    "int": "Int32",
    "long": "Int64",
    "double": "Double",
    "decimal": "Decimal",
    "char": "Char",
    "string": "String",
}


class RuntimeType(Object):
    __slots__ = ("enum", "m_FullName", "m_Name")

    def __init__(self, name: str, cls: Any) -> None:
        self.m_Name = _DOTNET_NAMES.get(name, name)
        self.m_FullName = errors.full_name(cls) if cls and issubclass(cls, Exception) else self.m_Name
        self.enum = cls if cls and issubclass(cls, Enum) else None

    def m_ToString(self) -> str:
        return self.m_FullName

    def m_Equals(self, other: Any) -> bool:
        return isinstance(other, RuntimeType) and other.m_FullName == self.m_FullName

    def m_GetHashCode(self) -> int:
        return hash_code(self.m_FullName)


def hash_code(value: Any) -> int:
    """A string's is the same in every process, so that a run may keep one across a wait."""
    if hasattr(value, "m_GetHashCode"):
        return int(value.m_GetHashCode())
    if isinstance(value, str):
        return wrap(crc32(value.encode(errors="surrogatepass")), 32)
    return wrap(value if isinstance(value, int) else hash(hash_key(not_null(value))), 32)


OBJECT = LibraryType("object", "class", "Every value has these.", python=Object)
OBJECT.add("new()", Object)
OBJECT.add("string ToString()", lambda value: to_text(not_null(value)))
OBJECT.add("bool Equals(object obj)", lambda value, other: comparison.equals_boxed(not_null(value), other))
OBJECT.add("int GetHashCode()", hash_code)
OBJECT.add("Type GetType()", lambda value: RuntimeType(type_name(not_null(value)), type(value)))
OBJECT.add("static bool Equals(object objA, object objB)", comparison.equals_boxed)
OBJECT.add("static bool ReferenceEquals(object objA, object objB)", comparison.same)

BASE = LibraryType("base", "static", "What `base.` reaches where no base of the program declares the member.")
BASE.add("static string Message(Exception self)", lambda error: error.message)
BASE.add("static bool Equals(object self, object obj)", lambda value, other: value is other)
BASE.add("static int GetHashCode(object self)", lambda value: wrap(object.__hash__(value), 32))
BASE.add(
    "static string ToString(object self)",
    lambda value: errors.OsyException.m_ToString(value) if isinstance(value, errors.OsyException) else type_name(value),
)

TYPE = LibraryType("Type", "class", "What `GetType()` and `typeof` give.", python=RuntimeType)
TYPE.add(
    "static Type Of<T>()",
    lambda named: RuntimeType("List" if named.kind == "array" else repr(named).partition("<")[0], named.cls),
    needs=("T",),
)
TYPE.attribute("string Name")
TYPE.attribute("string FullName")

ENUM = LibraryType("Enum", "class", "Every enum has the members here that are not static.")
ENUM.add("string Label { get; }", lambda member: member.label, inline="{0}.label")
ENUM.add("string ToString()", to_text)
ENUM.add("string ToString(string format)", format_value)
ENUM.add("int CompareTo(object target)", comparison.compare)
ENUM.add("bool HasFlag(object flag)", lambda value, flag: value.number & flag.number == flag.number)


def _of_enum(form: Callable[..., Any], target: Type | RuntimeType, *arguments: Any) -> Any:
    cls = target.enum if isinstance(target, RuntimeType) else target.cls
    if cls is None or not issubclass(cls, Enum):
        raise errors.ArgumentException("The type is not an enum.")
    return form(cls, *arguments)


def _is_defined(cls: type[Enum], value: Any) -> bool:
    return required(value, "value") in cls.members or value in cls.by_number


def _try_parse(cls: type[Enum], *arguments: Any) -> tuple[bool, Any]:
    return attempt(parse_enum, cls.at(0))(cls, *arguments)


_STATICS: tuple[tuple[str, str, str, Callable[..., Any]], ...] = (
    ("T", "Parse", "string value, bool ignoreCase = false", parse_enum),
    ("T[]", "GetValues", "", lambda cls: list(cls.members.values())),
    ("string[]", "GetNames", "", lambda cls: [str(name) for name in cls.members]),
    ("bool", "IsDefined", "T value", _is_defined),
    ("bool", "TryParse", "string value, out T result", _try_parse),
    ("bool", "TryParse", "string value, bool ignoreCase, out T result", _try_parse),
)
for returns, name, parameters, form in _STATICS:
    ENUM.add(f"static {returns} {name}<T>({parameters})", partial(_of_enum, form), needs=("T",))
    if name != "TryParse":
        untyped = f"static {returns} {name}(Type enumType{parameters and ', '}{parameters})"
        ENUM.add(re.sub(r"\bT\b", "object", untyped), partial(_of_enum, form))

HASH_CODE = LibraryType("HashCode", "static")
HASH_CODE.add(
    "static int Combine(params object[] values)",
    lambda values: wrap(hash(tuple(0 if each is None else hash_code(each) for each in values or ())), 32),
)

COMPARABLE = LibraryType("IComparable", "interface", "Gives a class an order.", parameters=("T",), python=Comparable)
COMPARABLE.add("int CompareTo(T other)", lambda value, other: comparison.compare(not_null(value), other))

EQUATABLE = LibraryType("IEquatable", "interface", "Gives a class its equality.", parameters=("T",), python=Equatable)
EQUATABLE.add("bool Equals(T other)", lambda value, other: comparison.equals(not_null(value), other))

DISPOSABLE = LibraryType("IDisposable", "interface", "What `using` takes.", python=Disposable)
DISPOSABLE.add("void Dispose()", lambda value: value.m_Dispose())

TYPES = (OBJECT, BASE, TYPE, ENUM, HASH_CODE, COMPARABLE, EQUATABLE, DISPOSABLE)
