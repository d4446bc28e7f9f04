"""A file's text, and stretches of it."""

import re
from bisect import bisect_right
from functools import cached_property

from msgspec import Struct


class Source:
    """One file. `text` has no byte order mark and every line end in it is a line feed; offsets count into that."""

    def __init__(self, path: str, text: str) -> None:
        self.path = path
        self.text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")

    def __repr__(self) -> str:
        return f"Source({self.path!r})"

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(line_end.end() for line_end in re.finditer("\n", self.text))]

    def line_of(self, offset: int) -> int:
        """The line that holds `offset`, counted from 1."""
        return bisect_right(self._line_starts, offset)

    def position(self, offset: int) -> tuple[int, int]:
        """The line and column of `offset`, both counted from 1. Columns count code points."""
        line = self.line_of(offset)
        return line, offset - self._line_starts[line - 1] + 1

    def line_bounds(self, line: int) -> tuple[int, int]:
        """The offsets at which `line` starts and ends, without its line feed."""
        starts = self._line_starts
        return starts[line - 1], starts[line] - 1 if line < len(starts) else len(self.text)


class Span(Struct, frozen=True, gc=False):
    """The text from `start` up to, but not including, `end`."""

    source: Source
    start: int
    end: int

    @property
    def line(self) -> int:
        return self.source.line_of(self.start)

    @property
    def column(self) -> int:
        return self.source.position(self.start)[1]

    @property
    def text(self) -> str:
        return self.source.text[self.start : self.end]

    def to(self, last: Span) -> Span:
        """From the start of this span to the end of `last`."""
        return Span(self.source, self.start, last.end)

    def __str__(self) -> str:
        return f"{self.source.path}:{self.line}:{self.column}"
