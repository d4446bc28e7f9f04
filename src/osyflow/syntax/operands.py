"""The expressions that operators work on: names, literals, interpolated strings, `new` and collections."""

from collections.abc import Callable

from osyflow.syntax import expressions, functions, literals, recovery, tokens, tree, type_names, unsupported
from osyflow.syntax.cursor import Abandoned, Cursor
from osyflow.syntax.tokens import NAME

_LITERALS = {tokens.STRING: literals.string, tokens.NUMBER: literals.number, tokens.CHARACTER: literals.character}
_UNSUPPORTED = tokens.words("sizeof stackalloc unchecked delegate ref")
_AFTER_AN_EXPRESSION = tokens.words("; , ) ] }") | {tokens.CLOSE_HOLE, tokens.FORMAT}


def operand(cursor: Cursor) -> tree.Expression:
    kind = cursor.kind
    if kind == NAME:
        return _name(cursor)
    if kind in _LITERALS:
        return _LITERALS[kind](cursor.token_span(cursor.advance()), cursor.reporter)
    first = cursor.position
    match kind:
        case "this":
            return tree.This(cursor.token_span(cursor.advance()))
        case "new":
            return _new(cursor)
        case "true" | "false":
            return tree.Literal(cursor.token_span(cursor.advance()), "bool", kind == "true")
        case "null":
            return tree.Literal(cursor.token_span(cursor.advance()), "null", None)
        case "(":
            inner = expressions.parenthesized(cursor)
            return tree.Parenthesized(cursor.span_from(first), inner)
        case "[":
            elements = recovery.separated(cursor, "[", _element)
            return tree.Collection(cursor.span_from(first), elements)
        case tokens.OPEN_QUOTE:
            return _quoted(cursor)
        case "base":
            return tree.Base(cursor.token_span(cursor.advance()))
        case "default":
            cursor.advance()
            written = recovery.enclosed(cursor, "(", type_names.type_name) if cursor.kind == "(" else None
            return tree.Default(cursor.span_from(first), written)
        case "typeof":
            cursor.advance()
            written = recovery.enclosed(cursor, "(", type_names.type_name)
            return tree.TypeOf(cursor.span_from(first), written or tree.ErrorType(cursor.span_from(first)))
        case "checked":
            cursor.advance()
            inner = expressions.parenthesized(cursor)
            return tree.Checked(cursor.span_from(first), inner)
        case tokens.BROKEN:
            raise Abandoned
    if kind in tokens.TYPE_KEYWORDS and cursor.peek() == ".":
        return tree.Name(cursor.token_span(cursor.advance()), kind)
    if kind in _UNSUPPORTED:
        unsupported.refuse(cursor, kind)
    cursor.report_expecting("an expression", "Write a value here, such as a name or a literal.", "missing-expression")
    if kind not in _AFTER_AN_EXPRESSION:
        raise Abandoned
    return tree.ErrorExpression(cursor.gap())


def string_literal(cursor: Cursor) -> str:
    """A string that the grammar wants as it stands, such as a glob."""
    if cursor.kind not in (tokens.STRING, tokens.OPEN_QUOTE) or "$" in cursor.text.partition('"')[0]:
        cursor.fail_expecting("a plain string", "Write it between double quotes, with no holes.")
    written = operand(cursor)
    assert isinstance(written, tree.Literal)
    return str(written.value)


def _name(cursor: Cursor) -> tree.Expression:
    text = cursor.text
    first = cursor.advance()
    if text == "nameof" and cursor.kind == "(":
        named = expressions.parenthesized(cursor)
        return tree.NameOf(cursor.span_from(first), named)
    if text == "from" and cursor.kind in tokens.TYPE_STARTS and "in" in (cursor.peek(), cursor.peek(2)):
        unsupported.refuse(cursor, "query", cursor.token_span(first))
    generic = expressions.optional_type_arguments(cursor) if cursor.kind == "<" else ()
    return tree.Name(cursor.span_from(first), text.removeprefix("@"), generic)


def _element(cursor: Cursor) -> tree.Expression | tree.Spread:
    if cursor.kind != "..":
        return expressions.expression(cursor)
    first = cursor.advance()
    spread = expressions.expression(cursor)
    return tree.Spread(cursor.span_from(first), spread)


def _quoted(cursor: Cursor) -> tree.Expression:
    """An interpolated or raw string."""
    first = cursor.advance()
    parts: list[str | tree.Interpolation] = []
    while cursor.kind != tokens.CLOSE_QUOTE:
        if cursor.kind == tokens.TEXT:
            part: str | tree.Interpolation | None = cursor.texts[cursor.advance()]
        else:
            part = recovery.enclosed(cursor, tokens.OPEN_HOLE, _hole)
        if part:
            parts.append(part)
    cursor.advance()
    if "$" in cursor.texts[first]:
        return tree.InterpolatedString(cursor.span_from(first), tuple(parts))
    return tree.Literal(cursor.span_from(first), "string", cursor.texts[first + 1])


def _hole(cursor: Cursor) -> tree.Interpolation:
    first = cursor.position
    value = expressions.expression(cursor)
    alignment = expressions.expression(cursor) if cursor.accept(",") else None
    format_text = cursor.texts[cursor.advance()][1:] if cursor.kind == tokens.FORMAT else None
    return tree.Interpolation(value.span.to(cursor.span_from(first)), value, alignment, format_text)


