"""The checks that members make of their arguments, with .NET's exceptions."""

from osyflow.library.errors import ArgumentException, ArgumentNullException, ArgumentOutOfRangeException


def required[T](value: T | None, parameter: str) -> T:
    if value is None:
        raise ArgumentNullException().about(parameter)
    return value


def within(value: int, low: int, high: int, parameter: str) -> int:
    if not low <= value <= high:
        raise ArgumentOutOfRangeException(f"The value {value} is not between {low} and {high}.").about(parameter)
    return value


def not_negative(value: int, parameter: str) -> int:
    if value < 0:
        raise ArgumentOutOfRangeException(f"The value {value} must not be negative.").about(parameter)
    return value


def section(size: int, start: int, count: int | None, parameter: str = "startIndex") -> slice:
    """`count` elements of a string from `start`, or all the rest."""
    within(start, 0, size, parameter)
    return slice(start, size if count is None else start + within(count, 0, size - start, "length"))


def list_section(size: int, index: int, count: int) -> slice:
    if not_negative(index, "index") + not_negative(count, "count") > size:
        raise ArgumentException("Offset and length were out of bounds for the collection.")
    return slice(index, index + count)
