"""Tries each query and rule of a program, without generating the code around them."""

import ast

from osyflow.check import symbols, typed, types
from osyflow.diagnostics import Diagnostic
from osyflow.emit import python as py
from osyflow.emit.queries import QueryEmitter


class _Host:
    """Compiles nothing. It keeps the ordinary code that it is handed, which may hold further queries."""

    def __init__(self) -> None:
        self.pending: list[typed.Node] = []

    def value(self, expression: typed.Expression) -> ast.expr:
        self.pending.append(expression)
        return py.null()

    def closure(self, parameters: tuple[typed.Local, ...], body: typed.Expression | list[typed.Expression]) -> ast.expr:
        self.pending += body if isinstance(body, list) else [body]
        return py.null()

    def widened_to(self, field: symbols.Field) -> None:
        return None

    def runtime(self, module: str, name: str) -> ast.expr:
        return py.null()

    def type_name(self, type_: types.Type) -> str:
        return str(type_)


def all_translate(model: symbols.Model) -> bool:
    """Whether every query and rule can become SQL, even those in code that nothing reaches."""
    refusals: list[Diagnostic] = []
    queries, host = QueryEmitter(model, refusals.append), _Host()
    tried = _try_rules(model, queries, host)
    for code in model.code:
        assert code.checked is not None
        if code in tried:
            continue
        if code.kind == "rule":
            policy = symbols.Policy(name=code.key, span=code.syntax.span, parameters=code.parameters, code=code)
            queries.policy(policy, host)
        else:
            host.pending.append(code.checked.block)
    while host.pending and not refusals:
        node = host.pending.pop()
        if isinstance(node, typed.Expression) and queries.handles(node):
            queries.expression(node, host)
        else:
            host.pending += typed.children(node)
    return not refusals


def _try_rules(model: symbols.Model, queries: QueryEmitter, host: _Host) -> set[symbols.Code | None]:
    """Try the rules that are about a row, and give their code."""
    tried: set[symbols.Code | None] = set()
    for entity in model.entities:
        queries.access_rules(entity, host)
        tried.update(code for rule in entity.rules for code in (rule.when, rule.where))
    for workflow in model.workflows:
        rules = [slot.candidates for state in workflow.states.values() for slot in state.slots.values()]
        for event in workflow.events.values():
            rules += event.authorize
            if event.correlate is not None:
                queries.correlation(event.correlate, host)
                tried.add(event.correlate)
        for code in filter(None, rules):
            queries.rule(code, host)
        tried.update(rules)
    return tried
