"""Judges a unit's pending rows, and turns them into changes."""

from typing import TYPE_CHECKING, Any

from osyflow import query
from osyflow.data import permissions
from osyflow.data.changes import Change, Changes, positions
from osyflow.data.constraints import refuse
from osyflow.data.rows import Row
from osyflow.data.source import SYSTEM
from osyflow.library.errors import ValidationException
from osyflow.model.schema import Entity, Field
from osyflow.store.merging import differs

if TYPE_CHECKING:
    from osyflow.data.unit import UnitOfWork


def prepare(unit: UnitOfWork, owner: str, item: Row | None) -> Changes:
    """Rights are judged before values, so that a refusal tells a stranger nothing about the data."""
    changes, doomed = _collect(unit, owner, item)
    if not unit.is_system:
        permissions.check_write_rules(unit, changes.rows)
    if doomed:
        with unit.acting_as(SYSTEM):
            _release_references(unit, doomed)
        changes, _ = _collect(unit, owner, item)
    with_invariants = []
    for change in changes.rows:
        if change.kind != "deleted":
            row = change.row
            if change.kind == "created" or change.changed & ~row.forced:
                _check_values(change)
            if row.layout.invariants:
                with_invariants.append(row)
    if with_invariants:
        with unit.acting_as(SYSTEM):
            _check_invariants(with_invariants)
    # An item from an earlier epoch has not been used in this stretch.
    if item is not None and item not in unit.pending and item.epoch == unit.epoch and not item.deleted:
        changes.guards.append(Change("guarded", item, item.entity, item.key, item.values, item.values))
    return changes


def _collect(unit: UnitOfWork, owner: str, item: Row | None) -> tuple[Changes, list[Row]]:
    """The changes, and the rows that are going, including those that were never stored."""
    changes = Changes()
    doomed = []
    for row in unit.pending:
        layout, stored = row.layout, row.stored
        if row.deleted:
            doomed.append(row)
            if stored is not None:
                changes.rows.append(Change("deleted", row, layout.entity, row.key, stored, []))
                changes.hides_violations = True
            continue
        if stored is None:
            change = Change("created", row, layout.entity, row.key, [], row.values)
        elif changed := _changed_fields(row, stored):
            change = Change("updated", row, layout.entity, row.key, stored, row.values, changed)
            if changed & layout.constrained:
                changes.hides_violations = True
        else:
            changes.guards.append(Change("guarded", row, layout.entity, row.key, stored, row.values))
            continue
        changes.rows.append(change)
        if row.written & layout.owned:
            permissions.check_tracked_fields(change, owner if row is item else "")
    return changes, doomed


def _changed_fields(row: Row, stored: list[Any]) -> int:
    """Also sets the stamps that follow a change."""
    values, modified = row.values, row.layout.modified
    changed = row.written & row.masked  # or a commit that passed would confirm a guess at a hidden value
    for position in positions((row.written | row.forced) & ~modified):
        if differs(stored[position], values[position]):
            changed |= 1 << position
    if modified:
        now = row.unit.source.now()
        for position in positions(modified):
            values[position] = now if changed else stored[position]
    return changed and changed | modified


def _release_references(unit: UnitOfWork, doomed: list[Row]) -> None:
    """Clear the optional references to rows that are going, once no required one is found to remain."""
    targets: dict[tuple[Entity, Field], dict[str, Row]] = {}
    for row in doomed:
        for referrer in row.layout.referrers:
            targets.setdefault(referrer, {})[row.id] = row
    optional = []
    for (entity, field), rows in targets.items():
        for holder in query.load_children(unit, entity, field.name, list(rows)):
            if field.required:
                target = rows.get(holder.values[field.position]) or next(iter(rows.values()))
                raise ValidationException(f"{target!r} cannot be deleted while {entity.name}.{field.name} needs it.")
            optional.append((holder, field))
    for holder, field in optional:
        holder.read |= 1 << field.position
        unit.force(holder, field, None)


def _check_values(change: Change) -> None:
    """What the platform has set is valid already."""
    layout, values, chosen = change.row.layout, change.new, -1
    if change.kind == "updated":
        chosen = change.changed & ~change.row.forced
        for field in layout.immutable:
            if chosen >> field.position & 1:
                refuse(change.entity, field, "Immutable", "cannot change once the row is saved")
    for position, check, only_refuses_null in layout.checks:
        if not (only_refuses_null and values[position] is not None) and chosen >> position & 1:
            check(values[position])


def _check_invariants(rows: list[Row]) -> None:
    for place, row in enumerate(rows):
        if len(row.cohort) < 2:
            row.cohort, row.place = rows, place
    for row in rows:
        for invariant in row.layout.invariants:
            if not invariant.holds(row):
                name = row.entity.name
                if invariant.message:
                    raise ValidationException(invariant.message)
                raise ValidationException(f"{name} breaks its invariant '{invariant.text}'.")
