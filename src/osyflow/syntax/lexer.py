"""Text to tokens. One regular expression does the work, and stops only for interpolated and raw strings."""

import re
from dataclasses import dataclass, field

from osyflow.diagnostics import Span
from osyflow.syntax import literals, tokens
from osyflow.syntax.reporter import NestedTooDeeply, Reporter
from osyflow.syntax.tokens import Tokens

# Anything beyond ASCII may be part of a name here; `str.isidentifier` then judges each distinct name once.
_TOKEN = re.compile(
    r"""
    \s*+ (?: (?: //[^\n]*+ | /\*(?s:.*?)\*/ | \#(?:region|endregion|pragma|nullable)\b[^\n]*+ ) \s*+ )*+
    (   [(){}\[\];,:~]
    |   (?P<name> @?[^\s\x00-@\[-^`{-\x7f] [^\s\x00-/:-@\[-^`{-\x7f]*+ )
    |   (?P<number> 0[xX]\w*+ | (?: [0-9][0-9_]*+ (?:\.[0-9][0-9_]*+)? | \.[0-9][0-9_]*+ ) (?:[eE][+-][0-9])? \w*+ )
    |   (?P<open_comment> /\*(?s:.*) )
    |   \.\.? | =[=>]? | \?\?=? | \?\.(?![0-9]) | \? | \+\+ | -- | && | \|\| | <<=? | [-+*/%&|^!<>]=?
    |   (?P<opener> \$*+"{3,}+ | \$@?" | @\$" )
    |   (?P<string> "(?:[^"\\\n]++|\\.)*+" | @"(?:[^"]++|"")*+" )
    |   (?P<open_string> @?"[^\n]*+ )
    |   (?P<character> '(?:[^'\\\n]|\\.){0,200}+' )
    |   (?P<directive> \#(?:if|elif|else|endif|define|undef)\b[^\n]*+ )
    |   (?P<end> \Z )
    |   \$++ | .
    )
    """,
    re.VERBOSE,
)
_PLAIN_TEXT = re.compile(r'(?:[^"\\{}\n]++|\\[^{}\n]?|\{\{|\}\})*+')
_VERBATIM_TEXT = re.compile(r'(?:[^"{}]++|""|\{\{|\}\})*+')
_RAW_MARKS = re.compile(r'"++|\{++')
_FORMAT = re.compile(r"(?:[^\\{}\n]++|\\[^{}\n]?)*+")
_LITERAL_KINDS = (("number", tokens.NUMBER), ("string", tokens.STRING), ("character", tokens.CHARACTER))


@dataclass
class _OpenString:
    """An interpolated or raw string whose end has not been reached."""

    first_token: int
    start: int
    quotes: int
    dollars: int
    verbatim: bool
    text_tokens: list[int] = field(default_factory=list)
    open_braces: int = 0
    open_brackets: int = 0

    @property
    def raw(self) -> bool:
        return self.quotes > 1


def lex(reporter: Reporter, max_nesting: int) -> Tokens:
    """The tokens of the reporter's source. The last, and only the last, is `END`."""
    return _Lexer(reporter, max_nesting).run()


