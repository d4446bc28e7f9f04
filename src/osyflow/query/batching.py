"""One query over the child collections of many rows, so that a loop over the rows does not cost a statement each."""

from collections.abc import Callable, Hashable, Sequence
from decimal import Decimal
from typing import Any

from msgspec.structs import replace

from osyflow.library.errors import OsyException
from osyflow.model import plan
from osyflow.query.catalog import execute
from osyflow.query.encoding import GUID
from osyflow.query.loading import has_id
from osyflow.query.operators import AGGREGATING
from osyflow.query.reader import Reader
from osyflow.query.results import select_elements, then
from osyflow.query.scopes import Frame, Outline, Parsed, Scope
from osyflow.query.shapes import Composite
from osyflow.query.statements import Draft, Statement
from osyflow.query.translator import Translator

_ONE_VALUE = AGGREGATING | {"First", "FirstOrDefault", "Last", "LastOrDefault"}
_PARENT = plan.Variable(0)
_ASK_ALONE = object()


def run_on_children(
    reader: Reader, parsed: Parsed, shape: Outline, arguments: Sequence[Any], alone: Callable[[], Any]
) -> Any:
    """Run a plan that starts from the children of its first argument. `alone` runs it for that parent only."""
    links, source = _chain(parsed.root)
    parent, *others = arguments
    if not links:
        return reader.children(parent, reader.catalog.schema.entities[source.entity], source.reference)
    is_list = all(link.operator in plan.ROW_BY_ROW for link in links)
    # Objects are left out because each run must make its own.
    if parsed.kept or parsed.lists or parsed.makes_objects or not (is_list or links[-1].operator in _ONE_VALUE):
        return alone()

    def compute(ids: list[str]) -> dict[str, Any]:
        if len(ids) == 1:
            return {ids[0]: alone()}
        try:
            found = execute(reader, ("children", shape, is_list), _compose, (ids, *others))
        except OsyException:
            # The error may be that of a parent whom nobody will ask about.
            return dict.fromkeys(ids, _ASK_ALONE)
        return {id: found.get(id, [] if is_list else _ASK_ALONE) for id in ids}

    answer = reader.for_neighbours(parent, (shape, *map(_as_key, others)), compute)
    return alone() if answer is _ASK_ALONE else answer.copy() if is_list else answer


def _as_key(argument: Any) -> Hashable:
    if isinstance(argument, Decimal | float):
        return str(argument)
    return bytes(argument) if isinstance(argument, bytearray) else argument


def _chain(node: plan.Expression) -> tuple[list[plan.Apply], plan.Children]:
    links: list[plan.Apply] = []
    while isinstance(node, plan.Apply):
        links.insert(0, node)
        node = node.source
    assert isinstance(node, plan.Children)
    return links, node


def _compose(draft: Draft, key: tuple[str, Outline, bool]) -> Statement:
    _, shape, is_list = key
    translator, scope = Translator(draft), Scope(Frame(shape))
    links, source = _chain(scope.frame.root)
    if is_list:
        select, child = translator.rows.scan(translator.entities[source.entity], scope)
        owner = translator.rows.field(child, child.entity.fields[source.reference], scope)
        select.where(has_id(draft, owner, single=False))
        for link in links:
            select = translator.operators.apply(select, link, scope)
        select.element = Composite((), (replace(owner, kind=GUID), select.element))
        return then(select_elements(translator, select, scope), _deal)
    select = translator.operators.items(plan.Items(0, GUID), scope)
    total: plan.Expression = replace(source, parent=_PARENT)
    for link in links:
        total = replace(link, source=total)
    assert isinstance(total, plan.Apply)
    value = translator.operators.result(total, scope.bind(_PARENT.number, select.element), demands=False)
    select.element = Composite((), (select.element, value))
    final = links[-1]
    # Where there is no value and null is not one, the query must throw.
    takes_null = final.kind is not None and final.kind.nullable and final.operator not in ("First", "Last")
    return then(
        select_elements(translator, select, scope),
        lambda pairs: {id: value for id, value in pairs if takes_null or value is not None},
    )


def _deal(pairs: list[tuple[str, Any]]) -> dict[str, list[Any]]:
    dealt: dict[str, list[Any]] = {}
    for id, element in pairs:
        dealt.setdefault(id, []).append(element)
    return dealt
