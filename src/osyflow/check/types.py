"""Static types. They are immutable values: compare them with `==`, and use them as keys.

A `Builtin` goes by the library's name for it, so `List<int>` is `Builtin("List", (INT,))`. Arrays are `Array<T>`,
except `byte[]`, which is `BYTES`. `Func` has its result last. Only a value type is ever wrapped in `Nullable`:
`string?` is `string`, and `Keeper?` is `Keeper`.
"""

from functools import cache
from typing import TYPE_CHECKING

from msgspec import Struct

from osyflow.library import declare

if TYPE_CHECKING:
    from osyflow.check import symbols


class Builtin(Struct, frozen=True, cache_hash=True):
    """A primitive, or a type of the library or of the engine, such as `Query<T>`, `Task<T>` and `Saga`."""

    name: str
    arguments: tuple[Type, ...] = ()

    def __str__(self) -> str:
        if self.name in ("Array", "T[,]") and self.arguments:
            return f"{self.arguments[0]}[{',' * (self.name != 'Array')}]"
        return f"{self.name}<{', '.join(map(str, self.arguments))}>" if self.arguments else self.name


class Nullable(Struct, frozen=True):
    """Make one with `nullable`."""

    inner: Type

    def __str__(self) -> str:
        return f"{self.inner}?"


class EntityType(Struct, frozen=True):
    entity: symbols.Entity

    def __str__(self) -> str:
        return self.entity.name


class ClassType(Struct, frozen=True):
    """A class or an interface of the program."""

    declaration: symbols.Class

    def __str__(self) -> str:
        return self.declaration.name


class EnumType(Struct, frozen=True):
    """An enum of the program. The library's enums are `Builtin`s."""

    enum: symbols.Enum

    def __str__(self) -> str:
        return self.enum.name


class Anonymous(Struct, frozen=True):
    """The type of `new { a = 1 }`. Two with the same members in the same order are the same type."""

    members: tuple[tuple[str, Type], ...]

    def __str__(self) -> str:
        return "{ " + ", ".join(f"{type_} {name}" for name, type_ in self.members) + " }"


class TypeVariable(Struct, frozen=True):
    """The `T` of a library signature. It never appears in a typed tree."""

    name: str

    def __str__(self) -> str:
        return self.name


Type = Builtin | Nullable | EntityType | ClassType | EnumType | Anonymous | TypeVariable

ERROR = Builtin("?")
"""Stands where a mistake has been reported. It converts to and from everything, so that nothing more is said."""
NULL = Builtin("null")
VOID = Builtin("void")
OBJECT = Builtin("object")
BOOL = Builtin("bool")
BYTE = Builtin("byte")
INT = Builtin("int")
LONG = Builtin("long")
DOUBLE = Builtin("double")
DECIMAL = Builtin("decimal")
CHAR = Builtin("char")
STRING = Builtin("string")
DATE_TIME = Builtin("DateTime")
DATE_ONLY = Builtin("DateOnly")
TIME_ONLY = Builtin("TimeOnly")
TIME_SPAN = Builtin("TimeSpan")
GUID = Builtin("Guid")
BYTES = Builtin("Array", (BYTE,))
EXCEPTION = Builtin("Exception")
TASK = Builtin("Task")
SAGA = Builtin("Saga")

IMPLEMENTABLE = ("IComparable", "IEquatable", "IDisposable")
"""The library's interfaces that a class may name."""

INTEGRAL: frozenset[Type] = frozenset({BYTE, INT, LONG})
NUMERIC: frozenset[Type] = INTEGRAL | {DOUBLE, DECIMAL}


@cache
def _library_kind(name: str) -> str | None:
    declared = declare.find_type(name)
    return None if declared is None else declared.kind


def is_enum(type_: Type) -> bool:
    return _library_kind(type_.name) == "enum" if isinstance(type_, Builtin) else isinstance(type_, EnumType)


def is_value_type(type_: Type) -> bool:
    """Whether it excludes null. A `Nullable` is not one."""
    if isinstance(type_, Builtin):
        return _library_kind(type_.name) in ("struct", "enum")
    return isinstance(type_, EnumType)


def nullable(type_: Type) -> Type:
    """`T?`, which is `T` itself if that already admits null."""
    return Nullable(type_) if is_value_type(type_) else type_


def underlying(type_: Type) -> Type:
    """`T` without its `?`."""
    return type_.inner if isinstance(type_, Nullable) else type_


def is_named(type_: Type, *names: str) -> bool:
    """Whether it is a `Builtin` of one of these names, with any arguments."""
    return isinstance(type_, Builtin) and type_.name in names


def has_error(type_: Type) -> bool:
    if isinstance(type_, Builtin):
        return type_.name == "?" or any(map(has_error, type_.arguments))
    return isinstance(type_, Anonymous) and any(has_error(member) for _, member in type_.members)


def array_of(element: Type) -> Builtin:
    return Builtin("Array", (element,))


def list_of(element: Type) -> Builtin:
    return Builtin("List", (element,))


def sequence_of(element: Type) -> Builtin:
    return Builtin("IEnumerable", (element,))


def query_of(element: Type) -> Builtin:
    """A query that the database runs. `element` is the entity at first, and whatever `Select` makes of it."""
    return Builtin("Query", (element,))


def task_of(result: Type) -> Builtin:
    return TASK if result == VOID else Builtin("Task", (result,))


def task_result(type_: Type) -> Type | None:
    """What awaiting it gives (`VOID` for a plain `Task`), or None if it is no task."""
    if not isinstance(type_, Builtin) or type_.name != "Task":
        return None
    return type_.arguments[0] if type_.arguments else VOID


def delegate_of(parameters: tuple[Type, ...], result: Type) -> Builtin:
    return Builtin("Action", parameters) if result == VOID else Builtin("Func", (*parameters, result))


def delegate_signature(type_: Type) -> tuple[tuple[Type, ...], Type] | None:
    """The parameters and result of a `Func` or an `Action`, or None if it is neither."""
    if isinstance(type_, Builtin):
        if type_.name == "Func":
            return type_.arguments[:-1], type_.arguments[-1]
        if type_.name == "Action":
            return type_.arguments, VOID
    return None
