"""Query operators to SQL, each applied to the result of those before it."""

from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from osyflow.library.errors import NotSupportedException, NullReferenceException
from osyflow.library.values import Type
from osyflow.model import plan
from osyflow.query import arithmetic, functions, grouping, scalars
from osyflow.query.encoding import LONG, STORAGE, list_encoder
from osyflow.query.scopes import Scope, World
from osyflow.query.selects import Select
from osyflow.query.shapes import Composite, Group, Row, Shape, scalar, transplant
from osyflow.query.statements import Convert
from osyflow.query.terms import BOOL, FALSE, TRUE, Term, disjoin, firm, is_constant, is_null, loosen, negate

if TYPE_CHECKING:
    from osyflow.query.translator import Translator

PICKING = frozenset(name + ending for name in ("First", "Single", "Last", "ElementAt") for ending in ("", "OrDefault"))
AGGREGATING = frozenset({"Any", "All", "Contains", "Count", "LongCount", "Sum", "Min", "Max", "Average"})


class Operators:
    def __init__(self, translator: Translator) -> None:
        self._translator = translator
        self.draft = translator.draft

    def sequence(self, node: plan.Expression, scope: Scope) -> Select:
        """A new `Select` of the elements, which the caller may go on building."""
        chain: list[tuple[plan.Apply, Scope]] = []
        while True:
            if isinstance(node, plan.Apply) and not node.operator.startswith("GroupBy"):
                chain.append((node, scope))
                node = node.source
            elif isinstance(node, plan.Kept):
                frame = scope.frame.kept(node.index)
                if frame is None:
                    raise _missing_query(scope)
                node, scope = frame.root, replace(scope, frame=frame, variables={})
            else:
                break
        select = self._source(node, scope)
        for link, its_scope in reversed(chain):
            select = self.apply(select, link, its_scope)
        return select

    def lambda_of(self, node: plan.Apply, element: Shape, scope: Scope) -> Shape:
        """What the operator's lambda gives for the element, or the element itself if it has none."""
        if node.operand is None:
            return element
        return self._translator.shape(node.operand, scope.bind(node.variable, element))

    def matching(self, node: plan.Apply, scope: Scope) -> Select:
        """The elements for which the operator's lambda, if it has one, holds."""
        select = self.sequence(node.source, scope)
        return select if node.operand is None else self._where(select, node, scope)

    def picked(self, node: plan.Apply, scope: Scope, count: int) -> Select:
        """The first `count` candidates of `First`, `Single` or `Last`, or the one of `ElementAt`."""
        if node.operator.startswith("ElementAt"):
            select = self.sequence(node.source, scope).unpaged()
            select.offset, select.limit = self._count(node, scope), self._count(node, scope, lambda at: int(at >= 0))
            return select
        select = self.matching(node, scope)
        if select.limit or node.operator.startswith("Last"):
            select = select.unpaged()
        if node.operator.startswith("Last"):
            select.order = [(key, not descends) for key, descends in select.order]
        elif node.operator.startswith("Single") and not select.is_paged:
            select.order = []
        select.limit = str(count)
        return select

    def result(self, node: plan.Apply, scope: Scope, *, demands: bool = True) -> Shape:
        """The value of a final operator, as a subquery.

        Where code would throw for want of a row, `First` and its like throw too, unless this is a rule or `demands`
        is false. Then they are null, as an aggregate always is.
        """
        if node.operator in PICKING:
            picked = self._pick(node, scope)
            is_lenient = node.operator.endswith("OrDefault") or scope.trusted or not demands
            return picked if is_lenient else self._demand(picked, node, scope)
        if (total := grouping.aggregate_in_place(self, node, scope)) is not None:
            return total
        if node.operator == "Any":
            return self.matching(node, scope).exists()
        if node.operator == "Contains":
            return self._contains(node, scope)
        kind = node.kind or LONG
        if node.operator in ("Count", "LongCount"):
            return _total(self.matching(node, scope).unpaged(), arithmetic.aggregate(self.draft, "Count", None, kind))
        select = self.sequence(node.source, scope).unpaged()
        value = scalar(self.lambda_of(node, select.element, scope))
        if node.operator == "All":
            select.where(negate(loosen(value)))
            return negate(select.exists())
        value = firm(value)
        if node.operator in ("Min", "Max"):
            select.where(negate(is_null(value)))
            # Of equal decimals, which may differ in scale, the first is the answer.
            select.order = [(value, node.operator == "Max"), *(select.order if value.kind.name == "decimal" else ())]
            select.limit = "1"
            return select.value(value)
        if not value.text.startswith(select.alias + "."):
            # SQL would take an aggregate of nothing but outer columns to belong to the outer query.
            select.element, select.order = value, []
            select = select.nest()
            value = scalar(select.element)
        return _total(select, arithmetic.aggregate(self.draft, node.operator, value, kind))

    def _source(self, node: plan.Expression, scope: Scope) -> Select:
        translator = self._translator
        match node:
            case plan.Rows():
                return translator.rows.scan(translator.entities[node.entity], scope)[0]
            case plan.Children():
                parent = translator.shape(node.parent, scope)
                key = (
                    translator.rows.identity(parent, scope, exact=False) if isinstance(parent, Row) else scalar(parent)
                )
                select, child = translator.rows.scan(translator.entities[node.entity], scope)
                reference = translator.rows.field(child, child.entity.fields[node.reference], scope)
                select.where(scalars.compare(self.draft, "=", reference, key))
                return select
            case plan.Items():
                return self.items(node, scope)
            case plan.Apply():
                return grouping.group(translator, node, scope)
            case plan.Filtered():
                return self.sequence(node.value, replace(scope, trusted=False, world=World()))
        group = translator.shape(node, scope)
        if not isinstance(group, Group):
            raise NotSupportedException("The database cannot search this collection. Call 'ToList()' first.")
        return grouping.members(translator, group, scope)

    def apply(self, select: Select, node: plan.Apply, scope: Scope) -> Select:
        operator = node.operator
        if operator == "Where":
            return self._where(select, node, scope)
        if operator == "SelectMany":
            assert node.operand is not None
            outer = select.nest()
            return self.sequence(node.operand, scope.bind(node.variable, outer.element)).for_each_of(outer)
        if operator == "Distinct":
            return grouping.distinct(self._translator, select, scope)
        if operator in ("Skip", "Take"):
            if select.limit or (operator == "Skip" and select.offset):
                select = select.nest()
            setattr(select, "limit" if operator == "Take" else "offset", self._count(node, scope))
            return select
        if operator == "Select":
            element = self.lambda_of(node, select.element, scope)
            # A row that is skipped must not be able to throw.
            if select.offset and not isinstance(element, Row):
                select = select.nest()
                element = self.lambda_of(node, select.element, scope)
            select.element = element
            return select
        select = select.unpaged()
        key = firm(scalar(self.lambda_of(node, select.element, scope)))
        if operator.startswith("OrderBy"):
            select.sorted_by = 0
        if not is_constant(key) and not key.is_parameter:
            select.order.insert(select.sorted_by, (key, operator.endswith("Descending")))
            select.sorted_by += 1
        return select

    def _where(self, select: Select, node: plan.Apply, scope: Scope) -> Select:
        select = select.unpaged()
        select.where(loosen(scalar(self.lambda_of(node, select.element, scope))))
        return select

    def _count(self, node: plan.Apply, scope: Scope, convert: Convert = lambda count: max(count, 0)) -> str:
        assert isinstance(node.operand, plan.Argument)
        origin = scope.frame.origin(node.operand.index)
        return self.draft.parameter(origin, LONG, nullable=False, convert=convert).text

    def _pick(self, node: plan.Apply, scope: Scope) -> Shape:
        select = self.picked(node, scope, 1)
        element = self._translator.settle(select.element, scope)
        if isinstance(element, Group):
            raise NotSupportedException("The database cannot pick a whole group. Select its key or its totals first.")
        if isinstance(element, Composite):
            element = replace(element, present=element.present or TRUE)
        several = self._has_several(node, scope)
        thrower = functions.SEVERAL if node.operand is None else functions.SEVERAL_MATCH

        def export(term: Term) -> Term:
            if several is not FALSE:
                term = scalars.choose(
                    self.draft, several, functions.throw(self.draft, thrower, term.kind), term, term.kind
                )
            return select.value(term)

        picked = transplant(element, export)
        assert node.kind is not None
        if isinstance(picked, Term) and node.operator.endswith("OrDefault") and not node.kind.nullable:
            default = self.draft.literal(default_of(node.kind, self.draft.catalog), node.kind)
            return scalars.coalesce(self.draft, picked, default, node.kind)
        return picked

    def _demand(self, picked: Shape, node: plan.Apply, scope: Scope) -> Shape:
        is_fine = self.picked(node, scope, 1).exists()
        source = node.source
        while isinstance(source, plan.Apply):
            source = source.source
        if isinstance(source, plan.Children):
            # A path through a null reference gives null.
            is_fine = disjoin((self._translator.is_null(self._translator.shape(source.parent, scope), scope), is_fine))
        thrower = functions.EMPTY if node.operand is None else functions.NO_MATCH
        thrower = functions.NO_ELEMENT_AT if node.operator == "ElementAt" else thrower

        def export(term: Term) -> Term:
            return scalars.choose(self.draft, is_fine, term, functions.throw(self.draft, thrower, term.kind), term.kind)

        return transplant(picked, export)

    def _has_several(self, node: plan.Apply, scope: Scope) -> Term:
        if not node.operator.startswith("Single"):
            return FALSE
        second = self.matching(node, scope).unpaged()
        second.order, second.limit, second.offset = [], "1", "1"
        return second.exists()

    def _contains(self, node: plan.Apply, scope: Scope) -> Term:
        assert node.operand is not None
        translator, draft = self._translator, self.draft
        sought = translator.shape(node.operand, scope)
        if not isinstance(node.source, plan.Items):
            select = self.sequence(node.source, scope).unpaged()
            select.where(loosen(translator.equal(select.element, sought, scope, as_keys=True)))
            return select.exists()
        value = translator.rows.identity(sought, scope) if isinstance(sought, Row) else firm(scalar(sought))
        number = self._bind_items(node.source, scope, keep_nulls=False)
        found = Term(
            f"({draft.dialect.among(value.text, number, STORAGE[node.source.kind.name])})", BOOL, value.nullable
        )
        if scope.trusted:
            return found
        return (
            disjoin((loosen(found), is_null(value))) if scope.frame.mark(node.source.index) is True else loosen(found)
        )

    def _bind_items(self, node: plan.Items, scope: Scope, *, keep_nulls: bool) -> int:
        if scope.frame.mark(node.index) is None:
            raise NullReferenceException
        encode = list_encoder(node.kind, self.draft.dialect, keep_nulls=keep_nulls)
        return self.draft.bind(scope.frame.origin(node.index), encode)

    def items(self, node: plan.Items, scope: Scope) -> Select:
        draft = self.draft
        number, alias = self._bind_items(node, scope, keep_nulls=True), draft.alias()
        if draft.is_sqlite:
            source = f"json_each(?{number})"
        else:
            array = f"?{number}::{draft.dialect.types[STORAGE[node.kind.name]]}[]"
            source = f"(SELECT * FROM unnest({array}) WITH ORDINALITY AS items (value, key))"
        value = Term(f"{alias}.value", node.kind, node.kind.nullable)
        element = Row(self._translator.entities[node.kind.of], value) if node.kind.name == "row" else value
        return Select(draft, source, alias, element, [(Term(f"{alias}.key", LONG), False)])


def default_of(kind: plan.Kind, catalog: Any) -> Any:
    """`default(T)`"""
    if kind.nullable or kind.name not in STORAGE:
        return None
    name: Any = kind.name
    return Type(name, cls=catalog.enum(kind.of) if name == "enum" else None).default()


def _total(select: Select, aggregate: Term) -> Term:
    return replace(aggregate, text=f"({select.render([aggregate.text], aggregates=True)})")


def _missing_query(scope: Scope) -> Exception:
    if scope.frame.rule is None:
        return NullReferenceException()
    return NotSupportedException("A security rule cannot extend a query that a function returns. Write it in the rule.")
