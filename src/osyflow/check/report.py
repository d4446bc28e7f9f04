"""Where the passes outside bodies put what they find."""

import re
from bisect import bisect_left, bisect_right, insort
from collections.abc import Iterable, Sequence

from osyflow.diagnostics import Diagnostic, Label, Source, Span, suggest

_FIRST_WORD = re.compile(r"\w+|.")


class Report:
    def __init__(self) -> None:
        self.diagnostics: list[Diagnostic] = []
        self._silenced: dict[tuple[str, Source], list[Span]] = {}

    def warning(self, code: str, span: Span, message: str, hint: str, related: Sequence[Label] = ()) -> None:
        self.diagnostics.append(Diagnostic(code, message, Label(span), tuple(related), hint, "warning"))

    def silence(self, code: str, declaration: Span) -> None:
        """Drop each warning of this code that points into the declaration, with any of its labels."""
        self._silenced.setdefault((code, declaration.source), []).append(declaration)

    def kept(self) -> list[Diagnostic]:
        """Each diagnostic once, less the silenced ones."""
        return [each for each in dict.fromkeys(self.diagnostics) if not self._is_silenced(each)]

    def _is_silenced(self, diagnostic: Diagnostic) -> bool:
        return diagnostic.severity == "warning" and any(
            declaration.start <= label.span.start < declaration.end
            for label in (diagnostic.primary, *diagnostic.related)
            for declaration in self._silenced.get((diagnostic.code, label.span.source), ())
        )

    def has_error_in(self, spans: Iterable[Span]) -> bool:
        starts: dict[Source, list[int]] = {}
        for span in (each.primary.span for each in self.diagnostics if each.severity == "error"):
            insort(starts.setdefault(span.source, []), span.start)
        return any(
            bisect_left(offsets, span.start) < bisect_right(offsets, span.end)
            for span in spans
            if (offsets := starts.get(span.source))
        )

    def error(self, code: str, span: Span, message: str, hint: str, related: Sequence[Label] = ()) -> None:
        self.diagnostics.append(Diagnostic(code, message, Label(span), tuple(related), hint))

    def duplicate(self, what: str, span: Span, first: Span) -> None:
        """`what` reads like "the state 'Open'"."""
        related = [Label(first, "first declared here")]
        self.error("duplicate-name", span, f"{what} is declared twice", "Rename or remove one of them.", related)


def did_you_mean(name: str, candidates: Iterable[str], otherwise: str) -> str:
    """The next step for a name that was not found."""
    closest = suggest(name, candidates)
    return otherwise if closest is None else f"Did you mean '{closest}'?"


def quoted(names: Iterable[str]) -> str:
    return ", ".join(f"'{name}'" for name in names)


def first_word(span: Span) -> Span:
    """So that a message about a whole block underlines only its keyword, or its brace."""
    word = _FIRST_WORD.match(span.source.text, span.start, span.end)
    return Span(span.source, span.start, word.end() if word else span.end)
