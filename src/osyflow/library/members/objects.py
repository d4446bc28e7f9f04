"""What every value has, and what every enum has."""

from typing import Any
from zlib import crc32

from osyflow.library import comparison, errors
from osyflow.library.arithmetic import wrap
from osyflow.library.declare import LibraryType
from osyflow.library.formatting import format_value, to_text
from osyflow.library.guards import required
from osyflow.library.parsing import attempt, parse_enum
from osyflow.library.values import Object, hash_key, kind_of, not_null, type_name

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
    __slots__ = ("m_FullName", "m_Name")

    def __init__(self, value: Any) -> None:
        self.m_Name = _DOTNET_NAMES.get(kind_of(value)) or type_name(value)
        self.m_FullName = errors.full_name(type(value)) if isinstance(value, Exception) else self.m_Name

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
OBJECT.add("Type GetType()", lambda value: RuntimeType(not_null(value)))
OBJECT.add("static bool Equals(object objA, object objB)", comparison.equals_boxed)
OBJECT.add("static bool ReferenceEquals(object objA, object objB)", comparison.same)

TYPE = LibraryType("Type", "class", "What `GetType()` gives.", python=RuntimeType)
TYPE.attribute("string Name")
TYPE.attribute("string FullName")

ENUM = LibraryType("Enum", "class", "Every enum has the members here that are not static.")
ENUM.add("string Label { get; }", lambda member: member.label, inline="{0}.label")
ENUM.add("string ToString()", to_text)
ENUM.add("string ToString(string format)", format_value)
ENUM.add("int CompareTo(object target)", comparison.compare)
ENUM.add("bool HasFlag(object flag)", lambda value, flag: value.number & flag.number == flag.number)
for signature, form in {
    "T Parse<T>(string value, bool ignoreCase = false)": parse_enum,
    "T[] GetValues<T>()": lambda cls: list(cls.members.values()),
    "string[] GetNames<T>()": lambda cls: [str(name) for name in cls.members],
    "bool IsDefined<T>(T value)": lambda cls, value: required(value, "value") in cls.members,
    "bool TryParse<T>(string value, out T result)": lambda cls, text: attempt(parse_enum, cls.at(0))(cls, text),
    "bool TryParse<T>(string value, bool ignoreCase, out T result)": (
        lambda cls, text, ignore_case: attempt(parse_enum, cls.at(0))(cls, text, ignore_case)
    ),
}.items():

    def _of_enum(target: Any, *arguments: Any, form: Any = form) -> Any:
        if target.kind != "enum":
            raise errors.ArgumentException(f"The type '{target}' is not an enum.")
        return form(target.cls, *arguments)

    ENUM.add(f"static {signature}", _of_enum, needs=("T",))

COMPARABLE = LibraryType("IComparable", "interface", "Gives a class an order.", parameters=("T",))
COMPARABLE.add("int CompareTo(T other)", lambda value, other: comparison.compare(not_null(value), other))

DISPOSABLE = LibraryType("IDisposable", "interface", "What `using` takes.")
DISPOSABLE.add("void Dispose()", lambda value: value.m_Dispose())

TYPES = (OBJECT, TYPE, ENUM, COMPARABLE, DISPOSABLE)
