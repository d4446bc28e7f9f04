"""Collects a file's diagnostics, and keeps out those that only follow from another."""

from bisect import bisect_right

from osyflow.diagnostics import Diagnostic, Label, Source, Span


class NestedTooDeeply(Exception):
    """Ends the parse of the file, at this offset."""

    def __init__(self, offset: int) -> None:
        self.offset = offset


class Reporter:
    def __init__(self, source: Source) -> None:
        self.source = source
        self._diagnostics: list[Diagnostic] = []
        self._garbled_lines: set[int] = set()
        self._skipped: list[Span] = []

    def error(self, code: str, span: Span, message: str, hint: str, related: tuple[Label, ...] = ()) -> None:
        if span.line not in self._garbled_lines:
            self._diagnostics.append(Diagnostic(code, message, Label(span), related, hint))

    def garbled(self, code: str, span: Span, message: str, hint: str, related: tuple[Label, ...] = ()) -> None:
        """Report a mistake after which the tokens of its line are guesswork, and say no more about that line."""
        self.error(code, span, message, hint, related)
        self._garbled_lines.add(span.line)

    def skipped_page(self, declaration: Span, word: Span) -> None:
        """Forget what was said about a declaration of the page language. Only the file's first gets a warning."""
        if not self._skipped:
            message = f"this '{word.text}' and any other page declarations in the file are skipped"
            hint = "Osyflow runs a project's logic and not its pages. Nothing needs to change."
            self._diagnostics.append(Diagnostic("page-skipped", message, Label(word), (), hint, "warning"))
        self._skipped.append(declaration)

    def diagnostics(self) -> tuple[Diagnostic, ...]:
        kept = (diagnostic for diagnostic in self._diagnostics if not self._is_skipped(diagnostic))
        return tuple(sorted(kept, key=lambda diagnostic: diagnostic.primary.span.start))

    def _is_skipped(self, diagnostic: Diagnostic) -> bool:
        # A page's braces still count, because they decide where the skipping ends.
        if diagnostic.code in ("page-skipped", "unclosed-brace"):
            return False
        offset = diagnostic.primary.span.start
        before = bisect_right(self._skipped, offset, key=lambda span: span.start)
        return before > 0 and offset < self._skipped[before - 1].end
