"""Makes a compiled schema usable."""

from osyflow.data.layout import Layout
from osyflow.data.rows import collection_property, field_property
from osyflow.data.tables import describe_table
from osyflow.model.schema import Schema


def bind(schema: Schema) -> Schema:
    """Describe the schema's tables, and give each row class its fields and collections. Gives the schema back."""
    for entity in schema.entities.values():
        if entity.base is None:
            schema.tables[entity.table] = describe_table(schema, entity)
    for entity in schema.entities.values():
        row_class = entity.row_class
        row_class.entity = entity
        row_class.layout = Layout(schema, entity)
        for field in entity.fields.values():
            if field.owner == entity.name and field.name != "Id":
                target = schema.entities[field.target] if field.kind == "row" else None
                setattr(row_class, f"m_{field.name}", field_property(field, target))
        for collection in entity.collections:
            setattr(row_class, f"m_{collection.name}", collection_property(collection))
    return schema
