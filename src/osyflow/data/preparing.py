"""Judges a unit's pending rows, and turns them into changes."""

from __future__ import annotations

from typing import TYPE_CHECKING

from osyflow import query
from osyflow.data import permissions
from osyflow.data.changes import Change, Changes, differs, positions
from osyflow.data.constraints import refuse
from osyflow.data.rows import Row
from osyflow.data.source import SYSTEM
from osyflow.library.errors import ValidationException
from osyflow.model.schema import Entity, Field

if TYPE_CHECKING:
    from osyflow.data.unit import UnitOfWork


def prepare(unit: UnitOfWork, owner: str, item: Row | None) -> Changes:
    """Rights are judged before values, so that a refusal tells a stranger nothing about the data."""
    changes, doomed = _collect(unit)
    for change in changes.rows:
        if change.row.layout.tracked:
            permissions.check_tracked_fields(change, owner if change.row is item else "")
    if not unit.is_system:
        permissions.check_write_rules(unit, changes.rows)
    if doomed:
        with unit.acting_as(SYSTEM):
            _release_references(unit, doomed)
        changes, _ = _collect(unit)
    with_invariants = []
    for change in changes.rows:
        if change.kind != "deleted":
            _check_values(change)
            if change.row.layout.invariants:
                with_invariants.append(change.row)
    if with_invariants:
        with unit.acting_as(SYSTEM):
            _check_invariants(with_invariants)
    # An item from an earlier epoch has not been used in this stretch.
    if item is not None and item not in unit.pending and item.epoch == unit.epoch and not item.deleted:
        changes.guards.append(Change(item, "guarded"))
    return changes


def _collect(unit: UnitOfWork) -> tuple[Changes, list[Row]]:
    """The changes, and the rows that are going, including those that were never stored."""
    changes = Changes()
    doomed = []
    for row in unit.pending:
        stored = row.stored
        if row.deleted:
            doomed.append(row)
            if stored is not None:
                changes.rows.append(Change(row, "deleted"))
                changes.hides_violations = True
            continue
        layout, values = row.layout, row.values
        if stored is None:
            changes.rows.append(Change(row, "created"))
            continue
        changed = row.written & row.masked  # or a commit that passed would confirm a guess at a hidden value
        for position in positions((row.written | row.forced) & ~layout.modified):
            if differs(stored[position], values[position]):
                changed |= 1 << position
        if layout.modified:
            now = unit.source.now()
            for position in positions(layout.modified):
                values[position] = now if changed else stored[position]
        if changed:
            changes.rows.append(Change(row, "updated", changed | layout.modified))
            if changed & layout.constrained:
                changes.hides_violations = True
        else:
            changes.guards.append(Change(row, "guarded"))
    return changes, doomed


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
    layout, values = change.row.layout, change.new
    if change.kind == "created":
        for position, check in layout.checks:
            check(values[position])
        return
    changed = change.changed
    for field in layout.immutable:
        if (changed & ~change.row.forced) >> field.position & 1:
            refuse(change.entity, field, "Immutable", "cannot change once the row is saved")
    for position, check in layout.checks:
        if changed >> position & 1:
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
