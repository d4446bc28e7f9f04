"""Reading rows and their fields. Every read of an entity's table is written here, so this is where read rules apply."""

from collections.abc import Callable

from msgspec.structs import replace

from osyflow.model.plan import Kind, Rule
from osyflow.model.schema import Entity, Field
from osyflow.query.encoding import GUID, LONG, field_kind
from osyflow.query.rules import Judge, Rules, is_among
from osyflow.query.scalars import compare, only_if
from osyflow.query.scopes import PENDING, STORED, Scope, World
from osyflow.query.selects import Select
from osyflow.query.shapes import Row
from osyflow.query.statements import SYSTEM, Draft
from osyflow.query.terms import BOOL, TRUE, Term, conjoin, is_constant, loosen, negate
from osyflow.store.tables import ID, ORDER, quote


class Rows:
    def __init__(self, draft: Draft, judge: Judge) -> None:
        self.draft = draft
        self.rules = Rules(draft, judge)

    def table(self, entity: Entity, *, pending: bool) -> tuple[Select, Row]:
        """Every row of the entity's table, whatever its type and whoever asks."""
        draft = self.draft
        table = draft.catalog.schema.tables[entity.table]
        draft.tables.add(table.name)
        overlaid = pending and draft.has_pending_rows(table.name)
        alias = draft.alias()
        fields = {field.column: field for field in entity.columns}

        def column(name: str) -> Term:
            field = fields[name]
            # A pending row need not be valid yet.
            nullable = table.column(name).nullable or (overlaid and field.kind in ("string", "row", "bytes", "enum"))
            return Term(f"{alias}.{quote(name)}", field_kind(field, draft.catalog), nullable)

        row = Row(entity, Term(f"{alias}.{ID}", Kind("row", entity.name)), column)
        source = draft.dialect.overlaid(table) if overlaid else quote(table.name)
        select = Select(draft, source, alias, row, [(Term(f"{alias}.{ORDER}", LONG), False)])
        select.is_overlaid = overlaid
        return select, row

    def scan(self, entity: Entity, scope: Scope, *, follows: bool = False) -> tuple[Select, Row]:
        """The entity's rows that can be seen from `scope`."""
        world = scope.world
        select, row = self.table(entity, pending=world.pending and (follows or world.settled != entity.table))
        select.where(is_among(self.draft, row, list(entity.family()), entity.root))
        readable = self._readable(row, scope)
        if select.is_overlaid and self.draft.is_sqlite and not is_constant(readable):
            # Most pending rows are the caller's own, so an index that the query itself can use is the better one.
            terms = readable.conjuncts or (readable,)
            readable = conjoin(replace(term, text=f"likelihood({term.text}, 0.05)") for term in terms)
        select.where(readable)
        return select, row

    def identity(self, row: Row, scope: Scope, *, exact: bool = True) -> Term:
        """The row's id, or null if it counts as null. Unless `exact`, a pending deletion may go unnoticed."""
        if row.doubt is None or row.key.is_null:
            return row.key
        is_open = row.doubt == "reference" and not self.hides_rows(row.entity, scope)
        if is_open and not (exact and scope.world.pending and self.draft.has_pending_rows(row.entity.table)):
            return row.key
        return self._follow(row, scope, lambda found: found.key, indexed=True)

    def detach(self, row: Row, scope: Scope) -> Row:
        """The row as nothing more than its id."""
        return Row(row.entity, self.identity(row, scope))

    def member(self, row: Row, name: str, scope: Scope) -> Term | Row:
        if name == "Id":
            return replace(self.identity(row, scope), kind=GUID)
        field = row.entity.fields[name]
        if row.column is not None:
            value = self.field(row, field, scope)
        else:
            indexed = _is_indexed(row.entity, field)
            value = self._follow(row, scope, lambda found: self.field(found, field, scope), indexed=indexed)
        if field.kind == "row":
            return Row(self.draft.catalog.schema.entities[field.target], value, doubt="reference")
        return value

    def field(self, row: Row, field: Field, scope: Scope) -> Term:
        """A scanned row's stored value, or null where it is masked."""
        assert row.column is not None
        value = replace(row.column(field.column), kind=field_kind(field, self.draft.catalog))
        return only_if(self.draft, self._readable(row, scope, field.name), value)

    def masks(self, row: Row, scope: Scope) -> dict[str, Term]:
        """For each field that may be masked on a scanned row, whether it can be read."""
        found = {name: self._readable(row, scope, name) for name in self.rules.guarded_fields(row.entity, "read")}
        return {name: readable for name, readable in found.items() if readable is not TRUE}

    def narrow(self, row: Row, entity: Entity) -> Row:
        if entity in row.entity.lineage():
            return row
        if row.column is None:
            return Row(entity, row.key, doubt="narrowed")
        return Row(entity, only_if(self.draft, is_among(self.draft, row, list(entity.family()), row.entity), row.key))

    def in_both_worlds(self, row: Row | None, condition: Callable[[Row | None, World], Term]) -> Term:
        """Whether a condition holds with the pending changes and also without them.

        Changes are judged only when they are committed. So until then they may take access away, but never give it.
        """
        draft = self.draft
        uses = draft.overlay_uses
        now = loosen(condition(row, PENDING))
        if is_constant(now):
            return now
        if row is None or not draft.has_pending_rows(row.entity.table):
            return now if draft.overlay_uses == uses else conjoin((now, loosen(condition(row, STORED))))
        refused, stored = self.table(row.entity, pending=False)
        refused.where(compare(draft, "=", stored.key, row.key))
        refused.where(negate(loosen(condition(stored, STORED))))
        return conjoin((now, negate(refused.exists())))

    def meets(self, rule: Rule, row: Row | None) -> Term:
        """Whether an `Authorize` or `Candidates` rule is true."""
        return self.in_both_worlds(row, lambda subject, world: self.rules.judge(rule, subject, world))

    def _readable(self, row: Row, scope: Scope, field: str | None = None) -> Term:
        if scope.trusted or self.draft.caller == SYSTEM:
            return TRUE

        def condition(subject: Row | None, world: World) -> Term:
            assert subject is not None
            return self.rules.permit(subject, list(row.entity.family()), "read", world, field)

        return self.in_both_worlds(row, condition)

    def hides_rows(self, entity: Entity, scope: Scope) -> bool:
        read = set(self.draft.tables)
        hides = self._readable(self.table(entity, pending=False)[1], scope) is not TRUE
        if not hides:
            self.draft.tables = read
        return hides

    def _follow(self, row: Row, scope: Scope, read: Callable[[Row], Term], *, indexed: bool) -> Term:
        select, found = self.scan(row.entity, scope, follows=True)
        value = read(found)
        if row.key.is_null or value.is_null:
            return self.draft.null(value.kind)
        select.where(compare(self.draft, "=", found.key, row.key))

        def reverse(test: Callable[[Term], Term]) -> Term:
            targets, target = self.scan(row.entity, scope, follows=True)
            targets.where(test(read(target)))
            ids = targets.render([target.key.text])

            def refers(key: Term) -> Term:
                # PostgreSQL cannot join to an overlay by its indexes, but it can search them for an array.
                among = "IN ({})" if self.draft.is_sqlite or not self.draft.overlay_uses else "= ANY (ARRAY({}))"
                return Term(f"({key.text} {among.format(ids)})", BOOL, key.nullable)

            return row.key.reverse(refers) if row.key.reverse else refers(row.key)

        return replace(select.value(value), reverse=reverse if indexed else None)


def _is_indexed(entity: Entity, field: Field) -> bool:
    keys = [key for each in entity.lineage() for key in (*each.indexes, *(unique.fields for unique in each.uniques))]
    return field.kind == "row" or any(key[0] == field.name for key in keys)
