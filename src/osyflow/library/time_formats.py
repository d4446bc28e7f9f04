""".NET's standard and custom format strings for dates, times and spans, in the invariant culture."""

import re
from datetime import UTC, date, datetime, time, timedelta

from osyflow.library.errors import FormatException

MONTHS = (
    "January", "February", "March", "April", "May", "June",
    "July", "August", "September", "October", "November", "December",
)  # fmt: skip
DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")

_TOKEN = r"""(?s)(\\.|'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|([dfFghHmMstyz])\2*|.)"""
_DATE = {"d": "MM/dd/yyyy", "D": "dddd, dd MMMM yyyy", "m": "MMMM dd", "y": "yyyy MMMM"}
_TIME = {"t": "HH:mm", "T": "HH:mm:ss"}
_STANDARD: dict[type, dict[str, str]] = {
    datetime: _DATE
    | _TIME
    | {
        "": "MM/dd/yyyy HH:mm:ss",
        "f": "dddd, dd MMMM yyyy HH:mm",
        "F": "dddd, dd MMMM yyyy HH:mm:ss",
        "g": "MM/dd/yyyy HH:mm",
        "G": "MM/dd/yyyy HH:mm:ss",
        "o": "yyyy-MM-ddTHH:mm:ss.fffffffK",
        "r": "ddd, dd MMM yyyy HH:mm:ss 'GMT'",
        "s": "yyyy-MM-ddTHH:mm:ss",
        "u": "yyyy-MM-dd HH:mm:ssZ",
        "U": "dddd, dd MMMM yyyy HH:mm:ss",
    },
    date: _DATE | {"": "MM/dd/yyyy", "o": "yyyy-MM-dd", "r": "ddd, dd MMM yyyy"},
    time: _TIME | {"": "HH:mm", "o": "HH:mm:ss.fffffff", "r": "HH:mm:ss"},
}
_FOREIGN: dict[type, str] = {datetime: "", date: "fFhHmstzK", time: "dMyzK"}


def _invalid() -> FormatException:
    return FormatException("Input string was not in a correct format.")


def _split(pattern: str) -> list[str]:
    tokens = [token for token, _ in re.findall(_TOKEN, pattern) if token != "%"]
    if any(token in ("'", '"', "\\") or token.lower().startswith("f" * 8) for token in tokens):
        raise _invalid()
    return tokens


def tokens_of(pattern: str, cls: type) -> list[str]:
    """The specifiers and literals of a format for a `datetime`, `date` or `time`."""
    if len(pattern) <= 1:
        custom = _STANDARD[cls].get(pattern.lower() if pattern in "MORY" else pattern)
        if custom is None:
            raise _invalid()
        pattern = custom
    tokens = _split(pattern)
    if any(token[0] in _FOREIGN[cls] for token in tokens):
        raise _invalid()
    return tokens


def literal(token: str) -> str:
    return re.sub(r"(?s)\\(.)", r"\1", token[1:-1] if token[0] in "'\"" else token)


def as_moment(value: date | time) -> datetime:
    if isinstance(value, datetime):
        return value
    return datetime.combine(value, time.min, UTC) if isinstance(value, date) else datetime.combine(date.min, value, UTC)


def format_moment(value: date | time, pattern: str) -> str:
    moment = as_moment(value)
    text = ""
    for token in tokens_of(pattern, type(value)):
        part = _part(moment, token)
        text = text.removesuffix(".") if token[0] == "F" and not part else text + part
    return text


def _fraction(microseconds: int, token: str) -> str:
    digits = f"{microseconds:06d}0"[: len(token)]
    return digits if token[0] == "f" else digits.rstrip("0")


def _part(moment: datetime, token: str) -> str:
    count = len(token)
    match token[0]:
        case "y":
            return str(moment.year if count > 2 else moment.year % 100).zfill(count)
        case "M" | "d" if count > 2:
            name = MONTHS[moment.month - 1] if token[0] == "M" else DAYS[moment.weekday()]
            return name[:3] if count == 3 else name
        case "M" | "d" | "H" | "h" | "m" | "s":
            numbers = moment.month, moment.day, moment.hour, moment.hour % 12 or 12, moment.minute, moment.second
            return str(numbers["MdHhms".index(token[0])]).zfill(min(count, 2))
        case "f" | "F":
            return _fraction(moment.microsecond, token)
        case "t":
            return ("AM" if moment.hour < 12 else "PM")[:count]
        case "z":
            return ("+0", "+00", "+00:00")[min(count, 3) - 1]
        case "K":
            return "Z"
        case "g":
            return "A.D."
    return literal(token)


def format_span(span: timedelta, pattern: str) -> str:
    size = abs(span)
    days, hours, minutes, seconds = size.days, size.seconds // 3600, size.seconds // 60 % 60, size.seconds % 60
    sign = "-" * (span.days < 0)
    rest, fraction = f"{minutes:02d}:{seconds:02d}", f".{size.microseconds:06d}0"
    if pattern in ("", "c", "t", "T"):
        return sign + f"{days}." * bool(days) + f"{hours:02d}:{rest}" + fraction * bool(size.microseconds)
    if pattern == "g":
        return sign + f"{days}:" * bool(days) + f"{hours}:{rest}" + fraction.rstrip("0").rstrip(".")
    if pattern == "G":
        return f"{sign}{days}:{hours:02d}:{rest}{fraction}"
    if len(pattern) == 1:
        raise _invalid()
    parts = []
    for token in _split(pattern):
        if token[0] in "fF":
            parts.append(_fraction(size.microseconds, token))
        elif token[0] in "dhms" and len(token) <= (8 if token[0] == "d" else 2):
            parts.append(str((days, hours, minutes, seconds)["dhms".index(token[0])]).zfill(len(token)))
        elif token[0] in "\\'\"":
            parts.append(literal(token))
        else:
            raise _invalid()
    return "".join(parts)
