"""Operators and bulk statements on a query that the database runs."""

from collections.abc import Sequence
from typing import Literal

from osyflow.check import typed
from osyflow.check.code import calls, members
from osyflow.check.code.context import Context, after, invalid
from osyflow.check.code.overloads import Site, bind
from osyflow.check.code.signatures import Candidate, Formal
from osyflow.check.code.translatable import needs_memory
from osyflow.check.code.written_types import value_type
from osyflow.check.types import (
    BOOL,
    BYTE,
    DOUBLE,
    INT,
    INTEGRAL,
    LONG,
    NUMERIC,
    VOID,
    Builtin,
    EntityType,
    Nullable,
    Type,
    TypeVariable,
    delegate_of,
    delegate_signature,
    has_error,
    list_of,
    nullable,
    query_of,
    underlying,
)
from osyflow.syntax import tree

_RESULT = TypeVariable("R")
_ORDERINGS = ("OrderBy", "OrderByDescending", "ThenBy", "ThenByDescending")
_PICKS = ("First", "FirstOrDefault", "Single", "SingleOrDefault", "Last", "LastOrDefault")
_TALLIES = {"Any": BOOL, "Count": INT, "LongCount": LONG}
_AGGREGATES = ("Sum", "Min", "Max", "Average")
_BULK: dict[str, Literal["Update", "Delete", "Insert"]] = {"Update": "Update", "Delete": "Delete", "Insert": "Insert"}
_LOADERS = ("ToDictionary", "ToLookup")
"""Library methods that take a lambda, and whose very purpose is to load the rows."""
_ON_ENTITIES = ("MinBy", "MaxBy", "ElementAt", "ElementAtOrDefault", "Order", "OrderDescending")
"""The database runs these, except on a child collection, which is loaded."""

NAMES = (
    *("Where", "Select", "SelectMany", "GroupBy", "Include", "Skip", "Take", "Distinct", "ToList", "All", "Contains"),
    *_ORDERINGS,
    *_PICKS,
    *_TALLIES,
    *_AGGREGATES,
    *_BULK,
)


def _forms(name: str, element: Type) -> list[Candidate]:
    same = query_of(element)
    test = (Formal("predicate", delegate_of((element,), BOOL)),)

    def selecting(returns: Type) -> Candidate:
        return Candidate((Formal("selector", delegate_of((element,), _RESULT)),), returns, variables=("R",))

    if name in _ORDERINGS or name == "Include":
        return [selecting(same)]
    if name in _ON_ENTITIES:
        if name.startswith("ElementAt"):
            return [Candidate((Formal("index", INT),), element)]
        return [Candidate((), same) if name.startswith("Order") else selecting(element)]
    if name in _PICKS or name in _TALLIES:
        returns = _TALLIES.get(name, element)
        return [Candidate((), returns), Candidate(test, returns)]
    if name in _AGGREGATES:
        return [Candidate((), element), selecting(_RESULT)]
    if name == "GroupBy":
        member = TypeVariable("E")
        key = Formal("keySelector", delegate_of((element,), _RESULT))
        shaped = Formal("elementSelector", delegate_of((element,), member))
        return [
            Candidate((key,), query_of(Builtin("IGrouping", (_RESULT, element))), variables=("R",)),
            Candidate((key, shaped), query_of(Builtin("IGrouping", (_RESULT, member))), variables=("R", "E")),
        ]
    others = {
        "Where": Candidate(test, same),
        "All": Candidate(test, BOOL),
        "Select": selecting(query_of(_RESULT)),
        "SelectMany": Candidate(
            (Formal("selector", delegate_of((element,), Builtin("IEnumerable", (_RESULT,)))),),
            query_of(_RESULT),
            variables=("R",),
        ),
        "Skip": Candidate((Formal("count", INT),), same),
        "Take": Candidate((Formal("count", INT),), same),
        "Contains": Candidate((Formal("value", element),), BOOL),
        "Distinct": Candidate((), same),
        "ToList": Candidate((), list_of(element)),
        "Update": Candidate((Formal("change", delegate_of((element,), VOID)),), INT),
        "Delete": Candidate((), INT),
        "Insert": selecting(INT),
    }
    return [others[name]]


