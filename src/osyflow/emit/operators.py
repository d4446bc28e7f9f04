"""Operators, conversions and type tests.

An integer result is tested for overflow in line, and only on the sides that the bounds of its operands leave open.
"""

import ast
from collections.abc import Callable

from osyflow.check import typed, types
from osyflow.check.types import Type
from osyflow.emit import flow, members, ranges, runtime
from osyflow.emit import python as py
from osyflow.emit.lowering import Lowering, Rules
from osyflow.emit.ranges import LIMITS, Bounds
from osyflow.library import declare, signatures

# Python compares integers of one 30-bit digit several times faster than others.
_ONE_DIGIT = 2**30 - 1
_MOST_CHAINED = 8

_ARITHMETIC: dict[str, type[ast.operator]] = {
    "+": ast.Add,
    "-": ast.Sub,
    "*": ast.Mult,
    "/": ast.Div,
    "&": ast.BitAnd,
    "|": ast.BitOr,
    "^": ast.BitXor,
}
_ORDERS: dict[str, type[ast.cmpop]] = {"<": ast.Lt, "<=": ast.LtE, ">": ast.Gt, ">=": ast.GtE}
_TIMES: frozenset[Type] = frozenset({types.DATE_TIME, types.TIME_ONLY, types.TIME_SPAN})
_VERBS = {"+": "add", "-": "subtract", "*": "multiply", "/": "divide", "%": "remainder"}
_SHIFTS = {"<<": "shift_left", ">>": "shift_right", ">>>": "shift_right_unsigned"}


def bounds_of(lowering: Lowering, value: ast.expr, type_: Type) -> Bounds:
    if isinstance(value, ast.Constant) and isinstance(value.value, int):
        return value.value, value.value
    return lowering.bounds.get(value) or LIMITS.get(types.underlying(type_), LIMITS[types.LONG])


def _helper(lowering: Lowering, name: str, *arguments: ast.expr) -> ast.expr:
    return lowering.imports.call("library.arithmetic", name, *arguments)


def _known(lowering: Lowering, value: ast.expr, low: int, high: int) -> ast.expr:
    lowering.bounds[value] = low, high
    return value


def _checked(lowering: Lowering, value: ast.expr, bounds: Bounds, type_: Type) -> ast.expr:
    least, greatest = LIMITS[type_]
    if least <= bounds[0] and bounds[1] <= greatest:
        return _known(lowering, value, *bounds)
    quick = (-_ONE_DIGIT, _ONE_DIGIT) if type_ == types.INT else (least, greatest)
    first, again = lowering.twice(value)
    tests = []
    if bounds[1] > greatest:
        tests.append(py.compare(first, ast.LtE, py.constant(quick[1])))
    if bounds[0] < least:
        tests.append(py.compare(again if tests else first, ast.GtE, py.constant(quick[0])))
    checked = ast.IfExp(py.all_of(tests), again, _helper(lowering, f"check_{type_}", again))
    return _known(lowering, checked, max(bounds[0], least), min(bounds[1], greatest))


def _integer(lowering: Lowering, node: typed.Binary, left: ast.expr, right: ast.expr) -> ast.expr:
    operator, type_ = node.operator, types.LONG if node.operand_type == types.LONG else types.INT
    first, second = bounds_of(lowering, left, node.left.type), bounds_of(lowering, right, node.right.type)
    if operator in ("/", "%"):
        return _division(lowering, operator, left, right, first, second, type_)
    if operator in _SHIFTS:
        bits = 64 if type_ == types.LONG else 32
        if operator == ">>" and isinstance(right, ast.Constant):
            count = second[0] % bits
            return _known(lowering, ast.BinOp(left, ast.RShift(), py.constant(count)), *(n >> count for n in first))
        return _helper(lowering, _SHIFTS[operator], left, right, py.constant(bits))
    value = ast.BinOp(left, _ARITHMETIC[operator](), right)
    bounds = ranges.of_operation(operator, first, second)
    return value if bounds is None else _checked(lowering, value, bounds, type_)


