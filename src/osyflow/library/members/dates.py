"""`DateTime`, `DateOnly` and `TimeOnly`. Every `DateTime` is UTC, and exact to the microsecond."""

from collections.abc import Callable
from datetime import UTC, date, datetime, time, timedelta
from functools import partial
from operator import attrgetter, sub
from typing import Any

from osyflow.library import comparison
from osyflow.library.context import current
from osyflow.library.declare import LibraryType, Sql
from osyflow.library.errors import ArgumentOutOfRangeException, OverflowException
from osyflow.library.guards import within
from osyflow.library.members.enums import DATE_TIME_KIND, DAY_OF_WEEK
from osyflow.library.members.numbers import declare_scalar
from osyflow.library.members.spans import MICROSECOND, UNITS, span_of
from osyflow.library.parsing import attempt
from osyflow.library.time_formats import as_moment, format_moment
from osyflow.library.time_parsing import parse_exact, parse_moment

DATE_TIME = LibraryType("DateTime", "struct", "Always UTC, and exact to the microsecond.", ordered=True)
DATE = LibraryType("DateOnly", "struct", ordered=True)
TIME = LibraryType("TimeOnly", "struct", ordered=True)

_FIRST = datetime.min.replace(tzinfo=UTC)
_LAST = datetime.max.replace(tzinfo=UTC)
_STYLED = "CultureInfo provider, DateTimeStyles style"
_IN_UTC = "({0} AT TIME ZONE 'UTC')"


def _in_range(make: Callable[..., Any], *arguments: Any, **named: Any) -> Any:
    try:
        return make(*arguments, **named)
    except ValueError, OverflowError, OverflowException:
        raise ArgumentOutOfRangeException("The result is not a date or time that can be represented.") from None


def _interval(microseconds: str) -> str:
    """In two parts, since multiplying an interval goes through a double. Neither counts days, so no zone matters."""
    return f"({microseconds} / 1000000 * interval '1 second' + mod({microseconds}, 1000000) * interval '1 microsecond')"


def _microseconds(interval: str) -> str:
    return f"CAST(extract(epoch FROM {interval}) * 1000000 AS bigint)"


def is_leap(year: int) -> bool:
    return within(year, 1, 9999, "year") % 4 == 0 and (year % 100 != 0 or year % 400 == 0)


def days_in_month(year: int, month: int) -> int:
    return (31, 28 + is_leap(year), 31, 30, 31, 30, 31, 31, 30, 31, 30, 31)[within(month, 1, 12, "month") - 1]


def add_months(value: date, months: int) -> date:
    year, month = divmod(value.year * 12 + value.month - 1 + months, 12)
    return value.replace(year, month + 1, min(value.day, days_in_month(year, month + 1)))


def shift(value: date, span: timedelta) -> Any:
    return _in_range(value.__add__, span)


def _shift_by(unit: int, value: date, count: float) -> Any:
    return shift(value, _in_range(span_of, unit, count))


def _declare_common(declared: LibraryType, cls: type, low: Any, high: Any) -> None:
    name = declared.name
    declare_scalar(declared, partial(parse_moment, cls))
    declared.constant(f"{name} MinValue", low)
    declared.constant(f"{name} MaxValue", high)
    declared.add("new()", lambda: low)

    @declared.member(
        f"static {name} ParseExact(string s, string format)",
        f"static {name} ParseExact(string s, string format, CultureInfo provider)",
        f"static {name} ParseExact(string s, string format, {_STYLED})",
    )
    def exact(text: str, pattern: str, *_: object) -> Any:
        return parse_exact(cls, text, pattern)

    @declared.member(f"static {name} Parse(string s, {_STYLED})")
    def styled(text: str, *_: object) -> Any:
        return parse_moment(cls, text)

    declared.add(f"static bool TryParse(string s, {_STYLED}, out {name} result)", attempt(styled, low))
    for rest in ("", f"{_STYLED}, "):
        declared.add(
            f"static bool TryParseExact(string s, string format, {rest}out {name} result)", attempt(exact, low)
        )


def _declare_calendar(declared: LibraryType, operand: str, restore: str) -> None:
    """`operand` is the receiver in SQL with no zone, and `restore` turns such a value back."""
    name = declared.name
    for part in ("year", "month", "day"):
        sql = Sql(f"CAST(extract({part} FROM {operand}) AS bigint)")
        declared.add(f"int {part.title()} {{ get; }}", attrgetter(part), inline="{0}." + part, sql=sql)
    declared.add(
        "int DayOfYear { get; }",
        lambda value: value.timetuple().tm_yday,
        sql=Sql(f"CAST(extract(doy FROM {operand}) AS bigint)"),
    )
    declared.add(
        "DayOfWeek DayOfWeek { get; }",
        lambda value: DAY_OF_WEEK.python.at(value.isoweekday() % 7),
        sql=Sql(f"to_char({operand}, 'FMDay')"),
    )
    for unit, form in (("month", add_months), ("year", lambda value, years: add_months(value, years * 12))):
        sql = Sql(restore.format(f"({operand} + {{1}} * interval '1 {unit}')"))
        declared.add(f"{name} Add{unit.title()}s(int {'months' if unit == 'month' else 'value'})", form, sql=sql)
    declared.add("string ToShortDateString()", lambda value: format_moment(value, "d"))
    declared.add("string ToLongDateString()", lambda value: format_moment(value, "D"))


