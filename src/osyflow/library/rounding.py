"""`Round`, `Floor` and their kin, for decimals and doubles."""

import decimal
import math
from decimal import Decimal

from osyflow.library.arithmetic import EXACT, MAX_SCALE, UNITS, fit_decimal
from osyflow.library.guards import within

_MODES = {
    "ToEven": decimal.ROUND_HALF_EVEN,
    "AwayFromZero": decimal.ROUND_HALF_UP,
    "ToZero": decimal.ROUND_DOWN,
    "ToNegativeInfinity": decimal.ROUND_FLOOR,
    "ToPositiveInfinity": decimal.ROUND_CEILING,
}


def round_decimal(value: Decimal, places: int = 0, mode: str = "ToEven") -> Decimal:
    """`mode` is a `MidpointRounding`. Rounding never adds digits."""
    rounded = value.quantize(UNITS[within(places, 0, MAX_SCALE, "decimals")], _MODES[mode], EXACT)
    return value if rounded == value and int(value.as_tuple().exponent) >= -places else fit_decimal(rounded)


def round_double(value: float, places: int = 0, mode: str = "ToEven") -> float:
    """Like .NET, this scales in floating point first."""
    scale = float(10 ** within(places, 0, 15, "digits"))
    if not abs(value) < 1e16:
        return value
    return math.copysign(float(Decimal(value * scale).to_integral_value(_MODES[mode])) / scale, value)
