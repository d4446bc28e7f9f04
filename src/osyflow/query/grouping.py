"""`GroupBy` and `Distinct`, which both give each key once, in the order and the form in which it first appears."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from msgspec.structs import replace

from osyflow.model import plan
from osyflow.query import arithmetic, scalars
from osyflow.query.encoding import LONG
from osyflow.query.scopes import Scope
from osyflow.query.selects import Select
from osyflow.query.shapes import Composite, Group, Shape, scalar, terms_in, transplant
from osyflow.query.terms import BOOL, TRUE, Term, conjoin, firm, loosen, negate

if TYPE_CHECKING:
    from osyflow.query.operators import Operators
    from osyflow.query.translator import Translator

_COUNTING = frozenset({"Count", "LongCount", "Any", "All"})
_ADDING = frozenset({"Sum", "Average", "Min", "Max"})
_WITHOUT_MIN_AND_MAX = frozenset({"enum", "bool", "Guid"})


def group(translator: Translator, node: plan.Apply, scope: Scope) -> Select:
    """`node` is a `GroupBy`, or the `GroupBy elements` after one, whose lambda gives what the groups hold."""
    shaping = None
    if node.operator == "GroupBy elements":
        assert isinstance(node.source, plan.Apply)
        node, shaping = node.source, node

    def everything() -> Select:
        select = translator.operators.sequence(node.source, scope).unpaged()
        key = translator.settle(translator.operators.lambda_of(node, select.element, scope), scope)
        member = select.element if shaping is None else translator.operators.lambda_of(shaping, select.element, scope)
        select.element = Composite(("", ""), (key, member))
        return select

    select = everything()
    select, key, member = _collapse(select, *halves(select))
    select.element = Group(key, lambda over: over(member), everything)
    return select.nest()


def distinct(translator: Translator, select: Select, scope: Scope) -> Select:
    if not _compares_by_value(select.element):
        return select
    select = select.unpaged()
    key = translator.settle(select.element, scope)
    select, key, _ = _collapse(select, key, TRUE)
    select.element = key
    return select.nest()


def halves(select: Select) -> tuple[Shape, Shape]:
    """The key and the member, in what `Group.everything` gives."""
    assert isinstance(select.element, Composite)
    key, member = select.element.values
    return key, member


def members(translator: Translator, of: Group, scope: Scope) -> Select:
    """One group's members, as a subquery of their own."""
    select = of.everything()
    key, select.element = halves(select)
    select.where(translator.equal(key, of.key, replace(scope, trusted=False), as_keys=True))
    return select


def aggregate_in_place(operators: Operators, node: plan.Apply, scope: Scope) -> Term | None:
    """`g.Where(...).Select(...).Sum(...)` and the like as an aggregate of the GROUP BY itself, where it can be one."""
    links: list[plan.Apply] = []
    source = node.source
    while isinstance(source, plan.Apply) and source.operator in ("Where", "Select"):
        links.insert(0, source)
        source = source.source
    of = scope.variables.get(source.number) if isinstance(source, plan.Variable) else None
    if not isinstance(of, Group) or node.operator not in _COUNTING | _ADDING or node.kind is None:
        return None
    kind = node.kind
    if not all(map(_stands_alone, (*links, node))) or (node.operator in _ADDING and kind.name in _WITHOUT_MIN_AND_MAX):
        return None
    draft = operators.draft

    def over(member: Shape) -> Term:
        condition = TRUE
        for link in links:
            value = operators.lambda_of(link, member, scope)
            if link.operator == "Where":
                condition = conjoin((condition, loosen(scalar(value))))
            else:
                member = value
        if node.operator in _ADDING:
            term = firm(scalar(operators.lambda_of(node, member, scope)))
            return arithmetic.aggregate(draft, node.operator, term, kind, condition)
        if node.operand is not None:
            holds = loosen(scalar(operators.lambda_of(node, member, scope)))
            condition = conjoin((condition, negate(holds) if node.operator == "All" else holds))
        count = arithmetic.aggregate(draft, "Count", None, kind, condition)
        return (
            Term(f"({count.text} {'=' if node.operator == 'All' else '>'} 0)", BOOL) if kind.name == "bool" else count
        )

    return of.aggregate(over)


def _stands_alone(node: plan.Apply) -> bool:
    """Whether the operator's lambda uses no variable from outside itself."""
    nodes = [] if node.operand is None else list(plan.walk(node.operand))
    own = {node.variable, *(each.variable for each in nodes if isinstance(each, plan.Apply))}
    return all(each.number in own for each in nodes if isinstance(each, plan.Variable))


def _compares_by_value(shape: Shape) -> bool:
    if isinstance(shape, Composite):
        return shape.anonymous and all(map(_compares_by_value, shape.values))
    return not isinstance(shape, Group)


def _collapse(select: Select, key: Shape, member: Shape) -> tuple[Select, Shape, Shape]:
    """Group by `key`. Gives the grouped query, with the key and a member as it sees them."""
    draft = select.draft
    ordering = select.ordering()
    (first, descends), *others = select.order
    if others or descends or first.kind.name != "long" or first.nullable:
        select.order = [(Term(f"row_number() OVER ({ordering})", LONG), False)]
    select.element = Composite(("", ""), (transplant(key, _as_first_seen(select, key, ordering)), member))
    grouped = select.nest()
    key, member = halves(grouped)
    rank = grouped.order[0][0].text
    grouped.grouping = [scalars.equatable(draft, term) for term in terms_in(key)] or [f"({rank} IS NULL)"]
    grouped.order = [(Term(f"min({rank})", LONG), False)]
    grouped.sorted_by = 0
    return grouped, key, member


def _as_first_seen(select: Select, key: Shape, ordering: str) -> Callable[[Term], Term]:
    """Equal decimals can differ in scale."""
    partition = ", ".join(scalars.equatable(select.draft, firm(term)) for term in terms_in(key))

    def first_seen(term: Term) -> Term:
        if term.kind.name != "decimal":
            return term
        return Term(f"first_value({term.text}) OVER (PARTITION BY {partition} {ordering})", term.kind, term.nullable)

    return first_seen
