"""Osy# values as Python code receives them."""

from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any
from uuid import UUID

from osyflow.data import Row
from osyflow.library.errors import InvalidOperationException
from osyflow.library.values import Guid, HashSet, Object, Type, snapshot
from osyflow.model.schema import Entity, Field

MAX_DEPTH = 64
_ANY = Type("object")


class Reference(UUID):
    """The id of the row that a field refers to. Like that row's snapshot, it has an `Id`."""

    __slots__ = ()

    @property
    def Id(self) -> UUID:
        return UUID(int=self.int)


class Record(SimpleNamespace):
    """A copy of an instance of an Osy# class, with its public members as attributes."""


class Snapshot:
    """A row as it was at one moment, with its fields as attributes. It cannot be changed."""

    __slots__ = ("_entity", "_values")
    _entity: Entity
    _values: Sequence[Any]

    def __init__(self, entity: Entity, values: Sequence[Any]) -> None:
        object.__setattr__(self, "_entity", entity)
        object.__setattr__(self, "_values", values)

    def __getattr__(self, name: str) -> Any:
        field = None if name in Snapshot.__slots__ else self._entity.fields.get(name)
        if field is None:
            raise AttributeError(f"the row has no field '{name}'", name=name, obj=self)
        value = self._values[field.position]
        if value is not None and field.kind in ("Guid", "row"):
            return UUID(value) if field.kind == "Guid" else Reference(value)
        return bytes(value) if isinstance(value, bytearray) else value

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError(f"a snapshot is read-only. Change '{name}' with app.update, a function or an event")

    def __dir__(self) -> list[str]:
        return [*self._entity.fields, "_asdict"]

    def _asdict(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._entity.fields}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Snapshot) and self._asdict() == other._asdict()

    def __hash__(self) -> int:
        return hash(self._values[0])

    def __copy__(self) -> Snapshot:
        return self

    def __deepcopy__(self, memo: object) -> Snapshot:
        return self

    def __repr__(self) -> str:
        return f"{self._entity.name}({', '.join(f'{name}={value!r}' for name, value in self._asdict().items())})"


def identify(row: Snapshot) -> tuple[Entity, str]:
    return row._entity, row._values[0]


def _shown(row: Row, field: Field) -> Any:
    value = getattr(row, f"m_{field.name}")
    return value.id if isinstance(value, Row) else bytes(value) if isinstance(value, bytearray) else value


def visible_values(row: Row) -> Sequence[Any]:
    """The row's values by position, as its caller may see them. Of a row that is hidden or gone, that is the id."""
    is_visible = row.unit.find(row.entity, row.id) is not None
    if is_visible and row.unit.is_system:
        row.read = (1 << len(row.values)) - 1
        return row.values.copy()
    values: list[Any] = [row.id] + [None] * (len(row.entity.columns) - 1)
    for field in row.entity.fields.values() if is_visible else ():
        values[field.position] = _shown(row, field)
    return values


def to_python(value: Any, kind: Type = _ANY, depth: int = 0) -> Any:
    if value is None:
        return None
    if isinstance(value, Row):
        return Snapshot(value.entity, visible_values(value))
    if isinstance(value, str):
        return UUID(value) if kind.kind == "Guid" or type(value) is Guid else value
    if isinstance(value, bytearray):
        return bytes(value)
    if depth > MAX_DEPTH:
        raise InvalidOperationException(f"The value is nested more than {MAX_DEPTH} deep, or contains itself.")
    first, second = (*kind.arguments, _ANY, _ANY)[:2]
    if type(value) is dict:
        return {to_python(key, first, depth + 1): to_python(item, second, depth + 1) for key, item in value.items()}
    if hasattr(value, "__iter__"):
        items = [to_python(item, first, depth + 1) for item in snapshot(value)]
        return set(items) if type(value) is HashSet and first.kind != "class" else items
    if isinstance(value, Object):
        members = ((each.attribute[2:], getattr(value, each.attribute), each.type) for each in value.shape().properties)
        return Record(**{name: to_python(member, declared, depth + 1) for name, member, declared in members})
    return value


def to_document(value: Any) -> Any:
    """A function's result as `library.json` should write it: a row, or a list of them, in full and not by id."""
    if isinstance(value, Row):
        values = visible_values(value)
        shown = ((name, values[field.position]) for name, field in value.entity.fields.items())
        return {name: bytearray(held) if isinstance(held, bytes) else held for name, held in shown}
    if hasattr(value, "__iter__") and not isinstance(value, str | bytearray | dict):
        return [to_document(item) for item in snapshot(value)]
    return value
