"""`TimeSpan`. It is exact to the microsecond."""

from datetime import timedelta
from functools import partial
from operator import add, neg, sub

from osyflow.library.arithmetic import divide_double, divide_long, remainder
from osyflow.library.declare import LibraryType, Sql
from osyflow.library.errors import ArgumentException, OverflowException
from osyflow.library.members.numbers import declare_scalar
from osyflow.library.time_parsing import MAX_SPAN, parse_span

UNITS = {
    "Days": 86_400_000_000,
    "Hours": 3_600_000_000,
    "Minutes": 60_000_000,
    "Seconds": 1_000_000,
    "Milliseconds": 1000,
    "Microseconds": 1,
}
"""In microseconds."""
MICROSECOND = timedelta(microseconds=1)
_LIMIT = MAX_SPAN // MICROSECOND

SPAN = LibraryType("TimeSpan", "struct", "Exact to the microsecond.", ordered=True)
declare_scalar(SPAN, parse_span)
SPAN.constant("TimeSpan Zero", timedelta(0))
SPAN.constant("TimeSpan MinValue", -MAX_SPAN)
SPAN.constant("TimeSpan MaxValue", MAX_SPAN)


def span_of(unit: int, count: float) -> timedelta:
    """So many units, each of so many microseconds."""
    if count != count:
        raise ArgumentException("TimeSpan does not accept floating point Not-a-Number values.")
    if not abs(count * unit) <= _LIMIT:
        raise OverflowException("TimeSpan overflowed because the duration is too long.")
    whole = int(count)
    return timedelta(0, 0, whole * unit + round((count - whole) * unit))


def checked(span: timedelta) -> timedelta:
    return span_of(1, span // MICROSECOND)


def _both(template: str) -> Sql:
    return Sql(template, template)


def _component(unit: int, wrap: int | None, span: timedelta) -> int:
    whole = divide_long(span // MICROSECOND, unit)
    return remainder(whole, wrap) if wrap else whole


for (name, unit), wrap in zip(UNITS.items(), (None, 24, 60, 60, 1000, 1000), strict=True):
    SPAN.add(
        f"static TimeSpan From{name}(double value)",
        partial(span_of, unit),
        sql=Sql(f"CAST(round({{0}} * {unit}) AS bigint)"),
    )
    SPAN.add(
        f"int {name} {{ get; }}",
        partial(_component, unit, wrap),
        sql=Sql(f"mod({{0}} / {unit}, {wrap})") if wrap else _both(f"({{0}} / {unit})"),
    )
    SPAN.add(
        f"double Total{name} {{ get; }}",
        lambda span, unit=unit: span // MICROSECOND / unit,
        sql=_both(f"(CAST({{0}} AS double precision) / {unit})"),
    )
    SPAN.constant(f"long TicksPer{name[:-1]}", unit * 10)


@SPAN.member(
    "new(int days, int hours, int minutes, int seconds)",
    "new(int days, int hours, int minutes, int seconds, int milliseconds)",
)
def from_parts(*parts: int) -> timedelta:
    return span_of(1, sum(part * unit for part, unit in zip(parts, UNITS.values(), strict=False)))


SPAN.add("new()", timedelta)
SPAN.add("new(int hours, int minutes, int seconds)", partial(from_parts, 0))


@SPAN.member("new(long ticks)", "static TimeSpan FromTicks(long value)")
def from_ticks(ticks: int) -> timedelta:
    return span_of(1, divide_long(ticks, 10))


SPAN.add("long Ticks { get; }", lambda span: span // MICROSECOND * 10, sql=_both("({0} * 10)"))
SPAN.add("TimeSpan Duration()", abs, sql=_both("abs({0})"))
SPAN.add("static int Compare(TimeSpan t1, TimeSpan t2)", lambda left, right: (left > right) - (left < right))
SPAN.add("static TimeSpan operator +(TimeSpan t)", lambda span: span, sql=_both("{0}"))
SPAN.member("TimeSpan Negate()", "static TimeSpan operator -(TimeSpan t)", sql=_both("(-({0}))"))(neg)
for name, symbol, operation in (("Add", "+", add), ("Subtract", "-", sub)):
    SPAN.member(
        f"TimeSpan {name}(TimeSpan ts)",
        f"static TimeSpan operator {symbol}(TimeSpan t1, TimeSpan t2)",
        sql=Sql(f"({{0}} {symbol} {{1}})"),
    )(partial(lambda operation, left, right: checked(operation(left, right)), operation))

_PRODUCT = Sql("CAST(round({0} * {1}) AS bigint)")


@SPAN.member(
    "TimeSpan Multiply(double factor)", "static TimeSpan operator *(TimeSpan timeSpan, double factor)", sql=_PRODUCT
)
def multiply(span: timedelta, factor: float) -> timedelta:
    return span_of(1, span // MICROSECOND * factor)


SPAN.add(
    "static TimeSpan operator *(double factor, TimeSpan timeSpan)",
    lambda factor, span: multiply(span, factor),
    sql=_PRODUCT,
)


@SPAN.member(
    "TimeSpan Divide(double divisor)",
    "static TimeSpan operator /(TimeSpan timeSpan, double divisor)",
    sql=Sql("CAST(round({0} / {1}) AS bigint)"),
)
def divide(span: timedelta, divisor: float) -> timedelta:
    return span_of(1, divide_double(span // MICROSECOND, divisor))


@SPAN.member(
    "double Divide(TimeSpan ts)",
    "static double operator /(TimeSpan t1, TimeSpan t2)",
    sql=Sql("(CAST({0} AS double precision) / {1})"),
)
def ratio(left: timedelta, right: timedelta) -> float:
    return divide_double(left // MICROSECOND, right // MICROSECOND)


TYPES = (SPAN,)
