"""Lists: reading filters, order and cursors from a query, and the inbox."""

import base64
from collections.abc import Sequence
from typing import Any

from osyflow import query
from osyflow.app import arguments
from osyflow.data import UnitOfWork
from osyflow.data.constraints import is_storable
from osyflow.http import documents
from osyflow.library import json
from osyflow.library.errors import JsonException, ValidationException
from osyflow.library.values import Type
from osyflow.model.program import Program, Workflow
from osyflow.model.schema import Entity, Field
from osyflow.query import keysets
from osyflow.query.keysets import Filter, Place, SortKey

DEFAULT_PAGE_ROWS = 50
MOST_FILTERS = 20
MOST_SORT_KEYS = 3
MOST_SKIPPED = 10_000
PAGING = ("sort", "limit", "cursor", "offset")

_COMPARISONS = {"eq": "==", "ne": "!=", "lt": "<", "lte": "<=", "gt": ">", "gte": ">="}
_OTHER_SPELLINGS = {"order_by": "sort", "orderBy": "sort", "page_size": "limit", "pageSize": "limit"}
_USAGE = "A list takes Field=value, Field.gt=value and the like, sort=-Field, limit, and cursor or offset."
_UNORDERED = ("bool", "row")
_LONG, _BOOL = Type("long"), Type("bool")
_INBOX_ORDER = (_LONG, _LONG, _LONG, Type("Guid"), _LONG)

Pairs = Sequence[tuple[str, str]]


def operators_of(field: Field) -> tuple[str, ...]:
    if field.kind == "bytes":
        return ("null",)
    return ("eq", "ne", "in", "null") if field.kind in _UNORDERED else (*_COMPARISONS, "in", "null")


def type_in_queries(field: Field) -> Type:
    """A reference is compared by its id, whether or not there is such a row."""
    if field.kind == "row":
        return Type("Guid", nullable=True)
    return Type(field.kind, field.enum.__name__ if field.enum else "", True, cls=field.enum)


def list_rows(unit: UnitOfWork, entity: Entity, pairs: Pairs, most_rows: int) -> dict[str, Any]:
    pairs = [(name if name in entity.fields else _OTHER_SPELLINGS.get(name, name), text) for name, text in pairs]
    options = _options(pairs)
    filters = [_filter(entity, name, text) for name, text in pairs if name not in PAGING]
    if len(filters) > MOST_FILTERS:
        raise ValidationException(f"A list takes at most {MOST_FILTERS} filters.")
    sort, size, after = options.get("sort", ""), _page_size(options, most_rows), None
    order = _order(entity, sort)
    if "cursor" in options:
        kinds = [*(type_in_queries(field) for field, _ in order), _LONG]
        *values, number = _read_cursor(options["cursor"], f"{entity.name} {sort}", kinds)
        after = Place(values, number)
    skipped = _value(options.get("offset", "0"), _LONG, "offset")
    if not 0 <= skipped <= MOST_SKIPPED:
        raise ValidationException(f"'offset' must be from 0 to {MOST_SKIPPED}. To go further, use 'cursor'.")
    found = keysets.read_page(unit, entity, filters, order, after, skipped + size + 1)[skipped:]
    items, cursor = [documents.row_document(row) for row, _ in found[:size]], None
    if len(found) > size:
        place = [*(items[-1].get(field.name) for field, _ in order), found[size - 1][1]]
        cursor = _write_cursor(f"{entity.name} {sort}", place)
    return {"items": items, "next": cursor}


def list_inbox(unit: UnitOfWork, program: Program, pairs: Pairs, most_rows: int) -> dict[str, Any]:
    """The open slots of all entities that the caller may answer, soonest due first."""
    if any(name not in ("limit", "cursor") for name, _ in pairs):
        raise ValidationException("The inbox takes only 'limit' and 'cursor'.")
    options = _options(pairs)
    size = _page_size(options, most_rows)
    after = query.InboxPlace(*_read_cursor(options["cursor"], "inbox", _INBOX_ORDER)) if "cursor" in options else None
    slots: list[tuple[Workflow, str, Any]] = [
        (workflow, state.name, slot)
        for workflow in program.workflows.values()
        for state in workflow.states.values()
        for slot in state.slots
        if slot.candidates is not None
    ]
    rules = tuple(
        ((workflow.entity.name, workflow.name, state, slot.name), slot.candidates) for workflow, state, slot in slots
    )
    entries = query.Inbox(None, rules).take(size + 1).read(unit, after)
    items = [
        {
            "Entity": entry.m_Item.entity.name,
            "Item": documents.row_document(entry.m_Item),
            "Workflow": entry.m_Workflow,
            "State": entry.m_State,
            "Slot": entry.m_Slot,
            "Event": slots[place.slot][2].event,
            "OpenedAt": entry.m_OpenedAt,
            "DueAt": entry.m_DueAt,
        }
        for place, entry in entries[:size]
    ]
    return {"items": items, "next": _write_cursor("inbox", entries[size - 1][0]) if len(entries) > size else None}


