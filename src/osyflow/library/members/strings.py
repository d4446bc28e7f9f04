"""`string`. Indexes and lengths count UTF-16 units, and every comparison is ordinal."""

import re
import unicodedata
from collections.abc import Callable
from functools import partial
from typing import Any

from osyflow.library import comparison
from osyflow.library.casing import WHITE_SPACE, lower, upper
from osyflow.library.declare import LibraryType, Sql
from osyflow.library.errors import ArgumentException, IndexOutOfRangeException
from osyflow.library.formatting import format_composite, to_text
from osyflow.library.guards import not_negative, required, section, within
from osyflow.library.utf16 import join_pairs, length, split_pairs
from osyflow.library.values import Enum, not_null, walk

STRING = LibraryType("string", "class", bases=("IEnumerable<char>",))

_SPACES = "U&'" + "".join(f"\\{ord(space):04X}" for space in WHITE_SPACE) + "'"
# With each astral character doubled, PostgreSQL's positions are UTF-16's.
_WIDENED = "regexp_replace({0}, U&'([\\+010000-\\+10FFFF])', E'\\\\1\\\\1', 'g')"

STRING.constant("string Empty", "")
STRING.add("new(char c, int count)", lambda letter, count: letter * not_negative(count, "count"))
STRING.add("new(char[] value)", lambda letters: join_pairs("".join(letters or ())))
STRING.add("int Length { get; }", length, sql=Sql(f"length({_WIDENED})"))
STRING.add("string ToString()", not_null, sql=Sql("{0}", "{0}"))
for name, change in (("ToString", not_null), ("ToUpper", upper), ("ToLower", lower)):
    STRING.add(f"string {name}(CultureInfo culture)", lambda text, _, change=change: change(not_null(text)))
STRING.add("char[] ToCharArray()", lambda text: list(split_pairs(text)))
_LINE_END = "\r\n|[\n\r\f\x85\u2028\u2029]"
STRING.member("string ReplaceLineEndings()", "string ReplaceLineEndings(string replacementText)")(
    lambda text, ending="\n": required(ending, "replacementText").join(re.split(_LINE_END, text))
)
STRING.add("string Normalize()", lambda text: unicodedata.normalize("NFC", text))
STRING.add(
    "static bool IsNullOrEmpty(string value)",
    lambda text: not text,
    inline="(not {0})",
    sql=Sql("(coalesce({0}, '') = '')", "(coalesce({0}, '') = '')"),
)
STRING.add(
    "static bool IsNullOrWhiteSpace(string value)",
    lambda text: not (text and text.strip(WHITE_SPACE)),
    sql=Sql(
        f"(btrim(coalesce({{0}}, ''), {_SPACES}) = '')",
        f"(trim(coalesce({{0}}, ''), char({', '.join(str(ord(space)) for space in WHITE_SPACE)})) = '')",
    ),
)


@STRING.member("char this[int index] { get; }")
def char_at(text: str, index: int) -> str:
    units = split_pairs(text)
    if 0 <= index < len(units):
        return units[index]
    raise IndexOutOfRangeException


for suffix in ("()", "Invariant()"):
    STRING.add(f"string ToUpper{suffix}", upper, sql=Sql("osy_upper({0})"))
    STRING.add(f"string ToLower{suffix}", lower, sql=Sql("osy_lower({0})"))


def _folded(text: str, how: str) -> str:
    return upper(text) if how.endswith("IgnoreCase") else text


def _operands(text: str, value: str, how: str = "") -> tuple[str, str]:
    return split_pairs(_folded(text, how)), split_pairs(_folded(required(value, "value"), how))


def _folding(template: str) -> Sql:
    """The SQL of the overload that takes a `StringComparison` too."""
    folded = template.format("osy_upper({0})", "osy_upper({1})")
    return Sql(f"(CASE WHEN right({{2}}, 4) = 'Case' THEN {folded} ELSE {template} END)")


def _test(test: Callable[[str, str], bool], text: str, value: str, how: str = "") -> bool:
    return test(*_operands(text, value, how))


for name, test, sql in (
    ("Contains", str.__contains__, Sql("(strpos({0}, {1}) > 0)", "(instr({0}, {1}) > 0)")),
    ("StartsWith", str.startswith, Sql("starts_with({0}, {1})", "(substr({0}, 1, length({1})) = {1})")),
    (
        "EndsWith",
        str.endswith,
        Sql("(right({0}, length({1})) = {1})", "(substr({0}, length({0}) - length({1}) + 1) = {1})"),
    ),
):
    for kind in ("string", "char"):
        STRING.add(f"bool {name}({kind} value)", partial(_test, test), sql=sql)
    STRING.add(
        f"bool {name}(string value, StringComparison comparisonType)", partial(_test, test), sql=_folding(sql.postgres)
    )


