"""Row objects, and the properties through which Osy# code reads and assigns their fields."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar

from osyflow.library.context import current
from osyflow.model.schema import Collection, Entity, Field
from osyflow.query import Query

if TYPE_CHECKING:
    from osyflow.data.layout import Layout
    from osyflow.data.loading import View
    from osyflow.data.source import RowKey
    from osyflow.data.unit import UnitOfWork

CONVERTED = frozenset({"row", "bytes"})
"""The kinds of field that a row holds in another form than Osy# code does."""


class Row:
    """The one object for a row in a unit of work. Other packages use `id`, `key`, `entity` and the `m_` members.

    A set of fields is an integer with the bit `1 << field.position` for each.
    """

    __slots__ = (
        "cohort",
        "deleted",
        "epoch",
        "forced",
        "id",
        "key",
        "last_seen",
        "masked",
        "place",
        "read",
        "seen_by",
        "stored",
        "unit",
        "values",
        "view",
        "written",
    )

    entity: ClassVar[Entity]
    layout: ClassVar[Layout]

    def __init__(self, unit: UnitOfWork, key: RowKey, values: list[Any], stored: list[Any] | None) -> None:
        self.unit = unit
        self.key = key
        self.id = key[1]
        self.values = values
        """By position. A reference is held as an id, and bytes as `bytes`. It is empty until the row is loaded."""
        self.stored = stored
        """The values before the pending changes, or None for a new row. This list is never modified."""
        self.epoch = unit.epoch
        self.view: View | None = unit.view
        """While this is the unit's view, `values` and `masked` can be used as they are."""
        self.seen_by = unit.caller
        """The last principal or anonymous caller who could read the row, or else the caller who found it."""
        self.last_seen: list[Any] | None = None
        """`stored` as that caller last knew it."""
        self.masked = 0
        self.read = 0
        self.written = 0
        self.forced = 0
        """The fields that the platform has set, which no write rule judges."""
        self.deleted = False
        self.cohort: Sequence[Row] = ()
        """The rows that arrived together with this one, and are likely to be used in the same way."""
        self.place = 0

    @property
    def m_Id(self) -> str:
        return self.id

    def relied_on(self) -> int:
        """The fields that a commit of this row has to be conditional on."""
        return self.read | self.written | self.layout.concurrency

    def rely_on_existence(self) -> None:
        """Count the id as read, so that the row is guarded even if no other field is."""
        self.read |= 1

    def delete(self) -> None:
        self.unit.delete(self)

    def __repr__(self) -> str:
        return f"{self.entity.name} {self.id}"


def create(row_class: type[Row], given: dict[str, Any]) -> Any:
    """`new Entity { ... }` in the running code's unit of work."""
    return current.get().unit.create(row_class.entity, given)


def to_held(field: Field, value: Any) -> Any:
    """A value as Osy# code has it, in the form that `Row.values` holds."""
    if value is None:
        return None
    if field.kind == "row":
        return value.id
    return bytes(value) if field.kind == "bytes" else value


def field_property(field: Field, target: Entity | None) -> property:
    position = field.position
    bit = 1 << position
    is_plain = field.kind not in CONVERTED

    def get_value(row: Row) -> Any:
        if row.view is not row.unit.view:
            row.unit.refresh(row)
        row.read |= bit
        if row.masked and row.masked & bit:
            return None
        return row.values[position]

    def get_bytes(row: Row) -> bytearray | None:
        value = get_value(row)
        if value is None:
            return None
        array, held = row.unit.arrays.get((row, field.name), (None, None))
        if held != value:
            array = bytearray(value)
            row.unit.arrays[row, field.name] = array, value
        return array

    def set_bytes(row: Row, array: bytearray | None) -> None:
        set_value(row, array)
        row.unit.share_array(row, field, array)

    def get_target(row: Row) -> Row | None:
        assert target is not None
        id = get_value(row)
        return None if id is None else row.unit.follow(row, field, target, id)

    def set_value(row: Row, value: Any) -> None:
        unit = row.unit
        if row.view is not unit.view:
            unit.refresh(row)
        if value is None and row.masked & bit:
            return
        unit.assign(row, field, value if is_plain else to_held(field, value))
        row.written |= bit
        if row.forced:
            row.forced &= ~bit

    if field.kind == "bytes":
        return property(get_bytes, set_bytes)
    return property(get_value if is_plain else get_target, set_value)


def collection_property(collection: Collection) -> property:
    return property(lambda row: Query.children(row, collection.child, collection.reference))
