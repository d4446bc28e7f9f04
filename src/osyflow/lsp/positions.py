"""Offsets, which count code points, to and from the editor's lines and columns, which usually count UTF-16 units."""

from bisect import bisect_right
from itertools import accumulate

from lsprotocol import types
from pygls.workspace import PositionCodec

from osyflow.diagnostics import Source, Span


def offset_at(codec: PositionCodec, source: Source, position: types.Position) -> int:
    """A position beyond the end of its line, or of the file, means that end."""
    if position.line >= source.line_of(len(source.text)):
        return len(source.text)
    start, end = source.line_bounds(position.line + 1)
    widths = accumulate(map(codec.client_num_units, source.text[start:end]))
    return start + bisect_right(list(widths), position.character)


def range_of(codec: PositionCodec, span: Span) -> types.Range:
    def position(offset: int) -> types.Position:
        line, column = span.source.position(offset)
        before = span.source.text[offset - column + 1 : offset]
        return types.Position(line - 1, len(before) if before.isascii() else codec.client_num_units(before))

    return types.Range(position(span.start), position(span.end))
