"""Expressions that make a value: literals, text, collections, rows and closures."""

import ast

from osyflow.check import symbols, typed, types
from osyflow.emit import operators, runtime
from osyflow.emit import python as py
from osyflow.emit.lowering import Lowering, Rules
from osyflow.emit.module import Routine
from osyflow.emit.type_values import of_declaration


class Together(typed.Expression, frozen=True):
    """A Python tuple of values, which is how a query gets its arguments."""

    parts: tuple[typed.Expression, ...]


def _hole(lowering: Lowering, hole: typed.Hole, value: ast.expr) -> ast.expr:
    """What formats to the hole's text in an f-string."""
    type_ = types.underlying(hole.value.type)
    if hole.format is not None or hole.alignment is not None:
        boxed = lowering.module.types.box(value, type_)
        options = py.constant(hole.format), py.constant(hole.alignment or 0)
        return lowering.imports.call("library.formatting", "format_value", boxed, *options)
    if isinstance(value, ast.JoinedStr) or (type_ in types.INTEGRAL and isinstance(value, ast.BinOp)):
        return value
    if type_ in (types.STRING, types.CHAR, types.GUID):
        return py.any_of([value, py.constant("")])
    if type_ in types.INTEGRAL:
        # Even a plain int can be null: a field that the caller may not read is.
        first, again = lowering.twice(value)
        return ast.IfExp(py.is_null(first), py.constant(""), again)
    return lowering.imports.call("library.formatting", "to_text", value)


def _concatenate(lowering: Lowering, node: typed.Concatenate) -> ast.expr:
    holes = [part for part in node.parts if isinstance(part, typed.Hole)]
    values = lowering.operands([hole.value for hole in holes])
    texts = {hole: _hole(lowering, hole, value) for hole, value in zip(holes, values, strict=True)}

    def join(parts: tuple[str | typed.Hole, ...]) -> ast.expr:
        return ast.JoinedStr(
            [py.constant(part) if isinstance(part, str) else ast.FormattedValue(texts[part], -1) for part in parts]
        )

    if holes and node.parts[0] is holes[0] and holes[0].value.type == types.STRING:
        # Python grows a local's string in place for `text = text + more`, which keeps a loop of them linear.
        text: ast.expr = ast.BinOp(texts[holes[0]], ast.Add(), join(node.parts[1:]))
    else:
        text = join(node.parts)
    if any(types.underlying(hole.value.type) == types.CHAR for hole in holes):
        return lowering.imports.call("library.utf16", "join_pairs", text)
    return text


def _collection(lowering: Lowering, node: typed.Collection) -> ast.expr:
    spread = {each.operand for each in node.elements if isinstance(each, typed.Spread)}
    sources = [each.operand if isinstance(each, typed.Spread) else each for each in node.elements]

    def lower(source: typed.Expression) -> ast.expr:
        value = lowering.value(source)
        return operators.materialize(lowering, value, source.type) if source in spread else value

    pairs = zip(sources, lowering.operands(sources, lower), strict=True)
    items = py.list_of(ast.Starred(value, ast.Load()) if source in spread else value for source, value in pairs)
    if node.type == types.BYTES:
        return py.call(py.load("bytearray"), items)
    if types.is_named(node.type, "HashSet"):
        return py.method(lowering.imports.name("library.values", "HashSet"), "fromkeys", items)
    return items


def _new_array(lowering: Lowering, node: typed.NewArray) -> ast.expr:
    size, fill = lowering.operands([node.size, node.fill])
    one = py.list_of([fill])
    one = py.call(py.load("bytearray"), one) if node.type == types.BYTES else one
    return ast.BinOp(lowering.imports.call("linker", "array_size", size), ast.Mult(), one)


def _new_anonymous(lowering: Lowering, node: typed.NewAnonymous) -> ast.expr:
    cls = lowering.module.types.class_of(node.type)
    assert cls is not None
    return py.call(cls, *lowering.operands(node.values))


def _new_row(lowering: Lowering, node: typed.NewRow) -> ast.expr:
    values = lowering.operands([each.value for each in node.members])
    fields = {}
    for each, value in zip(node.members, values, strict=True):
        if isinstance(each.member, symbols.Field) and (kind := lowering.module.widened_to(each.member)):
            value = lowering.imports.call("model.former", "convert", value, py.constant(kind))
        fields[each.member.name] = value
    return lowering.imports.call("data", "create", of_declaration(node.entity), py.dict_of(fields))


def captures(lowering: Lowering, routine: Routine) -> list[ast.expr]:
    return [py.load(lowering.name(local)) for local in routine.captures]


def closure_value(lowering: Lowering, routine: Routine) -> ast.expr:
    partial = lowering.imports.foreign("functools", "partial")
    return py.call(partial, lowering.module.plain(routine), *captures(lowering, routine))


def _sequence(lowering: Lowering, node: typed.Sequence) -> ast.expr:
    for effect in node.effects:
        lowering.effect(effect)
    return lowering.value(node.result)


def throw(lowering: Lowering, exception: typed.Expression) -> ast.expr:
    value = lowering.value(exception)
    lowering.add(ast.Raise(runtime.not_null(value, lowering.imports)))
    return py.null()


RULES: Rules = {
    typed.Constant: lambda lowering, node: lowering.module.types.literal(node.value),
    typed.EnumValue: lambda lowering, node: lowering.module.types.member(node.type, node.name),
    typed.Default: lambda lowering, node: lowering.module.types.zero(node.type),
    typed.Concatenate: _concatenate,
    typed.Collection: _collection,
    typed.NewArray: _new_array,
    typed.NewAnonymous: _new_anonymous,
    typed.NewRow: _new_row,
    typed.Lambda: lambda lowering, node: closure_value(lowering, lowering.module.routine(node.closure)),
    Together: lambda lowering, node: py.tuple_of(lowering.operands(node.parts)),
    typed.Sequence: _sequence,
    typed.Raise: lambda lowering, node: throw(lowering, node.exception),
}