def _division(
    lowering: Lowering, operator: str, left: ast.expr, right: ast.expr, first: Bounds, second: Bounds, type_: Type
) -> ast.expr:
    """Python rounds down and C# towards zero, so they agree where neither operand is negative."""
    python = ast.FloorDiv() if operator == "/" else ast.Mod()
    if first[0] >= 0 and second[0] >= 0:
        value: ast.expr = ast.BinOp(left, python, right)
    elif second[0] >= 0 and isinstance(right, ast.Name | ast.Constant):
        floored = ast.BinOp(left, python, right)
        left, again = lowering.twice(left)
        mirrored = ast.UnaryOp(ast.USub(), ast.BinOp(ast.UnaryOp(ast.USub(), again), python, right))
        value = ast.IfExp(py.compare(left, ast.GtE, py.constant(0)), ast.BinOp(again, python, right), mirrored)
        if operator == "%":
            lowering.floored[value] = floored
    else:
        left, right = lowering.simple(left, type_), lowering.simple(right, type_)
        agree = py.all_of([py.compare(each, ast.GtE, py.constant(0)) for each in (left, right)])
        slowly = _helper(lowering, f"divide_{type_}" if operator == "/" else "remainder", left, right)
        value = ast.IfExp(agree, ast.BinOp(left, python, right), slowly)
    bounds = ranges.of_operation(operator, first, second)
    return value if bounds is None else _known(lowering, value, *bounds)


def _operate(lowering: Lowering, node: typed.Binary, left: ast.expr, right: ast.expr) -> ast.expr:
    """The operator on two values that are not null."""
    operator, type_ = node.operator, node.operand_type
    if operator in _ORDERS:
        return py.compare(left, _ORDERS[operator], right)
    if type_ in types.INTEGRAL:
        return _integer(lowering, node, left, right)
    if type_ == types.DECIMAL:
        return _helper(lowering, f"{_VERBS[operator]}_decimal", left, right)
    operands = type_, types.underlying(node.right.type)
    if not _TIMES.isdisjoint(operands):
        return members.apply(lowering, _time_operator(operator, operands), [left, right])
    if type_ == types.DOUBLE:
        never_zero = isinstance(right, ast.Constant) and bool(right.value)
        if operator == "%" or (operator == "/" and not never_zero):
            return _helper(lowering, f"{_VERBS[operator]}_double", left, right)
    return ast.BinOp(left, _ARITHMETIC[operator](), right)


def _time_operator(operator: str, operands: tuple[Type, Type]) -> declare.Member:
    wanted = [str(each) for each in operands]
    return next(
        member
        for owner in filter(None, map(declare.find_type, wanted))
        for member in owner.members.get(f"operator {operator}", ())
        if [each.type.name for each in signatures.parse(member.signature).parameters] == wanted
    )


def _equality(lowering: Lowering, node: typed.Binary, left: ast.expr, right: ast.expr) -> ast.expr:
    type_, equal = node.operand_type, node.operator == "=="
    if left in lowering.floored and isinstance(right, ast.Constant) and right.value == 0:
        left = lowering.floored[left]
    if types.is_value_type(type_) or types.is_named(type_, "string", "Type"):
        return py.compare(left, ast.Eq if equal else ast.NotEq, right)
    if type_ == types.OBJECT:
        same = lowering.imports.call("library.comparison", "same", left, right)
        return same if equal else py.negate(same)
    return py.compare(left, ast.Is if equal else ast.IsNot, right)


def _lift(
    lowering: Lowering, values: list[ast.expr], type_: Type, if_null: ast.expr, operate: Callable[[], ast.expr]
) -> ast.expr:
    some_null = py.any_of([py.is_null(each) for each in values if not _is_literal(each)])
    with lowering.apart() as steps:
        value = operate()
    if not steps:
        return ast.IfExp(some_null, if_null, value)
    result = lowering.temporary(type_)
    lowering.add(flow.only_if(some_null, [py.assign(result, if_null)], [*steps, py.assign(result, value)]))
    return result


def _is_literal(value: ast.expr) -> bool:
    return isinstance(value, ast.Constant) and value.value is not None


def _chain(lowering: Lowering, last: typed.Binary) -> ast.expr:
    """`a + b + c` leans left and may be of any length, so it is walked with a loop."""
    chain = [last]
    while isinstance(chain[-1].left, typed.Binary):
        chain.append(chain[-1].left)
    value = lowering.value(chain[-1].left)
    for count, node in enumerate(reversed(chain), 1):
        if count % _MOST_CHAINED == 0:
            value = lowering.hold(value, node.left.type)
        value = _binary(lowering, node, value)
    return value


def _binary(lowering: Lowering, node: typed.Binary, first: ast.expr) -> ast.expr:
    ready = [first]
    left, right = lowering.operands(
        [node.left, node.right], lambda each: ready.pop() if ready else lowering.value(each)
    )
    if node.operator in ("==", "!="):
        return _equality(lowering, node, left, right)
    if not node.lifted:
        return _operate(lowering, node, left, right)
    left, right = lowering.simple(left, node.left.type), lowering.simple(right, node.right.type)
    if_null = py.constant(False if node.operator in _ORDERS else None)
    if node.operand_type == types.BOOL and node.operator in ("&", "|"):
        deciding = py.constant(node.operator == "|")
        if_null = ast.IfExp(py.compare(deciding, ast.In, py.tuple_of([left, right])), deciding, if_null)
    return _lift(lowering, [left, right], node.type, if_null, lambda: _operate(lowering, node, left, right))


