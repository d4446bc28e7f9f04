"""Decimal arithmetic skips fitting where the result needs none, which must not change a digit or the scale."""

import random
from decimal import Decimal

import pytest

from osyflow.library import arithmetic
from osyflow.library.errors import OverflowException


def text_of(compute, *operands):
    try:
        return str(compute(*operands))
    except OverflowException:
        return "overflow"


@pytest.mark.parametrize("name", ["add", "subtract", "multiply"])
def test_the_result_is_the_fitted_exact_one(name):
    chance = random.Random(name)

    def number():
        digits = chance.choice([0, 1, 10**27, 2**96 - 1, chance.getrandbits(chance.randint(1, 96))])
        return Decimal(f"{chance.choice('+-')}{digits}E-{chance.choice([0, 0, 2, 14, 15, 28])}")

    for _ in range(5000):
        operands = number(), number()
        expected = text_of(arithmetic.fit_decimal, getattr(arithmetic.EXACT, name)(*operands))
        assert text_of(getattr(arithmetic, f"{name}_decimal"), *operands) == expected, operands
