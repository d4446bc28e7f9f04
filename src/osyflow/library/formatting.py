"""`ToString`, interpolation holes and composite formats, for a value of any type."""

import re
from collections.abc import Callable, Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

from osyflow.library import utf16
from osyflow.library.errors import FormatException
from osyflow.library.number_formats import double_text, format_number
from osyflow.library.time_formats import format_moment, format_span
from osyflow.library.values import Anonymous, Byte, Char, Enum, Guid, KeyValuePair, Long, type_name

MAX_ALIGNMENT = 999_999
_HOLE = r"\{\{|\}\}|\{([0-9]{1,6}) *(?:, *(-?[0-9]{1,6}) *)?(?::([^{}]*))?\}|[{}]"

_TEXT: dict[type, Callable[[Any], str]] = {
    **dict.fromkeys((str, int, bool, Long, Byte, Char, Guid), str),
    **dict.fromkeys((datetime, date, time), lambda value: format_moment(value, "")),
    type(None): lambda _: "",
    float: double_text,
    Decimal: lambda value: format(value, "f"),
    timedelta: lambda value: format_span(value, ""),
    bytearray: lambda _: "System.Byte[]",
    KeyValuePair: lambda pair: f"[{to_text(pair.m_Key)}, {to_text(pair.m_Value)}]",
}


def to_text(value: Any) -> str:
    """`ToString()`, except that null gives the empty string."""
    convert = _TEXT.get(type(value))
    if convert is not None:
        return convert(value)
    if isinstance(value, Enum):
        return str(value)
    if hasattr(value, "m_ToString"):
        return value.m_ToString() or ""
    if isinstance(value, Anonymous):
        members = [f"{each.name} = {to_text(getattr(value, each.attribute))}" for each in value.shape().properties]
        return "{ " + ", ".join(members) + " }" if members else "{ }"
    return type_name(value)


def format_value(value: Any, pattern: str | None, alignment: int = 0) -> str:
    """The text of the hole `{value,alignment:pattern}`. A long or a Guid must be boxed."""
    text = _formatted(value, pattern) if pattern else to_text(value)
    if not alignment:
        return text
    if abs(alignment) > MAX_ALIGNMENT:
        raise FormatException(f"An alignment cannot be more than {MAX_ALIGNMENT}.")
    padding = " " * (abs(alignment) - utf16.length(text))
    return padding + text if alignment > 0 else text + padding


def _formatted(value: Any, pattern: str) -> str:
    if isinstance(value, int | float | Decimal) and not isinstance(value, bool):
        return format_number(value, pattern)
    if isinstance(value, date | time):
        return format_moment(value, pattern)
    if isinstance(value, timedelta):
        return format_span(value, pattern)
    if isinstance(value, Guid):
        forms = {"D": str(value), "N": value.replace("-", ""), "B": f"{{{value}}}", "P": f"({value})"}
    elif isinstance(value, Enum):
        forms = {"G": str(value), "F": str(value), "D": str(value.number), "X": format_number(value.number, "X8")}
    else:
        return to_text(value)
    if pattern.upper() not in forms:
        raise FormatException(f"The format can only be one of {', '.join(forms)}.")
    return forms[pattern.upper()]


def format_composite(template: str, arguments: Sequence[Any]) -> str:
    """`string.Format`."""

    def fill(hole: re.Match[str]) -> str:
        if hole[0] in ("{{", "}}"):
            return hole[0][0]
        if hole[1] is None:
            raise FormatException("Input string was not in a correct format.")
        if int(hole[1]) >= len(arguments):
            raise FormatException(f"The format uses argument {hole[1]}, and there are only {len(arguments)}.")
        return format_value(arguments[int(hole[1])], hole[3], int(hole[2] or 0))

    return utf16.join_pairs(re.sub(_HOLE, fill, template))