def _new(cursor: Cursor) -> tree.Expression:
    first = cursor.advance()
    if cursor.kind == "{":
        members = recovery.separated(cursor, "{", _anonymous_member)
        return tree.AnonymousObject(cursor.span_from(first), members)
    if cursor.kind == "[":
        cursor.advance()
        cursor.expect("]", "Write 'new[] { ... }', or name the type, as in 'new int[3]'.")
        return array_elements(cursor, first, None)
    written = None if cursor.kind == "(" else type_names.type_name(cursor)
    if written is not None and cursor.kind == "[":
        size = expressions.subscript(cursor)
        element_type = type_names.suffixes(cursor, first + 1, written, before_operator=True)
        if isinstance(size, tree.Coordinates):
            grid = tree.NamedType(cursor.span_from(first + 1), type_names.GRID, (element_type,))
            return _new_grid(cursor, first, grid, size.row, size.column)
        elements = recovery.separated(cursor, "{", expressions.expression) if cursor.kind == "{" else None
        return tree.NewArray(cursor.span_from(first), element_type, size, elements)
    if isinstance(written, tree.ArrayType):
        return array_elements(cursor, first, written.element)
    if isinstance(written, tree.NamedType) and written.name == type_names.GRID and cursor.kind == "{":
        return _new_grid(cursor, first, written)
    if cursor.kind not in ("(", "{"):
        cursor.fail_expecting("'(' or '{'", "Write 'new T()' or 'new T { ... }'.")
    arguments = functions.arguments(cursor) if cursor.kind == "(" else ()
    initializer = _initializer(cursor) if cursor.kind == "{" else None
    return tree.New(cursor.span_from(first), written, arguments, initializer)


def array_elements(cursor: Cursor, first: int, element_type: tree.Type | None) -> tree.NewArray:
    elements = recovery.separated(cursor, "{", expressions.expression)
    return tree.NewArray(cursor.span_from(first), element_type, None, elements)


def _new_grid(cursor: Cursor, first: int, grid: tree.Type, *sizes: tree.Expression) -> tree.New:
    """A call of the grid's constructor with its sizes, its rows, or both."""
    values = [*sizes, _braced(cursor, _row)] if cursor.kind == "{" else sizes
    arguments = tuple(tree.Argument(span=value.span, name=None, mode="value", value=value) for value in values)
    return tree.New(cursor.span_from(first), grid, arguments, None)


def _row(cursor: Cursor) -> tree.Expression:
    return _braced(cursor, expressions.expression)


def _braced(cursor: Cursor, parse: Callable[[Cursor], tree.Expression]) -> tree.Expression:
    first = cursor.position
    elements = recovery.separated(cursor, "{", parse)
    return tree.Collection(cursor.span_from(first), elements)


def initial_value(cursor: Cursor, declared: tree.Type | None) -> tree.Expression | None:
    """The `= value` of a variable or field, if it has one. An array's may be bare braces."""
    if not cursor.accept("="):
        return None
    if isinstance(declared, tree.NullableType):
        declared = declared.inner
    if cursor.kind == "{" and isinstance(declared, tree.ArrayType):
        return array_elements(cursor, cursor.position, declared.element)
    if cursor.kind == "{" and isinstance(declared, tree.NamedType) and declared.name == type_names.GRID:
        return _new_grid(cursor, cursor.position, declared)
    return expressions.expression(cursor)


def _anonymous_member(cursor: Cursor) -> tree.AnonymousMember:
    first = cursor.position
    name = None
    if cursor.peek() == "=":
        name = cursor.identifier()
        cursor.advance()
    value = expressions.expression(cursor)
    if name is None and isinstance(value, tree.MemberAccess):
        name = tree.Identifier(value.name.span, value.name.text)
    if name is None and isinstance(value, tree.Name):
        name = tree.Identifier(value.span, value.text)
    if name is None:
        cursor.fail("unnamed-member", value.span, "this member needs a name", "Write 'Name = value'.")
    return tree.AnonymousMember(cursor.span_from(first), name, value)


def _initializer(cursor: Cursor) -> tree.Initializer:
    first = cursor.position
    items = recovery.separated(cursor, "{", _initializer_item)
    return tree.Initializer(cursor.span_from(first), items)


def _initializer_item(cursor: Cursor) -> tree.InitializerItem:
    first = cursor.position
    if cursor.kind == NAME and cursor.peek() in ("=", ":"):
        name = cursor.identifier()
        value = _initializer_value(cursor)
        return tree.MemberInitializer(cursor.span_from(first), name, value)
    if cursor.kind == "[" and cursor.after_group(first) == "=":
        index = expressions.subscript(cursor)
        value = _initializer_value(cursor)
        return tree.IndexInitializer(cursor.span_from(first), index, value)
    if cursor.kind == "{":
        values = recovery.separated(cursor, "{", expressions.expression)
    else:
        values = (expressions.expression(cursor),)
    return tree.ElementInitializer(cursor.span_from(first), values)


def _initializer_value(cursor: Cursor) -> tree.Expression | tree.Initializer:
    cursor.expect("=", "An initialiser is written 'Name = value'.")
    return _initializer(cursor) if cursor.kind == "{" else expressions.expression(cursor)
