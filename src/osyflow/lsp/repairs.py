"""Finishes the line that is being typed, so that the parser keeps it."""

import re
from collections.abc import Iterator

from msgspec import Struct

from osyflow.diagnostics import Source
from osyflow.lsp import paths
from osyflow.lsp.documents import parse_piece
from osyflow.project.limits import NESTING, limit
from osyflow.syntax import ParsedFile, tokens, tree
from osyflow.syntax.lexer import lex
from osyflow.syntax.reporter import NestedTooDeeply, Reporter

MARK = "osy_cursor"
"""Stands in for the word under the cursor."""

_WORD = re.compile(r"\w*")
_CLOSERS = {"(": ")", "[": "]", "{": "}", tokens.OPEN_HOLE: "}", tokens.OPEN_QUOTE: '"'}
_CLOSING = frozenset({")", "]", "}", tokens.CLOSE_HOLE, tokens.CLOSE_QUOTE})
# What the form that holds the cursor may still need: inside its brackets, and after them.
_INSIDE = ("", " : 0", ";", ";;", " => 0")
_AFTER = (";", " { }", "", "();")


class Repair(Struct, frozen=True):
    piece: ParsedFile
    path: paths.Path
    """It ends at the mark, unless the parser had to drop that."""
    before: list[str]
    """The tokens before the mark."""
    opened: list[int]
    """Which of those are brackets that are still open."""


def repair(piece: ParsedFile, offset: int) -> Repair | None:
    """The piece with the mark at the offset. None where no name can stand, as in a comment or a string."""
    text, path = piece.source.text, piece.source.path
    start = offset - _word_length(text[:offset][::-1])
    if text[start:offset][:1].isdigit():
        return None
    head, tail = text[:start] + MARK, text[offset + _word_length(text[offset:]) :]
    # An interpolated string that never ends is one broken token.
    lexed = (_tokens_before(Source(path, head + ending), start) for ending in (tail, '}"', ')}"'))
    found = next((each for each in lexed if each is not None), None)
    if found is None:
        return None
    opened: list[int] = []
    for index, kind in enumerate(found.kinds):
        if kind in _CLOSERS:
            opened.append(index)
        elif kind in _CLOSING and opened:
            opened.pop()
    best: tuple[tuple[bool, int], Repair] | None = None
    for ending in _endings(found, opened, head.rfind("\n"), tail):
        parsed = parse_piece(path, head + ending)
        around = paths.around(parsed, start + 1)
        score = (not _is_kept(around), len(parsed.diagnostics))
        if best is None or score < best[0]:
            best = score, Repair(parsed, around, found.texts, opened)
        if score == (False, 0):
            break
    return best and best[1]


def _word_length(text: str) -> int:
    word = _WORD.match(text)
    return word.end() if word else 0


def _tokens_before(source: Source, offset: int) -> tokens.Tokens | None:
    """None unless a token starts at the offset."""
    try:
        found = lex(Reporter(source), limit(NESTING))
    except NestedTooDeeply:
        return None
    for index, (start, kind) in enumerate(zip(found.starts, found.kinds, strict=True)):
        if start == offset and kind == tokens.NAME:
            found.truncate(index)
            return found
    return None


def _endings(found: tokens.Tokens, opened: list[int], line_start: int, tail: str) -> Iterator[str]:
    """Texts to follow the mark, likeliest first."""
    rest, newline, later = tail.partition("\n")
    closers = ""
    for index in reversed(opened):
        if found.kinds[index] == "{" and found.starts[index] < line_start:
            break
        closers += _CLOSERS[found.kinds[index]]
    if rest.strip():
        yield from (f"{rest}{after}{newline}{later}" for after in ("", *_AFTER[:2]))
        yield from (f"{after}{tail}" for after in _AFTER[:2])
    yield from (f"{inside}{closers}{after}{newline}{later}" for inside in _INSIDE for after in _AFTER[:2])
    yield from (f"{closers}{after}{newline}{later}" for after in _AFTER[2:])
    yield tail


def _is_kept(path: paths.Path) -> bool:
    """Not so if `order.` and the next line's first word were read as a type and a variable."""
    last = path[-1] if path else None
    if isinstance(last, tree.NamedType) and len(path) > 1 and isinstance(path[-2], tree.LocalDeclaration):
        return path[-2].declarators[0].span.line == last.span.line
    return isinstance(last, paths.Named) and paths.text_of(last) == MARK
