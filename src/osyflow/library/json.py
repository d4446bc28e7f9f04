"""JSON to and from Osy# values, directed by their types.

Text is written as .NET writes it: compactly, with all but plain ASCII escaped. Decimals are exact, enums go by name,
times by ISO 8601, bytes by Base64, and rows by id. Every failure is a `JsonException` that says where.
"""

import json
import math
import re
from binascii import a2b_base64, b2a_base64
from collections.abc import Callable
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from typing import Any, NoReturn

from osyflow.library import parsing, utf16
from osyflow.library.arithmetic import fit_decimal
from osyflow.library.errors import ArgumentException, FormatException, JsonException, OsyException, OverflowException
from osyflow.library.formatting import to_text
from osyflow.library.time_parsing import parse_moment, parse_span
from osyflow.library.values import HashSet, Object, Shape, Type, walk

MAX_DEPTH = 64
FindRow = Callable[[Type, str], Any]
"""Gives the row of an entity type that has an id."""

_OBJECT = Type("object")
_ESCAPED = re.compile(r"""[^ !#-%(-*,-;=?-\[\]-_a-~]""")
_SHORT_ESCAPES = {"\\": "\\\\", "\b": "\\b", "\t": "\\t", "\n": "\\n", "\f": "\\f", "\r": "\\r"}


def to_json(
    value: Any, type: Type | None = None, *, indented: bool = False, camel_case: bool = False, whole_rows: bool = False
) -> str:
    """An object shows the members of its declared class, or of its own where `type` does not name a class.

    With `whole_rows` a row shows its fields, and only the rows that those refer to go by id.
    """
    return _Writer(indented, camel_case, whole_rows).write(value, type or _OBJECT, 0)


def from_json(text: str, type: Type, find_row: FindRow | None = None) -> Any:
    return from_data(parse(text), type, find_row)


def parse(text: str) -> Any:
    """JSON as plain Python data, with a `Decimal` for each number that has a fraction or an exponent."""
    try:
        return json.loads(text, parse_float=Decimal, parse_constant=_refuse_constant)
    except RecursionError:
        raise JsonException(f"The JSON is nested more than {MAX_DEPTH} deep.") from None
    except json.JSONDecodeError as error:
        raise JsonException(
            f"The JSON is not valid: {error.msg} (line {error.lineno}, column {error.colno})."
        ) from None
    except ValueError, ArithmeticError:
        raise JsonException("The JSON holds a number that is too large.") from None


def from_data(data: Any, type: Type, find_row: FindRow | None = None, path: str = "$") -> Any:
    """Convert what `parse` gives. Floats, tuples, bytes, dates, times and spans may stand in it too.

    `path` names the value in messages.
    """
    return _Reader(find_row).read(data, type, path, 0)


def _refuse_constant(name: str) -> NoReturn:
    raise JsonException(f"The JSON is not valid: '{name}' is not a value.")


def _escape(found: re.Match[str]) -> str:
    return _SHORT_ESCAPES.get(found[0]) or "".join(f"\\u{ord(unit):04X}" for unit in utf16.split_pairs(found[0]))


def _quote(text: str) -> str:
    return f'"{_ESCAPED.sub(_escape, text)}"'


def _scalar_text(value: Any) -> str:
    if isinstance(value, datetime):
        text = value.replace(tzinfo=None).isoformat()
        return (text.rstrip("0") if value.microsecond else text) + "Z"
    if isinstance(value, time):
        return value.isoformat() + "0" * bool(value.microsecond)
    return value.isoformat() if isinstance(value, date) else to_text(value)


def _camel(name: str) -> str:
    return re.sub(r"^[A-Z](?:[A-Z]*(?![a-z]))?", lambda found: found[0].lower(), name)


