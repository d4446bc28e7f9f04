"""Who may make a change: the entity's write rules, and the workflow that owns a field."""

from typing import TYPE_CHECKING

from osyflow import query
from osyflow.data.changes import Change
from osyflow.data.layout import default_of
from osyflow.library.errors import NotAuthorized
from osyflow.model.plan import Verb
from osyflow.model.schema import Entity, Field
from osyflow.store.merging import differs

if TYPE_CHECKING:
    from osyflow.data.unit import UnitOfWork

_JUDGEMENTS: dict[str, tuple[Verb, tuple[bool, ...]]] = {
    "created": ("create", (False,)),
    "updated": ("update", (True, False)),
    "deleted": ("delete", (True,)),
}
"""For each kind of change, its verb, and whether each judgement is of the stored row or of the pending one."""


def _is_chosen(change: Change, field: Field) -> bool:
    """Whether code, and not the platform, has moved the field from its stored value or from its default."""
    row, position = change.row, field.position
    if change.kind == "deleted" or not (row.written & ~row.forced) >> position & 1 or field.stamp:
        return False
    if change.kind == "created":
        return bool(change.new[position] != default_of(field))
    return bool(row.masked >> position & 1) or differs(change.old[position], change.new[position])


def check_tracked_fields(change: Change, owner: str) -> None:
    """`owner` is the workflow whose run on this very row made the change, if one did."""
    for field in change.row.layout.tracked:
        workflow = field.tracked_by
        if workflow != owner and _is_chosen(change, field):
            raise NotAuthorized(tracked_field_refusal(field))


def tracked_field_refusal(field: Field) -> str:
    workflow = field.tracked_by
    return (
        f"'{field.name}' on '{field.owner}' is owned by workflow '{workflow}' (Tracks = {field.owner}.{field.name})"
        " — only that row's own run may move it, and this write did not come from it."
        f" Raise one of '{workflow}''s events instead (`{workflow}.Raise<Event>(row, …)` or"
        " `Workflow.Raise(row, <Event>(…))`), and let its transition move the field."
    )


def check_write_rules(unit: UnitOfWork, changes: list[Change]) -> None:
    groups: dict[tuple[Entity, str], list[Change]] = {}
    for change in changes:
        row = change.row
        if change.kind != "updated" or change.changed & ~row.forced & ~row.layout.modified:
            groups.setdefault((change.entity, change.kind), []).append(change)
    for (entity, kind), group in groups.items():
        verb, sides = _JUDGEMENTS[kind]
        ids = [change.row.id for change in group]
        for stored in sides:
            passed = query.judge_writes(unit, entity, verb, ids, stored=stored)
            for change in group:
                denied = passed.get(change.row.id)
                if denied is None:
                    raise _refusal(entity, f"{verb} this {entity.name}")
                for name in sorted(denied):
                    if _is_chosen(change, entity.fields[name]):
                        raise _refusal(entity, f"{'set' if kind == 'created' else 'change'} {entity.name}.{name}")
        if kind != "created":
            layout = entity.row_class.layout
            if verb not in layout.judged:
                layout.judged[verb] = layout.bits_of(query.fields_judged(unit.catalog, entity, verb))
            for change in group:
                change.row.read |= layout.judged[verb]


def _refusal(entity: Entity, action: str) -> NotAuthorized:
    return NotAuthorized(entity.row_class.layout.security_message or f"The caller may not {action}.")
