"""What the query emitter gets from the emitter of ordinary code."""

import ast

from osyflow.check import symbols, typed, types
from osyflow.check.types import Type
from osyflow.emit import values
from osyflow.emit.lowering import Lowering


class Host:
    def __init__(self, lowering: Lowering) -> None:
        self._lowering = lowering

    def value(self, expression: typed.Expression) -> ast.expr:
        # It is held, because the query emitter knows nothing of steps that a later value may add.
        lowering = self._lowering
        lowering.begin([local for local in _mentioned([expression]) if local not in lowering.locals])
        return lowering.hold(lowering.value(expression), expression.type)

    def closure(self, parameters: tuple[typed.Local, ...], body: typed.Expression | list[typed.Expression]) -> ast.expr:
        lowering = self._lowering
        parts = body if isinstance(body, list) else [body]
        mentioned = [local for local in _mentioned(parts) if local not in parameters]
        assigned = self._declared(parts)
        captures = tuple(local for local in mentioned if local in lowering.locals and local not in assigned)
        own = tuple(local for local in mentioned if local not in captures)
        span = parts[0].span
        result = values.Together(span, types.OBJECT, tuple(parts)) if isinstance(body, list) else body
        # Each form of a function has closures of its own, which must not be numbered in the order of their making.
        name = f"{lowering.routine.name}/{'resumable ' * lowering.resumable}query on line {lowering.line}"
        block = typed.Block(span, (typed.Return(span, result),), own)
        return values.closure_value(lowering, lowering.module.lift(name, span, parameters, block, captures))

    def _declared(self, expressions: list[typed.Expression]) -> set[typed.Local]:
        """The locals that begin inside the expressions. Any other that they assign lives in a cell."""
        declared = set()
        for node in (node for each in expressions for node in typed.walk(each, into_closures=False)):
            match node:
                case typed.ConditionalAccess(local=local) | typed.Assign(target=typed.Variable(local=local)):
                    declared.add(local)
                case typed.Reference(target=typed.Variable(local=local)):
                    declared.add(local)
        return {local for local in declared if not self._lowering.module.is_cell(local)}

    def widened_to(self, field: symbols.Field) -> str | None:
        return self._lowering.module.widened_to(field)

    def runtime(self, module: str, name: str) -> ast.expr:
        return self._lowering.imports.foreign(module, name)

    def type_name(self, type_: Type) -> str:
        return type_.enum.key if isinstance(type_, types.EnumType) else str(type_)


def query(lowering: Lowering, expression: typed.Expression) -> ast.expr:
    return lowering.module.queries.expression(expression, Host(lowering))


def _mentioned(expressions: list[typed.Expression]) -> list[typed.Local]:
    """The locals that the expressions use, or that their closures capture, in source order."""
    found: dict[typed.Local, None] = {}
    for expression in expressions:
        for node in typed.walk(expression, into_closures=False):
            if isinstance(node, typed.Variable):
                found[node.local] = None
            elif isinstance(node, typed.Lambda | typed.LocalCall):
                found.update(dict.fromkeys(node.closure.captures))
    return list(found)