def _unary(lowering: Lowering, node: typed.Unary) -> ast.expr:
    def operate(value: ast.expr) -> ast.expr:
        if node.operator == "!":
            return py.negate(value)
        if node.operator == "~":
            return ast.UnaryOp(ast.Invert(), value)
        if node.operand_type == types.DECIMAL:
            return _helper(lowering, "negate_decimal", value)
        negated = ast.UnaryOp(ast.USub(), value)
        if node.operand_type not in types.INTEGRAL:
            return negated
        low, high = bounds_of(lowering, value, node.operand.type)
        return _checked(lowering, negated, (-high, -low), node.operand_type)

    value = lowering.value(node.operand)
    return lowering.unless_null(value, operate) if node.lifted else operate(value)


def _numeric(lowering: Lowering, value: ast.expr, source: Type, target: Type) -> ast.expr:
    if source == target:
        return value
    if source == types.CHAR:
        value = py.call(py.load("ord"), value)
    if target == types.DOUBLE:
        return py.call(py.load("float"), value)
    if source in LIMITS and target == types.DECIMAL:
        return py.call(lowering.imports.foreign("decimal", "Decimal"), value)
    if source in LIMITS and target in types.INTEGRAL:
        low, high = bounds_of(lowering, value, source)
        if LIMITS[target][0] <= low and high <= LIMITS[target][1]:
            return _known(lowering, value, low, high)
    return _helper(lowering, f"to_{target}", value)


def _enum(lowering: Lowering, value: ast.expr, source: Type, target: Type) -> ast.expr:
    number = py.attribute(value, "number") if types.is_enum(source) else value
    if numbers := lowering.module.former_numbers(source):
        number = lowering.imports.call("model.former", "number_of", numbers, value)
    cls = lowering.module.types.class_of(target)
    if cls is not None and (numbers := lowering.module.former_numbers(target)):
        return lowering.imports.call("model.former", "member_at", numbers, cls, number)
    return number if cls is None else py.method(cls, "at", number)


def _cast(lowering: Lowering, value: ast.expr, type_: Type) -> ast.expr:
    return lowering.imports.call("library.values", "cast", value, lowering.module.types.describe(type_))


def materialize(lowering: Lowering, value: ast.expr, type_: Type) -> ast.expr:
    """A new list of the elements of any enumerable value."""
    if types.is_named(type_, "Query"):
        return py.method(value, "to_list")
    return lowering.imports.call("library.values", "snapshot", value)


def _convert(lowering: Lowering, node: typed.Convert) -> ast.expr:
    value = lowering.value(node.operand)
    source, target = types.underlying(node.operand.type), types.underlying(node.type)
    match node.kind:
        case "identity":
            return _numeric(lowering, value, source, target) if {source, target} <= types.INTEGRAL else value
        case "numeric" | "enum":
            change = _numeric if node.kind == "numeric" else _enum
            if isinstance(node.type, types.Nullable):
                return lowering.unless_null(value, lambda each: change(lowering, each, source, target))
            return change(lowering, value, source, target)
        case "unwrap":
            return runtime.not_null(value, lowering.imports)
        case "box":
            return lowering.module.types.box(value, source)
        case "cast":
            return _cast(lowering, value, node.type)
        case "materialize":
            return lowering.unless_null(value, lambda each: materialize(lowering, each, source))


def _test(lowering: Lowering, value: ast.expr, held_as: Type, tested: Type) -> ast.expr:
    if types.underlying(held_as) == tested:
        return py.is_not_null(value)
    return lowering.module.types.test(lowering.module.types.box(value, held_as), tested)


def _type_test(lowering: Lowering, node: typed.TypeTest) -> ast.expr:
    return _test(lowering, lowering.value(node.operand), node.operand.type, node.tested)


def _try_cast(lowering: Lowering, node: typed.TryCast) -> ast.expr:
    first, again = lowering.twice(lowering.value(node.operand))
    unboxes = isinstance(node.type, types.Nullable) and node.operand.type == types.OBJECT
    fits = _test(lowering, first, node.operand.type, types.underlying(node.type))
    return ast.IfExp(fits, _cast(lowering, again, node.type) if unboxes else again, py.null())


def _is_null(lowering: Lowering, node: typed.IsNull) -> ast.expr:
    value = lowering.value(node.operand)
    return py.is_not_null(value) if node.negated else py.is_null(value)


RULES: Rules = {
    typed.Binary: _chain,
    typed.Unary: _unary,
    typed.Convert: _convert,
    typed.TypeTest: _type_test,
    typed.TryCast: _try_cast,
    typed.IsNull: _is_null,
}
