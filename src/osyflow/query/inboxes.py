"""The open slots that a caller may answer, soonest due first.

An index holds each slot's entries in order. So a page reads no more than a page from each slot, and loads only the rows
that are left when those have been merged.
"""

from datetime import datetime
from typing import Any, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from osyflow.library.context import current
from osyflow.library.declare import find_class
from osyflow.model.plan import Rule
from osyflow.model.schema import Entity
from osyflow.query.catalog import Catalog, execute
from osyflow.query.encoding import GUID, LONG, STRING
from osyflow.query.loading import load_rows
from osyflow.query.reader import Reader
from osyflow.query.running import pick
from osyflow.query.scalars import compare
from osyflow.query.scopes import NO_FRAME, Scope
from osyflow.query.selects import Select
from osyflow.query.statements import SYSTEM, Draft, Statement
from osyflow.query.terms import BOOL, Term, conjoin
from osyflow.query.translator import Translator
from osyflow.store import tables
from osyflow.store.dialects import SQLITE
from osyflow.store.engine_tables import SLOT

Slots = tuple[tuple[tuple[str, str, str, str], Rule], ...]
"""Each slot that has `Candidates`, in source order: the names of its entity, workflow, state and itself; its rule."""

FEW_ROWS = 1000
_LONGEST_UNION = 400  # SQLite allows 500
_LIMIT, _DUE, _OPENED, _ROW = range(4)
_ORDER = {"due_at": LONG, "opened_at": LONG, "row_id": GUID}
# No table has such a name. One that began with `osy_` would be taken for a trigger's, and read only nulls.
_SHARE, _FEW, _CHOICE = '"inbox share"', '"inbox few"', '"inbox choice"'
_ARE_FEW = f"(SELECT are_few FROM {_CHOICE})"


class InboxPlace(NamedTuple):
    """Where an entry stands. Times are microseconds, and `slot` is a position in `Slots`."""

    undated: int
    due: int
    opened: int
    row_id: str
    slot: int


