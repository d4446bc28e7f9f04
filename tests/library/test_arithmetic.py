import decimal
import math
from decimal import Decimal
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from osyflow.library import arithmetic
from osyflow.library.errors import OverflowException
from osyflow.library.formatting import to_text
from osyflow.library.parsing import parse_decimal, parse_double

quick = settings(derandomize=True, max_examples=150, deadline=None, database=None)
LARGEST = 2**96 - 1
decimals = st.builds(
    lambda digits, scale: Decimal(f"{digits}E-{scale}"), st.integers(-LARGEST, LARGEST), st.integers(0, 28)
)
longs = st.integers(-(2**63) + 1, 2**63 - 1)


def nearest(exact):
    """The closest number that has 96 bits of digits and a scale of at most 28, or None."""
    for scale in range(28, -1, -1):
        digits = round(exact * 10**scale)
        if abs(digits) <= LARGEST:
            return Fraction(digits, 10**scale)
    return None


@quick
@given(decimals, decimals.filter(bool))
def test_decimal_results_are_the_nearest_whatever_the_threads_context(left, right):
    a, b = Fraction(left), Fraction(right)
    for operation, exact in [
        (arithmetic.add_decimal, a + b),
        (arithmetic.subtract_decimal, a - b),
        (arithmetic.multiply_decimal, a * b),
        (arithmetic.divide_decimal, a / b),
        (arithmetic.remainder_decimal, a - b * math.trunc(a / b)),
    ]:
        with decimal.localcontext(prec=2, rounding=decimal.ROUND_UP):
            if nearest(exact) is None:
                with pytest.raises(OverflowException):
                    operation(left, right)
            else:
                result = operation(left, right)
                assert Fraction(result) == nearest(exact)
                assert -28 <= result.as_tuple().exponent <= 0


@quick
@given(longs, longs.filter(bool))
def test_division_truncates_and_the_remainder_makes_up_the_rest(left, right):
    quotient = arithmetic.divide_long(left, right)
    assert quotient == math.trunc(Fraction(left, right))
    assert quotient * right + arithmetic.remainder(left, right) == left


@quick
@given(st.floats(allow_nan=False), decimals)
def test_numbers_read_back_from_their_text(double, exact):
    assert repr(parse_double(to_text(double))) == repr(double)
    assert parse_decimal(to_text(exact)).as_tuple() == exact.as_tuple()


@pytest.mark.parametrize(
    ("double", "text"),
    [(0.1 + 0.2, "0.3"), (1e20, "100000000000000000000"), (1 / 3, "0.333333333333333"), (1e-40, "0")],
)
def test_a_double_becomes_a_decimal_of_fifteen_digits(double, text):
    assert to_text(arithmetic.to_decimal(double)) == text


@pytest.mark.parametrize("double", [math.nan, math.inf, 1e29])
@pytest.mark.parametrize("cast", [arithmetic.to_decimal, arithmetic.to_int, arithmetic.to_long])
def test_a_double_that_does_not_fit_overflows(cast, double):
    with pytest.raises(OverflowException):
        cast(double)
