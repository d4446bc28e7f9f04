"""Pairs up brackets before parsing, so that looking past a group and skipping a broken one take constant time.

Braces that do not balance are mended first, going by indentation. One forgotten brace is then one error, at the
right place, and the parser can rely on every brace having a partner.
"""

from bisect import bisect_left
from typing import NamedTuple

from osyflow.diagnostics import Label, Span
from osyflow.syntax import tokens
from osyflow.syntax.reporter import NestedTooDeeply, Reporter
from osyflow.syntax.tokens import Tokens

_OPENERS = frozenset({"(", "[", "{", tokens.OPEN_HOLE})
_STRUCTURE = _OPENERS | {")", "]", "}", tokens.CLOSE_HOLE, ";"}
# These may be indented no further than the line that opens their block.
_OUTDENTED = frozenset({"{", "case", "default"})


def pair_brackets(kinds: list[str], starts: list[int], max_nesting: int) -> dict[int, int]:
    """For each opening bracket that is closed, the index of its closer. Braces must balance."""
    partners: dict[int, int] = {}
    pending: list[int] = []
    for index, kind in enumerate(kinds):
        if kind not in _STRUCTURE:
            continue
        if kind in _OPENERS:
            if len(pending) >= max_nesting:
                raise NestedTooDeeply(starts[index])
            pending.append(index)
        elif kind == ")" or kind == "]":
            if pending and kinds[pending[-1]] == "[" and kind == ")":
                pending.pop()
            if pending and kinds[pending[-1]] == ("(" if kind == ")" else "["):
                partners[pending.pop()] = index
        elif kind == ";":
            while pending and kinds[pending[-1]] in ("(", "[") and kinds[pending[-1] - 1] != "for":
                pending.pop()
        else:
            while kinds[pending[-1]] in ("(", "["):
                pending.pop()
            partners[pending.pop()] = index
    return partners


def balance_braces(found: Tokens, reporter: Reporter) -> Tokens:
    """The same tokens, with braces added or dropped, and reported, until they balance."""
    depth = 0
    for kind in found.kinds:
        if kind == "{":
            depth += 1
        elif kind == "}" and (depth := depth - 1) < 0:
            break
    return _Mender(found, reporter).run() if depth else found


class _OpenBrace(NamedTuple):
    token: int
    statement_indent: int
    line_indent: int


class _Mender:
    def __init__(self, found: Tokens, reporter: Reporter) -> None:
        self.found = found
        self.reporter = reporter
        self.unclosed = found.kinds.count("{") - found.kinds.count("}")
        self.open: list[_OpenBrace] = []
        self.added_before: dict[int, list[str]] = {}
        self.dropped: set[int] = set()

    def run(self) -> Tokens:
        kinds, starts, ends, source = self.found.kinds, self.found.starts, self.found.ends, self.reporter.source
        line_indent = statement_indent = quotes = 0
        # By indentation, the first token after the latest such line if that line looks like a block's heading.
        headings: dict[int, int | None] = {}
        for index, kind in enumerate(kinds[:-1]):
            new_line = not quotes and (index == 0 or "\n" in source.text[ends[index - 1] : starts[index]])
            if new_line:
                indent = source.position(starts[index])[1]
                is_heading = index and indent > line_indent and kinds[index - 1] not in (";", "{", "}", ",")
                headings[line_indent] = index if is_heading else None
                line_indent = indent
                self._close_outdented(index, indent)
            if index == 0 or kinds[index - 1] in (";", "{", "}"):
                statement_indent = line_indent
            quotes += (kind == tokens.OPEN_QUOTE) - (kind == tokens.CLOSE_QUOTE)
            if quotes:
                continue
            if kind == "{":
                self.open.append(_OpenBrace(index, min(statement_indent, line_indent), line_indent))
            elif kind == "}" and self._closes_a_block(index, line_indent, new_line):
                self.open.pop()
            elif kind == "}":
                self._mend_stray(index, headings.pop(line_indent, None) if new_line else None)
        while self.open:
            self._close(len(kinds) - 1)
        return self._mended()

    def _close_outdented(self, index: int, indent: int) -> None:
        kind = self.found.kinds[index]
        if kind in _OUTDENTED:
            return
        while self.unclosed > 0 and self.open and indent + (kind == "}") <= self.open[-1].statement_indent:
            self._close(index)

    def _closes_a_block(self, index: int, line_indent: int, new_line: bool) -> bool:
        if not self.open or self.unclosed >= 0:
            return bool(self.open)
        if line_indent <= self.open[-1].line_indent:
            return True
        # In the middle of a line, a brace is stray only if the block that it would close visibly goes on.
        source = self.reporter.source
        _, line_end = source.line_bounds(self._span(index).line)
        following = min(bisect_left(self.found.starts, line_end), len(self.found.starts) - 1)
        goes_on = self._span(following).column + (self.found.kinds[following] == "}") > self.open[-1].line_indent
        return not new_line and not goes_on

    def _close(self, before: int) -> None:
        opener = self.open.pop().token
        self.unclosed -= 1
        self.added_before.setdefault(before, []).append("}")
        last = self._span(before - 1)
        # A broken string or comment has swallowed what followed it, and has been reported.
        if self.found.kinds[before - 1] != tokens.BROKEN:
            related = (Label(Span(last.source, last.end, last.end), "the block seems to end here"),)
            self.reporter.garbled("unclosed-brace", self._span(opener), "this '{' is never closed", "Add '}'.", related)

    def _mend_stray(self, index: int, after_heading: int | None) -> None:
        self.unclosed += 1
        if after_heading is not None and (not self.open or self.open[-1].token < after_heading):
            self.added_before.setdefault(after_heading, []).append("{")
            heading = self._span(after_heading - 1)
            where = Span(heading.source, heading.end, heading.end)
            related = (Label(self._span(index), "to match this"),)
            self.reporter.garbled("missing-brace", where, "expected '{'", "Add '{' to open the block.", related)
        else:
            self.dropped.add(index)
            hint = "Remove it, or add the '{' that it should match."
            self.reporter.garbled("unmatched-brace", self._span(index), "this '}' closes nothing", hint)

    def _span(self, index: int) -> Span:
        return Span(self.reporter.source, self.found.starts[index], self.found.ends[index])

    def _mended(self) -> Tokens:
        found, mended = self.found, Tokens()
        for index, kind in enumerate(found.kinds):
            for brace in self.added_before.get(index, ()):
                mended.add(brace, brace, found.ends[index - 1], found.ends[index - 1])
            if index not in self.dropped:
                mended.add(kind, found.texts[index], found.starts[index], found.ends[index])
        return mended
