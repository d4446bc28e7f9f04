"""Running a query's plan."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from osyflow.library.context import current
from osyflow.library.errors import ArgumentOutOfRangeException, InvalidOperationException
from osyflow.library.values import not_null
from osyflow.model import plan
from osyflow.query.batching import run_on_children
from osyflow.query.catalog import execute
from osyflow.query.operators import AGGREGATING, PICKING, default_of
from osyflow.query.reader import Reader
from osyflow.query.results import Columns, select_elements, then
from osyflow.query.scopes import Frame, Outline, Scope, outline, parse
from osyflow.query.shapes import Composite
from osyflow.query.statements import Draft, Statement
from osyflow.query.terms import TRUE
from osyflow.query.translator import Translator


def run(text: str, arguments: Sequence[Any], reader: Reader | None = None) -> Any:
    """The value of the plan's final operator, or if it has none, the list of its elements."""
    unit: Reader = current.get().unit if reader is None else reader
    shape, arguments = outline(text, arguments)
    if (parsed := parse(text)).starts_from_children:
        not_null(arguments[0])
        return run_on_children(unit, parsed, shape, arguments, partial(execute, unit, shape, _compose, arguments))
    return execute(unit, shape, _compose, arguments)


def _compose(draft: Draft, shape: Outline) -> Statement:
    translator, frame = Translator(draft), Frame(shape)
    root, scope = frame.root, Scope(frame)
    if isinstance(root, plan.Apply) and root.operator in PICKING:
        select = translator.operators.picked(root, scope, 2 if root.operator.startswith("Single") else 1)
        return then(select_elements(translator, select, scope), _picker(root, draft))
    if isinstance(root, plan.Apply) and root.operator in AGGREGATING:
        return _compose_total(translator, root, scope)
    return select_elements(translator, translator.operators.sequence(root, scope), scope)


def _picker(node: plan.Apply, draft: Draft) -> Callable[[list[Any]], Any]:
    assert node.kind is not None
    return partial(pick, node.operator, default=default_of(node.kind, draft.catalog), matching=node.operand is not None)


def pick(operator: str, elements: list[Any], default: Any = None, *, matching: bool = False) -> Any:
    """The result of `First` and its like, from the one or two candidates that were read."""
    if len(elements) == 1:
        return elements[0]
    if elements:
        raise InvalidOperationException(f"Sequence contains more than one {'matching ' * matching}element")
    if operator.endswith("OrDefault"):
        return default
    if operator == "ElementAt":
        raise ArgumentOutOfRangeException("Index was out of range.").about("index")
    raise InvalidOperationException(f"Sequence contains no {'matching element' if matching else 'elements'}")


def _compose_total(translator: Translator, node: plan.Apply, scope: Scope) -> Statement:
    value = translator.term(node, scope)
    # A masked field is null whatever its type, so a null alone does not show that there were no elements.
    must_have_elements = value.nullable and not value.loose and node.kind is not None and not node.kind.nullable
    exists = translator.operators.sequence(node.source, scope).exists() if must_have_elements else TRUE
    columns = Columns(translator, scope)
    finish = columns.read(Composite((), (value, exists)))

    def conclude(results: list[tuple[Any, bool]]) -> Any:
        total, found = results[0]
        if not found:
            raise InvalidOperationException("Sequence contains no elements")
        return total

    return then(translator.draft.statement("SELECT " + ", ".join(columns.texts), finish), conclude)