class _Writer:
    __slots__ = ("camel_case", "indented", "shapes", "whole_rows")

    def __init__(self, indented: bool, camel_case: bool, whole_rows: bool) -> None:
        self.whole_rows = whole_rows
        self.indented = indented
        self.camel_case = camel_case
        self.shapes: dict[type, Shape] = {}

    def write(self, value: Any, declared: Type, depth: int) -> str:
        if value is None:
            return "null"
        if isinstance(value, str):
            return _quote(value)
        if isinstance(value, bool):
            return "true" if value else "false"
        if isinstance(value, int | float | Decimal):
            if isinstance(value, float) and not math.isfinite(value):
                raise JsonException(f"{to_text(value)} cannot be written as JSON.")
            return to_text(value)
        if isinstance(value, date | time | timedelta):
            return f'"{_scalar_text(value)}"'
        if isinstance(value, bytes | bytearray):
            return f'"{b2a_base64(value, newline=False).decode()}"'
        if depth >= MAX_DEPTH:
            raise JsonException(
                f"A possible object cycle was detected: the value is nested more than {MAX_DEPTH} deep."
            )
        element = declared.arguments[-1] if declared.arguments else _OBJECT
        if type(value) is dict:
            return self._object([(_scalar_text(key), item, element) for key, item in value.items()], depth)
        if hasattr(value, "__iter__"):
            return self._enclose("[]", [self.write(item, element, depth + 1) for item in walk(value)], depth)
        if isinstance(value, Object):
            return self._object(self._members(value, declared), depth)
        if isinstance(value, OsyException):
            return self._object([("Message", value.m_Message, _OBJECT)], depth)
        if callable(value) or not hasattr(value, "m_Id"):
            raise JsonException("Only data can be written as JSON, not a function or a task.")
        return self._object(self._fields(value), depth) if self.whole_rows else _quote(value.m_Id)

    def _fields(self, row: Any) -> list[tuple[str, Any, Type]]:
        members = []
        for name, field in row.entity.fields.items():
            value = getattr(row, f"m_{name}")
            shown = field.external_name or (_camel(name) if self.camel_case else name)
            members.append((shown, getattr(value, "m_Id", value), _OBJECT))
        return members

    def _members(self, value: Object, declared: Type) -> list[tuple[str, Any, Type]]:
        cls = declared.cls if hasattr(declared.cls, "shape") and declared.cls.shape is not Object.shape else type(value)
        shape = self.shapes.get(cls) or self.shapes.setdefault(cls, cls.shape())
        members = []
        for each in shape.properties:
            renamed = self.camel_case and each.attribute == "m_" + each.name
            members.append((_camel(each.name) if renamed else each.name, getattr(value, each.attribute), each.type))
        return members

    def _object(self, members: list[tuple[str, Any, Type]], depth: int) -> str:
        colon = ": " if self.indented else ":"
        parts = [_quote(name) + colon + self.write(item, declared, depth + 1) for name, item, declared in members]
        return self._enclose("{}", parts, depth)

    def _enclose(self, brackets: str, parts: list[str], depth: int) -> str:
        if not (self.indented and parts):
            return brackets[0] + ",".join(parts) + brackets[1]
        margin = "\n" + "  " * depth
        return brackets[0] + ",".join(f"{margin}  {part}" for part in parts) + margin + brackets[1]


def _iso_moment(cls: type, text: str) -> Any:
    if not re.match(r"(?a)\d{4}-\d\d-\d\d", text):
        raise FormatException
    return parse_moment(cls, text)


_FROM_TEXT: dict[str, Callable[[str], Any]] = {
    "string": str,
    "char": parsing.parse_char,
    "Guid": parsing.parse_guid,
    "DateTime": lambda text: _iso_moment(datetime, text),
    "DateOnly": lambda text: _iso_moment(date, text),
    "TimeOnly": lambda text: parse_moment(time, text),
    "TimeSpan": parse_span,
    "bytes": lambda text: bytearray(a2b_base64(text, strict_mode=True)),
}
_AS_THEY_ARE = {"bool": bool, "DateOnly": date, "TimeOnly": time, "TimeSpan": timedelta}


