"""Service hours: when an accruing clock runs."""

from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from msgspec import Struct

from osyflow.data import UnitOfWork
from osyflow.engine.world import SECOND, to_datetime, to_microseconds
from osyflow.library.errors import ArgumentException, ArgumentOutOfRangeException
from osyflow.query import Query

DAY = timedelta(days=1)


def zone_named(name: str | None) -> ZoneInfo:
    try:
        return ZoneInfo(name or "")
    except ZoneInfoNotFoundError, ValueError, OSError:
        raise ArgumentException(f"'{name}' is not an IANA time zone, such as 'Europe/Oslo' or 'UTC'.") from None


def first_instant(local: datetime, zone: ZoneInfo) -> int:
    """When the zone's clocks first read `local` or later: the first of a repeated time, the end of a skipped one."""
    late = to_microseconds(local.replace(tzinfo=zone, fold=0))
    early = to_microseconds(local.replace(tzinfo=zone, fold=1))
    while late - early > SECOND:  # only in a gap, where the two readings lie on either side of the change
        middle = (early + late) // 2 // SECOND * SECOND
        if middle <= early:
            break
        if to_datetime(middle).astimezone(zone).replace(tzinfo=None) >= local:
            late = middle
        else:
            early = middle
    return late


class Hours(Struct, frozen=True):
    """Weekly windows in one zone. A window whose end is not after its start runs into the next day."""

    zone: ZoneInfo
    windows: dict[int, list[tuple[time, time]]]
    """By weekday, Sunday being 0."""
    closed: frozenset[date]

    def _open_spans(self, since: int) -> Iterator[tuple[int, int]]:
        """The open stretches of time from `since` on, in order and without overlap."""
        day = to_datetime(since).astimezone(UTC).date() - 2 * DAY
        while day < date.max - 2 * DAY:
            if day not in self.closed:
                for opens, closes in sorted(self.windows.get(day.isoweekday() % 7, ())):
                    start = max(since, first_instant(datetime.combine(day, opens), self.zone))
                    end = first_instant(datetime.combine(day if closes > opens else day + DAY, closes), self.zone)
                    if end > start:
                        yield start, end
                        since = end
            day += DAY
        raise ArgumentOutOfRangeException("The clock would fall due after the year 9999.")

    def between(self, since: int, until: int) -> int:
        """How much open time lies between two instants."""
        total = 0
        for start, end in self._open_spans(since) if self.windows else ():
            if start >= until:
                break
            total += min(end, until) - start
        return total

    def after(self, since: int, needed: int) -> int | None:
        """When `needed` open time will have passed, or None if the hours never open."""
        for start, end in self._open_spans(since) if self.windows else ():
            if needed <= end - start:
                return start + needed
            needed -= end - start
        return None


def hours_of(row: Any, unit: UnitOfWork) -> Hours:
    """Read a `ServiceHours` row, with its windows and closed days."""
    windows: dict[int, list[tuple[time, time]]] = {}
    for window in Query.children(row, "ServiceWindow", "Hours").to_list(unit):
        windows.setdefault(window.m_Day.position, []).append((window.m_Start, window.m_End))
    closed = frozenset(day.m_Date for day in Query.children(row, "ServiceException", "Hours").to_list(unit))
    return Hours(zone_named(row.m_Zone), windows, closed)
