"""C#'s default equality and order, for values of any type."""

from collections.abc import Callable, Sequence
from datetime import date, time, timedelta
from decimal import Decimal
from functools import cmp_to_key
from typing import Any

from osyflow.library.errors import InvalidOperationException
from osyflow.library.values import MUTABLE, type_name

_ORDERED = (int, float, Decimal, str, date, time, timedelta)


def equals(left: Any, right: Any) -> bool:
    """`Equals` of two values of one static type. Collections are equal only to themselves, and NaN equals NaN."""
    if left is right:
        return True
    if type(left) in MUTABLE:
        return False
    return bool(left == right) or (type(left) is float and left != left and right != right)


def equals_boxed(left: Any, right: Any) -> bool:
    """`Equals` of two values held as `object`: an int is not equal to a long, nor an enum to its name."""
    if isinstance(left, _ORDERED) and type(left) is not type(right):
        return False
    return equals(left, right)


def same(left: Any, right: Any) -> bool:
    """`==` of two values held as `object`. Strings count as interned, and boxes of equal values as one box."""
    return left is right or (isinstance(left, _ORDERED) and equals_boxed(left, right))


def compare(left: Any, right: Any) -> int:
    """-1, 0 or 1. Null comes first, then NaN."""
    if left is None or right is None:
        return (left is not None) - (right is not None)
    if isinstance(left, _ORDERED):
        if left != left or right != right:
            return int(left == left) - int(right == right)
        return int(left > right) - int(left < right)
    if hasattr(left, "m_CompareTo"):
        return int(left.m_CompareTo(right))
    if left is right:
        return 0
    raise InvalidOperationException(f"Failed to compare two elements: '{type_name(left)}' has no order.")


def sort_key(keys: Sequence[Any]) -> Callable[[Any], Any]:
    """The quickest key function that puts these values in the order of `compare`."""
    if all(isinstance(key, _ORDERED) and key == key for key in keys):
        return lambda key: key
    return cmp_to_key(compare)
