"""The least and greatest values that integers can have, so that checks which cannot fail are left out.

Facts about variables are for plain code only: a frame may bring values from another version of the code.
"""

from collections.abc import Iterable, Iterator, Mapping

from osyflow.check import typed, types
from osyflow.check.types import Type
from osyflow.emit.module import Module, Routine
from osyflow.library import arithmetic

Bounds = tuple[int, int]
Facts = Mapping[typed.Local, Bounds]

LIMITS: dict[Type, Bounds] = {
    types.BYTE: (0, 255),
    types.CHAR: (0, 0xFFFF),
    types.INT: (arithmetic.INT_MIN, arithmetic.INT_MAX),
    types.LONG: (arithmetic.LONG_MIN, arithmetic.LONG_MAX),
}
_WHOLE = (types.INT, types.LONG)
_MOST_DEPTH = 12
_EXACT_ROUNDS, _MOST_ROUNDS = 2, 10
_OPPOSITES = {"<": ">=", "<=": ">", ">": "<=", ">=": "<"}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}


def of_operation(operator: str, first: Bounds, second: Bounds) -> Bounds | None:
    """Of the exact result, before any check for overflow. None if nothing is known."""
    match operator:
        case "+":
            return first[0] + second[0], first[1] + second[1]
        case "-":
            return first[0] - second[1], first[1] - second[0]
        case "*":
            corners = [one * other for one in first for other in second]
            return min(corners), max(corners)
        case "/" if second[0] > 0:
            return min(first[0] // second[0], 0), max(first[1] // second[0], 0)
        case "%":
            most = max(-second[0], second[1], 1) - 1
            return max(min(first[0], 0), -most), min(max(first[1], 0), most)
        case "&" if first[0] >= 0 or second[0] >= 0:
            return 0, min(high for low, high in (first, second) if low >= 0)
    return None


def of_expression(node: typed.Expression, facts: Facts, depth: int = 0) -> Bounds:
    """Of an `int` or a `long`, if it gives a value at all."""
    least, greatest = limits = LIMITS[node.type]
    found = None
    match node if depth < _MOST_DEPTH else None:
        case typed.Constant(value=int(value)):
            found = value, value
        case typed.Variable(local=local):
            found = facts.get(local)
        case typed.Convert(kind="identity" | "numeric", operand=operand) if operand.type in _WHOLE:
            found = of_expression(operand, facts, depth + 1)
        case typed.Binary(operator=operator, left=left, right=right) if left.type in _WHOLE and right.type in _WHOLE:
            first, second = of_expression(left, facts, depth + 1), of_expression(right, facts, depth + 1)
            found = of_operation(operator, first, second)
    if found is None or found[0] > greatest or found[1] < least:
        return limits
    return max(found[0], least), min(found[1], greatest)


def of_variables(routine: Routine, module: Module) -> dict[typed.Local, Bounds]:
    """What holds of the routine's variables whichever of their assignments ran last."""
    writes: list[tuple[typed.Local, typed.Expression]] = []
    unknown = set(routine.captures)
    for node in routine.nodes():
        if isinstance(node, typed.Assign | typed.Reference) and isinstance(node.target, typed.Variable):
            local = node.target.local
            if local.role == "variable" and local.type in _WHOLE and not module.is_cell(local):
                if isinstance(node, typed.Assign) and node.value.type in _WHOLE:
                    writes.append((local, node.value))
                else:
                    unknown.add(local)
    writes = [(local, value) for local, value in writes if local not in unknown]
    facts: dict[typed.Local, Bounds] = {}
    for number in range(_MOST_ROUNDS):
        before = facts.copy()
        for local, value in writes:
            low, high = of_expression(value, facts)
            old_low, old_high = facts.get(local, (low, high))
            # A bound that keeps moving goes as far as this assignment could ever take it, so that the search ends.
            least, greatest = (low, high) if number < _EXACT_ROUNDS else of_expression(value, {})
            facts[local] = (
                min(low, least) if low < old_low else old_low,
                max(high, greatest) if high > old_high else old_high,
            )
        if facts == before:
            return facts
    return {}


def given(condition: typed.Expression, holds: bool, facts: Facts, module: Module) -> dict[typed.Local, Bounds]:
    """Narrower bounds for the variables that never change, where a condition has turned out as `holds`."""
    found: dict[typed.Local, Bounds] = {}
    for local, operator, other in _comparisons([condition], holds):
        if not local.reassigned and local.role != "temporary" and not module.is_cell(local):
            low, high = found.get(local) or facts.get(local) or LIMITS[local.type]
            least, greatest = of_expression(other, facts)
            if operator in ("<", "<="):
                high = min(high, greatest - (operator == "<"))
            else:
                low = max(low, least + (operator == ">"))
            if low <= high:
                found[local] = low, high
    return found


def _comparisons(
    conditions: Iterable[typed.Expression], holds: bool
) -> Iterator[tuple[typed.Local, str, typed.Expression]]:
    for condition in conditions:
        match condition:
            case typed.Logical(operator=joiner) if (joiner == "&&") == holds:
                yield from _comparisons(condition.operands, holds)
            case typed.Binary(left=left, right=right, lifted=False) if condition.operator in _OPPOSITES:
                operator = condition.operator if holds else _OPPOSITES[condition.operator]
                for one, order, other in ((left, operator, right), (right, _MIRRORED[operator], left)):
                    if isinstance(one, typed.Variable) and one.local.type in _WHOLE and other.type in _WHOLE:
                        yield one.local, order, other
