"""`Convert`."""

import re
from binascii import a2b_base64, b2a_base64
from collections.abc import Callable
from datetime import datetime
from decimal import Decimal
from functools import partial
from typing import Any

from osyflow.library import arithmetic, parsing
from osyflow.library.declare import LibraryType
from osyflow.library.errors import ArgumentException, FormatException, InvalidCastException, OverflowException
from osyflow.library.formatting import to_text
from osyflow.library.guards import required
from osyflow.library.rounding import round_decimal, round_double
from osyflow.library.time_parsing import parse_moment
from osyflow.library.values import Char, Enum, Type, type_name

CONVERT = LibraryType("Convert", "static")


def _rounded(cast: Callable[[Any], int], value: Any) -> int:
    if isinstance(value, int):
        return cast(value)
    return cast(round_double(value) if isinstance(value, float) else round_decimal(value))


def _convert(kind: Any, parse: Callable[[str], Any], from_number: Callable[[Any], Any] | None, value: Any) -> Any:
    if value is None:
        return Type(kind).default()
    if isinstance(value, Enum | Char):
        value = value.number if isinstance(value, Enum) else ord(value)
    if isinstance(value, str):
        return parse(value)
    if from_number is not None and isinstance(value, int | float | Decimal):
        return from_number(value)
    if kind == "DateTime" and isinstance(value, datetime):
        return value
    raise InvalidCastException(f"Invalid cast from '{type_name(value)}' to '{kind}'.")


_TARGETS: tuple[tuple[str, str, Any, Any], ...] = (
    ("Byte", "byte", partial(parsing.parse_integer, kind="byte"), partial(_rounded, arithmetic.to_byte)),
    ("Int32", "int", partial(parsing.parse_integer, kind="int"), partial(_rounded, arithmetic.to_int)),
    ("Int64", "long", partial(parsing.parse_integer, kind="long"), partial(_rounded, arithmetic.to_long)),
    ("Double", "double", parsing.parse_double, float),
    ("Decimal", "decimal", parsing.parse_decimal, arithmetic.to_decimal),
    ("Boolean", "bool", parsing.parse_bool, bool),
    ("Char", "char", parsing.parse_char, arithmetic.to_char),
    ("DateTime", "DateTime", partial(parse_moment, datetime), None),
)
for name, kind, parse, from_number in _TARGETS:
    form = partial(_convert, kind, parse, from_number)
    CONVERT.add(f"static {kind} To{name}(object value)", form)
    CONVERT.add(f"static {kind} To{name}(object value, CultureInfo provider)", lambda value, _, form=form: form(value))

CONVERT.add("static string ToString(object value)", to_text)
CONVERT.add("static string ToString(object value, CultureInfo provider)", lambda value, _: to_text(value))


def _radix(base: int) -> str:
    if base not in (2, 8, 10, 16):
        raise ArgumentException("Invalid Base.")
    return {2: "b", 8: "o", 10: "d", 16: "x"}[base]


def _to_base(bits: int, value: int, base: int) -> str:
    return format(value if base == 10 else value % (1 << bits), _radix(base))


def _from_base(kind: str, bits: int, text: str | None, base: int) -> int:
    digits = {"b": "[01]+", "o": "[0-7]+", "d": "", "x": "(?:0[xX])?[0-9a-fA-F]+"}[_radix(base)]
    if text is None or base == 10:
        return 0 if text is None else parsing.parse_integer(text, kind)
    if not re.fullmatch(digits, text):
        raise FormatException("Could not find any recognizable digits.")
    if int(text, base) >> bits:
        raise OverflowException
    return arithmetic.wrap(int(text, base), bits)


for kind, bits in (("int", 32), ("long", 64)):
    CONVERT.add(f"static string ToString({kind} value, int toBase)", partial(_to_base, bits))
    CONVERT.add(f"static {kind} ToInt{bits}(string value, int fromBase)", partial(_from_base, kind, bits))

CONVERT.add(
    "static string ToBase64String(byte[] inArray)",
    lambda data: b2a_base64(required(data, "inArray"), newline=False).decode(),
)
CONVERT.add("static string ToHexString(byte[] inArray)", lambda data: required(data, "inArray").hex().upper())


@CONVERT.member("static byte[] FromBase64String(string s)")
def from_base64(text: str) -> bytearray:
    try:
        return bytearray(a2b_base64(re.sub(r"[ \t\r\n]", "", required(text, "s")), strict_mode=True))
    except ValueError:
        raise FormatException("The input is not a valid Base-64 string.") from None


@CONVERT.member("static byte[] FromHexString(string s)")
def from_hex(text: str) -> bytearray:
    if len(required(text, "s")) % 2 or not re.fullmatch("[0-9a-fA-F]*", text):
        raise FormatException("The input is not a valid hex string.")
    return bytearray.fromhex(text)


TYPES = (CONVERT,)
