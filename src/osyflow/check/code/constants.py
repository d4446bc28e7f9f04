"""Arithmetic on constants, done with the functions that run time uses. A failure is an `OsyException`."""

import operator
from collections.abc import Callable
from decimal import Decimal
from typing import Any

from osyflow.check import typed
from osyflow.check.types import BOOL, BYTE, CHAR, DECIMAL, DOUBLE, INT, LONG, STRING, Type
from osyflow.library import arithmetic

FOLDABLE: frozenset[Type] = frozenset({BOOL, BYTE, INT, LONG, DOUBLE, DECIMAL, CHAR, STRING})
ZEROS: dict[Type, typed.Value] = {BOOL: False, BYTE: 0, INT: 0, LONG: 0, DOUBLE: 0.0, DECIMAL: Decimal(0), CHAR: "\0"}

_Operation = Callable[[Any, Any], Any]

_CASTS: dict[Type, Callable[[Any], typed.Value]] = {
    BYTE: arithmetic.to_byte,
    INT: arithmetic.to_int,
    LONG: arithmetic.to_long,
    CHAR: arithmetic.to_char,
    DOUBLE: float,
    DECIMAL: arithmetic.to_decimal,
}
_COMPARISONS: dict[str, _Operation] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_PLAIN: dict[str, _Operation] = {"+": operator.add, "-": operator.sub, "*": operator.mul}
_BITWISE: dict[str, _Operation] = {"&": operator.and_, "|": operator.or_, "^": operator.xor}
_WHOLE = _PLAIN | _BITWISE | {"/": arithmetic.divide_long, "%": arithmetic.remainder}
_OPERATIONS: dict[Type, dict[str, _Operation]] = {
    BOOL: _BITWISE,
    INT: _WHOLE,
    LONG: _WHOLE,
    DOUBLE: _PLAIN | {"/": arithmetic.divide_double, "%": arithmetic.remainder_double},
    DECIMAL: {
        "+": arithmetic.add_decimal,
        "-": arithmetic.subtract_decimal,
        "*": arithmetic.multiply_decimal,
        "/": arithmetic.divide_decimal,
        "%": arithmetic.remainder_decimal,
    },
}
_SHIFTS = {"<<": arithmetic.shift_left, ">>": arithmetic.shift_right, ">>>": arithmetic.shift_right_unsigned}


def cast(value: Any, target: Type) -> typed.Value:
    return _CASTS[target](ord(value) if isinstance(value, str) else value)


def unary(symbol: str, value: Any, type_: Type) -> typed.Value:
    if symbol == "!":
        return not value
    if type_ == DECIMAL:
        return arithmetic.negate_decimal(value)
    return _in_range(~value if symbol == "~" else -value, type_)


def binary(symbol: str, left: Any, right: Any, type_: Type) -> typed.Value:
    if symbol in _COMPARISONS:
        return bool(_COMPARISONS[symbol](left, right))
    if symbol in _SHIFTS:
        return _SHIFTS[symbol](left, right, 32 if type_ == INT else 64)
    return _in_range(_OPERATIONS[type_][symbol](left, right), type_)


def _in_range(value: Any, type_: Type) -> typed.Value:
    checked: typed.Value = cast(value, type_) if type_ in (INT, LONG) else value
    return checked