def index_of(text: str, value: str, start: int = 0, count: int | None = None, how: str = "") -> int:
    units, sought = _operands(text, value, how)
    part = section(len(units), start, count)
    return units.find(sought, part.start, part.stop)


def last_index_of(text: str, value: str, start: int | None = None, how: str = "") -> int:
    units, sought = _operands(text, value, how)
    return units.rfind(
        sought, 0, None if start is None or not units else within(start, 0, len(units), "startIndex") + 1
    )


for kind in ("string", "char"):
    STRING.add(
        f"int IndexOf({kind} value)", index_of, sql=Sql(f"(strpos({_WIDENED}, {_WIDENED.replace('{0}', '{1}')}) - 1)")
    )
    STRING.add(f"int IndexOf({kind} value, int startIndex)", index_of)
    STRING.add(f"int IndexOf({kind} value, int startIndex, int count)", index_of)
    STRING.add(
        f"int IndexOf({kind} value, StringComparison comparisonType)",
        lambda text, value, how: index_of(text, value, how=how),
    )
    STRING.add(f"int LastIndexOf({kind} value)", last_index_of)
    STRING.add(f"int LastIndexOf({kind} value, int startIndex)", last_index_of)
STRING.add(
    "int IndexOf(string value, int startIndex, StringComparison comparisonType)",
    lambda text, value, start, how: index_of(text, value, start, how=how),
)
STRING.add(
    "int LastIndexOf(string value, StringComparison comparisonType)",
    lambda text, value, how: last_index_of(text, value, how=how),
)
STRING.add(
    "int IndexOfAny(char[] anyOf)",
    lambda text, letters: next((at for at, unit in enumerate(split_pairs(text)) if unit in letters), -1),
)
STRING.add(
    "int LastIndexOfAny(char[] anyOf)",
    lambda text, letters: max((last_index_of(text, letter) for letter in letters), default=-1),
)


@STRING.member("string Substring(int startIndex)", sql=Sql("osy_substring({0}, {1}, NULL)"))
@STRING.member("string Substring(int startIndex, int length)", sql=Sql("osy_substring({0}, {1}, {2})"))
def substring(text: str, start: int, count: int | None = None) -> str:
    units = split_pairs(text)
    return join_pairs(units[section(len(units), start, count)])


def splice(text: str, start: int, count: int | None = None, inserted: str = "") -> str:
    units = split_pairs(text)
    part = section(len(units), start, count)
    return join_pairs(units[: part.start] + inserted + units[part.stop :])


STRING.add("string Remove(int startIndex)", splice)
STRING.add("string Remove(int startIndex, int count)", splice)
STRING.add(
    "string Insert(int startIndex, string value)", lambda text, at, value: splice(text, at, 0, required(value, "value"))
)


@STRING.member("string Replace(string oldValue, string newValue, StringComparison comparisonType)")
@STRING.member(
    "string Replace(string oldValue, string newValue)",
    "string Replace(char oldChar, char newChar)",
    sql=Sql("replace({0}, {1}, coalesce({2}, ''))", "replace({0}, {1}, coalesce({2}, ''))"),
)
def replace(text: str, old: str, new: str | None, how: str = "") -> str:
    if not required(old, "oldValue"):
        raise ArgumentException("The value cannot be an empty string.").about("oldValue")
    if not how.endswith("IgnoreCase"):
        return text.replace(old, new or "")
    kept, at = [], 0
    for piece in upper(text).split(upper(old)):
        kept.append(text[at : at + len(piece)])
        at += len(piece) + len(old)
    return (new or "").join(kept)


def _trim(method: str, text: str, letters: list[str] | None = None) -> Any:
    return getattr(text, method)("".join(letters) if letters else WHITE_SPACE)


for name, method, function in (
    ("Trim", "strip", "btrim"),
    ("TrimStart", "lstrip", "ltrim"),
    ("TrimEnd", "rstrip", "rtrim"),
):
    STRING.add(f"string {name}()", partial(_trim, method), sql=Sql(f"{function}({{0}}, {_SPACES})"))
    STRING.add(f"string {name}(char trimChar)", partial(_trim, method), sql=Sql(f"{function}({{0}}, {{1}})"))
    STRING.add(f"string {name}(params char[] trimChars)", partial(_trim, method))


