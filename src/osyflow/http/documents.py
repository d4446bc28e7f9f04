"""Rows and values as JSON, and values written as text in a query or a form."""

import math
from typing import Any

from osyflow.app import arguments
from osyflow.app.snapshots import visible_values
from osyflow.data import Row
from osyflow.library import json
from osyflow.library.errors import InvalidOperationException, JsonException, ValidationException
from osyflow.library.formatting import to_text
from osyflow.library.values import Type, snapshot
from osyflow.model.schema import Entity

TYPE_MEMBER = "$type"
WRITTEN_AS_TEXT = frozenset(
    {"string", "char", "enum", "entity", "Guid", "DateTime", "DateOnly", "TimeOnly", "TimeSpan", "bytes"}
)
"""The kinds whose JSON is a string."""


def has_relatives(entity: Entity) -> bool:
    return bool(entity.root.subtypes)


def row_document(row: Row) -> dict[str, Any]:
    """The row as its caller may see it. Of a row that is hidden or gone, that is the id."""
    if not row.unit.may_read(row):
        return {"Id": row.id}
    values, entity = visible_values(row), row.entity
    document = {TYPE_MEMBER: entity.name} if has_relatives(entity) else {}
    for name, field in entity.fields.items():
        value = values[field.position]
        # JSON has no such numbers, and one of them must not make a whole page unreadable.
        document[name] = to_text(value) if type(value) is float and not math.isfinite(value) else value
    return document


def result_json(value: Any, declared: Type) -> str:
    """A function's result. A row, or a sequence of rows, is written in full, and a row inside an object by its id."""
    if isinstance(value, Row):
        return json.to_json(row_document(value))
    if hasattr(value, "__iter__") and not isinstance(value, str | bytearray) and type(value) is not dict:
        value = [row_document(item) if isinstance(item, Row) else item for item in snapshot(value)]
    try:
        return json.to_json(value, declared)
    except JsonException as error:
        raise InvalidOperationException(f"The function's result cannot be written as JSON. {error}") from None


def from_text(text: str, kind: Type, name: str) -> Any:
    """The JSON data that a parameter's text stands for."""
    if kind.kind in WRITTEN_AS_TEXT:
        return text
    try:
        return json.parse(text)
    except JsonException:
        raise ValidationException(f"'{name}' cannot be {text[:60]!r}. It must be a valid {kind}.") from None


def unknown_member(entity: Entity, name: str) -> ValidationException:
    return ValidationException(arguments.unknown(f"field of {entity.name}", name[:100], entity.fields))
