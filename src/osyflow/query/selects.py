"""One SELECT, as it is built up."""

from collections.abc import Sequence

from osyflow.query.scalars import comparable
from osyflow.query.shapes import Shape, transplant
from osyflow.query.statements import Draft
from osyflow.query.terms import BOOL, FALSE, TRUE, Term, conjoin, firm
from osyflow.store.dialects import is_a_number

SortKey = tuple[Term, bool]
"""A value, and whether it descends."""


class Select:
    """`order` is total: it ends with creation. Its first `sorted_by` keys are those that `ThenBy` continues."""

    def __init__(self, draft: Draft, source: str | Nested, alias: str, element: Shape, order: list[SortKey]) -> None:
        self.draft = draft
        self.source = source
        self.alias = alias
        self.element = element
        self.order = order
        self.sorted_by = 0
        self.condition = TRUE
        self.grouping: list[str] = []
        self.limit = ""
        self.offset = ""
        self.is_overlaid = False
        self.joined_to: Nested | None = None

    @property
    def is_paged(self) -> bool:
        return bool(self.limit or self.offset)

    def where(self, condition: Term) -> None:
        self.condition = conjoin((self.condition, condition))

    def unpaged(self) -> Select:
        """The same rows, in a form to which any clause can be added."""
        return self.nest() if self.is_paged else self

    def nest(self) -> Select:
        """The same rows, selected from this as a subquery."""
        nested = Nested(self)
        order = [(nested.export(key), descends) for key, descends in self.order]
        outer = Select(self.draft, nested, nested.alias, transplant(self.element, nested.export), order)
        outer.sorted_by = self.sorted_by
        return outer

    def for_each_of(self, outer: Select) -> Select:
        """These rows for each row of `outer`, which has just been nested, and whose columns they may use."""
        assert isinstance(outer.source, Nested)
        if self.is_overlaid:
            # The conditions cannot move into the overlay, and must not meet the stored rows that it replaces.
            self.source = f"(SELECT * FROM {self.source} AS {self.alias}{_fence(self.draft)})"
            self.is_overlaid = False
        self.joined_to = outer.source
        self.order, self.sorted_by = [*outer.order, *self.order], 0
        return self

    def ordering(self) -> str:
        keys = []
        for key, descends in self.order:
            nulls = (" NULLS LAST" if descends else " NULLS FIRST") if key.nullable else ""
            keys += [text + " DESC" * descends + nulls for text in self._sorted_as(key)]
        return "ORDER BY " + ", ".join(keys)

    def _sorted_as(self, key: Term) -> list[str]:
        text = comparable(self.draft, key)
        return [is_a_number(text), text] if key.kind.name == "double" else [text]

    def with_sort_keys(self, columns: list[str]) -> list[str]:
        """SQLite merges the halves of an overlay by their indexes only if the sort keys are among the columns."""
        keys = (text for key, _ in self.order if self.is_overlaid for text in self._sorted_as(key))
        return [*columns, *(text for text in keys if text not in columns)]

    def render(self, columns: Sequence[str], *, ordered: bool = False, aggregates: bool = False) -> str:
        """The SQL. A page is always ordered."""
        source = self.source if isinstance(self.source, str) else self.source.render()
        condition = self.condition
        if self.is_overlaid and (aggregates or self.grouping or condition.may_throw):
            # In a query of their own, the harmless conditions reach the indexes of both halves of the overlay, and the
            # others are kept from the stored rows that it replaces.
            terms = condition.conjuncts or (condition,)
            inner = conjoin(term for term in terms if not term.may_throw)
            condition = conjoin(term for term in terms if term.may_throw)
            source = f"(SELECT * FROM {source} AS {self.alias}{_where(inner)}{_fence(self.draft)})"
        elif self.is_overlaid and self.limit and self.order and not self.draft.is_sqlite:
            # PostgreSQL would sort all of the stored half, unless that is cut to a page of its own.
            stored, union, pending = source[1:-1].partition(" UNION ALL ")
            page = f"{_where(condition)} {self.ordering()} LIMIT {self.limit} + {self.offset or 0}"
            source = f"((SELECT * FROM ({stored}) AS {self.alias}{page}){union}{pending})"
        if self.joined_to is not None:
            source = f"{self.joined_to.render()} AS {self.joined_to.alias}, {source}"
        text = f"SELECT {', '.join(columns) or 1} FROM {source} AS {self.alias}{_where(condition)}"
        if self.grouping:
            text += " GROUP BY " + ", ".join(self.grouping)
        if self.order and (ordered or self.is_paged):
            text += " " + self.ordering()
        if self.is_paged:
            text += f" LIMIT {self.limit or _no_limit(self.draft)}" + f" OFFSET {self.offset}" * bool(self.offset)
        return text

    def value(self, term: Term) -> Term:
        """`term` for the only row, or null if there is none."""
        term = firm(term)
        return Term(f"({self.render([term.text])})", term.kind, nullable=True)

    def exists(self) -> Term:
        if self.condition is FALSE:
            return FALSE
        # Made into a join, it would have PostgreSQL read the whole overlay.
        apart = self.is_overlaid and not self.is_paged and not self.draft.is_sqlite
        return Term(f"(EXISTS ({self.render(())}{_fence(self.draft) if apart else ''}))", BOOL)


class Nested:
    """A subquery in FROM. Columns can be added until the query around it is rendered."""

    def __init__(self, select: Select) -> None:
        self.select = select
        self.alias = select.draft.alias()
        self._columns: dict[str, str] = {}

    def export(self, term: Term) -> Term:
        term = firm(term)
        name = self._columns.setdefault(term.text, f"c{len(self._columns)}")
        return Term(f"{self.alias}.{name}", term.kind, term.nullable)

    def render(self) -> str:
        text = self.select.render([f"{text} AS {name}" for text, name in self._columns.items()])
        return f"({text}{'' if self.select.is_paged else _fence(self.select.draft)})"


def _where(condition: Term) -> str:
    return "" if condition is TRUE else f" WHERE {condition.text}"


def _no_limit(draft: Draft) -> str:
    return "-1" if draft.is_sqlite else "ALL"


def _fence(draft: Draft) -> str:
    """Keeps the conditions of the query outside from being evaluated before those inside."""
    return f" LIMIT {_no_limit(draft)} OFFSET 0"
