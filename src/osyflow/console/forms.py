"""Forms that are built from an event's parameters or an entity's fields, and what was typed into them."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from msgspec import Struct

from osyflow.app.arguments import field_type
from osyflow.console import rows, statements, wording
from osyflow.console.visit import Visit
from osyflow.data.tables import bare_value
from osyflow.library import json
from osyflow.library.errors import JsonException, ValidationException
from osyflow.library.values import Type
from osyflow.model.program import Event
from osyflow.model.schema import Entity

MOST_CHOICES = 100

_NUMBERS = ("byte", "int", "long", "double", "decimal")
_LEADING_DIGITS = re.compile(r"(-?)(?=[.0-9])0*([0-9]*)(.*)", re.DOTALL).fullmatch
_CONTROLS = {"DateTime": "datetime-local", "DateOnly": "date", "TimeOnly": "time"}
_TEXTS = ("string", "char", "Guid", "TimeSpan", "bytes", "enum", "entity")
_HINTS = {"DateTime": "in UTC", "TimeSpan": "days.hh:mm:ss", "bytes": "in Base64"}


class Input(Struct, frozen=True):
    """Left empty, it gets its default if it `has_default`. `choices` are values with their labels, if few enough."""

    name: str
    type: Type
    required: bool
    has_default: bool
    default: str = ""
    choices: Sequence[tuple[str, str]] | None = None

    @property
    def key(self) -> str:
        """Its name in the form, which none of the form's own can have."""
        return f"value.{self.name}"

    @property
    def control(self) -> str:
        kind = self.type.kind
        if self.choices is not None:
            return "select"
        return "number" if kind in _NUMBERS else "text" if kind in _TEXTS else _CONTROLS.get(kind, "json")

    @property
    def hint(self) -> str:
        if self.type.kind == "entity":
            return f"{self.type.name}{', by its id' * (self.control == 'text')}"
        extra = "as JSON" if self.control == "json" else _HINTS.get(self.type.kind)
        return f"{self.type}, {extra}" if extra else str(self.type)


def of_event(visit: Visit, event: Event) -> list[Input]:
    inputs = []
    for each in event.parameters:
        required = each.default is None and not each.type.nullable and each.type.kind != "string"
        inputs.append(Input(each.name, each.type, required, each.default is not None, "", _choices(visit, each.type)))
    return inputs


def of_entity(visit: Visit, entity: Entity) -> list[Input]:
    inputs = []
    for field in list(entity.fields.values())[1:]:
        if not (field.tracked_by or field.stamp):
            kind = field_type(visit.program.schema, field)
            needed = field.default is None and (field.required or (field.kind == "enum" and not field.nullable))
            known = bare_value(field) if field.default is None else field.default() if field.constant_default else None
            default = "" if known is None or needed else wording.value_text(known)
            inputs.append(Input(field.name, kind, needed, True, default, _choices(visit, kind)))
    return inputs


def _choices(visit: Visit, kind: Type) -> list[tuple[str, str]] | None:
    if kind.kind == "bool":
        return [("true", "true"), ("false", "false")]
    if kind.kind == "enum":
        return [(name, name) for name in kind.cls.members]
    if kind.kind != "entity" or (entity := visit.program.schema.entities.get(kind.name)) is None:
        return None
    table = visit.program.schema.tables[entity.table]
    newest = statements.row_list_newest(table, rows.scope_of(visit, entity), [], rows.NEWEST, MOST_CHOICES + 1)
    found = visit.ask_sql(*newest).value
    if found is None or len(found) > MOST_CHOICES:
        return None
    return sorted(((row.id, row.label) for row in rows.decode(visit, entity, found)), key=lambda choice: choice[1])


def to_data(name: str, kind: Type, text: str) -> Any:
    """Typed text as `arguments.to_osy` takes it."""
    if kind.kind == "DateTime":
        return text if text.endswith("Z") else f"{text}Z"
    if kind.kind in _TEXTS or kind.kind in _CONTROLS:
        return text
    if kind.kind in _NUMBERS and (number := _LEADING_DIGITS(text)):  # a browser allows `.5` and `007`
        text = f"{number[1]}{number[2] or 0}{number[3]}"
    try:
        return json.parse(text)
    except JsonException as error:
        reason = f"It must be a valid {kind}." if kind.kind in (*_NUMBERS, "bool") else str(error)
        raise ValidationException(f"'{name}' cannot be '{wording.shortened(text, 60)}'. {reason}") from None


def read(inputs: list[Input], form: Mapping[str, str]) -> dict[str, Any]:
    """Raises `ValidationException`."""
    values = {}
    for each in inputs:
        text = form.get(each.key, "")
        if text := text if each.type.kind in ("string", "char") else text.strip():
            values[each.name] = to_data(each.name, each.type, text)
        elif each.required:
            raise ValidationException(f"'{each.name}' is required.")
        elif not each.has_default:
            values[each.name] = None if each.type.nullable else ""
    return values
