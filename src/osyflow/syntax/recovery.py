"""The bracketed shapes that the grammar is made of. Each is a place where parsing goes on after a mistake."""

from collections.abc import Callable

from osyflow.diagnostics import Label
from osyflow.syntax import tokens
from osyflow.syntax.cursor import Abandoned, Cursor

_CLOSERS = {"(": ")", "[": "]", "{": "}", tokens.OPEN_HOLE: tokens.CLOSE_HOLE}
_CONTINUATIONS = tokens.words("else catch finally")
_AFTER_A_VALUE = tokens.words("; , ) ] . ?. = : ? ?? +") | _CONTINUATIONS
_ITEM_STARTS = (tokens.KEYWORDS | {tokens.NAME, "["}) - _CONTINUATIONS


def enclosed[T](cursor: Cursor, opening: str, parse: Callable[[Cursor], T]) -> T | None:
    """A bracket, what `parse` reads, and the closing bracket. None if the inside was abandoned and skipped."""
    if cursor.kind != opening:
        cursor.fail_expecting(f"'{opening}'", f"Add '{opening}'.")
    opener = cursor.advance()
    try:
        result = parse(cursor)
        _close(cursor, opener, "")
    except Abandoned:
        _skip_group(cursor, opener)
        return None
    return result


def separated[T](
    cursor: Cursor, opening: str, parse: Callable[[Cursor], T], lost: Callable[[], T] | None = None
) -> tuple[T, ...]:
    """Items between brackets, parted by commas, of which one may trail. After a mistake, those before it and `lost`."""
    if cursor.kind != opening:
        cursor.fail_expecting(f"'{opening}'", f"Add '{opening}'.")
    opener = cursor.advance()
    closing = _CLOSERS[opening]
    items: list[T] = []
    try:
        while cursor.kind != closing and cursor.kind != ";":
            items.append(parse(cursor))
            if cursor.kind != ",":
                break
            cursor.advance()
        _close(cursor, opener, "',' or ")
    except Abandoned:
        _skip_group(cursor, opener)
        if lost is not None:
            items.append(lost())
    return tuple(items)


def braced[T](cursor: Cursor, parse: Callable[[Cursor], T], lost: Callable[[int], T] | None = None) -> list[T]:
    """Statements or members between braces. `lost` makes a stand-in for one that was skipped, from its first token."""
    if cursor.kind != "{":
        cursor.fail_expecting("'{'", "Put the body between '{' and '}'.")
    items = sequence(cursor, cursor.partners[cursor.advance()], parse, lost)
    cursor.advance()
    return items


def sequence[T](
    cursor: Cursor, end: int, parse: Callable[[Cursor], T], lost: Callable[[int], T] | None = None
) -> list[T]:
    """Items up to the token at index `end`. `parse` must pass a token or abandon. A stray `;` is nothing."""
    items: list[T] = []
    while cursor.position < end:
        if cursor.kind == ";":
            cursor.advance()
            continue
        first = cursor.position
        try:
            items.append(parse(cursor))
        except Abandoned:
            _skip_item(cursor, first, end)
            if lost is not None:
                items.append(lost(first))
    return items


def _close(cursor: Cursor, opener: int, alternative: str) -> None:
    closing = _CLOSERS[cursor.kinds[opener]]
    if cursor.kind == closing:
        cursor.advance()
        return
    shown = "}" if closing == tokens.CLOSE_HOLE else closing
    if opener in cursor.partners:
        hint = "Part the items with ','." if alternative else "Add the operator that is missing, or remove this."
        cursor.fail_expecting(f"{alternative}'{shown}'", hint)
    related = (Label(cursor.token_span(opener), "opened here"),)
    cursor.report("unclosed-bracket", cursor.gap(), f"expected '{shown}'", f"Add '{shown}'.", related)
    if cursor.kind not in (";", "{", "}", ")", "=>") and not cursor.starts_line(cursor.position):
        raise Abandoned


def _skip_group(cursor: Cursor, opener: int) -> None:
    if opener not in cursor.partners:
        raise Abandoned
    cursor.seek(cursor.partners[opener] + 1)


def _skip_item(cursor: Cursor, first: int, end: int) -> None:
    """Go to where the next statement or member probably starts: after a `;` or a block, or on an outdented line."""
    kinds, mistake, index = cursor.kinds, cursor.position, first
    column = cursor.token_span(first).column
    while index < end:
        kind = kinds[index]
        may_start = index >= mistake and index > first and kind in _ITEM_STARTS and cursor.starts_line(index)
        if may_start and cursor.token_span(index).column <= column:
            break
        index = cursor.partners.get(index, index) + 1
        ends_item = kind == ";" or (kind == "{" and kinds[index] not in _AFTER_A_VALUE)
        if ends_item and index > mistake and kinds[index] not in _CONTINUATIONS:
            break
    cursor.seek(index)
