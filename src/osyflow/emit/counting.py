"""Recognises counters: `for` loops that can be a Python `range`, and variables that need no test of their sign."""

from msgspec import Struct

from osyflow.check import typed, types
from osyflow.emit.module import Module


class CountedLoop(Struct, frozen=True):
    """`for (var counter = start; counter < limit; counter++)`, whose body changes neither the counter nor the limit."""

    loop: typed.Loop
    counter: typed.Local
    start: int | None
    """None if it is not a constant."""
    limit: typed.Expression
    inclusive: bool


def counted_loop(block: typed.Block, module: Module) -> CountedLoop | None:
    """The loop that ends `block`, if it counts a variable of that block."""
    match block.statements:
        case (
            *_,
            typed.Evaluate(expression=typed.Assign(target=typed.Variable(local=counter), value=start)),
            typed.Loop(
                tests_first=True,
                condition=typed.Binary(operator="<" | "<=" as operator, left=left, right=limit, lifted=False),
                steps=(step,),
            ) as loop,
        ):
            pass
        case _:
            return None
    if counter not in block.locals or counter.type not in (types.INT, types.LONG) or module.is_cell(counter):
        return None
    if not _reads(left, counter) or not _increments(step, counter) or limit.type not in (types.INT, counter.type):
        return None
    written = {
        node.target.local
        for node in typed.walk(loop.body)
        if isinstance(node, typed.Assign | typed.Reference) and isinstance(node.target, typed.Variable)
    }
    if counter in written or not _is_steady(limit, written | {counter}, module):
        return None
    first = start.value if isinstance(start, typed.Constant) and isinstance(start.value, int) else None
    return CountedLoop(loop, counter, first, limit, inclusive=operator == "<=")


def never_negative(block: typed.Block, module: Module) -> list[typed.Local]:
    """The integer variables that are only ever set to a natural number or counted up by one."""
    verdicts: dict[typed.Local, bool] = {}
    for node in typed.walk(block):
        if isinstance(node, typed.Assign | typed.Reference) and isinstance(node.target, typed.Variable):
            local = node.target.local
            rises = isinstance(node, typed.Assign) and (_is_natural(node.value) or _increments(node, local))
            verdicts[local] = rises and verdicts.get(local, True)
    return [
        local
        for local, rises in verdicts.items()
        if rises and local.role == "variable" and local.type in (types.INT, types.LONG) and not module.is_cell(local)
    ]


def _is_natural(value: typed.Expression) -> bool:
    return isinstance(value, typed.Constant) and isinstance(value.value, int) and value.value >= 0


def _reads(expression: typed.Expression, local: typed.Local) -> bool:
    return isinstance(expression, typed.Variable) and expression.local is local


def _increments(step: typed.Expression, counter: typed.Local) -> bool:
    match step:
        case typed.Assign(target=target, value=typed.Binary(operator="+", left=left, right=typed.Constant(value=1))):
            return _reads(target, counter) and _reads(left, counter)
    return False


def _is_steady(limit: typed.Expression, written: set[typed.Local], module: Module) -> bool:
    match limit:
        case typed.Variable(local=local):
            return local not in written and not module.is_cell(local)
        case typed.Binary():
            return _is_steady(limit.left, written, module) and _is_steady(limit.right, written, module)
        case typed.Convert(kind="identity"):
            return _is_steady(limit.operand, written, module)
    return isinstance(limit, typed.Constant)
