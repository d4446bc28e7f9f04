"""A whole file: its namespace, its usings and its declarations."""

from osyflow.diagnostics import Diagnostic, Label, Source, Span
from osyflow.syntax import declarations, recovery, tokens, tree, unsupported, worded
from osyflow.syntax.brackets import balance_braces
from osyflow.syntax.cursor import Cursor
from osyflow.syntax.lexer import lex
from osyflow.syntax.reporter import NestedTooDeeply, Reporter

MAX_NESTING = 200


def parse(source: Source, max_nesting: int = MAX_NESTING) -> tree.ParsedFile:
    """Read a file, and report every independent mistake in it.

    Brackets may nest `max_nesting` deep, and so may forms without brackets, such as `!!x` and `a => b => c`. A file
    that goes deeper gives one diagnostic and no declarations. A level takes up to 30 Python frames, so the caller
    must have raised the recursion limit to match.
    """
    reporter = Reporter(source)
    try:
        found = balance_braces(lex(reporter, max_nesting), reporter)
        return _File(Cursor(found, reporter, max_nesting)).read()
    except NestedTooDeeply as excess:
        refusal = Diagnostic(
            "nesting-too-deep",
            f"this is nested deeper than the limit of {max_nesting} levels",
            Label(Span(source, excess.offset, excess.offset)),
            hint="Move the inner part into a variable or a function, or set OSY_MAX_NESTING higher.",
        )
        return tree.ParsedFile(source, None, (), (), (refusal,))


class _File:
    def __init__(self, cursor: Cursor) -> None:
        self.cursor = cursor
        self.namespace: tree.Identifier | None = None
        self.usings: list[tree.Identifier] = []
        self.declarations: list[tree.Declaration] = []

    def read(self) -> tree.ParsedFile:
        cursor = self.cursor
        recovery.sequence(cursor, cursor.kinds.index(tokens.END), self._item)
        diagnostics = cursor.reporter.diagnostics()
        return tree.ParsedFile(cursor.source, self.namespace, tuple(self.usings), tuple(self.declarations), diagnostics)

    def _item(self, cursor: Cursor) -> None:
        if cursor.kind == "namespace":
            self._namespace(cursor)
        elif cursor.kind == "using" or (cursor.text == "global" and cursor.peek() == "using"):
            if cursor.kind != "using" or cursor.peek() == "static" or cursor.peek(2) == "=":
                unsupported.refuse(cursor, "alias")
            cursor.advance()
            self.usings.append(cursor.dotted_name("a namespace's name"))
            cursor.semicolon()
        else:
            self.declarations += declarations.declaration(cursor)

    def _namespace(self, cursor: Cursor) -> None:
        keyword = cursor.token_span(cursor.advance())
        name = cursor.dotted_name("a namespace's name")
        if cursor.kind == "{":
            unsupported.report(cursor, "block namespace", keyword)
            recovery.braced(cursor, self._item)
            return
        if self.namespace is not None:
            worded.report_repeated(cursor, name.span, self.namespace.span, "a file", "namespace")
        self.namespace = self.namespace or name
        cursor.semicolon()