def _padding(text: str, width: int, fill: str) -> str:
    missing = max(not_negative(width, "totalWidth") - length(text), 0)
    units = split_pairs(required(fill, "padding"))
    return join_pairs((units * (missing // max(len(units), 1) + 1))[:missing])


for name in ("PadLeft", "PadStart", "PadRight", "PadEnd"):
    for rest in ("", ", char paddingChar", *[", string padding"] * (name in ("PadStart", "PadEnd"))):
        STRING.add(
            f"string {name}(int totalWidth{rest})",
            (lambda text, width, fill=" ": _padding(text, width, fill) + text)
            if name in ("PadLeft", "PadStart")
            else (lambda text, width, fill=" ": text + _padding(text, width, fill)),
        )


def split(text: str, separators: Any, count: int | None = None, options: Enum | None = None) -> list[str]:
    """`separators` is one string, or a list in which none stands for white space."""
    choices = [separators] if isinstance(separators, str) else separators or WHITE_SPACE
    flags = 0 if options is None else options.number
    if count is not None and not not_negative(count, "count"):
        return []
    if count is None and not flags and len(choices) == 1 and choices[0]:
        return text.split(choices[0])
    pieces: list[str] = []
    start = 0
    for found in re.finditer("|".join(re.escape(choice) for choice in choices if choice) or "(?!)", text):
        piece = text[start : found.start()]
        if not flags & 1 or (piece.strip(WHITE_SPACE) if flags & 2 else piece):
            if len(pieces) + 1 == count:
                break
            pieces.append(piece)
        start = found.end()
    pieces.append(text[start:])
    if flags & 2:
        pieces = [piece.strip(WHITE_SPACE) for piece in pieces]
    return [piece for piece in pieces if piece] if flags & 1 else pieces


STRING.add("string[] Split(params char[] separator)", split)
STRING.add("string[] Split(string separator)", split)
for kind in ("char", "string", "char[]", "string[]"):
    STRING.add(
        f"string[] Split({kind} separator, StringSplitOptions options)",
        lambda text, separators, options: split(text, separators, None, options),
    )
    STRING.add(f"string[] Split({kind} separator, int count)", split)
    STRING.add(f"string[] Split({kind} separator, int count, StringSplitOptions options)", split)


def join(separator: str | None, values: Any) -> str:
    return join_pairs((separator or "").join(map(to_text, walk(required(values, "values")))))


for kind in ("string", "char"):
    STRING.add(f"static string Join({kind} separator, params string[] value)", join)
    STRING.add(f"static string Join<T>({kind} separator, IEnumerable<T> values)", join)
    STRING.add(f"static string Join({kind} separator, params object[] values)", join)
STRING.add("static string Concat<T>(IEnumerable<T> values)", partial(join, ""))
STRING.add("static string Concat(params object[] args)", partial(join, ""))


@STRING.member("static string Format(string format, params object[] args)")
def format_text(template: str, arguments: list[Any] | None) -> str:
    return format_composite(required(template, "format"), [None] if arguments is None else arguments)


STRING.add(
    "static string Format(CultureInfo provider, string format, params object[] args)",
    lambda _, template, arguments: format_text(template, arguments),
)

_ORDER = 'CASE WHEN {0} COLLATE "C" < {1} THEN -1 WHEN {0} COLLATE "C" > {1} THEN 1 ELSE 0 END'
_COMPARE = Sql(f"(CASE WHEN {{0}} IS NULL OR {{1}} IS NULL THEN NULL ELSE {_ORDER} END)")


@STRING.member("static int Compare(string strA, string strB, StringComparison comparisonType)")
@STRING.member(
    "static int Compare(string strA, string strB)", "static int CompareOrdinal(string strA, string strB)", sql=_COMPARE
)
def compare(left: str | None, right: str | None, how: str = "") -> int:
    return comparison.compare(left and _folded(left, how), right and _folded(right, how))


STRING.add(
    "static int Compare(string strA, string strB, bool ignoreCase)",
    lambda left, right, ignore_case: compare(left, right, "IgnoreCase" * ignore_case),
)


@STRING.member(
    "static int Compare(string strA, int indexA, string strB, int indexB, int length)",
    "static int CompareOrdinal(string strA, int indexA, string strB, int indexB, int length)",
)
def compare_parts(left: str, left_start: int, right: str, right_start: int, count: int) -> int:
    def part(text: str, start: int) -> str:
        units = split_pairs(text)
        return join_pairs("".join(units[within(start, 0, len(units), "index") : start + not_negative(count, "length")]))

    return compare(part(left, left_start), part(right, right_start))


STRING.add("int CompareTo(string strB)", lambda left, right: compare(not_null(left), right), sql=_COMPARE)
STRING.add(
    "bool Equals(string value)", lambda left, right: not_null(left) == right, sql=Sql("({0} = {1})", "({0} = {1})")
)
STRING.add(
    "bool Equals(string value, StringComparison comparisonType)",
    lambda left, right, how: not compare(not_null(left), right, how),
    sql=_folding("({0} = {1})"),
)
STRING.add(
    "static bool Equals(string a, string b)",
    lambda left, right: left == right,
    sql=Sql("({0} IS NOT DISTINCT FROM {1})", "({0} IS {1})"),
)
STRING.add(
    "static bool Equals(string a, string b, StringComparison comparisonType)",
    lambda left, right, how: not compare(left, right, how),
    sql=_folding("({0} = {1})"),
)

TYPES = (STRING,)
