"""Patterns, for `is` and for both forms of `switch`."""

from collections.abc import Callable
from typing import Literal

from osyflow.syntax import expressions, recovery, tokens, tree, type_names, unsupported
from osyflow.syntax.cursor import Cursor

_RELATIONS = tokens.words("< <= > >=")
_PATTERN_STARTS = tokens.EXPRESSION_STARTS | _RELATIONS | {"{"}
_WORDS_AFTER_A_PATTERN = tokens.words("and or when where message")


def pattern(cursor: Cursor) -> tree.Pattern:
    return _joined(cursor, "or", _conjunction)


def _conjunction(cursor: Cursor) -> tree.Pattern:
    return _joined(cursor, "and", _negation)


def _joined(cursor: Cursor, word: Literal["and", "or"], operand: Callable[[Cursor], tree.Pattern]) -> tree.Pattern:
    first = cursor.position
    left = operand(cursor)
    while cursor.accept(word):
        right = operand(cursor)
        left = tree.BinaryPattern(cursor.span_from(first), word, left, right)
    return left


def _negation(cursor: Cursor) -> tree.Pattern:
    if cursor.text != "not" or cursor.peek() not in _PATTERN_STARTS:
        return _primary(cursor)
    first = cursor.advance()
    negated = cursor.nested(_negation)
    return tree.NotPattern(cursor.span_from(first), negated)


def _primary(cursor: Cursor) -> tree.Pattern:
    first, kind = cursor.position, cursor.kind
    if kind in _RELATIONS:
        cursor.advance()
        bound = expressions.constant(cursor)
        return tree.RelationalPattern(cursor.span_from(first), kind, bound)
    if kind == "(" and not expressions.starts_cast(cursor):
        inner = recovery.enclosed(cursor, "(", _untupled)
        return inner or tree.ConstantPattern(cursor.span_from(first), tree.ErrorExpression(cursor.span_from(first)))
    if kind == "{":
        return _properties(cursor, first, None)
    if kind == "[":
        return _list(cursor)
    if cursor.text == "_":
        return tree.DiscardPattern(cursor.token_span(cursor.advance()))
    if cursor.text == "var":
        type_names.type_or_var(cursor)
        name = cursor.identifier()
        span = cursor.span_from(first)
        return tree.DiscardPattern(span) if name.text == "_" else tree.VarPattern(span, name)
    if _starts_with_type(cursor):
        written = type_names.type_name(cursor, before_operator=True)
        if cursor.kind == "{":
            return _properties(cursor, first, written)
        designation = _designation(cursor)
        return tree.TypePattern(cursor.span_from(first), written, designation)
    value = expressions.constant(cursor)
    return tree.ConstantPattern(value.span, value)


def _list(cursor: Cursor) -> tree.ListPattern:
    first = cursor.position
    elements = recovery.separated(cursor, "[", _list_element)
    for extra in [each for each in elements if isinstance(each, tree.SlicePattern)][1:]:
        cursor.fail("repeated-member", extra.span, "a list pattern can have only one '..'", "Remove one.")
    name = _designation(cursor)
    return tree.ListPattern(cursor.span_from(first), elements, name)


def _list_element(cursor: Cursor) -> tree.Pattern | tree.SlicePattern:
    first = cursor.position
    if not cursor.accept(".."):
        return pattern(cursor)
    inner = None if cursor.kind in (",", "]") else pattern(cursor)
    return tree.SlicePattern(cursor.span_from(first), inner)


def _untupled(cursor: Cursor) -> tree.Pattern:
    opener = cursor.here()
    inner = pattern(cursor)
    if cursor.kind == ",":
        unsupported.refuse(cursor, "tuple", opener)
    return inner


def _starts_with_type(cursor: Cursor) -> bool:
    end = type_names.type_end(cursor, cursor.position, before_operator=True)
    if end is None or cursor.kinds[end] == ".":
        return False
    return (
        cursor.kinds[end] == "{"
        or _is_designation(cursor, end)
        or type_names.is_certainly_type(cursor, cursor.position, end)
    )


def _is_designation(cursor: Cursor, index: int) -> bool:
    if cursor.kinds[index] != tokens.NAME:
        return False
    return cursor.texts[index] not in _WORDS_AFTER_A_PATTERN or cursor.kinds[index + 1] not in _PATTERN_STARTS


def _designation(cursor: Cursor) -> tree.Identifier | None:
    if not _is_designation(cursor, cursor.position) or cursor.accept("_"):
        return None
    return cursor.identifier()


def _properties(cursor: Cursor, first: int, written: tree.Type | None) -> tree.PropertyPattern:
    properties = recovery.separated(cursor, "{", _subpattern)
    name = _designation(cursor)
    return tree.PropertyPattern(cursor.span_from(first), written, properties, name)


def _subpattern(cursor: Cursor) -> tree.Subpattern:
    first = cursor.position
    path = [cursor.identifier("a member's name")]
    while cursor.accept("."):
        path.append(cursor.identifier("a member's name"))
    cursor.expect(":", "A property pattern is written '{ Name: pattern }'.")
    inner = pattern(cursor)
    return tree.Subpattern(cursor.span_from(first), tuple(path), inner)