class Inbox(Struct, frozen=True):
    """`Workflow.Inbox<entity>()`, or with no entity the whole program's. `entity` must settle what `slots` are."""

    entity: str | None
    slots: Slots
    start: int = 0
    end: int | None = None

    def skip(self, count: int) -> Inbox:
        return replace(self, start=self.start + max(count, 0))

    def take(self, count: int) -> Inbox:
        end = self.start + max(count, 0)
        return replace(self, end=end if self.end is None else min(end, self.end))

    def to_list(self) -> list[Any]:
        return [entry for _, entry in self.read(current.get().unit)]

    def count(self) -> int:
        found: int = self._ask(current.get().unit, None, counts=True)[0][0] if self.slots else 0
        return max((found if self.end is None else min(found, self.end)) - self.start, 0)

    def any(self) -> bool:
        return self.take(1).count() > 0

    def pick(self, operator: str) -> Any:
        """`First` or `Single`, or their `OrDefault` forms."""
        return pick(operator, self.take(2 if operator.startswith("Single") else 1).to_list())

    def read(self, reader: Reader, after: InboxPlace | None = None) -> list[tuple[InboxPlace, Any]]:
        """The entries after a place, each with its own."""
        if not self.slots:
            return []
        records = sorted(record for record in self._ask(reader, after, counts=False) if after is None or record > after)
        places = list(map(InboxPlace._make, records[self.start : self.end]))
        entities = [self._entity_of(number, reader.catalog) for number in range(len(self.slots))]
        ids: dict[Entity, set[str]] = {}
        for place in places:
            ids.setdefault(entities[place.slot], set()).add(place.row_id)
        rows = {
            (entity, row.m_Id): row for entity, some in ids.items() for row in load_rows(reader, entity, list(some))
        }
        make, entries = find_class("InboxItem"), []
        for place in places:
            if (row := rows.get((entities[place.slot], place.row_id))) is not None:
                due = None if place.undated else _instant(place.due)
                entries.append((place, make(row, *self.slots[place.slot][0][1:], _instant(place.opened), due)))
        return entries

    def _entity_of(self, slot: int, catalog: Catalog) -> Entity:
        """The narrower of the entity that is asked for and the one that the slot's workflow tracks."""
        tracked = catalog.schema.entities[self.slots[slot][0][0]]
        asked = catalog.schema.entities[self.entity] if self.entity else tracked
        return asked if tracked in asked.lineage() else tracked

    def _ask(self, reader: Reader, after: InboxPlace | None, *, counts: bool) -> list[Any]:
        is_paged, undated = self.end is not None, None if after is None else bool(after.undated)

        def compose(draft: Draft, _: object) -> Statement:
            parts = [self._select(draft, number, is_paged, undated) for number in range(len(self.slots))]
            text = _union(parts)
            text = f"SELECT count(*) FROM ({text}) AS parts" if counts else text
            return draft.statement(text, lambda records, *_: records)

        # The search starts at the place itself, since another slot of the same row may follow it.
        arguments = (self.end,) if after is None else ((self.end or 0) + 1, after.due, after.opened, after.row_id)
        records: list[Any] = execute(reader, (SLOT, self.entity, is_paged, undated, counts), compose, arguments)
        return records

    def _select(self, draft: Draft, number: int, is_paged: bool, after_undated: bool | None) -> str:
        """The places of one slot's entries. There may be more than were asked for."""
        (_, *names), rule = self.slots[number]
        entity, translator, alias = self._entity_of(number, draft.catalog), Translator(draft), draft.alias()
        draft.tables.add(SLOT.name)
        due, opened, row_id = (Term(f"{alias}.{column}", kind) for column, kind in _ORDER.items())
        is_this_slot = conjoin(
            compare(draft, "=", Term(f"{alias}.{column}", STRING), draft.literal(name, STRING))
            for column, name in zip(("workflow", "state", "slot"), names, strict=True)
        )
        place = (f"CAST({due.text} IS NULL AS integer)", f"COALESCE({due.text}, 0)", opened.text, row_id.text, number)
        columns = [f"{text} AS c{position}" for position, text in enumerate(place)]
        rows, row = translator.rows.scan(entity, Scope(NO_FRAME))
        if draft.caller != SYSTEM:
            rows.where(translator.rows.meets(rule, row))
        # PostgreSQL's planner has statistics, and so finds this way by itself.
        has_shortcut = draft.is_sqlite and not rows.condition.may_throw
        answerable = rows.render([row.key.text])
        rows.where(compare(draft, "=", row.key, row_id))
        limit = draft.parameter(_LIMIT, LONG, nullable=False).text if is_paged else ""
        parts = []
        for undated in (True,) if after_undated else (False, True):
            select = Select(draft, SLOT.name, alias, row_id, [(key, False) for key in (due, opened, row_id)] * is_paged)
            select.where(conjoin((is_this_slot, Term(f"({due.text} IS {'' if undated else 'NOT '}NULL)", BOOL))))
            if undated == after_undated:
                bounds = [(due, _DUE), (opened, _OPENED), (row_id, _ROW)][undated:]
                keys = ", ".join(key.text for key, _ in bounds)
                values = ", ".join(draft.parameter(index, key.kind, nullable=False).text for key, index in bounds)
                select.where(Term(f"(({keys}) >= ({values}))", BOOL))
            select.where(rows.exists())
            select.limit = f"CASE WHEN {_ARE_FEW} THEN 0 ELSE {limit or -1} END" if has_shortcut else limit
            parts.append(f"SELECT * FROM ({select.render(columns)}) AS part")
        if not has_shortcut:
            return f"SELECT * FROM ({_union(parts)}) AS slot"
        entries = f"{SLOT.name} AS {alias} WHERE {is_this_slot.text}"
        found = f"{_FEW} CROSS JOIN {entries} AND {row_id.text} = {_FEW}.id"
        parts.append(f"SELECT {', '.join(columns)} FROM {found} AND {_ARE_FEW}")
        return f"SELECT * FROM ({_shortcut(entity, entries, answerable)} {_union(parts)})"


def _shortcut(entity: Entity, entries: str, answerable: str) -> str:
    """Where many of a table's rows wait and the caller may answer few, it is quicker to start from the rows.

    A scan of the table costs about a tenth as much for each row as looking that row up from its entry.
    """
    size = f"COALESCE((SELECT max({tables.ORDER}) FROM {tables.quote(entity.table)}), 0)"
    is_large = f"(SELECT is_large FROM {_SHARE})"
    return (
        f"WITH {_SHARE} (is_large) AS MATERIALIZED (SELECT (SELECT 1 FROM {entries} LIMIT 1 OFFSET {size} / 10) IS 1),"
        f" {_FEW} (id) AS MATERIALIZED ({answerable} LIMIT {is_large} * {FEW_ROWS + 1}),"
        f" {_CHOICE} (are_few) AS MATERIALIZED (SELECT {is_large} AND (SELECT count(*) FROM {_FEW}) <= {FEW_ROWS})"
    )


def _union(parts: list[str]) -> str:
    if len(parts) > _LONGEST_UNION:
        middle = len(parts) // 2
        parts = [f"SELECT * FROM ({_union(half)}) AS half" for half in (parts[:middle], parts[middle:])]
    return " UNION ALL ".join(parts)


def _instant(microseconds: int) -> datetime:
    """The engine keeps times, on both databases, as SQLite does."""
    instant: datetime = SQLITE.decode(tables.Kind.INSTANT, microseconds)
    return instant
