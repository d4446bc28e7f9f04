"""`char` and `StringBuilder`."""

from functools import partial
from typing import Any
from unicodedata import category, numeric

from osyflow.library import casing, parsing
from osyflow.library.declare import LibraryType
from osyflow.library.formatting import to_text
from osyflow.library.guards import not_negative, within
from osyflow.library.members import strings
from osyflow.library.members.numbers import declare_scalar
from osyflow.library.utf16 import join_pairs, length
from osyflow.library.values import Object

CHAR = LibraryType("char", "struct", ordered=True)
declare_scalar(CHAR, parsing.parse_char)
CHAR.constant("char MinValue", "\0")
CHAR.constant("char MaxValue", "\uffff")
for suffix in ("", "Invariant"):
    CHAR.add(f"static char ToUpper{suffix}(char c)", casing.upper)
    CHAR.add(f"static char ToLower{suffix}(char c)", casing.lower)
CHAR.add("static double GetNumericValue(char c)", lambda letter: numeric(letter, -1.0))
CHAR.add("static string ToString(char c)", str)
CHAR.add("static string ConvertFromUtf32(int utf32)", lambda code: chr(within(code, 0, 0x10FFFF, "utf32")))


def _in_category(prefixes: tuple[str, ...], letter: str) -> bool:
    return category(letter).startswith(prefixes)


_CATEGORIES = {
    "Letter": "L",
    "Digit": "Nd",
    "LetterOrDigit": "L Nd",
    "Number": "N",
    "Upper": "Lu",
    "Lower": "Ll",
    "Punctuation": "P",
    "Symbol": "S",
    "Separator": "Z",
    "Control": "Cc",
    "Surrogate": "Cs",
}
_TESTS: dict[str, Any] = {name: partial(_in_category, tuple(names.split())) for name, names in _CATEGORIES.items()}
_TESTS["WhiteSpace"] = casing.WHITE_SPACE.__contains__
for name, test in _TESTS.items():
    CHAR.add(f"static bool Is{name}(char c)", test)
    CHAR.add(
        f"static bool Is{name}(string s, int index)", lambda text, at, test=test: test(strings.substring(text, at, 1))
    )
CHAR.add("static bool IsAscii(char c)", str.isascii)
CHAR.add("static bool IsAsciiDigit(char c)", lambda letter: "0" <= letter <= "9")
CHAR.add("static bool IsAsciiHexDigit(char c)", lambda letter: letter in "0123456789abcdefABCDEF")
CHAR.add("static bool IsAsciiLetter(char c)", lambda letter: letter.isascii() and letter.isalpha())
CHAR.add("static bool IsAsciiLetterOrDigit(char c)", lambda letter: letter.isascii() and letter.isalnum())
CHAR.add("static bool IsAsciiLetterUpper(char c)", lambda letter: "A" <= letter <= "Z")
CHAR.add("static bool IsAsciiLetterLower(char c)", lambda letter: "a" <= letter <= "z")
CHAR.add("static bool IsHighSurrogate(char c)", lambda letter: "\ud800" <= letter <= "\udbff")
CHAR.add("static bool IsLowSurrogate(char c)", lambda letter: "\udc00" <= letter <= "\udfff")


class StringBuilder(Object):
    __slots__ = ("parts", "size")

    def __init__(self, text: str | None = None) -> None:
        self.become(text or "")

    def become(self, text: str) -> StringBuilder:
        self.parts = [text]
        self.size = length(text)
        return self

    def append(self, value: Any) -> StringBuilder:
        text = to_text(value)
        self.parts.append(text)
        self.size += length(text)
        return self

    def resize(self, size: int) -> None:
        self.append("\0" * (not_negative(size, "value") - self.size))
        self.become(strings.substring(self.m_ToString(), 0, size))

    def splice(self, start: int, count: int, inserted: Any = None) -> StringBuilder:
        return self.become(strings.splice(self.m_ToString(), start, count, to_text(inserted)))

    def m_ToString(self) -> str:
        if len(self.parts) > 1:
            self.parts = [join_pairs("".join(self.parts))]
        return self.parts[0]


BUILDER = LibraryType("StringBuilder", "class", python=StringBuilder)
BUILDER.add("new()", StringBuilder)
BUILDER.add("new(string value)", StringBuilder)
BUILDER.add("new(int capacity)", lambda _: StringBuilder())
BUILDER.add("int Length { get; set; }", lambda self: self.size, setter=lambda self, size: self.resize(size))
BUILDER.add(
    "char this[int index] { get; set; }",
    lambda self, index: strings.char_at(self.m_ToString(), index),
    setter=lambda self, index, letter: self.splice(index, 1, letter),
)
BUILDER.add("StringBuilder Append(object value)", lambda self, value: self.append(value))
BUILDER.add("StringBuilder Append(char[] value)", lambda self, letters: self.append("".join(letters or ())))
BUILDER.add(
    "StringBuilder Append(char value, int repeatCount)",
    lambda self, letter, count: self.append(letter * not_negative(count, "repeatCount")),
)
BUILDER.add("StringBuilder AppendLine(string value = null)", lambda self, text: self.append((text or "") + "\n"))
BUILDER.add(
    "StringBuilder AppendFormat(string format, params object[] args)",
    lambda self, template, arguments: self.append(strings.format_text(template, arguments)),
)
for kind in ("string", "char"):
    BUILDER.add(
        f"StringBuilder AppendJoin<T>({kind} separator, IEnumerable<T> values)",
        lambda self, separator, values: self.append(strings.join(separator, values)),
    )
    BUILDER.add(
        f"StringBuilder Replace({kind} oldValue, {kind} newValue)",
        lambda self, old, new: self.become(strings.replace(self.m_ToString(), old, new)),
    )
BUILDER.add("StringBuilder Insert(int index, object value)", lambda self, index, value: self.splice(index, 0, value))
BUILDER.add("StringBuilder Remove(int startIndex, int length)", lambda self, start, count: self.splice(start, count))
BUILDER.add("StringBuilder Clear()", lambda self: self.become(""))
BUILDER.add("string ToString()", lambda self: self.m_ToString())
BUILDER.add(
    "string ToString(int startIndex, int length)",
    lambda self, start, count: strings.substring(self.m_ToString(), start, count),
)

ENVIRONMENT = LibraryType("Environment", "static")
ENVIRONMENT.constant("string NewLine", "\n")

TYPES = (CHAR, BUILDER, ENVIRONMENT)