def _declare_clock(declared: LibraryType, operand: str) -> None:
    for part in ("hour", "minute", "second"):
        sql = Sql(f"CAST(trunc(extract({part} FROM {operand})) AS bigint)")
        declared.add(f"int {part.title()} {{ get; }}", attrgetter(part), inline="{0}." + part, sql=sql)
    micro = f"CAST(extract(microseconds FROM {operand}) AS bigint)"
    declared.add(
        "int Millisecond { get; }", lambda value: value.microsecond // 1000, sql=Sql(f"mod({micro} / 1000, 1000)")
    )
    declared.add("int Microsecond { get; }", lambda value: value.microsecond % 1000, sql=Sql(f"mod({micro}, 1000)"))
    declared.add("long Ticks { get; }", lambda value: (as_moment(value) - _FIRST) // MICROSECOND * 10)
    declared.add("string ToShortTimeString()", lambda value: format_moment(value, "t"))
    declared.add("string ToLongTimeString()", lambda value: format_moment(value, "T"))


@TIME.member(
    "new(int hour, int minute)",
    "new(int hour, int minute, int second)",
    "new(int hour, int minute, int second, int millisecond)",
    "new(int hour, int minute, int second, int millisecond, int microsecond)",
)
def new_time(hour: int = 0, minute: int = 0, second: int = 0, millisecond: int = 0, microsecond: int = 0) -> Any:
    fraction = within(millisecond, 0, 999, "millisecond") * 1000 + within(microsecond, 0, 999, "microsecond")
    return _in_range(time, hour, minute, second, fraction)


def new_moment(year: int, month: int, day: int, *clock: int) -> datetime:
    return datetime.combine(_in_range(date, year, month, day), new_time(*clock), UTC)


def time_of_day(value: datetime | time) -> timedelta:
    return timedelta(0, value.hour * 3600 + value.minute * 60 + value.second, value.microsecond)


_declare_common(DATE_TIME, datetime, _FIRST, _LAST)
_declare_calendar(DATE_TIME, _IN_UTC, "({} AT TIME ZONE 'UTC')")
_declare_clock(DATE_TIME, _IN_UTC)
DATE_TIME.add(
    "new(int year, int month, int day)",
    new_moment,
    sql=Sql("make_timestamptz(CAST({0} AS integer), CAST({1} AS integer), CAST({2} AS integer), 0, 0, 0, 'UTC')"),
)
for rest in ("", ", int millisecond", ", int millisecond, int microsecond"):
    parameters = f"int year, int month, int day, int hour, int minute, int second{rest}"
    DATE_TIME.add(f"new({parameters})", new_moment)
    DATE_TIME.add(f"new({parameters}, DateTimeKind kind)", lambda *parts: new_moment(*parts[:-1]))


@DATE_TIME.member("new(long ticks)", "new(long ticks, DateTimeKind kind)")
def from_ticks(ticks: int, _: object = None) -> Any:
    return shift(_FIRST, ticks // 10 * MICROSECOND)


@DATE_TIME.member("new(DateOnly date, TimeOnly time)", sql=Sql("(({0} + {1}) AT TIME ZONE 'UTC')"))
@DATE.member(
    "DateTime ToDateTime(TimeOnly time)",
    "DateTime ToDateTime(TimeOnly time, DateTimeKind kind)",
    sql=Sql("(({0} + {1}) AT TIME ZONE 'UTC')"),
)
def combine(day: date, clock: time, _: object = None) -> datetime:
    return datetime.combine(day, clock, UTC)


@DATE_TIME.member("static DateTime UtcNow { get; }", "static DateTime Now { get; }", effects=("impure",))
def now() -> datetime:
    return current.get().now()


@DATE_TIME.member("DateTime Date { get; }", sql=Sql("date_trunc('day', {0}, 'UTC')"))
def midnight(value: datetime) -> datetime:
    return combine(value, time.min)


DATE_TIME.add("static DateTime Today { get; }", lambda: midnight(now()), effects=("impure",))
DATE_TIME.constant("DateTime UnixEpoch", datetime(1970, 1, 1, tzinfo=UTC))
DATE_TIME.add("TimeSpan TimeOfDay { get; }", time_of_day, sql=Sql(_microseconds(f"CAST({_IN_UTC} AS time)")))
DATE_TIME.add("DateTimeKind Kind { get; }", lambda _: DATE_TIME_KIND.python.members["Utc"])
DATE_TIME.member(
    "DateTime ToUniversalTime()",
    "DateTime ToLocalTime()",
    "static DateTime SpecifyKind(DateTime value, DateTimeKind kind)",
    sql=Sql("{0}", "{0}"),
)(lambda value, _=None: value)
DATE_TIME.add("static bool IsLeapYear(int year)", is_leap)
DATE_TIME.add("static int DaysInMonth(int year, int month)", days_in_month)
DATE_TIME.add("static int Compare(DateTime t1, DateTime t2)", comparison.compare)
DATE_TIME.add("DateTime AddTicks(long value)", lambda value, ticks: _shift_by(1, value, ticks // 10))
for name, unit in UNITS.items():
    DATE_TIME.add(
        f"DateTime Add{name}(double value)",
        partial(_shift_by, unit),
        sql=Sql("({0} + " + _interval(f"CAST(round({{1}} * {unit}) AS bigint)") + ")"),
    )
DATE_TIME.member(
    "DateTime Add(TimeSpan value)",
    "static DateTime operator +(DateTime d, TimeSpan t)",
    sql=Sql("({0} + " + _interval("{1}") + ")"),
)(shift)
DATE_TIME.member(
    "DateTime Subtract(TimeSpan value)",
    "static DateTime operator -(DateTime d, TimeSpan t)",
    sql=Sql("({0} - " + _interval("{1}") + ")"),
)(lambda value, span: shift(value, -span))
DATE_TIME.member(
    "TimeSpan Subtract(DateTime value)",
    "static TimeSpan operator -(DateTime d1, DateTime d2)",
    inline="({0} - {1})",
    sql=Sql(_microseconds("({0} - {1})"), "({0} - {1})"),
)(sub)

_declare_common(DATE, date, date.min, date.max)
_declare_calendar(DATE, "CAST({0} AS timestamp)", "CAST({} AS date)")
DATE.add(
    "new(int year, int month, int day)",
    partial(_in_range, date),
    sql=Sql("make_date(CAST({0} AS integer), CAST({1} AS integer), CAST({2} AS integer))"),
)
DATE.add("DateOnly AddDays(int value)", partial(_shift_by, UNITS["Days"]), sql=Sql("({0} + CAST({1} AS integer))"))
DATE.add("int DayNumber { get; }", lambda day: day.toordinal() - 1, sql=Sql("CAST({0} - date '0001-01-01' AS bigint)"))
DATE.add("static DateOnly FromDayNumber(int dayNumber)", lambda number: _in_range(date.fromordinal, number + 1))
DATE.add("static DateOnly FromDateTime(DateTime dateTime)", datetime.date, sql=Sql(f"CAST({_IN_UTC} AS date)"))

_DAY = timedelta(1)


@TIME.member("TimeOnly Add(TimeSpan value)", sql=Sql("({0} + " + _interval("{1}") + ")"))
def turn(clock: time, span: timedelta) -> time:
    return (_FIRST + (time_of_day(clock) + span) % _DAY).time()


@TIME.member(
    "static TimeSpan operator -(TimeOnly t1, TimeOnly t2)",
    sql=Sql(f"mod({_microseconds('({0} - {1})')} + {UNITS['Days']}, {UNITS['Days']})"),
)
def elapsed(end: time, start: time) -> timedelta:
    return (time_of_day(end) - time_of_day(start)) % _DAY


@TIME.member("static TimeOnly FromTimeSpan(TimeSpan timeSpan)")
def from_span(span: timedelta) -> time:
    within(span.days, 0, 0, "timeSpan")
    return turn(time.min, span)


_declare_common(TIME, time, time.min, time.max)
_declare_clock(TIME, "{0}")
for name in ("Hours", "Minutes"):
    TIME.add(
        f"TimeOnly Add{name}(double value)",
        lambda clock, count, unit=UNITS[name]: turn(clock, span_of(unit, count)),
        sql=Sql(f"({{0}} + {{1}} * interval '1 {name}')"),
    )
TIME.add("TimeSpan ToTimeSpan()", time_of_day, sql=Sql(_microseconds("{0}")))
TIME.add("static TimeOnly FromDateTime(DateTime dateTime)", datetime.time, sql=Sql(f"CAST({_IN_UTC} AS time)"))
TIME.add(
    "bool IsBetween(TimeOnly start, TimeOnly end)",
    lambda clock, start, end: elapsed(clock, start) < elapsed(end, start),
    sql=Sql("(CASE WHEN {1} <= {2} THEN {0} >= {1} AND {0} < {2} ELSE {0} >= {1} OR {0} < {2} END)"),
)

TYPES = (DATE_TIME, DATE, TIME)
