"""Recognises the `for` loops that can be a Python `range`."""

from msgspec import Struct

from osyflow.check import typed, types
from osyflow.emit import ranges
from osyflow.emit.module import Module


class CountedLoop(Struct, frozen=True):
    """`for (var counter = start; counter < limit; counter += stride)`, whose body changes none of the three."""

    loop: typed.Loop
    counter: typed.Local
    least: int
    """No start is less."""
    stride: typed.Expression
    """A positive constant or variable."""
    limit: typed.Expression
    inclusive: bool


def counted_loop(block: typed.Block, module: Module, facts: ranges.Facts) -> CountedLoop | None:
    """The loop that ends `block`, if it counts a variable of that block."""
    match block.statements:
        case (
            *_,
            typed.Evaluate(expression=typed.Assign(target=typed.Variable(local=counter), value=start)),
            typed.Loop(
                tests_first=True,
                condition=typed.Binary(operator="<" | "<=" as operator, left=left, right=limit, lifted=False),
                steps=(typed.Assign(target=target, value=typed.Binary(operator="+", left=base, right=stride)),),
            ) as loop,
        ):
            pass
        case _:
            return None
    if counter not in block.locals or counter.type not in (types.INT, types.LONG) or module.is_cell(counter):
        return None
    if not all(_reads(each, counter) for each in (left, target, base)):
        return None
    if any(each.type not in (types.INT, counter.type) for each in (start, limit, stride)):
        return None
    stride = stride.operand if isinstance(stride, typed.Convert) and stride.operand.type == types.INT else stride
    if not isinstance(stride, typed.Constant | typed.Variable) or ranges.of_expression(stride, facts)[0] <= 0:
        return None
    written = {
        node.target.local
        for node in typed.walk(loop.body)
        if isinstance(node, typed.Assign | typed.Reference) and isinstance(node.target, typed.Variable)
    }
    if counter in written or not all(_is_steady(each, written | {counter}, module) for each in (limit, stride)):
        return None
    return CountedLoop(loop, counter, ranges.of_expression(start, facts)[0], stride, limit, inclusive=operator == "<=")


def _reads(expression: typed.Expression, local: typed.Local) -> bool:
    return isinstance(expression, typed.Variable) and expression.local is local


def _is_steady(limit: typed.Expression, written: set[typed.Local], module: Module) -> bool:
    match limit:
        case typed.Variable(local=local):
            return local not in written and not module.is_cell(local)
        case typed.Binary():
            return _is_steady(limit.left, written, module) and _is_steady(limit.right, written, module)
        case typed.Convert(kind="identity"):
            return _is_steady(limit.operand, written, module)
    return isinstance(limit, typed.Constant)
