"""JSON Schemas of Osy# types, as the API reads and writes them."""

import re
from collections.abc import Sequence
from typing import Any

from osyflow.app.arguments import field_type
from osyflow.data.constraints import takes_null
from osyflow.http.documents import TYPE_MEMBER, has_relatives
from osyflow.library.values import Object, Type
from osyflow.model.program import Parameter
from osyflow.model.schema import Entity, Field, Schema

JsonSchema = dict[str, Any]

TEXT: JsonSchema = {"type": "string"}
GUID: JsonSchema = {"type": "string", "format": "uuid"}
INSTANT: JsonSchema = {"type": "string", "format": "date-time"}
_SCALARS: dict[str, JsonSchema] = {
    "string": TEXT,
    "char": {"type": "string", "minLength": 1, "maxLength": 1},
    "bool": {"type": "boolean"},
    "byte": {"type": "integer", "minimum": 0, "maximum": 255},
    "int": {"type": "integer", "format": "int32"},
    "long": {"type": "integer", "format": "int64"},
    "double": {"type": "number", "format": "double"},
    "decimal": {"type": "number", "format": "decimal"},
    "DateTime": INSTANT,
    "DateOnly": {"type": "string", "format": "date"},
    "TimeOnly": {"type": "string", "pattern": r"^\d\d:\d\d(:\d\d(\.\d{1,7})?)?$"},
    "TimeSpan": {"type": "string", "pattern": r"^-?(\d+\.)?\d\d:\d\d:\d\d(\.\d{1,7})?$"},
    "Guid": GUID,
    "entity": GUID,
    "bytes": {"type": "string", "contentEncoding": "base64"},
    "void": {"type": "null"},
}
_SEQUENCES = ("list", "array", "sequence", "set")


def or_null(schema: JsonSchema) -> JsonSchema:
    if isinstance(schema.get("type"), str):
        return schema if schema["type"] == "null" else schema | {"type": [schema["type"], "null"]}
    return {"anyOf": [schema, {"type": "null"}]} if schema else schema


def record(properties: dict[str, JsonSchema], required: Sequence[str] = (), **more: Any) -> JsonSchema:
    return {"type": "object", "properties": properties, **({"required": list(required)} if required else {}), **more}


class Schemas:
    """`components` collects the schemas that are referred to by name."""

    def __init__(self, schema: Schema) -> None:
        self._schema = schema
        self._names: dict[object, str] = {}
        self.components: dict[str, JsonSchema] = {}

    def named(self, owner: object, name: str, build: Any) -> JsonSchema:
        """A reference to the schema that `build()` gives, which may refer to itself."""
        if owner not in self._names:
            name = re.sub(r"[^A-Za-z0-9._-]", "_", name)
            while name in self.components:
                name += "_"
            self._names[owner], self.components[name] = name, {}
            self.components[name] = build()
        return {"$ref": f"#/components/schemas/{self._names[owner]}"}

    def present(self, kind: Type) -> JsonSchema:
        """A value that is not null."""
        if kind.kind == "enum":
            return self.named(kind.cls, kind.name, lambda: {"type": "string", "enum": list(kind.cls.members)})
        if kind.kind in _SEQUENCES:
            return {"type": "array", "items": self.value(kind.arguments[0])}
        if kind.kind == "dictionary":
            return {"type": "object", "additionalProperties": self.value(kind.arguments[1])}
        if kind.kind == "class" and getattr(kind.cls, "shape", Object.shape) is not Object.shape:
            members = kind.cls.shape().properties
            return self.named(
                kind.cls, kind.name, lambda: record({each.name: self.value(each.type) for each in members})
            )
        return _SCALARS.get(kind.kind, {})

    def value(self, kind: Type) -> JsonSchema:
        return or_null(self.present(kind)) if kind.takes_null else self.present(kind)

    def result(self, kind: Type) -> JsonSchema:
        if kind.kind == "entity":
            return or_null(self.row(kind.cls.entity))
        if kind.kind in _SEQUENCES and kind.arguments[0].kind == "entity":
            return or_null({"type": "array", "items": self.result(kind.arguments[0])})
        return self.value(kind)

    def arguments(self, parameters: Sequence[Parameter]) -> JsonSchema:
        required = [each.name for each in parameters if each.default is None]
        return record({each.name: self.value(each.type) for each in parameters}, required, additionalProperties=False)

    def row(self, entity: Entity) -> JsonSchema:
        """As it is read. A field may be masked, and a row that is hidden from its caller shows only its id."""

        def build() -> JsonSchema:
            masked = {
                name
                for member in (*entity.lineage(), *entity.family())
                for rule in member.rules
                if "read" in rule.verbs
                for name in rule.fields
            }
            properties = {}
            if has_relatives(entity):
                properties[TYPE_MEMBER] = {"type": "string", "enum": [member.name for member in entity.family()]}
            for name, field in entity.fields.items():
                schema = self.present(field_type(self._schema, field))
                if name == "Id" or field.stamp or field.tracked_by:
                    schema = schema | {"readOnly": True}
                may_be_null = takes_null(field) or field.kind == "row" or name in masked
                properties[name] = or_null(schema) if may_be_null else schema
            return record(properties, ["Id"])

        return self.named(entity, entity.name, build)

    def writing(self, entity: Entity, *, creates: bool) -> JsonSchema:
        fields = [field for field in entity.fields.values() if field.position and not (field.stamp or field.tracked_by)]
        needed = (field for field in fields if field.required or (field.kind == "enum" and not field.nullable))
        required = [field.name for field in needed if creates and field.default is None]
        name = f"{entity.name}.{'Create' if creates else 'Update'}"
        properties = {field.name: self._constrained(field) for field in fields}
        return self.named((entity, creates), name, lambda: record(properties, required, additionalProperties=False))

    def _constrained(self, field: Field) -> JsonSchema:
        limits: dict[str, Any] = {"minimum": field.minimum, "maximum": field.maximum}
        if field.kind == "string":
            limits = {"minLength": 1 if field.required else None, "maxLength": field.max_length}
        schema = self.present(field_type(self._schema, field))
        schema = schema | {name: limit for name, limit in limits.items() if limit is not None}
        return or_null(schema) if takes_null(field) else schema
