"""Numbers, times and values as people read them."""

from datetime import date, datetime, time
from typing import Any

from osyflow.engine.world import SECOND
from osyflow.library.formatting import to_text

_UNITS = (("d", 86_400), ("h", 3_600), ("min", 60), ("s", 1))


def number(count: int) -> str:
    return f"{count:,}"


def compact(count: int) -> str:
    """For a small badge."""
    if count < 10_000:
        return number(count)
    return f"{count // 1000}k" if count < 1_000_000 else f"{count // 100_000 / 10:g}M"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def duration(microseconds: float) -> str:
    """In one unit, which is the largest that leaves it at 2 or more."""
    seconds = microseconds / SECOND
    if seconds < 1:
        return f"{max(1, round(seconds * 1000))} ms"
    unit, size = next(((unit, size) for unit, size in _UNITS if seconds >= 2 * size), _UNITS[-1])
    return f"{round(seconds / size):,} {unit}"


def relative(instant: datetime, now: datetime) -> str:
    seconds = (instant - now).total_seconds()
    if -5 < seconds < 1:
        return "just now"
    return f"in {duration(seconds * SECOND)}" if seconds > 0 else f"{duration(-seconds * SECOND)} ago"


def short_id(row_id: str) -> str:
    """The end, since ids made at about the same time start alike."""
    return row_id[-8:]


def shortened(text: str, longest: int) -> str:
    return text if len(text) <= longest else f"{text[: longest - 1]}…"


def value_text(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, datetime):
        return f"{value.replace(tzinfo=None).isoformat(' ', 'seconds')} UTC"
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, bytes | bytearray):
        return counted(len(value), "byte")
    return to_text(value)
