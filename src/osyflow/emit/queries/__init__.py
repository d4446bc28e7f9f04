"""Typed queries and security rules to plans, and the Python `ast` that runs them. It renders no SQL.

`QueryEmitter(model, report)` is made once a program. `report` takes a `Diagnostic`. Its methods take a `Host`, which
compiles ordinary code in the scope where the query stands:

- `handles(expression) -> bool`: ask before compiling any expression. True for an entity used as a query, a child
  collection, `Workflow.Inbox<T>()`, and a call of an operator on anything of type `Query<T>` (bulk ones too).
- `expression(expression, host) -> ast.expr`: compiles one that it handles. A `Query` value has `to_list()`, which
  `foreach` and conversions to a list or `IEnumerable<T>` must call.
- `access_rules(entity, host) -> ast.expr`: the tuple of the entity's own `AccessRule`s, for the schema.
- `rule(code, host) -> ast.expr`: a `model.plan.Rule`, for an event's `Authorize` and a slot's `Candidates`.
- `policy(policy, host) -> ast.expr`: the bool that the policy's Python function returns. `host` has its parameters in
  scope.
- `correlation(code, host) -> ast.expr`: the `Query` of the rows that an event's `CorrelateOn` matches.
"""

from osyflow.emit.queries.emitter import QueryEmitter
from osyflow.emit.queries.host import Host

__all__ = ["Host", "QueryEmitter"]