def call_on_query(context: Context, source: typed.Expression, name: str, node: tree.Call) -> typed.Expression | None:
    """None if the library's method of that name is to be called on the query's rows instead."""
    assert isinstance(source.type, Builtin)
    if name == "OfType" and isinstance(source, typed.QueryRoot) and (narrowed := _subtype_root(context, source, node)):
        return narrowed
    if not _is_operator(name, node, source):
        if name in _LOADERS or not _takes_lambda(node) or _is_of_children(source):
            return None
        if not members.overloads(context, source.type, name):
            return None
        calls.abandon(context, node)
        what = f"this form of '{name}' on a database query"
        return context.unsupported(
            node.span, what, "Narrow the query, and call 'ToList()' before it to work in memory."
        )
    key = (source.type, name, "query")
    forms = context.program.candidates.get(key)
    if forms is None:
        forms = context.program.candidates[key] = _forms(name, source.type.arguments[0])
    site = calls.site_of(context, node, name, source)
    if name in _BULK:
        return _bulk(context, site, source, forms)
    binding = bind(context, site, forms)
    if binding is None:
        return invalid(node.span)
    functions = [each for each in binding.arguments if delegate_signature(each.type) is not None]
    if functions and _may_load(context, source, name) and needs_memory(context, functions[0]):
        return after(
            binding.effects,
            _in_memory(context, typed.QueryOperator(node.span, binding.returns, name, source, binding.arguments)),
        )
    for argument in binding.arguments:
        if delegate_signature(argument.type) is not None and not isinstance(argument, typed.Lambda):
            message = "the database can only run a lambda that is written in the query"
            return context.error("query-needs-lambda", argument.span, message, "Write it here, as 'x => ...'.")
    returns = _aggregate(context, name, binding.returns, node) if name in _AGGREGATES else binding.returns
    if has_error(returns):
        return invalid(node.span)
    return after(binding.effects, typed.QueryOperator(node.span, returns, name, source, binding.arguments))


def _subtype_root(context: Context, source: typed.QueryRoot, node: tree.Call) -> typed.Expression | None:
    """`Bee.OfType<Queen>()` is `Queen`."""
    written = node.callee.type_arguments if isinstance(node.callee, tree.MemberAccess) else ()
    wanted = value_type(context, written[0]) if len(written) == 1 and not node.arguments else None
    if isinstance(wanted, EntityType) and wanted.entity.derives_from(source.entity):
        return typed.QueryRoot(node.span, query_of(wanted), wanted.entity)
    return invalid(node.span) if wanted is not None and has_error(wanted) else None


def _is_operator(name: str, node: tree.Call, source: typed.Expression) -> bool:
    if name in _ON_ENTITIES:
        return len(node.arguments) == (0 if name.startswith("Order") else 1) and not _is_of_children(source)
    if name in _BULK:
        return True
    if name == "GroupBy" and len(node.arguments) == 2 and not _is_of_children(source):
        return all(isinstance(each.value, tree.Lambda) and len(each.value.parameters) == 1 for each in node.arguments)
    if name not in NAMES or len(node.arguments) > 1 or (name == "SelectMany" and _is_of_children(source)):
        return False
    return all(not isinstance(each.value, tree.Lambda) or len(each.value.parameters) != 2 for each in node.arguments)


def _may_load(context: Context, source: typed.Expression, name: str) -> bool:
    """A child collection is the row's own, so it may be loaded where a query on an entity may not."""
    return _is_of_children(source) and context.code.kind != "rule" and name != "Include"


def _in_memory(context: Context, node: typed.QueryOperator) -> typed.Expression:
    """The library's method of the same name. A later key of an order takes the earlier ones with it."""
    source = node.source
    if node.operator.startswith("ThenBy") and isinstance(source, typed.QueryOperator):
        source = _in_memory(context, source)
    return calls.call_method(context, source, node.operator, node.arguments, node.span)


def _takes_lambda(node: tree.Call) -> bool:
    return any(isinstance(argument.value, tree.Lambda) for argument in node.arguments)


def _is_of_children(source: typed.Expression) -> bool:
    while isinstance(source, typed.QueryOperator):
        source = source.source
    return isinstance(source, typed.ChildRows)


def _aggregate(context: Context, name: str, of: Type, node: tree.Call) -> Type:
    plain = underlying(of)
    if name in ("Min", "Max") or has_error(of):
        return of
    if plain not in NUMERIC:
        message = f"'{name}' needs numbers, but these are '{of}'"
        return context.error(
            "type-mismatch", node.span, message, f"Select a number, as in '{name}(x => x.Amount)'."
        ).type
    if name == "Average" and plain in INTEGRAL:
        plain = DOUBLE
    elif plain == BYTE:
        plain = INT
    return nullable(plain) if isinstance(of, Nullable) else plain


def _bulk(context: Context, site: Site, source: typed.Expression, forms: Sequence[Candidate]) -> typed.Expression:
    assert isinstance(source.type, Builtin)
    around, context.in_bulk = context.in_bulk, True
    binding = bind(context, site, forms)
    context.in_bulk = around
    if binding is None:
        return invalid(site.span)
    inserts = site.name == "Insert"
    rows = binding.type_arguments["R"] if inserts else source.type.arguments[0]
    if not isinstance(rows, EntityType):
        hint = "Make a row: 'x => new Entity { ... }'." if inserts else "Call it before any 'Select' or 'GroupBy'."
        return context.error("type-mismatch", site.span, f"'{site.name}' works on rows, but these are '{rows}'", hint)
    return typed.Bulk(site.span, INT, _BULK[site.name], source, binding.arguments[0] if binding.arguments else None)
