"""`bool` and the number types."""

import math
import sys
from collections.abc import Callable
from decimal import Decimal
from functools import partial
from typing import Any

from osyflow.library import arithmetic, comparison, parsing
from osyflow.library.declare import LibraryType, Sql
from osyflow.library.formatting import format_value, to_text
from osyflow.library.members.maths import declare_rounding
from osyflow.library.values import Object, Type, box


class CultureInfo(Object):
    __slots__ = ()


def declare_scalar(declared: LibraryType, parse: Callable[[Any], Any], text: Sql | None = None) -> None:
    """Declare what all the simple value types have."""
    name: Any = declared.name
    try_parse = parsing.attempt(parse, Type(name).default())
    declared.add(f"static {name} Parse(string s)", parse)
    declared.add(f"static {name} Parse(string s, CultureInfo provider)", lambda text, _: parse(text))
    declared.add(f"static bool TryParse(string s, out {name} result)", try_parse)
    declared.add(
        f"static bool TryParse(string s, CultureInfo provider, out {name} result)", lambda text, _: try_parse(text)
    )
    if name in (*parsing.RANGES, "double", "decimal"):
        styled, start = partial(parsing.parse_styled, name), "string s, NumberStyles style, CultureInfo provider"
        declared.add(f"static {name} Parse({start} = null)", styled)
        declared.add(f"static bool TryParse({start}, out {name} result)", parsing.attempt(styled, Type(name).default()))
    declared.add(f"int CompareTo({name} value)", comparison.compare)
    declared.add(f"bool Equals({name} obj)", comparison.equals, sql=Sql("({0} = {1})"))
    declared.add("string ToString()", to_text, sql=text)
    declared.add("string ToString(CultureInfo provider)", lambda value, _: to_text(value))
    if name not in ("bool", "char"):
        for signature in ("string ToString(string format)", "string ToString(string format, CultureInfo provider)"):
            declared.add(signature, lambda value, pattern, _=None: format_value(box(value, name), pattern))


def _integer(name: str) -> LibraryType:
    declared = LibraryType(name, "struct", ordered=True)
    declared.constant(f"{name} MinValue", parsing.RANGES[name][0])
    declared.constant(f"{name} MaxValue", parsing.RANGES[name][1])
    declare_scalar(declared, partial(parsing.parse_integer, kind=name), Sql("CAST({0} AS text)", "CAST({0} AS TEXT)"))
    return declared


BOOL = LibraryType("bool", "struct")
declare_scalar(BOOL, parsing.parse_bool, Sql("initcap(CAST({0} AS text))"))

DOUBLE = LibraryType("double", "struct", ordered=True)
declare_scalar(DOUBLE, parsing.parse_double)
DOUBLE.constant("double MinValue", -sys.float_info.max)
DOUBLE.constant("double MaxValue", sys.float_info.max)
DOUBLE.constant("double Epsilon", math.ulp(0.0))
DOUBLE.constant("double NaN", math.nan)
DOUBLE.constant("double PositiveInfinity", math.inf)
DOUBLE.constant("double NegativeInfinity", -math.inf)
DOUBLE.add("static bool IsNaN(double d)", math.isnan)
DOUBLE.add("static bool IsFinite(double d)", math.isfinite)
DOUBLE.add("static bool IsInfinity(double d)", math.isinf)
DOUBLE.add("static bool IsPositiveInfinity(double d)", lambda value: value == math.inf)
DOUBLE.add("static bool IsNegativeInfinity(double d)", lambda value: value == -math.inf)

DECIMAL = LibraryType("decimal", "struct", ordered=True)
declare_scalar(DECIMAL, parsing.parse_decimal, Sql("CAST({0} AS text)"))
declare_rounding(DECIMAL, "decimal")
DECIMAL.constant("decimal MinValue", arithmetic.DECIMAL_MAX.copy_negate())
DECIMAL.constant("decimal MaxValue", arithmetic.DECIMAL_MAX)
DECIMAL.constant("decimal Zero", Decimal(0))
DECIMAL.constant("decimal One", Decimal(1))
DECIMAL.constant("decimal MinusOne", Decimal(-1))
DECIMAL.add("byte Scale { get; }", lambda value: -value.as_tuple().exponent, sql=Sql("scale({0})"))
DECIMAL.add("static decimal Add(decimal d1, decimal d2)", arithmetic.add_decimal)
DECIMAL.add("static decimal Subtract(decimal d1, decimal d2)", arithmetic.subtract_decimal)
DECIMAL.add("static decimal Multiply(decimal d1, decimal d2)", arithmetic.multiply_decimal)
DECIMAL.add("static decimal Divide(decimal d1, decimal d2)", arithmetic.divide_decimal)
DECIMAL.add("static decimal Negate(decimal d)", arithmetic.negate_decimal)
DECIMAL.add("static decimal Abs(decimal value)", lambda value: value.copy_abs(), sql=Sql("abs({0})"))
DECIMAL.add("static int Compare(decimal d1, decimal d2)", comparison.compare)
DECIMAL.add("static int ToInt32(decimal d)", arithmetic.to_int)
DECIMAL.add("static long ToInt64(decimal d)", arithmetic.to_long)
DECIMAL.add("static double ToDouble(decimal d)", float)

CULTURE = LibraryType("CultureInfo", "class", "The invariant culture is the only one.", python=CultureInfo)
CULTURE.add("static CultureInfo InvariantCulture { get; }", CultureInfo)

TYPES = (BOOL, _integer("byte"), _integer("int"), _integer("long"), DOUBLE, DECIMAL, CULTURE)
