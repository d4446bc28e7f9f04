"""Python values as Osy# code receives them, checked against the declared types."""

import dataclasses
import enum
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from decimal import Decimal
from difflib import get_close_matches
from types import SimpleNamespace
from typing import Any
from uuid import UUID

import msgspec

from osyflow.app.snapshots import Snapshot, identify
from osyflow.data import UnitOfWork
from osyflow.library import json
from osyflow.library.errors import JsonException, NotFoundException, ValidationException
from osyflow.library.values import Type
from osyflow.model.program import Parameter
from osyflow.model.schema import Entity, Field, Schema

_GUID = Type("Guid")
_LONGEST_SPAN = timedelta(microseconds=(2**63 - 1) // 10)
_INT_RANGE = range(-(2**31), 2**31)


def unknown(what: str, name: str, known: Iterable[str]) -> str:
    """A sentence about a name that the program does not have."""
    by_case = {each.casefold(): each for each in known}
    close = get_close_matches(str(name).casefold(), by_case, n=1)
    return f"There is no {what} '{name}'." + (f" Did you mean '{by_case[close[0]]}'?" if close else "")


def _plain(value: Any, depth: int = 0) -> Any:
    """The value in terms that `library.json` reads. It is a copy, so the caller may go on to change its own."""
    if value is None or type(value) in (int, str, bool, float):
        return value
    if depth > json.MAX_DEPTH:
        raise JsonException(f"It is nested more than {json.MAX_DEPTH} deep, or contains itself.")
    if isinstance(value, Snapshot):
        return identify(value)[1]
    if isinstance(value, enum.Enum):
        return value.name
    if isinstance(value, UUID | str):
        return "".join(str(value))
    if isinstance(value, datetime) and value.tzinfo is None:
        raise JsonException(f"The datetime {value} has no time zone. Give it one, such as tzinfo=UTC.")
    if isinstance(value, timedelta) and abs(value) > _LONGEST_SPAN:
        raise JsonException(f"A TimeSpan is at most {_LONGEST_SPAN.days:,} days long.")
    if isinstance(value, SimpleNamespace):
        value = vars(value)
    elif dataclasses.is_dataclass(value) and not isinstance(value, type):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, Mapping):
        return {_plain(key, depth + 1): _plain(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return [_plain(item, depth + 1) for item in value]
    return value


def to_osy(unit: UnitOfWork | None, value: Any, kind: Type, name: str) -> Any:
    """Raises `ValidationException`, or `NotFoundException` for a row that the caller cannot read."""
    if (kind.kind == "int" and type(value) is int and value in _INT_RANGE) or (
        kind.kind == "string" and type(value) is str
    ):
        return value
    try:
        if kind.kind == "decimal" and isinstance(value, str):  # the one way to keep it exact in many JSON writers
            value = json.parse(value)
        if kind.kind == "TimeSpan" and isinstance(value, str):
            with suppress(msgspec.ValidationError):  # ISO 8601, beside .NET's own form
                value = msgspec.convert(value, timedelta)
        find_row = None if unit is None else lambda declared, row_id: find(unit, declared.cls.entity, row_id)
        return json.from_data(_plain(value), kind, find_row, name)
    except JsonException as error:
        reason = str(error).replace("The JSON value could not be converted to", "It must be a valid")
        raise ValidationException(
            f"'{name}' cannot be {_brief(value)}. {reason.removesuffix(f' Path: {name}')}"
        ) from None


def _brief(value: Any) -> str:
    if value is None or isinstance(value, bool):
        return json.to_json(value)
    if isinstance(value, Decimal) or (isinstance(value, int) and value.bit_length() < 128):
        return str(value)[:60]
    return repr(value)[:60] if isinstance(value, str | float) else f"this {type(value).__name__}"


def row_id(row: Any, name: str = "id") -> str:
    return identify(row)[1] if isinstance(row, Snapshot) else str(to_osy(None, row, _GUID, name))


def find(unit: UnitOfWork, entity: Entity, wanted: str) -> Any:
    row = unit.find(entity, wanted)
    if row is None:
        raise NotFoundException(f"{entity.name} {wanted} was not found.")
    return row


def mismatch(parameters: Sequence[Parameter], positional: Sequence[Any], named: Mapping[str, Any]) -> str | None:
    """Why these arguments do not fit, judging by names and number alone."""
    if len(positional) > len(parameters):
        return f"It takes {len(parameters)} arguments, and got {len(positional)}."
    rest = parameters[len(positional) :]
    names = [parameter.name for parameter in rest]
    for name in named:
        if any(parameter.name == name for parameter in parameters[: len(positional)]):
            return f"'{name}' is given twice."
        if name not in names:
            return unknown("parameter", name, names)
    missing = [each.name for each in rest if each.name not in named and each.default is None]
    return f"It needs {', '.join(map(repr, missing))}." if missing else None


def bind(
    unit: UnitOfWork, owner: str, parameters: Sequence[Parameter], positional: Sequence[Any], named: Mapping[str, Any]
) -> list[Any]:
    if not positional and list(named) == [parameter.name for parameter in parameters]:  # the usual case
        return [to_osy(unit, named[parameter.name], parameter.type, parameter.name) for parameter in parameters]
    if problem := mismatch(parameters, positional, named):
        raise ValidationException(f"The arguments do not fit {owner}. {problem}")
    values = []
    for position, parameter in enumerate(parameters):
        if position < len(positional) or parameter.name in named:
            given = positional[position] if position < len(positional) else named[parameter.name]
            values.append(to_osy(unit, given, parameter.type, parameter.name))
        elif parameter.default is not None:
            values.append(parameter.default())
    return values


def field_type(schema: Schema, field: Field) -> Type:
    if field.kind == "row":
        return Type("entity", field.target, True, cls=schema.entities[field.target].row_class)
    return Type(field.kind, field.enum.__name__ if field.enum else "", field.nullable, cls=field.enum)


def field_values(unit: UnitOfWork, entity: Entity, given: Mapping[str, Any]) -> dict[str, Any]:
    for name in given:
        if name not in entity.fields:
            raise ValidationException(unknown(f"field of {entity.name}", name, entity.fields))
    return {
        name: to_osy(unit, value, field_type(unit.schema, entity.fields[name]), name) for name, value in given.items()
    }
