"""Brings rows up to date under the caller's read rules, in as few statements as their use allows."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from osyflow import query
from osyflow.data.rows import Row
from osyflow.data.source import SYSTEM, RowKey
from osyflow.library.errors import NotFoundException
from osyflow.model.schema import Entity, Field

if TYPE_CHECKING:
    from osyflow.data.unit import UnitOfWork

STALE = -1
"""An epoch that no unit is ever in."""

ANY_TABLE = ""
"""Files the answers that a change to any row may alter."""

FILTERED = "?"
"""Files the collections that read rules have filtered."""

Batch = Callable[[list[str]], Mapping[str, Any]]
"""Gives an answer for each of the ids."""

_GROWTH = 8
_LARGEST_BATCH = 4096


class View(Struct, eq=False):
    """What one caller has been found to see, since the unit last expired."""

    absent: set[RowKey] = set()
    """The table and id of each row that is missing or unreadable."""
    masks: dict[Row, int] = {}
    reach: dict[object, int] = {}


def _neighbours(row: Row, reach: dict[Any, int], purpose: object) -> Sequence[Row]:
    """The row and those after it in its cohort: more of them each time that the same need comes up.

    Loading the whole cohort at once would be quadratic in a loop that commits, and so expires it, on every pass.
    """
    if len(row.cohort) < 2:
        return (row,)
    count = reach.get(purpose, 1)
    reach[purpose] = min(count * _GROWTH, _LARGEST_BATCH)
    return row.cohort[row.place : row.place + count]


def _is_restricted(unit: UnitOfWork, entity: Entity) -> bool:
    return not unit.is_system and query.restricts_reading(unit, entity)


def _show(unit: UnitOfWork, row: Row, masked: int) -> None:
    view = row.view = unit.view
    row.masked = masked
    if not unit.is_system:
        row.seen_by = unit.caller
        row.last_seen = row.stored
        view.masks[row] = masked


def _recall(unit: UnitOfWork, entity: Entity, id: str) -> bool:
    """Settle what the caller sees of a row without a statement, if that can be done."""
    key = (entity.table, id)
    view = unit.view
    if key in view.absent:
        return True
    row = unit.rows.get(key)
    if row is not None:
        if row.view is view or row.deleted:
            return True
        if row.stored is None or row.epoch == unit.epoch or row in unit.pending:
            masked = view.masks.get(row) if row.stored is not None and _is_restricted(unit, entity) else 0
            if masked is not None:
                _show(unit, row, masked)
            return masked is not None
    if _is_restricted(unit, entity) or (values := unit.source.recent(key)) is None:
        return False
    if values:
        _hold(unit, entity.row_class.layout.entity_of(values) if entity.subtypes else entity, row, values, 0)
    else:
        view.absent.add(key)
    return True


def _load(unit: UnitOfWork, entity: Entity, ids: Sequence[str]) -> None:
    """`entity` is a root, so that a row of another subtype is not taken to be absent."""
    missing = [id for id in ids if not _recall(unit, entity, id)]
    if missing:
        unit.reads_only_stored = unit.is_system
        try:
            found = {row.id for row in query.load_rows(unit, entity, missing)}
        finally:
            unit.reads_only_stored = False
        if len(found) < len(missing):
            unit.view.absent.update((entity.table, id) for id in missing if id not in found)


def _hold(unit: UnitOfWork, entity: Entity, row: Row | None, values: list[Any], masked: int) -> Row:
    """Take `values` as the row's stored ones, and show it."""
    if row is None:
        key = (entity.table, values[0])
        new: Row = entity.row_class(unit, key, values, values)
        row = unit.rows[key] = new
        if unit.is_system:
            return row
    else:
        row.values = row.stored = values
        row.epoch = unit.epoch
        row.read = 0
        row.deleted = False
    _show(unit, row, masked)
    return row


