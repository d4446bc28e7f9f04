"""A file as pieces, each of whole declarations and with a `Source` of its own.

A piece does not know where it lies, so its tree and all that was found in it outlast an edit to another piece.
"""

from bisect import bisect_left
from collections.abc import Iterator, Sequence

from osyflow.diagnostics import Source, Span
from osyflow.project.limits import NESTING, limit
from osyflow.syntax import ParsedFile, parse, tokens
from osyflow.syntax.brackets import balance_braces
from osyflow.syntax.lexer import lex
from osyflow.syntax.reporter import NestedTooDeeply, Reporter

_DEPTHS = {"{": 1, tokens.OPEN_QUOTE: 1, "}": -1, tokens.CLOSE_QUOTE: -1, ";": 0}
_DECLARATION_STARTS = (tokens.KEYWORDS | {tokens.NAME, "["}) - tokens.words("is as switch else catch finally")


class Document:
    """One version of a file. It takes over each piece of `earlier` whose text is the same."""

    def __init__(self, path: str, text: str, earlier: Document | None = None) -> None:
        self.text = text
        self.source = Source(path, text)
        self.starts = _starts(self.source.text, earlier)
        reusable: dict[str, list[ParsedFile]] = {}
        for piece in reversed(earlier.pieces if earlier else ()):
            reusable.setdefault(piece.source.text, []).append(piece)
        self.pieces: list[ParsedFile] = []
        for start, end in zip(self.starts, [*self.starts[1:], None], strict=True):
            part = self.source.text[start:end]
            self.pieces.append(reusable[part].pop() if reusable.get(part) else parse_piece(path, part))
        if sum(piece.namespace is not None for piece in self.pieces) > 1:
            # Only a parser that reads both can object to the second.
            self.starts, self.pieces = [0], [parse_piece(path, self.source.text)]
        self._offsets = {piece.source: start for piece, start in zip(self.pieces, self.starts, strict=True)}
        self.parsed = joined(self.source, self.pieces)

    def find(self, offset: int) -> tuple[ParsedFile, int]:
        """The piece at an offset of the file, and the offset within it."""
        index = max(bisect_left(self.starts, offset) - 1, 0)
        return self.pieces[index], offset - self.starts[index]

    def in_file(self, span: Span) -> Span | None:
        """A span of a piece, as one of the whole file. None if the piece is gone."""
        offset = self._offsets.get(span.source)
        if offset is None:
            return None
        return Span(self.source, offset + span.start, min(offset + span.end, len(self.source.text)))


def parse_piece(path: str, text: str) -> ParsedFile:
    return parse(Source(path, text), limit(NESTING))


def joined(source: Source, pieces: Sequence[ParsedFile]) -> ParsedFile:
    """The pieces as the one file that the checker takes."""
    found = [diagnostic for piece in pieces for diagnostic in piece.diagnostics]
    repeated = [each for each in found if each.code == "page-skipped"][1:]
    return ParsedFile(
        source,
        next((piece.namespace for piece in pieces if piece.namespace), None),
        tuple(using for piece in pieces for using in piece.usings),
        tuple(declaration for piece in pieces for declaration in piece.declarations),
        tuple(each for each in found if each not in repeated),
    )


def _starts(text: str, earlier: Document | None) -> list[int]:
    """Where each piece starts. Only what lies between the sound pieces that the edit left alone is read again."""
    if earlier is None:
        return [0, *_cuts(_tokens(text), text)]
    starts, pieces, shift = earlier.starts, earlier.pieces, len(text) - len(earlier.source.text)

    def stands(index: int, moved: int) -> bool:
        start = starts[index] + moved
        return start >= 0 and not pieces[index].diagnostics and text.startswith(pieces[index].source.text, start)

    first, last = 0, len(pieces) - 1
    while first < last and stands(first, 0):
        first += 1
    while last > first and starts[last] + shift >= starts[first] and stands(last, shift):
        last -= 1
    # A cut depends on the token on each side of it, so the neighbours are read too.
    first, last = max(first - 1, 0), last + 2
    later = [start + shift for start in starts[last:]]
    middle = text[starts[first] : later[0] if later else None]
    found = _tokens(middle)
    if tokens.BROKEN in found.kinds:
        # A comment or a string that does not end here may end further on.
        return _starts(text, None)
    return [*starts[: first + 1], *(starts[first] + cut for cut in _cuts(found, middle)), *later]


def _tokens(text: str) -> tokens.Tokens:
    reporter = Reporter(Source("", text))
    try:
        return balance_braces(lex(reporter, limit(NESTING)), reporter)
    except NestedTooDeeply:
        return tokens.Tokens()


def _cuts(found: tokens.Tokens, text: str) -> Iterator[int]:
    """The end of each top-level `}` or `;` after which a declaration starts on a new line."""
    depth = 0
    for index, kind in enumerate(found.kinds):
        if kind in _DEPTHS:
            depth += _DEPTHS[kind]
            if depth == 0 and kind != tokens.CLOSE_QUOTE and found.kinds[index + 1] in _DECLARATION_STARTS:
                end = found.ends[index]
                if text.find("\n", end, found.starts[index + 1]) >= 0:
                    yield end
