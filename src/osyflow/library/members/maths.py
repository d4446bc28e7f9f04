"""`Math` and `Random`."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

from osyflow.library.arithmetic import INT_MAX, check_int, check_long, divide_double
from osyflow.library.context import current
from osyflow.library.declare import LibraryType, Sql
from osyflow.library.errors import ArgumentException, ArithmeticException
from osyflow.library.guards import not_negative, within
from osyflow.library.rounding import round_decimal, round_double
from osyflow.library.values import Object

MATH = LibraryType("Math", "static")
MATH.constant("double PI", math.pi)
MATH.constant("double E", math.e)
MATH.constant("double Tau", math.tau)

# PostgreSQL rounds a numeric's ties away from zero, and pads it to the scale asked for.
_PLACES = "CAST(least({1}, scale({0})) AS integer)"
_UNIT = f"CAST('1e-' || {_PLACES} AS numeric)"
_TO_EVEN = (
    f"(CASE WHEN abs({{0}} - trunc({{0}}, {_PLACES})) * power(10.0, {_PLACES}) = 0.5"
    f" THEN round({{0}} * 0.5, {_PLACES}) * 2 ELSE round({{0}}, {_PLACES}) END)"
)
_BY_MODE = (
    f"(CASE {{2}} WHEN 'ToEven' THEN {_TO_EVEN} WHEN 'AwayFromZero' THEN round({{0}}, {_PLACES})"
    f" WHEN 'ToZero' THEN trunc({{0}}, {_PLACES})"
    f" WHEN 'ToNegativeInfinity' THEN round(floor({{0}} * power(10.0, {_PLACES})) * {_UNIT}, {_PLACES})"
    f" WHEN 'ToPositiveInfinity' THEN round(ceil({{0}} * power(10.0, {_PLACES})) * {_UNIT}, {_PLACES})"
    " END)"
)
_ROUND_SQL = {
    "decimal": (
        Sql(_TO_EVEN.replace("{1}", "0")),
        Sql(_TO_EVEN),
        Sql(_BY_MODE.replace("{1}", "0").replace("{2}", "{1}")),
        Sql(_BY_MODE),
    ),
    "double": (
        Sql("round({0})"),
        Sql("(round({0} * power(CAST(10 AS float8), {1})) / power(CAST(10 AS float8), {1}))"),
        None,
        None,
    ),
}


def declare_rounding(owner: LibraryType, kind: str) -> None:
    form: Any = round_decimal if kind == "decimal" else round_double
    value, places = (f"{kind} d", "int decimals") if kind == "decimal" else (f"{kind} value", "int digits")
    whole, to_places, by_mode, both = _ROUND_SQL[kind]
    owner.add(f"static {kind} Round({value})", form, sql=whole)
    owner.add(f"static {kind} Round({value}, {places})", form, sql=to_places)
    owner.add(f"static {kind} Round({value}, MidpointRounding mode)", lambda x, mode: form(x, 0, mode), sql=by_mode)
    owner.add(f"static {kind} Round({value}, {places}, MidpointRounding mode)", form, sql=both)
    for name, mode, function in (
        ("Floor", "ToNegativeInfinity", "floor"),
        ("Ceiling", "ToPositiveInfinity", "ceil"),
        ("Truncate", "ToZero", "trunc"),
    ):
        owner.add(f"static {kind} {name}({value})", partial(form, mode=mode), sql=Sql(function + "({0})"))


def _minimum(left: Any, right: Any) -> Any:
    return left if left < right or left != left else right


def _maximum(left: Any, right: Any) -> Any:
    return left if left >= right or left != left else right


def _clamp(value: Any, low: Any, high: Any) -> Any:
    if low > high:
        raise ArgumentException(f"'{low}' cannot be greater than {high}.")
    return low if value < low else high if value > high else value


def _sign(value: Any) -> int:
    if value != value:
        raise ArithmeticException("Function does not accept floating point Not-a-Number values.")
    return int(value > 0) - int(value < 0)


_ABSOLUTE: dict[str, Callable[[Any], Any]] = {
    "int": lambda value: check_int(abs(value)),
    "long": lambda value: check_long(abs(value)),
    "double": abs,
    "decimal": lambda value: value.copy_abs(),
}
for kind, absolute in _ABSOLUTE.items():
    pair = f"({kind} val1, {kind} val2)"
    MATH.add(f"static {kind} Abs({kind} value)", absolute, sql=Sql("abs({0})"))
    MATH.add(
        f"static {kind} Min{pair}", _minimum, sql=Sql("(CASE WHEN {0} < {1} THEN {0} WHEN {0} >= {1} THEN {1} END)")
    )
    MATH.add(
        f"static {kind} Max{pair}", _maximum, sql=Sql("(CASE WHEN {0} < {1} THEN {1} WHEN {0} >= {1} THEN {0} END)")
    )
    MATH.add(
        f"static {kind} Clamp({kind} value, {kind} min, {kind} max)",
        _clamp,
        sql=Sql("(CASE WHEN {0} < {1} THEN {1} WHEN {0} > {2} THEN {2} ELSE {0} END)"),
    )
    MATH.add(f"static int Sign({kind} value)", _sign, sql=Sql("CAST(sign({0}) AS bigint)"))
declare_rounding(MATH, "double")
declare_rounding(MATH, "decimal")


def _total(function: Callable[[float], float], odd: bool = False) -> Callable[[float], float]:
    """Python throws where IEEE 754 gives NaN or an infinity."""

    def call(value: float) -> float:
        try:
            return function(value)
        except ValueError:
            return -math.inf if value == 0 else math.nan
        except OverflowError:
            return math.copysign(math.inf, value) if odd else math.inf

    return call


for name in "Sqrt Cbrt Exp Log Log2 Log10 Sin Cos Tan Asin Acos Atan Sinh Cosh Tanh".split():  # noqa: SIM905
    MATH.add(
        f"static double {name}(double d)",
        _total(getattr(math, name.lower()), odd=name == "Sinh"),
        sql=Sql("(CASE WHEN {0} < 0 THEN 'NaN' ELSE sqrt({0}) END)") if name == "Sqrt" else None,
    )
_log = _total(math.log)
MATH.add("static double Log(double a, double newBase)", lambda value, base: divide_double(_log(value), _log(base)))
MATH.add("static double Atan2(double y, double x)", math.atan2)
MATH.add("static double CopySign(double x, double y)", math.copysign)


@MATH.member("static double Pow(double x, double y)", sql=Sql("power({0}, {1})"))
def power(base: float, exponent: float) -> float:
    try:
        return math.pow(base, exponent)
    except ValueError, OverflowError:
        if base < 0 and exponent % 1:
            return math.nan
        return math.copysign(math.inf, base) if exponent % 2 == 1 else math.inf


class Random(Object):
    __slots__ = ()


def _next(_: Random, low: int, high: int) -> int:
    within(low, -INT_MAX - 1, high, "minValue")
    return current.get().random.randrange(low, high) if low < high else low


RANDOM = LibraryType("Random", "class", "Draws from the engine's source, so it takes no seed.", python=Random)
RANDOM.add("new()", Random)
RANDOM.add("static Random Shared { get; }", Random)
RANDOM.add("int Next()", lambda self: _next(self, 0, INT_MAX), effects=("impure",))
RANDOM.add(
    "int Next(int maxValue)", lambda self, high: _next(self, 0, not_negative(high, "maxValue")), effects=("impure",)
)
RANDOM.add("int Next(int minValue, int maxValue)", _next, effects=("impure",))
RANDOM.add("double NextDouble()", lambda _: current.get().random.random(), effects=("impure",))

TYPES = (MATH, RANDOM)
