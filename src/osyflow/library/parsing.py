"""`Parse` for numbers, bools, Guids and enums, in the invariant culture."""

import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any

from osyflow.library.arithmetic import INT_MAX, INT_MIN, LONG_MAX, LONG_MIN, fit_decimal
from osyflow.library.errors import ArgumentException, ArgumentNullException, FormatException, OverflowException
from osyflow.library.values import Enum

RANGES = {
    "byte": (0, 255, "an unsigned byte"),
    "int": (INT_MIN, INT_MAX, "an Int32"),
    "long": (LONG_MIN, LONG_MAX, "an Int64"),
}
_DIGITS = r"(?:[0-9][0-9,]*(?:\.[0-9]*)?|\.[0-9]+)"
_GUID = r"([0-9a-f]{8})(-?)([0-9a-f]{4})\2([0-9a-f]{4})\2([0-9a-f]{4})\2([0-9a-f]{12})"


def trimmed(text: str | None) -> str:
    if text is None:
        raise ArgumentNullException().about("s")
    return text.strip(" \t\n\v\f\r")


def _malformed(text: str | None) -> FormatException:
    return FormatException(f"The input string '{text}' was not in a correct format.")


def parse_integer(text: str | None, kind: str) -> int:
    found = re.fullmatch(r"([+-]?)([0-9]+)", trimmed(text))
    if found is None:
        raise _malformed(text)
    low, high, name = RANGES[kind]
    value = int(found[1] + (found[2].lstrip("0")[:20] or "0"))
    if not low <= value <= high:
        raise OverflowException(f"Value was either too large or too small for {name}.")
    return value


def parse_decimal(text: str | None) -> Decimal:
    found = re.fullmatch(rf"([+-]?)({_DIGITS})|({_DIGITS}) *([+-])", trimmed(text))
    if found is None:
        raise _malformed(text)
    return fit_decimal(Decimal((found[1] or found[4] or "") + (found[2] or found[3]).replace(",", "")))


def parse_double(text: str | None) -> float:
    bare = trimmed(text)
    if not re.fullmatch(rf"(?ai)[+-]?(?:{_DIGITS}(?:e[+-]?[0-9]+)?|nan|infinity)", bare):
        raise _malformed(text)
    return float(bare.replace(",", ""))


def parse_styled(kind: str, text: str | None, style: Enum, _: object = None) -> Any:
    """A number in the forms that a `NumberStyles` allows."""
    trimmed(text)

    def allowed(flag: int, pattern: str) -> str:
        return pattern if style.number & flag else ""

    before, after = allowed(1, r"\s*"), allowed(2, r"\s*")
    if allowed(512, "hex") and kind in RANGES:
        if (found := re.fullmatch(rf"(?a){before}([0-9a-fA-F]+){after}", text or "")) is None:
            raise _malformed(text)
        value, (low, high, _name) = int(found[1], 16), RANGES[kind]
        if value > high - low:
            raise OverflowException
        return value if value <= high else value - (high - low + 1)
    digits = rf"(?=\.?\d)(?:\d[\d{allowed(64, ',')}]*)?" + allowed(32, r"(?:\.\d*)?")
    number = "(" + digits + allowed(128, r"(?:[eE][+-]?\d{1,9})?") + ")"
    forms = [allowed(4, "[+-]?") + number, allowed(8, number + "[+-]"), allowed(16, rf"\({number}\)")]
    found = re.fullmatch(f"(?a){before}(?:{'|'.join(filter(None, forms))}){after}", text or "")
    if found is None or not (unsigned := found[found.lastindex or 0]):
        raise _malformed(text)
    sign = "-" if set(found[0].replace(unsigned, "")) & {"-", "("} else ""
    exact = Decimal(sign + unsigned.replace(",", ""))
    if kind == "double":
        return float(exact)
    if (exact and exact.adjusted() > 28) or (kind in RANGES and exact != exact.to_integral_value()):
        raise OverflowException
    return fit_decimal(exact) if kind == "decimal" else parse_integer(str(int(exact)), kind)


def parse_bool(text: str | None) -> bool:
    word = trimmed(text).lower()
    if word not in ("true", "false"):
        raise FormatException(f"String '{text}' was not recognized as a valid Boolean.")
    return word == "true"


def parse_char(text: str | None) -> str:
    if text is None:
        raise ArgumentNullException().about("s")
    if len(text) != 1 or text > "\uffff":
        raise FormatException("String must be exactly one character long.")
    return text


def parse_guid(text: str | None) -> str:
    bare = trimmed(text).lower()
    if len(bare) == 38 and bare[0] + bare[-1] in ("{}", "()"):
        bare = bare[1:-1]
    found = re.fullmatch(_GUID, bare)
    if found is None:
        raise FormatException("Unrecognized Guid format.")
    return "-".join(found.group(1, 3, 4, 5, 6))


def parse_enum(cls: type[Enum], text: str | None, ignore_case: bool = False) -> Any:
    """A member by its name or number."""
    bare = trimmed(text)
    if bare in cls.members:
        return cls.members[bare]
    if re.fullmatch(r"[+-]?[0-9]+", bare):
        return cls.at(parse_integer(bare, "int"))
    for name, member in cls.members.items():
        if ignore_case and name.lower() == bare.lower():
            return member
    raise ArgumentException(f"Requested value '{text}' was not found.")


def attempt(parse: Callable[..., Any], default: Any) -> Callable[..., tuple[bool, Any]]:
    """The `TryParse` that goes with a `Parse`."""

    def try_parse(*arguments: Any) -> tuple[bool, Any]:
        try:
            return True, parse(*arguments)
        except FormatException, OverflowException, ArgumentException:
            return False, default

    return try_parse
