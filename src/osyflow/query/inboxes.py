"""`Workflow.Inbox<Entity>()`"""

from __future__ import annotations

from datetime import datetime
from typing import Any

from osyflow.library.context import current
from osyflow.library.declare import find_class
from osyflow.model.plan import Kind, Rule
from osyflow.query.catalog import execute
from osyflow.query.encoding import LONG, STRING
from osyflow.query.results import select_elements
from osyflow.query.scalars import compare
from osyflow.query.scopes import NO_FRAME, Scope
from osyflow.query.selects import Select
from osyflow.query.shapes import Composite, Row
from osyflow.query.statements import SYSTEM, Draft, Statement
from osyflow.query.terms import Term, conjoin, disjoin, is_null
from osyflow.query.translator import Translator
from osyflow.store import tables
from osyflow.store.dialects import SQLITE
from osyflow.store.engine_tables import SLOT

Slots = tuple[tuple[tuple[str, str, str, str], Rule], ...]
"""Each slot that has `Candidates`, in source order: the names of its entity, workflow, state and itself; its rule."""


def inbox(entity: str, slots: Slots, reader: Any = None) -> list[Any]:
    """The open slots on the entity's readable rows that the caller may answer, soonest due first."""
    if not slots:
        return []
    # The rules are built afresh at each call, but the entity's name settles what they are.
    unit = reader or current.get().unit
    entries: list[Any] = execute(unit, (SLOT, entity), lambda draft, _: _compose(draft, entity, slots), ())
    return entries


def _compose(draft: Draft, entity_name: str, slots: Slots) -> Statement:
    entity = draft.catalog.schema.entities[entity_name]
    translator, scope, alias = Translator(draft), Scope(NO_FRAME), draft.alias()
    draft.tables.add(SLOT.name)
    item = Row(entity, Term(f"{alias}.row_id", Kind("row", entity.name)))
    names = [Term(f"{alias}.{column}", STRING) for column in ("workflow", "state", "slot")]
    opened, due = Term(f"{alias}.opened_at", LONG), Term(f"{alias}.due_at", LONG, nullable=True)
    tests, answerable = [], []
    for (tracked_name, *values), rule in slots:
        tracked = translator.entities[tracked_name]
        tests.append(
            conjoin(
                compare(draft, "=", name, draft.literal(value, STRING))
                for name, value in zip(names, values, strict=True)
            )
        )
        rows, row = translator.rows.scan(entity if tracked in entity.lineage() else tracked, scope)
        rows.where(compare(draft, "=", row.key, item.key))
        if draft.caller != SYSTEM:
            rows.where(translator.rows.meets(rule, row))
        answerable.append(conjoin((tests[-1], rows.exists())))
    position = Term("CASE " + "".join(f"WHEN {test.text} THEN {n} " for n, test in enumerate(tests)) + "END", LONG)
    order = [(each, False) for each in (is_null(due), due, opened, item.key, position)]
    select = Select(draft, SLOT.name, alias, Composite((), (item, *names, opened, due), _entry), order)
    select.where(disjoin(answerable))
    return select_elements(translator, select, scope)


def _entry(item: Any, workflow: str, state: str, slot: str, opened: int, due: int | None) -> Any:
    return find_class("InboxItem")(item, workflow, state, slot, _instant(opened), _instant(due))


def _instant(microseconds: int | None) -> datetime | None:
    """The engine keeps times, on both databases, as SQLite does."""
    instant: datetime | None = SQLITE.decode(tables.Kind.INSTANT, microseconds)
    return instant
