"""`Parse` and `ParseExact` for dates, times and spans. A time is UTC, or is converted to UTC from its offset."""

import re
from datetime import UTC, date, datetime, time, timedelta
from typing import Any

from osyflow.library.errors import FormatException, OverflowException
from osyflow.library.parsing import trimmed
from osyflow.library.time_formats import DAYS, MONTHS, literal, tokens_of

MAX_SPAN = timedelta(microseconds=(2**63 - 1) // 10)

_NAMES = {datetime: "DateTime", date: "DateOnly", time: "TimeOnly"}
_MONTH = "|".join(f"{name[:3]}(?:{name[3:]})?" for name in MONTHS)
_WEEKDAY = "(?:(?P<w>" + "|".join(f"{name[:3]}(?:{name[3:]})?" for name in DAYS) + "),? )?"
_OFFSET = r"Z|GMT|[+-]\d\d?(?::?\d\d)?"
_CLOCK = r"(?P<H>\d\d?):(?P<m>\d\d?)(?::(?P<s>\d\d?)(?:\.(?P<f>\d+))?)?(?: ?(?P<t>[AP]M))?"
_DATES = (
    r"(?P<y>\d{4})[-/.](?P<M>\d\d?)[-/.](?P<d>\d\d?)",
    r"(?P<M>\d\d?)[-/.](?P<d>\d\d?)[-/.](?P<y>\d{4}|\d\d)",
    rf"{_WEEKDAY}(?P<d>\d\d?)[ -](?P<M>{_MONTH}),?[ -](?P<y>\d{{4}})",
    rf"{_WEEKDAY}(?P<M>{_MONTH}) (?P<d>\d\d?),? (?P<y>\d{{4}})",
)


def parse_moment(cls: type, text: str | None) -> Any:
    """Read a `datetime`, `date` or `time`, written in ISO 8601 or in one of the invariant culture's forms."""
    clock = rf"(?:(?:T|,? +){_CLOCK})?(?: ?(?P<z>{_OFFSET}))?" * (cls is datetime)
    return _read(cls, text, trimmed(text), [_CLOCK] if cls is time else [day + clock for day in _DATES])


def parse_exact(cls: type, text: str | None, pattern: str) -> Any:
    trimmed(text)
    seen: set[str] = set()
    expression = ""
    for token in tokens_of(pattern, cls):
        group, source = _specifier(token)
        if token[0] == "F" and expression.endswith(r"\."):
            expression += "?"
        expression += f"(?P<{group}>{source})" if group and group not in seen else f"(?:{source})" if group else source
        seen.add(group)
    return _read(cls, text, text or "", [expression])


def _specifier(token: str) -> tuple[str, str]:
    letter, count = token[0], len(token)
    if letter in "Md" and count > 2:
        names = MONTHS if letter == "M" else DAYS
        return "M" if letter == "M" else "w", "|".join(name[:3] if count == 3 else name for name in names)
    if letter in "MdHhms" or (letter == "y" and count < 3):
        return letter.replace("h", "H"), r"\d\d?" if count == 1 else r"\d\d"
    if letter in "yfF":
        return letter.lower(), rf"\d{{{0 if letter == 'F' else count},{count}}}"
    if letter == "t":
        return "t", "[AP]M" if count > 1 else "[AP]"
    if letter in "zK":
        return "z", _OFFSET + "|" * (letter == "K")
    return "", re.escape(literal(token))


def _read(cls: type, text: str | None, bare: str, expressions: list[str]) -> Any:
    problem = FormatException(f"String '{text}' was not recognized as a valid {_NAMES[cls]}.")
    for expression in expressions:
        if found := re.fullmatch(expression, bare, re.ASCII | re.IGNORECASE):
            try:
                moment = _assemble({name: part for name, part in found.groupdict().items() if part})
            except ValueError, OverflowError:
                raise problem from None
            return moment if cls is datetime else moment.date() if cls is date else moment.time()
    raise problem


def _microseconds(digits: str | None) -> int:
    return int((digits or "")[:6].ljust(6, "0"))


def _assemble(parts: dict[str, str]) -> datetime:
    year, month, hour = int(parts.get("y", 1)), parts.get("M", "1"), int(parts.get("H", 0))
    if "y" in parts and len(parts["y"]) <= 2:
        year += 2000 if year < 50 else 1900
    if "t" in parts:
        morning = parts["t"][0] in "Aa"
        if morning and hour > 12:
            raise ValueError("an afternoon hour is marked AM")
        hour = hour if hour > 12 else hour % 12 + (0 if morning else 12)
    number = int(month) if month.isdigit() else [name[:3] for name in MONTHS].index(month[:3].title()) + 1
    day, minute, second = int(parts.get("d", 1)), int(parts.get("m", 0)), int(parts.get("s", 0))
    moment = datetime(year, number, day, hour, minute, second, _microseconds(parts.get("f")), UTC)
    if "w" in parts and not DAYS[moment.weekday()].startswith(parts["w"].title()):
        raise ValueError("the day of the week is wrong")
    if offset := re.fullmatch(r"([+-])(\d\d??)(?::?(\d\d))?", parts.get("z", "")):
        hours, minutes = int(offset[2]), int(offset[3] or 0)
        if hours > 14 or minutes > 59:
            raise ValueError("the offset is out of range")
        moment -= timedelta(hours=hours, minutes=minutes) * int(offset[1] + "1")
    return moment


def parse_span(text: str | None) -> timedelta:
    """Read `[-]d` or `[-][d.]hh:mm[:ss[.fffffff]]`."""
    found = re.fullmatch(
        r"(?a)(-?)(?:(\d{1,8})|(?:(\d{1,8})[.:])??(\d\d?):(\d\d?)(?::(\d\d?)(?:\.(\d{1,7}))?)?)", trimmed(text)
    )
    if found is None:
        raise FormatException(f"String '{text}' was not recognized as a valid TimeSpan.")
    hours, minutes, seconds = (int(part or 0) for part in found.group(4, 5, 6))
    days = int(found[2] or found[3] or 0)
    span = timedelta(days, seconds, _microseconds(found[7]), 0, minutes, hours)
    if hours > 23 or minutes > 59 or seconds > 59 or span > MAX_SPAN:
        raise OverflowException(f"The TimeSpan string '{text}' could not be parsed: a component is out of range.")
    return -span if found[1] else span
