"""Written types: reading one, and looking ahead to see whether one is there."""

from osyflow.syntax import tokens, tree, unsupported
from osyflow.syntax.cursor import Cursor
from osyflow.syntax.reporter import NestedTooDeeply
from osyflow.syntax.tokens import NAME, TYPE_STARTS

GRID = "T[,]"
"""An array of two dimensions is read as a generic type of this name."""

_AFTER_A_TYPE = tokens.words(", > ? [")
# What may follow each kind of token inside type arguments.
_SUCCESSORS = {
    **dict.fromkeys([*tokens.TYPE_KEYWORDS, "]", ">", "("], _AFTER_A_TYPE),
    NAME: _AFTER_A_TYPE | {".", "<"},
    "<": TYPE_STARTS | {"("},
    ",": TYPE_STARTS | {"("},
    ".": frozenset({NAME}),
    "?": _AFTER_A_TYPE - {"?"},
    "[": frozenset({"]"}),
}


def type_end(cursor: Cursor, index: int, *, before_operator: bool = False) -> int | None:
    """The index after the type that starts at `index`, or None if none does.

    With `before_operator`, a last `?` that could begin a conditional is not part of the type.
    """
    kinds = cursor.kinds
    if kinds[index] == NAME:
        index += 1
        while kinds[index] == "." and kinds[index + 1] == NAME:
            index += 2
        if kinds[index] == "<":
            index = type_arguments_end(cursor, index) or index
    elif kinds[index] in TYPE_STARTS:
        index += 1
    elif _is_tuple(cursor, index):
        index = cursor.partners[index] + 1
    else:
        return None
    while True:
        if kinds[index] == "[" and kinds[index + 1] in ("]", ",") and index in cursor.partners:
            index = cursor.partners[index] + 1
        elif kinds[index] == "?" and _makes_nullable(cursor, index, before_operator):
            index += 1
        else:
            return index


def type_arguments_end(cursor: Cursor, opener: int) -> int | None:
    """The index after the `>` that closes the `<` at `opener`, if what lies between can be types.

    Every `<` on the way is settled too, so that a long run of comparisons is scanned once.
    """
    kinds, ends = cursor.kinds, cursor.type_argument_ends
    pending, index = [opener], opener
    while opener not in ends:
        kind = kinds[index]
        index = cursor.partners[index] + 1 if kind == "(" else index + 1
        following = kinds[index]
        if following not in _SUCCESSORS[kind] or (following == "(" and not _is_tuple(cursor, index)):
            ends.update(dict.fromkeys(pending))
        elif following == "<":
            pending.append(index)
        elif following == ">":
            ends[pending.pop()] = index + 1
    return ends[opener]


def is_certainly_type(cursor: Cursor, first: int, end: int) -> bool:
    """Whether the type between these indices could not also be read as an expression."""
    return cursor.kinds[first] != NAME or cursor.kinds[end - 1] != NAME


def _is_tuple(cursor: Cursor, index: int) -> bool:
    if cursor.kinds[index] != "(" or index not in cursor.partners or cursor.kinds[index + 1] not in TYPE_STARTS:
        return False
    end = type_end(cursor, index + 1)
    return end is not None and cursor.kinds[end + (cursor.kinds[end] == NAME)] == ","


def _makes_nullable(cursor: Cursor, index: int, before_operator: bool) -> bool:
    kinds = cursor.kinds
    if kinds[index - 1] == "?":
        return False
    if not before_operator or kinds[index + 1] not in tokens.EXPRESSION_STARTS:
        return True
    return kinds[index + 1] == "[" and kinds[index + 2] == "]" and kinds[index + 3] != ":"


def type_name(cursor: Cursor, *, before_operator: bool = False) -> tree.Type:
    first = cursor.position
    return suffixes(cursor, first, _named_type(cursor), before_operator=before_operator)


def type_or_var(cursor: Cursor) -> tree.Type | None:
    if cursor.text == "var" and cursor.peek() not in (".", "<", "["):
        if cursor.peek() == "(":
            unsupported.refuse(cursor, "tuple")
        cursor.advance()
        cursor.accept("?")
        return None
    return type_name(cursor)


def suffixes(cursor: Cursor, first: int, written: tree.Type, *, before_operator: bool = False) -> tree.Type:
    """Wrap a type that began at `first` in each `?` and `[]` that follows."""
    for _ in range(cursor.max_nesting + 1):
        if cursor.kind == "?" and _makes_nullable(cursor, cursor.position, before_operator):
            cursor.advance()
            written = tree.NullableType(cursor.span_from(first), written)
        elif cursor.kind == "[" and cursor.peek() == "]":
            cursor.seek(cursor.position + 2)
            written = tree.ArrayType(cursor.span_from(first), written)
        elif cursor.kind == "[" and cursor.peek() == ",":
            if cursor.peek(2) != "]":
                unsupported.refuse(cursor, "multidimensional")
            cursor.seek(cursor.position + 3)
            written = tree.NamedType(cursor.span_from(first), GRID, (written,))
        else:
            return written
    raise NestedTooDeeply(cursor.starts[cursor.position])


def type_arguments(cursor: Cursor) -> tuple[tree.Type, ...]:
    cursor.advance()
    arguments = [cursor.nested(type_name)]
    while cursor.accept(","):
        arguments.append(cursor.nested(type_name))
    cursor.expect(">", "Close the type arguments with '>'.")
    return tuple(arguments)


def _named_type(cursor: Cursor) -> tree.Type:
    first = cursor.position
    if cursor.kind not in TYPE_STARTS:
        if not _is_tuple(cursor, first):
            cursor.fail_expecting("a type", "Write a type, such as 'int' or 'List<string>'.")
        unsupported.report(cursor, "tuple")
        cursor.seek(cursor.partners[first] + 1)
        return tree.ErrorType(cursor.span_from(first))
    if cursor.kind != NAME:
        return tree.NamedType(cursor.here(), cursor.texts[cursor.advance()])
    parts = [cursor.texts[cursor.advance()].removeprefix("@")]
    while cursor.accept("."):
        parts.append(cursor.identifier().text)
    arguments = type_arguments(cursor) if cursor.kind == "<" else ()
    return tree.NamedType(cursor.span_from(first), parts[-1], arguments, tuple(parts[:-1]))
