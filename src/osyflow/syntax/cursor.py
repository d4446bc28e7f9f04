"""The parser's place in the tokens, and how it reports a mistake there."""

from collections.abc import Callable
from typing import NoReturn

from osyflow.diagnostics import Label, Span
from osyflow.syntax import tokens, tree
from osyflow.syntax.brackets import pair_brackets
from osyflow.syntax.reporter import NestedTooDeeply, Reporter
from osyflow.syntax.tokens import NAME, Tokens

_LOOKAHEAD = 3
_LONGEST_QUOTED = 40
_DESCRIPTIONS = {
    tokens.END: "the end of the file",
    tokens.STRING: "a string",
    tokens.OPEN_QUOTE: "a string",
    tokens.CHARACTER: "a character",
    tokens.FORMAT: "a format",
}
_AFTER_A_NAME = tokens.words("= ; , ) ( { => in")


class Abandoned(Exception):
    """A mistake has been reported, and the construct that holds it cannot be finished. See `recovery`."""


class Cursor:
    """`kind` and `text` are the current token's. A contextual word is recognised by its text, which keeps any `@`."""

    def __init__(self, found: Tokens, reporter: Reporter, max_nesting: int) -> None:
        for _ in range(_LOOKAHEAD):
            found.add(tokens.END, "", found.ends[-1], found.ends[-1])
        self.kinds, self.texts, self.starts, self.ends = found.kinds, found.texts, found.starts, found.ends
        self.partners = pair_brackets(found.kinds, found.starts, max_nesting)
        self.type_argument_ends: dict[int, int | None] = {}
        self.reporter = reporter
        self.source = reporter.source
        self.max_nesting = max_nesting
        self.nesting = 0
        self.open_conditionals = 0
        self.mistakes = 0
        self._last_mistake = -1
        self.seek(0)

    def seek(self, position: int) -> None:
        self.position = position
        self.kind = self.kinds[position]
        self.text = self.texts[position]

    def advance(self) -> int:
        """Pass the current token, and return its index."""
        passed = self.position
        self.position = position = passed + 1
        self.kind = self.kinds[position]
        self.text = self.texts[position]
        return passed

    def accept(self, text: str) -> bool:
        if self.text != text:
            return False
        self.advance()
        return True

    def peek(self, distance: int = 1) -> str:
        return self.kinds[self.position + distance]

    def after_group(self, opener: int) -> str | None:
        """The kind of the token after the bracket that closes `opener`, or None if nothing does."""
        closer = self.partners.get(opener)
        return None if closer is None else self.kinds[closer + 1]

    def touches_next(self, index: int) -> bool:
        return self.ends[index] == self.starts[index + 1]

    def starts_line(self, index: int) -> bool:
        return self.source.text.find("\n", self.ends[index - 1], self.starts[index]) >= 0

    def token_span(self, index: int) -> Span:
        return Span(self.source, self.starts[index], self.ends[index])

    def here(self) -> Span:
        return self.token_span(self.position)

    def gap(self) -> Span:
        """The empty span just after the last token passed."""
        end = self.ends[self.position - 1] if self.position else 0
        return Span(self.source, end, end)

    def span_from(self, first: int) -> Span:
        """From the token at index `first` to the last token passed."""
        if first == self.position:
            return self.gap()
        return Span(self.source, self.starts[first], self.ends[self.position - 1])

    def nested[T](self, parse: Callable[[Cursor], T]) -> T:
        """Parse a level of nesting that has no brackets. Those that have were counted when they were paired."""
        if self.nesting >= self.max_nesting:
            raise NestedTooDeeply(self.starts[self.position])
        self.nesting += 1
        try:
            return parse(self)
        finally:
            self.nesting -= 1

    def identifier(self, what: str = "a name") -> tree.Identifier:
        if self.kind != NAME:
            if self.kind not in tokens.KEYWORDS or self.starts_line(self.position) or self.peek() not in _AFTER_A_NAME:
                self.fail_expecting(what, "A name starts with a letter or '_', and is not a reserved word.")
            hint = f"Choose another name, or write '@{self.text}'."
            self.report("reserved-word", self.here(), f"'{self.text}' is a reserved word", hint)
        text = self.text.removeprefix("@")
        return tree.Identifier(self.token_span(self.advance()), text)

    def dotted_name(self, what: str) -> tree.Identifier:
        first = self.position
        parts = [self.identifier(what).text]
        while self.accept("."):
            parts.append(self.identifier().text)
        return tree.Identifier(self.span_from(first), ".".join(parts))

    def expect(self, text: str, hint: str = "") -> int:
        if self.text != text:
            self.fail_expecting(f"'{text}'", hint or f"Add '{text}'.")
        return self.advance()

    def semicolon(self) -> None:
        """Pass a `;`. If it was merely forgotten, go on as though it were there."""
        if self.kind == ";":
            self.advance()
        elif self.kind in ("}", tokens.END) or self.starts_line(self.position):
            self.report("missing-semicolon", self.gap(), "expected ';'", "End the line with ';'.")
        else:
            hint = "Add ';' if the statement ends here. If not, an operator or a bracket is missing or extra."
            self.fail("missing-semicolon", self.here(), f"expected ';', found {self.describe()}", hint)

    def describe(self) -> str:
        clipped = self.text if len(self.text) <= _LONGEST_QUOTED else self.text[:_LONGEST_QUOTED] + "..."
        return _DESCRIPTIONS.get(self.kind, f"'{clipped}'")

    def report(self, code: str, span: Span, message: str, hint: str, related: tuple[Label, ...] = ()) -> None:
        """Report a mistake, unless the current token has already been blamed or touches a broken one."""
        follows_broken = self.kind == tokens.BROKEN or self.kinds[self.position - 1] == tokens.BROKEN
        if self.position != self._last_mistake and not follows_broken:
            self.reporter.error(code, span, message, hint, related)
        if span.start >= self.gap().start:
            self._last_mistake = self.position
        self.mistakes += 1

    def report_expecting(self, what: str, hint: str, code: str = "unexpected-token") -> None:
        """If the line ended too soon, point at its end and not at the innocent line after it."""
        ended = self.kind == tokens.END or self.starts_line(self.position)
        unfinished = self.kinds[self.position - 1] not in (";", "{", "}", tokens.END)
        span = self.gap() if ended and unfinished else self.here()
        self.report(code, span, f"expected {what}, found {self.describe()}", hint)

    def fail(self, code: str, span: Span, message: str, hint: str, related: tuple[Label, ...] = ()) -> NoReturn:
        self.report(code, span, message, hint, related)
        raise Abandoned

    def fail_expecting(self, what: str, hint: str, code: str = "unexpected-token") -> NoReturn:
        self.report_expecting(what, hint, code)
        raise Abandoned
