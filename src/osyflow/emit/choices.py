"""Expressions that evaluate only some of their parts.

Each is a Python expression while its parts add no steps, and a `flow.Choice` that fills a temporary when they do.
"""

import ast

from osyflow.check import typed, types
from osyflow.check.types import Type
from osyflow.emit import flow
from osyflow.emit import python as py
from osyflow.emit.lowering import Lowering, Rules

Outcome = tuple[list[flow.Step], ast.expr]

_MOST_NESTED_ARMS = 8


def outcome(lowering: Lowering, expression: typed.Expression) -> Outcome:
    """The steps and the value of an expression that may not be evaluated."""
    with lowering.apart() as steps:
        value = lowering.value(expression)
    return steps, value


def _choose(lowering: Lowering, arms: list[tuple[Outcome, Outcome]], otherwise: Outcome, type_: Type) -> ast.expr:
    if len(arms) <= _MOST_NESTED_ARMS and not otherwise[0] and not any(test[0] or then[0] for test, then in arms):
        value = otherwise[1]
        for (_, test), (_, then) in reversed(arms):
            value = ast.IfExp(test, then, value)
        return value
    result = lowering.temporary(type_)

    def fill(steps: list[flow.Step], value: ast.expr) -> list[flow.Step]:
        return [*steps, py.at(py.assign(result, value), lowering.line)]

    lowering.add(flow.Choice([flow.Arm(*test, fill(*then)) for test, then in arms], fill(*otherwise)))
    return result


def _conditional(lowering: Lowering, node: typed.Conditional) -> ast.expr:
    arms: list[tuple[Outcome, Outcome]] = []
    rest: typed.Expression = node
    with lowering.assuming():
        while isinstance(rest, typed.Conditional):
            test = outcome(lowering, rest.condition) if arms else ([], lowering.value(rest.condition))
            with lowering.assuming(rest.condition):
                arms.append((test, outcome(lowering, rest.when_true)))
            lowering.assume(rest.condition, False)
            rest = rest.when_false
        otherwise = outcome(lowering, rest)
    return _choose(lowering, arms, otherwise, node.type)


def _logical(lowering: Lowering, node: typed.Logical) -> ast.expr:
    is_and = node.operator == "&&"
    runs: list[tuple[list[flow.Step], list[ast.expr]]] = [([], [lowering.value(node.operands[0])])]
    for operand in node.operands[1:]:
        steps, value = outcome(lowering, operand)
        if steps:
            runs.append((steps, []))
        runs[-1][1].append(value)
    *deciding, last = [(steps, py.all_of(values) if is_and else py.any_of(values)) for steps, values in runs]
    decided: Outcome = ([], py.constant(not is_and))
    arms = [((steps, py.negate(test) if is_and else test), decided) for steps, test in deciding]
    return _choose(lowering, arms, last, types.BOOL)


def _coalesce(lowering: Lowering, node: typed.Coalesce) -> ast.expr:
    left = lowering.value(node.left)
    right = outcome(lowering, node.right)
    if right[0]:
        first = again = lowering.simple(left, node.left.type)
    else:
        first, again = lowering.twice(left)
    return _choose(lowering, [(([], py.is_not_null(first)), ([], again))], right, node.type)


def _conditional_access(lowering: Lowering, node: typed.ConditionalAccess) -> ast.expr:
    target = lowering.value(node.target)
    lowering.begin([node.local])
    lowering.add(py.assign(lowering.variable(node.local), target))
    is_absent: Outcome = ([], py.is_null(lowering.variable(node.local)))
    return _choose(lowering, [(is_absent, ([], py.null()))], outcome(lowering, node.access), node.type)


RULES: Rules = {
    typed.Conditional: _conditional,
    typed.Logical: _logical,
    typed.Coalesce: _coalesce,
    typed.ConditionalAccess: _conditional_access,
}
