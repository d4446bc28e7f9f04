"""What an old version's code calls to use the current program's rows and enums as it knew them."""

from collections.abc import Callable, Mapping
from decimal import Decimal
from typing import Any

from osyflow.library import arithmetic
from osyflow.library.errors import NullReferenceException, OverflowException
from osyflow.library.values import Enum

_CONVERSIONS: dict[str, Callable[[Any], Any]] = {
    "int": arithmetic.to_int,
    "long": arithmetic.to_long,
    "double": float,
    "decimal": arithmetic.to_decimal,
}


class View:
    """A row with the methods, computed members and field types of the old version.

    `classes` gives the old version's class for each row class that it knows. No row is ever an instance of those.
    """

    __slots__ = ("_class", "_row")

    def __init__(self, classes: Mapping[type, type], row: Any) -> None:
        if row is None:
            raise NullReferenceException
        object.__setattr__(self, "_row", row)
        object.__setattr__(self, "_class", next(classes[each] for each in type(row).__mro__ if each in classes))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._class, name).__get__(self._row)

    def __setattr__(self, name: str, value: Any) -> None:
        getattr(self._class, name).__set__(self._row, value)


def convert(value: int | float | Decimal | None, kind: str) -> Any:
    return None if value is None else _CONVERSIONS[kind](value)


def widened_field(name: str, was: str, now: str) -> property:
    """A value that the old type cannot hold throws, since code that read it rounded could write it back so."""
    attribute = f"m_{name}"

    def read(row: Any) -> Any:
        value = getattr(row, attribute)
        narrowed = convert(value, was)
        if convert(narrowed, now) != value:
            raise OverflowException(f"{row.entity.name}.{name} is {value}, and this run's version reads it as {was}.")
        return narrowed

    return property(read, lambda row, value: setattr(row, attribute, convert(value, now)))


def number_of(numbers: Mapping[str, int], member: Enum) -> int:
    """`numbers` are those that the old version gave."""
    return numbers.get(member, member.number)


def member_at(numbers: Mapping[str, int], enum: type[Enum], number: int) -> Enum:
    name = next((name for name, each in numbers.items() if each == number), "")
    return enum.members.get(name) or enum.at(number)
