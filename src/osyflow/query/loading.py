"""Whole rows for a caller: those of a query, by their ids, or by their parents."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from osyflow.model.schema import Entity
from osyflow.query.catalog import execute, prepare
from osyflow.query.encoding import GUID, list_encoder
from osyflow.query.scopes import NO_FRAME, Scope
from osyflow.query.selects import Select
from osyflow.query.shapes import Row
from osyflow.query.statements import Draft, Record, Statement
from osyflow.query.terms import BOOL, FALSE, Term
from osyflow.query.translator import Translator
from osyflow.store import tables

if TYPE_CHECKING:
    from osyflow.query.reader import Reader


def load_rows(reader: Reader, entity: Entity, ids: Sequence[str]) -> list[Any]:
    """The rows with these ids that exist and that the caller may read, in no particular order."""
    return load_children(reader, entity, "Id", ids)


def load_children(reader: Reader, entity: Entity, reference: str, parent_ids: Sequence[str]) -> list[Any]:
    """The readable rows whose `reference` is one of the parents, by creation."""
    if not parent_ids:
        return []
    rows: list[Any] = execute(reader, (entity, reference, len(parent_ids) == 1), _compose_load, (parent_ids,))
    return rows


def restricts_reading(reader: Reader, entity: Entity) -> bool:
    """False if this caller sees every row and field of the entity."""
    return bool(prepare(reader, entity, _compose_restriction).finish([], reader, ()))


def has_id(draft: Draft, key: Term, *, single: bool) -> Term:
    """Whether `key` is among the ids that are the first argument."""
    if single:
        return Term(
            f"({key.text} = {draft.parameter(0, GUID, nullable=False, convert=_only).text})", BOOL, key.nullable
        )
    number = draft.bind(0, list_encoder(GUID, draft.dialect, keep_nulls=False))
    return Term(f"({draft.dialect.among(key.text, number, tables.Kind.GUID)})", BOOL, key.nullable)


def select_rows(translator: Translator, select: Select, row: Row, scope: Scope) -> Statement:
    """A statement whose result is the list of the scanned rows."""
    assert row.column is not None
    entity = row.entity
    columns = [row.column(field.column).text for field in entity.columns]
    width = len(columns)
    masks = translator.rows.masks(row, scope)
    always = frozenset(name for name, readable in masks.items() if readable is FALSE)
    varying = list(enumerate((name for name in masks if name not in always), width))
    columns = select.with_sort_keys([*columns, *(masks[name].text for _, name in varying)])

    def finish(records: list[Record], reader: Reader, _: Sequence[Any]) -> list[Any]:
        adopt = reader.adopt
        if len(columns) == width:
            return [adopt(entity, record, always) for record in records]
        return [
            adopt(entity, record[:width], always.union(name for position, name in varying if not record[position]))
            for record in records
        ]

    return translator.draft.statement(select.render(columns, ordered=True), finish)


def _compose_load(draft: Draft, key: tuple[Entity, str, bool]) -> Statement:
    entity, name, single = key
    translator, scope = Translator(draft), Scope(NO_FRAME)
    select, row = translator.rows.scan(entity, scope)
    if name == "Id":
        select.order = []
    sought = row.key if name == "Id" else translator.rows.field(row, entity.fields[name], scope)
    select.where(has_id(draft, sought, single=single))
    return select_rows(translator, select, row, scope)


def _compose_restriction(draft: Draft, entity: Entity) -> Statement:
    rows, scope = Translator(draft).rows, Scope(NO_FRAME)
    restricts = rows.hides_rows(entity, scope) or bool(rows.masks(rows.table(entity, pending=False)[1], scope))
    return draft.statement("", lambda *_: restricts)


def _only(ids: Sequence[str]) -> str:
    return ids[0]