class _Lexer:
    """A method that returns an offset says where to go on; None means straight after the match."""

    def __init__(self, reporter: Reporter, max_nesting: int) -> None:
        self.reporter = reporter
        self.text = reporter.source.text
        self.max_nesting = max_nesting
        self.tokens = Tokens()
        self.known = {text: text for text in tokens.KEYWORDS | tokens.MARKS}
        self.strings: list[_OpenString] = []

    def run(self) -> Tokens:
        found, known, strings = self.tokens, self.known, self.strings
        kinds, texts, starts, ends = found.kinds, found.texts, found.starts, found.ends
        offset = 0
        while not kinds or kinds[-1] != tokens.END:
            for match in _TOKEN.finditer(self.text, offset):
                text = match[1]
                kind = known.get(text)
                if kind is None:
                    resume = self._unfamiliar(match)
                elif strings:
                    resume = self._in_hole(kind, match)
                else:
                    start, end = match.span(1)
                    kinds.append(kind)
                    texts.append(text)
                    starts.append(start)
                    ends.append(end)
                    continue
                if resume is not None:
                    offset = resume
                    break
        return found

    def _span(self, start: int, end: int) -> Span:
        return Span(self.reporter.source, start, end)

    def _unfamiliar(self, match: re.Match[str]) -> int | None:
        text, (start, end) = match[1], match.span(1)
        if match["name"]:
            self._name(text, start, end)
            return None
        for group, kind in _LITERAL_KINDS:
            if match[group]:
                self.known[text] = kind
                self.tokens.add(kind, text, start, end)
                return None
        if match["opener"]:
            return self._open_string(text, start, end)
        if self.strings and (match["open_string"] or not text):
            return self._unclosed_hole(start)
        if not text:
            self.tokens.add(tokens.END, "", start, end)
            return end
        if match["open_string"]:
            self._unclosed_string(start)
            self.tokens.add(tokens.BROKEN, text, start, end)
        elif match["open_comment"]:
            where = self._span(start, start + 2)
            self.reporter.garbled("unclosed-comment", where, "this comment is never closed", "End it with '*/'.")
            self.tokens.add(tokens.BROKEN, "/*", start, end)
        elif match["directive"]:
            message = "conditional compilation is not supported"
            self.reporter.error("not-supported", self._span(start, end), message, "Use a 'const bool' and an 'if'.")
        else:
            self._unexpected(start)
            self.tokens.add(tokens.BROKEN, text, start, end)
        return None

    def _name(self, text: str, start: int, end: int) -> None:
        bare = text.removeprefix("@")
        if bare.isidentifier():
            self.known[text] = tokens.NAME
        else:
            wrong = next((index for index, each in enumerate(bare) if not f"_{each}".isidentifier()), 0)
            self._unexpected(end - len(bare) + wrong)
        self.tokens.add(tokens.NAME, text, start, end)

    def _unexpected(self, offset: int) -> None:
        character = self.text[offset]
        shown = f"'{character}'" if character.isprintable() else f"U+{ord(character):04X}"
        hint = "Remove it, or put it inside a string."
        if character in "'`‘’“”":
            hint = "Write a string between straight double quotes, and one character between single quotes."
        self.reporter.garbled("unexpected-character", self._span(offset, offset + 1), f"unexpected {shown}", hint)

    def _unclosed_string(self, start: int) -> None:
        hint = 'Add the closing quote. Only @"..." and """...""" strings may span lines.'
        self.reporter.garbled("unclosed-string", self._span(start, start + 1), "this string is never closed", hint)

    def _open_string(self, opener: str, start: int, end: int) -> int:
        if len(self.strings) >= self.max_nesting:
            raise NestedTooDeeply(start)
        first_token = len(self.tokens.kinds)
        self.strings.append(_OpenString(first_token, start, opener.count('"'), opener.count("$"), "@" in opener))
        self.tokens.add(tokens.OPEN_QUOTE, opener, start, end)
        return self._string_text(end)

    def _string_text(self, start: int) -> int:
        """Read up to and including the next hole's opening or the closing quote."""
        string = self.strings[-1]
        if string.raw:
            end = self._raw_text_end(string, start)
            value = self.text[start:end]
        else:
            end = _end_of(_VERBATIM_TEXT if string.verbatim else _PLAIN_TEXT, self.text, start)
            value = self._decode(string, start, end)
        string.text_tokens.append(len(self.tokens.kinds))
        self.tokens.add(tokens.TEXT, value, start, end)
        mark = self.text[end : end + 1]
        if mark == "{":
            self.tokens.add(tokens.OPEN_HOLE, mark, end, end + string.dollars)
            return end + string.dollars
        if mark == '"':
            self.tokens.add(tokens.CLOSE_QUOTE, mark, end, end + string.quotes)
            self.strings.pop()
            if string.raw:
                self._remove_margin(string, end)
            return end + string.quotes
        if mark == "}":
            message, hint = "this '}' closes no hole", "Write '}}' for a brace in an interpolated string."
            self.reporter.garbled("invalid-interpolation", self._span(end, end + 1), message, hint)
        else:
            self._unclosed_string(string.start)
        return self._give_up_strings(end)

    def _decode(self, string: _OpenString, start: int, end: int) -> str:
        if string.raw:
            return self.text[start:end]
        if string.verbatim:
            return self.text[start:end].replace('""', '"').replace("{{", "{").replace("}}", "}")
        return literals.unescape(self._span(start, end), self.reporter, doubled_braces=True)

    def _raw_text_end(self, string: _OpenString, start: int) -> int:
        for run in _RAW_MARKS.finditer(self.text, start):
            if run[0][0] == '"' and len(run[0]) >= string.quotes:
                return run.start()
            if run[0][0] == "{" and len(run[0]) >= string.dollars > 0:
                return run.end() - string.dollars
        return len(self.text)

    def _remove_margin(self, string: _OpenString, end: int) -> None:
        """A raw string of several lines loses its first and last line, and the last one's indentation from all."""
        pieces = [self.tokens.texts[index].split("\n") for index in string.text_tokens]
        if all(len(lines) == 1 for lines in pieces):
            return
        margin = pieces[-1][-1]
        valid = len(pieces[0]) > 1 and len(pieces[-1]) > 1 and not (pieces[0][0] + margin).strip()
        for lines in pieces:
            valid = valid and all(line.startswith(margin) or not line.strip() for line in lines[1:])
            lines[1:] = [line[len(margin) :] for line in lines[1:]]
        if not valid:
            where = self._span(string.start, end + string.quotes)
            hint = (
                "Start the text on a new line, put the closing quotes on their own, and indent no line less than them."
            )
            self.reporter.error("invalid-raw-string", where, "the lines of this raw string do not fit its quotes", hint)
            return
        del pieces[0][0], pieces[-1][-1]
        for index, lines in zip(string.text_tokens, pieces, strict=True):
            self.tokens.texts[index] = "\n".join(lines)

    def _in_hole(self, kind: str, match: re.Match[str]) -> int | None:
        string = self.strings[-1]
        start, end = match.span(1)
        if not string.open_braces:
            if kind == "}":
                return self._close_hole(start)
            if kind == ";":
                return self._unclosed_hole(start)
            if kind == ":" and string.open_brackets <= 0:
                format_end = _end_of(_FORMAT, self.text, end)
                self.tokens.add(tokens.FORMAT, self._decode(string, start, format_end), start, format_end)
                return self._close_hole(format_end)
        string.open_braces += (kind == "{") - (kind == "}")
        string.open_brackets += (kind in ("(", "[")) - (kind in (")", "]"))
        self.tokens.add(kind, match[1], start, end)
        return None

    def _close_hole(self, start: int) -> int:
        string = self.strings[-1]
        if not self.text.startswith("}" * string.dollars, start):
            return self._unclosed_hole(start)
        string.open_brackets = 0
        self.tokens.add(tokens.CLOSE_HOLE, "}", start, start + string.dollars)
        return self._string_text(start + string.dollars)

    def _unclosed_hole(self, offset: int) -> int:
        opening = self.tokens.ends[self.strings[-1].text_tokens[-1]]
        message, hint = "this hole is never closed", "End it with '}', or write '{{' for a brace."
        self.reporter.garbled("invalid-interpolation", self._span(opening, opening + 1), message, hint)
        return self._give_up_strings(offset)

    def _give_up_strings(self, offset: int) -> int:
        """Make one broken token of every open string and the rest of the line."""
        outermost = self.strings[0]
        self.strings.clear()
        source = self.reporter.source
        _, line_end = source.line_bounds(source.line_of(offset))
        self.tokens.truncate(outermost.first_token)
        self.tokens.add(tokens.BROKEN, '"', outermost.start, line_end)
        return line_end


def _end_of(pattern: re.Pattern[str], text: str, start: int) -> int:
    """Where a pattern that can match nothing stops matching."""
    match = pattern.match(text, start)
    assert match is not None
    return match.end()