def _scalar(data: Any, target: Type) -> Any:
    """None where the data is not of the type."""
    kind, cls = target.kind, type(data)
    if kind == "enum" and (cls is int or isinstance(data, str)):
        member = parsing.parse_enum(target.cls, str(data), ignore_case=True)
        return target.cls.members.get(member)
    if isinstance(data, str):
        return _FROM_TEXT[kind](data) if kind in _FROM_TEXT else None
    if kind in parsing.RANGES and cls is int:
        return data if parsing.RANGES[kind][0] <= data <= parsing.RANGES[kind][1] else None
    if kind in ("decimal", "double") and cls in (int, float, Decimal) and math.isfinite(data):
        return float(data) if kind == "double" else fit_decimal(Decimal(str(data)))
    if kind == "DateTime" and cls is datetime:
        return data.astimezone(UTC) if data.tzinfo else data.replace(tzinfo=UTC)
    if kind == "bytes" and cls in (bytes, bytearray):
        return bytearray(data)
    return data if _AS_THEY_ARE.get(kind) is cls else None


class _Reader:
    __slots__ = ("find_row", "shapes")

    def __init__(self, find_row: FindRow | None) -> None:
        self.find_row = find_row
        self.shapes: dict[type, Shape] = {}

    def read(self, data: Any, target: Type, path: str, depth: int) -> Any:
        if depth > MAX_DEPTH:
            raise JsonException(f"The JSON is nested more than {MAX_DEPTH} deep.")
        if data is None and target.takes_null:
            return None
        value = None if data is None else self._convert(data, target, path, depth + 1)
        if value is None:
            choices = f" It takes one of {', '.join(target.cls.members)}." if target.kind == "enum" else ""
            raise JsonException(f"The JSON value could not be converted to {target}.{choices} Path: {path}")
        return value

    def _convert(self, data: Any, target: Type, path: str, depth: int) -> Any:
        kind = target.kind
        if kind == "object":
            return data
        if kind in ("list", "array", "sequence", "set") and isinstance(data, list | tuple):
            items = [self.read(item, target.arguments[0], f"{path}[{at}]", depth) for at, item in enumerate(data)]
            return HashSet.fromkeys(items) if kind == "set" else items
        if kind == "dictionary" and isinstance(data, dict):
            keys, values = target.arguments
            return {
                self._key(key, keys, path): self.read(item, values, f"{path}.{key}", depth)
                for key, item in data.items()
            }
        if kind == "class" and isinstance(data, dict):
            return self._instance(data, target, path, depth)
        if kind == "entity" and self.find_row is not None:
            return self.find_row(target, self.read(data, Type("Guid"), path, depth))
        try:
            return _scalar(data, target)
        except FormatException, OverflowException, ArgumentException, ValueError, OverflowError:
            return None

    def _key(self, key: Any, target: Type, path: str) -> Any:
        bare = isinstance(key, str) and target.kind in (*parsing.RANGES, "decimal", "double", "bool")
        return self.read(parse(key.lower()) if bare else key, target, f"{path}.{key}", 0)

    def _instance(self, data: dict[Any, Any], target: Type, path: str, depth: int) -> Any:
        cls = target.cls
        shape = self.shapes.get(cls) or self.shapes.setdefault(cls, getattr(cls, "shape", Object.shape)())
        if shape.create is None:
            raise JsonException(f"A {target} cannot be made from JSON: it has no constructor to call. Path: {path}")
        given = {str(key).lower(): item for key, item in data.items()}
        arguments = []
        for name, declared in shape.parameters:
            named = (each.name for each in shape.properties if each.attribute[2:].lower() == name.lower())
            key = next(named, name).lower()
            present = key in given
            arguments.append(
                self.read(given.pop(key), declared, f"{path}.{name}", depth) if present else declared.default()
            )
        instance = shape.create(*arguments)
        for each in shape.properties:
            if each.writable and each.name.lower() in given:
                item = data.get(each.name, given[each.name.lower()])
                setattr(instance, each.attribute, self.read(item, each.type, f"{path}.{each.name}", depth))
        return instance
