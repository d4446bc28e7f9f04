"""Lines of a deployed version's source, split up for coloring."""

import re
from textwrap import dedent

import msgspec
from msgspec import Struct

from osyflow.console.reading import Reader
from osyflow.store import engine_tables
from osyflow.syntax.tokens import KEYWORDS

_AROUND = 4
_LONGEST_LINE = 400
_WORKFLOW_WORDS = "await enter entity exit on state subscribe terminal var when workflow"
_TOKEN = re.compile(
    r"""(?P<comment>//.*)|(?P<text>\$?"(?:\\.|[^"\\])*"?)|(?P<number>\b\d[\w.]*)"""
    rf"|(?P<keyword>\b(?:{'|'.join([*sorted(KEYWORDS), *_WORKFLOW_WORDS.split()])})\b)|\w+|\s+|."
)


class Excerpt(Struct, frozen=True):
    """`lines` has, by number, the pieces of each line: a kind of token or None, and its text."""

    file: str
    line: int
    lines: dict[int, list[tuple[str | None, str]]]


class Sources:
    def __init__(self, reader: Reader, version: int) -> None:
        [(stored,)] = reader.read(engine_tables.VERSION_GET_SOURCES, (version,))
        self._texts = msgspec.json.decode(stored, type=dict[str, str])

    def excerpt(self, file: str, line: int) -> Excerpt | None:
        """`file` may have the project's folder before its stored path."""
        name = max((name for name in self._texts if file.endswith(name)), key=len, default=None)
        if name is None:
            return None
        first = max(1, line - _AROUND)
        lines = re.split(r"\r\n?|\n", self._texts[name])[first - 1 : line + _AROUND]
        shown = dedent("\n".join(each[:_LONGEST_LINE] for each in lines)).split("\n")
        pieces = ([(token.lastgroup, token[0]) for token in _TOKEN.finditer(each)] for each in shown)
        return Excerpt(name, line, dict(enumerate(pieces, first)))
