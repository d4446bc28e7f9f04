"""`Regex`. The `regex` package reads .NET's syntax, and can give up on a match that takes too long."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from typing import Any

lazy import regex

from osyflow.library.declare import LibraryType
from osyflow.library.errors import ArgumentException, RegexMatchTimeoutException
from osyflow.library.guards import required
from osyflow.library.utf16 import join_pairs, split_pairs
from osyflow.library.values import Enum, Object

TIMEOUT = 2.0
"""Seconds for one call. Matching holds up the engine, so a pattern that backtracks without end must be stopped."""

_FLAGS = {1: re.IGNORECASE, 2: re.MULTILINE, 16: re.DOTALL, 32: re.VERBOSE}
_SPELLINGS = {r"\z": r"\Z", r"\Z": r"(?=\n?\Z)", r"\e": r"\x1b"}
_SUBSTITUTION = r"\$(?:([$&`'])|([0-9]{1,9})|\{(\w+)\})"


def _respell(found: re.Match[str]) -> str:
    name = found[1] or found[2]
    if name:
        return f"\\g<{name}>" if found[1] else f"(?<{name}>"
    return _SPELLINGS.get(found[0], found[0])


@lru_cache(256)
def _compile(pattern: str, options: int) -> Any:
    source = re.sub(r"(?s)\\k<(\w+)>|\(\?'(\w+)'|\\.", _respell, split_pairs(pattern))
    try:
        return regex.compile(source, sum(flag for bit, flag in _FLAGS.items() if options & bit))
    except regex.error as error:
        raise ArgumentException(f"Invalid pattern '{pattern}': {error}.") from None


class Regex(Object):
    __slots__ = ("options", "pattern")

    def __init__(self, pattern: str, options: Enum | None = None) -> None:
        self.pattern = required(pattern, "pattern")
        self.options = 0 if options is None else options.number
        _compile(self.pattern, self.options)

    def find(self, text: str) -> Iterator[Any]:
        try:
            yield from _compile(self.pattern, self.options).finditer(
                split_pairs(required(text, "input")), timeout=TIMEOUT
            )
        except TimeoutError:
            raise RegexMatchTimeoutException(f"'{self.pattern}' took more than {TIMEOUT:g} seconds to match.") from None

    def m_ToString(self) -> str:
        return self.pattern


class Group(Object):
    __slots__ = ("m_Index", "m_Length", "m_Name", "m_Success", "m_Value")

    def __init__(self, found: Any = None, number: int = 0, name: str = "") -> None:
        start, end = (-1, -1) if found is None else found.span(number)
        self.m_Name = name
        self.m_Success = start >= 0
        self.m_Index = max(start, 0)
        self.m_Length = end - start
        self.m_Value = join_pairs(found[number]) if self.m_Success else ""

    def m_ToString(self) -> str:
        return self.m_Value


class GroupCollection(Object):
    __slots__ = ("groups",)

    def __init__(self, found: Any) -> None:
        """.NET numbers the named groups after all the others."""
        names = {} if found is None else {number: name for name, number in found.re.groupindex.items()}
        order = sorted(range(1 if found is None else found.re.groups + 1), key=names.__contains__)
        self.groups = [Group(found, number, names.get(number, str(at))) for at, number in enumerate(order)]

    def __iter__(self) -> Iterator[Group]:
        return iter(self.groups)

    def get(self, key: int | str) -> Group:
        """A group that the pattern does not have has no name."""
        return next((group for at, group in enumerate(self.groups) if str(key) in (str(at), group.m_Name)), Group())


class Match(Group):
    __slots__ = ("m_Groups",)

    def __init__(self, found: Any) -> None:
        super().__init__(found, 0, "0")
        self.m_Groups = GroupCollection(found)


def _substitute(found: Any, replacement: str) -> str:
    def fill(mark: re.Match[str]) -> str:
        if mark[1] in ("`", "'"):
            return str(found.string[: found.start()] if mark[1] == "`" else found.string[found.end() :])
        if mark[1]:
            return "$" if mark[1] == "$" else str(found[0])
        group = GroupCollection(found).get(mark[2] or mark[3])
        return group.m_Value if group.m_Name else mark[0]

    return re.sub(_SUBSTITUTION, fill, replacement)


def _pieces(regex: Regex, text: str, between: Callable[[Any], list[str]]) -> list[str]:
    """The text around the matches, with what `between` makes of each match."""
    matches = list(regex.find(text))
    units, pieces, at = split_pairs(text), [], 0
    for found in matches:
        pieces += [units[at : found.start()], *between(found)]
        at = found.end()
    return [*pieces, units[at:]]


def replace(regex: Regex, text: str, replacement: str | Callable[[Match], str | None]) -> str:
    def between(found: Any) -> list[str]:
        return [_substitute(found, replacement) if isinstance(replacement, str) else replacement(Match(found)) or ""]

    required(replacement, "replacement")
    return join_pairs("".join(_pieces(regex, text, between)))


def split(regex: Regex, text: str) -> list[str]:
    pieces = _pieces(regex, text, lambda found: [group for group in found.groups() if group is not None])
    return list(map(join_pairs, pieces))


def is_match(text: str, pattern: str) -> bool:
    return _is_match(Regex(pattern), text)


def _is_match(regex: Regex, text: str) -> bool:
    return next(regex.find(text), None) is not None


REGEX = LibraryType("Regex", "class", f"A call that takes more than {TIMEOUT:g} seconds throws.", python=Regex)
REGEX.member("new(string pattern)", "new(string pattern, RegexOptions options)")(Regex)
REGEX.add(
    "static string Escape(string str)",
    lambda text: re.sub(r"[\\*+?|{\[()^$.# ]", r"\\\g<0>", text).translate({9: r"\t", 10: r"\n", 12: r"\f", 13: r"\r"}),
)
_METHODS: tuple[tuple[str, str, Callable[..., Any]], ...] = (
    ("bool IsMatch", "", _is_match),
    ("Match Match", "", lambda regex, text: Match(next(regex.find(text), None))),
    ("IReadOnlyList<Match> Matches", "", lambda regex, text: list(map(Match, regex.find(text)))),
    ("int Count", "", lambda regex, text: sum(1 for _ in regex.find(text))),
    ("string[] Split", "", split),
    ("string Replace", ", string replacement", replace),
    ("string Replace", ", Func<Match, string> evaluator", replace),
)


def _static(form: Callable[..., Any], with_options: bool, text: str, pattern: str, *rest: Any) -> Any:
    return form(Regex(pattern, rest[-1]), text, *rest[:-1]) if with_options else form(Regex(pattern), text, *rest)


for head, rest, form in _METHODS:
    REGEX.add(f"{head}(string input{rest})", form)
    REGEX.add(f"static {head}(string input, string pattern{rest})", partial(_static, form, False))
    REGEX.add(f"static {head}(string input, string pattern{rest}, RegexOptions options)", partial(_static, form, True))

GROUP = LibraryType("Group", "class", python=Group)
for declaration in ("bool Success", "string Value", "int Index", "int Length", "string Name"):
    GROUP.attribute(declaration)
MATCH = LibraryType("Match", "class", bases=("Group",), python=Match)
MATCH.attribute("GroupCollection Groups")
GROUPS = LibraryType("GroupCollection", "class", bases=("IEnumerable<Group>",), python=GroupCollection)
GROUPS.add("int Count { get; }", lambda groups: len(groups.groups))
GROUPS.member("Group this[int groupnum] { get; }", "Group this[string groupname] { get; }")(GroupCollection.get)

TYPES = (REGEX, MATCH, GROUP, GROUPS)