def adopt(unit: UnitOfWork, entity: Entity, record: Sequence[Any], masked: frozenset[str]) -> Row:
    key = (entity.table, record[0])
    row = unit.rows.get(key)
    # Once code has read a field, the value that it saw must stay until the commit has been made conditional on it.
    if row is None or (row not in unit.pending and (not row.read or row.epoch != unit.epoch)):
        entity = entity.row_class.layout.entity_of(record)
        layout = entity.row_class.layout
        values = layout.decode(unit.source.store.dialect, record)
        row = _hold(unit, entity, row, values, layout.bits_of(masked) if masked else 0)
    else:
        _show(unit, row, row.layout.bits_of(masked) if masked else 0)
    unit.view.absent.discard(key)
    if (cohort := unit.arriving) is not None:
        row.cohort = cohort
        row.place = len(cohort)
        cohort.append(row)
    return row


def find(unit: UnitOfWork, entity: Entity, id: str) -> Any:
    """The row, or None if it does not exist or the caller may not read it."""
    key = (entity.table, id)
    row = unit.rows.get(key)
    if row is None or row.view is not unit.view:
        if not _recall(unit, entity.root, id):
            _load(unit, entity.root, (id,))
        row = unit.rows.get(key)
    if row is None or row.deleted or key in unit.view.absent or not isinstance(row, entity.row_class):
        return None
    return row


def follow(unit: UnitOfWork, row: Row, field: Field, target: Entity, id: str) -> Row | None:
    if not _recall(unit, target.root, id):
        position = field.position
        owner = unit.schema.entities[field.owner].row_class
        neighbours = _neighbours(row, unit.view.reach, field)
        ids = dict.fromkeys(other.values[position] for other in neighbours if isinstance(other, owner) and other.values)
        ids.pop(None, None)
        _load(unit, target.root, list(ids))
    found: Row | None = find(unit, target, id)
    return found


def for_neighbours(unit: UnitOfWork, row: Row, purpose: Hashable, compute: Batch, shelf: str = ANY_TABLE) -> Any:
    answers, reach = unit.answers.setdefault(shelf, {}).setdefault((unit.view, purpose), ({}, {}))
    if row.id not in answers:
        answers.update(compute([other.id for other in _neighbours(row, reach, None) if other.id not in answers]))
    return answers[row.id]


def children(unit: UnitOfWork, parent: Row, entity: Entity, reference: str) -> list[Row]:
    def compute(ids: list[str]) -> dict[str, list[Row]]:
        found = query.load_children(unit, entity, reference, ids)
        if len(ids) == 1:
            return {ids[0]: found}
        loaded: dict[str, list[Row]] = {id: [] for id in ids}
        position = entity.fields[reference].position
        for child in found:
            # A child that this unit has read stays with the parent that it was seen to have.
            loaded.get(child.values[position], []).append(child)
        return loaded

    shelf = FILTERED if _is_restricted(unit, entity) else entity.table
    return list(for_neighbours(unit, parent, (entity, reference), compute, shelf))


def refresh(unit: UnitOfWork, row: Row) -> None:
    entity = row.entity.root
    if not _recall(unit, entity, row.id):
        ids = [other.id for other in _neighbours(row, unit.view.reach, entity) if other.entity.root is entity]
        unit.regroups = False
        try:
            _load(unit, entity, ids)
        finally:
            unit.regroups = True
    if row.view is unit.view:
        return
    if row in unit.pending:
        row.masked = 0 if unit.is_system else row.masked | (row.layout.maskable if row.stored else 0)
    elif row.deleted or unit.is_system:
        raise not_found(row)
    elif row.seen_by != unit.caller:
        # Only a test passes rows from one caller to another. They stay as the caller who found them sees them.
        with unit.acting_as(row.seen_by):
            refresh(unit, row)
    else:
        _keep_as_last_seen(unit, row)
    row.view = unit.view


def _keep_as_last_seen(unit: UnitOfWork, row: Row) -> None:
    """A caller who holds a row that it may not read, such as one that it created, learns nothing new of it."""
    if not row.last_seen:
        raise not_found(row)
    with unit.acting_as(SYSTEM):
        refresh(unit, row)
    row.values = row.stored = row.last_seen
    row.epoch = STALE
    row.masked = row.layout.maskable


def not_found(row: Row) -> NotFoundException:
    return NotFoundException(f"{row!r} was not found. It may have been deleted.")