def _options(pairs: Pairs) -> dict[str, str]:
    options: dict[str, str] = {}
    for name, text in pairs:
        if name in options:
            raise ValidationException(f"'{name}' is given twice.")
        if name in PAGING:
            options[name] = text
    return options


def _page_size(options: dict[str, str], most_rows: int) -> int:
    if "limit" not in options:
        return min(DEFAULT_PAGE_ROWS, most_rows)
    size: int = _value(options["limit"], _LONG, "limit")
    if not 1 <= size <= most_rows:
        raise ValidationException(f"'limit' must be from 1 to {most_rows} (the setting max_page_rows).")
    return size


def _field(entity: Entity, name: str) -> Field:
    if name not in entity.fields:
        raise ValidationException(f"{documents.unknown_member(entity, name)} {_USAGE}")
    return entity.fields[name]


def _filter(entity: Entity, parameter: str, text: str) -> Filter:
    name, dot, operator = parameter.partition(".")
    field, operator = _field(entity, name), operator if dot else "eq"
    if operator not in operators_of(field):
        raise ValidationException(f"'{name}' cannot be filtered by '{operator}'. Use {', '.join(operators_of(field))}.")
    if operator == "null":
        return name, "==" if _value(text, _BOOL, parameter) else "!=", None
    kind = type_in_queries(field)
    if operator == "in":
        return name, "in", [_value(each, kind, parameter) for each in text.split(",")]
    return name, _COMPARISONS[operator], _value(text, kind, parameter)


def _value(text: str, kind: Type, name: str) -> Any:
    value = _convert(documents.from_text(text, kind, name), kind, name)
    if value is None:
        raise ValidationException(f"'{name}' cannot be null. To find nulls, write {name.partition('.')[0]}.null=true.")
    return value


def _convert(data: Any, kind: Type, name: str) -> Any:
    if isinstance(data, str) and not is_storable(data):
        raise ValidationException(f"'{name}' holds a NUL character or half of a surrogate pair, which no row has.")
    return arguments.to_osy(None, data, kind, name)


def _order(entity: Entity, sort: str) -> list[SortKey]:
    names = sort.split(",") if sort else []
    if len(names) > MOST_SORT_KEYS:
        raise ValidationException(f"'sort' takes at most {MOST_SORT_KEYS} fields.")
    order = [(_field(entity, name.removeprefix("-")), name.startswith("-")) for name in names]
    if any(field.kind == "bytes" for field, _ in order) or len({field for field, _ in order}) < len(order):
        raise ValidationException("'sort' must name each field once, and none that holds bytes.")
    return order


def _write_cursor(listed: str, place: Sequence[Any]) -> str:
    """It needs no signature: whatever it says, it only narrows a query that the caller's rules filter."""
    return base64.urlsafe_b64encode(json.to_json([listed, *place]).encode()).decode().rstrip("=")


def _cursor_value(data: Any, kind: Type) -> Any:
    """A row can hold a double that no request may give."""
    if kind.kind == "double" and data in ("NaN", "Infinity", "-Infinity"):
        return float(data)
    return _convert(data, kind, "cursor")


def _read_cursor(cursor: str, listed: str, kinds: Sequence[Type]) -> list[Any]:
    try:
        place = json.parse(base64.urlsafe_b64decode(f"{cursor}==").decode())
        if isinstance(place, list) and place[:1] == [listed]:
            values = [_cursor_value(value, kind) for value, kind in zip(place[1:], kinds, strict=True)]
            if all(value is not None or kind.nullable for value, kind in zip(values, kinds, strict=True)):
                return values
    except ValueError, JsonException, ValidationException:
        pass
    raise ValidationException("'cursor' must be the 'next' of a page of the same list, with the same 'sort'.")
