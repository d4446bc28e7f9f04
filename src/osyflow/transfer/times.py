"""Dates and times as people and spreadsheets write them. Each raises ValueError with the rest of a sentence."""

import re
from datetime import UTC, date, datetime, time, timedelta, tzinfo

_MONTHS = (
    "january", "february", "march", "april", "may", "june",
    "july", "august", "september", "october", "november", "december",
)  # fmt: skip
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d.*)?", re.ASCII).fullmatch
_DATE = re.compile(r"(\w+)([-/. ]) ?(\w+)[-/., ] ?(\d+)(?:(?:T|,? +)(.+))?", re.ASCII).fullmatch
_TIME = re.compile(r"(?i)(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d+))?)?\s?(?:([AP])M)?\s?(Z|UTC|[-+]\d\d:?\d\d)?").fullmatch
_SPAN = re.compile(r"(-)?(?:(\d{1,8})\.)?(\d{1,9}):([0-5]\d)(?::([0-5]\d)(?:[.,](\d+))?)?", re.ASCII).fullmatch
_SERIAL = re.compile(r"\d{1,7}(?:[.,]\d+)?", re.ASCII).fullmatch
_EXCEL_EPOCH = datetime(1899, 12, 30)
_EXCEL_FIRST_TRUE_DAY = 61  # Excel counts a 29 February 1900
_LONGEST_SPAN = timedelta(microseconds=(2**63 - 1) // 10)
_NOT_A_DATE = "is not a date. Write it as 2024-01-31, or give its pattern, as in --dates '%Y%m%d'."


def _microseconds(fraction: str | None) -> int:
    return int((fraction or "")[:6].ljust(6, "0"))


def _clock(text: str) -> time:
    found = _TIME(text)
    if found is None:
        raise ValueError("has no valid time of day. Write it as 14:30 or 14:30:00.")
    hour, minute, second, fraction, half, zone = found.groups()
    hours = int(hour) % 12 + 12 * (half in "Pp") if half and int(hour) <= 12 else int(hour)
    try:
        offset = datetime.strptime(zone.upper().replace("UTC", "Z"), "%z").tzinfo if zone else None
        return time(hours, int(minute), int(second or 0), _microseconds(fraction), offset)
    except ValueError:
        raise ValueError("has a time of day that does not exist.") from None


def time_of_day(text: str) -> time:
    if (clock := _clock(text)).tzinfo is not None:
        raise ValueError("has a time zone, which a TimeOnly cannot hold.")
    return clock


def span(text: str) -> timedelta:
    found = _SPAN(text)
    if found is None:
        raise ValueError("is not a length of time. Write hours:minutes:seconds, as in 36:00:00 or 1.12:00:00.")
    days, hours, minutes, seconds = (int(part or 0) for part in found.group(2, 3, 4, 5))
    length = timedelta(days, seconds, _microseconds(found[6]), minutes=minutes, hours=hours)
    if length > _LONGEST_SPAN:
        raise ValueError("is too long for a TimeSpan.")
    return -length if found[1] else length


def _month(name: str) -> int:
    if name.isdigit():
        return int(name)
    for number, month in enumerate(_MONTHS, 1):
        if len(name) >= 3 and month.startswith(name.lower()):
            return number
    raise ValueError(_NOT_A_DATE)


class Dates:
    """`style` is the option `dates`. ISO 8601 is understood whatever it says."""

    def __init__(self, style: str | None, zone: tzinfo) -> None:
        self._style = style or ""
        self._zone = zone

    def day(self, text: str) -> date:
        moment = self._moment(text)
        if moment.time() != time.min:
            raise ValueError("has a time of day, which a DateOnly cannot hold.")
        return moment.date()

    def instant(self, text: str) -> datetime:
        moment = self._moment(text)
        if moment.tzinfo is None:
            moment = moment.replace(tzinfo=self._zone)
            if self._zone is not UTC and moment.utcoffset() != moment.replace(fold=1).utcoffset():
                raise ValueError(f"is ambiguous: the clocks change then in {self._zone}. Add its offset, as in +01:00.")
        try:
            return moment.astimezone(UTC)
        except OverflowError:
            raise ValueError("is outside the years 1 to 9999.") from None

    def _moment(self, text: str) -> datetime:
        if "%" in self._style:
            try:
                return datetime.strptime(text, self._style)
            except ValueError, re.error:
                pass
        if _ISO(text):
            try:
                return datetime.fromisoformat(text)
            except ValueError:
                pass  # read part by part below, which says what is wrong
        if _SERIAL(text):
            return self._serial(text)
        found = _DATE(text)
        if found is None or len(text) > 80:
            raise ValueError(_NOT_A_DATE)
        year, month, day = self._arrange(*found.group(1, 2, 3, 4))
        clock = _clock(found[5]) if found[5] else time.min
        try:
            return datetime.combine(date(int(year), month, int(day)), clock)
        except ValueError, OverflowError:
            reading = f", when read {self._style}" if self._style.endswith("first") else ""
            raise ValueError(f"is a date that does not exist{reading}.") from None

    def _arrange(self, first: str, separator: str, second: str, last: str) -> tuple[str, int, str]:
        """The year, the month and the day."""
        if len(first) == 4 and first.isdigit():
            return first, _month(second), last
        if len(last) != 4:
            raise ValueError("is ambiguous: its year is not in full. Give its pattern, as in --dates '%d/%m/%y'.")
        if not (first.isdigit() and second.isdigit()):
            day_first = first.isdigit()
        elif self._style.endswith("first"):
            day_first = self._style == "day-first"
        elif separator == "." or max(int(first), int(second)) > 12 or int(first) == int(second):
            day_first = int(second) <= 12
        else:
            raise ValueError(
                "is ambiguous: the day or the month may come first. Pass --dates day-first or --dates month-first."
            )
        return (last, _month(second), first) if day_first else (last, _month(first), second)

    def _serial(self, text: str) -> datetime:
        if self._style != "excel":
            raise ValueError("is a number, not a date. If it is a spreadsheet's serial date, pass --dates excel.")
        days = float(text.replace(",", "."))
        if not _EXCEL_FIRST_TRUE_DAY <= days <= (datetime.max - _EXCEL_EPOCH).days:
            raise ValueError("is not a serial date from March 1900 to the year 9999.")
        return _EXCEL_EPOCH + timedelta(seconds=round(days * 86400))
