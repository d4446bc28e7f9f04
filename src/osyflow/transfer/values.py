"""A field's value as text, and back."""

from binascii import a2b_base64, b2a_base64
from collections.abc import Callable
from datetime import date, datetime, time
from functools import lru_cache, partial
from typing import Any

from osyflow.library import parsing
from osyflow.library.errors import FormatException
from osyflow.library.formatting import to_text
from osyflow.model.schema import Field
from osyflow.transfer import times
from osyflow.transfer.numbers import Numbers

_TRUTHS = dict.fromkeys(("true", "yes", "1"), True) | dict.fromkeys(("false", "no", "0"), False)
_REMEMBERED = 4096
"""References and days repeat from row to row."""
_NOT_FINITE = {"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}


def _truth(text: str) -> bool:
    if (value := _TRUTHS.get(text.lower())) is None:
        raise ValueError("is neither true nor false.")
    return value


def _guid(complaint: str, text: str) -> str:
    try:
        return parsing.parse_guid(text)
    except FormatException:
        raise ValueError(complaint) from None


def _bytes(text: str) -> bytes:
    try:
        return a2b_base64(text, strict_mode=True)
    except ValueError:
        raise ValueError("is not Base64.") from None


def _member(enum: Any) -> Callable[[str], Any]:
    members = enum.members
    loose = {each.label.casefold(): each for each in members.values()}
    loose |= {name.casefold(): each for name, each in members.items()}

    def parse(text: str) -> Any:
        if (found := members.get(text) or loose.get(text.casefold())) is None:
            raise ValueError(f"is no {enum.__name__}. It must be one of {', '.join(members)}.")
        return found

    return parse


def parser(field: Field, numbers: Numbers, dates: times.Dates) -> Callable[[str], Any]:
    """From text to the value that a row holds. It raises ValueError with the rest of a sentence about the text."""
    if field.kind == "enum":
        return _member(field.enum)
    if field.kind in parsing.RANGES:
        return partial(numbers.whole, *parsing.RANGES[field.kind][:2])
    parsers: dict[str, Callable[[str], Any]] = {
        "string": str,
        "decimal": numbers.decimal,
        "double": numbers.double,
        "bool": _truth,
        "DateTime": dates.instant,
        "DateOnly": dates.day,
        "TimeOnly": times.time_of_day,
        "TimeSpan": times.span,
        "Guid": partial(_guid, "is not a Guid." + " Pass --ignore Id to give the rows new ids." * (not field.position)),
        "row": partial(_guid, f"is not an id. A reference holds the Id of its {field.target}."),
        "bytes": _bytes,
    }
    parse = parsers[field.kind]
    return lru_cache(_REMEMBERED)(parse) if field.kind in ("row", "DateOnly") else parse


def _double_text(value: float) -> str:
    text = repr(value)
    return _NOT_FINITE.get(text, text)


def _instant_text(value: datetime) -> str:
    return value.isoformat().replace("+00:00", "Z")


def formatter(field: Field) -> Callable[[Any], str]:
    """From a value that is not null to the text that `parser` reads back exactly."""
    formatters: dict[str, Callable[[Any], str]] = {
        "decimal": "{:f}".format,
        "double": _double_text,
        "bool": lambda value: "true" if value else "false",
        "DateTime": _instant_text,
        "DateOnly": date.isoformat,
        "TimeOnly": time.isoformat,
        "TimeSpan": to_text,
        "bytes": lambda value: b2a_base64(value, newline=False).decode(),
    }
    return formatters.get(field.kind, str)
