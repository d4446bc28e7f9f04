"""C#'s checked arithmetic and numeric conversions. No operand is null.

`+`, `-`, `*` and negation of integers are Python's, followed by `check_int` or `check_long`. Those of doubles are
Python's as they are. Decimal arithmetic is `System.Decimal`'s: 96 bits of digits and a scale from 0 to 28, whatever the
thread's decimal context. `float(x)` converts any number to a double, and `Decimal(x)` an integer to a decimal.
"""

import math
from collections.abc import Callable
from decimal import MAX_EMAX, MIN_EMIN, ROUND_05UP, ROUND_HALF_EVEN, Clamped, Context, Decimal, Rounded

from osyflow.library.errors import DivideByZeroException, OverflowException

INT_MIN, INT_MAX = -(2**31), 2**31 - 1
LONG_MIN, LONG_MAX = -(2**63), 2**63 - 1
DECIMAL_MAX = Decimal(2**96 - 1)
MAX_SCALE = 28

EXACT = Context(prec=120, rounding=ROUND_05UP, Emin=MIN_EMIN, Emax=MAX_EMAX, traps=[])
"""Wide enough that only a quotient is ever rounded, and then in a way that is safe to round again."""
UNITS = tuple(Decimal((0, (1,), -scale)) for scale in range(MAX_SCALE + 1))
"""One unit in the last place, by scale."""
_FITTING = Context(prec=MAX_SCALE, Emin=-1, Emax=MAX_SCALE - 1, clamp=1, traps=[Rounded, Clamped])
"""Raises unless the exact result has at most 28 digits and a scale from 0 to 28, and so needs no fitting."""
_FIFTEEN_DIGITS = Context(prec=15, rounding=ROUND_HALF_EVEN, traps=[])


def check_int(value: int) -> int:
    if -2147483648 <= value <= 2147483647:
        return value
    raise OverflowException


def check_long(value: int) -> int:
    if -9223372036854775808 <= value <= 9223372036854775807:
        return value
    raise OverflowException


def divide_int(left: int, right: int) -> int:
    return check_int(divide_long(left, right))


def divide_long(left: int, right: int) -> int:
    if not right:
        raise DivideByZeroException
    return check_long(left // right) if (left < 0) == (right < 0) else -(-left // right)


def remainder(left: int, right: int) -> int:
    """`%` of ints or longs."""
    if not right:
        raise DivideByZeroException
    return left % abs(right) if left >= 0 else -(-left % abs(right))


def wrap(value: int, bits: int) -> int:
    """The signed integer that has the value's low bits."""
    half = 1 << bits - 1
    return (value + half) % (half * 2) - half


def shift_left(value: int, count: int, bits: int) -> int:
    """`bits` is 32 or 64. A shift drops bits and never overflows."""
    return wrap(value << count % bits, bits)


def shift_right(value: int, count: int, bits: int) -> int:
    return value >> count % bits


def shift_right_unsigned(value: int, count: int, bits: int) -> int:
    return wrap(value % (1 << bits) >> count % bits, bits)


def divide_double(left: float, right: float) -> float:
    if right:
        return left / right
    return left * math.copysign(math.inf, right)


def remainder_double(left: float, right: float) -> float:
    return math.fmod(left, right) if right and not math.isinf(left) else math.nan


def fit_decimal(value: Decimal) -> Decimal:
    """Round any finite `Decimal` to one that `System.Decimal` can hold. Zero has no sign."""
    text = str(value)
    if len(text) <= MAX_SCALE and "E" not in text and "e" not in text:
        return value or value.copy_abs()
    exponent = value.as_tuple().exponent
    assert isinstance(exponent, int)
    room = MAX_SCALE - value.adjusted() if value else MAX_SCALE
    for scale in range(min(max(-exponent, 0), MAX_SCALE, room), -1, -1):
        rounded = value.quantize(UNITS[scale], ROUND_HALF_EVEN, EXACT)
        if rounded.scaleb(scale, EXACT).copy_abs() <= DECIMAL_MAX:
            return rounded or rounded.copy_abs()
    raise OverflowException("Value was either too large or too small for a Decimal.")


def _fitted(operation: str) -> Callable[[Decimal, Decimal], Decimal]:
    quickly, exactly = getattr(_FITTING, operation), getattr(EXACT, operation)

    def operate(left: Decimal, right: Decimal) -> Decimal:
        try:
            result: Decimal = quickly(left, right)
        except Rounded, Clamped:
            return fit_decimal(exactly(left, right))
        return result or result.copy_abs()

    return operate


add_decimal, subtract_decimal, multiply_decimal = map(_fitted, ("add", "subtract", "multiply"))


def divide_decimal(left: Decimal, right: Decimal) -> Decimal:
    if not right:
        raise DivideByZeroException
    quotient = EXACT.divide(left, right)
    fitted = fit_decimal(quotient)
    return fitted if fitted == quotient else fit_decimal(fitted.normalize(EXACT))


def remainder_decimal(left: Decimal, right: Decimal) -> Decimal:
    if not right:
        raise DivideByZeroException
    return left if left.copy_abs() < right.copy_abs() else fit_decimal(EXACT.remainder(left, right))


def negate_decimal(value: Decimal) -> Decimal:
    return value.copy_negate() if value else value


def _truncate(value: int | float | Decimal, low: int, high: int) -> int:
    if math.isfinite(value) and low <= (whole := int(value)) <= high:
        return whole
    raise OverflowException


def to_byte(value: int | float | Decimal) -> int:
    """The cast, from any number. So are those that follow."""
    return _truncate(value, 0, 255)


def to_int(value: int | float | Decimal) -> int:
    return _truncate(value, INT_MIN, INT_MAX)


def to_long(value: int | float | Decimal) -> int:
    return _truncate(value, LONG_MIN, LONG_MAX)


def to_char(value: int | float | Decimal) -> str:
    return chr(_truncate(value, 0, 0xFFFF))


def to_decimal(value: int | float | Decimal) -> Decimal:
    """A double keeps 15 significant digits."""
    if not isinstance(value, float):
        return Decimal(value)
    if not math.isfinite(value):
        raise OverflowException("Value was either too large or too small for a Decimal.")
    return fit_decimal(fit_decimal(_FIFTEEN_DIGITS.create_decimal_from_float(value)).normalize(EXACT))
